//! The structures whose offsets are compiled into programs. `include/caracal/abi.h` is their twin
//! in C, and the conformance suite compares the two field by field.
//!
//! Only `abi` uses the fields of a frame, a header or a worker. Tables, pedigree frames, exception
//! states and flags are the same in every release that has them, and their modules use them directly.
//!
//! Programs write these fields behind Rust's back, so every mutable one is an atomic. Except for
//! `tail`, `exc` and `countdown`, one thread owns a field at a time and relaxed accesses are enough.

use crate::sync::{AtomicPtr, AtomicU32, AtomicUsize};
use core::ffi::c_void;
use core::mem::offset_of;
use core::ptr;
use core::sync::atomic::AtomicI32;

/// What OpenCilk 2.1 and 3.0 store in [`StackFrame::magic`].
pub const MAGIC: u32 = 0x0021_4270;

/// The frame has been stolen at least once.
pub const STOLEN: u32 = 0x01;
/// The frame has been stolen since its last sync, so the next sync calls the library.
pub const UNSYNCHED: u32 = 0x02;
/// The frame is a spawn helper's, and its parent is in the deque.
pub const DETACHED: u32 = 0x04;
/// The sync that just ended has an exception to raise.
pub const EXCEPTION_PENDING: u32 = 0x08;
/// The frame is the root of a region, and leaving it calls the library.
pub const LAST: u32 = 0x80;
/// Each spawn of this recompiled frame puts the thread's [`ExceptionState`] in `ctx[4]` and `magic`,
/// and the innermost exception's count of handlers in `call_parent`.
pub const RECORDS_EXCEPTIONS: u32 = 0x100;
/// The frame is an unchanged binary's, and has entered a handler. Only the library reads this.
pub const HAS_CAUGHT: u32 = 0x400;
/// The frame has `STOLEN` only because its callee changed workers, and may have saved no context.
pub const MOVED: u32 = 0x800;
/// The strands of this recompiled frame are a loop's iterations.
pub const LOOP: u32 = 0x1000;
/// The frame is the library's own, and stands for a slice of a loop.
pub const SLICE: u32 = 0x2000;
/// This recompiled frame tells ThreadSanitizer of each push, by a release on its own address.
pub const SANITIZED: u32 = 0x8000;

/// `__cilkrts_stack_frame`: a local variable of every spawning function and spawn helper.
#[repr(C)]
pub struct StackFrame {
    pub flags: AtomicU32,
    pub magic: AtomicU32,
    pub fh: AtomicPtr<FiberHeader>,
    pub call_parent: AtomicPtr<StackFrame>,
    /// Frame pointer, resume address, stack pointer, and a word that depends on the architecture.
    pub ctx: [AtomicUsize; 5],
    pub extension: AtomicPtr<c_void>,
}

/// The start of a fiber's header. Programs assume that it is aligned to 128.
#[repr(C)]
pub struct FiberHeader {
    pub worker: AtomicPtr<Worker>,
    pub current_stack_frame: AtomicPtr<StackFrame>,
}

/// The start of a worker. Programs assume that it is aligned to 1024.
#[repr(C)]
pub struct Worker {
    pub self_: AtomicU32,
    pub hyper_table: AtomicPtr<Table>,
    /// Programs pass this word back when they leave a region, and do nothing else with it. It is all
    /// ones because 2.0 code takes it for `exc`, and so gives itself away at its first pop.
    pub g: usize,
    /// For recompiled code. Never null.
    pub exceptions: AtomicPtr<ExceptionState>,
    pub extension: AtomicPtr<c_void>,
    pub ext_stack: AtomicUsize,
    pub tail: AtomicUsize,
    /// For recompiled code: how many more spawns it hides before it decides afresh, and how many more
    /// pops it can afford. Thieves write the first too.
    pub countdown: AtomicI32,
    pub credit: AtomicI32,
    pub exc: AtomicUsize,
    /// For recompiled code: a table of `ALLOWANCES` entries. Never null.
    pub allowances: AtomicPtr<Allowance>,
}

pub const ALLOWANCES: usize = 16;

/// The iterations that a loop with this body may still run as a plain one.
#[repr(C)]
pub struct Allowance {
    pub body: AtomicUsize,
    pub left: AtomicUsize,
}

