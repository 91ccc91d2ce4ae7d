//! The algorithm: finds the accesses that race, given one thread's spawns, syncs and accesses in
//! serial order. It never touches the program's memory, so `oracle.rs` can run it on made-up traces.

pub mod history;
pub mod lock_set;
#[cfg(test)]
mod oracle;
pub mod order;
pub mod past;
pub mod quick;
pub mod shadow;

use history::{Access, Histories};
use order::{Order, Task};
use quick::Swept;
use shadow::{Cell, GRAIN, PAGE, Shadow};
use std::ops::Range;

pub struct Checker {
    pub order: Order,
    pub histories: Histories,
    /// Whether each needless access must go through `access`, which tells the caller of it.
    pub watches_left_out: bool,
    pub swept: Swept,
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
            swept: Swept::new(),
            shadow: Shadow::new(),
        }
    }

    /// Leaves the races of an access in `histories.conflicts`, and records it if `is_kept`.
    pub fn access(&mut self, bytes: Range<usize>, new: &Access, is_kept: bool) {
        let Checker { order, histories, shadow, watches_left_out, .. } = self;
        let may_sweep = new.locks.is_empty() && !(is_kept && order.has_partial_wait());
        for Range { start: mut at, end } in pieces(bytes, PAGE) {
            let (first, cells) = (at / GRAIN, shadow.cells(at..end));
            while at < end {
                let whole = &mut cells[at / GRAIN - first..end / GRAIN - first];
                if at % GRAIN == 0 && !whole.is_empty() && may_sweep {
                    let (site, may_leave_out) = (new.record.site(), !*watches_left_out);
                    at += GRAIN
                        * match (is_kept, new.is_write) {
                            (true, true) => quick::sweep::<true>(order, whole, site, may_leave_out),
                            (true, false) => {
                                quick::sweep::<false>(order, whole, site, may_leave_out)
                            }
                            _ => whole
                                .iter()
                                .take_while(|cell| !order.is_parallel(cell.reader.task()))
                                .count(),
                        };
                    if at == end {
                        break;
                    }
                }
                let (start, index) = (at / GRAIN * GRAIN, at / GRAIN - first);
                let (part, old) = (at - start..GRAIN.min(end - start), cells[index]);
                at = start + part.end;
                histories.change(&mut cells[index], part.clone(), |histories, cell, offset| {
                    histories.check(order, *cell, start + offset, new);
                    if is_kept {
                        histories.add(order, cell, new);
                    }
                });
                // Neighbours with the same history have the same result, and the same races.
                if part.len() == GRAIN && cells[index].index().is_none() {
                    let (result, rest) = (cells[index], &mut cells[index + 1..end / GRAIN - first]);
                    let alike = rest.iter().take_while(|cell| **cell == old).count();
                    if result != old {
                        rest[..alike].fill(result);
                    }
                    at += alike * GRAIN;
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
    #[inline(always)]
    pub fn forget(&mut self, bytes: Range<usize>) {
        let count = bytes.len() / GRAIN;
        match self.shadow.quickly(bytes.start, count.max(1)) {
            Some(cells) if bytes.len().is_multiple_of(GRAIN) => {
                // SAFETY: the shadow has these cells, and nothing else uses it meanwhile.
                let cells = unsafe { std::slice::from_raw_parts_mut(cells, count) };
                self.histories.release_all(cells);
                cells.fill(Cell::EMPTY);
            }
            _ => self.forget_by_page(bytes),
        }
    }

    #[inline(never)]
    fn forget_by_page(&mut self, mut bytes: Range<usize>) {
        let Checker { histories, shadow, .. } = self;
        while let Some(start) = shadow.first_used(bytes.clone()) {
            let page = start..bytes.end.min((start | (PAGE - 1)) + 1);
            bytes.start = page.end;
            if page.len() == PAGE {
                shadow.replace_page(start, Cell::EMPTY, |cells| histories.release_all(cells));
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

    /// Whether any of the bytes has been written by a task with that number, or a later one.
    pub fn is_written(&mut self, bytes: Range<usize>, since: Task) -> bool {
        let Checker { histories, shadow, .. } = self;
        pieces(bytes, PAGE)
            .any(|page| shadow.cells(page).iter().any(|it| histories.has_write(*it, since)))
    }

    /// Whether a parallel strand may have used the byte.
    pub fn is_shared(&mut self, address: usize) -> bool {
        self.order.is_parallel(self.shadow.cells(address..address + 1)[0].reader.task())
    }

    /// Renumbering visits every cell, so it waits for as many tasks, and for 4 MB of their bits.
    #[inline]
    pub fn is_due_to_renumber(&self) -> bool {
        let used = self.order.numbers_used() as usize;
        used >= 1 << 25 && used >= self.shadow.most_cells().min(1 << 31) && !self.order.is_waiting()
    }

    /// Gives the map from old numbers to new.
    #[cold]
    pub fn renumber(&mut self) -> impl Fn(Task) -> Task + use<> {
        let map = self.order.renumber();
        self.shadow.for_each(|cell| history::renumber_cell(cell, &map));
        self.histories.renumber(&map);
        map
    }
}
