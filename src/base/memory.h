/*
 * Allocation with a sticky failure flag, in the manner of ferror().
 *
 * A container that cannot grow drops the new item and carries on, so the code that fills it needs
 * no check at each step. Whoever is about to publish a result calls memory_check() first.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/param.h> /* MIN and MAX */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

struct tracemill_error;

/* Zeroed memory. Like the two below, it returns NULL and raises the flag on failure. */
void *memory_new(size_t count, size_t size);
void *memory_resize(void *block, size_t size);
char *memory_copy_text(const char *text);

/* Raises the flag for an allocation that failed inside another library. */
void memory_note_failure(void);

/* Lowers this thread's flag, and says whether it was raised. */
bool memory_take_failure(void);

/* False, with the error set, if an allocation has failed since the last check. */
bool memory_check(struct tracemill_error *error);
