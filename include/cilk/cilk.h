/* The Cilk keywords, for an OpenCilk compiler. Other compilers can use cilk/cilk_stub.h, which
 * runs the same source serially, or caracal/parallel.h.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_CILK_H
#define CARACAL_CILK_CILK_H

/* A stub that was included first, as with `-include cilk/cilk_stub.h`, stays in force. */
#ifndef CARACAL_CILK_STUB_H
#define cilk_for _Cilk_for
#define cilk_reducer _Hyperobject
#define cilk_scope _Cilk_scope
#define cilk_spawn _Cilk_spawn
#define cilk_sync _Cilk_sync
#endif

#endif
