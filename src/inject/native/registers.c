#include "inject/native/registers.h"

#include <cpuid.h>
#include <elf.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#define AT(member) offsetof(struct user_regs_struct, member)

enum { GENERAL_REGISTERS = 16, WIDTHS = 4 };

/* Its names for 8, 4, 2 and 1 bytes, and then for its second byte. */
static const struct scalar {
    size_t offset;
    const char *names[WIDTHS + 1];
} scalars[] = {
    {AT(rax), {"rax", "eax", "ax", "al", "ah"}},
    {AT(rbx), {"rbx", "ebx", "bx", "bl", "bh"}},
    {AT(rcx), {"rcx", "ecx", "cx", "cl", "ch"}},
    {AT(rdx), {"rdx", "edx", "dx", "dl", "dh"}},
    {AT(rsi), {"rsi", "esi", "si", "sil"}},
    {AT(rdi), {"rdi", "edi", "di", "dil"}},
    {AT(rbp), {"rbp", "ebp", "bp", "bpl"}},
    {AT(rsp), {"rsp", "esp", NULL, "spl"}},
    {AT(r8), {"r8", "r8d", "r8w", "r8b"}},
    {AT(r9), {"r9", "r9d", "r9w", "r9b"}},
    {AT(r10), {"r10", "r10d", "r10w", "r10b"}},
    {AT(r11), {"r11", "r11d", "r11w", "r11b"}},
    {AT(r12), {"r12", "r12d", "r12w", "r12b"}},
    {AT(r13), {"r13", "r13d", "r13w", "r13b"}},
    {AT(r14), {"r14", "r14d", "r14w", "r14b"}},
    {AT(r15), {"r15", "r15d", "r15w", "r15b"}},
    {AT(rip), {"rip"}},
    {AT(rip), {"pc"}},
    {AT(rsp), {"sp"}},
    {AT(eflags), {NULL, "eflags"}},
};

/* Where XSAVE puts the vectors. The first two frames are fixed, and CPUID gives the others. */
enum { XMM_AT = 160, PRESENT_AT = 512, XSAVE_BYTES = 16 * KIB, XSAVE_LEAF = 0xd };
enum { SSE_PART = 1, AVX_PART = 2, ZMM_HIGH_PART = 6, UPPER_ZMM_PART = 7 };
enum { XMM_BYTES = 16, YMM_BYTES = 32, ZMM_BYTES = 64, LOWER_VECTORS = 16 };

struct place_in_scalar {
    const struct scalar *scalar;
    size_t offset, size;
};

static struct place_in_scalar find_scalar(const char *name) {
    for (const struct scalar *each = scalars; each < scalars + COUNT_OF(scalars); each++)
        for (size_t i = 0; i <= WIDTHS; i++)
            if (each->names[i] && !strcmp(each->names[i], name))
                return (struct place_in_scalar){each, each->offset + (i == WIDTHS),
                                                i == WIDTHS ? 1 : sizeof(uint64_t) >> i};
    return (struct place_in_scalar){0};
}

static size_t vector_size(const char *text, uint64_t *number) {
    struct span name = span_of(text);
    size_t size = span_take(&name, "xmm")   ? XMM_BYTES
                  : span_take(&name, "ymm") ? YMM_BYTES
                  : span_take(&name, "zmm") ? ZMM_BYTES
                                            : 0;
    return span_to_decimal(name, number) && *number / LOWER_VECTORS < 2 ? size : 0;
}

void held_read_general(const struct held_thread *held, struct general_registers *general) {
    general->names.count = GENERAL_REGISTERS;
    for (size_t i = 0; i < GENERAL_REGISTERS; i++) {
        snprintf(general->names.names[i], REGISTER_NAME_BYTES, "%s", scalars[i].names[0]);
        memcpy(&general->values[i], (const char *)&held->state + scalars[i].offset,
               sizeof *general->values);
    }
}

const char *register_whole(const char *name) {
    uint64_t number = 0;
    const struct scalar *scalar = name ? find_scalar(name).scalar : NULL;
    if (scalar)
        return scalar < scalars + GENERAL_REGISTERS ? scalar->names[0] : NULL;
    return name && vector_size(name, &number) ? name : NULL;
}

static size_t part_offset(unsigned part) {
    unsigned size = 0;
    unsigned offset = 0;
    unsigned unused[2];
    __cpuid_count(XSAVE_LEAF, part, size, offset, unused[0], unused[1]);
    return part == SSE_PART ? XMM_AT : size ? offset : 0;
}

/* Copies a vector to or from the thread, 16 bytes at a time. False if it has no such register. */
static bool move_vector(pid_t tid, uint64_t number, struct register_value *value, bool is_write) {
    uint8_t area[XSAVE_BYTES] = {0};
    struct iovec all = {area, sizeof area};
    if (ptrace(PTRACE_GETREGSET, tid, (long)NT_X86_XSTATE, &all))
        return false;
    for (size_t from = 0; from < value->size; from += XMM_BYTES) {
        unsigned part = number >= LOWER_VECTORS ? UPPER_ZMM_PART
                        : from >= YMM_BYTES     ? ZMM_HIGH_PART
                        : from                  ? AVX_PART
                                                : SSE_PART;
        size_t each = part == UPPER_ZMM_PART  ? ZMM_BYTES
                      : part == ZMM_HIGH_PART ? YMM_BYTES
                                              : XMM_BYTES;
        size_t start = part_offset(part);
        size_t offset = start + number % LOWER_VECTORS * each + from % each;
        if (!start || offset + XMM_BYTES > all.iov_len)
            return false;
        memcpy(is_write ? area + offset : value->bytes + from,
               is_write ? value->bytes + from : area + offset, XMM_BYTES);
        area[PRESENT_AT] |= (uint8_t)(1U << part); /* or the kernel takes the part for zeros */
    }
    return !is_write || !ptrace(PTRACE_SETREGSET, tid, (long)NT_X86_XSTATE, &all);
}

struct register_value held_read(const struct held_thread *held, const char *name) {
    struct place_in_scalar place = find_scalar(name);
    uint64_t number = 0;
    struct register_value value = {.size = place.scalar ? place.size : vector_size(name, &number)};
    if (place.scalar)
        memcpy(value.bytes, (const char *)&held->state + place.offset, place.size);
    else if (!move_vector(held->thread->tid, number, &value, false))
        value.size = 0;
    return value;
}

void held_write(struct held_thread *held, const char *name, const struct register_value *value) {
    struct place_in_scalar place = find_scalar(name);
    struct register_value copy = *value;
    uint64_t number = 0;
    if (place.scalar) {
        memcpy((char *)&held->state + place.offset, value->bytes, place.size);
        ptrace(PTRACE_SETREGS, held->thread->tid, 0, &held->state);
        ptrace(PTRACE_GETREGS, held->thread->tid, 0, &held->state);
    } else if (vector_size(name, &number)) {
        move_vector(held->thread->tid, number, &copy, true);
    }
}
