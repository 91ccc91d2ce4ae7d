//! The simulated workers. Every decision is the shipped policy's; this carries them out as `search.rs`,
//! `group.rs` and `protocol/sleep.rs` do, and charges for each. The worker whose clock is earliest takes
//! the next step.

use super::super::Facts;
use super::super::groups::{self, Layout};
use super::super::idle::{Decision, Event, Idle, RecentWork};
use super::super::victims::{FEW, Victims};
use super::super::wake::{Deferred, History, Wake};
use super::machine::*;
use super::programs::{Program, Task};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

/// The frame that a task reports to, and whether it is that frame's child.
type Parent = Option<(usize, bool)>;

struct Frame {
    continuation: Task,
    parent: Parent,
    strands: u32,
}

enum Step {
    Open,
    Start(Task, Parent),
    Fork(Task, Task, Parent),
    Finish(Parent),
    Decide(Event),
    /// The victims that are left, the next one last.
    Visit(Vec<usize>),
    Claim(usize, Vec<usize>),
    Found(Box<Step>),
    TimeOut,
}

struct Worker<'a> {
    step: Option<Step>,
    /// When it takes that step.
    due: Time,
    deque: VecDeque<usize>,
    idle: Idle<'a>,
    victims: Victims,
}

struct Group {
    searchers: u32,
    parked: VecDeque<usize>,
    has_poller: bool,
    in_timed_park: Option<usize>,
    has_idle_caller: bool,
    history: History,
    threads: u32,
}

/// The lines that more than one worker uses.
pub struct Lines {
    pub deques: Vec<Line>,
    pub groups: Vec<Line>,
    pub regions: Line,
}

pub struct Pool<'a> {
    program: Program,
    workers: Vec<Worker<'a>>,
    recent_work: &'a [RecentWork],
    groups: Vec<Group>,
    frames: Vec<Frame>,
    queue: BinaryHeap<Reverse<(Time, usize)>>,
    region_events: u32,
    is_handed_back: bool,
    /// The worker that is taking a step, its group, when the step began, and its clock.
    me: usize,
    group: usize,
    began: Time,
    now: Time,
    pub lines: Lines,
    /// When each region ended.
    pub ends: Vec<Time>,
}

/// One group's facts.
struct View<'p, 'a>(&'p Pool<'a>, usize);

impl Facts for View<'_, '_> {
    fn now(&self) -> Duration {
        Duration::from_nanos(self.0.now)
    }
    fn process_time(&self) -> Option<Duration> {
        Some(self.now())
    }
    fn all_threads(&self) -> u32 {
        self.0.workers.len() as u32
    }
    fn deques(&self) -> u32 {
        self.all_threads()
    }
    fn processors(&self) -> u32 {
        self.threads()
    }
    fn threads(&self) -> u32 {
        self.0.groups[self.1].threads
    }
    fn searchers(&self) -> u32 {
        self.0.groups[self.1].searchers
    }
    fn parked(&self) -> u32 {
        self.0.groups[self.1].parked.len() as u32
    }
    fn has_idle(&self) -> bool {
        self.searchers() + self.parked() > 0 || self.0.groups[self.1].has_idle_caller
    }
    fn is_in_timed_park(&self) -> bool {
        self.0.groups[self.1].in_timed_park.is_some()
    }
    fn is_any_region_open(&self) -> bool {
        self.0.region_events % 2 == 1
    }
    fn region_events(&self) -> u32 {
        self.0.region_events
    }
}

impl<'a> Pool<'a> {
    /// One worker for each of `recent_work`. All but the caller are parked. With fewer `group_lines` than
    /// groups, they share.
    pub fn new(program: Program, recent_work: &'a [RecentWork], group_lines: usize) -> Self {
        let size = recent_work.len();
        let (layout, line) = (Layout::new(size as u32), Line::new(size));
        let worker = |(index, recent_work)| Worker {
            step: None,
            due: 0,
            deque: VecDeque::new(),
            idle: Idle::new(index == 0, recent_work),
            victims: Victims::new((index as u32).wrapping_mul(0x9e37_79b9)),
        };
        let group = |index| Group {
            searchers: 0,
            parked: (1..size).filter(|&it| layout.group_of(it as u32) == index).collect(),
            has_poller: false,
            in_timed_park: None,
            has_idle_caller: false,
            history: History::new(),
            threads: layout.threads_in(index, size as u32),
        };
        let groups = Vec::from_iter((0..layout.count(size as u32)).map(group));
        Pool {
            program,
            workers: recent_work.iter().enumerate().map(worker).collect(),
            recent_work,
            lines: Lines {
                deques: vec![line.clone(); size],
                groups: vec![line.clone(); group_lines.min(groups.len())],
                regions: line,
            },
            groups,
            frames: vec![],
            queue: BinaryHeap::new(),
            region_events: 0,
            is_handed_back: false,
            me: 0,
            group: 0,
            began: 0,
            now: 0,
            ends: vec![],
        }
    }

