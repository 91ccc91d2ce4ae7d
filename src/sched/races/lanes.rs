//! Which of ThreadSanitizer's fibers a child runs as. Here they are called *lanes*.
//!
//! A lane never forgets what it has been ordered after, a new one is costly, and the sanitizer tells
//! only some hundreds apart. So lanes are reused, in a way that hides as few races as can be. A lane
//! is *clean* for a strand if all that it has run is logically before that strand.
//!
//! - A child takes a clean lane from its parent, and half of the others for its own descendants. It
//!   gives back those that it does not use. At the sync all are clean for the parent again.
//! - The children of a loop, and any frame's from its third on, take equal shares in place of halves: about
//!   the square root of what there is. So each iteration of a nest has lanes for its inner loop.
//! - A frame that has run out takes the lane of its own oldest finished child. That hides only the
//!   races between those two children. If all are still running it takes a *spare*, with any past.
//! - A frame that has none at all hides its spawn, except for the first few at each place in the code.
//!
//! These choices decide only what is missed. None can cause a false report.

use std::collections::{BTreeMap, VecDeque};

pub type Id = usize;

/// The lanes of a thread that calls Cilk code.
const QUOTA: usize = 128;
/// Lanes beyond that, for each place in the code and for all of them.
const OVERDRAFT: usize = 16;
const ALL_OVERDRAFT: usize = 256;
/// gcc 12's sanitizer takes most of a megabyte for each fiber, and ends the process at 8,128.
const MOST_IN_USE: usize = 1024;
/// A loop in the code is split into single iterations until it has made this many pieces in all.
const FINE_PIECES: u64 = 1 << 16;
const COARSE_PIECES: u64 = 64;

#[derive(Default)]
struct Lane {
    clean: Vec<Id>,
    scopes: Vec<Scope>,
    /// While it runs a child: whose.
    parent: Option<(Id, usize)>,
    /// It belongs to no strand, and is clean for none.
    is_spare: bool,
    /// When it was last taken, and when it was last taken clean. 0 for never.
    taken_at: u64,
    dirty_since: u64,
}

/// A frame, from a spawn until the sync.
#[derive(Default)]
struct Scope {
    frame: usize,
    /// The clean lanes that it leaves for the calls in its continuation.
    kept: usize,
    /// What each child is given, if not half.
    share: Option<usize>,
    children: usize,
    /// Whether a child has used some of its share.
    is_nest: bool,
    finished: VecDeque<Id>,
    /// An address for the sanitizer's order of the children before the sync. It forgets that order
    /// when the memory is freed.
    join: Box<u64>,
}

impl Scope {
    /// Whether a finished child's lane, with its share, is better than a clean one with less.
    fn prefers_reuse(&self) -> bool {
        self.is_nest && self.finished.len() > 1
    }
}

pub struct Lanes {
    all: Vec<Lane>,
    spare: VecDeque<Id>,
    clock: u64,
    in_use: usize,
    lent: BTreeMap<usize, usize>,
    all_lent: usize,
    pieces: BTreeMap<usize, u64>,
}

impl Lanes {
    pub const fn new() -> Lanes {
        Lanes {
            all: Vec::new(),
            spare: VecDeque::new(),
            clock: 0,
            in_use: 0,
            lent: BTreeMap::new(),
            all_lent: 0,
            pieces: BTreeMap::new(),
        }
    }

    fn add(&mut self) -> Id {
        self.all.push(Lane::default());
        self.all.len() - 1
    }

    pub fn add_root(&mut self) -> Id {
        let (root, clean) = (self.add(), Vec::from_iter((0..QUOTA).map(|_| self.add())));
        self.all[root].clean = clean;
        root
    }

    /// The frames that one lane runs are nested, and only the innermost can spawn or sync.
    fn scope(&self, own: Id, frame: usize) -> Option<&Scope> {
        self.all[own].scopes.last().filter(|it| it.frame == frame)
    }

    fn has_clean(&self, own: Id, frame: usize) -> bool {
        let spared = |it: &Scope| it.kept + it.share.filter(|_| it.prefers_reuse()).unwrap_or(0);
        let clean = &self.all[own].clean;
        clean.len() > self.scope(own, frame).map_or(0, spared)
            && (self.in_use < MOST_IN_USE || self.all[clean[clean.len() - 1]].taken_at != 0)
    }

