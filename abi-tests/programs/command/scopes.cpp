// C++: scopes, mangled names, and a loop that closes only through an exception.
#include <caracal/parallel.hpp>

#include <cstdlib>

volatile int sink;

namespace game {
__attribute__((noinline)) void roll(int sides) { sink = std::rand() % sides; }
__attribute__((noinline)) void seed() { std::srand(sink), sink = 0; }
__attribute__((noinline)) void retried() {
    if (sink)
        throw 1;
}
} // namespace game

int main() {
    for (;;)
        try {
            game::retried();
            break;
        } catch (int) {
        }
    CARACAL_SCOPE { CARACAL_SPAWN([] { game::roll(sink); }); };
    game::seed();
}
