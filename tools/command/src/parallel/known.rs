//! Functions that we know by name.

use iced_x86::Register::{self, R8, RCX, RDI, RDX, RSI};

/// A function's part in Cilk's protocol.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Step {
    /// Enters or leaves a region, or leaves a stack. These follow a save, as a spawn does.
    Switch,
    Sync,
    /// The slow path of a pop. Only a spawned child calls it.
    Pop,
    /// A spawn in a tied scope.
    Tie,
}

pub fn step(name: &str) -> Option<Step> {
    match name {
        "__cilkrts_internal_invoke_cilkified_root"
        | "__cilkrts_internal_exit_cilkified_root"
        | "__cilkrts_cleanup_fiber" => Some(Step::Switch),
        "__cilkrts_sync" => Some(Step::Sync),
        "Cilk_exception_handler" | "__cilkrts_exception_handler" => Some(Step::Pop),
        "caracal_rt_plan_spawn" => Some(Step::Tie),
        _ => None,
    }
}

/// How a library function calls the function that it is given.
#[derive(Clone, Copy, PartialEq)]
pub enum Callback {
    Once,
    Repeatedly,
    OnNewThread,
    OnManyThreads,
}

/// The register that holds the function, if there is one: `std::thread` makes a virtual call.
pub fn callback(name: &str) -> Option<(Option<Register>, Callback)> {
    let (register, how) = match name {
        "__libc_start_main" => (RDI, Callback::Once),
        "pthread_once" | "call_once" => (RSI, Callback::Once),
        "qsort" | "qsort_r" => (RCX, Callback::Repeatedly),
        "bsearch" | "lfind" | "lsearch" => (R8, Callback::Repeatedly),
        "pthread_create" => (RDX, Callback::OnNewThread),
        "thrd_create" => (RSI, Callback::OnNewThread),
        "__kmpc_fork_call" | "__kmpc_fork_teams" => (RDX, Callback::OnManyThreads),
        "GOMP_task" | "GOMP_taskloop" | "__cilkrts_cilk_for_32" | "__cilkrts_cilk_for_64" => {
            (RDI, Callback::OnManyThreads)
        }
        "GOMP_parallel_end" => return None,
        _ if name.starts_with("GOMP_parallel") => (RDI, Callback::OnManyThreads),
        _ if name.starts_with("_ZNSt6thread15_M_start_thread") || name.starts_with("_ZN3tbb") => {
            return Some((None, Callback::OnManyThreads));
        }
        _ => return None,
    };
    Some((Some(register), how))
}

/// Whether this runs a piece of a parallel loop's iterations, for `caracal cc` or the C header.
pub fn is_loop_body(name: &str) -> bool {
    let mut suffixes = name.rsplit('.').skip_while(|it| it.parse::<u32>().is_ok());
    suffixes.next().is_some_and(|last| last == "cilk_for" || last.ends_with("_caracal_piece"))
}

/// Whether this divides such a loop. It calls nothing through a pointer but the loop's body.
pub fn is_splitter(name: &str) -> bool {
    name.starts_with("_cilk_for.split") || name.starts_with("caracal_split_caracal_")
}

/// Whether this is a scope of the C++ header's loop. It spawns only itself, through a pointer.
pub fn is_cxx_splitter(name: &str) -> bool {
    name.starts_with("_ZZN7caracal6detail5split")
}

/// For a demangled name: whether it is reserved for the implementation, or is its start-up code's.
pub fn is_support(name: &str) -> bool {
    name.starts_with('_')
        || name.starts_with("Cilk_")
        || ["caracal", "deregister_tm_clones", "register_tm_clones", "frame_dummy"].contains(&name)
        || ["operator new", "operator delete"].iter().any(|it| name.starts_with(it))
}

/// Whether we know which functions of this shared library are unsafe in parallel code.
pub fn is_system_library(file: &[u8]) -> bool {
    let names = ["libc.so", "libm.so", "libpthread.so", "libdl.so", "librt.so", "libstdc++.so"];
    names.iter().any(|name| file.starts_with(name.as_bytes()))
}

pub fn never_returns(name: &str) -> bool {
    const NAMES: &str = "abort exit _exit _Exit quick_exit pthread_exit longjmp siglongjmp \
        __assert_fail __stack_chk_fail __cxa_throw __cxa_rethrow _Unwind_Resume _ZSt9terminatev \
        __clang_call_terminate __cilkrts_sync";
    NAMES.split(' ').any(|it| it == name) || (name.starts_with("_ZSt") && name.contains("__throw_"))
}

/// Names, and what to do about them. All keep state or a result that every thread shares.
const HAZARDS: &[(&str, &str)] = &[
    (
        "rand srand random srandom initstate setstate",
        "all workers share one generator behind a lock, so it is slow and its results vary from \
         run to run: use __cilkrts_get_dprand, or rand_r with a seed for each task",
    ),
    (
        "drand48 lrand48 mrand48 srand48 seed48 lcong48",
        "all workers race on one generator: use __cilkrts_get_dprand, or drand48_r",
    ),
    ("strtok", "all workers race on its position in the string: use strtok_r"),
    (
        "asctime ctime gmtime localtime getdate getlogin ttyname ptsname crypt ecvt fcvt tmpnam \
         getpwnam getpwuid getpwent getgrnam getgrgid getgrent",
        "all workers share the buffer that holds its result: use the version that ends in _r",
    ),
    (
        "gethostbyname gethostbyname2 gethostbyaddr getservbyname getservbyport",
        "all workers share the buffer that holds its result: use getaddrinfo or getnameinfo",
    ),
    ("hcreate hsearch hdestroy", "all workers race on one table: use the version that ends in _r"),
    ("lgamma lgammaf lgammal", "all workers race on signgam: use the version that ends in _r"),
    (
        "mblen mbtowc wctomb",
        "all workers race on its shift state: use mbrlen, mbrtowc or wcrtomb with an mbstate_t",
    ),
    (
        "setenv unsetenv putenv clearenv setlocale getopt getopt_long",
        "it changes state that other workers read without a lock: call it before the first spawn",
    ),
];

pub fn hazard(name: &str) -> Option<&'static str> {
    HAZARDS.iter().find(|(names, _)| names.split(' ').any(|it| it == name)).map(|it| it.1)
}

pub fn is_known(name: &str) -> bool {
    step(name).is_some() || callback(name).is_some() || hazard(name).is_some()
}
