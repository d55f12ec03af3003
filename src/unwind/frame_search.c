/*
 * The prologue says how far above the stack pointer the frame is, or for a function that calls
 * alloca() how far at least. From there each place is tried, and must have a return address that
 * follows a call to the function and leads to the root. Returned calls leave such addresses behind
 * too. Their chain joins the live one, and gives them away if the call there is to another
 * function. A call through a pointer cannot, so where one may be the true place, the search gives
 * up.
 */
#include "unwind/frame_search.h"

#include <dwarf.h>
#include <gelf.h>

#include "base/limits.h"
#include "unwind/calls.h"

enum { LARGEST_FRAME = 4 * MIB, DEEPEST_TRIAL = 256, MOST_TRIALS = 64 };

struct known_shape {
    uint64_t start;
    struct frame_shape shape;
    bool is_read;
    bool has_sought_pointer, has_pointer;
};

struct search {
    const struct unwind_source *source;
    const struct unwound_frame *frame;
    struct code_range function;
    struct known_shape *known; /* NULL if the function is not */
    struct frame_shape shape;
    uint64_t sp;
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

static void read_shape(struct search *search, const struct frame_rule *rule) {
    const struct architecture *architecture = search->source->architecture;
    const struct unwind_code *code = search->frame->code;
    uint64_t start = search->function.from - code->bias;
    struct known_shape *known = search->known =
        search->function.to ? POOL_ENTRY(&code->rules->shapes, struct known_shape, start) : NULL;
    search->shape = (struct frame_shape){.most = UINT64_MAX};
    if (!known || base_of(rule) != architecture->fp)
        return;
    if (!known->is_read)
        known->shape = architecture->read_prologue(function_bytes(code, search->function),
                                                   saved_besides_fp(architecture, rule));
    known->is_read = true;
    search->shape = known->shape;
}

/* A call through a pointer counts only if there is a pointer to the function. */
static bool may_be_caller(const struct search *search, enum call_fit fit) {
    struct known_shape *known = search->known;
    if (fit != CALL_IS_POSSIBLE || !known)
        return fit >= CALL_IS_POSSIBLE;
    if (!known->has_sought_pointer)
        known->has_pointer = is_pointed_to(search->frame->code->rules, known->start);
    known->has_sought_pointer = true;
    return known->has_pointer;
}

/* The first caller that did not call the frame below it, and how it fits; or 0. */
static size_t first_contradiction(const struct search *search, enum call_fit *fit) {
    const struct unwound_frame *frames = search->callers.frames.items;
    size_t count = search->callers.sps.count;
    for (size_t i = 1; i < count; i++) {
        if (frames[i].kind != UNWOUND_RETURN || !frames[i].code->rules)
            continue;
        *fit = call_fit(search->source, frames[i].address, &frames[i - 1]);
        if (*fit == CALL_IS_OF_ANOTHER || (*fit == CALL_IS_ABSENT && i + 1 < count))
            return i;
    }
    return 0;
}

/* The C library starts a thread in two frames and a program in three, which call nothing else. */
static size_t callers_above_startup(const struct search *search) {
    const struct unwound_frame *root = VECTOR_LAST(&search->callers.frames);
    GElf_Ehdr header;
    bool is_program =
        root && root->code && root->code->rules && gelf_getehdr(root->code->rules->elf, &header) &&
        function_around(root->code, root->address - 1).from == header.e_entry + root->code->bias;
    return search->callers.sps.count - MIN(search->callers.sps.count, is_program ? 3 : 2);
}

static bool is_in_function(const struct search *search, const struct unwound_frame *frame) {
    return frame->address > search->function.from && frame->address <= search->function.to;
}

/*
 * The function is among its own callers. That is either recursion, or the remains of a call that it
 * made before its frame grew over them.
 */
static enum verdict judge_recursion(const struct search *search, size_t outer, enum call_fit fit) {
    const struct unwound_frame *frames = search->callers.frames.items;
    const uint64_t *sps = search->callers.sps.items;
    uint64_t record_bytes = 2 * search->source->architecture->word_bytes;
    bool had_grown = sps[outer + 1] - sps[outer] > search->shape.usual + record_bytes;
    bool was_called = fit == CALL_IS_CERTAIN || frames[0].address == frames[outer + 1].address;
    return had_grown != was_called ? AMBIGUOUS : was_called ? ACCEPTED : REJECTED;
}

/* The chain is sound. But if one of its callers may have called the function, that is a place too.
 */
static enum verdict judge_rivals(const struct search *search, uint64_t place, enum call_fit fit) {
    const struct unwound_frame *frames = search->callers.frames.items;
    const uint64_t *sps = search->callers.sps.items;
    uint64_t most = place - search->sp <= search->shape.most ? search->shape.most : UINT64_MAX;
    size_t count = 1;
    while (count < search->callers.sps.count && place - search->sp + sps[count] - sps[0] <= most)
        count++;
    for (size_t i = 0; i + 1 < count; i++)
        if (is_in_function(search, &frames[i]))
            return judge_recursion(search, i, fit);
    for (size_t i = 1; i < MIN(count, callers_above_startup(search)); i++)
        if (frames[i].kind == UNWOUND_RETURN && frames[i - 1].kind == UNWOUND_RETURN &&
            may_be_caller(search, call_fit(search->source, frames[i].address, search->frame)))
            return AMBIGUOUS;
    return ACCEPTED;
}

static enum verdict try_place(struct search *search, uint64_t place,
                              const struct registers *caller) {
    const struct architecture *architecture = search->source->architecture;
    enum call_fit fit = call_fit(search->source, caller->values[architecture->pc], search->frame);
    bool is_usual = search->shape.is_fixed && place == search->sp + search->shape.usual;
    if (is_usual && fit == CALL_IS_CERTAIN)
        return ACCEPTED;
    /* It may have come by a tail call that we cannot see. Then any place above is a caller's. */
    search->needs_certain_call |= is_usual && fit == CALL_IS_OF_ANOTHER;
    if (fit < (search->needs_certain_call ? CALL_IS_CERTAIN : CALL_IS_POSSIBLE) ||
        !(is_usual || may_be_caller(search, fit)))
        return REJECTED;
    if (++search->trials > MOST_TRIALS)
        return AMBIGUOUS;
    enum stack_end end = unwind_callers(search->source, caller, DEEPEST_TRIAL, &search->callers);
    if (end != STACK_IS_WHOLE && end != STACK_IS_TOO_DEEP)
        return REJECTED;
    enum call_fit bad_fit = CALL_IS_ABSENT;
    size_t bad = first_contradiction(search, &bad_fit);
    if (!bad)
        return is_usual ? ACCEPTED : judge_rivals(search, place, fit);
    if (bad_fit == CALL_IS_ABSENT)
        return REJECTED;
    search->limit = MIN(search->limit, search->callers.sps.items[bad] - architecture->word_bytes);
    if (is_usual)
        search->fallback = place;
    return REJECTED;
}

/* The value of the register, or 0. */
static uint64_t find_place(struct search *search, const struct frame_rule *rule,
                           const struct registers *registers) {
    const struct architecture *architecture = search->source->architecture;
    uint64_t first = search->sp + search->shape.least;
    uint64_t word = 0;
    search->limit = first + LARGEST_FRAME;
    for (uint64_t place = first;
         place < search->limit && source_read_word(search->source, place, &word);
         place += architecture->word_bytes) {
        struct registers caller = *registers;
        registers_set(&caller, base_of(rule), place);
        if (frame_rule_apply(rule, search->source, &caller) != STEP_DONE ||
            caller.values[architecture->sp] - place > LARGEST_FRAME)
            continue;
        enum verdict verdict = try_place(search, place, &caller);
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
    search.sp = registers->values[architecture->sp];
    read_shape(&search, rule);
    /* Outside a call of either kind, it may be building its frame or taking it down. */
    if (frame->kind == UNWOUND_INTERRUPTED &&
        !registers_have(registers, architecture->system_call_arguments[0]))
        search.shape = (struct frame_shape){.most = search.shape.most};
    uint64_t place = find_place(&search, rule, registers);
    VECTOR_FREE(&search.callers.frames);
    VECTOR_FREE(&search.callers.sps);
    if (place)
        registers_set(registers, base_of(rule), place);
    return place;
}
