#include "inject/native/instruction.h"

#include <capstone/capstone.h>

#include "base/dynamic.h"
#include "inject/native/registers.h"
#include "live/inspect.h"

enum { LONGEST_INSTRUCTION = 15 };

static struct {
    __typeof__(cs_open) *open;
    __typeof__(cs_option) *option;
    __typeof__(cs_malloc) *allocate;
    __typeof__(cs_disasm_iter) *decode;
    __typeof__(cs_regs_access) *access;
    __typeof__(cs_reg_name) *name;
    csh handle;
    cs_insn *instruction;
} capstone;

bool decoder_open(tracemill_error *error) {
    if (capstone.instruction)
        return true;
    void *library = dlopen(SONAME_CAPSTONE, RTLD_NOW);
    if (!dynamic_bind(library, "cs_open", &capstone.open) ||
        !dynamic_bind(library, "cs_option", &capstone.option) ||
        !dynamic_bind(library, "cs_malloc", &capstone.allocate) ||
        !dynamic_bind(library, "cs_disasm_iter", &capstone.decode) ||
        !dynamic_bind(library, "cs_regs_access", &capstone.access) ||
        !dynamic_bind(library, "cs_reg_name", &capstone.name) ||
        capstone.open(CS_ARCH_X86, CS_MODE_64, &capstone.handle))
        return fail(error, TRACEMILL_IO,
                    "cannot load " SONAME_CAPSTONE "; install it, or give --gdb gdb");
    capstone.option(capstone.handle, CS_OPT_DETAIL, CS_OPT_ON);
    capstone.instruction = capstone.allocate(capstone.handle);
    return capstone.instruction || fail_memory(error);
}

static const cs_insn *decode_bytes(const uint8_t *code, size_t size, uint64_t address) {
    return capstone.decode(capstone.handle, &code, &size, &address, capstone.instruction)
               ? capstone.instruction
               : NULL;
}

static const cs_insn *decode(const struct held_thread *held) {
    uint8_t code[LONGEST_INSTRUCTION];
    size_t size = thread_read_memory(held->thread->tid, held->state.rip, code, sizeof code);
    return decode_bytes(code, size, held->state.rip);
}

static struct span whole(unsigned number) {
    return span_of(register_whole(capstone.name(capstone.handle, number)));
}

void instruction_describe(const struct held_thread *held, char *text, size_t room) {
    const cs_insn *next = decode(held);
    snprintf(text, room, "%s%s%s", next ? next->mnemonic : "", next && next->op_str[0] ? " " : "",
             next ? next->op_str : "");
}

/* Capstone 4 says of these that they write their first operand. */
static bool only_sets_flags(const cs_insn *instruction) {
    static const char *const names[] = {"test", "cmp", "bt", "ptest", "vptest", NULL};
    struct span name = span_of(instruction->mnemonic);
    return span_is_any(name, names) || span_contains(name, "comis");
}

void instruction_list_written(const struct held_thread *held, struct candidates *written) {
    const cs_insn *next = decode(held);
    cs_regs reads;
    cs_regs writes;
    uint8_t read_count = 0;
    uint8_t write_count = 0;
    if (!next || only_sets_flags(next) ||
        capstone.access(capstone.handle, next, reads, &read_count, writes, &write_count))
        return;
    for (size_t i = 0; i < write_count; i++)
        if (!span_is(whole(writes[i]), "rsp") || span_starts(span_of(next->op_str), "rsp"))
            candidates_add(written, whole(writes[i]));
}

void instruction_list_addressing(const struct held_thread *held, struct candidates *addressing) {
    static const char *const idlers[] = {"lea", "nop", "prefetch", NULL};
    const cs_insn *next = decode(held);
    if (!next || span_starts_any(span_of(next->mnemonic), idlers))
        return;
    for (size_t i = 0; i < next->detail->x86.op_count; i++) {
        const cs_x86_op *operand = &next->detail->x86.operands[i];
        if (operand->type == X86_OP_MEM) {
            candidates_add(addressing, whole(operand->mem.base));
            candidates_add(addressing, whole(operand->mem.index));
        }
    }
}

static bool repeats(const cs_insn *instruction) {
    return span_starts(span_of(instruction->mnemonic), "rep");
}

size_t instruction_repeating_size(const struct held_thread *held) {
    const cs_insn *next = decode(held);
    return next && repeats(next) ? next->size : 0;
}

size_t instruction_movable_size(const uint8_t *code, size_t size) {
    tracemill_error ignored;
    const cs_insn *first = decoder_open(&ignored) ? decode_bytes(code, size, 0) : NULL;
    if (!first || repeats(first) || strstr(first->op_str, "rip"))
        return 0;
    for (size_t i = 0; i < first->detail->groups_count; i++)
        if (first->detail->groups[i] <= CS_GRP_BRANCH_RELATIVE) /* all that pass control on */
            return 0;
    return first->size;
}
