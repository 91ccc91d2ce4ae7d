// The program knows nothing of Cilk: the runtime comes in through a library that it needs.
//@ forces steals
//@ part: linked
//@ without runtime
//@ stdout: done
#include <stdio.h>

const char *in_part(void);

#ifdef CASE_PART
#include "mixed.h"
const char *in_part(void) { return steal_and_reduce(), "done"; }
#else
int main(void) { puts(in_part()); }
#endif
