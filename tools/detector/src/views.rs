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
    /// For each open scope, what its children have left.
    left: Vec<Table>,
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
        let mut views =
            self.left.iter().chain([&self.current]).flat_map(|table| table.views.values());
        views.any(|view| view.bytes().contains(&address))
    }

    pub fn insert(&mut self, key: usize, view: View) {
        self.current.views.insert(key, view);
    }

    pub fn open_scope(&mut self) {
        self.left.push(Table::default());
    }

    #[inline]
    pub fn end_strand(&mut self) {
        if self.current.is_leftmost || !self.current.views.is_empty() {
            self.move_left();
        }
    }

    fn move_left(&mut self) {
        let left = self.left.last_mut().expect("a scope is open");
        if !left.is_leftmost && left.views.is_empty() {
            return std::mem::swap(left, &mut self.current);
        }
        self.current.views.drain().for_each(|(key, view)| left.append(key, view, &mut self.merges));
    }

    #[inline]
    pub fn sync(&mut self) {
        self.end_strand();
        self.current = self.left.pop().expect("a scope is open");
    }

    /// Gathers a reducer's views into its key. Gives the key's bytes if that took a wait for children.
    pub fn close(&mut self, key: usize) -> Option<Range<usize>> {
        let first = self.merges.len();
        let mut waited = None;
        for (age, table) in
            std::iter::once(&mut self.current).chain(self.left.iter_mut().rev()).enumerate()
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
