// Interprets a seed as a tree of Cilk constructs. There is no include guard: versions.h compiles
// this text twice, in parallel and as its serial elision. SPAWNS marks where the headers need a
// scope; to the lowering it is a plain block.
//
// A stolen continuation runs even when its sibling throws, and serially it would not. So whatever
// may throw has reducers of its own, which count only if nothing was thrown.

static uint64_t node(Place place);

#ifndef HAS_HEADER_TYPES
struct List {
    sequence own = EMPTY_SEQUENCE;

    List() { REGISTER_SEQUENCE(&own); }
    ~List() { CILK_UNREGISTER(&own); }
    sequence &operator*() { return *SEQUENCE_VIEW(&own); }
};
#endif

struct Lists {
    List each[LISTS];

    uint64_t digest() {
        uint64_t all = 0;
        for (List &list : each)
            all = mix(all, (*list).hash);
        return all;
    }
};

NOINLINE void record(Place &place, uint64_t value) {
    sequence_push(&*static_cast<Lists *>(place.lists)->each[place.roll(LISTS)], value);
}

static uint64_t leaf(Place place) {
    check_state(place.handler, place.uncaught);
    for (int updates = place.roll(8) ? place.roll(3) : 2 * LISTS; updates > 0; updates--)
        record(place, place.seed);
    if (place.may_throw && place.may_rethrow && place.roll(6) == 0)
        throw;
    if (place.may_throw && place.roll(10) == 0)
        raise_error(place.roll(INT_MAX));
    return place.seed;
}

CILK_TASK(node_task, (Slot *, slot), (Place, place)) {
    tempt_a_thief(slot);
    slot->value = node(place);
}

CILK_SPAWNING_TASK(pair_task, (Slot *, slot), (Place, place)) {
    Slot inner = {};
    Place first = place.part(2), second = place.part(2);
    tempt_a_thief(slot);
    SPAWNS {
        SPAWN(node_task, &inner, first);
        uint64_t value = node(second);
        CILK_SYNC;
        slot->value = mix(inner.value, value);
    };
}

// Its parent is likely to be stolen while it has an exception of its own: in flight, caught, or
// rethrown.
CILK_TASK(handling_task, (Slot *, slot), (Place, place)) {
    struct Tempter {
        Slot *slot;
        ~Tempter() {
            if (slot)
                tempt_a_thief(slot);
        }
    };
    Handler handler = {place.handler};
    int moment = place.roll(4);
    try {
        Tempter in_flight = {moment == 0 ? slot : nullptr};
        try {
            raise_error(place.roll(INT_MAX));
        } catch (const Error &) {
            Tempter rethrown = {moment == 1 ? slot : nullptr};
            if (moment > 1)
                tempt_a_thief(slot);
            throw;
        }
    } catch (const Error &error) {
        handler.begin(error);
        tempt_a_thief(slot);
        slot->value = node(place.part_in(&handler, 1));
    }
}

// Spawns, calls and syncs in any order. The frame has landing pads only if `Guard` has a
// destructor.
template <typename Guard> NOINLINE uint64_t block(Place place) {
    CILK_FRAME;
    Slot slots[8] = {};
    int steps = 2 + place.roll(COUNT_OF(slots) - 1);
    Found before = found_here();
    SPAWNS {
        __attribute__((unused)) Guard guard;
        for (int step = 0; step < steps; step++) {
            Place part = place.part(steps);
            int choice = place.roll(16);
            if (choice < 9)
                SPAWN(node_task, &slots[step], part);
            else if (choice < 10)
                SPAWN(handling_task, &slots[step], part);
            else if (choice < 12)
                SPAWN(pair_task, &slots[step], part);
            else
                slots[step].value = node(part);
            check_state(place.handler, place.uncaught);
            if (place.roll(2))
                record(place, step);
            if (place.roll(6) == 0) {
                CILK_SYNC;
                check_unchanged(before);
            }
        }
        CILK_SYNC;
    };
    check_unchanged(before);
    CILK_RETURN(digest_of(slots, steps));
}

