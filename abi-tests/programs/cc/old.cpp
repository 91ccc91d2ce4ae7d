// Spawns and loops in C++98.
#include <string>
#include <vector>

static const char *word() { return "word"; }

int main() {
    std::vector<int> all(100, 1);
    cilk_for (std::vector<int>::iterator it = all.begin(); it != all.end(); ++it)
        *it += 1;
    cilk_for (int i = 0; i < 100; i++)
        all[i] += i;
    std::string first = cilk_spawn word(), second;
    second = cilk_spawn word();
    cilk_sync;
    return first + second != "wordword" || all[99] != 101;
}
