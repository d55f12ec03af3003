/* What a register holds, up to the widest vector. */
#pragma once

#include <endian.h>
#include <limits.h>

#include "base/error.h"
#include "live/program.h"

enum { WIDEST_REGISTER = 64, REGISTER_NAME_BYTES = 24 };

struct register_value {
    uint8_t bytes[WIDEST_REGISTER]; /* least significant first */
    size_t size;                    /* 0 if there is no such register */
};

/* Its lowest 64 bits. */
static inline uint64_t value_number(struct register_value value) {
    uint64_t number = 0;
    memcpy(&number, value.bytes, sizeof number);
    return le64toh(number);
}

static inline struct register_value value_of_number(uint64_t number) {
    struct register_value value = {.size = sizeof number};
    number = htole64(number);
    memcpy(value.bytes, &number, sizeof number);
    return value;
}

static inline void value_flip(struct register_value *value, uint64_t bit) {
    value->bytes[bit / CHAR_BIT] ^= (uint8_t)(1U << bit % CHAR_BIT);
}

static inline bool value_has_bit(const struct register_value *value, uint64_t bit) {
    return value->bytes[bit / CHAR_BIT] >> bit % CHAR_BIT & 1;
}

static inline bool values_are_equal(const struct register_value *a,
                                    const struct register_value *b) {
    return a->size == b->size && !memcmp(a->bytes, b->bytes, a->size);
}

/* Flips the fault's bit, or says why the register that was read for it will not do. */
static inline bool value_take_fault(struct register_value *value, const struct exact_fault *fault,
                                    tracemill_error *error) {
    if (!value->size)
        return fail(error, TRACEMILL_USAGE, "the program has no register %s", fault->register_name);
    if (fault->bit >= value->size * CHAR_BIT)
        return fail(error, TRACEMILL_USAGE, "%s has only the bits 0 to %zu", fault->register_name,
                    value->size * CHAR_BIT - 1);
    value_flip(value, fault->bit);
    return true;
}
