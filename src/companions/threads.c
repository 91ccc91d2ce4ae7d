// The `pthread_create` of libopencilk.so.1, which keeps room below a small stack for Cilk code.
//
// A region whose caller has too little stack moves to one of ours. But while another thread's
// region is open, an unchanged binary enters Cilk code without calling the library, and can
// overflow before its first call. Not even a message is possible then, since the handler has no
// stack to run on. The thread's creation is the only moment at which the library can act.
//
// The thread keeps the stack that it asked for. The room is asked of glibc as a larger guard, which
// `mlockall` does not fill, and is then unlocked and opened. So it costs only address space.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// Linux 6.13's, with which glibc 2.42 makes guards.
#ifndef MADV_GUARD_REMOVE
#define MADV_GUARD_REMOVE 103
#endif

#define HIDDEN __attribute__((visibility("hidden")))

// From src/exports/threads.rs. A size of 0 means that none is wanted.
struct room {
    size_t size;
    bool is_executable;
};
HIDDEN struct room caracal_prepare_for_thread(bool is_ours);

// The linker's names for this library's two ends.
extern HIDDEN char __ehdr_start[], _end[];

static __thread __attribute__((tls_model("initial-exec"))) size_t own_room;

HIDDEN size_t caracal_own_room(void) { return own_room; }

// It has a page to itself, since `free` would give every new thread an arena.
struct start {
    void *(*routine)(void *);
    void *argument;
    size_t room;
    atomic_int is_ready;
};

static void *begin(void *page) {
    struct start *start = page;
    while (!start->is_ready)
        syscall(SYS_futex, &start->is_ready, FUTEX_WAIT_PRIVATE, 0, NULL);
    void *(*routine)(void *) = start->routine, *argument = start->argument;
    own_room = start->room;
    munmap(start, sizeof *start);
    errno = 0;
    return routine(argument);
}

static bool open_room(pthread_t thread, struct room room) {
    pthread_attr_t attributes;
    void *stack;
    size_t size;
    if (pthread_getattr_np(thread, &attributes) != 0)
        return false;
    pthread_attr_getstack(&attributes, &stack, &size);
    pthread_attr_destroy(&attributes);
    char *bottom = (char *)stack - room.size;
    munlock(bottom, room.size);
    madvise(bottom, room.size, MADV_GUARD_REMOVE);
    madvise(bottom, room.size, MADV_NOHUGEPAGE);
    int access = PROT_READ | PROT_WRITE | (room.is_executable ? PROT_EXEC : 0);
    return mprotect(bottom, room.size, access) == 0;
}

typedef __typeof__(pthread_create) creator;

static creator *next_creator(void) {
    static creator *_Atomic next;
    if (next == NULL) {
        // The C library comes first if only other libraries link to this one.
        void *found = dlsym(RTLD_NEXT, "pthread_create");
        next = (creator *)(found ? found : dlsym(RTLD_DEFAULT, "pthread_create"));
    }
    return next;
}

// False, with no thread started, if the stack is large enough or is the program's own memory, or if
// memory is short. glibc only reads attributes, so this copy may share what they point to.
static bool create_with_room(pthread_t *thread, pthread_attr_t attributes, struct room room,
                             void *(*routine)(void *), void *argument) {
    void *stack;
    size_t given, size, guard;
    pthread_attr_getstack(&attributes, &stack, &given);
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_getguardsize(&attributes, &guard);
    // glibc keeps a stack's end, null if there is none.
    if ((size_t)stack + given != 0 || size >= room.size)
        return false;
    struct start *start =
        mmap(NULL, sizeof *start, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return false;
    start->routine = routine;
    start->argument = argument;
    // A guard always remains, since glibc may give the memory to a thread that wants one.
    pthread_attr_setguardsize(&attributes, room.size + (guard ? guard : 1));
    if (next_creator()(thread, &attributes, begin, start) != 0)
        return munmap(start, sizeof *start), false;
    start->room = open_room(*thread, room) ? room.size : 0;
    start->is_ready = 1;
    syscall(SYS_futex, &start->is_ready, FUTEX_WAKE_PRIVATE, 1);
    return true;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                   void *argument) {
    int saved = errno;
    bool is_ours = (size_t)routine >= (size_t)__ehdr_start && (size_t)routine < (size_t)_end;
    struct room room = caracal_prepare_for_thread(is_ours);
    pthread_attr_t usual;
    bool has_started = false;
    if (room.size != 0 && attributes != NULL) {
        has_started = create_with_room(thread, *attributes, room, routine, argument);
    } else if (room.size != 0 && pthread_getattr_default_np(&usual) == 0) {
        has_started = create_with_room(thread, usual, room, routine, argument);
        pthread_attr_destroy(&usual);
    }
    errno = saved;
    return has_started ? 0 : next_creator()(thread, attributes, routine, argument);
}

HIDDEN creator caracal_own_pthread_create __attribute__((alias("pthread_create"), nothrow));
