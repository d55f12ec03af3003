#include "exporters/perfetto_stacks.h"

#include "base/text.h"
#include "exporters/formats.h"
#include "exporters/perfetto_packet.h"
#include "model/label.h"

enum {
    INTERNED_FUNCTION = 5,
    INTERNED_FRAME,
    INTERNED_STACK,
    INTERNED_BUILD_ID = 16,
    INTERNED_PATH,
    INTERNED_MAPPING = 19
};
enum { ITEM_ID = 1, STRING_TEXT = 2, STACK_FRAME = 2 };
enum { MAPPING_BUILD_ID = 2, MAPPING_START = 4, MAPPING_END, MAPPING_PATH = 7, MAPPING_OFFSET };
enum { FRAME_FUNCTION = 2, FRAME_MAPPING, FRAME_PC };
enum { SYMBOLS_PATH = 1, SYMBOLS_BUILD_ID, SYMBOLS_ADDRESS, ADDRESS_VALUE = 1, ADDRESS_LINE };
enum { LINE_FUNCTION = 1, LINE_FILE, LINE_NUMBER };

/* Perfetto looks up source lines by module and address, so those must tell one frame. */
struct site {
    struct site_key {
        uint64_t module_id, pc;
    } key;
    struct frame frame; /* with no file if there are several */
};

/* Sends the text the first time, and returns its id. */
static uint64_t intern_text(struct buffer *out, struct pool *sent, unsigned field,
                            struct span text) {
    size_t before = pool_count(sent);
    uint64_t id = pool_id(pool_add_text(sent, text));
    if (id > before) {
        size_t item = protobuf_begin(out, field);
        protobuf_number(out, ITEM_ID, id);
        protobuf_bytes(out, STRING_TEXT, text);
        protobuf_end(out, item);
    }
    return id;
}

/* Perfetto puts a slash in front of it. */
static struct span path_of(const struct module *module) {
    struct span path = span_of(module ? module->path : UNKNOWN_LABEL);
    span_take(&path, "/");
    return path;
}

static struct span raw_build_id(const struct module *module, struct buffer *scratch) {
    scratch->size = 0;
    text_add_unhexed(scratch, pool_span(module ? module->build_id : NULL));
    if (!scratch->size) /* Perfetto ties no source lines to a mapping that has none */
        buffer_add_byte(scratch, 0);
    return buffer_span(scratch);
}

static uint64_t intern_mapping(struct perfetto_stacks *stacks, struct buffer *out,
                               const struct mapping *known) {
    uint64_t id = pool_id(known) + 1;
    bool *sent = MEMO(&stacks->mappings_sent, bool, known);
    if (!sent || *sent)
        return id;
    *sent = true;
    struct mapping mapping = known ? *known : (struct mapping){0};
    uint64_t path = intern_text(out, &stacks->path_parts, INTERNED_PATH, path_of(mapping.module));
    uint64_t build_id = intern_text(out, &stacks->build_ids, INTERNED_BUILD_ID,
                                    raw_build_id(mapping.module, &stacks->scratch));
    size_t item = protobuf_begin(out, INTERNED_MAPPING);
    protobuf_number(out, ITEM_ID, id);
    protobuf_number(out, MAPPING_BUILD_ID, build_id);
    protobuf_number(out, MAPPING_START, mapping.address);
    protobuf_number(out, MAPPING_END, mapping.address + mapping.size);
    protobuf_number(out, MAPPING_PATH, path);
    protobuf_number(out, MAPPING_OFFSET, mapping.offset);
    protobuf_end(out, item);
    return id;
}

/* Where in its file, if that is known; or else its address. */
static uint64_t relative_pc(const struct frame *frame) {
    const struct mapping *mapping = frame->mapping;
    bool is_known =
        mapping && mapping->flags & MAPPING_HAS_OFFSET && frame->flags & FRAME_HAS_ADDRESS;
    return is_known ? frame->address - mapping->address + mapping->offset : frame->address;
}

