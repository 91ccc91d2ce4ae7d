//! ThreadSanitizer's hooks for atomic operations, which must carry them out too. Each is done in the
//! strongest order, and is checked as an access that holds a lock common to all of them.

use crate::heap;
use crate::report::Gap;
use crate::settings::SETTINGS;
use crate::thread::{self, Thread};
use std::sync::Mutex;
use std::sync::atomic::{self, AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst};

/// No block of the heap is below this.
const LOWEST_ADDRESS: u128 = 1 << 16;

/// C's `memory_order`. gcc adds flags above it.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Order(u32);

impl Order {
    fn acquires(self) -> bool {
        matches!(self.0 & 7, 2 | 4 | 5)
    }

    fn releases(self) -> bool {
        matches!(self.0 & 7, 3..=5)
    }
}

/// What an operation found and left.
struct Operation {
    address: usize,
    size: usize,
    order: Order,
    /// None for a store.
    old: Option<u128>,
    /// None for a load.
    new: Option<u128>,
    /// Whether it is of a kind that takes a lock.
    may_lock: bool,
}

/// True if the program is to be told that the lock which it has just taken was held.
fn check(operation: Operation, pc: usize) -> bool {
    let check = |thread: &mut Thread| {
        if let Some(trial) = &mut thread.trial {
            trial.observe(operation.address, operation.new);
            return false;
        }
        if thread.is_checking() {
            thread.check_atomic(operation, pc);
        }
        thread.trial.is_some()
    };
    thread::with(check) == Some(true)
}

impl Thread {
    fn check_atomic(
        &mut self,
        Operation { address, size, order, old, new, may_lock }: Operation,
        pc: usize,
    ) {
        let locks =
            if SETTINGS.trusts_atomics { self.locks.with_atomic() } else { self.locks.set.clone() };
        self.access_holding(address..address + size, new.is_some(), locks, pc);
        if new.is_some_and(|value| value >= LOWEST_ADDRESS) && size >= size_of::<usize>() {
            self.heap.publish();
        }
        // A static variable's guard is first looked at inline.
        if size == 1 && new.is_none() && old != Some(0) && order.acquires() {
            self.pass_flag(address);
        }
        match (old, new) {
            (_, Some(0)) if self.locks.is_presumed(address) => self.unlock(address, order),
            (Some(0), Some(1..)) if may_lock && order.acquires() => self.lock(address, pc),
            (Some(old), Some(new)) if old.checked_sub(1) == Some(new) && order.releases() => {
                self.release_reference(address, new == 0, pc)
            }
            (Some(0), Some(1)) => self.owners.restart(address),
            (Some(old), Some(new))
                if old.checked_add(1) == Some(new) && self.locks.set.is_empty() =>
            {
                self.owners.retain(address, self.calls.site(pc), may_lock, &mut self.checker.order);
                self.renumber_if_due();
            }
            // libstdc++ first looks at both counts at once, and spares a sole owner the decrements.
            (Some(old @ (1 | 0x1_0000_0001)), None) if order.acquires() => {
                let counts = &[address, address + 4][..if old == 1 { 1 } else { 2 }];
                self.owners.see_sole_owner(counts, &self.checker.order, &mut self.reporter.due)
            }
            _ => {}
        }
    }

    fn release_reference(&mut self, count: usize, is_last: bool, pc: usize) {
        let (heap, order) = (self.heap.most_in_use, &mut self.checker.order);
        self.owners.release(count, is_last, heap, order, &mut self.reporter.due);
        if let Some(block) = self.owners.strong_count_beside(count).and_then(heap::block_near) {
            // The object may hold weak references to itself, which end before the disposal does.
            let site = self.calls.site(pc);
            if !self.is_within(site, "std::_Sp_counted_base::_M_weak_release") {
                self.end_object(&block);
            }
        }
        if is_last {
            self.owners.begin_disposal(count, &self.checker.order);
        }
        self.renumber_if_due();
        self.checker.watches_left_out = self.owners.is_watching();
    }

    fn lock(&mut self, address: usize, pc: usize) {
        let site = self.calls.site(pc);
        self.is_on_trial(address, site);
        self.locks.presume(address, site);
    }

    fn unlock(&mut self, address: usize, order: Order) {
        let held = self.release_lock(address).expect("the lock is held");
        if !order.releases() {
            self.reporter.due.extend(self.locks.disprove(held).map(|race| *race));
            self.report_due();
        } else if held.excused.is_some() {
            self.note_once(Gap::SpinLock, held.site);
        }
    }
}

trait Word: Copy + Into<u128> + PartialEq {
    fn truncated(value: u128) -> Self;

    /// Stores what `change` gives, if anything. Gives the old value.
    ///
    /// # Safety
    /// The address is that of an atomic variable of this type.
    unsafe fn update(address: *mut Self, change: impl Fn(Self) -> Option<Self>) -> Self;
}

macro_rules! words {
    ($($word:ty, $atomic:ty;)*) => {$(
        impl Word for $word {
            fn truncated(value: u128) -> Self {
                value as Self
            }

            unsafe fn update(address: *mut Self, change: impl Fn(Self) -> Option<Self>) -> Self {
                // SAFETY: as the caller promises.
                unsafe { <$atomic>::from_ptr(address) }.fetch_update(SeqCst, SeqCst, change).unwrap_or_else(|old| old)
            }
        }
    )*};
}

words! { u8, AtomicU8; u16, AtomicU16; u32, AtomicU32; u64, AtomicU64; }

impl Word for u128 {
    fn truncated(value: u128) -> u128 {
        value
    }

