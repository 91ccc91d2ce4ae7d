// Keywords, library templates, and calls that lead out of the file.
#include <cilk/cilk.h>

#include <cstdlib>
#include <vector>

extern "C" int from_a_library(int);
int (*volatile pointer)(int);

namespace game {
__attribute__((noinline)) int serial_only() { return SERIAL; }
__attribute__((noinline)) int roll(int i) { return CALL(i); }

__attribute__((noinline)) void play(std::vector<int> &rolls) {
    cilk_for (unsigned i = 0; i < rolls.size(); i++)
        rolls[i] = roll(i);
}
} // namespace game

int main() {
    std::vector<int> rolls;
    int (*volatile serial)() = game::serial_only;
    while (serial() % 100)
        rolls.push_back(0);
    game::play(rolls);
}
