/* Gets the program under GDB, stopped, with its threads and libraries known. */
#pragma once

#include "live/gdb/target.h"

bool connect_to_program(struct target *target);

/* If the program is in the dynamic loader, runs it out: there GDB is busy reading libraries. */
void connect_skip_loader(struct target *target);

/* In exe_check.c. Warns if a remote target runs something else, and fails if calls are wanted. */
bool check_exe(struct target *target);
