//! The algorithm: finds the accesses that race, given one thread's spawns, syncs and accesses in
//! serial order. It never touches the program's memory, so `oracle.rs` can run it on made-up traces.

pub mod history;
pub mod lock_set;
#[cfg(test)]
mod oracle;
pub mod order;
pub mod shadow;

use crate::calls::Site;
use history::{Access, Histories};
use order::Order;
use shadow::{Cell, GRAIN, PAGE, Record, Shadow};
use std::ops::Range;

pub struct Checker {
    pub order: Order,
    pub histories: Histories,
    /// Whether each needless access must go through `access`, which tells the caller of it.
    pub watches_left_out: bool,
    shadow: Shadow,
}

/// Cuts `bytes` at the multiples of `size`.
#[inline]
pub fn pieces(bytes: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let mut start = bytes.start;
    std::iter::from_fn(move || {
        let piece = start..bytes.end.min((start | (size - 1)).saturating_add(1));
        start = piece.end;
        (!piece.is_empty()).then_some(piece)
    })
}

/// The offsets of some bytes within their one cell.
fn within_cell(bytes: &Range<usize>) -> Range<usize> {
    bytes.start % GRAIN..bytes.start % GRAIN + bytes.len()
}

impl Checker {
    pub fn new() -> Checker {
        Checker {
            order: Order::new(),
            histories: Histories::default(),
            watches_left_out: false,
            shadow: Shadow::new(),
        }
    }

    /// Does what `access` would for whole cells and no locks, if that is simple and finds no race.
    /// `site` is asked only if the access must be recorded. After false, `access` has to follow.
    #[inline(always)]
    pub fn access_quickly<const IS_WRITE: bool>(
        &mut self,
        address: usize,
        count: usize,
        mut site: impl FnMut() -> Option<Site>,
    ) -> bool {
        let Some(cells) = self.shadow.quickly(address, count) else { return false };
        // SAFETY: the shadow has these cells, and nothing else uses it meanwhile.
        let cells = unsafe { std::slice::from_raw_parts_mut(cells, count) };
        let order = &self.order;
        let is_repeat = |cell: &Cell| {
            cell.reader.task() == order.current
                && (!IS_WRITE || cell.writer.task() == order.current)
        };
        if cells.iter().all(is_repeat) {
            return true;
        }
        let (writer, reader) = (cells[0].writer.task(), cells[0].reader.task());
        if cells[1..]
            .iter()
            .any(|cell| cell.writer.task() != writer || cell.reader.task() != reader)
        {
            return false;
        }
        // The writer is parallel only if the reader is.
        if order.is_parallel(reader) {
            return !IS_WRITE && !order.is_parallel(writer) && !self.watches_left_out;
        }
        let Some(site) = site() else { return false };
        let record = Record::new(order.current, site);
        for cell in cells {
            cell.reader = record;
            if IS_WRITE {
                cell.writer = record;
            }
        }
        true
    }

    /// Whether a read of less than a cell, with no locks, would find nothing and change nothing.
    #[inline(always)]
    pub fn is_needless_read(&self, address: usize) -> bool {
        self.shadow.quickly(address & !(GRAIN - 1), 1).is_some_and(|cell| {
            // SAFETY: the shadow has this cell.
            let (writer, reader) = unsafe { ((*cell).writer.task(), (*cell).reader.task()) };
            reader == self.order.current
                || self.order.is_parallel(reader)
                    && !self.order.is_parallel(writer)
                    && !self.watches_left_out
        })
    }

    /// Leaves the races of an access in `histories.conflicts`, and records it if `is_kept`.
    pub fn access(&mut self, bytes: Range<usize>, new: &Access, is_kept: bool) {
        let Checker { order, histories, shadow, .. } = self;
        for page in pieces(bytes, PAGE) {
            // Neighbours mostly have one history, and then have one result and the same races.
            let mut last = None;
            for (cell, bytes) in shadow.cells(page.clone()).iter_mut().zip(pieces(page, GRAIN)) {
                let old = *cell;
                match last {
                    Some((before, after)) if before == old && bytes.len() == GRAIN => *cell = after,
                    _ => {
                        histories.change(cell, within_cell(&bytes), |histories, cell, offset| {
                            histories.check(
                                order,
                                *cell,
                                bytes.start / GRAIN * GRAIN + offset,
                                new,
                            );
                            if is_kept {
                                histories.add(order, cell, new);
                            }
                        });
                        last = (bytes.len() == GRAIN && cell.index().is_none())
                            .then_some((old, *cell));
                    }
                }
            }
        }
    }

    /// A write that ends the bytes' life. Whole pages then take no shadow memory.
    pub fn free(&mut self, bytes: Range<usize>, new: &Access, is_kept: bool) {
        for page in pieces(bytes, PAGE) {
            if page.len() < PAGE || !new.locks.is_empty() {
                self.access(page, new, is_kept);
                continue;
            }
            let Checker { order, histories, shadow, .. } = self;
            shadow.replace_page(page.start, Cell::written(new.record), |cells| {
                let mut address = page.start;
                for alike in cells.chunk_by(|a, b| a == b) {
                    histories.check(order, alike[0], address, new);
                    histories.release(alike[0]);
                    address += alike.len() * GRAIN;
                }
            });
        }
    }

    /// The bytes are a new object.
    #[inline]
    pub fn forget(&mut self, mut bytes: Range<usize>) {
        let Checker { histories, shadow, .. } = self;
        while let Some(start) = shadow.first_used(bytes.clone()) {
            let page = start..bytes.end.min((start | (PAGE - 1)) + 1);
            bytes.start = page.end;
            if page.len() == PAGE {
                shadow.replace_page(start, Cell::EMPTY, |cells| histories.release_all(cells));
            } else if (page.start | page.end) % GRAIN == 0 {
                let cells = shadow.cells(page);
                histories.release_all(cells);
                cells.fill(Cell::EMPTY);
            } else {
                for (cell, bytes) in shadow.cells(page.clone()).iter_mut().zip(pieces(page, GRAIN))
                {
                    if bytes.len() == GRAIN {
                        histories.release(std::mem::replace(cell, Cell::EMPTY));
                    } else {
                        histories.change(cell, within_cell(&bytes), |histories, byte, _| {
                            histories.release(std::mem::replace(byte, Cell::EMPTY))
                        });
                    }
                }
            }
        }
    }

    /// Renumbering visits every cell, so it waits for as many tasks, and for 4 MB of their bits.
    #[inline]
    pub fn is_due_to_renumber(&self) -> bool {
        let used = self.order.numbers_used() as usize;
        used >= 1 << 25 && used >= self.shadow.most_cells().min(1 << 31)
    }

    #[cold]
    pub fn renumber(&mut self) {
        let map = self.order.renumber();
        self.shadow.for_each(|cell| history::renumber_cell(cell, &map));
        self.histories.renumber(&map);
    }
}
