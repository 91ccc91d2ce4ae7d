// Members of libopencilk.a, which tell the runtime what the program is linked for.
//
// A dynamic program's imports show which release built it. A static one has none, so each of these
// stands for one name, ahead of the runtime in the archive. The linker takes it only if the program
// uses that name, and the runtime looks for the mark beside it.

#include <stdbool.h>
#include <stdint.h>

#define MARK(name) const char caracal_archive_##name = 0

#if defined(MEMBER_entry_flag)
MARK(entry_flag);
_Alignas(128) bool __cilkrts_need_to_cilkify = true;
#elif defined(MEMBER_hide_from)
MARK(hide_from);
_Alignas(128) intptr_t caracal_v4_hide_from = 0;
#elif defined(MEMBER_multipliers)
MARK(multipliers);
uint64_t *__pedigree_dprng_m_array = 0;
#elif defined(MEMBER_plain_scopes)
MARK(plain_scopes);
bool caracal_rt_plain_scopes = false;
#elif defined(MEMBER_set_return)
MARK(set_return);
void caracal_archive_returned(void *worker);
void Cilk_set_return(void *worker) { caracal_archive_returned(worker); }
#endif
