//! Reducers. Every continuation and iteration starts with no views, as if it had been stolen. So a
//! pointer to a view that is kept across a spawn races, and the reducer itself never does.
//!
//! Each reduction comes after the children from its first view's on, and is parallel with the scope's
//! others, and so with other reductions. Whatever can be parallel with a reduction in some schedule is
//! parallel with that of the reducer's first two views, or of its last two. So each reducer's views are
//! merged in a balanced tree of their own, which has the first pair. If their number is odd, an identity
//! stands in for the last but one, which is gone by then.

use crate::check::order::{Task, start_of_segment};
use crate::heap::__libc_memalign;
use crate::report::fatal;
use rustc_hash::FxHashMap;
use std::ops::Range;

pub type Identity = unsafe extern "C" fn(view: usize);
pub type Reduce = unsafe extern "C" fn(left: usize, right: usize);

#[derive(Clone, Copy)]
pub struct View {
    pub address: usize,
    pub size: usize,
    pub identity: Identity,
    pub reduce: Reduce,
}

impl View {
    pub fn bytes(&self) -> Range<usize> {
        self.address..self.address + self.size
    }

    /// Room for another view of the same reducer.
    pub fn allocate(self, key: usize) -> View {
        // The key and the size are both multiples of the type's alignment.
        let address = __libc_memalign(1 << (key | self.size | 4096).trailing_zeros(), self.size);
        if address == 0 {
            fatal("no memory for a reducer's view; check a smaller input");
        }
        View { address, ..self }
    }
}

/// A reduction that has yet to run.
pub struct Merge {
    pub left: usize,
    pub right: View,
    /// It comes after the children from this one on.
    pub first: Task,
    /// Then the left view is only room, and must first be made an identity.
    pub is_stand_in: bool,
    /// Then no later reduction is parallel with any of those children.
    pub is_final: bool,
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
}

/// Some neighbouring views of one reducer, merged into the first.
struct Subtree {
    view: View,
    count: usize,
    /// The children that left the first and the last of them.
    first: Task,
    last: Task,
}

/// The views that a scope's children have left of one reducer. Each subtree is larger than the next.
#[derive(Default)]
struct Tree(Vec<Subtree>);

impl Tree {
    fn add(&mut self, key: usize, view: View, child: Task, merges: &mut Vec<Merge>) {
        if view.address == key {
            // Those were of an earlier reducer at this address.
            self.0.clear();
        }
        let mut new = Subtree { view, count: 1, first: child, last: child };
        while let Some(left) = self.0.pop_if(|left| left.count == new.count) {
            new = left.join(new, merges);
        }
        self.0.push(new);
    }

    /// Gives the view that will have the whole value.
    fn finish(mut self, key: usize, merges: &mut Vec<Merge>) -> Option<Subtree> {
        if let [.., before, odd] = &mut self.0[..]
            && odd.count == 1
        {
            let right = odd.view;
            odd.view = right.allocate(key);
            let (left, first) = (odd.view.address, before.last);
            merges.push(Merge { left, right, first, is_stand_in: true, is_final: false });
        }
        self.0.into_iter().rev().reduce(|right, left| left.join(right, merges))
    }
}

impl Subtree {
    fn join(self, later: Subtree, merges: &mut Vec<Merge>) -> Subtree {
        let (left, right, first) = (self.view.address, later.view, self.first);
        merges.push(Merge { left, right, first, is_stand_in: false, is_final: false });
        Subtree { count: self.count + later.count, last: later.last, ..self }
    }
}

/// An open scope of which some child has left views. Most have none.
struct Scope {
    depth: usize,
    /// The first such child, and its views, which are also those of the strand before it.
    first: Task,
    table: Table,
    /// By key, for the reducers that later children have used. A tree starts with the table's view.
    trees: FxHashMap<usize, Tree>,
}

impl Scope {
    /// `other` is any view of the same reducer.
    fn tree(&mut self, key: usize, other: View) -> &mut Tree {
        self.trees.entry(key).or_insert_with(|| {
            let view = self.table.find(key).map(|address| View { address, ..other });
            let alone = |view| Subtree { view, count: 1, first: self.first, last: self.first };
            Tree(view.map(alone).into_iter().collect())
        })
    }

    /// Merges one reducer's views with that of the running strand, and leaves none in a tree.
    fn finish(
        &mut self,
        key: usize,
        own: Option<View>,
        merges: &mut Vec<Merge>,
    ) -> Option<Subtree> {
        if let Some(view) = own.or_else(|| self.table.views.get(&key).copied()) {
            let tree = self.tree(key, view);
            own.into_iter().for_each(|view| tree.add(key, view, Task::MAX, merges));
        }
        self.trees.remove(&key)?.finish(key, merges)
    }
}

