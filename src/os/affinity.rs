//! The processors that pool workers may use.

use super::openmp;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;
use std::sync::OnceLock;

static AT_LOAD: OnceLock<CpuSet> = OnceLock::new();
/// The program's mask, if OpenMP is to bind the main thread.
static BEFORE_OPENMP: OnceLock<CpuSet> = OnceLock::new();

const CALLING_THREAD: Pid = Pid::from_raw(0);

/// The first call counts, and usually comes before any library's constructor.
pub fn note_load() {
    if AT_LOAD.get().is_none()
        && let Ok(mask) = sched_getaffinity(Pid::this())
    {
        AT_LOAD.get_or_init(|| mask);
    }
}

/// If we came by `dlopen`, OpenMP may have bound the main thread before `note_load`.
pub fn note_openmp() {
    let Some(mut mask) = AT_LOAD.get().copied().filter(|_| openmp::is_told_to_bind()) else {
        return;
    };
    for processor in openmp::processors().unwrap_or_default() {
        let _ = mask.set(processor as usize);
    }
    BEFORE_OPENMP.get_or_init(|| mask);
}

fn count(mask: &CpuSet) -> u32 {
    (0..CpuSet::count()).filter(|&cpu| mask.is_set(cpu) == Ok(true)).count() as u32
}

/// The main thread's mask stands for the program's, unless that thread has since been pinned to one
/// processor, as many programs do with each of their threads.
fn choose(main: CpuSet, at_load: Option<&CpuSet>) -> CpuSet {
    at_load.filter(|_| count(&main) == 1).copied().unwrap_or(main)
}

fn mask() -> Option<CpuSet> {
    let chosen = || Some(choose(sched_getaffinity(Pid::this()).ok()?, AT_LOAD.get()));
    BEFORE_OPENMP.get().copied().or_else(chosen)
}

/// How many threads the pool can keep running. The standard library gives the lesser of the cgroup's
/// quota and the calling thread's own mask, so that thread has the pool's while it asks.
pub fn processors() -> Option<u32> {
    let (own, pools) = (sched_getaffinity(CALLING_THREAD).ok(), mask());
    let widened = own.zip(pools).filter(|(own, pools)| {
        count(own) < count(pools) && sched_setaffinity(CALLING_THREAD, pools).is_ok()
    });
    let available = std::thread::available_parallelism();
    widened.inspect(|(own, _)| _ = sched_setaffinity(CALLING_THREAD, own));
    Some((available.ok()?.get() as u32).min(pools.as_ref().map_or(u32::MAX, count)))
}

/// Where the calling thread is running. It makes no system call on x86-64.
pub fn node_and_processor() -> (u32, u32) {
    unsafe extern "C" {
        safe fn getcpu(processor: &mut u32, node: &mut u32) -> i32;
    }
    let (mut processor, mut node) = (0, 0);
    getcpu(&mut processor, &mut node);
    (node, processor)
}

/// For a pool worker's thread, whose creator may be pinned more narrowly than the program is.
pub fn apply() {
    if let Some(mask) = mask() {
        let _ = sched_setaffinity(CALLING_THREAD, &mask);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(cpus: &[usize]) -> CpuSet {
        let mut mask = CpuSet::new();
        cpus.iter().for_each(|&cpu| mask.set(cpu).unwrap());
        mask
    }

    #[test]
    fn only_a_mask_of_one_processor_is_overruled() {
        let at_load = of(&[0, 1, 2, 3]);
        assert_eq!(choose(of(&[2]), Some(&at_load)), at_load);
        assert_eq!(choose(of(&[1, 2]), Some(&at_load)), of(&[1, 2]));
    }
}
