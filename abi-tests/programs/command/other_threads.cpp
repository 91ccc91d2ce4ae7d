// Threads that a library starts.
#include <cstdlib>
#include <thread>

volatile int sink;

int main() {
    std::srand(1);
#ifdef STD_THREAD
    std::thread([] { sink = std::rand(); }).join();
#else
#pragma omp parallel
    sink = std::rand();
#endif
}