    unsafe fn update(address: *mut u128, change: impl Fn(u128) -> Option<u128>) -> u128 {
        static LOCK: Mutex<()> = Mutex::new(());
        let _held = LOCK.lock();
        // SAFETY: checked code reaches the variable only through here.
        unsafe {
            let old = *address;
            change(old).inspect(|&new| *address = new);
            old
        }
    }
}

unsafe fn operate<T: Word>(
    at: *mut T,
    order: Order,
    pc: usize,
    may_lock: bool,
    change: impl Fn(T) -> Option<T>,
) -> T {
    // SAFETY: the program asked for this.
    let old = unsafe { T::update(at, &change) };
    let (new, size) = (change(old), size_of::<T>());
    let operation = Operation {
        address: at.addr(),
        size,
        order,
        old: Some(old.into()),
        new: new.map(T::into),
        may_lock,
    };
    if check(operation, pc) { new.unwrap_or(old) } else { old }
}

unsafe extern "C" fn load<T: Word>(at: *mut T, order: Order, pc: usize) -> T {
    // SAFETY: the program asked for this.
    unsafe { operate(at, order, pc, false, |_| None) }
}

unsafe extern "C" fn store<T: Word>(at: *mut T, value: T, order: Order, pc: usize) {
    // SAFETY: the program asked for this.
    unsafe { T::update(at, |_| Some(value)) };
    let new = Some(value.into());
    check(
        Operation {
            address: at.addr(),
            size: size_of::<T>(),
            order,
            old: None,
            new,
            may_lock: false,
        },
        pc,
    );
}

/// One that fails still counts as a write, since in another schedule it would not.
unsafe extern "C" fn swap_if<T: Word>(
    at: *mut T,
    expected: T,
    value: T,
    order: Order,
    _: Order,
    pc: usize,
) -> T {
    // SAFETY: the program asked for this.
    unsafe { operate(at, order, pc, true, |old| Some(if old == expected { value } else { old })) }
}

unsafe extern "C" fn swap_if_at<T: Word>(
    at: *mut T,
    expected: *mut T,
    value: T,
    order: Order,
    _: Order,
    pc: usize,
) -> i32 {
    // SAFETY: the program asked for this.
    unsafe {
        let old = swap_if(at, *expected, value, order, order, pc);
        let is_swapped = old == *expected;
        if !is_swapped {
            *expected = old;
        }
        is_swapped.into()
    }
}

/// A 128-bit comparison leaves no register for the caller's address.
fn start_of_function() -> usize {
    thread::with(|thread| thread.calls.top().function).unwrap_or(0)
}

/// Exports `$body` for each size. `$count` is the number of its other arguments.
macro_rules! export {
    ($name:literal, $count:tt, $body:ident) => {
        export!($name, $count, $body, "8" u8, "16" u16, "32" u32, "64" u64);
    };
    ($name:literal, $count:tt, $body:ident, $($bits:literal $word:ty),*) => {$(
        hook!(named concat!("__tsan_atomic", $bits, "_", $name), $count, $body::<$word>);
    )*};
}

export!("load", 2, load);
export!("load", 2, load, "128" u128);
export!("store", 3, store);
export!("compare_exchange_val", 5, swap_if);
export!("compare_exchange_strong", 5, swap_if_at);
export!("compare_exchange_weak", 5, swap_if_at);

/// The same for a 128-bit value and an order.
macro_rules! export_wide {
    ($name:literal, $body:ident) => {
        #[cfg(target_arch = "x86_64")]
        export!($name, 4, $body, "128" u128);
        // A pair of registers starts at an even one.
        #[cfg(target_arch = "aarch64")]
        export!($name, 5, $body, "128" u128);
    };
}

export_wide!("store", store);

#[unsafe(no_mangle)]
unsafe extern "C" fn __tsan_atomic128_compare_exchange_val(
    at: *mut u128,
    expected: u128,
    value: u128,
    order: Order,
) -> u128 {
    // SAFETY: the program asked for this.
    unsafe { swap_if(at, expected, value, order, order, start_of_function()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tsan_atomic128_compare_exchange_strong(
    at: *mut u128,
    expected: *mut u128,
    value: u128,
    order: Order,
) -> i32 {
    // SAFETY: the program asked for this.
    unsafe { swap_if_at(at, expected, value, order, order, start_of_function()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tsan_atomic128_compare_exchange_weak(
    at: *mut u128,
    expected: *mut u128,
    value: u128,
    order: Order,
) -> i32 {
    // SAFETY: the program asked for this.
    unsafe { __tsan_atomic128_compare_exchange_strong(at, expected, value, order) }
}

macro_rules! modifications {
    ($($name:literal, $may_lock:literal, $change:expr;)*) => {$(
        const _: () = {
            unsafe extern "C" fn modify<T: Word>(at: *mut T, value: T, order: Order, pc: usize) -> T {
                let change: fn(u128, u128) -> u128 = $change;
                // SAFETY: the program asked for this.
                unsafe { operate(at, order, pc, $may_lock, |old| Some(T::truncated(change(old.into(), value.into())))) }
            }
            export!($name, 3, modify);
            export_wide!($name, modify);
        };
    )*};
}

modifications! {
    "exchange", true, |_, value| value;
    "fetch_add", false, u128::wrapping_add;
    "fetch_sub", false, u128::wrapping_sub;
    "fetch_and", false, |old, value| old & value;
    "fetch_or", true, |old, value| old | value;
    "fetch_xor", false, |old, value| old ^ value;
    "fetch_nand", false, |old, value| !(old & value);
}

#[unsafe(no_mangle)]
extern "C" fn __tsan_atomic_thread_fence(_: Order) {
    atomic::fence(SeqCst);
}

#[unsafe(no_mangle)]
extern "C" fn __tsan_atomic_signal_fence(_: Order) {}