    /// Whether the spawn at `site` is to have a lane. If `is_eager`, any will do.
    pub fn admits(&mut self, own: Id, frame: usize, site: usize, is_eager: bool) -> bool {
        if self.has_clean(own, frame) || self.scope(own, frame).is_some_and(Scope::prefers_reuse) {
            return true;
        }
        let has_room = self.in_use < MOST_IN_USE;
        let lent = self.lent.entry(site).or_default();
        if has_room && *lent < OVERDRAFT && self.all_lent < ALL_OVERDRAFT {
            *lent += 1;
            self.all_lent += 1;
            let lane = self.add();
            self.all[own].clean.push(lane);
            return true;
        }
        let scope = self.scope(own, frame);
        scope.is_some_and(|it| !it.finished.is_empty())
            || (is_eager || scope.is_some()) && (has_room || !self.spare.is_empty())
    }

    /// Gives the lane for a child of `frame`. At a loop's first, `pieces` says how many it has.
    pub fn spawn(&mut self, own: Id, frame: usize, pieces: Option<usize>) -> Id {
        if self.scope(own, frame).is_none() {
            let all = self.all[own].clean.len();
            let share = pieces.map(|it| (all / (it + 1)).max(all.isqrt().saturating_sub(1)));
            let scope = Scope { frame, kept: all / 8, share, ..Scope::default() };
            self.all[own].scopes.push(scope);
        }
        let is_clean = self.has_clean(own, frame);
        let Lane { clean, scopes, .. } = &mut self.all[own];
        let scope = scopes.last_mut().expect("it has just been opened");
        let found = if is_clean { clean.pop() } else { scope.finished.pop_front() };
        let left = found.map_or(0, |_| clean.len().saturating_sub(scope.kept));
        scope.children += 1;
        scope.share = scope.share.or((scope.children > 2).then(|| left.isqrt()));
        let share = scope.share.map_or(left / 2, |it| it.min(left));
        let share = clean.split_off(clean.len() - share);
        let child = match found {
            Some(child) => self.note_taken(child),
            None => self.take_spare(),
        };
        let lane = &mut self.all[child];
        if is_clean {
            lane.dirty_since = lane.taken_at;
        }
        lane.clean.splice(..0, share);
        lane.parent = Some((own, frame));
        child
    }

    fn note_taken(&mut self, lane: Id) -> Id {
        self.clock += 1;
        self.in_use += usize::from(self.all[lane].taken_at == 0);
        self.all[lane].taken_at = self.clock;
        lane
    }

    /// A lane for a strand that must have one.
    pub fn take_spare(&mut self) -> Id {
        let lane = self.spare.pop_front().unwrap_or_else(|| self.add());
        self.all[lane].is_spare = true;
        self.note_taken(lane)
    }

    /// The lane and the frame that spawned what `child` is running.
    pub fn parent(&self, child: Id) -> Option<(Id, usize)> {
        self.all[child].parent
    }

    /// The address by which the children of `frame` precede its sync, if it has any.
    pub fn join(&self, own: Id, frame: usize) -> Option<usize> {
        let scope = self.all[own].scopes.iter().rfind(|it| it.frame == frame)?;
        Some(&raw const *scope.join as usize)
    }

    /// Takes back a lane from [`Self::spawn`] or [`Self::take_spare`], which no thread is on.
    pub fn finish(&mut self, child: Id) {
        let lane = &mut self.all[child];
        let Some((parent, frame)) = lane.parent.take().filter(|_| !lane.is_spare) else {
            return self.spare.push_back(child);
        };
        let (since, held) = (lane.dirty_since, core::mem::take(&mut lane.clean));
        let (unused, used): (_, Vec<_>) =
            held.into_iter().partition(|&it| self.all[it].taken_at < since);
        let is_nest = !used.is_empty();
        self.all[child].clean = used;
        let Lane { clean, scopes, .. } = &mut self.all[parent];
        clean.extend::<Vec<Id>>(unused);
        let scope = scopes.iter_mut().rfind(|it| it.frame == frame);
        let scope = scope.expect("a frame waits for its children");
        scope.is_nest |= is_nest;
        scope.finished.push_back(child);
    }

    pub fn sync(&mut self, own: Id, frame: usize) {
        let scope = self.all[own].scopes.pop_if(|it| it.frame == frame);
        for child in scope.into_iter().flat_map(|it| it.finished) {
            let held = core::mem::take(&mut self.all[child].clean);
            self.all[own].clean.extend(held.into_iter().chain([child]));
        }
    }

