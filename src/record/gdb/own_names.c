#include "record/gdb/own_names.h"

#include <inttypes.h>
#include <stdio.h>

#include "record/gdb/engine.h"

/* A frame as the program counter, and as a return address. */
struct named_frame {
    const struct stack *as[2];
};

/* Of a remote program GDB tells only where .text is. */
static bool find_bias(const struct symbol_table *table, const struct mapped_code *code,
                      uint64_t *bias) {
    *bias = code->address - table->text_start;
    if (code->offset == UNKNOWN)
        return table->text_start != UNKNOWN;
    VECTOR_EACH (segment, &table->code_segments) {
        *bias = code->address - code->offset - (segment->address - segment->offset);
        if (segment->offset < code->offset + code->size &&
            segment->offset + segment->size > code->offset)
            return true;
    }
    return false;
}

static void read_program(struct own_names *names, struct target *target) {
    const struct live_program *program = target->program;
    const struct known_code *known = modules_program(target);
    tracemill_error ignored = {0}; /* it may be stripped of every name */
    char link[32];
    names->is_read = true;
    if (!known || (program->remote && (!program->exe || target->runs_other_build)))
        return;
    snprintf(link, sizeof link, "/proc/%" PRIu64 "/exe", target->session.pid);
    struct input *input = input_open(program->remote ? program->exe : link, &ignored);
    if (!input)
        return;
    input->name = known->name;
    if (symbol_file_read(&names->file, input, &ignored) &&
        find_bias(names->file.tables.items, &known->code, &names->placed.bias))
        names->placed.table = names->file.tables.items;
    input_close(input);
}

/* The frame under our name for it, with any that are inlined into it. NULL if we have none. */
static const struct stack *name_frame(struct own_names *names, struct target *target,
                                      const struct frame *frame, bool is_return) {
    struct tables *tables = &target->writer->tables;
    struct named_frame *known = CACHED(&names->of_frames, tables, struct named_frame, frame);
    if (!known || known->as[is_return])
        return known ? known->as[is_return] : NULL;
    if (!(frame->flags & FRAME_HAS_ADDRESS) || span_is(pool_span(frame->function), SIGNAL_FRAME) ||
        (frame->mapping && !span_is(pool_span(frame_module_name(frame)), target->session.process)))
        return NULL;
    struct location location = fit_locate(names->placed, frame->address - is_return);
    if (!location.function || (frame->file && !location.table->debug_info))
        return NULL;
    struct frame bare = {
        .address = frame->address, .mapping = frame->mapping, .flags = FRAME_HAS_ADDRESS};
    return known->as[is_return] = name_at(tables, bare, location, &recording_of(target)->warnings);
}

const struct stack *own_names_apply(struct own_names *names, struct target *target,
                                    const struct stack *stack) {
    if (!names->is_read)
        read_program(names, target);
    if (!names->placed.table)
        return stack;
    size_t settled = 0; /* the frames after these are those that GDB inlined into the next */
    bool is_return = false;
    for (names->frames.count = 0; stack; stack = stack->caller) {
        const struct frame *frame = stack->frame;
        VECTOR_PUSH(&names->frames, frame);
        if (frame->flags & FRAME_INLINED)
            continue;
        const struct stack *named = name_frame(names, target, frame, is_return);
        for (names->frames.count = named ? settled : names->frames.count; named;
             named = named->caller)
            VECTOR_PUSH(&names->frames, named->frame);
        settled = names->frames.count;
        is_return = !span_is(pool_span(frame->function), SIGNAL_FRAME);
    }
    return tables_stack_of(&target->writer->tables, names->frames.items,
                           MIN(names->frames.count, MAX_STACK_DEPTH));
}

void own_names_free(struct own_names *names) {
    symbol_file_free(&names->file);
    cache_free(&names->of_frames);
    VECTOR_FREE(&names->frames);
    *names = (struct own_names){0};
}
