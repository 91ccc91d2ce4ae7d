//! Shadow memory: a cell for each four bytes of the program's. It assumes nothing of the address layout.

use super::order::{MARKER, NO_TASK, Task};
use crate::calls::Site;
use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr::{self, NonNull};

/// The bytes that a cell stands for.
pub const GRAIN: usize = 4;
/// The bytes that a page of cells stands for.
pub const PAGE: usize = 1 << 16;
const CELLS: usize = PAGE / GRAIN;
/// 8 MB, which were in use before.
const MOST_SPARE: usize = 32;
const RECENT: usize = 1 << 12;

/// An access.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Record(u64);

impl Record {
    #[inline(always)]
    pub const fn new(task: Task, site: Site) -> Record {
        Record((site as u64) << 32 | task as u64)
    }

    #[inline(always)]
    pub fn task(self) -> Task {
        self.0 as Task
    }

    pub fn site(self) -> Site {
        (self.0 >> 32) as Site
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(align(16))]
pub struct Cell {
    pub writer: Record,
    /// A write counts as a read too.
    pub reader: Record,
}

impl Cell {
    pub const EMPTY: Cell = Cell::written(Record::new(NO_TASK, 0));

    pub const fn written(record: Record) -> Cell {
        Cell { writer: record, reader: record }
    }

    /// A cell whose history is too long for it, and is kept elsewhere under this index.
    pub fn pointing_to(index: usize) -> Cell {
        Cell::written(Record::new(MARKER, index as Site))
    }

    pub fn index(self) -> Option<usize> {
        (self.writer.task() == MARKER).then_some(self.writer.site() as usize)
    }
}

/// A mapping of its own, so that the parts that are never written take no memory.
struct Cells(NonNull<[Cell; CELLS]>);

impl Cells {
    /// If all will soon be used, one system call is cheaper than the faults.
    fn filled(cell: Cell, is_dense: bool) -> Cells {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        let flags = if is_dense { flags | libc::MAP_POPULATE } else { flags };
        // SAFETY: a new mapping disturbs nothing.
        let start = unsafe {
            libc::mmap(ptr::null_mut(), size_of::<[Cell; CELLS]>(), access, flags, -1, 0)
        };
        if start == libc::MAP_FAILED {
            crate::report::fatal("the race detector is out of memory; check a smaller input");
        }
        let mut cells = Cells(NonNull::new(start.cast()).expect("a mapping is not at zero"));
        if cell != Cell::EMPTY {
            cells.all().fill(cell);
        }
        cells
    }

    fn all(&mut self) -> &mut [Cell] {
        // SAFETY: the mapping is this value's own, and any bits are a cell.
        unsafe { self.0.as_mut() }
    }
}

impl Drop for Cells {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        unsafe { libc::munmap(self.0.as_ptr().cast(), size_of::<[Cell; CELLS]>()) };
    }
}

enum Page {
    /// Every cell is this one, which points nowhere.
    Uniform(Cell),
    Mapped(Cells),
}

impl Page {
    fn mapped(&mut self, is_dense: bool, spare: &mut Vec<Cells>) -> &mut [Cell] {
        match self {
            Page::Mapped(cells) => cells.all(),
            Page::Uniform(cell) => {
                let mut reused = spare.pop();
                reused.iter_mut().for_each(|cells| cells.all().fill(*cell));
                *self = Page::Mapped(reused.unwrap_or_else(|| Cells::filled(*cell, is_dense)));
                self.mapped(is_dense, spare)
            }
        }
    }
}

/// A mapped page that was used lately.
#[derive(Clone, Copy)]
struct Recent {
    start: usize,
    /// Where the cell of address zero would be.
    origin: *mut Cell,
}

const NOT_RECENT: Recent = Recent { start: usize::MAX, origin: ptr::null_mut() };

pub struct Shadow {
    recent: Box<[Recent; RECENT]>,
    pages: BTreeMap<usize, Page>,
    /// To fill one of these is quicker than to make a new mapping.
    spare: Vec<Cells>,
}

