//! All that the workers share, laid out by who writes which cache line.

pub mod group;
pub mod numbers;
#[allow(unsafe_code)]
mod registry;
use super::entry_flag::OpenRegions;
use super::policy::hiding::Hiding;
use super::worker::signals::Epoch;
use super::worker::spares::GlobalSpares;
use super::worker::{Running, Unbound};
use crate::abi::vars::caracal_v4_hide_from;
use crate::os::thread::ExitHook;
use crate::stack::{Mapping, Share};
use crate::sync::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize, ForkLocked, Padded, Relaxed};
use core::ffi::c_void;
use numbers::Numbers;
use registry::Registry;
use std::sync::OnceLock;

#[repr(C)]
pub struct Shared {
    /// Written between regions, and read in all of them.
    pub config: Padded<Config>,
    /// Written by callers, at each end of a region.
    pub regions: Padded<OpenRegions>,
    /// Written at most twice for each region.
    pub mask_epoch: Padded<Epoch>,
    /// Written by a worker whose own spares have run out or over.
    pub spares: Padded<GlobalSpares>,
    /// Written when a thread comes or goes. A `fork` holds the lock, so as to catch none half done.
    pub threads: Padded<ForkLocked<Threads>>,
}

pub struct Config {
    /// The number of workers in a region: its caller, and pool workers 1 and up.
    pub size: AtomicU32,
    /// The size for which threads were last started, whether or not they all could be.
    pub started: AtomicU32,
    /// The pool's threads that exist, and one for a caller.
    pub running: AtomicU32,
    /// The processors that the pool may use, by its affinity mask and its cgroup's quota.
    pub processors: AtomicU32,
    /// The program's living threads that have been registered, or that loaded the library. The pool
    /// would keep the process alive, so it ends with the last of these. Written under the lock of `threads`.
    pub users: AtomicU32,
    /// The most groups that the pool has had.
    pub groups: AtomicUsize,
    /// Whether any loop has been shared.
    pub has_loops: AtomicBool,
    pub numbers: Numbers,
    pub hiding: Hiding<'static>,
    /// The pedigree frame of the code outside regions.
    pub root_extension: AtomicPtr<c_void>,
    pub exit_hook: OnceLock<Option<ExitHook>>,
    /// glibc carves a thread's thread-local variables out of its stack.
    pub thread_local_bytes: AtomicUsize,
    pub external_slots: OnceLock<Mapping>,
    pub external_pedigrees: OnceLock<Mapping>,
    /// Written only when memory has run out.
    pub registrations_to_skip: AtomicU32,
}

pub struct Threads {
    /// The pool's, in the order of their workers' numbers.
    pub pool: Vec<Running>,
    /// The workers, of the pool or of callers, whose threads have ended.
    pub unbound: Vec<Unbound>,
}

pub static SHARED: Shared = Shared {
    config: Padded(Config {
        size: AtomicU32::new(1),
        started: AtomicU32::new(1),
        running: AtomicU32::new(1),
        processors: AtomicU32::new(u32::MAX),
        users: AtomicU32::new(0),
        groups: AtomicUsize::new(1),
        has_loops: AtomicBool::new(false),
        numbers: Numbers::new(),
        hiding: Hiding::new(&caracal_v4_hide_from),
        root_extension: AtomicPtr::new(core::ptr::null_mut()),
        exit_hook: OnceLock::new(),
        thread_local_bytes: AtomicUsize::new(0),
        external_slots: OnceLock::new(),
        external_pedigrees: OnceLock::new(),
        registrations_to_skip: AtomicU32::new(0),
    }),
    regions: Padded(OpenRegions::new()),
    mask_epoch: Padded(Epoch::new(0)),
    spares: Padded(GlobalSpares::new()),
    threads: Padded(ForkLocked::new(Threads { pool: Vec::new(), unbound: Vec::new() })),
};

/// Written under the lock of `SHARED.threads`. It stands apart because it is large and all zeroes,
/// which costs nothing in the file.
pub static REGISTRY: Padded<Registry> = Padded(Registry::new());

impl Threads {
    /// A worker with that number that has no thread, old or new. `None` when memory is short.
    pub fn unbound_worker(&mut self, number: u32) -> Option<Unbound> {
        let old = self.unbound.iter().rposition(|worker| worker.peer().number() == number);
        // Under `ulimit -v`, most of our share is left for fibers: a thief without one is of no use.
        let (extra_stack, share) = if number == 0 {
            (0, Share::Any)
        } else {
            (SHARED.config.thread_local_bytes.load(Relaxed), Share::OnePartIn(10))
        };
        old.map(|index| self.unbound.swap_remove(index))
            .or_else(|| REGISTRY.add(number, extra_stack, share, &SHARED.spares))
    }
}
