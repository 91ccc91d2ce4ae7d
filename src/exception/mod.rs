//! The C++ runtime's per-thread exception state, which must follow a strand from thread to thread.
//!
//! Layouts are those of the Itanium C++ ABI, chapter 2, which libstdc++ and libc++abi share.

mod inherit;
mod runtime;

pub use inherit::Unwinding;
pub use runtime::learn_from_personality;

use crate::report;
use crate::sync::{AtomicPtr, AtomicU32, AtomicUsize, Relaxed};
use core::ptr::{self, NonNull};
use runtime::Runtime;

/// `_Unwind_Exception`, as libgcc and LLVM's libunwind use it.
#[repr(C)]
pub struct Header {
    class: u64,
    cleanup: usize,
    stop_function: usize,
    /// Once the search has ended, the stack pointer of the frame that has the handler.
    handler_sp: usize,
}

/// Whether an exception class, which ends in the language and a variant, is C++'s.
fn is_cxx(class: u64) -> bool {
    matches!(&class.to_be_bytes()[4..], b"C++\0" | b"C++\x01")
}

/// An exception that has been thrown and not caught. Its holder must raise it or discard it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Exception(NonNull<Header>);

unsafe extern "C" {
    fn _Unwind_DeleteException(exception: Exception);
}

impl Exception {
    pub fn address(self) -> usize {
        self.0.as_ptr() as usize
    }

    fn header(&self) -> &Header {
        // SAFETY: an exception lives until it is caught or discarded.
        unsafe { self.0.as_ref() }
    }

    /// For an exception whose unwind has reached its handler, so that the unwinder has no more use for
    /// the stack pointer that it noted. That may be any distance below the frame's next spawn, and a
    /// thief would take the handler for a child's; the frame pointer tells exactly.
    pub fn set_handler_frame(self, fp: usize) {
        // SAFETY: the exception is alive, and this thread is unwinding it.
        unsafe { (*self.0.as_ptr()).handler_sp = fp - inherit::CHILD_OFFSET };
    }

    /// What the exception adds to `std::uncaught_exceptions()`.
    pub fn weight(self) -> u32 {
        is_cxx(self.header().class).into()
    }

    /// Destroys the exception as `catch (...) {}` would, which spares an object that was rethrown
    /// and is still in its handler. Lowers the thread's count of uncaught exceptions.
    pub fn discard(self) {
        // SAFETY: the holder gives the exception up.
        unsafe {
            match Runtime::get().filter(|_| self.weight() != 0) {
                Some(runtime) => {
                    (runtime.begin_catch)(self);
                    (runtime.end_catch)();
                }
                None => _Unwind_DeleteException(self),
            }
        }
    }

    /// Ends the program as `throw` does when there is no handler.
    pub extern "C" fn terminate(self) -> ! {
        if let Some(runtime) = Runtime::get() {
            // SAFETY: catching first lets the terminate handler name the exception.
            unsafe {
                (runtime.begin_catch)(self);
                (runtime.terminate)();
            }
        }
        report::fatal(format_args!("an exception left a sync and has no handler; catch it"))
    }
}

/// `__cxa_eh_globals`.
#[repr(C)]
struct Globals {
    caught: AtomicUsize,
    uncaught: AtomicU32,
}

/// A copy of a thread's exception state.
#[derive(Clone, Copy, Default)]
pub struct State {
    /// The innermost exception whose handler is running, which links to the others.
    caught: usize,
    /// `std::uncaught_exceptions()`.
    uncaught: u32,
}

impl State {
    pub fn uncaught(self) -> u32 {
        self.uncaught
    }

    pub fn with(self, exception: Option<Exception>) -> State {
        let weight = exception.map_or(0, Exception::weight);
        State { uncaught: self.uncaught.wrapping_add(weight), ..self }
    }

    pub fn without(self, exception: Option<Exception>) -> State {
        let weight = exception.map_or(0, Exception::weight);
        State { uncaught: self.uncaught.saturating_sub(weight), ..self }
    }

    /// The state after a sync that the continuation reached in this state. The first thief had only
    /// `estimate` to go by; the child that it left behind ended in the `exact` state of that spawn.
    pub fn corrected(self, estimate: State, exact: State) -> State {
        State {
            caught: if self.caught == estimate.caught { exact.caught } else { self.caught },
            uncaught: self.uncaught.wrapping_add(exact.uncaught).saturating_sub(estimate.uncaught),
        }
    }
}

/// Where one thread's exception state is, in a process that has a C++ runtime.
#[derive(Default)]
pub struct ThreadState(AtomicPtr<Globals>);

impl ThreadState {
    fn known(&self) -> Option<&Globals> {
        // SAFETY: the pointer is cleared before its thread ends.
        unsafe { self.0.load(Relaxed).as_ref() }
    }

    /// For the thread itself.
    #[inline]
    fn locate(&self) -> Option<&Globals> {
        if self.known().is_none() {
            // SAFETY: the function has no precondition.
            self.0.store(unsafe { (Runtime::get()?.get_globals)() }, Relaxed);
        }
        self.known()
    }

    pub fn forget(&self) {
        self.0.store(ptr::null_mut(), Relaxed);
    }

    #[inline]
    pub fn get(&self) -> State {
        self.locate().map_or(State::default(), |globals| State {
            caught: globals.caught.load(Relaxed),
            uncaught: globals.uncaught.load(Relaxed),
        })
    }

    #[inline]
    pub fn set(&self, state: State) {
        if let Some(globals) = self.locate() {
            globals.caught.store(state.caught, Relaxed);
            globals.uncaught.store(state.uncaught, Relaxed);
        }
    }
}
