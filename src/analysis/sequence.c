#include "analysis/sequence.h"

#include "base/cursor.h"
#include "functions/spelling.h"
#include "model/label.h"

struct thread_sequence {
    struct thread_ids key;
    struct buffer label;
    struct strand events;
};

/* One side of the comparison of a thread. */
struct replay {
    struct sequence *sequence;
    const struct thread_sequence *thread;
    size_t next_piece;
    struct buffer piece;
    struct cursor rest;
    uint64_t first_step; /* its address, or UNKNOWN */
};

/* A register's value after the last step that changed it, on which both runs agreed. */
struct known_register {
    const char *name;
    struct buffer value;
    struct span changes[SIDES]; /* valid only during the step that made them */
    uint64_t changed_at[SIDES]; /* the index of that step */
};

struct matching {
    struct replay sides[SIDES];
    struct pool names, registers;
    bool ignore_values;
};

static void pack(struct sequence *sequence, struct buffer *out, const struct detail *detail) {
    const struct frame *frame = innermost(detail->stack);
    text_list list = detail_list(detail);
    buffer_add_varint(out, detail->type);
    buffer_add_varint(out, sequence->events++);
    buffer_add_varint(out, frame ? frame->address : 0);
    sequence->scratch.size = 0;
    name_add_stable(&sequence->scratch, pool_span(frame ? frame->function : NULL));
    buffer_add_sized(out, buffer_span(&sequence->scratch));
    buffer_add_sized(out, pool_span(detail_text(detail)));
    buffer_add_varint(out, list != NULL);
    sequence->scratch.size = 0;
    for (size_t i = 0; i < list_count(list); i++)
        buffer_add_sized(&sequence->scratch, pool_span(list[i]));
    buffer_add_sized(out, buffer_span(&sequence->scratch));
}

void sequence_add(struct sequence *sequence, const struct batch *batch) {
    VECTOR_EACH (event, &batch->events) {
        const struct detail *detail = event->detail;
        if (!is_entry_or_exit(detail) && detail->type != TRACEMILL_STEP)
            continue;
        struct thread_ids key = thread_ids_of(detail->thread);
        struct thread_sequence *thread =
            POOL_ENTRY(&sequence->threads, struct thread_sequence, key);
        if (!thread)
            return;
        if (detail->thread && !thread->label.size)
            thread_label(detail->thread, &thread->label);
        pack(sequence, &thread->events.tail, detail);
        strand_settle(&thread->events, &sequence->spool);
    }
}

void sequence_free(struct sequence *sequence) {
    for (size_t id = 1; id <= pool_count(&sequence->threads); id++) {
        struct thread_sequence *thread = pool_at(&sequence->threads, id);
        buffer_free(&thread->label);
        strand_free(&thread->events);
    }
    pool_free(&sequence->threads);
    spool_free(&sequence->spool);
    buffer_free(&sequence->scratch);
}

static struct compared_event next_event(struct replay *replay) {
    struct compared_event event = {.order = UNKNOWN};
    if (!replay->rest.rest.size) {
        if (!replay->thread || !strand_load(&replay->thread->events, &replay->sequence->spool,
                                            replay->next_piece++, &replay->piece))
            return event;
        replay->rest = cursor_over(buffer_span(&replay->piece));
    }
    event.present = true;
    event.type = (unsigned)cursor_bounded(&replay->rest, EVENT_TYPES - 1);
    event.order = cursor_varint(&replay->rest);
    event.address = cursor_varint(&replay->rest);
    event.function = cursor_sized(&replay->rest);
    event.text = cursor_sized(&replay->rest);
    event.has_values = cursor_varint(&replay->rest);
    event.values = cursor_sized(&replay->rest);
    if (event.type == TRACEMILL_STEP && replay->first_step == UNKNOWN)
        replay->first_step = event.address;
    return event;
}

/* Code may be loaded elsewhere in another run: names count, and a step's distance from the first.
 */
static bool same_flow(const struct matching *matching, const struct compared_event events[SIDES]) {
    const struct compared_event *a = &events[BEFORE];
    const struct compared_event *b = &events[AFTER];
    if (a->type != b->type || !span_equal(a->function, b->function))
        return false;
    if (a->type != TRACEMILL_STEP)
        return a->function.size || (a->address - b->address) % ((uint64_t)4 * KIB) == 0;
    uint64_t shift = matching->sides[BEFORE].first_step - matching->sides[AFTER].first_step;
    struct span a_text = a->text;
    struct span b_text = b->text;
    if (a->address == b->address && !shift)
        return span_equal(a_text, b_text);
    return (a->address - b->address == shift || a->address == b->address) &&
           span_equal(span_take_word(&a_text), span_take_word(&b_text));
}

static struct known_register *known_register(struct matching *matching, struct span name) {
    const char *key = pool_add_text(&matching->names, name);
    return key ? POOL_ENTRY(&matching->registers, struct known_register, key) : NULL;
}

static struct span keep(struct divergence *divergence, struct span text) {
    return arena_keep(&divergence->arena, text);
}

static void note_changes(struct matching *matching, enum side side, struct span values,
                         uint64_t index) {
    for (struct cursor pairs = cursor_over(values); pairs.rest.size;) {
        struct known_register *known = known_register(matching, cursor_sized(&pairs));
        struct span value = cursor_sized(&pairs);
        if (known && known->changed_at[side] != index) {
            known->changed_at[side] = index;
            known->changes[side] = value;
        }
    }
}

