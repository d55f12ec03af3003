/* The registers of a stopped thread on this machine, as ptrace gives them. */
#pragma once

#include <sys/user.h>

#include "unwind/architecture.h"

#define NATIVE_ARCHITECTURE (&architecture_x86_64)

static inline bool is_64_bit_code(const struct user_regs_struct *state) {
    enum { SEGMENT_OF_32_BIT_CODE = 0x23 };
    return state->cs != SEGMENT_OF_32_BIT_CODE;
}

static inline struct registers registers_of(const struct user_regs_struct *state) {
    return registers_from_user(NATIVE_ARCHITECTURE,
                               (struct span){(const char *)state, sizeof *state});
}
