//! The exception state that a stolen continuation starts with.
//!
//! It should be the victim's state as it was at the spawn. But a spawn records nothing, and the child
//! has been running since, perhaps throwing and catching. So the thief reads the victim's present
//! state and takes the child's part out. Nearly always the state is empty and that is all.
//!
//! The victim does not stop for this, and may free an exception that the thief is looking at.

use super::{Exception, Header, State, ThreadState, is_cxx};
use crate::sync::{
    Acquire, AtomicU32, AtomicU64, AtomicUsize, Relaxed, Release, SeqCst, fence, keeping_errno,
};
use core::mem::{MaybeUninit, offset_of};
use core::ops::Range;
use nix::errno::Errno;
use std::hash::{DefaultHasher, Hash, Hasher};

/// A child's handlers are at least a helper's frame below its parent's stack pointer. A parent without
/// our personality may have its own a little below it too, by the arguments of a call.
pub(super) const CHILD_OFFSET: usize = 64;

/// `__cxa_exception`, aligned on its end. libstdc++'s is shorter, and lacks `references`.
#[repr(C)]
struct Record {
    reserved: usize,
    references: usize,
    description: [usize; 4],
    next_caught: usize,
    /// Positive in a handler, negative once rethrown from one, and 0 before.
    handlers: i32,
    /// Which handler the search chose.
    selector: i32,
    cached: [usize; 4],
    header: Header,
}

/// A digest of the fields that stay as they are while an exception unwinds, and of which some change
/// when it is caught, freed, or replaced by other data. libc++abi leaves `handlers` at 0 again, but
/// not its count of references.
///
/// # Safety
/// `record` is a copy, or surrounds the header of a live C++ exception.
unsafe fn fingerprint(record: *const Record) -> u64 {
    let mut hasher = DefaultHasher::new();
    // SAFETY: as above, and `references` is read only where it exists.
    unsafe {
        let is_llvm = (*record).header.class.to_be_bytes().starts_with(b"CLNG");
        is_llvm.then(|| (*record).references).hash(&mut hasher);
        ((*record).handlers, (*record).selector, (*record).cached).hash(&mut hasher);
        (*record).header.handler_sp.hash(&mut hasher);
    }
    hasher.finish()
}

/// Where the unwinder's header is in `__cxa_exception`, for libstdc++ and for libc++abi.
const HEADER_OFFSETS: [usize; 2] = [80, 96];

impl Record {
    /// Copies the record around the header at `address`, which may have been freed and unmapped.
    fn peek(address: usize) -> Option<Record> {
        let start = address.checked_sub(offset_of!(Record, header))?;
        let mut copy = MaybeUninit::<Record>::zeroed();
        let span = |base| libc::iovec { iov_base: base, iov_len: size_of::<Record>() };
        let (to, from) = (span(copy.as_mut_ptr().cast()), span(start as *mut _));
        // SAFETY: the kernel checks the source, and any bytes are a valid `Record`. Where the call
        // is forbidden or missing the record is read directly, which can fault only if the child
        // has just freed it and the allocator has given its page back.
        let record = unsafe {
            let is_unavailable = keeping_errno(|| {
                libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) < 0
                    && Errno::last() != Errno::EFAULT
            });
            if is_unavailable {
                (start as *const Record).read_volatile()
            } else {
                copy.assume_init()
            }
        };
        is_cxx(record.header.class).then_some(record)
    }
}

/// What is known of the exceptions that are unwinding one fiber's frames.
#[derive(Default)]
pub struct Unwinding {
    /// The count of uncaught exceptions with which the fiber's strand began.
    floor: AtomicU32,
    /// The last exception that the personality saw here, its fingerprint, the deque's tail and
    /// the count at that moment. While it is in flight, a push at or above that tail comes from a
    /// destructor that it is running.
    exception: AtomicUsize,
    fingerprint: AtomicU64,
    tail: AtomicUsize,
    count: AtomicU32,
    /// Odd while those four are being changed.
    version: AtomicU32,
}

