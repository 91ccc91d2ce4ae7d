//! One thread's computation, met in serial order.
//!
//! A span is the longest path from the start to some point. A child and its continuation both begin
//! with the span at their spawn, and a sync takes the greatest of those that reach it.

use super::sites::{Owner, Place, Profile, Role, Sites};
use core::mem::swap;

/// What a steal is taken to cost, in nanoseconds. It is Cilkscale's figure, so that the two agree.
const BURDEN: i64 = 6250;

/// `wsp_t`, in nanoseconds.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Figures {
    pub work: i64,
    pub span: i64,
    /// The span if every continuation is stolen.
    pub burdened_span: i64,
}

/// A frame between its first spawn and its sync, or a loop.
#[derive(Default)]
struct Level {
    key: usize,
    /// That of the present or next spawn.
    place: Place,
    /// Who owned the time before, and does again after the sync.
    outer: Owner,
    /// While a child runs, the figures at its spawn.
    spawned_at: Option<Figures>,
    /// The greatest spans with which children have ended.
    children: Figures,
    /// The path to the spawn of the child that ended latest, that child's own, and the frame's from
    /// that spawn to the one whose child is running.
    before: Profile,
    longest: Profile,
    since: Profile,
}

#[derive(Default)]
pub struct Dag {
    pub now: Figures,
    pub sites: Sites,
    /// The part of the present path that no level holds.
    pub path: Profile,
    pub spawns: u64,
    owner: Owner,
    /// Those from `depth` up are spare, and keep their memory.
    levels: Vec<Level>,
    depth: usize,
}

impl Dag {
    pub fn advance(&mut self, time: i64) {
        self.now.work += time;
        self.now.span += time;
        self.now.burdened_span += time;
        self.sites.all[self.owner].work += time;
        self.path.add(self.owner, time);
    }

    /// The same at this point of every run with the same spawns, and seldom otherwise.
    pub fn fingerprint(&self) -> u16 {
        (self.spawns as usize ^ self.depth << 5 ^ self.owner << 10) as u16
    }

    /// A key of 0 means the innermost frame.
    fn level(&mut self, key: usize) -> usize {
        let top = self.depth.checked_sub(1);
        if let Some(top) = top.filter(|&top| key == 0 || self.levels[top].key == key) {
            return top;
        }
        if self.depth == self.levels.len() {
            self.levels.push(Level::default());
        }
        let level = &mut self.levels[self.depth];
        (level.key, level.place, level.outer) = (key, Place::default(), self.owner);
        level.children = self.now;
        swap(&mut level.before, &mut self.path);
        self.depth += 1;
        self.depth - 1
    }

    pub fn name_next_spawn(&mut self, key: usize, place: Place) {
        let index = self.level(key);
        self.levels[index].place = place;
    }

    pub fn spawn(&mut self, key: usize) {
        let index = self.level(key);
        let level = &mut self.levels[index];
        level.spawned_at = Some(self.now);
        swap(&mut level.since, &mut self.path);
        self.owner = self.sites.enter(level.place, Role::Child).unwrap_or(level.outer);
        self.spawns += 1;
    }

    /// Until its sync, what runs belongs to this site.
    pub fn enter(&mut self, key: usize, place: Place, role: Role) {
        self.level(key);
        self.owner = self.sites.enter(place, role).unwrap_or(self.owner);
    }

    /// Any level above the frame's has been left by an exception or a jump.
    pub fn end_child(&mut self, key: usize) {
        if let Some(index) = self.levels[..self.depth].iter().rposition(|it| it.key == key) {
            self.sync_down_to(index + 1);
            self.resume_parent();
        }
    }

    fn resume_parent(&mut self) {
        let level = &mut self.levels[self.depth - 1];
        let Some(at_spawn) = level.spawned_at.take() else { return };
        if self.now.span > level.children.span {
            level.children.span = self.now.span;
            level.before.absorb(&mut level.since);
            swap(&mut level.longest, &mut self.path);
        }
        level.children.burdened_span = level.children.burdened_span.max(self.now.burdened_span);
        self.path.0.clear();
        swap(&mut level.since, &mut self.path);
        (self.now.span, self.now.burdened_span) = (at_spawn.span, at_spawn.burdened_span + BURDEN);
        self.owner = self.sites.enter(level.place, Role::Continuation).unwrap_or(level.outer);
    }

    /// A frame that has not spawned has no level. One that an exception reaches may be under its loop's.
    pub fn sync(&mut self, key: usize) {
        let mut nearest = (0..self.depth).rev().take(2);
        if let Some(index) = nearest.find(|&index| self.levels[index].key == key) {
            self.sync_down_to(index);
        }
    }

    /// With 0, this leaves the whole critical path in `path`.
    pub fn sync_down_to(&mut self, depth: usize) {
        while self.depth > depth {
            self.resume_parent();
            self.depth -= 1;
            let level = &mut self.levels[self.depth];
            if level.children.span > self.now.span {
                self.now.span = level.children.span;
                swap(&mut level.longest, &mut self.path);
            }
            self.now.burdened_span = self.now.burdened_span.max(level.children.burdened_span);
            level.longest.0.clear();
            self.path.absorb(&mut level.before);
            self.owner = level.outer;
        }
    }
}
