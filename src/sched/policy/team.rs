//! Which worker is offered which part of a loop. It depends on nothing that changes from run to run.

use core::ops::Range;

/// The workers among which a slice is to be divided: that many, from this number on, going round.
#[derive(Clone, Copy)]
pub struct Team {
    pub first: u16,
    pub size: u16,
}

impl Team {
    /// For a slice that is divided no further.
    pub const NONE: Team = Team { first: 0, size: 1 };

    /// Keeps the lower half of the team, which is the larger. Gives the upper, and the piece from which its
    /// share runs. `None` if there is nothing to divide.
    #[inline]
    pub fn split_off(&mut self, pieces: &Range<u32>) -> Option<(Team, u32)> {
        (self.size > 1 && pieces.len() > 1).then(|| {
            let size = self.size / 2;
            let share = pieces.len() as u64 * u64::from(size) / u64::from(self.size);
            self.size -= size;
            (Team { first: self.first + self.size, size }, pieces.end - share.max(1) as u32)
        })
    }
}
