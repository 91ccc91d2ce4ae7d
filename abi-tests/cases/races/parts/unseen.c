/* Code that is not checked. */
static long own;

void unseen(long *place) { *place = 1; }

long unseen_counter(void) { return own++; }

static void nameless(void) { own++; }
void (*unseen_pointer)(void) = nameless;

/* The checked file has a weak definition. */
void has_two_copies(long *place) { ++*place; }
