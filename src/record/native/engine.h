/*
 * Samples programs on this machine through ptrace and /proc.
 *
 * One thread, the tracer, watches them and unwinds their stacks. It hands what it saw to another,
 * the scribe, which names it and writes it: debug information may take seconds to read.
 */
#pragma once

#include "record/recording.h"

#ifdef __x86_64__
enum { NATIVE_IS_BUILT = true };
#else
enum { NATIVE_IS_BUILT = false };
#endif

/* False only for an ELF file of another architecture. */
bool native_supports(const char *program);

bool native_record(struct recording *recording);
