// A reducer after enough system headers to precompile. The check writes library.h.
#include <cilk/cilk.h>
#include <cilk/opadd_reducer.h>
#include <cstdio>
#include <string>

#include <library.h>

static cilk::opadd_reducer<long> sum;

#ifdef HAS_PART
void show(Part *) { std::puts("a part"); }
#endif

int main() {
    cilk_for (int i = 0; i < 100; i++)
        sum += i;
#ifdef HAS_PART
    finish(nullptr);
#endif
#ifdef WARNED
    if (sum < sizeof(long))
	sum += 1;
        sum += 2;
#endif
    std::puts(std::to_string(sum).c_str());
}
