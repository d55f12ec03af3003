#include "readers/gdb/steps.h"

#include <ctype.h>

bool step_parse(struct span line, struct frame_text *place, struct span *instruction) {
    if (!span_take(&line, "=> "))
        return false;
    *place = (struct frame_text){.has_address = true};
    if (!span_take_address(&line, &place->address))
        return false;
    if (span_take(&line, " <")) {
        struct span name;
        struct span offset;
        uint64_t unused = 0;
        if (!span_split(line, ">:\t", &place->function, &line) &&
            !span_split(line, ">: ", &place->function, &line))
            return false;
        if (span_split_last(place->function, "+", &name, &offset) &&
            span_to_decimal(offset, &unused))
            place->function = name;
    } else if (!span_take(&line, ":")) {
        return false;
    }
    *instruction = span_trim(line);
    return true;
}

bool step_parse_register(struct span line, struct span *name, struct span *value) {
    enum { NAME_COLUMN_WIDTH = 15 };
    size_t whole = line.size;
    *name = span_take_word(&line);
    if (!name->size || name->size > 32 ||
        !(isalpha((uint8_t)name->data[0]) || name->data[0] == '$'))
        return false;
    for (size_t i = 1; i < name->size; i++)
        if (!isalnum((uint8_t)name->data[i]) && name->data[i] != '_')
            return false;
    bool aligned = whole - line.size >= NAME_COLUMN_WIDTH;
    struct span rest = line;
    uint64_t number = 0;
    if (span_split(line, "(raw ", NULL, value) && span_take_suffix(value, ")"))
        return true;
    if (span_starts(line, "{") || span_starts(line, "<")) {
        *value = line;
        return aligned || line.data[0] == '{' || span_is(line, "<unavailable>");
    }
    *value = span_take_word(&rest);
    struct span digits = *value;
    /* Wider than 64 bits, it does not parse; the column and the prefix must do. */
    return span_to_address(digits, &number) ? aligned || rest.size
                                            : aligned && span_take(&digits, "0x");
}

/* Steps through a listing. */
static bool next_register(struct span *rest, struct span *name, struct span *value) {
    if (!rest->size)
        return false;
    *name = span_of(rest->data);
    *value = span_of(rest->data + name->size + 1);
    *rest = span_after(*rest, name->size + value->size + 2);
    return true;
}

/* Listings keep their order, so the search starts at `hint`, where the last one ended. */
static bool find_register(const struct listing *listing, struct span wanted, struct span *hint,
                          struct span *value) {
    struct span name;
    for (size_t tried = 0; tried < listing->count; tried++) {
        if (!hint->size)
            *hint = buffer_span(&listing->text);
        if (next_register(hint, &name, value) && span_equal(name, wanted))
            return true;
    }
    return false;
}

static text_list changes(struct step_tracker *steps, struct tables *tables,
                         const struct listing *before, const struct listing *after) {
    steps->changed.count = 0;
    struct span rest = buffer_span(&after->text);
    struct span hint = {0};
    struct span name;
    struct span value;
    while (next_register(&rest, &name, &value)) {
        struct span old;
        if (find_register(before, name, &hint, &old) && !span_equal(old, value) &&
            !span_starts(old, "<") && !span_starts(value, "<")) {
            VECTOR_PUSH(&steps->changed, tables_value(tables, name));
            VECTOR_PUSH(&steps->changed, tables_value(tables, value));
        }
    }
    return tables_list(tables, steps->changed.items, steps->changed.count);
}

/* Adds the previous step, whose listing after is the current one's before, and moves on. */
static void advance(struct step_tracker *steps, struct batch *batch, const struct thread *thread) {
    struct pending_step done = steps->previous;
    if (done.present) {
        struct tables *tables = batch->tables;
        struct frame frame = {.address = done.address, .flags = FRAME_HAS_ADDRESS};
        frame.function = tables_function(tables, buffer_span(&done.function));
        struct detail detail = {.type = TRACEMILL_STEP, .thread = thread};
        detail.stack = tables_push(tables, &frame, NULL);
        detail.step.instruction = tables_string(tables, buffer_span(&done.instruction));
        if (steps->current.before.count)
            detail.step.changed = changes(steps, tables, &done.before, &steps->current.before);
        batch_add(batch, &detail, done.time_ns);
    }
    steps->previous = steps->current;
    steps->current = done;
    steps->current.present = false;
    steps->current.before.count = steps->current.before.text.size = 0;
}

void steps_instruction(struct step_tracker *steps, struct batch *batch, const struct thread *thread,
                       const struct frame_text *place, struct span instruction, uint64_t time_ns) {
    struct pending_step *current = &steps->current;
    if (current->present)
        advance(steps, batch, thread);
    else if (!steps->previous.present)
        steps->lists_first = current->before.count;
    current->present = true;
    current->address = place->address;
    current->time_ns = time_ns;
    buffer_set(&current->function, place->function);
    buffer_set(&current->instruction, instruction);
    if (steps->lists_first)
        advance(steps, batch, thread);
}

static void add_value(struct buffer *text, struct span value) {
    if (span_take(&value, "0x")) { /* lower case, with no padding */
        buffer_add_text(text, "0x");
        while (value.size > 1 && value.data[0] == '0')
            value = span_after(value, 1);
        for (size_t i = 0; i < value.size; i++)
            buffer_add_byte(text, (unsigned)tolower((uint8_t)value.data[i]));
    } else {
        buffer_add_span(text, value);
    }
    buffer_add_byte(text, 0);
}

void steps_register(struct step_tracker *steps, struct batch *batch, const struct thread *thread,
                    struct span name, struct span value) {
    struct listing *listing = &steps->current.before;
    if (listing->count && span_is(name, listing->text.data)) {
        /* Listed again: after the instruction if one was shown, and otherwise once more before. */
        if (steps->current.present)
            advance(steps, batch, thread);
        listing->count = listing->text.size = 0;
    }
    if (listing->count == MAX_REGISTERS || listing->text.size > MAX_LINE_BYTES ||
        memchr(value.data, 0, value.size) ||
        !buffer_reserve(&listing->text, name.size + value.size + 2))
        return;
    buffer_add_span(&listing->text, name);
    buffer_add_byte(&listing->text, 0);
    add_value(&listing->text, value);
    listing->count++;
}

void steps_finish(struct step_tracker *steps, struct batch *batch, const struct thread *thread) {
    advance(steps, batch, thread);
    advance(steps, batch, thread);
}

static void free_step(struct pending_step *step) {
    buffer_free(&step->function);
    buffer_free(&step->instruction);
    buffer_free(&step->before.text);
}

void steps_free(struct step_tracker *steps) {
    free_step(&steps->previous);
    free_step(&steps->current);
    VECTOR_FREE(&steps->changed);
}
