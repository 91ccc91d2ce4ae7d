//! A thread's caught exceptions, and its count of uncaught ones.

use super::object::{_Unwind_DeleteException, Exception};
use super::runtime::Runtime;
use crate::abi::WorkerBlock;
use crate::abi::layout::ExceptionState;
use crate::abi::vars::NO_EXCEPTIONS;
use crate::sync::Relaxed;
use core::ptr;

/// A copy of a thread's exception state.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct State {
    /// The innermost exception whose handler is running, which links to the others.
    pub caught: usize,
    /// `std::uncaught_exceptions()`.
    pub uncaught: u32,
}

impl State {
    pub fn with(self, exception: Option<Exception>) -> State {
        let weight = exception.map_or(0, Exception::weight);
        State { uncaught: self.uncaught.wrapping_add(weight), ..self }
    }

    pub fn without(self, exception: Option<Exception>) -> State {
        let weight = exception.map_or(0, Exception::weight);
        State { uncaught: self.uncaught.wrapping_sub(weight), ..self }
    }
}

/// The exception state of one worker's thread. Without a C++ runtime it is always empty.
#[derive(Clone, Copy)]
pub struct ThreadState<'a>(pub &'a WorkerBlock);

impl<'a> ThreadState<'a> {
    #[inline]
    fn known(self) -> &'a ExceptionState {
        // SAFETY: the pointer goes back to `NO_EXCEPTIONS` before its thread ends.
        unsafe { &*self.0.exceptions().load(Relaxed) }
    }

    /// For the thread itself.
    #[inline]
    fn locate(self) -> Option<&'a ExceptionState> {
        if ptr::eq(self.known(), &NO_EXCEPTIONS) {
            // SAFETY: the function has no precondition.
            self.0.exceptions().store(unsafe { (Runtime::get()?.get_globals)() }, Relaxed);
        }
        Some(self.known())
    }

    pub fn forget(self) {
        self.0.exceptions().store(ptr::from_ref(&NO_EXCEPTIONS).cast_mut(), Relaxed);
    }

    /// For any thread.
    #[inline]
    pub fn peek(self) -> State {
        let state = self.known();
        State { caught: state.caught.load(Relaxed), uncaught: state.uncaught.load(Relaxed) }
    }

    #[inline]
    pub fn get(self) -> State {
        self.locate().map_or_else(State::default, |_| self.peek())
    }

    #[inline]
    pub fn set(self, state: State) {
        if let Some(globals) = self.locate() {
            globals.caught.store(state.caught, Relaxed);
            globals.uncaught.store(state.uncaught, Relaxed);
        }
    }

    /// Ends the innermost handler of the chain `caught`, and gives what is left of the chain.
    pub(super) fn end_handler(self, caught: usize) -> usize {
        let own = self.get();
        self.set(State { caught, ..own });
        // SAFETY: a chain comes from the runtime, so there is one, and the chain is this thread's now.
        Runtime::get().inspect(|runtime| unsafe { (runtime.end_catch)() });
        let rest = self.get().caught;
        self.set(own);
        rest
    }

    /// Does what `catch (...) {}` would with an exception that is in no handler.
    pub(super) fn catch_and_drop(self, exception: Exception) {
        // SAFETY: the holder gives the exception up.
        unsafe {
            match Runtime::get().filter(|_| exception.weight() != 0) {
                Some(runtime) => {
                    self.set(self.get().with(Some(exception)));
                    (runtime.begin_catch)(exception);
                    (runtime.end_catch)();
                }
                None => _Unwind_DeleteException(exception),
            }
        }
    }
}