impl Shadow {
    pub fn new() -> Shadow {
        Shadow { recent: crate::boxed_array(NOT_RECENT), pages: BTreeMap::new(), spare: Vec::new() }
    }

    /// The `count` cells from `address` on, if it is aligned and they are in one recent page. The caller
    /// may use them until its next call here.
    #[inline(always)]
    pub fn quickly(&self, address: usize, count: usize) -> Option<*mut Cell> {
        let recent = &self.recent[address / PAGE % RECENT];
        let last = address.wrapping_add((count - 1) * GRAIN);
        (count <= CELLS && last & (!(PAGE - 1) | (GRAIN - 1)) == recent.start).then(|| {
            recent.origin.wrapping_byte_add(address.wrapping_mul(size_of::<Cell>() / GRAIN))
        })
    }

    /// The cells of some bytes within one page.
    #[inline]
    pub fn cells(&mut self, bytes: Range<usize>) -> &mut [Cell] {
        let start = bytes.start & !(PAGE - 1);
        assert!(bytes.start < bytes.end && bytes.end - start <= PAGE);
        if self.recent[start / PAGE % RECENT].start != start {
            self.recall(start);
        }
        let (first, end) = (bytes.start / GRAIN, bytes.end.div_ceil(GRAIN));
        let origin = self.recent[start / PAGE % RECENT].origin;
        // SAFETY: a recent page is mapped, and has these cells.
        unsafe { std::slice::from_raw_parts_mut(origin.wrapping_add(first), end - first) }
    }

    #[cold]
    fn recall(&mut self, start: usize) {
        let is_used = |address| {
            // SAFETY: the shadow has this cell.
            self.quickly(address, 1).is_some_and(|cell| unsafe { *cell } != Cell::EMPTY)
        };
        let is_dense = [GRAIN, PAGE / 4, PAGE / 2 - 260]
            .map(|back| start.wrapping_sub(back))
            .into_iter()
            .all(is_used);
        let cells = self
            .pages
            .entry(start)
            .or_insert(Page::Uniform(Cell::EMPTY))
            .mapped(is_dense, &mut self.spare);
        let origin = cells.as_mut_ptr().wrapping_sub(start / GRAIN);
        self.recent[start / PAGE % RECENT] = Recent { start, origin };
    }

    /// The first address from `bytes.start` on whose page has been used.
    #[inline]
    pub fn first_used(&self, bytes: Range<usize>) -> Option<usize> {
        let start = bytes.start & !(PAGE - 1);
        if bytes.is_empty() {
            None
        } else if self.recent[start / PAGE % RECENT].start == start {
            Some(bytes.start)
        } else {
            self.pages.range(start..bytes.end).next().map(|(&page, _)| page.max(bytes.start))
        }
    }

    /// Makes a whole page uniform, and shows `dropped` the cells that it had.
    pub fn replace_page(&mut self, start: usize, cell: Cell, dropped: impl FnOnce(&[Cell])) {
        self.recent[start / PAGE % RECENT] = NOT_RECENT;
        let old = match cell {
            Cell::EMPTY => self.pages.remove(&start),
            _ => self.pages.insert(start, Page::Uniform(cell)),
        };
        match old {
            Some(Page::Mapped(mut cells)) => {
                dropped(cells.all());
                if self.spare.len() < MOST_SPARE {
                    self.spare.push(cells);
                }
            }
            Some(Page::Uniform(cell)) => dropped(&[cell]),
            None => {}
        }
    }

    pub fn most_cells(&self) -> usize {
        self.pages.len() * CELLS
    }

    /// Visits each cell that is not empty.
    pub fn for_each(&mut self, mut visit: impl FnMut(&mut Cell)) {
        for page in self.pages.values_mut() {
            match page {
                Page::Uniform(cell) => visit(cell),
                Page::Mapped(cells) => {
                    cells.all().iter_mut().filter(|cell| **cell != Cell::EMPTY).for_each(&mut visit)
                }
            }
        }
    }
}
