/* What GDB and cuda-gdb print besides backtraces: the ending, the focus, stepping and listings. */
#pragma once

#include "readers/gdb/mappings.h"
#include "readers/gdb/steps.h"

/* A zeroed transcript is at its start. */
struct transcript {
    struct buffer focus, scratch;
    struct step_tracker steps;
    struct listed_mappings mappings;
};

/* Whether the line is one that no stack goes on after. */
bool transcript_ends_stack(struct span line);

/* Whether it shows an instruction or a value, as `thread apply` can in place of a stack. */
bool transcript_shows_state(struct span line);

/* False if the line is none of those. */
bool transcript_take_line(struct transcript *transcript, struct reader *reader, struct span line);

/* The same, but only for an instruction or a row of a listing. */
bool transcript_take_row(struct transcript *transcript, struct reader *reader, struct span line);

enum score transcript_score(struct span line);

/* The name of the CUDA thread that has the focus. Empty if none has. */
static inline struct span transcript_focus(const struct transcript *transcript) {
    return buffer_span(&transcript->focus);
}

void transcript_lose_focus(struct transcript *transcript, struct reader *reader);

/* Adds the steps that still wait for a listing. */
void transcript_end_steps(struct transcript *transcript, struct reader *reader);

void transcript_free(struct transcript *transcript);
