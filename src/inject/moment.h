/*
 * What tells one moment of a run from all others, where nothing counts instructions: an earlier
 * instruction, the registers' values there, and how many steps lead on from it.
 */
#pragma once

#include "inject/debuggee.h"

enum { MOST_MOMENT_REGISTERS = 64, STACK_HASHES = 48, DATA_HASHES = 4 };

struct moment {
    uint64_t address, steps;
    uint64_t code;        /* its first bytes, which tell the program from one that starts it */
    uint64_t stack_start; /* which moves with the size of the environment */
    uint64_t registers[MOST_MOMENT_REGISTERS];
    size_t register_count;
    /* These choose among passes that have the same registers. Some may vary from run to run. */
    uint16_t hashes[STACK_HASHES + DATA_HASHES];
};

/* Of the held thread. The first leaves out the hashes, which cost more. */
void moment_read_registers(struct debuggee *debuggee, struct moment *moment);
void moment_read_hashes(struct debuggee *debuggee, struct moment *moment);

/* Whether a value points among the arguments and the environment, which lie above the stack. */
bool moment_is_in_environment(const struct moment *moment, uint64_t value);

/*
 * What a value of the moment is in a run whose stack starts elsewhere. False if that is unknown,
 * as for a pointer into the environment.
 */
bool moment_translate(const struct moment *moment, uint64_t stack_start, uint64_t *value);

void moment_add_text(struct buffer *out, const struct moment *moment);
bool moment_parse(struct span text, struct moment *moment);
