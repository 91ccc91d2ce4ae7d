/* Imports so little that it can load on the decoy. */
int __cilkrts_is_initialized(void);

int main(void) { return !__cilkrts_is_initialized(); }
