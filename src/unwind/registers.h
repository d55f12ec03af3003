/* A thread's registers, by the numbers that DWARF gives them. Some may be unknown. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MOST_REGISTERS = 33 };

#define REGISTER_BIT(number) (UINT64_C(1) << (number))

/* A zeroed set has none. */
struct registers {
    uint64_t values[MOST_REGISTERS];
    uint64_t known; /* a bit for each */
};

static inline bool registers_have(const struct registers *registers, uint64_t number) {
    return number < MOST_REGISTERS && registers->known & REGISTER_BIT(number);
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value) {
    registers->values[number] = value;
    registers->known |= REGISTER_BIT(number);
}