static void intern_frame(struct perfetto_stacks *stacks, struct buffer *out, uint32_t id,
                         const struct frame *frame) {
    uint64_t name = intern_text(out, &stacks->functions, INTERNED_FUNCTION,
                                frame_label(frame, &stacks->scratch));
    uint64_t mapping = intern_mapping(stacks, out, frame->mapping);
    struct site_key key = {pool_id(frame_module(frame)), relative_pc(frame)};
    size_t item = protobuf_begin(out, INTERNED_FRAME);
    protobuf_number(out, ITEM_ID, id);
    protobuf_number(out, FRAME_FUNCTION, name);
    protobuf_number(out, FRAME_MAPPING, mapping);
    protobuf_number(out, FRAME_PC, key.pc);
    protobuf_end(out, item);

    size_t before = pool_count(&stacks->sites);
    struct site *site = POOL_ENTRY(&stacks->sites, struct site, key);
    if (site && pool_id(site) > before)
        site->frame = *frame;
    else if (site && (site->frame.function != frame->function || site->frame.file != frame->file ||
                      site->frame.line != frame->line))
        site->frame.file = NULL;
}

void perfetto_send_stack(struct perfetto_stacks *stacks, struct buffer *out,
                         const struct stack_table *table, uint32_t stack) {
    bool *sent = MEMO_AT(&stacks->stacks_sent, bool, stack);
    if (!sent || *sent)
        return;
    *sent = true;
    size_t packet = begin_packet(out, FLAG_NEEDS_STATE);
    size_t interned = protobuf_begin(out, PACKET_INTERNED);
    while (stacks->frames_sent < location_count(table)) {
        struct frame frame = location_frame(table, ++stacks->frames_sent);
        intern_frame(stacks, out, stacks->frames_sent, &frame);
    }
    size_t item = protobuf_begin(out, INTERNED_STACK);
    protobuf_number(out, ITEM_ID, stack);
    for (; stack; stack = tree_parent(&table->tree, stack))
        VECTOR_PUSH(&stacks->path, tree_item(&table->tree, stack));
    while (stacks->path.count)
        protobuf_number(out, STACK_FRAME, stacks->path.items[--stacks->path.count]);
    protobuf_end(out, item);
    protobuf_end(out, interned);
    protobuf_end(out, packet);
}

static void add_source_line(struct perfetto_stacks *stacks, struct buffer *out,
                            const struct site *site) {
    const struct module *module = frame_module(&site->frame);
    size_t packet = begin_packet(out, 0);
    size_t symbols = protobuf_begin(out, PACKET_SYMBOLS);
    stacks->scratch.size = 0;
    buffer_printf(&stacks->scratch, "/%.*s", SPAN_FORMAT(path_of(module)));
    protobuf_bytes(out, SYMBOLS_PATH, buffer_span(&stacks->scratch));
    protobuf_bytes(out, SYMBOLS_BUILD_ID, raw_build_id(module, &stacks->scratch));
    size_t address = protobuf_begin(out, SYMBOLS_ADDRESS);
    protobuf_number(out, ADDRESS_VALUE, site->key.pc);
    size_t line = protobuf_begin(out, ADDRESS_LINE);
    protobuf_bytes(out, LINE_FUNCTION, frame_label(&site->frame, &stacks->scratch));
    protobuf_bytes(out, LINE_FILE, pool_span(site->frame.file));
    protobuf_number(out, LINE_NUMBER, site->frame.line);
    protobuf_end(out, line);
    protobuf_end(out, address);
    protobuf_end(out, symbols);
    protobuf_end(out, packet);
}

bool perfetto_send_lines(struct perfetto_stacks *stacks, struct sink *sink) {
    for (size_t id = 1; id <= pool_count(&stacks->sites); id++) {
        const struct site *site = pool_at(&stacks->sites, id);
        if (site->frame.file)
            add_source_line(stacks, &sink->output->pending, site);
        if (!output_drain(sink->output, &sink->failure))
            return false;
    }
    return true;
}

void perfetto_stacks_free(struct perfetto_stacks *stacks) {
    pool_free(&stacks->functions);
    pool_free(&stacks->path_parts);
    pool_free(&stacks->build_ids);
    pool_free(&stacks->sites);
    memo_free(&stacks->mappings_sent);
    memo_free(&stacks->stacks_sent);
    VECTOR_FREE(&stacks->path);
    buffer_free(&stacks->scratch);
}
