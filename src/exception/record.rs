//! The C++ runtime's record of an exception, and our copies of one.
//!
//! A thread's *caught* exceptions, those whose handlers are running, form a chain of records, the
//! innermost first. The layouts are those of libstdc++'s `unwind-cxx.h` and libc++abi's
//! `cxa_exception.h`.

use super::object::{_Unwind_DeleteException, Exception, Header, is_cxx};
use crate::report;
use crate::sync::{AtomicU32, AtomicUsize, Relaxed};
use core::mem::offset_of;
use core::ptr::NonNull;

/// `__cxa_exception` or `__cxa_dependent_exception`, aligned on its end.
///
/// | Word of `prefix` | libstdc++ | Its dependent record | libc++abi | Its dependent record |
/// |---|---|---|---|---|
/// | 0 | The count of references | Not part of it | Padding | Padding |
/// | 1 | Padding | Not part of it | The count of references | The object |
/// | 2 | The object's type | The object | The object's type | The object's type |
/// | 3 | Its destructor | Padding | Its destructor | Its destructor |
///
/// Neither library uses the padding. In a copy it holds our *stamp*: the top of the thief's stack.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Record {
    pub prefix: [usize; 6],
    pub next_caught: usize,
    /// The handlers that are running. Negative once it is rethrown from one, and 0 before any.
    pub handlers: i32,
    /// Which handler the search chose.
    pub selector: i32,
    pub cached: [usize; 4],
    pub header: Header,
}

/// How much of a [`Record`] lies before the address by which libstdc++ and libc++abi link it.
const SKIPPED: [usize; 2] = [16, 0];

/// Where the record that a chain links to as `caught` starts, by each library's convention.
pub(super) fn candidates(caught: usize) -> [usize; 2] {
    SKIPPED.map(|skipped| caught.wrapping_sub(skipped))
}

impl Record {
    pub fn is_llvm(&self) -> bool {
        self.header.class.to_be_bytes().starts_with(b"CLNG")
    }

    fn is_dependent(&self) -> bool {
        self.header.class & 1 != 0
    }

    /// For a dependent record.
    fn stamp_word(&self) -> usize {
        if self.is_llvm() { 0 } else { 3 }
    }

    /// Whether `Live::copy` made this record with that stamp.
    pub fn is_copy(&self, stamp: usize) -> bool {
        self.header.cleanup == free_copy as *const () as usize
            && self.prefix[self.stamp_word()] == stamp
    }
}

/// A record that is alive. Only the strand whose chain holds it may change it.
#[derive(Clone, Copy)]
pub(super) struct Live(*mut Record);

impl Live {
    /// `None` at the end of a chain, and for another language's exception, which ends one too.
    ///
    /// # Safety
    /// `caught` is 0 or a link of a chain, and stays alive while the result is used.
    pub unsafe fn at(caught: usize) -> Option<Live> {
        let records = candidates(caught).map(|start| start as *mut Record);
        // SAFETY: both places for the class lie within a record of either library.
        let is_record = |record: &*mut Record| is_cxx(unsafe { (**record).header.class });
        records.into_iter().filter(|_| caught != 0).find(is_record).map(Live)
    }

    /// `None` unless the exception is C++'s.
    pub fn of(exception: Exception) -> Option<Live> {
        let record = exception.address() - offset_of!(Record, header);
        (exception.weight() != 0).then_some(Live(record as *mut Record))
    }

    /// The record's fields as they are now. Those that are not part of it read as 0.
    pub fn read(self) -> Record {
        // SAFETY: the record is alive, and any bytes are a valid `Record`.
        unsafe {
            let mut record: Record = core::mem::zeroed();
            record.header = (*self.0).header;
            let is_whole = record.is_llvm() || !record.is_dependent();
            let skipped = if is_whole { 0 } else { SKIPPED[0] };
            let to = (&raw mut record).cast::<u8>().add(skipped);
            to.copy_from(self.0.cast::<u8>().add(skipped), size_of::<Record>() - skipped);
            record
        }
    }

    /// The address by which a chain links to this record.
    pub fn link(self) -> usize {
        self.0 as usize + SKIPPED[usize::from(self.read().is_llvm())]
    }

    /// This record and those that it links to.
    pub fn chain(self) -> impl Iterator<Item = Live> {
        // SAFETY: a handler that is running keeps those around it running.
        core::iter::successors(Some(self), |record| unsafe { Live::at(record.read().next_caught) })
    }

    pub fn set_next_caught(self, link: usize) {
        // SAFETY: the record is alive, and this strand's.
        unsafe { (*self.0).next_caught = link }
    }

    pub fn set_handlers(self, handlers: i32) {
        // SAFETY: the record is alive, and this strand's.
        unsafe { (*self.0).handlers = handlers }
    }

    /// The record that has the exception object after it, and counts the references to that.
    fn primary(self) -> Live {
        let record = self.read();
        match record.is_dependent() {
            false => self,
            true => Live(
                (record.prefix[if record.is_llvm() { 1 } else { 2 }] as *mut Record)
                    .wrapping_sub(1),
            ),
        }
    }

    fn as_exception(self) -> Exception {
        let header = self.0.wrapping_byte_add(offset_of!(Record, header));
        Exception(NonNull::new(header.cast()).expect("a record is not at address 0"))
    }

    /// A dependent record for the same object, as `std::rethrow_exception` makes, in that many
    /// `handlers`. It holds a reference, so the object lives as long as either record does.
    pub fn copy(self, next_caught: usize, handlers: i32, stamp: usize) -> Live {
        let (primary, mut record) = (self.primary(), self.read());
        record.prefix[if record.is_llvm() { 1 } else { 2 }] = primary.0.wrapping_add(1) as usize;
        record.next_caught = next_caught;
        record.handlers = handlers.max(1);
        record.header = Header {
            class: record.header.class | 1,
            cleanup: free_copy as *const () as usize,
            stop_function: 0,
            handler_sp: stamp,
        };
        record.prefix[record.stamp_word()] = stamp;
        // SAFETY: the count is where the table above says, and both libraries change it atomically.
        // The memory is from `malloc` because libc++abi gives a dependent record to `free`.
        unsafe {
            let words = primary.0.cast::<usize>();
            match record.is_llvm() {
                true => _ = AtomicUsize::from_ptr(words.add(1)).fetch_add(1, Relaxed),
                false => _ = AtomicU32::from_ptr(words.cast()).fetch_add(1, Relaxed),
            }
            let copy = libc::malloc(size_of::<Record>()).cast::<Record>();
            if copy.is_null() {
                report::out_of_memory("an exception");
            }
            copy.write(record);
            Live(copy)
        }
    }

    /// Frees a copy that no chain links to, and with the last reference the object too.
    pub fn free(self) {
        let primary = self.primary();
        // SAFETY: `copy` allocated the record. A primary record's cleanup drops one reference.
        unsafe {
            libc::free(self.0.cast());
            _Unwind_DeleteException(primary.as_exception());
        }
    }
}

extern "C" fn free_copy(_reason: i32, exception: Exception) {
    Live::of(exception).expect("a copy is a C++ exception").free();
}

/// The handlers that the calling thread's innermost exception is in, given its chain.
pub fn handlers_of(caught: usize) -> i32 {
    // SAFETY: the thread's own chain is alive.
    unsafe { Live::at(caught) }.map_or(0, |record| record.read().handlers.abs())
}
