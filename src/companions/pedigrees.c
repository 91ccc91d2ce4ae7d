// libopencilk-pedigrees. Loading it is what turns pedigrees on; the arithmetic is in libopencilk.

#include <caracal/abi.h>
#include <cilk/cilk_api.h>

struct caracal_pedigree *caracal_rt_pedigree(void);
uint64_t caracal_rt_dprand(void);
void caracal_rt_dprand_seed(uint64_t seed);

// In a static link, the priority puts this before the program's own constructors.
__attribute__((constructor(101))) static void turn_on(void) { caracal_rt_pedigree(); }

void __cilkrts_init_dprng(void) { turn_on(); }

void __cilkrts_dprand_set_seed(uint64_t seed) { caracal_rt_dprand_seed(seed); }

uint64_t __cilkrts_get_dprand(void) { return caracal_rt_dprand(); }

void __cilkrts_bump_worker_rank(void) {
    void __cilkrts_extend_sync(void **);
    void *frame = caracal_rt_pedigree();
    __cilkrts_extend_sync(&frame);
}

// A frame begins with its parent's rank and a link, which is just what a pedigree is.
__cilkrts_pedigree __cilkrts_get_pedigree(void) {
    struct caracal_pedigree *frame = caracal_rt_pedigree();
    return (__cilkrts_pedigree){.rank = frame->rank, .parent = (__cilkrts_pedigree *)frame};
}
