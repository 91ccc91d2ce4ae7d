//! A worker's spare tables.
//!
//! Tables flow one way: thieves fill them, and whoever finishes last empties them. Each is sent back
//! to the worker that filled it, so that few exist, and those stay large enough for their work.

use super::Table;
use crate::recycle::{Cache, Recycled};
use crate::sync::{Acquire, AtomicPtr, Padded, Relaxed, Release};
use core::ptr;

pub struct Spares {
    own: Cache<Table>,
    /// A list that other workers push on, and that only the owner takes, all at once.
    returned: Padded<AtomicPtr<Table>>,
}

impl Spares {
    pub fn new() -> Spares {
        Spares { own: Cache::new(), returned: Padded::default() }
    }

    pub(super) fn take(&'static self) -> &'static Table {
        self.collect();
        let table = self.own.take().unwrap_or_else(Table::new);
        table.lender.set(Some(self));
        table
    }

    pub(super) fn put(&self, table: &'static Table) {
        let Some(lender) = table.lender.take().filter(|lender| !ptr::eq(*lender, self)) else {
            return self.own.put(table);
        };
        // Pairs with the swap in `collect`.
        let _ = lender.returned.fetch_update(Release, Relaxed, |first| {
            // SAFETY: the pointer is only stored.
            table.link().set(unsafe { first.as_ref() });
            Some(ptr::from_ref(table).cast_mut())
        });
    }

    fn collect(&self) {
        if !self.returned.load(Relaxed).is_null() {
            // SAFETY: the list holds live tables, which are now this worker's.
            let mut next = unsafe { self.returned.swap(ptr::null_mut(), Acquire).as_ref() };
            while let Some(table) = next {
                next = table.link().take();
                self.own.put(table);
            }
        }
    }

    /// Gives everything to the depot.
    pub fn flush(&self) {
        self.collect();
        self.own.flush();
    }
}
