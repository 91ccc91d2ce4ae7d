// A reducer of the serial elision beside parallel code, in either order. Each scenario turns one on.
// A header whose types go unused is no mistake.
#include <cilk/cilk_stub.h>
#include <cilk/opadd_reducer.h>

//@ headers: gcc clang16 clang19
//@ compile only: -fsyntax-only
//@ scenario: NO_MISTAKE
//@ scenario: CARACAL_SERIAL_REDUCERS
//@ compile only: -DTYPE_FIRST -DKEYWORD_LAST

void zero(void *), add(void *, void *);

//@ scenario: TYPE_FIRST
//@ refused: plain variable
#ifdef TYPE_FIRST
cilk::opadd_reducer<long> total;
#endif
//@ scenario: KEYWORD_FIRST
//@ refused: plain variable
#ifdef KEYWORD_FIRST
long cilk_reducer(zero, add) early, cilk_reducer(zero, add) second;
#endif

#include <caracal/parallel.hpp>
#include <cilk/holder.h>

//@ scenario: TYPE_LAST
//@ refused: plain variable
#ifdef TYPE_LAST
struct scratch {
    cilk::holder<long> space;
};
#endif
//@ scenario: KEYWORD_LAST
//@ refused: plain variable
#ifdef KEYWORD_LAST
long cilk_reducer(zero, add) late;
#endif
