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
#define cilk_reducer(...)
#define cilk_scope
#define cilk_spawn
#define cilk_sync

#endif
