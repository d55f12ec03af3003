/* Pairs of equal functions, for a compiler or a linker to fold. One of each never runs. */
#define NOINLINE __attribute__((noinline))

static volatile int sink;

NOINLINE void never(int count) {
    for (int i = 0; i < count; i++)
        sink += i;
}

NOINLINE void busy(int count) {
    for (int i = 0; i < count; i++)
        sink += i;
}

NOINLINE static void own_never(int count) {
    for (int i = 0; i < count; i++)
        sink ^= i;
}

NOINLINE static void own_busy(int count) {
    for (int i = 0; i < count; i++)
        sink ^= i;
}

void (*volatile indirect)(int) = busy;

int main(int count, char **words) {
    if (!words[0]) {
        never(count);
        own_never(count);
    }
    busy(count * 100000000);
    own_busy(count * 100000000);
    indirect(count);
    return 0;
}
