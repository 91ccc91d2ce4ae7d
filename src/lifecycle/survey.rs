//! What the loaded objects need of the library: above all, which layout.
//!
//! They are looked at when we are loaded, as each later object is initialised (`exports/loading.rs`),
//! and at the first region. An object that none of those finds is *unheard of*. If its layout is not
//! the process's, its code soon pops with the wrong arguments or faults, and both look again.

use super::thread_locals::{self, PLAIN_SCOPES};
use crate::abi::choice;
use crate::abi::objects::{self, Object};
use crate::os::thread;
use crate::sched::process;
use crate::sched::region::external;
use crate::sched::strand::number;
use crate::sync::{AtomicBool, AtomicU64, Relaxed};
use crate::{report, sched, stack};
use caracal_common::release::{self, Release};
use std::sync::OnceLock;

static TESTS_ENTRY_FLAG: AtomicBool = AtomicBool::new(false);

/// Whether such an object reads worker numbers without a call.
static READS_NUMBERS: AtomicBool = AtomicBool::new(false);

/// What `objects::loads` gave at the latest survey.
static SURVEYED: AtomicU64 = AtomicU64::new(0);

/// The first object that had Cilk code, which settles the layout even after it has been closed.
static FIRST: OnceLock<(Release, String)> = OnceLock::new();

/// Whether an object has the steps of OpenCilk 2.1 or 3.0, whose entries can be unannounced.
pub fn tests_entry_flag() -> bool {
    TESTS_ENTRY_FLAG.load(Relaxed)
}

/// Says whether any object has had Cilk code. Ends the process if one is from a release that cannot
/// run here, which would load without complaint.
///
/// Reading every library's names would slow every start. So of the objects that were there at the
/// first survey, only those that link to a Cilk runtime are read.
pub fn run() -> bool {
    match (objects::loads(), SURVEYED.load(Relaxed)) {
        (Some(loads), surveyed) if loads <= surveyed => {}
        (loads, 0) => survey(loads, 0),
        (loads, surveyed) => survey(loads, loads.map_or(u64::MAX, |loads| loads - surveyed)),
    }
    FIRST.get().is_some()
}

/// The same, reading every object. It allocates only for the first that has Cilk code.
pub fn run_on_all() {
    survey(objects::loads(), u64::MAX);
}

/// The loader adds to the end of its list, so the `added` newest objects are among the last so many.
fn survey(loads: Option<u64>, added: u64) {
    let (mut count, mut thread_locals) = (0u64, 0);
    objects::for_each(|object| {
        count += 1;
        thread_locals += object.thread_local_bytes();
        if object.needs_executable_stack() {
            stack::make_executable();
        }
    });
    process::note_thread_locals(thread_locals);
    let mut older = 0..count.saturating_sub(added);
    objects::for_each(|object| {
        let is_new = older.next().is_none();
        if object.links_to_runtime() || is_new && object.is_underlinked() {
            look_at(&object);
        }
    });
    if READS_NUMBERS.load(Relaxed) {
        prepare_for_callers();
    }
    match FIRST.get() {
        // Its older threads use the external deque before any region has opened.
        Some((Release::V2_0, _)) if choice::choose_2_0() => external::reset(),
        Some((Release::V2_0, _)) => {}
        Some(_) => choice::choose_later(),
        None => {}
    }
    SURVEYED.fetch_max(loads.unwrap_or(0), Relaxed);
}

fn look_at(object: &Object) {
    let has_lookups = object.names("__cilkrts_insert_new_view");
    if has_lookups {
        process::expect_reducers();
    }
    if object.names(PLAIN_SCOPES) && !sched::are_scopes_tied() {
        if thread_locals::are_reached_by_scopes() {
            sched::tie_scopes();
        } else if !sched::are_frames_pinned() && thread_locals::are_in_use() {
            sched::pin_frames();
        }
    }
    // Code that only looks a reducer up has a layout too, and one file can have two kinds of code.
    let tests_flag = object.names("__cilkrts_need_to_cilkify");
    let is_recompiled = object.names("caracal_v4_hide_from");
    let releases = [
        Release::of(|name| object.names(name)),
        tests_flag.then_some(Release::V2_1Or3_0),
        is_recompiled.then_some(Release::Recompiled),
    ];
    releases.into_iter().flatten().for_each(|release| admit(object, release));
    TESTS_ENTRY_FLAG.fetch_or(tests_flag, Relaxed);
    // OpenCilk's steps need the thread's worker only for a lookup, or for its number.
    if tests_flag && !has_lookups && !is_recompiled && object.names("__cilkrts_tls_worker") {
        READS_NUMBERS.store(true, Relaxed);
    }
}

/// For a program that reads worker numbers without a call. Our `pthread_create` tells when it does start
/// a thread, but glibc's `thrd_create` does not call that.
fn prepare_for_callers() {
    let starts_unseen = can_start_threads(&["thrd_create"]);
    if starts_unseen || can_start_threads(&["pthread_create", "_M_start_thread"]) {
        number::make_eager();
        if starts_unseen || !thread::is_creation_wrapped() {
            number::expect_callers();
        }
    }
}

/// Whether the program may get a second caller by one of those functions. The languages' libraries start
/// threads only for others, and an allocator's run no Cilk code.
fn can_start_threads(starters: &[&str]) -> bool {
    const PASSED_OVER: [&str; 7] =
        ["libc.so", "libpthread.so", "libgcc_s.", "libstdc++.", "libc++.", "libopencilk", "malloc"];

    objects::any(|object| {
        let file = object.file_name();
        let is = |name: &&str| file.windows(name.len()).any(|part| part == name.as_bytes());
        !object.is_ours()
            && !PASSED_OVER.iter().any(is)
            && starters.iter().any(|name| object.has_string(name.as_bytes()))
    })
}

fn admit(object: &Object, release: Release) {
    let name = || match object.path().to_string_lossy() {
        path if path.is_empty() => std::env::current_exe()
            .map_or("this program".into(), |it| it.display().to_string().into()),
        path => path,
    };
    if !release.is_supported() {
        report::refuse(format_args!(
            "{} was built by {}, which this runtime cannot run; {}",
            name(),
            release.name(),
            release::REMEDY,
        ));
    }
    let (first, first_name) = FIRST.get_or_init(|| (release, name().into_owned()));
    if !release.mixes_with(*first) {
        report::refuse(format_args!(
            "{} was built by {} and {first_name} by {}, which cannot share a process; {}",
            name(),
            release.name(),
            first.name(),
            release::MIXING_REMEDY,
        ));
    }
}
