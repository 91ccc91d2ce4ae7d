//! Reducers. Every continuation and iteration starts with no views, as if it had been stolen. So a
//! pointer to a view that is kept across a spawn races, and the reducer itself never does.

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

    fn append(&mut self, key: usize, right: View, merges: &mut Vec<Merge>) {
        match self.find(key) {
            Some(left) if right.address != key => merges.push(Merge { left, right }),
            _ => _ = self.views.insert(key, right),
        }
    }
}

pub struct Views {
    current: Table,
    /// What the children of open scopes have left, each with its scope's depth. Most have left nothing.
    left: Vec<(usize, Table)>,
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
            .map(|(_, table)| table)
            .chain([&self.current])
            .flat_map(|table| table.views.values());
        views.any(|view| view.bytes().contains(&address))
    }

    pub fn insert(&mut self, key: usize, view: View) {
        self.current.views.insert(key, view);
    }

    /// For a strand of the innermost scope.
    #[inline]
    pub fn end_strand(&mut self, depth: usize) {
        if self.current.is_leftmost || !self.current.views.is_empty() {
            self.move_left(depth);
        }
    }

    #[inline(never)]
    fn move_left(&mut self, depth: usize) {
        match self.left.last_mut() {
            Some((own, left)) if *own == depth => {
                self.current
                    .views
                    .drain()
                    .for_each(|(key, view)| left.append(key, view, &mut self.merges));
            }
            _ => self.left.push((depth, std::mem::take(&mut self.current))),
        }
    }

    #[inline]
    pub fn sync(&mut self, depth: usize) {
        if self.left.last().is_some_and(|(own, _)| *own == depth) {
            self.end_strand(depth);
            self.current = self.left.pop().expect("it was there").1;
        }
    }

    /// Gathers a reducer's views into its key. Gives the key's bytes if that took a wait for children.
    pub fn close(&mut self, key: usize) -> Option<Range<usize>> {
        let first = self.merges.len();
        let mut waited = None;
        for (age, table) in std::iter::once(&mut self.current)
            .chain(self.left.iter_mut().rev().map(|(_, table)| table))
            .enumerate()
        {
            match table.views.remove(&key) {
                Some(own) if own.address == key => {
                    waited = (age > 0).then(|| own.bytes());
                    break;
                }
                Some(right) => self.merges.push(Merge { left: key, right }),
                None => {}
            }
        }
        self.merges[first..].reverse();
        waited
    }
}
