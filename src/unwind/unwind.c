#include "unwind/unwind.h"

#include "base/limits.h"
#include "unwind/calls.h"
#include "unwind/frame_search.h"

enum { LARGEST_FRAME = 16 * MIB };

struct walk {
    const struct unwind_source *source;
    const struct architecture *architecture;
    struct registers registers;
    uint64_t sp;           /* or where that is not known, the least that it can be */
    struct callers *trial; /* if the walk is one of a search */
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

/* After a call through a bad pointer nothing has run, so the link register is as it left it. */
static bool step_from_nowhere(struct walk *walk) {
    const struct architecture *architecture = walk->architecture;
    struct registers *registers = &walk->registers;
    unsigned link = architecture->return_address;
    if (link == architecture->pc || !registers_have(registers, link))
        return false;
    registers->known &= architecture->kept_by_calls | REGISTER_BIT(architecture->sp);
    registers_set(registers, architecture->pc, registers->values[link]);
    return true;
}

/* Out of an interrupted frame that has no rule, if it has no frame record either. */
static bool step_without_record(struct walk *walk, const struct unwound_frame *frame) {
    const struct architecture *architecture = walk->architecture;
    return (walk->source->is_dump && !frame->code && step_from_nowhere(walk)) ||
           (architecture->step_from_leaf &&
            architecture->step_from_leaf(walk->source, &walk->registers));
}

static bool step_from_wrapper(struct walk *walk) {
    return walk->architecture->step_from_wrapper &&
           walk->architecture->step_from_wrapper(walk->source, &walk->registers);
}

static struct frame_rule find_trampoline(const struct unwind_source *source, uint64_t address) {
    char bytes[LONGEST_TRAMPOLINE];
    if (!source_read_code(source, address, bytes, sizeof bytes))
        return (struct frame_rule){0};
    return frame_rule_of_trampoline(source->architecture, (struct span){bytes, sizeof bytes});
}

static bool is_return_address(const struct unwind_source *source, uint64_t address) {
    return source->architecture->follows_call(source, address) ||
           find_trampoline(source, source_plain_address(source, address)).trampoline;
}

static enum step step(struct walk *walk, const struct frame_rule *rule,
                      const struct unwound_frame *frame, bool was_interrupted) {
    const struct architecture *architecture = walk->architecture;
    struct registers *registers = &walk->registers;
    uint64_t least_sp = walk->sp + !was_interrupted; /* vfork() and leaves need no stack */
    struct registers callee = *registers;
    enum step outcome = STEP_DONE;
    if (rule->keeps_return_address && !was_interrupted) /* it never returns, so has not saved it */
        outcome = STEP_FAILED;
    else if (rule->program || rule->trampoline)
        outcome = step_by_rule(walk, rule);
    else if (!(was_interrupted && step_without_record(walk, frame)) && !step_from_wrapper(walk))
        outcome = step_by_frame_record(walk);
    if (outcome == STEP_NEEDS_REGISTERS && walk->source->may_search && !walk->trial &&
        frame_search(walk->source, frame, rule, &callee)) {
        *registers = callee;
        outcome = step_by_rule(walk, rule);
    }
    if (outcome != STEP_DONE)
        return outcome;
    if (rule->is_inferred && !is_return_address(walk->source, registers->values[architecture->pc]))
        return STEP_FAILED;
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
    return architecture->has_trampoline_page ? find_trampoline(source, frame->address)
                                             : (struct frame_rule){0};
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
    return rule->starts_here && !walk->source->is_dump && walk->architecture->is_entering_handler &&
           walk->architecture->is_entering_handler(&walk->registers);
}

static bool is_disproved(const struct walk *walk, const struct unwound_frame *frame,
                         const struct unwound_frame *callee) {
    const struct unwind_source *source = walk->source;
    return source->has_doubts && *source->has_doubts && callee && !walk->trial &&
           frame->kind == UNWOUND_RETURN && frame->code && frame->code->rules &&
           walk->architecture->judge_call &&
           call_fit(source, frame->address, callee) < CALL_IS_POSSIBLE;
}

static struct unwinding walk_up(struct walk *walk, enum unwound_kind kind, size_t deepest,
                                unwound_stack *stack) {
    const struct unwind_source *source = walk->source;
    bool enters_handler = false;
    stack->count = 0;
    while (!memory_has_failed()) {
        uint64_t sp = walk->sp;
        struct unwound_frame frame = {
            source_plain_address(source, walk->registers.values[walk->architecture->pc]),
            .kind = kind};
        bool is_first = !stack->count && kind == UNWOUND_INTERRUPTED;
        struct frame_rule rule = find_rule(walk, &frame, is_first);
        bool may_lack_code = is_first || (source->is_dump && kind == UNWOUND_INTERRUPTED);
        frame.kind = rule.is_signal_frame ? UNWOUND_SIGNAL_FRAME : kind;
        if ((!frame.code && !rule.trampoline && !may_lack_code) ||
            is_disproved(walk, &frame, VECTOR_LAST(stack)))
            break;
        VECTOR_PUSH(stack, frame);
        if (walk->trial && !memory_has_failed())
            VECTOR_PUSH(&walk->trial->sps, sp);
        if (is_root(walk, &rule))
            return (struct unwinding){STACK_IS_WHOLE, sp};
        bool starts_over = enters_handler && rule.is_signal_frame;
        enters_handler = stack->count == 1 && is_entering_handler(walk, &rule);
        if (stack->count >= deepest && !enters_handler && !starts_over)
            return (struct unwinding){STACK_IS_TOO_DEEP, sp};
        enum step outcome = step(walk, &rule, &frame, kind == UNWOUND_INTERRUPTED);
        if (outcome != STEP_DONE)
            return (struct unwinding){
                outcome == STEP_FAILED ? STACK_IS_BROKEN : STACK_NEEDS_REGISTERS, sp};
        if (starts_over)
            stack->count = 0;
        kind = rule.is_signal_frame ? UNWOUND_INTERRUPTED : UNWOUND_RETURN;
    }
    return (struct unwinding){STACK_IS_BROKEN, walk->sp};
}

struct unwinding unwind(const struct unwind_source *source, const struct registers *registers,
                        size_t deepest, unwound_stack *stack) {
    struct walk walk = {source, source->architecture, *registers,
                        .sp = registers->values[source->architecture->sp]};
    return walk_up(&walk, UNWOUND_INTERRUPTED, deepest, stack);
}

enum stack_end unwind_callers(const struct unwind_source *source, const struct registers *registers,
                              size_t deepest, struct callers *callers) {
    struct walk walk = {source, source->architecture, *registers,
                        registers->values[source->architecture->sp], callers};
    callers->sps.count = 0;
    return walk_up(&walk, UNWOUND_RETURN, deepest, &callers->frames).end;
}
