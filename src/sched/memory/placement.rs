//! How many stacks are mapped, and where the next one goes.
//!
//! gdb ends a backtrace at a caller whose frame is below its callee's, and calls the stack corrupt. A
//! recycled fiber may be anywhere. So under gdb, or on request, each steal maps a fiber below all
//! earlier ones and unmaps it afterwards, which costs a few system calls.

use crate::settings;
use crate::sync::{AtomicUsize, Padded, Relaxed};

/// Below the executable, the heap and other mappings, with 47 or 48 bits of address.
const HIGHEST: usize = 0x4000_0000_0000;
const LOWEST: usize = 0x1000_8000_0000;

pub struct Placement {
    /// Where the next fiber should end, or 0 if fibers are recycled. Every steal reads this.
    next: Padded<AtomicUsize>,
    live: AtomicUsize,
    peak: AtomicUsize,
}

fn is_under_gdb() -> Option<bool> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let tracer = status.lines().find_map(|line| line.strip_prefix("TracerPid:"))?.trim();
    Some(
        tracer != "0"
            && std::fs::read_to_string(format!("/proc/{tracer}/comm")).ok()?.contains("gdb"),
    )
}

impl Placement {
    pub const fn new() -> Placement {
        let next = Padded(AtomicUsize::new(0));
        Placement { next, live: AtomicUsize::new(0), peak: AtomicUsize::new(0) }
    }

    /// Called before the pool's threads start.
    pub fn decide(&self) {
        if settings::get().backtraces || is_under_gdb() == Some(true) {
            let _ = self.next.compare_exchange(0, HIGHEST, Relaxed, Relaxed);
        }
    }

    #[inline]
    pub fn recycles(&self) -> bool {
        self.next.load(Relaxed) == 0
    }

    /// The address below which a fiber of `len` bytes should be mapped, or 0 for any.
    pub fn limit(&self, len: usize) -> usize {
        let lower = |next: usize| {
            (next != 0).then(|| if next < LOWEST + len { HIGHEST } else { next - len })
        };
        self.next.fetch_update(Relaxed, Relaxed, lower).unwrap_or(0)
    }

    pub fn count_in(&self) {
        self.peak.fetch_max(self.live.fetch_add(1, Relaxed) + 1, Relaxed);
    }

    pub fn count_out(&self) {
        // After a `fork`, the fibers of the thread that called it are not counted.
        let _ = self.live.fetch_update(Relaxed, Relaxed, |live| live.checked_sub(1));
    }

    pub fn live(&self) -> usize {
        self.live.load(Relaxed)
    }

    /// The most that have been mapped at once, spare ones included.
    pub fn peak(&self) -> usize {
        self.peak.load(Relaxed)
    }

    pub fn reset_after_fork(&self) {
        self.live.store(0, Relaxed);
    }
}
