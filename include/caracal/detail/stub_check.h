/* Private: under cilk/cilk_stub.h a Cilk reducer is a plain variable, on which this header's
 * parallel strands would race. So a file that has both is refused, whichever comes first, unless it
 * defines CARACAL_SERIAL_REDUCERS to say that only serial code uses those.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_STUB_CHECK_H
#define CARACAL_STUB_CHECK_H
#ifndef CARACAL_SERIAL_REDUCERS

#undef CARACAL_STUB_REDUCER
#define CARACAL_STUB_REDUCER                                                                       \
    _Pragma("GCC error \"caracal: under cilk_stub.h a Cilk reducer is a plain variable, and would \
race in parallel code; use caracal::reducer or CARACAL_REDUCER, or define CARACAL_SERIAL_REDUCERS \
if only serial code uses it\"")

#ifdef CARACAL_STUB_HAS_REDUCER
CARACAL_STUB_REDUCER
#endif

/* The same for the types in cilk/, as hyperobject.h arranges. */
#ifdef __cplusplus
namespace caracal {
template <class T, class> struct stub_check;
template <class T> struct stub_check<T, void> {
    static_assert(sizeof(T *) == 0,
                  "caracal: under cilk_stub.h a Cilk reducer is a plain variable, and would race in "
                  "parallel code; use caracal::reducer, or define CARACAL_SERIAL_REDUCERS if only "
                  "serial code uses it");
};
} // namespace caracal
#endif

#endif
#endif
