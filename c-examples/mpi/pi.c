/* Pi by integration: MPI between processes, and a parallel loop within each.
 *
 *     mpirun --map-by socket --bind-to socket ./pi
 *
 * A rank starts one worker for each processor that it is bound to, so it needs no setting. */
#define _GNU_SOURCE
#include <caracal/parallel.h>
#include <cilk/cilk_api.h>

#include <math.h>
#include <mpi.h>
#include <sched.h>

#include "../example.h"

static void zero(double *sum) { *sum = 0; }
static void add(double *left, double *right) { *left += *right; }
CARACAL_REDUCER(area, double, zero, add);

CARACAL_LOOP(add_strip, i, (area *, total), (double, width)) {
    double x = ((double)i + 0.5) * width;
    *area_view(total) += width * 4 / (1 + x * x);
}

/* All of the parallel code is in here. It returns on the thread that called it. */
static double integrate(long begin, long end, long strips) {
    area total;
    area_open(&total);
    CARACAL_FOR(add_strip, begin, end, &total, 1.0 / (double)strips);
    return *area_close(&total);
}

int main(int argc, char **argv) {
    long strips = 1000 * size_argument(argc, argv, 200000, 1000000000);

    /* FUNNELED: there are other threads, but only this one calls MPI. */
    int level, rank, ranks;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    if (level < MPI_THREAD_FUNNELED) {
        fputs("this MPI library does not allow threads\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    cpu_set_t bound;
    int processors = sched_getaffinity(0, sizeof bound, &bound) ? 0 : CPU_COUNT(&bound);
    printf("rank %d of %d: processors %d, workers %u\n", rank, ranks, processors,
           __cilkrts_get_nworkers());

    double start = seconds(), pi;
    double share = integrate(strips * rank / ranks, strips * (rank + 1) / ranks, strips);
    MPI_Reduce(&share, &pi, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    double elapsed = seconds() - start;
    MPI_Finalize();

    if (rank != 0)
        return 0;
    printf("pi = %.9f\n", pi);
    return verdict(fabs(pi - M_PI) < 1e-6, elapsed);
}
