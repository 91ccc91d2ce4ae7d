//! Threads: starting and joining ours, and learning about the program's.

use crate::arch::weak_symbols;
use crate::sync::unnoticed;
use core::ffi::{CStr, c_void};
use core::mem::{MaybeUninit, transmute};
use core::ops::Range;
use core::ptr;
use std::fs::File;
use std::io::{Read, Write};

/// A thread that has not been joined.
pub struct Thread(libc::pthread_t);

impl Thread {
    /// # Safety
    /// `routine` is a start routine that takes `argument`, and nothing else uses `stack` until the
    /// thread has been joined.
    pub unsafe fn start(
        stack: &Range<usize>,
        routine: unsafe extern "C" fn(),
        argument: *mut c_void,
    ) -> Option<Thread> {
        let mut attributes = MaybeUninit::uninit();
        // SAFETY: as above.
        unsafe {
            libc::pthread_attr_init(attributes.as_mut_ptr());
            libc::pthread_attr_setstack(
                attributes.as_mut_ptr(),
                stack.start as *mut _,
                stack.len(),
            );
            let routine = transmute::<unsafe extern "C" fn(), extern "C" fn(_) -> _>(routine);
            let thread = Thread::create(attributes.as_ptr(), routine, argument);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
            thread
        }
    }

    /// # Safety
    /// As for `pthread_create`.
    unsafe fn create(
        attributes: *const libc::pthread_attr_t,
        routine: extern "C" fn(*mut c_void) -> *mut c_void,
        argument: *mut c_void,
    ) -> Option<Thread> {
        let mut thread = 0;
        // SAFETY: as above.
        let error = unsafe { libc::pthread_create(&mut thread, attributes, routine, argument) };
        (error == 0).then_some(Thread(thread))
    }

    /// Calls `hurry` again and again until the thread has ended.
    pub fn join(self, mut hurry: impl FnMut()) {
        // SAFETY: the thread is ours, and is joined once.
        while unsafe { libc::pthread_tryjoin_np(self.0, ptr::null_mut()) } == libc::EBUSY {
            hurry();
        }
    }
}

/// The kernel's number for the calling thread.
pub fn own_id() -> u32 {
    nix::unistd::gettid().as_raw() as u32
}

/// Whether that thread is blocked on a futex, as it is for a lock, a condition or a join. False without
/// `/proc`. The file begins with the number of the system call that the thread is blocked in.
pub fn awaits_another(id: u32) -> bool {
    let (mut path, mut text) = ([0u8; 40], [0u8; 8]);
    let _ = write!(&mut path[..], "/proc/self/task/{id}/syscall");
    let mut call = || {
        let path = CStr::from_bytes_until_nul(&path).ok()?.to_str().ok()?;
        File::open(path).ok()?.read_exact(&mut text).ok()?;
        str::from_utf8(&text).ok()?.split(' ').next()?.parse().ok()
    };
    unnoticed(&mut call) == Some(libc::SYS_futex)
}

weak_symbols! {
    fn single_threaded() -> ["__libc_single_threaded"]
}

/// False if glibc cannot tell.
#[inline]
pub fn is_single_threaded() -> bool {
    // SAFETY: it is a `char`, which is written only while there is one thread.
    unsafe { (single_threaded()[0] as *const u8).as_ref() }.is_some_and(|&it| it != 0)
}

/// Names the calling thread for `top` and debuggers.
pub fn set_name(name: core::fmt::Arguments) {
    let mut text = [0u8; 16];
    let _ = (&mut text[..15]).write_fmt(name);
    // SAFETY: the name ends in a null byte.
    unsafe { libc::prctl(libc::PR_SET_NAME, text.as_ptr()) };
}

weak_symbols! {
    /// From `companions/threads.c`, in `libopencilk.so.1`.
    fn own_room() -> ["caracal_own_room"]
}

weak_symbols! {
    /// From `companions/threads.c` too.
    fn own_creator() -> ["caracal_own_pthread_create"]
}

/// Whether programs call this library's `pthread_create`. They do not if it came by `dlopen`.
pub fn is_creation_wrapped() -> bool {
    libc::pthread_create as *const () as usize == own_creator()[0]
}

/// The calling thread's stack, with any room that was kept below it. Empty if glibc cannot tell, as for the main thread without `/proc`.
pub fn own_stack() -> Range<usize> {
    let (mut attributes, mut start, mut len) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: the attributes are used only once they are initialised.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut len);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    // SAFETY: that is its signature.
    let room: Option<extern "C" fn() -> usize> = unsafe { transmute(own_room()[0]) };
    start as usize - room.filter(|_| len != 0).map_or(0, |room| room())..start as usize + len
}

/// A function that runs on each thread that has asked for it, as that thread ends.
#[derive(Clone, Copy)]
pub struct ExitHook(libc::pthread_key_t);

impl ExitHook {
    pub fn new(hook: extern "C" fn(*mut c_void)) -> Option<ExitHook> {
        let mut key = 0;
        // SAFETY: the library is never unloaded, so the function stays valid.
        (unsafe { libc::pthread_key_create(&mut key, Some(hook)) } == 0).then_some(ExitHook(key))
    }

    pub fn is_set(self) -> bool {
        // SAFETY: the key exists.
        !unsafe { libc::pthread_getspecific(self.0) }.is_null()
    }

    /// For the calling thread. False if memory is short.
    pub fn set(self, is_wanted: bool) -> bool {
        // SAFETY: the key exists. Its destructor runs only if the value is not null.
        unsafe { libc::pthread_setspecific(self.0, ptr::without_provenance(is_wanted.into())) == 0 }
    }
}
