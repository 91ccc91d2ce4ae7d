//! ThreadSanitizer's interface, in a process that has it. The library itself is not instrumented, but
//! the sanitizer sees its calls of `malloc` and `memcpy`.
//!
//! Each stack is one of the sanitizer's fibers, so that a function's entry and exit are on one call stack
//! whichever threads run them. A change of stack orders the two fibers, as they are on that thread.

use crate::arch::weak_symbols;
use crate::sync::{Alone, Locked};
use core::mem::{take, transmute};
use std::collections::BTreeMap;

/// Defines each name as a call of the sanitizer's function, for those who hold a [`Tsan`].
macro_rules! interface {
    ($($name:ident = $symbol:literal ($($argument:ident: $of:ty),*) $(-> $result:ty)?;)+) => {
        weak_symbols! { fn thread_sanitizer() -> [$($symbol),+] }

        #[allow(non_camel_case_types)]
        enum Position { $($name),+ }

        impl Tsan {$(
            pub fn $name(self, $($argument: $of),*) $(-> $result)? {
                let address = thread_sanitizer()[Position::$name as usize];
                // SAFETY: every release that has fibers has all of these, with these signatures.
                unsafe { transmute::<usize, extern "C" fn($($of),*) $(-> $result)?>(address)($($argument),*) }
            }
        )+}
    };
}

interface! {
    create_fiber = "__tsan_create_fiber"(flags: u32) -> usize;
    destroy_fiber = "__tsan_destroy_fiber"(fiber: usize);
    current_fiber = "__tsan_get_current_fiber"() -> usize;
    switch_to_fiber = "__tsan_switch_to_fiber"(fiber: usize, flags: u32);
    release = "__tsan_release"(address: usize);
    acquire = "__tsan_acquire"(address: usize);
    acquire_from_all = "__tsan_java_finalize"();
    begin_ignoring = "__tsan_ignore_thread_begin"();
    end_ignoring = "__tsan_ignore_thread_end"();
}

/// Proof that the process has ThreadSanitizer.
#[derive(Clone, Copy)]
pub struct Tsan(());

#[inline]
pub fn get() -> Option<Tsan> {
    (thread_sanitizer()[Position::create_fiber as usize] != 0).then_some(Tsan(()))
}

/// Runs `work`, which must not change stack, with its accesses to memory unseen.
#[inline]
pub fn unseen<R>(work: impl FnOnce() -> R) -> R {
    get().inspect(|tsan| tsan.begin_ignoring());
    let result = work();
    get().inspect(|tsan| tsan.end_ignoring());
    result
}

/// The fibers, by the address of their `Stack`.
struct Fibers {
    made: BTreeMap<usize, usize>,
    /// Those that stand for a thread, while no thread is on the stack on which that one began.
    threads: BTreeMap<usize, usize>,
}

static FIBERS: Locked<Fibers> =
    Locked::new(Fibers { made: BTreeMap::new(), threads: BTreeMap::new() });

impl Tsan {
    #[cold]
    pub fn switch_stack(self, from: usize, to: usize) {
        let choose = |all: &mut Fibers| {
            let own = self.current_fiber();
            if all.made.get(&from) != Some(&own) {
                all.threads.insert(from, own);
            }
            let thread = all.threads.remove(&to);
            thread.unwrap_or_else(|| *all.made.entry(to).or_insert_with(|| self.create_fiber(0)))
        };
        self.switch_to_fiber(unseen(|| FIBERS.with(choose)), 0);
    }

    /// For when no region is open. The sanitizer sleeps for a second at exit if any fiber is left.
    pub fn end_fibers(self) {
        let made = || FIBERS.with(|all| take(&mut all.made));
        unseen(|| made().into_values().for_each(|it| self.destroy_fiber(it)));
    }
}

pub fn reset_after_fork(_: &Alone) {
    FIBERS.raw().unlock();
}
