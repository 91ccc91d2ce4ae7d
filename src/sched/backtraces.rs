//! Keeps gdb's backtraces whole.
//!
//! gdb ends a backtrace at a caller whose frame is below its callee's, and calls the stack corrupt. A
//! recycled fiber may be anywhere. So under gdb, or on request, each steal maps a fiber below all
//! earlier ones and unmaps it afterwards, which costs a few system calls.

use crate::settings;
use crate::sync::{AtomicUsize, Relaxed};

/// Below the executable, the heap and other mappings, with 47 or 48 bits of address.
const HIGHEST: usize = 0x4000_0000_0000;
const LOWEST: usize = 0x1000_8000_0000;

/// Where the next fiber should end, or 0 if fibers are recycled.
static NEXT: AtomicUsize = AtomicUsize::new(0);

fn is_under_gdb() -> Option<bool> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let tracer = status.lines().find_map(|line| line.strip_prefix("TracerPid:"))?.trim();
    Some(
        tracer != "0"
            && std::fs::read_to_string(format!("/proc/{tracer}/comm")).ok()?.contains("gdb"),
    )
}

/// Called before the pool's threads start.
pub(super) fn decide() {
    if settings::get().backtraces || is_under_gdb() == Some(true) {
        let _ = NEXT.compare_exchange(0, HIGHEST, Relaxed, Relaxed);
    }
}

#[inline]
pub(super) fn are_kept() -> bool {
    NEXT.load(Relaxed) != 0
}

/// The address below which a fiber of `len` bytes should be mapped, or 0 for any.
pub(super) fn place(len: usize) -> usize {
    let lower =
        |next: usize| (next != 0).then(|| if next < LOWEST + len { HIGHEST } else { next - len });
    NEXT.fetch_update(Relaxed, Relaxed, lower).unwrap_or(0)
}
