/* Gets the program under GDB, stopped, with its threads and libraries known. */
#pragma once

#include "record/process.h"
#include "record/target.h"

/* For a command, `launch` is filled in even on failure. It gets the signal mask `mask`. */
bool connect_to_program(struct target *target, struct launch *launch, const sigset_t *mask);

/* If the program is in the dynamic loader, runs it out: there GDB is busy reading libraries. */
void connect_skip_loader(struct target *target);