/* A register that only one run changed still has its earlier value in the other. */
static void compare_registers(struct matching *matching, const struct compared_event events[SIDES],
                              struct divergence *divergence) {
    for (unsigned side = 0; side < SIDES; side++)
        note_changes(matching, side, events[side].values, divergence->index);
    for (size_t side = 0; side < SIDES; side++) {
        for (struct cursor pairs = cursor_over(events[side].values); pairs.rest.size;) {
            struct span name = cursor_sized(&pairs);
            struct span value = cursor_sized(&pairs);
            struct known_register *known = known_register(matching, name);
            bool in_both = known && known->changed_at[!side] == divergence->index;
            if (!known || (in_both && side == AFTER))
                continue;
            struct span other = in_both ? known->changes[!side] : buffer_span(&known->value);
            if (in_both && span_equal(value, other)) {
                buffer_set(&known->value, value);
                continue;
            }
            struct register_difference difference = {.name = keep(divergence, name)};
            difference.values[side] = keep(divergence, value);
            difference.values[!side] = keep(divergence, other);
            VECTOR_PUSH(&divergence->registers, difference);
        }
    }
}

static const char *cause_of_parting(struct matching *matching,
                                    const struct compared_event events[SIDES],
                                    struct divergence *divergence) {
    const struct compared_event *a = &events[BEFORE];
    const struct compared_event *b = &events[AFTER];
    if (!a->present || !b->present)
        return "length";
    if (!same_flow(matching, events))
        return "flow";
    if (matching->ignore_values)
        return NULL;
    bool both_have_values = a->has_values && b->has_values;
    if (a->type == TRACEMILL_STEP && both_have_values)
        compare_registers(matching, events, divergence);
    bool differ = a->type == TRACEMILL_STEP
                      ? divergence->registers.count
                      : (both_have_values && !span_equal(a->values, b->values)) ||
                            (a->text.size && b->text.size && !span_equal(a->text, b->text));
    return differ ? "values" : NULL;
}

static void compare_thread(struct matching *matching, struct divergence *divergence) {
    struct compared_event *events = divergence->events;
    while (!divergence->cause) {
        events[BEFORE] = next_event(&matching->sides[BEFORE]);
        events[AFTER] = next_event(&matching->sides[AFTER]);
        if (!events[BEFORE].present && !events[AFTER].present)
            return;
        for (size_t side = 0; side < SIDES; side++)
            if (!events[side].present && matching->sides[side].sequence->was_cut)
                return;
        divergence->index++;
        divergence->cause = cause_of_parting(matching, events, divergence);
    }
    divergence->found = true;
    const struct thread_sequence *thread =
        matching->sides[events[BEFORE].present ? BEFORE : AFTER].thread;
    divergence->thread = keep(divergence, thread ? buffer_span(&thread->label) : span_of(""));
    for (size_t side = 0; side < SIDES; side++) {
        events[side].function = keep(divergence, events[side].function);
        events[side].text = keep(divergence, events[side].text);
        events[side].values = keep(divergence, events[side].values);
    }
}

static void matching_free(struct matching *matching) {
    for (size_t id = 1; id <= pool_count(&matching->registers); id++)
        buffer_free(&((struct known_register *)pool_at(&matching->registers, id))->value);
    pool_free(&matching->registers);
    pool_free(&matching->names);
    buffer_free(&matching->sides[BEFORE].piece);
    buffer_free(&matching->sides[AFTER].piece);
}

static uint64_t earliest_order(const struct divergence *divergence) {
    return MIN(divergence->events[BEFORE].order, divergence->events[AFTER].order);
}

bool sequences_compare(struct sequence *const sequences[SIDES], bool ignore_values,
                       struct divergence *divergence, tracemill_error *error) {
    size_t threads =
        MAX(pool_count(&sequences[BEFORE]->threads), pool_count(&sequences[AFTER]->threads));
    for (size_t id = 1; id <= threads; id++) {
        struct matching matching = {.ignore_values = ignore_values};
        for (size_t side = 0; side < SIDES; side++) {
            const struct pool *own = &sequences[side]->threads;
            matching.sides[side] =
                (struct replay){.sequence = sequences[side],
                                .thread = id <= pool_count(own) ? pool_at(own, id) : NULL,
                                .first_step = UNKNOWN};
        }
        struct divergence found = {0};
        compare_thread(&matching, &found);
        matching_free(&matching);
        if (found.found &&
            (!divergence->found || earliest_order(&found) < earliest_order(divergence))) {
            divergence_free(divergence);
            *divergence = found;
        } else {
            divergence_free(&found);
        }
    }
    return spool_check(&sequences[BEFORE]->spool, error) &&
           spool_check(&sequences[AFTER]->spool, error) && memory_check(error);
}

bool register_difference_bits(const struct register_difference *difference, uint64_t *bits) {
    uint64_t values[SIDES] = {0};
    bool known = span_to_address(difference->values[BEFORE], &values[BEFORE]) &&
                 span_to_address(difference->values[AFTER], &values[AFTER]);
    *bits = values[BEFORE] ^ values[AFTER];
    return known;
}

void divergence_free(struct divergence *divergence) {
    VECTOR_FREE(&divergence->registers);
    arena_free(&divergence->arena);
}
