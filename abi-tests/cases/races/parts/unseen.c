/* Code that is not checked. */
void unseen(long *place) { *place = 1; }
