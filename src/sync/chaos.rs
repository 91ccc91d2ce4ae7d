//! Disturbances for test builds (`--features chaos`), drawn from `CARACAL_CHAOS_SEED`.
//!
//! A seed fixes the sequence of decisions. Which thread draws each one is still up to the kernel.

use super::{AtomicU64, Relaxed};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;
use std::time::Duration;

static SEED: LazyLock<Option<std::ffi::OsString>> =
    LazyLock::new(|| std::env::var_os("CARACAL_CHAOS_SEED"));
static DRAWS: AtomicU64 = AtomicU64::new(0);

/// True once in `odds` calls. Never true without a seed.
pub fn one_in(odds: u64) -> bool {
    SEED.as_ref().is_some_and(|seed| {
        let mut hasher = DefaultHasher::new();
        (seed, DRAWS.fetch_add(1, Relaxed)).hash(&mut hasher);
        hasher.finish().is_multiple_of(odds)
    })
}

/// Sometimes lets other threads run, and now and then for long enough that they fall asleep.
pub fn disturb() {
    if one_in(16) {
        if one_in(512) {
            std::thread::sleep(Duration::from_micros(300));
        } else {
            std::thread::yield_now();
        }
    }
}
