//! Which deques a thief looks at, and in what order.
//!
//! It tries one victim near its own processor, then one in its NUMA node, and then random ones. The
//! random ones keep work stealing's bound, and keep the looks at any one deque from growing with P.

use core::cell::Cell;

/// With no more deques than this, a look goes through them all.
pub const FEW: u32 = 8;
/// How far through the list a thief goes for a victim that is near.
const REACH: usize = 64;
/// About 1 µs. A loop that spawns tasks of 50 ns is 1.7 times as fast with these pauses, and at half as many, 1.6.
const PAUSES: u32 = 32;
const MOST_LOSSES: u32 = 4;

/// Where a worker last ran: a NUMA node, and a block of processors that are likely to share a cache.
#[derive(Clone, Copy, PartialEq)]
pub struct Place(pub u16);

impl Place {
    pub fn new(node: u32, processor: u32) -> Place {
        Place(u16::from_be_bytes([node as u8, (processor / 8) as u8]))
    }

    pub fn node(self) -> u8 {
        self.0.to_be_bytes()[0]
    }
}

/// One thief's.
pub struct Victims {
    random: Cell<u32>,
    /// The claims that it has lost to their victims since its last steal.
    losses: Cell<u32>,
}

impl Victims {
    pub fn new(seed: u32) -> Victims {
        Victims { random: Cell::new(seed), losses: Cell::new(0) }
    }

    /// Gives the pauses to make. Children that end before a claim can stand are too short to gain by a steal,
    /// and each claim costs their worker several cache misses. One such may be chance.
    #[inline]
    pub fn lost_to_victim(&self) -> u32 {
        PAUSES * self.losses.replace(MOST_LOSSES.min(self.losses.get() + 1))
    }

    #[inline]
    pub fn stole(&self) {
        self.losses.set(0);
    }

    /// The multiplier and increment are those of Numerical Recipes' generator; only the high bits are used.
    #[inline]
    fn below(&self, limit: usize) -> usize {
        self.random.set(self.random.get().wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
        (self.random.get() as usize * limit) >> u32::BITS
    }

    /// Every index below `deques` once. An odd stride goes through all of a power of two.
    #[inline]
    pub fn random(&self, deques: usize) -> impl Iterator<Item = usize> + use<> {
        let span = deques.next_power_of_two();
        let (start, stride) = (self.below(span), self.below(span) | 1);
        (0..span).map(move |it| (start + it * stride) % span).filter(move |&it| it < deques)
    }

    /// Up to two victims, the nearer first, for the thief with the index `own`.
    pub fn near(
        &self,
        own: usize,
        deques: usize,
        place: impl Fn(usize) -> Place,
    ) -> impl Iterator<Item = usize> {
        let here = place(own);
        let others = || self.random(deques).take(REACH).filter(|&it| it != own);
        let nearest = others().find(|&it| place(it) == here);
        nearest.into_iter().chain(others().find(|&it| place(it).node() == here.node()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn a_sweep_misses_nobody_and_its_order_varies() {
        let victims = Victims::new(1);
        for deques in 1..70 {
            assert!(BTreeSet::from_iter(victims.random(deques)).into_iter().eq(0..deques));
        }
        let starts = (0..2000).map(|_| Vec::from_iter(victims.random(256).take(2)));
        assert!(BTreeSet::from_iter(starts).len() > 1800);
    }

    #[test]
    fn the_nearest_come_first() {
        let (victims, place) = (Victims::new(1), |it| Place::new(it as u32 / 32, it as u32));
        for _ in 0..100 {
            let [first, second] = Vec::from_iter(victims.near(42, 64, place))[..] else { panic!() };
            assert!((40..48).contains(&first) && second >= 32 && first != 42 && second != 42);
        }
    }
}
