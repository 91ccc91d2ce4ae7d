/* The callbacks of Intel Cilk Plus's reducers in C, and the base on which a program can build a reducer of its
 * own, with the fields that it has in OpenCilk 1. cilk/reducer.h has the ready-made reducers.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_HYPEROBJECT_BASE_H
#define CARACAL_CILK_HYPEROBJECT_BASE_H

#include <stddef.h>
#include <stdlib.h>

#include "../caracal/detail/view.h"
#include "common.h"

typedef void (*cilk_c_reducer_reduce_fn_t)(void *reducer, void *left, void *right);
typedef void (*cilk_c_reducer_identity_fn_t)(void *reducer, void *view);
typedef void (*cilk_c_reducer_destroy_fn_t)(void *reducer, void *view);

static inline void __cilkrts_hyperobject_noop_destroy(void *reducer, void *view) {
    (void)reducer, (void)view;
}

typedef struct __cilkrts_hyperobject_base __cilkrts_hyperobject_base;

typedef struct cilk_c_monoid {
    cilk_c_reducer_reduce_fn_t reduce_fn;
    cilk_c_reducer_identity_fn_t identity_fn;
    cilk_c_reducer_destroy_fn_t destroy_fn;
    void *(*allocate_fn)(__cilkrts_hyperobject_base *reducer, size_t bytes);
    void (*deallocate_fn)(__cilkrts_hyperobject_base *reducer, void *view);
} cilk_c_monoid;

struct __cilkrts_hyperobject_base {
    cilk_c_monoid __c_monoid;
    uint32_t __id_num;      /* not used */
    uint32_t __view_offset; /* from here to the leftmost view */
    size_t __view_size;
};

/* What the runtime takes for a view, except for the leftmost, which is the base itself. */
struct caracal_hyper_link {
    __cilkrts_hyperobject_base *owner; /* null until a lookup has made the program's view */
    void *view;
};

static inline void caracal_hyper_blank(void *link) { ((struct caracal_hyper_link *)link)->owner = 0; }

static inline void caracal_hyper_merge(void *left, void *right) {
    struct caracal_hyper_link *earlier = (struct caracal_hyper_link *)left;
    struct caracal_hyper_link *later = (struct caracal_hyper_link *)right;
    __cilkrts_hyperobject_base *owner = later->owner;
    if (!owner)
        return;
    if (left != owner && !earlier->owner) {
        *earlier = *later;
        return;
    }
    owner->__c_monoid.reduce_fn(
        owner, left == owner ? (char *)left + owner->__view_offset : earlier->view, later->view);
    owner->__c_monoid.destroy_fn(owner, later->view);
    owner->__c_monoid.deallocate_fn(owner, later->view);
}

static inline void __cilkrts_hyper_create(__cilkrts_hyperobject_base *key) {
    __cilkrts_reducer_register_64(key, sizeof(struct caracal_hyper_link), caracal_hyper_blank,
                                  caracal_hyper_merge);
}

static inline void __cilkrts_hyper_destroy(__cilkrts_hyperobject_base *key) { caracal_unregister(key); }

static inline void *__cilkrts_hyper_lookup(__cilkrts_hyperobject_base *key) {
    void *found =
        caracal_view(key, sizeof(struct caracal_hyper_link), caracal_hyper_blank, caracal_hyper_merge);
    struct caracal_hyper_link *link = (struct caracal_hyper_link *)found;
    if (found == key)
        return (char *)key + key->__view_offset;
    if (!link->owner) {
        void *view = key->__c_monoid.allocate_fn(key, key->__view_size);
        key->__c_monoid.identity_fn(key, view);
        link->owner = key;
        link->view = view;
    }
    return link->view;
}

#endif
