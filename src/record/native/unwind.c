#include "record/native/unwind.h"

#include "live/inspect.h"

enum { LARGEST_FRAME = 16 * MIB };

/* Whether the bytes before an address can be a call: a direct one, or one through ModRM. */
static bool follows_call(const struct look *look, uint64_t address) {
    enum { DIRECT = 0xe8, DIRECT_BYTES = 5, INDIRECT = 0xff, LONGEST = 7 };
    uint8_t before[LONGEST];
    if (thread_read_memory(look->tid, address - LONGEST, before, LONGEST) != LONGEST)
        return false;
    bool follows = before[LONGEST - DIRECT_BYTES] == DIRECT;
    for (size_t i = 0; i + 1 < LONGEST; i++)
        follows |= before[i] == INDIRECT && (before[i + 1] & 0x38) == 0x10;
    return follows;
}

/* For an interrupted function with no rule, which may have pushed nothing yet. */
static bool step_from_leaf(const struct look *look, struct stack_memory *memory,
                           struct registers *registers) {
    uint64_t pc = 0;
    uint64_t sp = registers->values[RSP];
    if (!stack_memory_read(memory, sp, &pc) || !follows_call(look, pc) || !look_up(look, pc, false))
        return false;
    registers->known &= KEPT_BY_CALLS;
    registers_set(registers, RIP, pc);
    registers_set(registers, RSP, sp + WORD_BYTES);
    return true;
}

/* For code with no rules: stripped Go, and what a just-in-time compiler makes. */
static enum step step_by_frame_pointer(struct stack_memory *memory, struct registers *registers) {
    if (!registers_have(registers, RBP))
        return STEP_NEEDS_REGISTERS;
    uint64_t frame = registers->values[RBP];
    uint64_t next_frame = 0;
    uint64_t pc = 0;
    if (frame % WORD_BYTES || frame - registers->values[RSP] > LARGEST_FRAME ||
        !stack_memory_read(memory, frame, &next_frame) ||
        !stack_memory_read(memory, frame + WORD_BYTES, &pc))
        return STEP_FAILED;
    registers->known = 0;
    registers_set(registers, RBP, next_frame);
    registers_set(registers, RIP, pc);
    registers_set(registers, RSP, frame + 2 * WORD_BYTES);
    return STEP_DONE;
}

/*
 * A signal that is on its way when we stop a thread is delivered first, so far more samples would
 * find a handler about to start than it deserves. Its registers are then as the kernel set them.
 */
static bool is_about_to_handle_signal(const struct registers *registers, struct frame_rule rule) {
    enum { CONTEXT_BYTES = 304 };
    const uint64_t *values = registers->values;
    return rule.starts_here && registers->known == ALL_REGISTERS && !values[RAX] &&
           values[RDX] == values[RSP] + WORD_BYTES && values[RSI] == values[RDX] + CONTEXT_BYTES;
}

static struct frame_rule rule_for(const struct place *place) {
    const struct code *code = place->code;
    return code && code->image
               ? frame_rule_at(&code->image->rules, code->image->elf, place->address - code->bias,
                               place->kind == PLACE_RETURN)
               : (struct frame_rule){0};
}

static enum step step(const struct look *look, struct stack_memory *memory,
                      struct registers *registers, struct frame_rule rule, bool was_interrupted) {
    uint64_t sp = registers->values[RSP];
    enum step outcome = STEP_DONE;
    if (rule.program)
        outcome = frame_rule_apply(rule, memory, registers);
    else if (!was_interrupted || !step_from_leaf(look, memory, registers))
        outcome = step_by_frame_pointer(memory, registers);
    /* Only a signal changes stacks. vfork() keeps its return address in a register. */
    bool goes_up = rule.is_signal_frame || registers->values[RSP] >= sp + !was_interrupted;
    return outcome == STEP_DONE && !goes_up ? STEP_FAILED : outcome;
}

/* In code with no rules, a chain of frame pointers ends in 0. */
static bool ends_chain(const struct registers *registers) {
    return registers->known == (1U << RBP | 1U << RSP | 1U << RIP) && !registers->values[RBP];
}

struct unwinding unwind(const struct look *look, struct stack_memory *memory,
                        struct registers registers, size_t deepest, place_list *places) {
    places->count = 0;
    bool enters_handler = false;
    for (uint64_t kind = PLACE_INTERRUPTED;;) {
        uint64_t sp = registers.values[RSP];
        struct place place = {registers.values[RIP], .kind = kind};
        place.code = look_up(look, place.address - (kind == PLACE_RETURN), !places->count);
        if (places->count && !place.code)
            return (struct unwinding){STACK_IS_BROKEN, sp};
        struct frame_rule rule = rule_for(&place);
        place.kind = rule.is_signal_frame ? PLACE_SIGNAL_FRAME : kind;
        VECTOR_PUSH(places, place);
        if (rule.is_outermost || (!rule.program && ends_chain(&registers)))
            return (struct unwinding){STACK_IS_WHOLE, sp};
        bool starts_over = enters_handler && rule.is_signal_frame;
        enters_handler = places->count == 1 && is_about_to_handle_signal(&registers, rule);
        if (places->count >= deepest && !enters_handler && !starts_over)
            return (struct unwinding){STACK_IS_TOO_DEEP, sp};
        enum step outcome = step(look, memory, &registers, rule, kind == PLACE_INTERRUPTED);
        if (outcome != STEP_DONE)
            return (struct unwinding){
                outcome == STEP_FAILED ? STACK_IS_BROKEN : STACK_NEEDS_REGISTERS, sp};
        if (starts_over)
            places->count = 0;
        kind = rule.is_signal_frame ? PLACE_INTERRUPTED : PLACE_RETURN;
    }
}
