/* Runs a frame's rule. It knows the operations that compilers, linkers and assemblers put there. */
#include <dwarf.h>

#include "unwind/frame_rules.h"

enum { MOST_OPERANDS = 16 };

struct evaluation {
    const struct registers *registers;
    const struct unwind_source *source;
    uint64_t frame_address;
    uint64_t operands[MOST_OPERANDS];
    size_t count;
    enum step outcome;
};

static void fail_with(struct evaluation *evaluation, enum step outcome) {
    if (evaluation->outcome == STEP_DONE)
        evaluation->outcome = outcome;
}

static void push(struct evaluation *evaluation, uint64_t value) {
    if (evaluation->count < MOST_OPERANDS)
        evaluation->operands[evaluation->count++] = value;
    else
        fail_with(evaluation, STEP_FAILED);
}

static uint64_t pop(struct evaluation *evaluation) {
    if (!evaluation->count)
        fail_with(evaluation, STEP_FAILED);
    return evaluation->count ? evaluation->operands[--evaluation->count] : 0;
}

static void push_register(struct evaluation *evaluation, uint64_t number, uint64_t offset) {
    if (registers_have(evaluation->registers, number))
        push(evaluation, evaluation->registers->values[number] + offset);
    else
        fail_with(evaluation, STEP_NEEDS_REGISTERS);
}

static void combine(struct evaluation *evaluation, uint64_t code) {
    uint64_t right = pop(evaluation);
    uint64_t left = pop(evaluation);
    switch (code) {
    case DW_OP_plus:
        push(evaluation, left + right);
        break;
    case DW_OP_minus:
        push(evaluation, left - right);
        break;
    case DW_OP_mul:
        push(evaluation, left * right);
        break;
    case DW_OP_and:
        push(evaluation, left & right);
        break;
    case DW_OP_shl:
        push(evaluation, right < 64 ? left << right : 0);
        break;
    case DW_OP_ge:
        push(evaluation, (int64_t)left >= (int64_t)right);
        break;
    default:
        fail_with(evaluation, STEP_FAILED);
    }
}

static void perform(struct evaluation *evaluation, const struct operation *operation) {
    uint64_t code = operation->code;
    uint64_t word = 0;
    if (code == DW_OP_call_frame_cfa)
        push(evaluation, evaluation->frame_address);
    else if (code == DW_OP_plus_uconst)
        push(evaluation, pop(evaluation) + operation->first);
    else if (code == DW_OP_deref && source_read_word(evaluation->source, pop(evaluation), &word))
        push(evaluation, word);
    else if (code == DW_OP_bregx)
        push_register(evaluation, operation->first, operation->second);
    else if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
        push_register(evaluation, code - DW_OP_breg0, operation->first);
    else if (code >= DW_OP_lit0 && code <= DW_OP_lit31)
        push(evaluation, code - DW_OP_lit0);
    else if (code >= DW_OP_const1u && code <= DW_OP_consts)
        push(evaluation, operation->first);
    else if (code == DW_OP_drop)
        pop(evaluation);
    else
        combine(evaluation, code);
}

static enum step run_program(const struct frame_rule *rule, const struct unwind_source *source,
                             struct registers *registers) {
    const struct architecture *architecture = source->architecture;
    struct registers callee = *registers;
    struct evaluation evaluation = {.registers = &callee, .source = source};
    uint64_t kept = rule->keeps_return_address ? REGISTER_BIT(rule->return_address) : 0;
    registers->known &= architecture->kept_by_calls | kept;
    const struct operation *end = rule->program + pool_key_size(rule->program) / sizeof *end;
    for (const struct operation *operation = rule->program; operation < end; operation++) {
        if (operation->code != OP_STORE) {
            if (evaluation.outcome == STEP_DONE)
                perform(&evaluation, operation);
            continue;
        }
        unsigned number = (unsigned)operation->first;
        uint64_t value = pop(&evaluation);
        if (evaluation.outcome != STEP_DONE &&
            (number == FRAME_ADDRESS || number == rule->return_address))
            return evaluation.outcome;
        if (number == FRAME_ADDRESS)
            registers_set(registers, architecture->sp, evaluation.frame_address = value);
        else if (evaluation.outcome == STEP_DONE)
            registers_set(registers, number, value);
        else
            registers->known &= ~REGISTER_BIT(number);
        evaluation.count = 0;
        evaluation.outcome = STEP_DONE;
    }
    if (!registers_have(registers, rule->return_address))
        return kept ? STEP_NEEDS_REGISTERS : STEP_FAILED;
    registers->known &= ~REGISTER_BIT(rule->return_address); /* the call overwrote the caller's */
    registers_set(registers, architecture->pc, registers->values[rule->return_address]);
    return STEP_DONE;
}

static enum step restore_interrupted(const struct signal_trampoline *trampoline,
                                     const struct unwind_source *source,
                                     struct registers *registers) {
    const struct architecture *architecture = source->architecture;
    if (!registers_have(registers, architecture->sp))
        return STEP_FAILED;
    uint64_t saved = registers->values[architecture->sp] + trampoline->registers_offset;
    registers->known = 0;
    for (unsigned number = 0; number < architecture->register_count; number++) {
        uint64_t offset = architecture->signal_slots[number] * architecture->word_bytes;
        uint64_t value = 0;
        if (source_read_word(source, saved + offset, &value))
            registers_set(registers, number, value);
    }
    return registers_have(registers, architecture->pc) ? STEP_DONE : STEP_FAILED;
}

enum step frame_rule_apply(const struct frame_rule *rule, const struct unwind_source *source,
                           struct registers *registers) {
    enum step outcome = rule->trampoline ? restore_interrupted(rule->trampoline, source, registers)
                                         : run_program(rule, source, registers);
    return outcome == STEP_DONE && !registers_have(registers, source->architecture->sp)
               ? STEP_FAILED
               : outcome;
}
