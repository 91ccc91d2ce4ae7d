//! The exported variables.
//!
//! An executable may copy-relocate any of them, so each has exactly the size that programs expect,
//! and the library must not be linked with `-Bsymbolic`.

#![allow(non_upper_case_globals)]

use super::layout::{ExceptionState, FiberHeader, StackFrame, Table, Worker};
use crate::sync::{AtomicBool, AtomicIsize, AtomicPtr, AtomicU32, AtomicUsize};
use core::cell::UnsafeCell;
use core::ptr;

// Every spawn reads three of these. Callers write one at each region, so it and the threshold have
// sections that are padded to a pair of cache lines.
core::arch::global_asm!(
    ".irp name, .data.caracal_callers, .data.caracal_threshold",
    ".pushsection \\name, \"aw\", @progbits",
    ".balign 128",
    ".subsection 1",
    ".balign 128",
    ".popsection",
    ".endr",
);

/// Makes inlined code call the library when it enters a frame.
#[unsafe(no_mangle)]
#[unsafe(link_section = ".data.caracal_callers")]
pub static __cilkrts_need_to_cilkify: AtomicBool = AtomicBool::new(true);

/// Makes inlined code keep pedigrees.
#[unsafe(no_mangle)]
pub static __cilkrts_use_extension: AtomicBool = AtomicBool::new(false);

/// The worker count, by 2.1's name. Programs divide by it, perhaps before start-up.
#[unsafe(no_mangle)]
pub static cilkg_nproc: AtomicU32 = AtomicU32::new(1);

/// The worker count, by 3.0's name.
#[unsafe(no_mangle)]
pub static __cilkrts_nproc: AtomicU32 = AtomicU32::new(1);

/// The random coefficient of each spawn depth, which inlined code indexes unchecked.
#[unsafe(no_mangle)]
pub static __pedigree_dprng_m_array: AtomicPtr<u64> = AtomicPtr::new(ptr::null_mut());

#[unsafe(no_mangle)]
static __cilkrts_stack_frame_align: usize = align_of::<StackFrame>();

/// Recompiled code may make a spawn a plain call when `tail - exc`, in bytes, is at least this.
///
/// Its name has the version of the inline steps. All code that uses them refers to it, and the loader binds
/// data at once, so code with another version fails to load.
#[unsafe(no_mangle)]
#[unsafe(link_section = ".data.caracal_threshold")]
pub static caracal_v4_hide_from: AtomicIsize = AtomicIsize::new(0);

/// Scopes that a compiler without the keywords has built refer to this, which the survey sees. It is set if they
/// are tied to their threads.
#[unsafe(no_mangle)]
pub static caracal_rt_plain_scopes: AtomicBool = AtomicBool::new(false);

#[repr(C, align(1024))]
pub(super) struct Aligned<T>(pub T);

/// A worker that `choice` may rewrite with another layout.
#[repr(transparent)]
pub(super) struct Rewritable(UnsafeCell<Worker>);

// SAFETY: the fields that change are atomic in both layouts.
unsafe impl Sync for Rewritable {}

impl Rewritable {
    pub const fn get(&self) -> *mut Worker {
        self.0.get()
    }
}

/// The worker that programs see on every thread that the library has not registered.
///
/// 2.0 code that the library has not heard of can run on it up to its first pop. That code takes the
/// table for its deque, and the extension for its list of frames.
pub(super) static EXTERNAL: Aligned<Rewritable> = Aligned(Rewritable(UnsafeCell::new(Worker {
    extension: AtomicPtr::new(ptr::from_ref(&NO_FRAME).cast_mut().cast()),
    ..Worker::new(0, &EXTERNAL_TABLE.table, &NO_EXCEPTIONS)
})));
/// The one that the library sees there.
pub(super) static UNREGISTERED: Worker = Worker::new(0, &UNREGISTERED_TABLE, &NO_EXCEPTIONS);
pub(super) static EXTERNAL_HEADER: Aligned<FiberHeader> =
    Aligned(FiberHeader::new(EXTERNAL.0.get(), &NO_FRAME));
static UNREGISTERED_TABLE: Table = Table::new(0, ptr::null());
static EXTERNAL_TABLE: TableWithRoom = TableWithRoom {
    below: [const { AtomicUsize::new(0) }; _],
    table: Table::new(0, ptr::null()),
    above: [const { AtomicUsize::new(0) }; _],
};

/// All zeroes, so it takes no memory until something pushes there.
#[repr(C)]
struct TableWithRoom {
    /// Racing pops can overshoot by one for each thread.
    below: [AtomicUsize; 1 << 9],
    table: Table,
    /// More spawns than 2.0 can nest on a stack of 8 MiB.
    above: [AtomicUsize; 1 << 16],
}

/// Ends a list of frames. 2.1's helpers write through that link, so it cannot be null.
pub(super) static NO_FRAME: StackFrame = StackFrame::blank();

/// The state of a thread that has no C++ runtime, or whose state the library has not looked for.
pub static NO_EXCEPTIONS: ExceptionState =
    ExceptionState { caught: AtomicUsize::new(0), uncaught: AtomicU32::new(0) };

// A symbol in `.tdata` is thread-local, and rustc exports these like any other, with any linker.
// Rust does not know that they are thread-local: only `arch` may touch them, from assembly.

#[unsafe(no_mangle)]
#[unsafe(link_section = ".tdata")]
static mut __cilkrts_tls_worker: *const Worker = EXTERNAL.0.get();

// The library's own word for the same, since 2.0 needs null in that one outside regions.
core::arch::global_asm!(
    ".pushsection .tdata, \"awT\", @progbits",
    ".balign 8",
    ".globl caracal_own_worker",
    ".hidden caracal_own_worker",
    ".type caracal_own_worker, @object",
    "caracal_own_worker: .quad {}",
    ".popsection",
    sym UNREGISTERED,
);

#[unsafe(no_mangle)]
#[unsafe(link_section = ".tdata")]
static mut __cilkrts_current_fh: *const FiberHeader = &EXTERNAL_HEADER.0;

// A 4.0 program must get past the loader to be told what is wrong with it.

#[unsafe(no_mangle)]
#[unsafe(link_section = ".tdata")]
static mut __cilkrts_tls: [usize; 2] = [0; 2];

#[unsafe(no_mangle)]
static mut __cilkrts_status: [u8; 2] = [1, 0];
