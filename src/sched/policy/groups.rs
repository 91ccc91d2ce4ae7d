//! Divides the workers into groups, so that no word is written by more than a few of them.
//!
//! Each group counts its own idle workers, and has its own poller. Callers belong to the first. The
//! groups form a binary tree: a worker that steals wakes the groups next to its own, so news of work
//! reaches all of them in log P steps. With eight processors or fewer there is one group.

/// The processors of a group. A chaos build has many groups on any machine.
pub const SIZE: u32 = if cfg!(feature = "chaos") { 2 } else { 8 };
pub const MOST: usize = 128;

/// Workers beyond the number of processors share the groups of the others.
#[derive(Clone, Copy)]
pub struct Layout {
    processors: u32,
    /// The worker numbers after which the groups repeat.
    period: u32,
}

impl Layout {
    #[inline]
    pub fn new(processors: u32) -> Layout {
        let period = if cfg!(feature = "chaos") { 16 } else { processors };
        Layout { processors, period: period.clamp(1, MOST as u32 * SIZE) }
    }

    pub fn group_of(self, number: u32) -> usize {
        (number % self.period / SIZE) as usize
    }

    /// Here and below, `threads` are those of the pool and one for a caller.
    #[inline]
    pub fn count(self, threads: u32) -> usize {
        threads.min(self.period).div_ceil(SIZE) as usize
    }

    pub fn threads_in(self, group: usize, threads: u32) -> u32 {
        (0..threads).filter(|&number| self.group_of(number) == group).count() as u32
    }

    pub fn processors_in(self, group: usize) -> u32 {
        let numbers = u64::from(self.threads_in(group, self.period));
        (numbers * u64::from(self.processors) / u64::from(self.period)).max(1) as u32
    }
}

/// Calls `wake` for the groups next to `group` in the tree. It says whether that group has an idle
/// worker. One that has none will not pass the news on, so its own neighbours are told.
pub fn spread(group: usize, count: usize, wake: &mut impl FnMut(usize) -> bool) {
    fn onward(group: usize, from: usize, count: usize, wake: &mut impl FnMut(usize) -> bool) {
        for next in [2 * group + 1, 2 * group + 2, group.saturating_sub(1) / 2] {
            if next < count && next != group && next != from && !wake(next) {
                onward(next, group, count, wake);
            }
        }
    }
    onward(group, group, count, wake);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_group_has_a_pool_worker_unless_it_is_alone() {
        for (processors, threads) in
            [(2, 64), (9, 9), (9, 200), (256, 20), (100, 256), (5000, 4096)]
        {
            let layout = Layout::new(processors);
            let sizes =
                Vec::from_iter((0..layout.count(threads)).map(|it| layout.threads_in(it, threads)));
            assert_eq!(sizes.iter().sum::<u32>(), threads);
            assert!(sizes[0] > 1 && !sizes.contains(&0), "{sizes:?}");
        }
    }

    #[test]
    fn news_passes_through_busy_groups_and_stops_at_the_others() {
        let told = |has_idle: fn(usize) -> bool| {
            let mut told = vec![];
            spread(4, 12, &mut |group| (told.push(group), has_idle(group)).1);
            told.sort();
            told
        };
        assert_eq!(told(|_| true), [1, 9, 10]);
        assert_eq!(told(|_| false), [0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11]);
    }
}
