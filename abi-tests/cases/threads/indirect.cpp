// The program's threads call a library, and only that library knows of the runtime.
//@ forces steals
//@ part: linked
//@ without runtime
//@ beyond upstream: it crashes when a second thread enters Cilk code
void in_part();

#ifdef CASE_PART
#include "callers.h"
void in_part() { call_beside_others(); }
#else
#include "start.h"
int main() { in_a_crowd(in_part); }
#endif