impl Allowance {
    pub const fn none() -> Allowance {
        Allowance { body: AtomicUsize::new(0), left: AtomicUsize::new(0) }
    }
}

/// No loop matches an entry of this table, so nothing writes to it.
pub static NO_ALLOWANCES: [Allowance; ALLOWANCES] = [const { Allowance::none() }; ALLOWANCES];

/// `__cxa_eh_globals`: the C++ runtime's state for one thread.
#[repr(C)]
pub struct ExceptionState {
    pub caught: AtomicUsize,
    pub uncaught: AtomicU32,
}

/// With a capacity below this, drop-in code scans the buckets; otherwise it calls the library.
pub const HASHED_CAPACITY: u32 = 8;

/// The start of a strand's table of reducer views.
///
/// Drop-in code reads `capacity`, `occupancy` and `buckets`. Recompiled code reads the other three:
/// it probes `slots[(key * multiplier) >> shift]`, and null `slots` means that keys are their own
/// views.
#[repr(C)]
pub struct Table {
    pub capacity: AtomicU32,
    pub occupancy: AtomicU32,
    pub slots: AtomicPtr<Slot>,
    pub buckets: AtomicPtr<Bucket>,
    pub multiplier: AtomicUsize,
    pub shift: AtomicU32,
}

/// An entry as drop-in code sees it.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Bucket {
    pub key: usize,
    pub reserved0: usize,
    pub view: usize,
    pub reserved1: usize,
}

/// An entry as recompiled code sees it.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Slot {
    pub key: usize,
    pub view: usize,
}

/// A strand's pedigree. The first two words are the `__cilkrts_pedigree` of `cilk_api.h`.
#[repr(C)]
pub struct PedigreeFrame {
    pub parent_rank: u64,
    pub parent: *const PedigreeFrame,
    pub rank: u64,
    pub accumulator: u64,
    pub depth: u64,
}

impl StackFrame {
    pub const fn blank() -> StackFrame {
        StackFrame {
            flags: AtomicU32::new(0),
            magic: AtomicU32::new(MAGIC),
            fh: AtomicPtr::new(ptr::null_mut()),
            call_parent: AtomicPtr::new(ptr::null_mut()),
            ctx: [const { AtomicUsize::new(0) }; 5],
            extension: AtomicPtr::new(ptr::null_mut()),
        }
    }
}

impl FiberHeader {
    pub const fn new(worker: *const Worker, frame: *const StackFrame) -> FiberHeader {
        FiberHeader {
            worker: AtomicPtr::new(worker.cast_mut()),
            current_stack_frame: AtomicPtr::new(frame.cast_mut()),
        }
    }
}

impl Worker {
    pub const fn new(
        number: u32,
        table: *const Table,
        exceptions: *const ExceptionState,
    ) -> Worker {
        Worker {
            self_: AtomicU32::new(number),
            hyper_table: AtomicPtr::new(table.cast_mut()),
            g: usize::MAX,
            exceptions: AtomicPtr::new(exceptions.cast_mut()),
            extension: AtomicPtr::new(ptr::null_mut()),
            ext_stack: AtomicUsize::new(0),
            tail: AtomicUsize::new(0),
            countdown: AtomicI32::new(0),
            credit: AtomicI32::new(0),
            exc: AtomicUsize::new(usize::MAX),
            allowances: AtomicPtr::new(NO_ALLOWANCES.as_ptr().cast_mut()),
        }
    }
}

impl Table {
    /// A table in which every lookup misses.
    pub const fn new(capacity: u32, slots: *const Slot) -> Table {
        Table {
            capacity: AtomicU32::new(capacity),
            occupancy: AtomicU32::new(0),
            slots: AtomicPtr::new(slots.cast_mut()),
            buckets: AtomicPtr::new(ptr::null_mut()),
            multiplier: AtomicUsize::new(0),
            shift: AtomicU32::new(0),
        }
    }
}

impl Slot {
    /// The slot as a bucket of which only `view` may be read, which is all that drop-in code reads
    /// of a bucket that the library found for it.
    pub fn as_bucket(slot: *const Slot) -> *const Bucket {
        slot.wrapping_byte_sub(offset_of!(Bucket, view) - offset_of!(Slot, view)).cast()
    }
}
