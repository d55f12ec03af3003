/*
 * Samples programs on this machine. At each tick /proc says which threads wait, and where. The
 * stack of one that runs comes from perf_event_open, or with the ptrace engine from a short stop.
 *
 * One thread, the sampler, watches them and unwinds their stacks. It hands what it saw to another,
 * the entry writer, which names it and writes it: debug information may take seconds to read.
 */
#pragma once

#include "record/recording.h"

bool native_record(struct recording *recording);
