/* A loop of the C header whose grain the library raises. */
#include <caracal/parallel.h>
#include <caracal/runtime.h>
#include <errno.h>

#include "headers.h"
#include "paced.h"

//@ headers: gcc-O0 gcc-O2 clang16-O3 clang19-O2
//@ workers: 2
//@ env: CARACAL_SPAWN=lazy
//@ native only: under emulation no loop is light

CARACAL_LOOP(each, index) { visit(index + 7); }

static void check_region(long index) { CHECK(index >= 0 && !caracal_outside_region()); }

static void run_loop(void) { CARACAL_FOR(each, -7, COUNT - 7); }

//@ scenario: light
SCENARIO(light) { a_light_loop_comes_to_need_no_region(); }

//@ scenario: heavy
//@ forces steals
SCENARIO(heavy) { a_loop_that_turns_heavy_is_shared_at_once(); }

//@ scenario: reserved_numbers_need_a_region
//@ env: CARACAL_CALLERS=2
SCENARIO(reserved_numbers_need_a_region) {
    also = check_region;
    while (runs < 1000)
        run_and_check();
}

//@ scenario: eager_spawns_keep_the_grain
//@ env: CARACAL_SPAWN=eager
SCENARIO(eager_spawns_keep_the_grain) {
    while (runs < 1000) {
        run_and_check();
        CHECK(had_region);
    }
}

/* An iteration cannot tell where its chunk begins. */
static void check_chunk(const void *is_known, uint64_t begin, uint64_t end) {
    CHECK(!*(const bool *)is_known || begin % 64 == 0 || end - begin < 64);
}

//@ scenario: long_chunks_stay_aligned
SCENARIO(long_chunks_stay_aligned) {
    for (int run = 0; run < 100; run++)
        caracal_run_loop(check_chunk, &(bool){run > 0}, 0, 1000003, 0);
}

static void try_to_resize(long index) {
    if (index == COUNT - 1)
        CHECK_EQ(caracal_set_nworkers(3), EBUSY);
}

//@ scenario: no_iteration_can_change_the_workers
SCENARIO(no_iteration_can_change_the_workers) {
    also = try_to_resize;
    run_until_serial();
    CHECK_EQ(caracal_set_nworkers(3), 0);
}

//@ scenario: statistics_count_a_loop_that_ran_alone
//@ env: CARACAL_STATS=1
//@ stderr contains: regions 100000,
SCENARIO(statistics_count_a_loop_that_ran_alone) {
    while (runs < 100000)
        run_and_check();
}

enum { MANY = 1 << 20 };
static int heavy_runs, ends_reached, long_chunks;

/* In a heavy run the other worker takes the last chunk, and ends long after the caller. */
static void run_lopsided(const void *unused, uint64_t begin, uint64_t end) {
    for (uint64_t index = begin; index < end; index += 16)
        opaque((long)unused);
    if (end - begin > 2048)
        count_up(&long_chunks);
    if (heavy_runs && begin == 0)
        await_count(&ends_reached, heavy_runs);
    if (heavy_runs && end == MANY)
        count_up(&ends_reached), usleep(100000);
}

//@ scenario: a_caller_learns_from_a_run_that_another_worker_ends
//@ forces steals
SCENARIO(a_caller_learns_from_a_run_that_another_worker_ends) {
    while (long_chunks == 0)
        caracal_run_loop(run_lopsided, NULL, 0, MANY, 0);
    while (heavy_runs < 2) {
        heavy_runs++, long_chunks = 0;
        caracal_run_loop(run_lopsided, NULL, 0, MANY, 0);
    }
    CHECK_EQ(long_chunks, 0);
}

enum { ROWS = 1000, LONG_ROW = 1 << 20 };
static int plain_rows, long_rows_ended;

static void run_cells(const void *unused, uint64_t begin, uint64_t end) {
    (void)unused;
    if (end == LONG_ROW)
        count_up(&long_rows_ended);
    else if (begin <= 1000 && 1000 < end)
        await_count(&long_rows_ended, 1);
}

/* One iteration runs all the rows, and ends with one of `last` cells. The other keeps its worker busy until then. */
CARACAL_LOOP(rows, index, (uint64_t, last), (gate, is_busy), (gate, is_last)) {
    if (index == 1)
        return open_gate(is_busy), await_gate(is_last);
    await_gate(is_busy);
    for (int row = 0; row <= ROWS; row++) {
        uint64_t cells = row < ROWS ? 16 : last;
        if (row == ROWS)
            open_gate(is_last);
        if (caracal_is_plain_loop(run_cells, cells))
            plain_rows++, run_cells(NULL, 0, cells);
        else
            caracal_run_loop(run_cells, NULL, 0, cells, 0);
    }
}

//@ scenario: short_rows_need_no_call_and_a_long_one_is_shared
//@ forces steals
//@ workers: 2
SCENARIO(short_rows_need_no_call_and_a_long_one_is_shared) {
    for (double start = seconds_now(); plain_rows < ROWS / 2;) {
        plain_rows = 0;
        CARACAL_FOR(rows, 0, 2, 16, new_gate(), new_gate());
        CHECK(seconds_now() - start < CASE_PATIENCE);
    }
    CHECK(!caracal_is_plain_loop(run_cells, 1));
    CARACAL_FOR(rows, 0, 2, LONG_ROW, new_gate(), new_gate());
    CHECK_EQ(long_rows_ended, 1);
}

CARACAL_LOOP(pair, index, (gate, g)) {
    if (g)
        index == 0 ? await_gate(g) : open_gate(g);
}

CARACAL_LOOP(pairs, index) {
    if (index == 0) {
        for (int round = 0; round < 1000; round++)
            CARACAL_FOR(pair, 0, 2, 0);
        CARACAL_FOR(pair, 0, 2, new_gate());
    }
}

//@ scenario: a_short_nested_loop_is_not_hidden_from_idle_workers
//@ forces steals
//@ workers: 8
SCENARIO(a_short_nested_loop_is_not_hidden_from_idle_workers) { CARACAL_FOR(pairs, 0, 2); }
