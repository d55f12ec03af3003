/*
 * The prologue says how far above the stack pointer the frame is, or for a function that calls
 * alloca() how far at least. From there each place is tried, and must have a return address that
 * follows a call to the function and leads to the root. Returned calls leave such addresses behind
 * too, but their chain joins the live one at a call to some other function, which gives them away.
 */
#include "unwind/frame_search.h"

#include <dwarf.h>

#include "base/limits.h"
#include "unwind/calls.h"

enum { LARGEST_FRAME = 4 * MIB, DEEPEST_TRIAL = 256, MOST_TRIALS = 64 };

struct known_shape {
    uint64_t start;
    struct frame_shape shape;
    bool is_read;
};

struct search {
    const struct unwind_source *source;
    const struct unwound_frame *frame;
    struct code_range function;
    struct frame_shape shape;
    struct callers callers; /* of the place that is being tried */

    uint64_t limit;
    uint64_t fallback; /* a place that is right unless one below the limit is better; or 0 */
    bool needs_certain_call;
    unsigned trials;
};

enum verdict { REJECTED, ACCEPTED, AMBIGUOUS };

/* The register that the rule finds the frame from, or MOST_REGISTERS. */
static unsigned base_of(const struct frame_rule *rule) {
    const struct operation *first = rule->program;
    if (first->code >= DW_OP_breg0 && first->code <= DW_OP_breg31)
        return (unsigned)(first->code - DW_OP_breg0);
    return first->code == DW_OP_bregx ? (unsigned)MIN(first->first, MOST_REGISTERS)
                                      : MOST_REGISTERS;
}

static unsigned saved_besides_fp(const struct architecture *architecture,
                                 const struct frame_rule *rule) {
    uint64_t saved = 0;
    for (size_t i = 0; i < pool_key_size(rule->program) / sizeof *rule->program; i++)
        if (rule->program[i].code == OP_STORE)
            saved |= REGISTER_BIT(rule->program[i].first);
    saved &= architecture->kept_by_calls & ~REGISTER_BIT(architecture->fp);
    return (unsigned)__builtin_popcountll(saved);
}

static struct frame_shape shape_of(const struct search *search, const struct frame_rule *rule) {
    const struct architecture *architecture = search->source->architecture;
    const struct unwind_code *code = search->frame->code;
    uint64_t start = search->function.from - code->bias;
    struct known_shape *known = search->function.to && base_of(rule) == architecture->fp
                                    ? POOL_ENTRY(&code->rules->shapes, struct known_shape, start)
                                    : NULL;
    if (known && !known->is_read) {
        known->shape = architecture->read_prologue(function_bytes(code, search->function),
                                                   saved_besides_fp(architecture, rule));
        known->is_read = true;
    }
    return known ? known->shape : (struct frame_shape){.varies = true};
}

/* The stack pointer of the first caller that did not call the frame below it, or 0. */
static uint64_t first_contradiction(const struct search *search) {
    const struct unwound_frame *frames = search->callers.frames.items;
    for (size_t i = 1; i < search->callers.sps.count; i++)
        if (frames[i].kind == UNWOUND_RETURN &&
            call_fit(search->source, frames[i].address, &frames[i - 1]) == CALL_IS_OF_ANOTHER)
            return search->callers.sps.items[i];
    return 0;
}

/*
 * If the function is among its own callers, that is either recursion, or the remains of a call that
 * it made before its frame grew over them. The remains of a call through a pointer fit anything.
 */
static enum verdict judge_recursion(const struct search *search, enum call_fit fit) {
    const struct unwound_frame *frames = search->callers.frames.items;
    const uint64_t *sps = search->callers.sps.items;
    uint64_t record_bytes = 2 * search->source->architecture->word_bytes;
    for (size_t i = 0; i + 1 < search->callers.sps.count; i++) {
        if (frames[i].address <= search->function.from || frames[i].address > search->function.to)
            continue;
        bool had_grown = sps[i + 1] - sps[i] > search->shape.usual + record_bytes;
        bool was_called = fit == CALL_IS_CERTAIN || frames[0].address == frames[i + 1].address;
        return had_grown != was_called ? AMBIGUOUS : was_called ? ACCEPTED : REJECTED;
    }
    return ACCEPTED;
}

static enum verdict try_place(struct search *search, uint64_t place, bool is_usual,
                              const struct registers *caller) {
    const struct architecture *architecture = search->source->architecture;
    enum call_fit fit = call_fit(search->source, caller->values[architecture->pc], search->frame);
    if (is_usual && fit == CALL_IS_CERTAIN)
        return ACCEPTED;
    /* It may have come by a tail call that we cannot see. Then any place above is a caller's. */
    search->needs_certain_call |= is_usual && fit == CALL_IS_OF_ANOTHER;
    if (fit < (search->needs_certain_call ? CALL_IS_CERTAIN : CALL_IS_POSSIBLE))
        return REJECTED;
    if (++search->trials > MOST_TRIALS)
        return AMBIGUOUS;
    enum stack_end end = unwind_callers(search->source, caller, DEEPEST_TRIAL, &search->callers);
    if (end != STACK_IS_WHOLE && end != STACK_IS_TOO_DEEP)
        return REJECTED;
    uint64_t contradiction = first_contradiction(search);
    if (!contradiction)
        return is_usual ? ACCEPTED : judge_recursion(search, fit);
    search->limit = MIN(search->limit, contradiction - architecture->word_bytes);
    if (!search->fallback && (is_usual || fit == CALL_IS_CERTAIN))
        search->fallback = place;
    return REJECTED;
}

/* The value of the register, or 0. */
static uint64_t find_place(struct search *search, const struct frame_rule *rule,
                           const struct registers *registers) {
    const struct architecture *architecture = search->source->architecture;
    uint64_t sp = registers->values[architecture->sp];
    uint64_t word = 0;
    search->limit = sp + search->shape.least + LARGEST_FRAME;
    for (uint64_t place = sp + search->shape.least;
         place < search->limit && source_read_word(search->source, place, &word);
         place += architecture->word_bytes) {
        struct registers caller = *registers;
        registers_set(&caller, base_of(rule), place);
        if (frame_rule_apply(rule, search->source, &caller) != STEP_DONE ||
            caller.values[architecture->sp] - place > LARGEST_FRAME)
            continue;
        bool is_usual = !search->shape.varies && place == sp + search->shape.usual;
        enum verdict verdict = try_place(search, place, is_usual, &caller);
        if (verdict != REJECTED)
            return verdict == ACCEPTED ? place : 0;
    }
    return search->fallback;
}

bool frame_search(const struct unwind_source *source, const struct unwound_frame *frame,
                  const struct frame_rule *rule, struct registers *registers) {
    const struct architecture *architecture = source->architecture;
    if (!architecture->judge_call || !rule->program || base_of(rule) == MOST_REGISTERS ||
        registers_have(registers, base_of(rule)) || !registers_have(registers, architecture->sp))
        return false;
    struct search search = {
        source, frame,
        .function = function_around(frame->code, unwound_code_address(architecture, frame))};
    search.shape = shape_of(&search, rule);
    uint64_t place = find_place(&search, rule, registers);
    VECTOR_FREE(&search.callers.frames);
    VECTOR_FREE(&search.callers.sps);
    if (place)
        registers_set(registers, base_of(rule), place);
    return place;
}
