/* One JSON object for each event, which is also what `dump --json` prints. */
#include "base/text.h"
#include "exporters/formats.h"
#include "exporters/rows.h"
#include "model/json.h"

static void add_head(struct buffer *out, const struct detail *detail, uint64_t time_ns) {
    struct json json = json_start(out);
    json_open_object(&json, NULL);
    json_text(&json, "type", event_type_name(detail->type));
    json_number(&json, "time_ns", time_ns);
}

static void add_pairs(struct json *json, const char *key, text_list pairs) {
    if (!pairs)
        return;
    json_open_object(json, key);
    for (size_t i = 0; i + 1 < list_count(pairs); i += 2)
        json_text(json, pairs[i], pairs[i + 1]);
    json_close_object(json);
}

static void add_sample(struct json *json, const struct detail *detail) {
    json_stack(json, detail->stack);
    if (detail->flags & DETAIL_HAS_CODE) {
        buffer_add_byte(json_raw(json, "code"), '"');
        text_add_hex(json->out, (struct span){(const char *)detail->sample.code, CODE_BYTES});
        buffer_add_byte(json->out, '"');
        json_address(json, "checksum", detail->sample.checksum);
    }
    if (detail->flags & DETAIL_HAS_LINK)
        json_address(json, "link", detail->sample.link);
    json_text(json, "state", detail_state(detail));
    json_flag(json, "queued", detail->flags & DETAIL_QUEUED);
    if (detail_wait(detail)) {
        json_open_object(json, "wait");
        json_wait(json, detail_wait(detail));
        json_close_object(json);
    }
    json_flag(json, "crashed", detail->flags & DETAIL_CRASHED);
    json_flag(json, "doubtful", detail->flags & DETAIL_DOUBTFUL);
    json_flag(json, "partial", detail->flags & DETAIL_PARTIAL);
}

static void add_mapping(struct json *json, const struct mapping *mapping) {
    if (mapping->module) {
        json_text(json, "path", mapping->module->path);
        json_text(json, "build_id", mapping->module->build_id);
    }
    if (mapping->flags & MAPPING_HAS_ADDRESS)
        json_address(json, "address", mapping->address);
    if (mapping->flags & MAPPING_HAS_SIZE)
        json_number(json, "size", mapping->size);
    if (mapping->flags & MAPPING_HAS_OFFSET)
        json_number(json, "offset", mapping->offset);
}

static void add_call(struct json *json, const struct detail *detail) {
    json_text(json, "retval", detail->call.result);
    if (detail->flags & DETAIL_HAS_DEPTH)
        json_number(json, "depth", detail->call.depth);
    if (!detail->call.arguments)
        return;
    json_open_list(json, "args");
    for (size_t i = 0; i < list_count(detail->call.arguments); i++)
        json_text(json, NULL, detail->call.arguments[i]);
    json_close_list(json);
}

static void add_other(struct json *json, const struct detail *detail) {
    if (detail->stack)
        json_frame(json, detail->stack->frame);
    if (is_load_or_unload(detail) && detail->mapping) {
        add_mapping(json, detail->mapping);
    } else if (is_call_or_mark(detail)) {
        add_call(json, detail);
    } else if (detail->type == TRACEMILL_STEP) {
        json_text(json, "instruction", detail->step.instruction);
        add_pairs(json, "changed", detail->step.changed);
    } else if (detail->type == TRACEMILL_SIGNAL) {
        json_text(json, "name", detail->signal);
    } else if (detail->type == TRACEMILL_COUNTER) {
        json_text(json, "name", value_name(detail, 0));
        json_text(json, "unit", value_unit(detail, 0));
        json_text(json, "subject", detail->subject);
    } else if (detail->type == TRACEMILL_FORK) {
        json_number(json, "parent", detail->parent_pid);
    }
}

static void add_rest(struct buffer *out, const struct detail *detail) {
    struct json json = json_resume(out);
    if (detail->flags & DETAIL_HAS_CPU)
        json_number(&json, "cpu", detail->cpu);
    json_thread(&json, detail->thread);
    if (detail->type == TRACEMILL_SAMPLE)
        add_sample(&json, detail);
    else
        add_other(&json, detail);
    add_pairs(&json, "labels", detail->labels);
}

static void add_values(struct buffer *out, const struct batch *batch, const struct event *event) {
    struct json json = json_resume(out);
    if (event->detail->type == TRACEMILL_COUNTER) {
        json_signed(&json, "value", batch_value(batch, event, 0));
        return;
    }
    json_open_object(&json, "values");
    for (size_t i = 0; i < value_count(event->detail); i++)
        json_signed(&json, value_name(event->detail, i), batch_value(batch, event, i));
    json_close_object(&json);
}

static void add_finding(struct buffer *out, const struct finding *finding) {
    struct json json = json_start(out);
    json_open_object(&json, NULL);
    json_text(&json, "type", "finding");
    json_finding(&json, finding);
}

static bool write_batch(struct sink *sink, const struct batch *batch) {
    static const struct row_style style = {add_head, add_rest, add_values, add_finding};
    return rows_write(sink, batch, &style, span_of("}\n"));
}

const struct sink_format jsonl_sink = {
    .name = "jsonl",
    .description = "a JSON object for each event",
    .extensions = {".jsonl"},
    .state_size = sizeof(struct rows),
    .write = write_batch,
    .release = rows_release,
};
