//! Models of the libraries' functions: the memory that each reads and writes, and the locks that it takes.
//!
//! This library comes first in the process, so a call reaches the model, which passes it on. Only the
//! accesses of calls from checked code count, since a library may have ways of its own to keep its calls apart.

/// Exports each name, with a model that runs `before` and `after` the library's function.
macro_rules! models {
    ($when:ident: $($($name:literal)+ => $visits:expr;)*) => {$($(
        const _: () = {
            static MODEL: $crate::models::Model = $crate::models::Model {
                function: $crate::models::Function::named(concat!($name, "\0")),
                when: $crate::models::When::$when,
                visits: $visits,
            };
            #[unsafe(naked)]
            #[unsafe(export_name = $name)]
            extern "C" fn exported() {
                std::arch::naked_asm!(intercept!(), sym MODEL)
            }
        };
    )+)*};
}

mod allocation;
mod c_library;
mod cxx_library;
mod formats;
mod harmless;
mod threads;

use crate::arch::Call;
use crate::loaded;
use crate::report::{Gap, fatal, gap};
use crate::thread::{self, Thread};
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A function of the library that this one hides.
#[repr(C)]
pub struct Function {
    address: AtomicUsize,
    /// Ends in a zero byte.
    name: &'static str,
}

impl Function {
    const fn named(name: &'static str) -> Function {
        Function { address: AtomicUsize::new(0), name }
    }

    #[inline]
    fn address(&self) -> usize {
        match self.address.load(Relaxed) {
            0 => thread::unwatched(|| self.find()),
            known => known,
        }
    }

    #[cold]
    fn find(&self) -> usize {
        // SAFETY: the names end in a zero byte.
        let found = unsafe {
            let mut found = std::ptr::null_mut();
            // Before glibc 2.36, `dlsym` gives the oldest version, whose conditions have another layout.
            if self.name.starts_with("pthread_cond_") {
                found = libc::dlvsym(
                    libc::RTLD_NEXT,
                    self.name.as_ptr().cast(),
                    c"GLIBC_2.3.2".as_ptr(),
                );
            }
            if found.is_null() {
                found = libc::dlsym(libc::RTLD_NEXT, self.name.as_ptr().cast());
            }
            // A plug-in may have a C++ library that the program has not.
            if found.is_null() {
                let library = libc::dlopen(c"libstdc++.so.6".as_ptr(), libc::RTLD_LAZY);
                if !library.is_null() {
                    found = libc::dlsym(library, self.name.as_ptr().cast());
                }
            }
            found.addr()
        };
        if found == 0 {
            let name = self.name.trim_end_matches('\0');
            fatal(&format!(
                "the race detector cannot find {name}; link its library as a shared one"
            ));
        }
        self.address.store(found, Relaxed);
        found
    }
}

#[derive(PartialEq)]
enum When {
    Always,
    /// For a call from checked code that could race.
    Checked,
    /// Only unchecked Cilk code makes the call, and perhaps on a thread that is not known.
    Never,
}

type Step = fn(&mut Visit);

struct Visits {
    before: Option<Step>,
    after: Option<Step>,
}

const fn before(step: Step) -> Visits {
    Visits { before: Some(step), after: None }
}

const fn after(step: Step) -> Visits {
    Visits { before: None, after: Some(step) }
}

const fn around(before: Step, after: Step) -> Visits {
    Visits { before: Some(before), after: Some(after) }
}

#[repr(C)]
pub struct Model {
    function: Function,
    when: When,
    visits: Visits,
}

define_interception!(visit_before, visit_after);

fn model_of(call: &Call) -> &'static Model {
    // SAFETY: `models!` has passed the address of a static one.
    unsafe { &*(call.model as *const Model) }
}

extern "C" fn visit_before(call: &mut Call) -> bool {
    let model = model_of(call);
    call.target = model.function.address();
    if model.when == When::Never {
        thread::unwatched(|| gap(Gap::UncheckedCilk, None));
        return false;
    }
    let visit = |thread: &mut Thread| {
        let counts = model.when == When::Always
            || thread.is_checking() && thread.is_checked_code(call.caller);
        if let Some(step) = model.visits.before.filter(|_| counts) {
            step(&mut Visit { thread, call });
        }
        counts && model.visits.after.is_some()
    };
    thread::with(visit).unwrap_or(false)
}

extern "C" fn visit_after(call: &mut Call) {
    if let Some(step) = model_of(call).visits.after {
        thread::with(|thread| step(&mut Visit { thread, call }));
    }
}

/// A call, as its model sees it. `visit[n]` is an argument.
///
/// A model looks only at memory that the function itself would, so its addresses are as good as the call's.
pub struct Visit<'a> {
    thread: &'a mut Thread,
    call: &'a mut Call,
}

impl std::ops::Index<usize> for Visit<'_> {
    type Output = usize;

    fn index(&self, index: usize) -> &usize {
        &self.call.arguments[index]
    }
}

impl Visit<'_> {
    /// A null address stands for an argument that was left out.
    fn access(&mut self, address: usize, size: usize, is_write: bool) {
        if address != 0 {
            self.thread.access(address, size, is_write, self.call.caller);
        }
    }

    fn read(&mut self, address: usize, size: usize) {
        self.access(address, size, false);
    }

    fn write(&mut self, address: usize, size: usize) {
        self.access(address, size, true);
    }

    fn read_string(&mut self, address: usize) {
        self.read(address, string_size(address, usize::MAX));
    }

    fn write_string(&mut self, address: usize) {
        self.write(address, string_size(address, usize::MAX));
    }

    fn result(&self) -> usize {
        self.call.result
    }

    /// A result of type `int`.
    fn status(&self) -> i32 {
        self.call.result as i32
    }

    /// A result of type `ssize_t`, or 0 for an error.
    fn count(&self) -> usize {
        (self.call.result as isize).max(0) as usize
    }

    /// The function is about to allocate or free on the caller's behalf.
    fn allocates(&mut self) {
        if self.thread.is_checked_code(self.call.caller) {
            self.thread.allocating_call = Some(self.call.caller);
        }
    }
}

/// With its zero byte, unless that is beyond `most`.
fn string_size(address: usize, most: usize) -> usize {
    if address == 0 {
        return 0;
    }
    // SAFETY: see `Visit`.
    most.min(unsafe { libc::strnlen(address as *const c_char, most) } + 1)
}

fn load<T: Copy>(address: usize) -> T {
    // SAFETY: see `Visit`.
    unsafe { (address as *const T).read_unaligned() }
}

/// Whether a call of the function is modelled, or needs no model.
pub fn knows(symbol: &CStr) -> bool {
    // SAFETY: both are strings. A library's handle finds its own symbols first.
    let found = unsafe {
        let own =
            libc::dlopen(c"libcaracal-cilksan.so".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        libc::dlsym(own, symbol.as_ptr())
    };
    loaded::is_own(found.addr()) || harmless::is_harmless(&symbol.to_string_lossy())
}
