/* Three functions share about a second, 1 to 2 to 3. None is inlined, and each calls nothing. */
#define KEEP __attribute__((noinline, aligned(64)))

static volatile unsigned long progress;

KEEP void light(void) {
    for (int i = 0; i < 1000000; i++)
        progress = progress * 3 + 1;
}

KEEP void medium(void) {
    for (int i = 0; i < 2000000; i++)
        progress = progress * 5 + 1;
}

KEEP void heavy(void) {
    for (int i = 0; i < 3000000; i++)
        progress = progress * 7 + 1;
}

KEEP void both(void) {
    medium();
    heavy();
    progress++;
}

int main(void) {
    for (int i = 0; i < 150; i++) {
        light();
        both();
    }
    return 0;
}
