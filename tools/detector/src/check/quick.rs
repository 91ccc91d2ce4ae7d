//! The common case: no locks, no reduction and no race. Each function here does what `Checker::access`
//! would, or gives false. `access` then has to follow, and is not misled by what was done already.
//!
//! A cell's writer is parallel only if its reader is, and a cell that points elsewhere looks parallel.

use super::order::Order;
use super::shadow::{Cell, GRAIN, Record};
use super::{Checker, within_cell};
use crate::calls::Site;
use std::ops::Range;

const SWEPT: usize = 512;

/// `count` accesses of `size` bytes, each `stride` bytes after the one before.
#[derive(Clone, Copy, PartialEq, Default)]
pub struct Series {
    pub address: usize,
    pub size: usize,
    pub stride: isize,
    pub count: usize,
}

/// Accesses that the running strand has been checked for. To check one again would change nothing.
pub struct Swept {
    /// Twice the number of times that they have all been forgotten.
    age: u64,
    /// Each with the age at the time, plus one for a write.
    recent: Box<[(Series, u64); SWEPT]>,
}

impl Swept {
    pub fn new() -> Swept {
        Swept { age: 2, recent: crate::boxed_array(Default::default()) }
    }

    /// Due whenever anything but a function of this file has been at the checker.
    #[inline(always)]
    pub fn clear(&mut self) {
        self.age += 2;
    }

    #[inline(always)]
    fn slot(series: Series) -> usize {
        series.address.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (usize::BITS - SWEPT.ilog2())
    }

    #[inline(always)]
    pub fn has(&self, series: Series, is_write: bool) -> bool {
        let (known, age) = &self.recent[Swept::slot(series)];
        *age >= self.age + u64::from(is_write) && *known == series
    }

    #[inline(always)]
    pub fn add(&mut self, series: Series, is_write: bool) {
        self.recent[Swept::slot(series)] = (series, self.age + u64::from(is_write));
    }
}

#[inline(always)]
fn has_tasks_of(cell: &Cell, other: &Cell) -> bool {
    cell.writer.task() == other.writer.task() && cell.reader.task() == other.reader.task()
}

/// For cells that all have the first one's tasks.
#[inline(always)]
fn visit<const IS_WRITE: bool>(
    order: &Order,
    cells: &mut [Cell],
    may_leave_out: impl FnOnce() -> bool,
    site: impl FnOnce() -> Option<Site>,
) -> bool {
    if order.is_parallel(cells[0].reader.task()) {
        return !IS_WRITE && !order.is_parallel(cells[0].writer.task()) && may_leave_out();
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

/// Gives the number of cells that it has dealt with.
#[inline(always)]
pub fn sweep<const IS_WRITE: bool>(
    order: &Order,
    cells: &mut [Cell],
    site: Site,
    may_leave_out: bool,
) -> usize {
    const STRIDE: usize = 8;
    let mut done = 0;
    // Neighbours mostly have one history.
    for stride in cells.as_chunks_mut::<STRIDE>().0 {
        let is_alike = stride[1..].iter().all(|cell| cell.reader.task() == stride[0].reader.task())
            && (!order.is_parallel(stride[0].reader.task())
                || stride[1..].iter().all(|cell| cell.writer.task() == stride[0].writer.task()));
        let is_done = if is_alike {
            visit::<IS_WRITE>(order, stride, || may_leave_out, || Some(site))
        } else {
            stride
                .chunks_exact_mut(1)
                .all(|cell| visit::<IS_WRITE>(order, cell, || may_leave_out, || Some(site)))
        };
        if !is_done {
            break;
        }
        done += STRIDE;
    }
    while done < cells.len()
        && visit::<IS_WRITE>(order, &mut cells[done..=done], || may_leave_out, || Some(site))
    {
        done += 1;
    }
    done
}

impl Checker {
    /// For a few cells. `site` is asked only if the access must be recorded.
    #[inline(always)]
    pub fn access_quickly<const IS_WRITE: bool>(
        &mut self,
        address: usize,
        count: usize,
        site: impl FnOnce() -> Option<Site>,
    ) -> bool {
        let Some(cells) = self.shadow.quickly(address, count) else { return false };
        // SAFETY: the shadow has these cells, and nothing else uses it meanwhile.
        let cells = unsafe { std::slice::from_raw_parts_mut(cells, count) };
        let current = self.order.current;
        let is_repeat = |cell: &Cell| {
            cell.reader.task() == current && (!IS_WRITE || cell.writer.task() == current)
        };
        cells.iter().all(is_repeat)
            || cells[1..].iter().all(|cell| has_tasks_of(cell, &cells[0]))
                && visit::<IS_WRITE>(&self.order, cells, || !self.watches_left_out, site)
    }

    /// For any bytes.
    #[inline(always)]
    pub fn sweep_quickly<const IS_WRITE: bool>(
        &mut self,
        mut bytes: Range<usize>,
        site: Site,
    ) -> bool {
        if !(bytes.start | bytes.end).is_multiple_of(GRAIN) {
            let head = bytes.start..bytes.end.min(bytes.start.next_multiple_of(GRAIN));
            let tail = head.end.max(bytes.end / GRAIN * GRAIN)..bytes.end;
            bytes = head.end..tail.start;
            if ![head, tail]
                .into_iter()
                .all(|part| part.is_empty() || self.part_quickly::<IS_WRITE>(part, site))
            {
                return false;
            }
        }
        let count = bytes.len() / GRAIN;
        count == 0
            || self.shadow.quickly(bytes.start, count).is_some_and(|cells| {
                // SAFETY: as above.
                let cells = unsafe { std::slice::from_raw_parts_mut(cells, count) };
                sweep::<IS_WRITE>(&self.order, cells, site, !self.watches_left_out) == count
            })
    }

    /// For part of one cell.
    #[inline(never)]
    pub fn part_quickly<const IS_WRITE: bool>(&mut self, bytes: Range<usize>, site: Site) -> bool {
        if self.is_needless::<IS_WRITE>(bytes.start) {
            return true;
        }
        let Some(cell) = self.shadow.quickly(bytes.start & !(GRAIN - 1), 1) else { return false };
        // SAFETY: as above.
        let cell = unsafe { &mut *cell };
        let Some(split) = self.histories.split_quickly(cell) else { return false };
        let (order, may_leave_out) = (&self.order, !self.watches_left_out);
        let is_done = split[within_cell(&bytes)]
            .chunks_exact_mut(1)
            .all(|byte| visit::<IS_WRITE>(order, byte, || may_leave_out, || Some(site)));
        self.histories.join_if_alike(cell);
        is_done
    }

    /// Whether an access to part of a cell would change nothing, and so needs no split.
    #[inline(always)]
    pub fn is_needless<const IS_WRITE: bool>(&self, address: usize) -> bool {
        self.shadow.quickly(address & !(GRAIN - 1), 1).is_some_and(|cell| {
            // SAFETY: the shadow has this cell.
            let (writer, reader) = unsafe { ((*cell).writer.task(), (*cell).reader.task()) };
            let order = &self.order;
            reader == order.current && (!IS_WRITE || writer == order.current)
                || !IS_WRITE
                    && order.is_parallel(reader)
                    && !order.is_parallel(writer)
                    && !self.watches_left_out
        })
    }
}
