//! Reducers. Every continuation and iteration starts with no views, as if it had been stolen. So a
//! pointer to a view that is kept across a spawn races, and the reducer itself never does.
//!
//! Views are merged in a balanced tree. Each reduction comes after the strands whose views it joins, and is
//! parallel with the scope's other children, and so with other reductions.

use crate::check::order::{Task, start_of_segment};
use rustc_hash::FxHashMap;
use std::ops::Range;

pub type Identity = unsafe extern "C" fn(view: usize);
pub type Reduce = unsafe extern "C" fn(left: usize, right: usize);

#[derive(Clone, Copy)]
pub struct View {
    pub address: usize,
    pub size: usize,
    pub reduce: Reduce,
}

impl View {
    pub fn bytes(&self) -> Range<usize> {
        self.address..self.address + self.size
    }
}

/// A reduction that has yet to run.
pub struct Merge {
    pub left: usize,
    pub right: View,
    /// It comes after the children from this one on.
    pub first: Task,
}

/// A strand's views, by key.
#[derive(Default)]
struct Table {
    views: FxHashMap<usize, View>,
    /// Then each key is its own view, whichever thread registered it.
    is_leftmost: bool,
}

impl Table {
    fn find(&self, key: usize) -> Option<usize> {
        if self.is_leftmost { Some(key) } else { self.views.get(&key).map(|view| view.address) }
    }

    /// Leaves `later` empty.
    fn append(&mut self, later: &mut Table, first: Task, merges: &mut Vec<Merge>) {
        for (key, right) in later.views.drain() {
            match self.find(key) {
                Some(left) if right.address != key => merges.push(Merge { left, right, first }),
                _ => _ = self.views.insert(key, right),
            }
        }
    }
}

/// The views of some neighbouring children of an open scope.
struct Subtree {
    depth: usize,
    first: Task,
    height: u8,
    table: Table,
}

pub struct Views {
    current: Table,
    /// Most children have left nothing.
    left: Vec<Subtree>,
    /// In order. The program's functions must run outside the detector.
    pub merges: Vec<Merge>,
}

impl Views {
    pub fn new() -> Views {
        Views {
            current: Table { is_leftmost: true, ..Table::default() },
            left: Vec::new(),
            merges: Vec::new(),
        }
    }

    pub fn find(&self, key: usize) -> Option<usize> {
        self.current.find(key)
    }

    pub fn has_view_at(&self, address: usize) -> bool {
        let mut views = self
            .left
            .iter()
            .map(|subtree| &subtree.table)
            .chain([&self.current])
            .flat_map(|table| table.views.values());
        views.any(|view| view.bytes().contains(&address))
    }

    pub fn insert(&mut self, key: usize, view: View) {
        self.current.views.insert(key, view);
    }

    /// For the end of a child of the innermost scope.
    #[inline]
    pub fn end_child(&mut self, depth: usize, child: Task) {
        if self.current.is_leftmost || !self.current.views.is_empty() {
            self.move_left(depth, child);
        }
    }

    #[inline(never)]
    fn move_left(&mut self, depth: usize, first: Task) {
        let mut new = Subtree { depth, first, height: 0, table: std::mem::take(&mut self.current) };
        while let Some(mut left) =
            self.left.pop_if(|it| (it.depth, it.height) == (depth, new.height))
        {
            left.table.append(&mut new.table, left.first, &mut self.merges);
            self.current = new.table;
            new = Subtree { height: left.height + 1, ..left };
        }
        self.left.push(new);
    }

    #[inline]
    pub fn sync(&mut self, depth: usize) {
        if self.left.last().is_some_and(|left| left.depth == depth) {
            self.gather(depth);
        }
    }

    #[inline(never)]
    fn gather(&mut self, depth: usize) {
        while let Some(mut left) = self.left.pop_if(|left| left.depth == depth) {
            left.table.append(&mut self.current, left.first, &mut self.merges);
            self.current = left.table;
        }
    }

    /// Gathers a reducer's views into its key. Gives the key's bytes if that took a wait for children.
    pub fn close(&mut self, key: usize, mut first: Task) -> Option<Range<usize>> {
        let (mut views, mut waited) = (Vec::new(), None);
        let left = self.left.iter_mut().rev().map(|it| (Some(it.first), &mut it.table));
        for (child, table) in std::iter::once((None, &mut self.current)).chain(left) {
            first = child.unwrap_or(first);
            match table.views.remove(&key) {
                Some(own) if own.address == key => {
                    waited = child.map(|_| own.bytes());
                    break;
                }
                other => views.extend(other),
            }
        }
        self.merges.extend(views.into_iter().rev().map(|right| Merge { left: key, right, first }));
        waited
    }

    pub fn renumber(&mut self, map: impl Fn(Task) -> Task) {
        self.left.iter_mut().for_each(|it| it.first = start_of_segment(map(it.first)));
    }
}
