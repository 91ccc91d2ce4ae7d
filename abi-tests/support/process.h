/* Watches the process from inside: its threads, its memory and its children. */
#ifndef SUPPORT_PROCESS_H
#define SUPPORT_PROCESS_H

#include <dirent.h>
#include <malloc.h>
#include <sys/wait.h>

#include "case.h"

/* Ends a case that this machine cannot run. The runner lists it as skipped, with the reason. */
#define SKIP(reason) (puts(reason), fflush(stdout), _exit(77))

/* Polls for something that must happen sooner or later. */
#define EVENTUALLY(condition)                                                                      \
    for (double polling_since = seconds_now(); !(condition); linger())                             \
        if (seconds_now() - polling_since > CASE_PATIENCE)                                         \
    FAIL("%s never came true", #condition)

HELPER int status_of(pid_t child) {
    int status;
    CHECK(child > 0);
    CHECK_EQ(waitpid(child, &status, 0), child);
    return status;
}

/* Runs the statements in a forked child, which must get to their end. */
#define IN_A_CHILD(...)                                                                            \
    do {                                                                                           \
        pid_t forked = fork();                                                                     \
        if (forked == 0) {                                                                         \
            __VA_ARGS__;                                                                           \
            _exit(0);                                                                              \
        }                                                                                          \
        CHECK_EQ(status_of(forked), 0);                                                            \
    } while (0)

/* Whether `holds` is true of every thread but the calling one. */
HELPER bool all_other_threads(bool (*holds)(long thread)) {
    DIR *threads = opendir("/proc/self/task");
    CHECK(threads != NULL);
    bool all = true;
    for (struct dirent *entry; all && (entry = readdir(threads));) {
        long thread = atol(entry->d_name);
        all = thread == 0 || thread == thread_id() || holds(thread);
    }
    closedir(threads);
    return all;
}

/* Whether the thread waits on a futex with no timer. */
HELPER bool is_parked(long thread) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%ld/syscall", thread);
    FILE *file = fopen(path, "r");
    if (file == NULL)
        return false;
    long call;
    unsigned long timer;
    int fields = fscanf(file, "%ld %*x %*x %*x %lx", &call, &timer);
    fclose(file);
    return fields == 2 && call == SYS_futex && timer == 0;
}

HELPER void await_parked_workers(void) { EVENTUALLY(all_other_threads(is_parked)); }

/* What a leak would add to. Sizes are in KiB. */
typedef struct {
    long heap, resident, mappings;
} footprint;

HELPER footprint footprint_now(void) {
    footprint now = {(long)(mallinfo2().uordblks >> 10), process_status("RssAnon"), 0};
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps != NULL);
    for (int next; (next = getc_unlocked(maps)) != EOF;)
        now.mappings += next == '\n';
    fclose(maps);
    return now;
}

/* Fails unless the process comes back to within `allowed` of what it was `before`. */
HELPER void check_growth(footprint before, footprint allowed) {
    for (double start = seconds_now();; linger()) {
        footprint now = footprint_now();
        footprint grown = {now.heap - before.heap, now.resident - before.resident,
                           now.mappings - before.mappings};
        if (grown.heap <= allowed.heap && grown.resident <= allowed.resident &&
            grown.mappings <= allowed.mappings)
            return;
        if (seconds_now() - start > CASE_PATIENCE)
            FAIL("memory grew by %ld KiB of heap, %ld KiB resident and %ld mappings; "
                 "the limits are %ld, %ld and %ld",
                 grown.heap, grown.resident, grown.mappings, allowed.heap, allowed.resident,
                 allowed.mappings);
    }
}

#endif
