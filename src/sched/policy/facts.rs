//! What a policy may ask. Some answers cost a cache miss, so each is asked for only when it is needed.

use core::cmp::Ordering;
use core::time::Duration;

pub trait Facts {
    fn now(&self) -> Duration;
    /// Cheaper, but its rate may be off by half, and it may step back.
    fn rough_now(&self) -> Duration {
        self.now()
    }
    /// The processor time that the whole process has used.
    fn process_time(&self) -> Option<Duration>;

    /// The pool's threads, and one for a caller.
    fn all_threads(&self) -> u32;
    /// Those of the pool and of every caller.
    fn deques(&self) -> u32;
    /// Whether only one of the program's living threads has called Cilk code.
    fn has_one_caller(&self) -> bool {
        self.deques() <= self.all_threads()
    }

    /// From here to `is_in_timed_park`, the answers are for the worker's own group.
    fn processors(&self) -> u32;
    fn threads(&self) -> u32;
    /// The idle workers that search, and those that are parked with no timer.
    fn searchers(&self) -> u32;
    fn parked(&self) -> u32;
    /// Whether there is one of those, or an idle caller.
    fn has_idle(&self) -> bool;
    /// Whether a searcher is in a timed park.
    fn is_in_timed_park(&self) -> bool;

    fn is_any_region_open(&self) -> bool;
    /// A number that changes whenever a region opens or closes.
    fn region_events(&self) -> u32;

    /// How the threads that are awake compare in number with the processors. Greater is
    /// oversubscribed.
    #[inline]
    fn subscription(&self) -> Ordering {
        let resting = self.parked() + u32::from(self.is_in_timed_park());
        self.threads().saturating_sub(resting).cmp(&self.processors())
    }
}
