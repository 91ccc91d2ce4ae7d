//! The summary that `CARACAL_STATS=1` prints. Nothing here allocates or locks.

mod limit;
use crate::log::{Account, BUSY_WORKERS, Count, End, OPEN_REGIONS};
use crate::sched::{process, threads};
use crate::sync::Relaxed;
use crate::{report, settings};
use limit::{Limit, Run};

/// If it was asked for. A signal handler may call this, and workers may still be running.
pub fn print(end: End) {
    if !settings::get().stats {
        return;
    }
    let (tracks, pool) = (process::tracks(), process::pool_facts());
    let End { wall, processor } = end;
    let total = |what: Count| -> u64 {
        tracks.clone().map(|track| track.log.counts[what as usize].load(Relaxed)).sum()
    };
    let [regions, steals, syncs, views] =
        [Count::Regions, Count::Steals, Count::SuspendedSyncs, Count::Views].map(total);
    let outside = OPEN_REGIONS.times(wall)[0].min(wall);
    let serial = BUSY_WORKERS.times(wall).iter().sum::<u64>().clamp(outside, wall);
    let busy: u64 = tracks.clone().map(|track| track.log.nanoseconds(Account::Busy, wall)).sum();
    let run = Run {
        workers: pool.workers,
        confined_because: threads::pool::confined_because(),
        processors: pool.processors,
        regions,
        short_regions: total(Count::ShortRegions),
        in_short_regions: total(Count::ShortTime) as f64,
        outside: outside as f64,
        one_busy: (serial - outside) as f64,
        several_busy: (wall - serial) as f64,
        busy: busy as f64,
        processor_time: processor.unwrap_or(busy) as f64,
    };

    let [outside, one, several] =
        [run.outside, run.one_busy, run.several_busy].map(|it| 100.0 * it / wall.max(1) as f64);
    report::line(format_args!(
        "wall time {:.3} ms: {outside:.1}% outside regions, {one:.1}% with one worker busy, \
         {several:.1}% with several",
        wall as f64 / 1e6,
    ));
    report::line(format_args!("{}", Limit::of(&run)));
    report::line(format_args!(
        "regions {regions}, steals {steals}, suspended syncs {syncs}, views made {views}, \
         peak stacks {}, processors {}",
        pool.peak_stacks, pool.processors,
    ));
    for track in tracks {
        let [busy, searching, asleep] = [Account::Busy, Account::Searching, Account::Asleep]
            .map(|account| track.log.nanoseconds(account, wall) as f64 / 1e6);
        report::line(format_args!(
            "{track:<12} busy {busy:10.3} ms, searching {searching:10.3} ms, asleep {asleep:10.3} ms",
        ));
    }
}
