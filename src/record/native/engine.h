/*
 * Samples programs on this machine through ptrace and /proc.
 *
 * One thread, the sampler, watches them and unwinds their stacks. It hands what it saw to another,
 * the entry writer, which names it and writes it: debug information may take seconds to read.
 */
#pragma once

#include "record/recording.h"

bool native_record(struct recording *recording);