// Wide and flat: one join with many strands, which finish in any order.
NOINLINE uint64_t comb(Place place) {
    CILK_FRAME;
    Slot slots[48] = {};
    int teeth = 1 + place.roll(COUNT_OF(slots));
    SPAWNS {
        for (int tooth = 0; tooth < teeth; tooth++) {
            Place part = place.part(teeth);
            part.may_throw &= place.roll(8) == 0;
            SPAWN(node_task, &slots[tooth], part);
        }
        CILK_SYNC;
    };
    CILK_RETURN(digest_of(slots, teeth));
}

// Deep and narrow, in the child or in the continuation.
NOINLINE uint64_t chain(Place place, int links, bool in_child);

CILK_TASK(chain_task, (Slot *, slot), (Place, place), (int, links)) {
    tempt_a_thief(slot);
    slot->value = chain(place, links, true);
}

NOINLINE uint64_t chain(Place place, int links, bool in_child) {
    CILK_FRAME;
    Slot slot = {};
    uint64_t value = 0;
    SPAWNS {
        if (links > 0) {
            Place rest = place.part(1), side = place.part(INT_MAX);
            if (in_child)
                SPAWN(chain_task, &slot, rest, links - 1);
            else
                SPAWN(node_task, &slot, side);
            value = in_child ? leaf(side) : chain(rest, links - 1, false);
        }
        CILK_SYNC;
    };
    CILK_RETURN(mix(slot.value, value));
}

CILK_LOOP(iteration, i, (Place, place)) {
    place.seed = mix(place.seed, i);
    record(place, node(place.part(1)));
}

static uint64_t loop(Place place) {
    int count = 2 + place.roll(10), grain = 1 + place.roll(2);
    Place each = place.part(count);
    CILK_FOR_GRAIN(iteration, 0, count, grain, each);
    return count;
}

CILK_LOOP(light_iteration, i, (Place *, place), (int, period)) {
    if (i % period == 0) {
        Place own = *place;
        own.seed = mix(own.seed, i);
        record(own, node(own.part(1)));
    }
}

// With no grain size. The same loop is light in one run and heavy in the next.
static uint64_t paced_loop(Place place) {
    int heavy = 1 + place.roll(6), period = 1 << place.roll(12);
    Place each = place.part(heavy);
    CILK_FOR(light_iteration, 0, heavy * period, &each, period);
    return heavy;
}

// One frame, entered and left twice.
NOINLINE uint64_t scopes(Place place) {
    CILK_SCOPED_FRAME;
    Slot slots[2] = {};
    Place parts[] = {place.part(3), place.part(3), place.part(3)};
    uint64_t value = 0;
    CILK_SCOPE {
        SPAWN(node_task, &slots[0], parts[0]);
        value = node(parts[1]);
    };
    CILK_SCOPE { SPAWN(pair_task, &slots[1], parts[2]); };
    return mix(mix(slots[0].value, value), slots[1].value);
}

// Catches in the frame that spawned. Gives false, and the exception's id, if there was one.
NOINLINE bool spawn_and_catch(Place place, uint64_t *result) {
    CILK_FRAME;
    Slot slots[2] = {};
    Place parts[] = {place.part(3), place.part(3), place.part(3)};
    bool finished = false;
    Found before = found_here();
    try {
        Local local;
        SPAWNS {
            SPAWN(node_task, &slots[0], parts[0]);
            SPAWN(pair_task, &slots[1], parts[1]);
            uint64_t value = node(parts[2]);
            CILK_SYNC;
            *result = mix(mix(slots[0].value, slots[1].value), value);
        };
        finished = true;
    } catch (const Error &error) {
        *result = error.id();
    }
    check_unchanged(before);
    CILK_RETURN(finished);
}

