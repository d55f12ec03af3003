/* The registers of a held thread on x86-64, by name. */
#pragma once

#include "inject/native/control.h"

void registers_list_general(struct candidates *general);

/* The register that a fault goes into when an instruction uses this one: "rax" for "al". Or NULL.
 */
const char *register_whole(const char *name);

struct register_value held_read(const struct ptrace_stop *held, const char *name);
void held_write(struct ptrace_stop *held, const char *name, const struct register_value *value);
