//! The count of open regions, and the *entry flag* that unchanged binaries test in place of it.
//!
//! `__cilkrts_need_to_cilkify` is one flag for the process. Normally it is clear exactly while a
//! region is open, on any thread. It can be *forced* to stay set. Every spawning function then calls
//! the library on entry, which is slower but right. An inlined reducer lookup would take its key for
//! its view, which is wrong, so forcing counts only in a process that has no reducers.

pub mod pads;
use crate::abi::vars::__cilkrts_need_to_cilkify;
use crate::os::thread;
use crate::sync::{Acquire, AtomicBool, AtomicU32, Padded, Relaxed, Release, SpinLock};

#[repr(C)]
pub struct OpenRegions {
    lock: SpinLock,
    // These five change under the lock.
    open: AtomicU32,
    events: AtomicU32,
    /// The reasons to force the flag for a while.
    forces: AtomicU32,
    is_forced_for_good: AtomicBool,
    /// Whether either of those counts.
    is_forced: AtomicBool,
    /// Set once, and read at every registration of a reducer.
    has_reducers: Padded<AtomicBool>,
}

#[inline]
fn add(counter: &AtomicU32, change: i32) -> u32 {
    let (sum, has_wrapped) = counter.load(Relaxed).overflowing_add_signed(change);
    debug_assert!(!has_wrapped || change > 0, "a count does not fall below 0");
    counter.store(sum, Relaxed);
    sum
}

impl OpenRegions {
    pub const fn new() -> OpenRegions {
        OpenRegions {
            lock: SpinLock::new(),
            open: AtomicU32::new(0),
            events: AtomicU32::new(0),
            forces: AtomicU32::new(0),
            is_forced_for_good: AtomicBool::new(false),
            is_forced: AtomicBool::new(false),
            has_reducers: Padded(AtomicBool::new(false)),
        }
    }

    #[inline]
    fn set_flag(&self, open: u32) {
        __cilkrts_need_to_cilkify.store((open == 0) | self.is_forced.load(Relaxed), Relaxed);
    }

    #[inline]
    fn count_locked(&self, change: i32) {
        add(&self.events, 1);
        self.set_flag(add(&self.open, change));
    }

    /// The lock would be a tenth of the cost of an empty region on one worker.
    #[inline]
    pub fn count(&self, change: i32) {
        #[inline(never)]
        fn among_threads(this: &OpenRegions, change: i32) {
            this.lock.with(|| this.count_locked(change));
        }

        if thread::is_single_threaded() {
            self.count_locked(change)
        } else {
            among_threads(self, change)
        }
    }

    #[inline]
    pub fn any(&self) -> bool {
        self.open.load(Relaxed) != 0
    }

    pub fn are_several(&self) -> bool {
        self.open.load(Relaxed) > 1
    }

    /// A number that changes whenever a region opens or closes.
    #[inline]
    pub fn events(&self) -> u32 {
        self.events.load(Relaxed)
    }

    /// Whether an entry can ever have been unannounced.
    pub fn has_had_any(&self) -> bool {
        self.events() != 0
    }

    /// Runs a few instructions while no region is open, or gives `None` if one is.
    pub fn between<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        self.lock.with(|| (!self.any()).then(work))
    }

    #[inline]
    pub fn is_forced_for_a_while(&self) -> bool {
        self.forces.load(Relaxed) != 0
    }

    #[inline]
    pub fn can_force(&self) -> bool {
        !self.has_reducers.load(Relaxed)
    }

    /// `change` runs under the lock, and gives the number of reasons that it adds.
    pub fn force(&self, change: impl FnOnce() -> i32) {
        self.lock.with(|| {
            add(&self.forces, change());
            self.decide_on_forcing();
        });
    }

    /// Under the lock, or where there is one thread.
    fn decide_on_forcing(&self) {
        let has_reason = self.forces.load(Relaxed) != 0 || self.is_forced_for_good.load(Relaxed);
        self.is_forced.store(has_reason && self.can_force(), Relaxed);
        self.set_flag(self.open.load(Relaxed));
    }

    pub fn force_for_good(&self) {
        self.lock.with(|| {
            self.is_forced_for_good.store(true, Relaxed);
            self.decide_on_forcing();
        });
    }

    /// Ends all forcing for good, before a reducer is used.
    #[inline]
    pub fn expect_reducers(&self) {
        #[cold]
        fn first_time(regions: &OpenRegions) {
            regions.lock.with(|| {
                regions.is_forced.store(false, Relaxed);
                regions.set_flag(regions.open.load(Relaxed));
                regions.has_reducers.store(true, Release);
            });
        }

        if !self.expects_reducers() {
            first_time(self);
        }
    }

    /// Pairs with the store above, so that this thread's lookups see the flag's true value.
    #[inline]
    pub fn expects_reducers(&self) -> bool {
        self.has_reducers.load(Acquire)
    }

    pub fn reset_after_fork(&self, is_open: bool, forces: u32) {
        self.open.store(0, Relaxed);
        self.forces.store(forces, Relaxed);
        self.lock.unlock();
        self.decide_on_forcing();
        self.count(is_open.into());
    }
}
