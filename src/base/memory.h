/*
 * Allocation whose failure is sticky, in the manner of ferror(), and belongs to a handle.
 *
 * A container that cannot grow drops the new item and carries on, so the code that fills it needs
 * no check at each step. The failure is charged to the account of the handle being worked for, and
 * stays there. Whoever is about to publish a result calls memory_check() first.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/param.h> /* MIN and MAX */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

struct tracemill_error;

/* Each handle has one. A zeroed account is sound. */
struct memory_account {
    bool failed;
};

/*
 * Says whom the calling thread works for from now on. Each way into a handle calls this, and on
 * its way out calls it again with the result, so that calls from a callback may nest.
 */
struct memory_account *memory_charge(struct memory_account *account);

/* Zeroed memory. Like the two below, it returns NULL and marks the account on failure. */
void *memory_new(size_t count, size_t size);
void *memory_resize(void *block, size_t size);
char *memory_copy_text(const char *text);

/* Marks the account for an allocation that failed inside another library. */
void memory_note_failure(void);

/* Whether the account is marked. What was built meanwhile may be incomplete, and is not kept. */
bool memory_has_failed(void);

/* False, with the error set, if the account is marked. */
bool memory_check(struct tracemill_error *error);
