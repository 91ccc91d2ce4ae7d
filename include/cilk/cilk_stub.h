/* Defines the Cilk keywords away, which leaves the serial program with the same meaning.
 * It may come before or after cilk/cilk.h.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_STUB_H
#define CARACAL_CILK_STUB_H

#undef cilk_for
#undef cilk_reducer
#undef cilk_scope
#undef cilk_spawn
#undef cilk_sync

#define cilk_for for
#define cilk_reducer(...) CARACAL_STUB_REDUCER
#define cilk_scope
#define cilk_spawn
#define cilk_sync

/* Expands to nothing, but leaves CARACAL_STUB_HAS_REDUCER defined for caracal/detail/stub_check.h. */
#ifndef CARACAL_STUB_REDUCER
#define CARACAL_STUB_HAS_REDUCER
#pragma push_macro("CARACAL_STUB_HAS_REDUCER")
#undef CARACAL_STUB_HAS_REDUCER
#define CARACAL_STUB_REDUCER                                                                       \
    _Pragma("pop_macro(\"CARACAL_STUB_HAS_REDUCER\")")                                             \
    _Pragma("push_macro(\"CARACAL_STUB_HAS_REDUCER\")")
#endif

#endif
