/*
 * Frames that are printed outside any backtrace: on opening a core, after `up`, or in a list of
 * threads. They are no sample if a backtrace repeats them, and that may come before them or after.
 */
#pragma once

#include "readers/stacks/held.h"

/* Gives each of those a count of 0. */
void repeats_drop(const struct held_events *held, struct reader *reader);
