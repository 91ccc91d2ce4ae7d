/* Has no keyword, and calls a function that has. */
#include <errno.h>

void change_thread(void);
void set_errno(int value);

int errno_after_a_change_of_thread(int value) {
    errno = 0;
    change_thread();
    set_errno(value);
    return errno;
}
