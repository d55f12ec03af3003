/* The instruction that a held thread is about to run, as Capstone decodes it. */
#pragma once

#include "inject/native/control.h"

/* Loads the library, which no other command needs. */
bool decoder_open(tracemill_error *error);

/* For an instruction that Capstone does not know, these add nothing. */
void instruction_describe(const struct ptrace_stop *held, char *text, size_t room);
void instruction_list_written(const struct ptrace_stop *held, struct candidates *written);
void instruction_list_addressing(const struct ptrace_stop *held, struct candidates *addressing);
