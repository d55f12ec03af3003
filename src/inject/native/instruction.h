/* The instruction that a held thread is about to run, as Capstone decodes it. */
#pragma once

#include "inject/native/tracer.h"

/* Loads the library, which no other command needs. */
bool decoder_open(tracemill_error *error);

/* For an instruction that Capstone does not know, these add nothing. */
void instruction_describe(const struct held_thread *held, char *text, size_t room);
void instruction_list_written(const struct held_thread *held, struct candidates *written);
void instruction_list_addressing(const struct held_thread *held, struct candidates *addressing);

/* The size of a string instruction that repeats, and otherwise 0. */
size_t instruction_repeating_size(const struct held_thread *held);

/* The size of the first instruction in the code, if it does the same at any address; or else 0. */
size_t instruction_movable_size(const uint8_t *code, size_t size);
