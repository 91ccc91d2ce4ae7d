//! The policies, on a clock that moves only when they say to wait.

use super::facts::Facts;
use super::hiding::TokenBucket;
use super::idle::{Decision, Event, Idle, RecentWork, Release};
use super::victims::Victims;
use super::wake::{Deferred, History, Wake};
use core::time::Duration;

const MICROSECOND: Duration = Duration::from_micros(1);
const MILLISECOND: Duration = Duration::from_millis(1);

/// Two processors and, unless a test says otherwise, one searcher beside a caller that is computing.
struct World {
    now: Duration,
    is_blocked: bool,
    threads: u32,
    searchers: u32,
    is_in_timed_park: bool,
    is_open: bool,
    regions: u32,
    other_callers: u32,
    /// Whether another worker is the poller.
    has_poller: bool,
}

const BUSY: World = World {
    now: Duration::ZERO,
    is_blocked: false,
    threads: 2,
    searchers: 1,
    is_in_timed_park: false,
    is_open: true,
    regions: 0,
    other_callers: 0,
    has_poller: false,
};

impl Facts for World {
    fn now(&self) -> Duration {
        self.now
    }
    fn process_time(&self) -> Option<Duration> {
        Some(if self.is_blocked { Duration::ZERO } else { self.now })
    }
    fn processors(&self) -> u32 {
        2
    }
    fn threads(&self) -> u32 {
        self.threads
    }
    fn all_threads(&self) -> u32 {
        self.threads
    }
    fn has_idle(&self) -> bool {
        self.searchers > 0
    }
    fn deques(&self) -> u32 {
        self.threads + self.other_callers
    }
    fn searchers(&self) -> u32 {
        self.searchers
    }
    fn parked(&self) -> u32 {
        0
    }
    fn is_in_timed_park(&self) -> bool {
        self.is_in_timed_park
    }
    fn is_any_region_open(&self) -> bool {
        self.is_open
    }
    fn region_events(&self) -> u32 {
        2 * self.regions
    }
}

/// The parks of a worker that finds nothing for 100 ms, each with its time. One without a timer is
/// the last.
fn parks(world: World, is_caller: bool) -> Vec<(Duration, Decision)> {
    parks_with(&RecentWork::default(), world, is_caller)
}

fn parks_with(
    recent_work: &RecentWork,
    mut world: World,
    is_caller: bool,
) -> Vec<(Duration, Decision)> {
    let (mut idle, mut event, mut parks) =
        (Idle::new(is_caller, recent_work), Event::Began, Vec::new());
    while world.now < 100 * MILLISECOND {
        let decision = idle.on(event, &world);
        let wait;
        (event, wait) = match decision {
            Decision::Look(_) => (Event::FoundNothing, Duration::ZERO),
            Decision::Pause(pauses) => (Event::Waited, pauses * MICROSECOND / 40),
            Decision::Yield => (Event::Waited, MICROSECOND),
            Decision::CountAsIdle => (Event::Counted, Duration::ZERO),
            Decision::TryToPoll => (Event::IsPoller(!world.has_poller), Duration::ZERO),
            Decision::StopPolling => (Event::IsPoller(false), Duration::ZERO),
            Decision::ParkFor { limit, .. } => (Event::Waited, limit),
            Decision::Park { .. } => (Event::Woken, 100 * MILLISECOND),
        };
        if matches!(decision, Decision::Park { .. } | Decision::ParkFor { .. }) {
            parks.push((world.now, decision));
        }
        world.now += wait;
    }
    parks
}

fn longest_timer(parks: &[(Duration, Decision)]) -> Duration {
    let limit = |park: &(_, Decision)| match park.1 {
        Decision::ParkFor { limit, .. } => limit,
        untimed => panic!("{untimed:?}"),
    };
    parks.iter().map(limit).max().unwrap()
}

#[test]
fn work_waits_under_a_millisecond_while_the_program_computes() {
    for is_caller in [false, true] {
        let parks = parks(BUSY, is_caller);
        assert!((200 * MICROSECOND..210 * MICROSECOND).contains(&parks[0].0));
        assert_eq!(longest_timer(&parks), 950 * MICROSECOND);
    }
}

#[test]
fn a_worker_is_hot_for_eight_times_as_long_as_it_has_worked() {
    let (recent_work, worked) = (RecentWork::default(), 2 * MILLISECOND);
    recent_work.begin_work(&BUSY);
    let parks = parks_with(&recent_work, World { now: worked, ..BUSY }, false);
    assert!(parks[0].0 - worked >= 1500 * MICROSECOND);
    let (early, late): (Vec<_>, Vec<_>) = parks.iter().partition(|it| it.0 < 9 * worked);
    assert!(early.iter().all(|&it| longest_timer(&[it]) <= it.0 / 32));
    assert_eq!(longest_timer(&late[..1]), 950 * MICROSECOND);
}

/// How many of a million spawns, each of a task that lasts `task`, are exposed from a deep deque.
fn exposed(task: Duration) -> u32 {
    let (bucket, mut world) =
        (TokenBucket::default(), World { now: MILLISECOND, searchers: 0, ..BUSY });
    let (mut credit, mut countdown, mut exposed) = (0, 0, 0);
    for _ in 0..1_000_000 {
        countdown -= 1;
        if countdown < 0 && credit <= 0 {
            (credit, countdown) = bucket.earn(credit, &world);
        }
        if credit > 0 {
            (credit, countdown, exposed) = (credit - 1, 0, exposed + 1);
        }
        world.now += task;
    }
    exposed
}

