//! The list of all workers, in which thieves look for victims.
//!
//! Workers are added and never removed: one whose thread has ended keeps a closed deque until another
//! thread takes it over. So a thief reads the list, and any worker in it, without synchronisation.

use crate::sched::policy::victims::Place;
use crate::sched::protocol::deque::MAX_TAG;
use crate::sched::worker::spares::GlobalSpares;
use crate::sched::worker::{Peer, Unbound};
use crate::settings::MAX_WORKERS;
use crate::stack::Share;
use crate::sync::{Acquire, AtomicPtr, AtomicUsize, Relaxed, Release};
use core::ptr;
use core::sync::atomic::AtomicU16;

#[repr(C)]
pub struct Registry {
    len: AtomicUsize,
    /// A worker's tag is its index plus one.
    workers: [AtomicPtr<()>; MAX_TAG],
    /// Each is written when its worker finds that it has moved.
    places: [AtomicU16; MAX_TAG],
    /// The pool's, by their numbers.
    pool: [AtomicPtr<()>; MAX_WORKERS as usize],
}

impl Registry {
    pub const fn new() -> Registry {
        Registry {
            len: AtomicUsize::new(0),
            workers: [const { AtomicPtr::new(ptr::null_mut()) }; _],
            places: [const { AtomicU16::new(0) }; _],
            pool: [const { AtomicPtr::new(ptr::null_mut()) }; _],
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    /// `None` while the worker is still being added, or if a `fork` has left it behind.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Peer> {
        // SAFETY: only `add` stores a worker. The load pairs with that store.
        unsafe { Peer::from_ptr(self.workers[index].load(Acquire)) }
    }

    pub fn by_tag(&self, tag: usize) -> Option<Peer> {
        self.get(tag - 1)
    }

    /// `None` for 0, which is every caller's number.
    #[inline]
    pub fn pool_worker(&self, number: u32) -> Option<Peer> {
        // SAFETY: as in `get`.
        unsafe { Peer::from_ptr(self.pool[number as usize].load(Acquire)) }
    }

    /// For one whose thread is about to start. A dismissed one may still have its number.
    pub fn set_pool_worker(&self, worker: Peer) {
        self.pool[worker.number() as usize].store(worker.as_ptr(), Release);
    }

    pub fn place(&self, index: usize) -> Place {
        Place(self.places[index].load(Relaxed))
    }

    pub fn set_place(&self, index: usize, place: Place) {
        if self.place(index) != place {
            self.places[index].store(place.0, Relaxed);
        }
    }

    pub fn all(&self) -> impl Iterator<Item = Peer> + Clone {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    /// Makes a worker. `None` when memory or the list has run out. One thread adds at a time.
    pub fn add(
        &self,
        number: u32,
        extra_stack: usize,
        share: Share,
        spares: &'static GlobalSpares,
    ) -> Option<Unbound> {
        let index = (0..MAX_TAG).find(|&index| self.get(index).is_none())?;
        let worker = Unbound::new(number, extra_stack, share, spares, index + 1)?;
        self.workers[index].store(worker.peer().as_ptr(), Release);
        self.len.fetch_max(index + 1, Relaxed);
        Some(worker)
    }

    pub fn reset_after_fork(&self, survivor: Option<Peer>) {
        self.all().for_each(|it| self.pool[it.number() as usize].store(ptr::null_mut(), Relaxed));
        let kept = survivor.map_or(0, Peer::tag);
        let gone =
            (1..).zip(&self.workers[..self.len.swap(kept, Relaxed)]).filter(|it| it.0 != kept);
        gone.for_each(|(_, entry)| entry.store(ptr::null_mut(), Relaxed));
    }
}
