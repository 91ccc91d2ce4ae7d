/* Scopes whose last strand to finish is the thief's. */

#define OUTLAST_A_CHILD                                                                            \
    FORCE_STEAL;                                                                                   \
    linger()

NOINLINE void have_a_scope(void) {
    long thread = thread_id();
    CARACAL_SCOPE { OUTLAST_A_CHILD; }
    CHECK_EQ(thread_id(), thread);
}
