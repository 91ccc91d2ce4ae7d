/* The checks for wrapping integers find nothing in a loop's own arithmetic. */
#include <cilk/cilk.h>

//@ keywords: cc19-O1
//@ cflags: -fsanitize=integer -fsanitize-trap=all

int main(int count, char **words) {
    int seen[9] = {0};
    cilk_for (int i = 8; i >= count; i -= 3)
        seen[i]++;
    cilk_for (char **word = words + count; word > words; word--)
        seen[word - words]++;
    return !(seen[1] && seen[2] && seen[5] && seen[8] && !seen[0]);
}
