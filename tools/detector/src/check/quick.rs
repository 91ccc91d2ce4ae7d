//! The common case: whole cells, no locks and no race. Each function here does what `Checker::access`
//! would, or gives false. `access` then has to follow, and is not misled by what was done already.
//!
//! A cell's writer is parallel only if its reader is, and a cell that points elsewhere looks parallel.

use super::Checker;
use super::order::Order;
use super::shadow::{Cell, GRAIN, Record};
use crate::calls::Site;

const SWEPT: usize = 256;

/// Ranges that the running strand has been through. To go through one again would change nothing.
pub struct Swept {
    /// Twice the number of times that they have all been forgotten.
    age: u64,
    /// A start, a size, and the age at the time, plus one for a write.
    ranges: Box<[(usize, usize, u64); SWEPT]>,
}

impl Swept {
    pub fn new() -> Swept {
        Swept { age: 2, ranges: crate::boxed_array((0, 0, 0)) }
    }

    /// Due whenever anything but a function of this file has been at the checker.
    #[inline(always)]
    pub fn clear(&mut self) {
        self.age += 2;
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

    /// For any number of cells.
    #[inline(always)]
    pub fn sweep_quickly<const IS_WRITE: bool>(
        &mut self,
        address: usize,
        count: usize,
        site: impl FnOnce() -> Option<Site>,
    ) -> bool {
        let age = self.swept.age + u64::from(IS_WRITE);
        let slot = address.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (usize::BITS - SWEPT.ilog2());
        let swept = &mut self.swept.ranges[slot];
        if swept.0 == address && swept.1 >= count && swept.2 >= age {
            return true;
        }
        let (Some(cells), Some(site)) = (self.shadow.quickly(address, count), site()) else {
            return false;
        };
        // SAFETY: as above.
        let cells = unsafe { std::slice::from_raw_parts_mut(cells, count) };
        let is_done = sweep::<IS_WRITE>(&self.order, cells, site, !self.watches_left_out) == count;
        if is_done {
            *swept = (address, count, age);
        }
        is_done
    }

    /// For an access to part of one cell, which needs no split if it would change nothing.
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
