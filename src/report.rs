//! Everything that the library says goes through here, as one line that starts `caracal:`.

use core::fmt::Arguments;
use core::mem::zeroed;
use core::ptr::null_mut;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use core::time::Duration;
use nix::errno::Errno;
use std::io::{self, Cursor, Write};

/// Writes a line to standard error without allocating or locking, so a signal handler may call it.
pub fn line(message: Arguments) {
    let mut buffer = [0; 1024];
    let mut text = Cursor::new(&mut buffer[..1023]);
    // A message that does not fit is cut short.
    let _ = write!(text, "caracal: {message}");
    let end = text.position() as usize;
    buffer[end] = b'\n';
    let errno = Errno::last_raw();
    // There is nowhere to report a failure.
    let _ = without_write_signals(|| {
        // SAFETY: the buffer holds `end + 1` bytes. glibc's `write` is a cancellation point.
        let count = unsafe {
            libc::syscall(libc::SYS_write, libc::STDERR_FILENO, buffer.as_ptr(), end + 1)
        };
        Ok(Errno::result(count).map(drop)?)
    });
    Errno::set_raw(errno);
}

/// Runs `write` so that a closed pipe or `ulimit -f` is only an error. Each also sends the writing
/// thread a signal, which would end the program or run a handler that is meant for its own writes.
pub fn without_write_signals(write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    const SIGNALS: [(i32, i32); 2] = [(libc::EPIPE, libc::SIGPIPE), (libc::EFBIG, libc::SIGXFSZ)];
    // SAFETY: every pointer is to a local of the right type, or is a null that the call allows.
    unsafe {
        let [mut set, mut mask, mut pending]: [libc::sigset_t; 3] = zeroed();
        libc::sigemptyset(&mut set);
        for (_, signal) in SIGNALS {
            libc::sigaddset(&mut set, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &set, &mut mask);
        libc::sigpending(&mut pending);
        let result = write();
        let code = result.as_ref().err().and_then(io::Error::raw_os_error);
        for (error, signal) in SIGNALS {
            // A signal that was already pending is the program's.
            if code == Some(error) && libc::sigismember(&pending, signal) == 0 {
                libc::sigemptyset(&mut set);
                libc::sigaddset(&mut set, signal);
                // With no time to wait, it polls. In glibc it is only the system call.
                libc::sigtimedwait(&set, null_mut(), &zeroed());
            }
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &mask, null_mut());
        result
    }
}

/// Ends a program that cannot start, without running any more of its code.
#[cold]
pub fn refuse(message: Arguments) -> ! {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    // Several threads may find the same fault. The first speaks, and the others give it time.
    match HAS_BEGUN.swap(true, Relaxed) {
        false => line(message),
        true => std::thread::sleep(Duration::from_secs(5)),
    }
    // SAFETY: `_exit` has no precondition.
    unsafe { libc::_exit(1) }
}

/// Ends a program that cannot go on, in a way that a debugger or a core dump catches.
#[cold]
pub fn fatal(message: Arguments) -> ! {
    line(message);
    std::process::abort()
}

#[cold]
pub fn out_of_memory(what: &str) -> ! {
    fatal(format_args!(
        "out of memory for {what}; raise the memory limit (ulimit -v) or lower CILK_NWORKERS"
    ))
}
