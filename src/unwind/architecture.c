#include "unwind/architecture.h"

#include <elf.h>
#include <endian.h>

#include "base/memory.h"

static const struct architecture *const architectures[] = {
    &architecture_x86_64,
    &architecture_aarch64,
    &architecture_arm,
};

const struct architecture *architecture_find(unsigned machine, unsigned class, unsigned encoding) {
    size_t word_bytes = class == ELFCLASS64 ? sizeof(uint64_t) : sizeof(uint32_t);
    for (size_t i = 0; encoding == ELFDATA2LSB && i < COUNT_OF(architectures); i++)
        if (architectures[i]->elf_machine == machine && architectures[i]->word_bytes == word_bytes)
            return architectures[i];
    return NULL;
}

const struct architecture *architecture_of_perf(struct span uname, uint64_t mask) {
    mask &= REGISTER_BIT(MOST_REGISTERS) - 1; /* vector registers follow */
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (uname.size ? span_starts(uname, architectures[i]->uname)
                       : mask == architectures[i]->perf_mask)
            return architectures[i];
    return NULL;
}

struct registers registers_from_perf(const struct architecture *architecture, uint64_t mask,
                                     struct span bytes) {
    struct registers registers = {0};
    for (unsigned number = 0; number < architecture->register_count; number++) {
        uint64_t bit = REGISTER_BIT(architecture->perf_slots[number]);
        uint64_t value = 0;
        struct span rest =
            span_after(bytes, (size_t)__builtin_popcountll(mask & (bit - 1)) * sizeof value);
        if (!(mask & bit) || rest.size < sizeof value)
            continue;
        memcpy(&value, rest.data, sizeof value);
        registers_set(&registers, number, le64toh(value));
    }
    return registers;
}

struct registers registers_from_user(const struct architecture *architecture, struct span bytes) {
    struct registers registers = {0};
    size_t width = architecture->word_bytes;
    for (unsigned number = 0; number < architecture->register_count; number++) {
        struct span rest = span_after(bytes, architecture->user_slots[number] * width);
        uint64_t value = 0;
        if (rest.size < width)
            continue;
        memcpy(&value, rest.data, width);
        registers_set(&registers, number, le64toh(value));
    }
    return registers;
}

struct registers registers_in_system_call(const struct architecture *architecture, uint64_t pc,
                                          uint64_t sp, const uint64_t *arguments) {
    struct registers registers = {0};
    registers_set(&registers, architecture->pc, pc);
    registers_set(&registers, architecture->sp, sp);
    for (size_t i = 0; arguments && i < SYSTEM_CALL_ARGUMENTS; i++)
        registers_set(&registers, architecture->system_call_arguments[i], arguments[i]);
    return registers;
}
