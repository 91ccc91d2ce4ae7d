//! The table of a region's leftmost strand.
//!
//! Drop-in code cannot know that a key is its own view there, so it looks in the table all the same.
//! The table is therefore a cache of the keys seen lately, which that code scans without a call.
//! An entry is never wrong, not even after its reducer has died, so none has to be removed.
//!
//! The table that external threads share has no capacity, and so is never written.

use crate::abi::layout::{self, Bucket, HASHED_CAPACITY};
use crate::sync::{Cell, Relaxed, unlikely};
use core::ptr;

/// With more keys than this, a call is cheaper than the scan.
pub(super) const SCANNED: u32 = 4;

pub struct Leftmost {
    header: layout::Table,
    buckets: Cell<[Bucket; SCANNED as usize]>,
}

impl Leftmost {
    pub fn new() -> Leftmost {
        Leftmost { header: layout::Table::new(SCANNED, ptr::null()), buckets: Cell::default() }
    }

    pub(super) fn header(&self) -> &layout::Table {
        self.header.buckets.store(self.buckets.as_ptr().cast(), Relaxed);
        &self.header
    }

    /// Gives a new region the chance to be one that uses few reducers.
    #[inline]
    pub fn start_over_if_full(&self) {
        start_over_if_full(&self.header);
    }
}

#[inline]
pub(super) fn start_over_if_full(table: &layout::Table) {
    if unlikely(table.capacity.load(Relaxed) == HASHED_CAPACITY) {
        table.capacity.store(SCANNED, Relaxed);
        table.occupancy.store(0, Relaxed);
    }
}

#[inline]
pub(super) fn remember(table: &layout::Table, key: usize) {
    if table.capacity.load(Relaxed) != SCANNED {
        return;
    }
    let occupancy = table.occupancy.load(Relaxed);
    if occupancy == SCANNED {
        return table.capacity.store(HASHED_CAPACITY, Relaxed);
    }
    let bucket = Bucket { key, view: key, ..Bucket::default() };
    // SAFETY: a table that is scanned has `SCANNED` buckets, and this strand holds it.
    unsafe { table.buckets.load(Relaxed).add(occupancy as usize).write(bucket) };
    table.occupancy.store(occupancy + 1, Relaxed);
}

/// A bucket whose view is `key`, until the next lookup. The table is past scanning, so its first
/// bucket is free for the purpose.
#[inline]
pub(super) fn bucket_for(table: &layout::Table, key: usize) -> *const Bucket {
    let bucket = table.buckets.load(Relaxed);
    // SAFETY: this strand holds the table.
    if let Some(bucket) = unsafe { bucket.as_mut() } {
        bucket.view = key;
    }
    bucket
}
