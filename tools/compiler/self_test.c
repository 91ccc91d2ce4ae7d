/* What each clang must get right before `caracal cc` trusts it: a forced steal, with a result, an
 * argument that the parent goes on to change, an array on the thief's side and a loop. It has
 * no reducer, which would need libclang. */
unsigned alarm(unsigned);
int sched_yield(void);

static int stolen;
static long total;

static int wait_for_thief(int value) {
    while (!__atomic_load_n(&stolen, __ATOMIC_ACQUIRE))
        sched_yield();
    __atomic_fetch_add(&total, 1, __ATOMIC_RELAXED);
    return value;
}

int main(int argc, char **argv) {
    (void)argv;
    alarm(60);
    int n = argc + 99;
    int child = cilk_spawn wait_for_thief(n);
    long squares[++n];
    __atomic_store_n(&stolen, 1, __ATOMIC_RELEASE);
    cilk_for (int i = 0; i < n; i++)
        __atomic_fetch_add(&total, squares[i] = i * i, __ATOMIC_RELAXED);
    cilk_sync;
    return !(child == 100 && squares[100] == 10000 && total == 338351);
}
