// What the keywords become is still C++98.
#include <cilk/cilk.h>

//@ keywords: cc19-O1
//@ cflags: -std=c++98

static int twice(int value) { return 2 * value; }

int main() {
    int cells[4] = {0, 0, 0, 0};
    cilk_for (int i = 0; i < 4; i++)
        cells[i] = cilk_spawn twice(twice(i));
    cilk_for (int *cell = cells + 3; cell > cells; cell -= 2)
        ++*cell;
    return !(cells[0] == 0 && cells[1] == 5 && cells[2] == 8 && cells[3] == 13);
}
