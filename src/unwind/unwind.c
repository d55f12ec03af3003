#include "unwind/unwind.h"

#include "base/limits.h"

enum { LARGEST_FRAME = 16 * MIB };

struct walk {
    const struct unwind_source *source;
    const struct architecture *architecture;
    struct registers registers;
    uint64_t sp; /* or where that is not known, the least that it can be */
};

/* For code with no rules: stripped Go, and what a just-in-time compiler makes. */
static enum step step_by_frame_record(struct walk *walk) {
    const struct architecture *architecture = walk->architecture;
    struct registers *registers = &walk->registers;
    if (!architecture->has_frame_records)
        return STEP_FAILED;
    if (!registers_have(registers, architecture->fp))
        return STEP_NEEDS_REGISTERS;
    uint64_t record = registers->values[architecture->fp];
    uint64_t next_record = 0;
    uint64_t pc = 0;
    if (record % architecture->word_bytes || record - walk->sp > LARGEST_FRAME ||
        !source_read_word(walk->source, record, &next_record) ||
        !source_read_word(walk->source, record + architecture->word_bytes, &pc))
        return STEP_FAILED;
    walk->sp = record + 2 * architecture->word_bytes;
    registers->known = 0;
    registers_set(registers, architecture->fp, next_record);
    registers_set(registers, architecture->pc, pc);
    if (architecture->record_ends_frame)
        registers_set(registers, architecture->sp, walk->sp);
    return STEP_DONE;
}

static enum step step_by_rule(struct walk *walk, const struct frame_rule *rule) {
    const struct architecture *architecture = walk->architecture;
    if (registers_have(&walk->registers, architecture->sp))
        return frame_rule_apply(rule, walk->source, &walk->registers);
    /* Code with no rules has lost us the stack pointer, which this rule may or may not need. */
    struct registers callee = walk->registers;
    enum step outcome = frame_rule_apply(rule, walk->source, &walk->registers);
    if (outcome != STEP_NEEDS_REGISTERS)
        return outcome;
    walk->registers = callee;
    return step_by_frame_record(walk);
}

static enum step step(struct walk *walk, const struct frame_rule *rule, bool was_interrupted) {
    const struct architecture *architecture = walk->architecture;
    struct registers *registers = &walk->registers;
    uint64_t least_sp = walk->sp + !was_interrupted; /* vfork() and leaves need no stack */
    enum step outcome = STEP_DONE;
    if (rule->keeps_return_address && !was_interrupted) /* it never returns, so has not saved it */
        outcome = STEP_FAILED;
    else if (rule->program || rule->trampoline)
        outcome = step_by_rule(walk, rule);
    else if (!was_interrupted || !architecture->step_from_leaf ||
             !architecture->step_from_leaf(walk->source, registers))
        outcome = step_by_frame_record(walk);
    if (outcome != STEP_DONE)
        return outcome;
    if (registers_have(registers, architecture->sp))
        walk->sp = registers->values[architecture->sp];
    /* Only a signal changes stacks. */
    return rule->is_signal_frame || walk->sp >= least_sp ? STEP_DONE : STEP_FAILED;
}

/* Also finds the frame's code. */
static struct frame_rule find_rule(const struct walk *walk, struct unwound_frame *frame,
                                   bool is_first) {
    const struct unwind_source *source = walk->source;
    const struct architecture *architecture = walk->architecture;
    const struct unwind_code *code = frame->code =
        source->find_code(source->context, unwound_code_address(architecture, frame), is_first);
    if (code && code->rules && code->rules->architecture == architecture)
        return frame_rule_at(code->rules, frame->address - code->bias,
                             frame->kind == UNWOUND_RETURN);
    char bytes[LONGEST_TRAMPOLINE];
    if (!architecture->has_trampoline_page ||
        !source_read_code(source, frame->address, bytes, sizeof bytes))
        return (struct frame_rule){0};
    return frame_rule_of_trampoline(architecture, (struct span){bytes, sizeof bytes});
}

/* In code with no rules, a chain of frame records ends in 0. */
static bool is_root(const struct walk *walk, const struct frame_rule *rule) {
    const struct architecture *architecture = walk->architecture;
    uint64_t others = ~(REGISTER_BIT(architecture->pc) | REGISTER_BIT(architecture->sp));
    if (rule->program || rule->trampoline || rule->is_outermost)
        return rule->is_outermost;
    return architecture->has_frame_records &&
           (walk->registers.known & others) == REGISTER_BIT(architecture->fp) &&
           !walk->registers.values[architecture->fp];
}

/*
 * A signal that is on its way when a thread is stopped is delivered first, so far more samples
 * would find a handler about to start than it deserves. They go to the code that it interrupts.
 */
static bool is_entering_handler(const struct walk *walk, const struct frame_rule *rule) {
    return rule->starts_here && walk->architecture->is_entering_handler &&
           walk->architecture->is_entering_handler(&walk->registers);
}

struct unwinding unwind(const struct unwind_source *source, const struct registers *registers,
                        size_t deepest, unwound_stack *stack) {
    const struct architecture *architecture = source->architecture;
    struct walk walk = {source, architecture, *registers,
                        .sp = registers->values[architecture->sp]};
    bool enters_handler = false;
    stack->count = 0;
    for (enum unwound_kind kind = UNWOUND_INTERRUPTED; !memory_has_failed();) {
        uint64_t sp = walk.sp;
        struct unwound_frame frame = {
            source_plain_address(source, walk.registers.values[architecture->pc]), .kind = kind};
        struct frame_rule rule = find_rule(&walk, &frame, !stack->count);
        if (stack->count && !frame.code && !rule.trampoline)
            break;
        frame.kind = rule.is_signal_frame ? UNWOUND_SIGNAL_FRAME : kind;
        VECTOR_PUSH(stack, frame);
        if (is_root(&walk, &rule))
            return (struct unwinding){STACK_IS_WHOLE, sp};
        bool starts_over = enters_handler && rule.is_signal_frame;
        enters_handler = stack->count == 1 && is_entering_handler(&walk, &rule);
        if (stack->count >= deepest && !enters_handler && !starts_over)
            return (struct unwinding){STACK_IS_TOO_DEEP, sp};
        enum step outcome = step(&walk, &rule, kind == UNWOUND_INTERRUPTED);
        if (outcome != STEP_DONE)
            return (struct unwinding){
                outcome == STEP_FAILED ? STACK_IS_BROKEN : STACK_NEEDS_REGISTERS, sp};
        if (starts_over)
            stack->count = 0;
        kind = rule.is_signal_frame ? UNWOUND_INTERRUPTED : UNWOUND_RETURN;
    }
    return (struct unwinding){STACK_IS_BROKEN, walk.sp};
}
