/* Numbers as people read and write them. A phrase lives until the end of the calling expression. */
#pragma once

#include "base/span.h"

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

struct phrase {
    char text[64];
};

/* "1,234,567" */
struct phrase say_number(uint64_t number);

/* "1 sample", "2,048 samples" */
struct phrase say_count(uint64_t number, const char *noun);

/* "12.3%". Only none of the whole is "0.0%", and only all of it is "100.0%". */
struct phrase say_share(uint64_t part, uint64_t whole);

/* "1.500 ms", in the largest unit that fits. */
struct phrase say_duration(uint64_t ns);

/* Seconds with every digit that matters: "12.034". */
struct phrase say_seconds(uint64_t ns);

/* The nanoseconds in "s", "ms", "us" or "ns". Otherwise 0. */
uint64_t time_unit_named(struct span name);

/* "12" or "12.5" of such a unit, times ten to the `exponent`. False if it is neither, or too large.
 */
bool time_from_digits(struct span number, uint64_t unit_ns, int exponent, uint64_t *ns);

/* "1.5" seconds, or "200ms". */
bool time_from_text(struct span text, uint64_t *ns);

static inline uint64_t saturating_add(uint64_t a, uint64_t b) {
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static inline uint64_t saturating_multiply(uint64_t a, uint64_t b) {
    uint64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

/* Nanoseconds on the monotonic clock. */
uint64_t clock_now(void);

/* Until a time on that clock, or 0 if it has passed. */
uint64_t clock_left(uint64_t deadline_ns);
