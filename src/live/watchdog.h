/* A process that outlives us, to undo what our sudden death would leave behind. */
#pragma once

/*
 * `clean_up` runs if we die, in a copy of our memory as it is now. Call this before any thread is
 * started. Returns a descriptor for watchdog_stop(), or -1.
 */
int watchdog_start(void (*clean_up)(void *context), void *context);
void watchdog_stop(int watchdog);