#[test]
fn long_tasks_are_all_exposed_and_short_ones_are_rationed() {
    assert_eq!(exposed(5 * MICROSECOND), 1_000_000);
    assert!((250..=510).contains(&exposed(Duration::from_nanos(1))));
}

#[test]
fn a_blocked_process_is_polled_less_and_asked_to_call() {
    let parks = parks(World { is_blocked: true, ..BUSY }, false);
    assert_eq!(longest_timer(&parks), 4 * MILLISECOND);
    assert!(matches!(parks.last(), Some((_, Decision::ParkFor { request_call: true, .. }))));
}

#[test]
fn the_poller_lingers_after_the_last_region_and_then_frees_everything() {
    let (time, last) = *parks(World { is_open: false, ..BUSY }, false).last().unwrap();
    assert_eq!(last, Decision::Park { keep_searcher: false, release: Release::Global });
    assert!((20 * MILLISECOND..25 * MILLISECOND).contains(&time));
}

#[test]
fn without_a_processor_each_all_but_one_searcher_park_at_once() {
    let world = || World { threads: 8, searchers: 3, has_poller: true, ..BUSY };
    let [(time, park)] = parks(world(), false)[..] else { panic!("it parks once") };
    assert_eq!(park, Decision::Park { keep_searcher: true, release: Release::Spares });
    assert!(time < 2 * MICROSECOND);
    assert!(parks(world(), true)[0].0 > 200 * MICROSECOND, "a caller keeps spinning");
}

#[test]
fn fruitless_wake_ups_are_put_off_until_a_region_is_long() {
    let (history, deferred) = (History::new(), Deferred::default());
    let mut world = World { is_in_timed_park: true, ..BUSY };
    let wakes = [(); 4].map(|()| history.region_opened(false, &deferred, &world));
    assert_eq!(wakes, [Wake::Now, Wake::Now, Wake::Now, Wake::Later]);
    assert_eq!(history.popped(&deferred, &world), Wake::Later);
    world.now += 30 * MICROSECOND;
    assert_eq!(history.popped(&deferred, &world), Wake::Now);
    assert_eq!(history.region_opened(false, &deferred, &world), Wake::Now);
}

#[test]
fn nothing_is_hidden_beside_an_idle_worker() {
    let bucket = TokenBucket::default();
    assert_eq!(bucket.earn(-64, &BUSY), (1, 0));
    assert!(bucket.earn(-64, &World { searchers: 0, ..BUSY }).0 < 0);
}

/// Whether a thief that has been idle since `event` looks at a deque, or only waits.
fn looks(idle: &mut Idle, mut event: Event, world: &World) -> bool {
    loop {
        match idle.on(event, world) {
            Decision::CountAsIdle => event = Event::Counted,
            decision => return matches!(decision, Decision::Look(_)),
        }
    }
}

/// Runs regions that last that many microseconds with the thief's help and without. Gives the percentage
/// that had it.
fn percent_helped(recent_work: &RecentWork, world: &mut World, helped: u32, alone: u32) -> u32 {
    let (mut idle, mut event, mut count) = (Idle::new(false, recent_work), Event::Began, 0);
    for _ in 0..10_000 {
        let is_helped = looks(&mut idle, event, world);
        (idle, event) = if is_helped {
            (Idle::new(false, recent_work), Event::Began)
        } else {
            (idle, Event::Waited)
        };
        world.now += MICROSECOND * if is_helped { helped } else { alone };
        world.regions += 1;
        count += u32::from(is_helped);
    }
    count / 100
}

#[test]
fn a_thief_stays_out_of_tiny_regions_only_if_that_makes_them_shorter() {
    let percent = |mut world, helped, alone| {
        percent_helped(&RecentWork::default(), &mut world, helped, alone)
    };
    assert!(percent(BUSY, 3, 1) < 10);
    assert!(percent(BUSY, 6, 10) > 97);
    assert_eq!(percent(BUSY, 100, 50), 100);
    assert_eq!(percent(World { other_callers: 1, ..BUSY }, 3, 1), 100);
}

#[test]
fn a_thief_that_has_backed_off_helps_a_long_region() {
    let (recent_work, mut world) = (RecentWork::default(), BUSY);
    let mut idle = Idle::new(false, &recent_work);
    while looks(&mut idle, Event::Began, &world) {
        (world.now, world.regions) = (world.now + 3 * MICROSECOND, world.regions + 1);
        assert!(world.regions < 100);
    }
    let since = world.now;
    while !looks(&mut idle, Event::Waited, &world) {
        world.now += MICROSECOND;
    }
    assert!(world.now - since < 20 * MICROSECOND);
}

#[test]
fn a_thief_pauses_only_after_claims_that_it_has_lost_in_a_row() {
    let victims = Victims::new(1);
    let pauses = [(); 7].map(|()| victims.lost_to_victim());
    assert_eq!(pauses, [0, 32, 64, 96, 128, 128, 128]);
    victims.stole();
    assert_eq!(victims.lost_to_victim(), 0);
}
