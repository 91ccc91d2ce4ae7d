//! Everything that the library says goes through here, as one line that starts `caracal:`.

use core::fmt::Arguments;
use std::io::{Cursor, Write};

/// Writes a line to standard error without allocating or locking, so a signal handler may call it.
pub fn line(message: Arguments) {
    let mut buffer = [0; 1024];
    let mut text = Cursor::new(&mut buffer[..1023]);
    // A message that does not fit is cut short.
    let _ = write!(text, "caracal: {message}");
    let end = text.position() as usize;
    buffer[end] = b'\n';
    // SAFETY: the buffer holds `end + 1` bytes.
    unsafe { libc::write(libc::STDERR_FILENO, buffer.as_ptr().cast(), end + 1) };
}

/// Ends a program that cannot start, without running any more of its code.
#[cold]
pub fn refuse(message: Arguments) -> ! {
    line(message);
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
