/* The signals that stop us, and those that the programs we start are to have. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * Blocks the signals by which the user asks us to stop, and returns a descriptor that reads them.
 * They stay blocked: one that comes late must not cut short the closing message.
 */
int signals_catch_requests(void);

/* Those that were not ignored when this program started. */
const sigset_t *signals_unignored_at_start(void);

/* For a child, before its exec: ignores and blocks just what this program started with. */
void signals_restore(void);

/* Counts one. A traced thread stops at each signal, which is bearable some 50 times a second. */
bool signals_are_too_many(uint64_t *debt_ns);