impl Unwinding {
    #[inline]
    pub fn begin(&self, uncaught: u32) {
        self.floor.store(uncaught, Relaxed);
        self.exception.store(0, Relaxed);
    }

    fn change(&self, write: impl FnOnce()) {
        let version = self.version.load(Relaxed);
        self.version.store(version.wrapping_add(1), Relaxed);
        fence(SeqCst);
        write();
        self.version.store(version.wrapping_add(2), Release);
    }

    /// A new throw may have the address of an old one.
    pub fn note_search(&self, exception: Exception) {
        if self.exception.load(Relaxed) == exception.address() {
            self.change(|| self.exception.store(0, Relaxed));
        }
    }

    pub fn note_cleanup(&self, exception: Exception, tail: usize, state: State) {
        if exception.weight() == 0 {
            return;
        }
        let record = exception.address() - offset_of!(Record, header);
        // SAFETY: it is a live C++ exception.
        let fingerprint = unsafe { fingerprint(record as *const Record) };
        self.change(|| {
            self.tail.store(tail, Relaxed);
            self.count.store(state.uncaught, Relaxed);
            self.fingerprint.store(fingerprint, Relaxed);
            self.exception.store(exception.address(), Relaxed);
        });
    }

    /// How many of the `now` uncaught exceptions were in flight at the push to `slot`. One that has
    /// met no spawning function is taken for the child's, and so is one whose note is changing.
    fn uncaught_at(&self, slot: usize, child: &Range<usize>, now: u32) -> u32 {
        let floor = self.floor.load(Relaxed);
        if now <= floor {
            return now;
        }
        // This load and the fence pair with the store and the fence in `change`.
        let version = self.version.load(Acquire);
        let (count, noted) = (self.count.load(Relaxed), self.fingerprint.load(Relaxed));
        // A child's own exception can be the very image of an old one, but has its handler in the child.
        let in_flight = |record: Record| {
            // SAFETY: the record is a copy.
            !child.contains(&record.header.handler_sp) && unsafe { fingerprint(&record) } == noted
        };
        let from_destructor = slot >= self.tail.load(Relaxed)
            && Record::peek(self.exception.load(Relaxed)).is_some_and(in_flight);
        fence(Acquire);
        let is_steady = version.is_multiple_of(2) && version == self.version.load(Relaxed);
        if from_destructor && is_steady { count.min(now) } else { floor }
    }
}

impl ThreadState {
    /// For a thief that has won the frame in `slot` from this thread, whose child has the stack
    /// range `child`.
    #[inline]
    pub fn at_spawn(&self, unwinding: &Unwinding, slot: usize, child: Range<usize>) -> State {
        let Some(globals) = self.known() else { return State::default() };
        let child = child.start..child.end - CHILD_OFFSET;
        // A child that catches without pause can spoil a walk, but hardly this many.
        let mut walks = (0..64).map(|_| outside(globals.caught.load(Relaxed), &child));
        State {
            caught: walks.find_map(|caught| caught).unwrap_or(0),
            uncaught: unwinding.uncaught_at(slot, &child, globals.uncaught.load(Relaxed)),
        }
    }
}

/// The first exception in the chain from `caught` whose handler is not in `child`: that one is older
/// than the spawn, and so stays alive. `None` if the chain changed underfoot.
#[inline]
fn outside(mut caught: usize, child: &Range<usize>) -> Option<usize> {
    // Freed records could form a cycle.
    for _ in 0..1024 {
        if caught == 0 {
            return Some(0);
        }
        let record = HEADER_OFFSETS.iter().find_map(|offset| Record::peek(caught + offset))?;
        // A rethrow overwrites the handler's frame. It is nearly always from a handler of the child's.
        if record.handlers == 0 || record.handlers > 0 && record.header.handler_sp == 0 {
            return None;
        } else if record.handlers > 0 && !child.contains(&record.header.handler_sp) {
            return Some(caught);
        }
        caught = record.next_caught;
    }
    None
}
