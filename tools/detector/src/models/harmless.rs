//! Functions that take a pointer and need no model.

/// They take only a `FILE`, a handle or a thing that is made for threads to share.
const NAMES: &str = "flockfile funlockfile malloc_usable_size atexit __assert_fail __dynamic_cast __tls_get_addr \
    pthread_setspecific pthread_key_create longjmp _longjmp siglongjmp bsearch";

const PREFIXES: &[&str] = &[
    "__cilkrts_",
    "caracal_",
    "pthread_mutexattr_",
    "pthread_cond_",
    // Exceptions, whose objects belong to one strand.
    "__cxa_",
    "_Unwind_",
    "_ZNSt15__exception_ptr",
    "_ZSt17current_exception",
    "_ZSt17rethrow_exception",
    "_ZNSt9exception",
    "_ZNSt9bad_alloc",
    // The forms of `delete`, which go on to `free`, and `std::allocator`, which is empty.
    "_Zdl",
    "_Zda",
    "_ZNSaI",
    // Locales, which only an assignment changes.
    "_ZNSt6locale",
    "_ZNKSt5ctypeIc",
    "_ZSt9use_facet",
    "_ZNKSt9basic_iosIcSt11char_traitsIcEE5widen",
];

/// The standard exceptions, and the parts of a stream, whose constructors and destructors come with an
/// access that is checked or modelled.
const CLASSES: &[&str] = &[
    "_ZNSt13runtime_error",
    "_ZNSt11logic_error",
    "_ZNSt12out_of_range",
    "_ZNSt16invalid_argument",
    "_ZNSt8ios_base",
    "_ZNSt9basic_iosIcSt11char_traitsIcEE",
    "_ZNSo",
    "_ZNSt7__cxx1119basic_istringstreamIcSt11char_traitsIcESaIcEE",
    "_ZNSt15basic_streambufIcSt11char_traitsIcEE",
    "_ZNSt7__cxx1115basic_stringbufIcSt11char_traitsIcESaIcEE",
    "_ZNSt7__cxx1118basic_stringstreamIcSt11char_traitsIcESaIcEE",
    "_ZNSt7__cxx1119basic_ostringstreamIcSt11char_traitsIcESaIcEE",
];

pub fn is_harmless(symbol: &str) -> bool {
    // One that copies from a reference or a string is not.
    let is_plain = |member: &str| {
        [
            "C1Ev",
            "C2Ev",
            "C1EPKc",
            "C2EPKc",
            "C1ESt13_Ios_Openmode",
            "C1EPSt15basic_streambufIcSt11char_traitsIcEE",
            "C2EPSt15basic_streambufIcSt11char_traitsIcEE",
            "D1Ev",
            "D2Ev",
        ]
        .contains(&member)
    };
    NAMES.split(' ').any(|name| name == symbol)
        || PREFIXES.iter().any(|prefix| symbol.starts_with(prefix))
        || CLASSES.iter().any(|class| symbol.strip_prefix(class).is_some_and(is_plain))
        || symbol.contains("__throw_")
        || symbol.ends_with("4whatEv")
}
