/*
 * A breakpoint in a hot loop stops a program millions of times. A trampoline tests the registers
 * inside the program instead: a jump replaces one instruction, and leads to code that compares
 * them, runs that instruction and jumps back.
 */
#pragma once

#include "inject/moment.h"

enum { MOST_DISPLACED_BYTES = 20 };

/* The registers to compare, in the order of read_general(). Only their low 32 bits count. */
struct register_test {
    uint64_t values[MOST_MOMENT_REGISTERS];
    uint64_t compared; /* a bit for each */
};

/* A zeroed trampoline has never been installed. */
struct trampoline {
    uint64_t address;                   /* of the instruction */
    uint8_t code[MOST_DISPLACED_BYTES]; /* that was there, and after it */
    size_t size;                        /* of what the jump displaces */
    uint64_t room;                      /* where its own code goes */
    uint64_t match_address; /* which the thread passes, with its registers intact, if all match */
    bool is_installed;
};

struct trampoline_kind {
    /* The size of what a jump would displace, or 0 if that cannot run elsewhere. */
    size_t (*measure)(struct debuggee *debuggee, const struct trampoline *trampoline);
    /* Returns 0 if there is none. */
    uint64_t (*find_room)(struct debuggee *debuggee, const struct trampoline *trampoline);
    /* Writes the code into the room, sets `match_address`, and makes the jump to it. */
    bool (*write)(struct debuggee *debuggee, struct trampoline *trampoline,
                  const struct register_test *test, struct buffer *jump);
};

extern const struct trampoline_kind x86_64_trampoline, thumb_2_trampoline;

/* These two are about the instruction that the held thread is at. */
bool trampoline_fits(struct debuggee *debuggee);
bool trampoline_install(struct debuggee *debuggee, struct trampoline *trampoline,
                        const struct register_test *test);

/* A thread that is held at `match_address` goes back to the instruction. */
void trampoline_remove(struct debuggee *debuggee, struct trampoline *trampoline);
