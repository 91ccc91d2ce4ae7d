//! The unwinder's interface, from level I of the Itanium C++ ABI.

use core::ffi::{c_int, c_void};

pub const SEARCH_PHASE: c_int = 1;
pub const FORCE_UNWIND: c_int = 8;
pub const HANDLER_FOUND: c_int = 6;
pub const INSTALL_CONTEXT: c_int = 7;
pub const CONTINUE_UNWIND: c_int = 8;

/// The unwinder's description of one function's activation. It only ever comes from the unwinder,
/// during a call from it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct UnwindContext(*mut c_void);

unsafe extern "C" {
    pub safe fn _Unwind_GetGR(context: UnwindContext, register: c_int) -> usize;
    pub safe fn _Unwind_GetIP(context: UnwindContext) -> usize;
    /// Despite its name, the function's own stack pointer.
    pub safe fn _Unwind_GetCFA(context: UnwindContext) -> usize;
    pub safe fn _Unwind_GetRegionStart(context: UnwindContext) -> usize;
    pub fn _Unwind_SetGR(context: UnwindContext, register: c_int, value: usize);
    pub fn _Unwind_SetIP(context: UnwindContext, address: usize);
}
