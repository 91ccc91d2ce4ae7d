/* Interprets a seed as a tree of the constructs of caracal/parallel.h. There is no include guard:
 * c_versions.c compiles this text twice, and it undefines the macros that it is given. */

static uint64_t OWN(node)(uint64_t seed, int size, list *out);

TASK(OWN(task), (Slot *, slot), (uint64_t, seed), (int, size), (list *, out)) {
    TEMPT_A_THIEF(slot);
    slot->value = OWN(node)(seed, size, out);
}

LOOP(OWN(iteration), i, (uint64_t, seed), (int, size), (list *, out)) {
    uint64_t value = OWN(node)(mix(seed, i), size, out);
    sequence_push(VIEW(out), value);
}

/* Spawns, calls, syncs and inner scopes in any order. It may jump out of its scope. */
static uint64_t OWN(block)(uint64_t seed, int size, list *out) {
    Slot slots[12] = {{0, 0, 0}};
    int steps = 2 + roll(&seed, COUNT_OF(slots) - 1), each = (size - 1) / steps;
    SCOPE {
        for (int step = 0; step < steps; step++) {
            uint64_t part = next_random(&seed);
            int choice = roll(&seed, 8);
            if (choice < 6) {
                SPAWN(OWN(task), &slots[step], part, each, out);
            } else if (choice < 7) {
                SCOPE {
                    SPAWN(OWN(task), &slots[step], part, each, out);
                    sequence_push(VIEW(out), part);
                }
            } else {
                slots[step].value = OWN(node)(part, each, out);
            }
            if (roll(&seed, 2))
                sequence_push(VIEW(out), step);
            if (roll(&seed, 8) == 0)
                SYNC;
            if (roll(&seed, 32) == 0)
                goto synced;
        }
    }
synced:
    return digest_of(slots, steps);
}

/* Closes a reducer before the sync of the children that update it. */
static uint64_t OWN(close_early)(uint64_t seed, int size, list *out) {
    Slot slots[4] = {{0, 0, 0}};
    uint64_t first = next_random(&seed), hash = 0;
    bool opens_late = roll(&seed, 2);
    list own;
    if (!opens_late)
        OPEN(&own);
    SCOPE {
        SPAWN(OWN(task), &slots[0], first, size / 4, out);
        if (opens_late)
            OPEN(&own);
        for (int i = 1; i < 3; i++) {
            SPAWN(OWN(task), &slots[i], first + i, size / 4, &own);
            if (roll(&seed, 2))
                sequence_push(VIEW(&own), i);
        }
        hash = CLOSE(&own)->hash;
        SPAWN(OWN(task), &slots[3], hash, size / 4, out);
    }
    return mix(hash, digest_of(slots, 4));
}

uint64_t OWN(c_tree)(uint64_t seed, int size) {
    list own;
    OPEN(&own);
    uint64_t value = OWN(node)(seed, size, &own);
    return mix(value, CLOSE(&own)->hash);
}

static uint64_t OWN(node)(uint64_t seed, int size, list *out) {
    if (size < 2) {
        if (roll(&seed, 2))
            sequence_push(VIEW(out), seed);
        return seed;
    }
    int count = 2 + roll(&seed, 10), grain = roll(&seed, 3);
    switch (roll(&seed, 8)) {
    case 0:
        FOR(OWN(iteration), grain, 0, count, seed, (size - 1) / count, out);
        return count;
    case 1:
        return OWN(c_tree)(seed, size - 1);
    case 2:
        return OWN(close_early)(seed, size, out);
    default:
        return OWN(block)(seed, size, out);
    }
}

#undef OWN
#undef OPEN
#undef VIEW
#undef CLOSE
#undef TEMPT_A_THIEF
#undef SPAWN
#undef SCOPE
#undef SYNC
#undef TASK
#undef LOOP
#undef FOR
