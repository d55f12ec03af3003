/* The registers of a held thread on x86-64, by name. */
#pragma once

#include "inject/native/tracer.h"

void held_read_general(const struct held_thread *held, struct general_registers *general);

/* The register that a fault goes into when an instruction uses this one: "rax" for "al". Or NULL.
 */
const char *register_whole(const char *name);

struct register_value held_read(const struct held_thread *held, const char *name);
void held_write(struct held_thread *held, const char *name, const struct register_value *value);
