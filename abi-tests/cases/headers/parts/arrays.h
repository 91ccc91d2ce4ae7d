/* Variable-length arrays in a scope, for C and C++. */

#pragma GCC diagnostic ignored "-Wvla"

CILK_TASK(guard_own_stack, (int *, is_done)) {
    volatile char own[2048];
    for (int i = 0; i < COUNT_OF(own); i++)
        own[i] = 1;
    /* Time for a thief, if there can be one. */
    for (int turn = 0; turn < 20 && !LOAD(*is_done); turn++)
        linger();
    for (int i = 0; i < COUNT_OF(own); i++)
        CHECK_EQ(own[i], 1);
}

NOINLINE void use_the_stack(void) {
    volatile char room[8192];
    for (int i = 0; i < COUNT_OF(room); i++)
        room[i] = 2;
}

NOINLINE void an_array_around_a_spawn(void) {
    int is_done = 0;
    CARACAL_SCOPE {
        for (int round = 0; round < 2; round++) {
            long line[opaque(40)];
            line[opaque(3)] = 7;
            CARACAL_SPAWN(guard_own_stack, &is_done);
            CARACAL_SYNC;
            CARACAL_SPAWN(guard_own_stack, &is_done);
            CHECK_EQ(line[opaque(3)], 7);
        }
        use_the_stack();
        STORE(is_done, 1);
    };
}
