/* A process that outlives the recorder, to undo what its sudden death would leave behind. */
#pragma once

/*
 * `rescue` runs if we die, in a copy of our memory as it is now. Call this before any thread is
 * started. Returns a descriptor for guardian_dismiss(), or -1.
 */
int guardian_start(void (*rescue)(void *context), void *context);
void guardian_dismiss(int guardian);
