/* The words of a program's memory that a fault can go into. */
#pragma once

#include "inject/debuggee.h"

struct word {
    uint64_t address;
    size_t size;             /* 0 if there is no word; a variable's last one may be short */
    char label[LABEL_BYTES]; /* its variable, or else its region */
};

/* Where the held thread's process keeps its first writable data. Empty if it has none. */
struct interval first_data_of(struct debuggee *debuggee);

/* The address from which the stack of the process's first thread grew. */
uint64_t stack_start_of(struct debuggee *debuggee);

/* Evenly from the plan's variable, or else from the writable memory that is in use. */
bool word_draw(struct debuggee *debuggee, struct random_stream *random, struct word *word);

/* The word that holds a bit of the plan's variable. It sets the error if there is none. */
bool word_of_bit(struct debuggee *debuggee, uint64_t bit, struct word *word);

/* Samples a run of that length, until one of its processes has the plan's variable. */
bool run_has_variable(struct debuggee *debuggee, uint64_t spent_ns);

bool fail_for_variable(tracemill_error *error, const char *variable);

struct register_value word_read(struct debuggee *debuggee, const struct word *word);
void word_write(struct debuggee *debuggee, const struct word *word,
                const struct register_value *value);
