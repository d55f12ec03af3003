#include "readers/gdb/mappings.h"

#include "model/stack_map.h"

struct binding {
    struct listed_mappings *listed;
    struct tables *tables;
};

static void load(struct listed_mappings *listed, struct reader *reader, struct span path,
                 struct mapping mapping) {
    span_take(&path, "target:");
    span_take_suffix(&path, " (deleted)");
    mapping.module = tables_module(reader->tables, path, span_of(""));
    mapping.flags |= MAPPING_HAS_ADDRESS | MAPPING_HAS_SIZE;
    struct detail change = {.type = TRACEMILL_LOAD,
                            .mapping = tables_mapping(reader->tables, mapping)};
    const struct mapping *present =
        processes_bind(&listed->processes, reader->tables, UNKNOWN, mapping.address);
    bool says_less =
        present && present->flags & MAPPING_HAS_OFFSET && !(mapping.flags & MAPPING_HAS_OFFSET);
    if (present != change.mapping && !says_less)
        processes_announce(&listed->processes, reader->batch, &change, UNKNOWN);
    listed->has_any = true;
}

static void end_image(struct listed_mappings *listed, struct reader *reader) {
    if (listed->image_path.size)
        load(listed, reader, buffer_span(&listed->image_path),
             (struct mapping){.address = listed->image.from,
                              .size = listed->image.to - listed->image.from,
                              .flags = MAPPING_HAS_OFFSET | MAPPING_IS_IMAGE});
    listed->image_path.size = 0;
}

static bool is_permissions(struct span word) {
    return word.size == 4 && strchr("r-", word.data[0]) && strchr("w-", word.data[1]) &&
           strchr("x-", word.data[2]) && strchr("ps", word.data[3]);
}

/* After its range: "0x1000  0x0  r-xp  /bin/true". Older GDBs and core files lack the third. */
static bool take_mapping(struct listed_mappings *listed, struct reader *reader,
                         struct interval range, struct span rest) {
    struct mapping mapping = {.address = range.from, .flags = MAPPING_HAS_OFFSET};
    if (!span_to_address(span_take_word(&rest), &mapping.size) ||
        mapping.size != range.to - range.from ||
        !span_to_address(span_take_word(&rest), &mapping.offset))
        return false;
    struct span path = rest;
    struct span permissions = span_take_word(&path);
    if (is_permissions(permissions)) {
        if (permissions.data[2] == 'x' && (span_contains(path, "/") || span_is(path, "[vdso]")))
            load(listed, reader, path, mapping);
    } else if (rest.size && span_equal(rest, buffer_span(&listed->image_path))) {
        listed->image.to = MAX(listed->image.to, range.to);
    } else if (!mapping.offset && span_contains(rest, "/")) {
        end_image(listed, reader);
        buffer_set(&listed->image_path, rest);
        listed->image = range;
    }
    return true;
}

/* After its range: "Yes (*)  /lib/libm.so.6", perhaps behind the number of a linker namespace. */
static bool take_library(struct listed_mappings *listed, struct reader *reader,
                         struct interval range, struct span rest) {
    static const char *const answers[] = {"Yes", "No", NULL};
    struct span answer = span_take_word(&rest);
    if (!span_is_any(answer, answers))
        answer = span_take_word(&rest);
    if (!span_is_any(answer, answers))
        return false;
    span_take(&rest, "(*)");
    load(listed, reader, span_trim(rest),
         (struct mapping){.address = range.from, .size = range.to - range.from});
    return true;
}

bool mappings_take_line(struct listed_mappings *listed, struct reader *reader, struct span line) {
    struct interval range;
    if (span_starts(line, "Mapped address spaces") ||
        (span_starts(line, "From ") && span_ends(line, "Shared Object Library"))) {
        mappings_bind(listed, reader);
        return true;
    }
    return span_starts(line, "0x") && span_to_address(span_take_word(&line), &range.from) &&
           span_to_address(span_take_word(&line), &range.to) && range.from < range.to &&
           (take_mapping(listed, reader, range, line) || take_library(listed, reader, range, line));
}

static const void *bind_frame(void *context, const struct stack *stack, const void *caller) {
    const struct binding *binding = context;
    struct frame frame = *stack->frame;
    const struct mapping *mapping =
        frame.flags & FRAME_HAS_ADDRESS
            ? processes_bind(&binding->listed->processes, binding->tables, UNKNOWN, frame.address)
            : NULL;
    if (mapping)
        frame.mapping = mapping;
    return tables_push(binding->tables, &frame, caller);
}

void mappings_bind(struct listed_mappings *listed, struct reader *reader) {
    struct batch *batch = reader->batch;
    struct stack_map bound = {0};
    end_image(listed, reader);
    if (!listed->has_any)
        return;
    for (; listed->first_unbound < batch->events.count; listed->first_unbound++) {
        struct event *event = &batch->events.items[listed->first_unbound];
        struct detail detail = *event->detail;
        detail.stack = stack_map_apply(&bound, reader->tables, detail.stack, bind_frame,
                                       &(struct binding){listed, reader->tables});
        batch_change_detail(batch, event, &detail);
    }
    stack_map_free(&bound);
}

void mappings_end_session(struct listed_mappings *listed, struct reader *reader) {
    mappings_bind(listed, reader);
    if (listed->has_any)
        processes_free(&listed->processes);
    listed->has_any = false;
    listed->first_unbound = reader->batch->events.count;
}

void mappings_free(struct listed_mappings *listed) {
    processes_free(&listed->processes);
    buffer_free(&listed->image_path);
}
