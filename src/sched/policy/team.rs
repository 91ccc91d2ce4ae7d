//! Which worker is offered which part of a loop. It is the same from run to run, but for the first cut,
//! which `pacing` moves a little at a time.

use core::ops::Range;

/// The workers among which a slice is to be divided: that many, from this number on, going round.
#[derive(Clone, Copy)]
pub struct Team {
    pub first: u16,
    pub size: u16,
    /// How far up the next cut is moved, in `STEPS`ths of one worker's share.
    pub shift: i8,
}

/// Moving a cut moves data between caches. Moving a quarter as often is no faster.
pub const STEPS: u16 = 128;

impl Team {
    /// For a slice that is divided no further.
    pub const NONE: Team = Team { first: 0, size: 1, shift: 0 };

    /// Keeps the lower half of the team, which is the larger. Gives the upper, and the piece from which its
    /// share runs. `None` if there is nothing to divide.
    #[inline]
    pub fn split_off(&mut self, pieces: &Range<u32>) -> Option<(Team, u32)> {
        (self.size > 1 && pieces.len() > 1).then(|| {
            let size = self.size / 2;
            let steps =
                i64::from(STEPS) * i64::from(size) - i64::from(core::mem::take(&mut self.shift));
            let share = pieces.len() as i64 * steps / (i64::from(STEPS) * i64::from(self.size));
            self.size -= size;
            let upper = Team { first: self.first + self.size, size, shift: 0 };
            (upper, pieces.end - share.max(1) as u32)
        })
    }
}
