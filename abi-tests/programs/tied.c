/* Prints whether its scopes are tied, where the code between a spawn and its sync evaluates USE. With LIBRARY it
 * defines a thread-local for that. */
#ifdef LIBRARY
_Thread_local int imported;
#else
#include <caracal/parallel.h>

#include <errno.h>
#include <pthread.h>
#include <stdio.h>

extern _Thread_local int imported;

CARACAL_TASK(nothing) {}

int main(void) {
    volatile long seen;
    CARACAL_SCOPE {
        CARACAL_SPAWN(nothing);
        seen = (long)USE;
    }
    (void)seen;
    return printf("%d\n", caracal_rt_plain_scopes) < 0;
}
#endif
