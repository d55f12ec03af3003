/* The registers of x86-64, by the numbers that DWARF gives them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };

enum {
    REGISTERS = RIP + 1,
    ALL_REGISTERS = (1 << REGISTERS) - 1,
    KEPT_BY_CALLS = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    WORD_BYTES = 8,
};

struct registers {
    uint64_t values[REGISTERS];
    uint32_t known; /* a bit for each */
};

static inline bool registers_have(const struct registers *registers, uint64_t number) {
    return number < REGISTERS && registers->known >> number & 1;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value) {
    registers->values[number] = value;
    registers->known |= 1U << number;
}

static inline bool is_64_bit_code(const struct user_regs_struct *state) {
    enum { SEGMENT_OF_32_BIT_CODE = 0x23 };
    return state->cs != SEGMENT_OF_32_BIT_CODE;
}

static inline struct registers registers_of(const struct user_regs_struct *state) {
    return (struct registers){{state->rax, state->rdx, state->rcx, state->rbx, state->rsi,
                               state->rdi, state->rbp, state->rsp, state->r8, state->r9, state->r10,
                               state->r11, state->r12, state->r13, state->r14, state->r15,
                               state->rip},
                              ALL_REGISTERS};
}