    /// The iterations in each piece of the loop at `site`.
    pub fn grain(&mut self, site: usize, iterations: u64) -> u64 {
        let made = self.pieces.entry(site).or_default();
        let pieces = (FINE_PIECES.saturating_sub(*made)).max(COARSE_PIECES).min(iterations.max(1));
        *made += pieces;
        iterations.div_ceil(pieces).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    /// Runs a full binary tree of spawns, and gives the lane of each leaf.
    fn tree(lanes: &mut Lanes, own: Id, depth: usize) -> Vec<Id> {
        if depth == 0 {
            return vec![own];
        }
        let child = lanes.admits(own, depth, 0, false).then(|| lanes.spawn(own, depth, None));
        let mut leaves = tree(lanes, child.unwrap_or(own), depth - 1);
        child.inspect(|&it| lanes.finish(it));
        leaves.extend(tree(lanes, own, depth - 1));
        lanes.sync(own, depth);
        leaves
    }

    #[test]
    fn a_small_tree_has_a_lane_for_each_strand_however_often_it_runs() {
        let mut lanes = Lanes::new();
        let root = lanes.add_root();
        for _ in 0..100 {
            assert_eq!(BTreeSet::from_iter(tree(&mut lanes, root, 6)).len(), 64);
        }
    }

    #[test]
    fn the_parts_of_a_large_tree_share_no_lane() {
        let mut lanes = Lanes::new();
        let root = lanes.add_root();
        let leaves = tree(&mut lanes, root, 14);
        let parts = Vec::from_iter(leaves.chunks(leaves.len() / 32).map(BTreeSet::from_iter));
        let apart: usize = parts.iter().map(BTreeSet::len).sum();
        assert_eq!(apart, BTreeSet::from_iter(&leaves).len());
        assert!(lanes.in_use <= QUOTA + OVERDRAFT);
    }

    #[test]
    fn a_long_run_of_children_takes_the_lanes_in_turn() {
        let mut lanes = Lanes::new();
        let root = lanes.add_root();
        let taken = Vec::from_iter((0..1000).map(|_| {
            assert!(lanes.admits(root, 1, 0, false));
            let child = lanes.spawn(root, 1, None);
            lanes.finish(child);
            child
        }));
        assert!(taken.windows(128).all(|it| BTreeSet::from_iter(it).len() == 128));
    }

    /// Runs a loop, and gives what `body` makes of each iteration's lane.
    fn each<T>(
        lanes: &mut Lanes,
        own: Id,
        frame: usize,
        count: usize,
        body: impl Fn(&mut Lanes, Id) -> T,
    ) -> Vec<T> {
        let all = Vec::from_iter((0..count).map(|_| {
            let child =
                lanes.admits(own, frame, 0, false).then(|| lanes.spawn(own, frame, Some(count)));
            let made = body(lanes, child.unwrap_or(own));
            child.inspect(|&it| lanes.finish(it));
            made
        }));
        lanes.sync(own, frame);
        all
    }

    #[test]
    fn near_iterations_of_a_nest_share_no_lane() {
        for (outer, inner) in [(3, 500), (30, 30), (100, 10), (500, 3)] {
            let mut lanes = Lanes::new();
            let root = lanes.add_root();
            let rows = each(&mut lanes, root, 1, outer, |lanes, own| {
                each(lanes, own, 2, inner, |_, it| it)
            });
            let are_apart = |near: &[Id]| BTreeSet::from_iter(near).len() == near.len();
            assert!(rows.iter().all(|row| row.windows(8).all(are_apart)), "{rows:?}");
            let is_shared = |a: &Vec<Id>, b: &Vec<Id>| a.iter().any(|it| b.contains(it));
            assert!(
                !rows.windows(8).any(|near| near[1..].iter().any(|it| is_shared(&near[0], it)))
            );
        }
    }

    #[test]
    fn children_that_are_still_running_do_not_hide_the_next() {
        let mut lanes = Lanes::new();
        let root = lanes.add_root();
        let running =
            (0..200).map(|_| lanes.admits(root, 1, 0, false).then(|| lanes.spawn(root, 1, None)));
        assert_eq!(BTreeSet::from_iter(running.flatten()).len(), 200);
    }

    #[test]
    fn eager_spawns_nest_only_as_deep_as_the_sanitizer_can_bear() {
        let mut lanes = Lanes::new();
        let (mut own, mut depth) = (lanes.add_root(), 0);
        while lanes.admits(own, 1, 0, true) {
            (own, depth) = (lanes.spawn(own, 1, None), depth + 1);
        }
        assert_eq!(depth, MOST_IN_USE);
    }

    #[test]
    fn a_loop_grows_coarse_once_it_has_been_checked_finely() {
        let mut lanes = Lanes::new();
        let grains = [(1, 65536), (1, 6400), (1, 3), (2, 131072)].map(|it| lanes.grain(it.0, it.1));
        assert_eq!(grains, [1, 100, 1, 2]);
    }
}
