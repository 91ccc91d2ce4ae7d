/* The library's second segment of code is for what seldom runs, and a plain run must leave it on disk. */
#include "case.h"

//@ caracal only
//@ forces steals
//@ workers: 2
//@ opt: 2
//@ loading: linked
//@ native only: the mappings are the emulator's

NOINLINE void be_stolen(void) {
    CILK_FRAME;
    FORCE_STEAL;
    CILK_SYNC;
    CILK_LEAVE;
}

int main(void) {
    be_stolen();
    FILE *file = fopen("/proc/self/smaps", "r");
    CHECK(file != NULL);
    long segments = 0, resident = -1;
    bool is_code = false;
    for (char line[4096]; fgets(line, sizeof line, file);) {
        if (strstr(line, " r-xp ") && strstr(line, "/libopencilk.so.1"))
            is_code = true, segments++;
        else if (is_code && sscanf(line, "Rss: %ld", &resident) == 1)
            is_code = false;
    }
    CHECK_EQ(segments, 2);
    CHECK_EQ(resident, 0);
}
