//! The calls with which source for Intel Cilk Plus steers its runtime.

use crate::abi::choice;
use crate::lifecycle;
use crate::sched::Worker;
use crate::sched::threads::pool;
use crate::settings::{self, MAX_STACK, MAX_WORKERS, MIN_STACK, Quantity};
use crate::sync::keeping_errno;
use core::ffi::{CStr, c_char, c_int};

/// `enum __cilkrts_set_param_status`, less its 0 for success.
enum Refusal {
    Unimplemented = 1,
    OutOfRange = 2,
    Invalid = 3,
    Late = 4,
}

/// Reads a number that is either 0, for the default, or from `least` to `most`.
fn number(quantity: Quantity, text: &str, least: u64, most: u64) -> Result<u64, Refusal> {
    let magnitude = text.strip_prefix('-');
    match quantity.parse(magnitude.unwrap_or(text)).ok_or(Refusal::Invalid)? {
        0 => Ok(0),
        number if magnitude.is_none() && (least..=most).contains(&number) => Ok(number),
        _ => Err(Refusal::OutOfRange),
    }
}

fn set(name: &str, value: &str) -> Result<(), Refusal> {
    let is_in_time = match name.replace(['_', '-'], " ").as_str() {
        "nworkers" => match number(Quantity::Count, value, 1, MAX_WORKERS.into())? {
            0 => pool::resize(settings::default_workers(), true),
            workers => pool::resize(workers as u32, true),
        },
        "stack size" => {
            settings::raise_stack_size(
                number(Quantity::Bytes, value, MIN_STACK, MAX_STACK)? as usize
            )
        }
        "force reduce" if !settings::as_switch(value).ok_or(Refusal::Invalid)? => true,
        _ => return Err(Refusal::Unimplemented),
    };
    is_in_time.then_some(()).ok_or(Refusal::Late)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cilkrts_set_param(name: *const c_char, value: *const c_char) -> c_int {
    if name.is_null() || value.is_null() {
        return Refusal::Invalid as c_int;
    }
    lifecycle::start();
    keeping_errno(|| {
        let [name, value] = [name, value].map(|text| {
            // SAFETY: the program passes strings.
            let typed = unsafe { CStr::from_ptr(text) }.to_string_lossy();
            settings::tidy(&typed).to_ascii_lowercase()
        });
        set(&name, &value).map_or_else(|refusal| refusal as c_int, |()| 0)
    })
}

#[unsafe(no_mangle)]
extern "C" fn __cilkrts_init() {
    lifecycle::start();
    // Workers need a layout, and under 2.0's a registered thread would not announce its next entry.
    // The pool ends with the last registered thread, so there has to be one.
    if choice::is_later() && Worker::current().or_else(lifecycle::register_thread).is_some() {
        pool::ensure_started();
    }
}

#[unsafe(no_mangle)]
extern "C" fn __cilkrts_end_cilk() {
    keeping_errno(pool::stop_between_regions);
}

/// Programs size arrays by this and index them by worker number.
#[unsafe(no_mangle)]
extern "C" fn __cilkrts_get_total_workers() -> c_int {
    super::api::__cilkrts_get_nworkers() as c_int
}
