//! Finds the C++ runtime without depending on one, and raises exceptions as it would.
//!
//! A process can have several, since any object may hide a copy of its own. The state of one follows
//! strands: the one that Cilk code has *introduced*, or else the one that this library links to.

use super::object::Exception;
use crate::abi::layout::ExceptionState;
use crate::abi::library::{self, Library};
use crate::arch::{self, Context, weak_symbols};
use crate::report;
use crate::sync::{AtomicUsize, Relaxed, unnoticed};
use core::ffi::{CStr, c_void};
use core::mem::transmute;
use std::sync::OnceLock;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Runtime {
    pub(super) get_globals: unsafe extern "C" fn() -> *mut ExceptionState,
    pub(super) begin_catch: unsafe extern "C" fn(Exception) -> *mut c_void,
    pub(super) end_catch: unsafe extern "C" fn(),
    pub(super) terminate: unsafe extern "C" fn() -> !,
}

weak_symbols! {
    /// The runtime that was in the process when this library was loaded.
    fn linked() -> ["__cxa_get_globals", "__cxa_begin_catch", "__cxa_end_catch", "_ZSt9terminatev"]
}

static INTRODUCED: OnceLock<Runtime> = OnceLock::new();

impl Runtime {
    /// # Safety
    /// Each is 0, or the address of the function that `linked` names in its place.
    #[inline]
    pub unsafe fn at(addresses: [usize; 4]) -> Option<Runtime> {
        // SAFETY: the fields are those four functions, in order.
        addresses.iter().all(|&address| address != 0).then(|| unsafe { transmute(addresses) })
    }

    #[inline]
    pub(super) fn get() -> Option<Runtime> {
        // SAFETY: those are the functions.
        INTRODUCED.get().copied().or_else(|| unsafe { Runtime::at(linked()) })
    }

    /// One function can have two addresses, but one runtime has one state.
    fn is(self, other: Runtime) -> bool {
        // SAFETY: the function has no precondition.
        unsafe { (self.get_globals)() == (other.get_globals)() }
    }

    /// Says whether this runtime's state will follow strands. It cannot if another has been introduced,
    /// or if another `is_in_use` by workers.
    pub fn introduce(self, is_in_use: bool) -> bool {
        let is_followed = || Runtime::get().is_some_and(|followed| followed.is(self));
        if !is_followed() {
            if is_in_use && Runtime::get().is_some() {
                return false;
            }
            // Its functions must stay loaded.
            Library::holding(self.get_globals as usize);
        }
        INTRODUCED.get_or_init(|| self);
        is_followed()
    }
}

/// Looks for the runtime in the object that holds `function`, if none is known yet. A program that has it
/// linked in may export only the personality, and name the rest in its file alone.
pub fn learn_runtime(function: usize) {
    const NAMES: [&CStr; 4] =
        [c"__cxa_get_globals", c"__cxa_begin_catch", c"__cxa_end_catch", c"_ZSt9terminatev"];
    static LAST_TRIED: AtomicUsize = AtomicUsize::new(0);

    if Runtime::get().is_some() || LAST_TRIED.load(Relaxed) == function {
        return;
    }
    // SAFETY: those are the functions.
    let found = unnoticed(|| unsafe {
        let library = Library::holding(function);
        let exported = library.and_then(|it| Runtime::at(NAMES.map(|name| it.symbol(name))));
        exported.or_else(|| Runtime::at(library::unexported(function, NAMES)?))
    });
    found.map(|runtime| INTRODUCED.set(runtime));
    LAST_TRIED.store(function, Relaxed);
}

impl Exception {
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

/// Where to jump, with a `CallSite` for an argument, to raise its exception as if that call had thrown
/// it with this stack pointer.
pub fn raise_from_site(sp: usize) -> Context {
    extern "C" fn same(exception: Exception) -> Exception {
        exception
    }

    #[unsafe(naked)]
    unsafe extern "C" fn raise() -> ! {
        arch::raise_chosen!(same, Exception::terminate)
    }

    let (ip, fp) = (arch::call_from_site as *const () as usize, raise as *const () as usize);
    Context { ip, fp, sp, extra: 0 }
}