    pub fn run(&mut self) {
        let layout = Layout::new(self.workers.len() as u32);
        self.schedule(0, self.program.serial, Step::Open);
        while self.ends.len() < self.program.repeats as usize {
            let Reverse((due, me)) = self.queue.pop().expect("somebody is awake");
            let worker = &mut self.workers[me];
            let Some(step) = worker.step.take_if(|_| worker.due == due) else { continue };
            (self.me, self.group) = (me, layout.group_of(me as u32));
            (self.began, self.now) = (due, due);
            if let Some(next) = self.take(step) {
                self.schedule(me, self.now, next);
            }
        }
    }

    fn schedule(&mut self, worker: usize, due: Time, step: Step) {
        (self.workers[worker].step, self.workers[worker].due) = (Some(step), due);
        self.queue.push(Reverse((due, worker)));
    }

    /// `None` if the worker has parked with no timer.
    fn take(&mut self, step: Step) -> Option<Step> {
        Some(match step {
            Step::Open => self.open(),
            Step::Start(task, parent) => {
                let (time, parts) = task.expand();
                self.now += time;
                parts.map_or(Step::Finish(parent), |it| Step::Fork(it.0, it.1, parent))
            }
            Step::Fork(child, continuation, parent) => {
                self.write_deque(self.me);
                self.workers[self.me].deque.push_back(self.frames.len());
                self.frames.push(Frame { continuation, parent, strands: 1 });
                Step::Start(child, Some((self.frames.len() - 1, true)))
            }
            Step::Finish(parent) => self.finish(parent),
            Step::Decide(event) => return self.decide(event),
            Step::Visit(victims) => self.visit(victims),
            Step::Claim(victim, rest) => {
                self.write_deque(victim);
                let Some(frame) = self.workers[victim].deque.pop_front() else {
                    return Some(Step::Visit(rest));
                };
                self.frames[frame].strands += 1;
                self.now += STEAL;
                Step::Found(
                    Step::Start(self.frames[frame].continuation, Some((frame, false))).into(),
                )
            }
            Step::Found(next) => {
                self.stop_being_idle(!matches!(*next, Step::Finish(_)));
                *next
            }
            Step::TimeOut => {
                self.groups[self.group].in_timed_park.take_if(|it| *it == self.me);
                self.write_group(self.group);
                Step::Decide(Event::Waited)
            }
        })
    }

    fn write_deque(&mut self, worker: usize) {
        self.now += self.lines.deques[worker].write(self.me, self.began);
    }

    fn read_group(&mut self, group: usize) {
        let count = self.lines.groups.len();
        self.now += self.lines.groups[group % count].read(self.me, self.began);
    }

    fn write_group(&mut self, group: usize) {
        let count = self.lines.groups.len();
        self.now += self.lines.groups[group % count].write(self.me, self.began);
    }

    fn count_region_event(&mut self) {
        self.region_events += 1;
        self.now += self.lines.regions.write(self.me, self.began);
    }

    fn open(&mut self) -> Step {
        self.count_region_event();
        let has_woken = self.ensure_searcher(0);
        let history = &self.groups[0].history;
        if history.region_opened(has_woken, &Deferred::default(), &View(self, 0)) != Wake::No {
            self.end_timed_park(0);
        }
        Step::Start(self.program.task, None)
    }

    fn finish(&mut self, parent: Parent) -> Step {
        let Some((index, is_child)) = parent else { return self.end_region() };
        if is_child {
            self.write_deque(self.me);
            if self.workers[self.me].deque.pop_back().is_some() {
                return Step::Start(self.frames[index].continuation, Some((index, false)));
            }
        }
        // A frame that was never stolen has had one strand, and is not joined.
        let frame = &mut self.frames[index];
        self.now += if frame.strands == 1 && !is_child { 0 } else { JOIN };
        frame.strands -= 1;
        if frame.strands == 0 { Step::Finish(frame.parent) } else { self.search(Event::Began) }
    }

    fn end_region(&mut self) -> Step {
        if self.me != 0 {
            self.is_handed_back = true;
            if matches!(self.workers[0].step, Some(Step::TimeOut)) {
                self.resume(0, Event::Waited);
            }
            return self.search(Event::Began);
        }
        self.count_region_event();
        self.ends.push(self.now);
        self.now += self.program.serial;
        Step::Open
    }

    fn search(&mut self, event: Event) -> Step {
        self.workers[self.me].idle = Idle::new(self.me == 0, &self.recent_work[self.me]);
        Step::Decide(event)
    }

