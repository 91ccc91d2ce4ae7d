//! The start and the end of a checked process.

use crate::loaded;
use crate::report::{self, Gap, Log};
use crate::shared::{Shared, shared};
use crate::thread::{self, unwatched};
use std::cell::RefCell;
use std::ffi::{CStr, c_int, c_void};
use std::ptr;
use std::sync::MutexGuard;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

/// The status of a run that had a race and would otherwise succeed. It is ThreadSanitizer's too.
const RACY: c_int = 66;

unsafe extern "C" {
    fn on_exit(function: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

static PROCESS: AtomicU32 = AtomicU32::new(0);
static IS_CHILD: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn() = start;

/// The first definition in the process.
pub fn lookup<T>(symbol: &CStr) -> *mut T {
    // SAFETY: the name is a string.
    unsafe { libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr()).cast() }
}

extern "C" fn start() {
    unwatched(|| {
        PROCESS.store(std::process::id(), Relaxed);
        report::log().begin();
        // SAFETY: each has the type that its library gives it.
        unsafe {
            // Otherwise the C++ library counts references with plain accesses.
            if let Some(is_single) = lookup::<u8>(c"__libc_single_threaded").as_mut() {
                *is_single = 0;
            }
            // Cilk code that is not checked may call code that is, which must stay on its thread.
            type SetWorkers = Option<unsafe extern "C" fn(u32)>;
            if let Some(set) = std::mem::transmute::<*mut (), SetWorkers>(lookup(
                c"__cilkrts_internal_set_nworkers",
            )) {
                set(1);
            }
            libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(in_child));
            on_exit(at_exit, ptr::null_mut());
        }
        enlarge_stack();
        refuse_unless_first();
    });
}

/// All of a checked run is on one stack, and its frames are larger. Linux leaves the first thread's at
/// least 128 MB to grow in.
fn enlarge_stack() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both take such a structure.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_STACK, &mut limit) == 0 {
            limit.rlim_cur = limit.rlim_cur.max(limit.rlim_max.min(120 << 20));
            libc::setrlimit(libc::RLIMIT_STACK, &limit);
        }
    }
}

/// The models work only if this library comes before the C library, and nothing else replaces its heap.
fn refuse_unless_first() {
    let objects = loaded::objects();
    let position = |address| objects.iter().position(|object| object.span.contains(&address));
    let c_library = position(lookup::<()>(c"gnu_get_libc_version").addr());
    let allocator = position(lookup::<()>(c"malloc_usable_size").addr());
    if let Some(other) = allocator.filter(|_| allocator != c_library) {
        let path = objects[other].path.display();
        report::fatal(&format!(
            "-fsanitize=cilk needs the C library's allocator; leave out that of {path}"
        ));
    }
    if position(loaded::own_code()) > c_library {
        let own =
            loaded::object_at(loaded::own_code()).map(|object| object.path).unwrap_or_default();
        report::fatal(&format!(
            "a library was built with -fsanitize=cilk, but the program was not linked with it; \
             link it so, or run it with LD_PRELOAD={}",
            own.display()
        ));
    }
}

type Guards = (MutexGuard<'static, Log>, MutexGuard<'static, Shared>);

thread_local! {
    static HELD_FOR_FORK: RefCell<std::mem::ManuallyDrop<Option<Guards>>> =
        const { RefCell::new(std::mem::ManuallyDrop::new(None)) };
}

// These are registered before the program's, so no other handler runs between them.
extern "C" fn before_fork() {
    unwatched(|| HELD_FOR_FORK.with_borrow_mut(|held| **held = Some((report::log(), shared()))));
}

extern "C" fn after_fork() {
    HELD_FOR_FORK.with_borrow_mut(|held| **held = None);
}

extern "C" fn in_child() {
    after_fork();
    IS_CHILD.store(true, Relaxed);
    PROCESS.store(std::process::id(), Relaxed);
    unwatched(|| report::log().begin_child());
}

/// For a way out that runs no handlers. A child process mostly takes it, and then speaks only of races.
/// The child of a `vfork` shares this memory, but not the races.
pub fn owes_summary() -> bool {
    PROCESS.load(Relaxed) == std::process::id()
        && (!IS_CHILD.load(Relaxed) || unwatched(|| report::log().has_races()))
}

/// A short loop that is not checked calls nothing, but it looks at the runtime's flag for pedigrees.
fn has_unchecked_loops(object: &loaded::Object) -> bool {
    let name = object.path.file_name().unwrap_or_default();
    !name.as_encoded_bytes().starts_with(b"libopencilk") && object.names(b"__cilkrts_use_extension")
}

/// Prints the summary, and gives the status to end with.
pub fn finish(status: c_int) -> c_int {
    thread::with(thread::Thread::finish);
    unwatched(|| {
        // SAFETY: the runtime's flag is a byte.
        if unsafe { lookup::<u8>(c"__cilkrts_use_extension").as_ref() }
            .is_some_and(|flag| *flag != 0)
        {
            report::gap(Gap::Pedigrees, None);
        }
        if !thread::has_any_started() {
            report::gap(Gap::NothingChecked, None);
        }
        for object in loaded::objects().iter().filter(|object| has_unchecked_loops(object)) {
            let path = object.path.canonicalize().unwrap_or_else(|_| object.path.clone());
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            report::gap(Gap::UncheckedLoops(name.into()), None);
        }
        let mut log = report::log();
        log.summarise();
        if status & 0xff == 0 && log.has_races() { RACY } else { status }
    })
}

/// This was registered before the program started, so it runs after its handlers and destructors.
extern "C" fn at_exit(status: c_int, _: *mut c_void) {
    // SAFETY: the C library would flush the streams and end the process next. It allows a handler to
    // call `exit`, and then goes on with the handlers that are left.
    unsafe {
        libc::fflush(ptr::null_mut());
        let own = finish(status);
        if own != status {
            libc::exit(own);
        }
    }
}
