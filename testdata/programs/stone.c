/* The library of mill.c. With NEXT_BUILD, a new function lies where `stone_turn` did. */
static volatile int turns;

#ifdef NEXT_BUILD
void only_in_the_new_file(void) {
    for (int i = 0; i < 1000000; i++)
        turns--;
}
#endif

void stone_turn(void) {
    for (int i = 0; i < 1000000; i++)
        turns++;
}
