/* What a measured program may do beside spawning. Its argument chooses. */
#include <caracal/parallel.h>
#include <caracal/runtime.h>
#include <cilk/cilkscale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"

struct cost {
    long work, span;
};

/* Runs a random computation, and works out what it costs. */
CARACAL_TASK(random_task, (struct cost *, cost), (int, depth)) {
    long work = 0, span = 0, joined = 0;
    CARACAL_SCOPE {
        for (int steps = depth ? 1 + rand() % 7 : 0; steps > 0; steps--) {
            struct cost part;
            int choice = rand() % 6;
            if (choice == 0) {
                CARACAL_SYNC;
                span = span > joined ? span : joined;
                continue;
            }
            if (choice <= 2) {
                CARACAL_SPAWN(random_task, &part, depth - 1);
            } else if (choice == 3) {
                CARACAL_SPAWN(random_task, &part, depth / 2);
            } else if (choice == 4) {
                CARACAL_SCOPE { CARACAL_SPAWN(random_task, &part, depth - 1); }
            } else {
                spend(part.work = part.span = rand() % 30);
            }
            /* A measured child has ended by now. */
            work += part.work;
            joined = joined > span + part.span ? joined : span + part.span;
            span += choice > 3 ? part.span : 0;
        }
    }
    spend(1);
    *cost = (struct cost){work + 1, joined + 1};
}

static int random_trees(void) {
    for (int round = 0; round < 200; round++) {
        struct cost cost;
        wsp_t start = wsp_getworkspan();
        CARACAL_SCOPE { CARACAL_SPAWN(random_task, &cost, round % 7); }
        wsp_t found = wsp_sub(wsp_getworkspan(), start);
        if (found.work != cost.work * 1000000 || found.span != cost.span * 1000000 || found.bspan < found.span)
            return 1;
    }
    return 0;
}

CARACAL_LOOP(iteration, i, (long, time)) { spend(time); }
CARACAL_LOOP(sleeper, i) { block(1000000); }
CARACAL_LOOP(interrupted, i, (long, which)) { spend(i == which ? 9 : 1); }
CARACAL_TASK(quit) { spend(4), exit(0); }

static void *thread(void *count) {
    CARACAL_FOR(iteration, 0, (long)count, 3);
    return NULL;
}

int main(int count, char **words) {
    const char *choice = words[count - 1];
    if (!strcmp(choice, "random"))
        return random_trees();
    if (!strcmp(choice, "blocks"))
        CARACAL_FOR(sleeper, 0, 8);
    if (!strcmp(choice, "interrupted"))
        CARACAL_FOR(interrupted, 0, atol(getenv("COUNT")), atol(getenv("WHICH")));
    if (!strcmp(choice, "sixteen"))
        CARACAL_FOR(iteration, 0, 16, 20);
    long time;
    if (!strcmp(choice, "reads") && scanf("%ld", &time) == 1)
        CARACAL_FOR(iteration, 0, 4, time);
    if (!strcmp(choice, "family")) {
        wsp_dump(wsp_getworkspan(), "before");
        if (fork() == 0)
            wsp_dump(wsp_getworkspan(), "forked"), exit(0);
        if (wait(NULL) < 0 || system("./corners exits"))
            return 1;
        wsp_dump(wsp_getworkspan(), "after");
        return execl("./corners", "./corners", "exits", (char *)NULL);
    }
    if (!strcmp(choice, "workers")) {
        caracal_set_nworkers(8);
        CARACAL_FOR(iteration, 0, 2048, 1);
        return __cilkrts_get_nworkers() != 8;
    }
    if (!strcmp(choice, "threads")) {
        pthread_t threads[2];
        for (long i = 0; i < 2; i++)
            pthread_create(&threads[i], NULL, thread, (void *)(4 + i));
        for (long i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
        spend(100);
    }
    if (!strcmp(choice, "exits")) {
        spend(2);
        CARACAL_SCOPE { CARACAL_SPAWN(quit); }
    }
    if (!strcmp(choice, "tags")) {
        puts("first");
        spend(1);
        wsp_dump(wsp_getworkspan(), "a,\"b\"\033");
        if (chdir("/") || fork() > 0)
            wait(NULL);
    }
    return 0;
}