pub struct Views {
    current: Table,
    scopes: Vec<Scope>,
    /// In order. The program's functions must run outside the detector.
    pub merges: Vec<Merge>,
}

impl Views {
    pub fn new() -> Views {
        Views {
            current: Table { is_leftmost: true, ..Table::default() },
            scopes: Vec::new(),
            merges: Vec::new(),
        }
    }

    pub fn find(&self, key: usize) -> Option<usize> {
        self.current.find(key)
    }

    pub fn has_view_at(&self, address: usize) -> bool {
        let tables = self.scopes.iter().map(|scope| &scope.table).chain([&self.current]);
        let trees = self.scopes.iter().flat_map(|scope| scope.trees.values());
        tables
            .flat_map(|table| table.views.values())
            .chain(trees.flat_map(|tree| &tree.0).map(|subtree| &subtree.view))
            .any(|view| view.bytes().contains(&address))
    }

    pub fn insert(&mut self, key: usize, view: View) {
        self.current.views.insert(key, view);
    }

    /// For the end of a child of the innermost scope.
    #[inline]
    pub fn end_child(&mut self, depth: usize, child: Task) {
        if self.current.is_leftmost || !self.current.views.is_empty() {
            self.leave(depth, child);
        }
    }

    #[inline(never)]
    fn leave(&mut self, depth: usize, child: Task) {
        let Some(scope) = self.scopes.last_mut().filter(|scope| scope.depth == depth) else {
            let (table, trees) = (std::mem::take(&mut self.current), FxHashMap::default());
            return self.scopes.push(Scope { depth, first: child, table, trees });
        };
        for (key, view) in self.current.views.drain() {
            scope.tree(key, view).add(key, view, child, &mut self.merges);
        }
    }

    /// If this leaves views to merge, it must be called again after that.
    #[inline]
    pub fn sync(&mut self, depth: usize) {
        if self.scopes.last().is_some_and(|scope| scope.depth == depth) {
            self.gather();
        }
    }

    #[inline(never)]
    fn gather(&mut self) {
        let Views { current, scopes, merges } = self;
        let scope = scopes.last_mut().expect("a scope has views");
        for key in scope.trees.keys().copied().collect::<Vec<_>>() {
            let whole = scope.finish(key, current.views.remove(&key), merges);
            scope.table.views.extend(whole.map(|whole| (key, whole.view)));
        }
        // Those may be parallel with the first child, and may use other reducers, so they do not get its views.
        if let Some(Scope { first, mut table, .. }) = scopes.pop_if(|_| merges.is_empty()) {
            for (key, right) in current.views.drain() {
                match table.find(key) {
                    Some(left) if right.address != key => merges.push(Merge {
                        left,
                        right,
                        first,
                        is_stand_in: false,
                        is_final: true,
                    }),
                    _ => _ = table.views.insert(key, right),
                }
            }
            *current = table;
        }
    }

    /// Gathers a reducer's views into its key. Gives the key's bytes if that took a wait for children.
    pub fn close(&mut self, key: usize, mut first: Task) -> Option<Range<usize>> {
        let (mut view, mut has_waited) = (self.current.views.remove(&key), false);
        for scope in self.scopes.iter_mut().rev() {
            if view.is_some_and(|view| view.address == key) {
                break;
            }
            let whole = scope.finish(key, view, &mut self.merges);
            first = whole.as_ref().map_or(scope.first, |whole| whole.first.min(first));
            (view, has_waited) = (whole.map(|whole| whole.view), true);
            scope.table.views.remove(&key);
        }
        let right = view?;
        if right.address != key {
            self.merges.push(Merge { left: key, right, first, is_stand_in: false, is_final: true });
        }
        self.merges.iter_mut().for_each(|merge| merge.is_final = true);
        (has_waited && right.address == key).then(|| right.bytes())
    }

    pub fn renumber(&mut self, map: impl Fn(Task) -> Task) {
        let renumber = |task: &mut Task| *task = start_of_segment(map(*task));
        for scope in &mut self.scopes {
            renumber(&mut scope.first);
            for subtree in scope.trees.values_mut().flat_map(|tree| &mut tree.0) {
                renumber(&mut subtree.first);
                renumber(&mut subtree.last);
            }
        }
    }
}
