//! `caracal/detail/measure.h` and `cilk/cilkscale.h`. A key is the address of a frame, or of a loop's local.

use crate::sched::process;
use crate::sched::threads::pool;
use crate::sync::{AtomicBool, Relaxed, keeping_errno};
use crate::tools::work_span::{self, Figures, Place, Role, Tool};
use crate::{lifecycle, report};
use core::ffi::{CStr, c_char, c_int, c_uint};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// Makes code that was built for measuring tell of its spawns.
#[unsafe(no_mangle)]
#[allow(non_upper_case_globals)]
pub(super) static caracal_rt_is_measuring: AtomicBool = AtomicBool::new(false);

/// The program supplies the variable's name, by which `caracal inspect` knows that it uses Cilkscale.
#[unsafe(no_mangle)]
unsafe extern "C" fn caracal_rt_measure_start(is_benchmark: c_int, csv_variable: *const c_char) {
    lifecycle::start();
    // SAFETY: the header passes a string.
    let variable = OsStr::from_bytes(unsafe { CStr::from_ptr(csv_variable) }.to_bytes());
    let tool = if is_benchmark == 0 { Tool::WorkSpan } else { Tool::Benchmark };
    let prepare = || {
        let cause = "this program is built to measure work and span";
        let had_several = process::pool_facts().workers > 1;
        let is_confined = pool::confine(cause);
        caracal_rt_is_measuring.store(is_confined, Relaxed);
        if !is_confined {
            report::line(format_args!(
                "cannot start measuring work and span while Cilk code runs; load the measured library earlier"
            ));
        } else if had_several {
            report::line(format_args!("{cause}, so it runs on one worker"));
        }
        is_confined
    };
    keeping_errno(|| work_span::start(tool, variable, || tool == Tool::Benchmark || prepare()));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn caracal_rt_measure_site(key: usize, file: *const c_char, line: c_uint) {
    // SAFETY: the header passes a literal.
    work_span::event(|dag| dag.name_next_spawn(key, unsafe { Place::new(file, line) }));
}

#[unsafe(no_mangle)]
extern "C" fn caracal_rt_measure_spawn(key: usize) {
    work_span::event(|dag| dag.spawn(key));
}

#[unsafe(no_mangle)]
extern "C" fn caracal_rt_measure_return(key: usize) {
    work_span::event(|dag| dag.end_child(key));
}

#[unsafe(no_mangle)]
extern "C" fn caracal_rt_measure_sync(key: usize) {
    work_span::event(|dag| dag.sync(key));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn caracal_rt_measure_loop(
    key: usize,
    file: *const c_char,
    line: c_uint,
    is_invoke: c_int,
) {
    let role = if is_invoke == 0 { Role::Loop } else { Role::Invoke };
    // SAFETY: the header passes a literal.
    work_span::event(|dag| dag.enter(key, unsafe { Place::new(file, line) }, role));
}

#[unsafe(no_mangle)]
extern "C" fn caracal_rt_measure_read() -> Figures {
    work_span::read()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn caracal_rt_measure_dump(figures: Figures, tag: *const c_char) {
    // SAFETY: the program passes a string or null.
    let tag = if tag.is_null() { c"" } else { unsafe { CStr::from_ptr(tag) } };
    work_span::dump(figures, &tag.to_string_lossy());
}

/// Gives the number of bytes that it has put in `text`.
#[unsafe(no_mangle)]
unsafe extern "C" fn caracal_rt_measure_text(
    figures: Figures,
    text: *mut u8,
    room: usize,
) -> usize {
    let made = work_span::text(figures);
    let length = made.len().min(room);
    // SAFETY: the header passes a buffer and its size.
    unsafe { text.copy_from_nonoverlapping(made.as_ptr(), length) };
    length
}
