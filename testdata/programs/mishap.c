/* A synthetic program that runs a shell command if a fault changes the argument of decide(). */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) long decide(long choice) {
    __asm__ volatile("" : "+r"(choice));
    return choice;
}

int main(int argc, char **argv) {
    static volatile long choice;
    if (decide(choice) && argc > 1) {
        system(argv[1]); /* NOLINT(cert-env33-c): that is its purpose */
        puts("mishap");
    }
    puts("done");
    return 0;
}