// Spawns from a handler in its own frame. Where no scope ends there, the continuation may leave the
// handler before the sync.
NOINLINE uint64_t catch_and_spawn(Place place) {
    CILK_FRAME;
    Slot slots[4] = {};
    Handler handler = {place.handler};
    Place inside[] = {place.part_in(&handler, 4), place.part_in(&handler, 4)};
    Place after[] = {place.part(4), place.part(4)};
    Found before = found_here();
    SPAWNS {
        try {
            raise_error(place.roll(INT_MAX));
        } catch (const Error &error) {
            handler.begin(error);
            SPAWNS {
                SPAWN(node_task, &slots[0], inside[0]);
                slots[1].value = node(inside[1]);
                if (place.roll(2)) {
                    CILK_SYNC;
                    check_unchanged({&error, before.uncaught});
                }
            };
        }
        SPAWN(node_task, &slots[2], after[0]);
        slots[3].value = node(after[1]);
        CILK_SYNC;
    };
    check_unchanged(before);
    CILK_RETURN(digest_of(slots, 4));
}

// A plain function's handler runs more of the tree, and may throw the exception again.
NOINLINE uint64_t attempt(Place place) {
    Lists own;
    Handler handler = {place.handler};
    Place tried = place.part(1), inside = place.part_in(&handler, 4);
    tried.lists = &own;
    tried.may_throw = true;
    uint64_t value;
    if (place.roll(2))
        return spawn_and_catch(tried, &value) ? mix(value, own.digest()) : value;
    try {
        value = node(tried);
    } catch (const Error &error) {
        handler.begin(error);
        value = node(inside);
        if (place.may_throw && place.roll(2))
            throw;
        return mix(value, error.id());
    }
    return mix(value, own.digest());
}

// Part of the tree runs in a destructor, perhaps while an exception is in flight.
NOINLINE uint64_t clean_up(Place place) {
    struct Cleanup {
        Place place;
        ~Cleanup() { record(place, node(place.part(1))); }
    } cleanup = {place.part(3)};
    // The C++ library cannot rethrow an exception that is in flight already.
    cleanup.place.may_throw = cleanup.place.may_rethrow = false;
    cleanup.place.uncaught++;
    uint64_t value = node(place.part(2));
    cleanup.place.uncaught--;
    return value;
}

#ifdef SOAK_HEADERS
// What only the headers have: `invoke`, and a tree in C.
NOINLINE uint64_t invocation(Place place) {
    Slot slots[3] = {};
    Place parts[] = {place.part(3), place.part(3), place.part(3)};
    auto first = [&] { node_task(&slots[0], parts[0]); };
    auto second = [&] { slots[1].value = c_tree(parts[1].seed, parts[1].size); };
    auto third = [&] { slots[2].value = node(parts[2]); };
#ifdef HAS_HEADER_TYPES
    caracal::invoke(first, second, third);
#else
    first(), second(), third();
#endif
    return digest_of(slots, 3);
}
#endif

static uint64_t node(Place place) {
    if (place.size < 2)
        return leaf(place);
    switch (place.roll(18)) {
    case 0:
        return chain(place, place.size < 40 ? place.size : 40, place.seed & 1);
    case 1:
        return loop(place);
    case 15:
        return paced_loop(place);
    case 2:
        return scopes(place);
    case 3:
    case 4:
        return attempt(place);
    case 5:
        return clean_up(place);
    case 6:
    case 7:
    case 8:
        return block<Local>(place);
    case 9:
    case 10:
    case 11:
        return block<char>(place);
    case 12:
        return catch_and_spawn(place);
#ifdef SOAK_HEADERS
    case 13:
        return invocation(place);
    case 14:
        return c_tree(place.seed, place.size);
#endif
    default:
        return comb(place);
    }
}

// The whole of a tree, whose exception, if it has one, is caught outside any region.
static uint64_t tree(uint64_t seed) {
    Lists lists;
    Place root = {seed, &lists};
    root.size = 4 << root.roll(9);
    root.may_throw = root.roll(4) == 0;
    try {
        uint64_t value = node(root);
        return mix(value, lists.digest());
    } catch (const Error &error) {
        return error.id();
    }
}
