//! The lists behind `__cilkrts_atinit` and `__cilkrts_atexit`.

use crate::sync::ForkLocked;

/// The limit that `cilk_api.h` documents.
const CAPACITY: usize = 32;

pub type Callback = unsafe extern "C" fn();

pub struct Callbacks(pub(super) ForkLocked<Vec<Callback>>);

pub static AT_INIT: Callbacks = Callbacks(ForkLocked::new(Vec::new()));
pub static AT_EXIT: Callbacks = Callbacks(ForkLocked::new(Vec::new()));

impl Callbacks {
    /// False if the list is full.
    pub fn add(&self, callback: Callback) -> bool {
        self.0.with(|list| (list.len() < CAPACITY).then(|| list.push(callback))).is_some()
    }

    pub(super) fn run_oldest_first(&self) {
        self.run(|list| (!list.is_empty()).then(|| list.remove(0)));
    }

    pub(super) fn run_newest_first(&self) {
        self.run(Vec::pop);
    }

    /// Each callback runs once, and outside the lock, so it may call the library.
    fn run(&self, next: fn(&mut Vec<Callback>) -> Option<Callback>) {
        while let Some(callback) = self.0.with(next) {
            // SAFETY: the program registered it for this.
            unsafe { callback() };
        }
    }
}