    fn visit(&mut self, mut victims: Vec<usize>) -> Step {
        while let Some(victim) = victims.pop() {
            let before = self.now;
            self.now += self.lines.deques[victim].read(self.me, self.began);
            if !self.workers[victim].deque.is_empty() {
                return Step::Claim(victim, victims);
            } else if self.now > before + HIT {
                return Step::Visit(victims);
            }
        }
        Step::Decide(Event::FoundNothing)
    }

    fn decide(&mut self, event: Event) -> Option<Step> {
        let (me, group) = (self.me, self.group);
        let mut idle =
            std::mem::replace(&mut self.workers[me].idle, Idle::new(false, &self.recent_work[me]));
        if idle.is_counted() {
            self.read_group(group);
            self.now += CLOCK;
        }
        let decision = idle.on(event, &View(self, group));
        self.workers[me].idle = idle;
        let event = match decision {
            Decision::Look(_) if me == 0 && std::mem::take(&mut self.is_handed_back) => {
                self.now += JOIN;
                return Some(Step::Found(Step::Finish(None).into()));
            }
            Decision::Look(attempts) => {
                let (victims, deques) = (&self.workers[me].victims, self.workers.len());
                let near = victims.near(me, deques, place).filter(|_| deques > FEW as usize);
                let mut all =
                    Vec::from_iter(near.chain(victims.random(deques).take(attempts as usize)));
                all.reverse();
                return Some(self.visit(all));
            }
            Decision::Pause(pauses) => {
                self.now += PAUSE * Time::from(pauses);
                Event::Waited
            }
            Decision::Yield => {
                self.now += YIELD;
                Event::Waited
            }
            Decision::CountAsIdle => {
                self.count(true);
                Event::Counted
            }
            Decision::TryToPoll => Event::IsPoller(!self.set_poller(true)),
            Decision::StopPolling => Event::IsPoller(!self.set_poller(false)),
            Decision::Park { keep_searcher: true, .. } if self.groups[group].searchers == 1 => {
                Event::WasLast
            }
            Decision::Park { .. } => {
                self.write_group(group);
                self.groups[group].searchers -= 1;
                self.groups[group].parked.push_back(me);
                return None;
            }
            Decision::ParkFor { limit, .. } => {
                self.write_group(group);
                if me != 0 {
                    self.groups[group].in_timed_park = Some(me);
                }
                self.now += limit.as_nanos() as Time + TIMER_SLACK;
                return Some(Step::TimeOut);
            }
        };
        Some(Step::Decide(event))
    }

    /// Gives what it was.
    fn set_poller(&mut self, has_poller: bool) -> bool {
        self.write_group(self.group);
        std::mem::replace(&mut self.groups[self.group].has_poller, has_poller)
    }

    fn count(&mut self, is_idle: bool) {
        self.write_group(self.group);
        let group = &mut self.groups[self.group];
        match (self.me, is_idle) {
            (0, _) => group.has_idle_caller = is_idle,
            (_, true) => group.searchers += 1,
            (_, false) => group.searchers -= 1,
        }
    }

    fn stop_being_idle(&mut self, has_stolen: bool) {
        let (idle, group) = (&self.workers[self.me].idle, self.group);
        if idle.is_counted() {
            self.recent_work[self.me].begin_work(&View(self, group));
            let fans_out =
                idle.has_parked() && self.groups[group].history.should_fan_out(&View(self, group));
            if idle.is_poller() {
                self.set_poller(false);
            }
            self.count(false);
            if self.me != 0 && (fans_out || self.groups[group].searchers == 0) {
                self.wake(group, 2);
            }
        }
        if has_stolen {
            self.hurry(group);
            groups::spread(group, self.groups.len(), &mut |next| {
                if !self.ensure_searcher(next) {
                    self.hurry(next);
                }
                self.groups[next].searchers + View(self, next).parked() > 0
            });
        }
    }

    fn ensure_searcher(&mut self, group: usize) -> bool {
        self.read_group(group);
        self.groups[group].searchers == 0 && self.wake(group, 1)
    }

    fn hurry(&mut self, group: usize) {
        if self.groups[group].history.stole(&View(self, group)) == Wake::Now {
            self.end_timed_park(group);
        }
    }

    /// Says whether anybody was parked.
    fn wake(&mut self, group: usize, most: usize) -> bool {
        let parked = &mut self.groups[group].parked;
        let woken = Vec::from_iter(parked.drain(..most.min(parked.len())));
        for &worker in &woken {
            self.write_group(group);
            self.groups[group].searchers += 1;
            self.resume(worker, Event::Woken);
        }
        !woken.is_empty()
    }

    fn end_timed_park(&mut self, group: usize) {
        if let Some(poller) = self.groups[group].in_timed_park.take() {
            self.write_group(group);
            self.resume(poller, Event::Woken);
        }
    }

    fn resume(&mut self, worker: usize, event: Event) {
        self.schedule(worker, self.now + WAKE_LATENCY, Step::Decide(event));
        self.now += WAKE;
    }
}
