/* Ways to pass time, in milliseconds. */
#ifdef __cplusplus
extern "C" {
#endif

void spend(long time);
void wait_for_a_processor(long time);
void block(long time);

#ifdef __cplusplus
}
#endif
