//! A view: its memory, and the functions that begin and end it.

use crate::{report, stack};

pub type Identity = unsafe extern "C" fn(view: usize);
pub type Reduce = unsafe extern "C" fn(left: usize, right: usize);

/// The alignment that OpenCilk documents for views. It also keeps two workers' views off one line.
const LINE: usize = 64;
const MAX_ALIGN: usize = 1 << 16;

/// How a view is allocated: its size, a multiple of [`LINE`], plus the logarithm of its alignment.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Shape(usize);

impl Shape {
    /// The view is the reducer itself, and the program owns its memory.
    pub(super) const KEY: Shape = Shape(0);
    /// One cache line, as nearly all views are. Tables keep these for reuse.
    pub(super) const LINE: Shape = Shape(LINE | LINE.ilog2() as usize);

    /// Programs do not pass a type's alignment, but it divides both the type's size and the address
    /// of the reducer, which has that type.
    #[inline]
    pub fn of(key: usize, size: usize) -> Shape {
        if size <= LINE {
            return Shape::LINE;
        }
        let log_align = (key | size | MAX_ALIGN).trailing_zeros().max(LINE.ilog2());
        Shape(size.next_multiple_of(LINE) | log_align as usize)
    }

    /// `aligned_alloc` would leave a useless fragment beside each line. So a line is cut from a plain block,
    /// and the byte after it says how far in. Memcheck would take such a block for lost.
    fn is_cut(self) -> bool {
        self == Shape::LINE && !stack::under_valgrind()
    }

    pub(super) fn allocate(self) -> usize {
        // SAFETY: the size is a multiple of the alignment, which is a power of two.
        let block = unsafe {
            match self.is_cut() {
                true => libc::malloc(2 * LINE - 8),
                false => libc::aligned_alloc(1 << (self.0 % LINE), self.0 / LINE * LINE),
            }
        };
        if block.is_null() {
            report::out_of_memory("a reducer view");
        }
        let view = (block as usize).next_multiple_of(LINE);
        if self.is_cut() {
            // SAFETY: `malloc` aligns a block of this size to 16, so the line starts at most 48 bytes in.
            unsafe { *((view + LINE) as *mut u8) = (view - block as usize) as u8 };
        }
        view
    }

    /// # Safety
    /// `view` came from this shape's `allocate`, and nothing uses it any more.
    pub(super) unsafe fn free(self, view: usize) {
        // SAFETY: as above.
        unsafe {
            let offset = if self.is_cut() { *((view + LINE) as *const u8) } else { 0 };
            libc::free((view - usize::from(offset)) as *mut _);
        }
    }
}
