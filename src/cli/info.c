#include <inttypes.h>

#include "base/ranking.h"
#include "base/text.h"
#include "cli/session.h"
#include "model/json.h"
#include "model/label.h"

enum { MOST_THREAD_ROWS = 40 };

struct info {
    struct summary summary;
    const struct reader_format *format;
    struct buffer version, scratch;
    const char *source_format, *source_version; /* of a .tmill file */
    struct ranking threads, modules;
};

static int busiest_thread_first(const void *left, const void *right) {
    const struct thread_tally *a = RANKED(struct thread_tally, left);
    const struct thread_tally *b = RANKED(struct thread_tally, right);
    return a->events != b->events ? COMPARE(b->events, a->events) : COMPARE(pool_id(a), pool_id(b));
}

static int busiest_module_first(const void *left, const void *right) {
    const struct module_tally *a = RANKED(struct module_tally, left);
    const struct module_tally *b = RANKED(struct module_tally, right);
    return a->samples != b->samples ? COMPARE(b->samples, a->samples)
                                    : COMPARE(pool_id(a), pool_id(b));
}

static bool is_merged(const struct info *info) {
    return pool_count(&info->summary.inputs) > 1;
}

static void add_json_inputs(struct json *json, const struct summary *summary) {
    static const char *const keys[][2] = {{"input", NOTE_NAME},
                                          {"format", NOTE_SOURCE_FORMAT},
                                          {"version", NOTE_SOURCE_VERSION},
                                          {"command", NOTE_COMMAND},
                                          {"ended", NOTE_ENDED}};
    json_open_list(json, "inputs");
    for (size_t id = 1; id <= pool_count(&summary->inputs); id++) {
        const struct input_tally *input = pool_at(&summary->inputs, id);
        json_open_object(json, NULL);
        json_number(json, "number", input->number + 1);
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            json_text(json, keys[i][0], summary_note(summary, input, keys[i][1]));
        json_counts(json, &input->counts);
        json_close_object(json);
    }
    json_close_list(json);
}

static void add_json_lists(struct json *json, const struct info *info) {
    json_open_list(json, "threads");
    VECTOR_EACH (each, &info->threads) {
        const struct thread_tally *tally = *each;
        json_open_object(json, NULL);
        json_number(json, "samples", tally->samples);
        json_number(json, "events", tally->events);
        json_thread(json, tally->thread);
        json_close_object(json);
    }
    json_close_list(json);
    json_open_list(json, "modules");
    VECTOR_EACH (each, &info->modules) {
        const struct module_tally *tally = *each;
        json_open_object(json, NULL);
        json_number(json, "samples", tally->samples);
        json_number(json, "named", tally->named);
        json_text(json, "module", tally->key.name);
        json_text(json, "path", tally->path);
        json_text(json, "build_id", tally->build_id);
        json_close_object(json);
    }
    json_close_list(json);
    json_open_list(json, "attachments");
    for (size_t id = 1; id <= pool_count(&info->summary.attachments); id++) {
        const struct attachment_tally *tally = pool_at(&info->summary.attachments, id);
        json_open_object(json, NULL);
        json_number(json, "bytes", tally->bytes);
        json_text(json, "name", tally->key.name);
        json_text(json, "input", summary_note(&info->summary, tally->key.input, NOTE_NAME));
        json_close_object(json);
    }
    json_close_list(json);
}

static void add_json(struct buffer *out, struct info *info) {
    const struct summary *summary = &info->summary;
    struct json json = json_start(out);
    json_open_object(&json, NULL);
    json_text(&json, "format", info->format->name);
    json_text(&json, "version", info->version.size ? buffer_text(&info->version) : NULL);
    json_text(&json, NOTE_SOURCE_FORMAT, info->source_format);
    json_text(&json, NOTE_SOURCE_VERSION, info->source_version);
    json_text(&json, NOTE_COMMAND, summary_note(summary, NULL, NOTE_COMMAND));
    json_text(&json, NOTE_ENDED, summary_ending(summary, &info->scratch));
    json_counts(&json, &summary->all);
    json_open_object(&json, "events");
    for (unsigned type = 0; type < EVENT_TYPES; type++)
        json_number(&json, event_type_name(type), summary->all.events[type]);
    json_close_object(&json);
    add_json_inputs(&json, summary);
    add_json_lists(&json, info);
    json_end(&json);
}

static void add_fact(struct buffer *out, const char *name, struct buffer *value) {
    if (!value->size)
        return;
    buffer_printf(out, "%-12s", name);
    text_add_printable(out, buffer_span(value));
    buffer_add_byte(out, '\n');
    value->size = 0;
}

static void add_counts(struct buffer *out, const struct counts *counts, struct buffer *value) {
    uint64_t samples = counts->events[TRACEMILL_SAMPLE];
    buffer_add_text(value, say_number(samples).text);
    if (samples)
        buffer_printf(value, ", %s with names", say_share(counts->named, samples).text);
    if (counts->findings.missing)
        buffer_printf(value, "; %s%s more are missing",
                      counts->findings.unmeasured ? "at least " : "",
                      say_number(counts->findings.missing).text);
    else if (counts->findings.unmeasured)
        buffer_add_text(value, "; an unknown number are missing");
    if (counts->doubtful)
        buffer_printf(value, "; %s doubtful", say_number(counts->doubtful).text);
    if (counts->partial)
        buffer_printf(value, "; %s with partial stacks", say_number(counts->partial).text);
    add_fact(out, "Samples", value);
    for (unsigned type = TRACEMILL_SAMPLE + 1; type < EVENT_TYPES; type++)
        if (counts->events[type])
            buffer_printf(value, "%s%s %s", value->size ? ", " : "",
                          say_number(counts->events[type]).text, event_type_name(type));
    add_fact(out, "Events", value);
    if (counts->has_clock && !counts_duration(counts))
        buffer_printf(value, "none: a snapshot at %s s", say_seconds(counts->first_ns).text);
    else if (counts->has_clock)
        buffer_printf(value, "%s, from %s s", say_duration(counts_duration(counts)).text,
                      say_seconds(counts->first_ns).text);
    else
        buffer_add_text(value, "unknown: the trace has no clock");
    if (counts->period_ns && counts->period_ns != UNKNOWN)
        buffer_printf(value, "; a sample every %s", say_duration(counts->period_ns).text);
    add_fact(out, "Duration", value);
    finding_totals_describe(value, &counts->findings);
    add_fact(out, "Faults", value);
}

static void add_row(struct buffer *out, const char *heading, uint64_t count, const char *units,
                    struct span name) {
    struct span unit = span_of(units);
    if (count == 1)
        span_take_suffix(&unit, "s");
    buffer_printf(out, "%-12s%11s %-8.*s ", heading, say_number(count).text, SPAN_FORMAT(unit));
    text_add_printable(out, name);
}

static void add_text_lists(struct buffer *out, struct info *info) {
    bool has_samples = info->summary.all.events[TRACEMILL_SAMPLE];
    for (size_t i = 0; i < MIN(info->threads.count, MOST_THREAD_ROWS); i++) {
        const struct thread_tally *tally = info->threads.items[i];
        add_row(out, i ? "" : "Threads", has_samples ? tally->samples : tally->events,
                has_samples ? "samples" : "events", thread_label(tally->thread, &info->scratch));
        if (tally->thread->process) {
            buffer_add_text(out, " in ");
            text_add_printable(out, process_label(tally->thread, &info->scratch));
        }
        buffer_add_byte(out, '\n');
    }
    if (info->threads.count > MOST_THREAD_ROWS) {
        add_row(out, "", info->threads.count - MOST_THREAD_ROWS, "more",
                span_of("threads, which --json lists"));
        buffer_add_byte(out, '\n');
    }
    for (size_t i = 0; i < info->modules.count; i++) {
        const struct module_tally *tally = info->modules.items[i];
        add_row(out, i ? "" : "Modules", tally->samples, "samples", pool_span(tally->key.name));
        if (tally->named < tally->samples)
            buffer_printf(out, ", %s with names", say_share(tally->named, tally->samples).text);
        if (tally->build_id)
            buffer_printf(out, ", build %s", tally->build_id);
        buffer_add_byte(out, '\n');
    }
    for (size_t id = 1; id <= pool_count(&info->summary.attachments); id++) {
        const struct attachment_tally *tally = pool_at(&info->summary.attachments, id);
        add_row(out, id > 1 ? "" : "Attachments", tally->bytes, "bytes",
                pool_span(tally->key.name));
        if (is_merged(info))
            buffer_printf(out, ", of input %" PRIu64, tally->key.input->number + 1);
        buffer_add_byte(out, '\n');
    }
}

static void add_inputs(struct buffer *out, const struct summary *summary, struct buffer *value) {
    for (size_t id = 1; id <= pool_count(&summary->inputs); id++) {
        const struct input_tally *input = pool_at(&summary->inputs, id);
        const struct counts *counts = &input->counts;
        buffer_printf(value, "%" PRIu64 ". %s: %s, %s", input->number + 1,
                      span_of(summary_note(summary, input, NOTE_NAME)).data,
                      span_of(summary_note(summary, input, NOTE_SOURCE_FORMAT)).data,
                      say_count(counts->events[TRACEMILL_SAMPLE], "sample").text);
        if (counts->period_ns && counts->period_ns != UNKNOWN)
            buffer_printf(value, ", one every %s", say_duration(counts->period_ns).text);
        if (counts->findings.missing)
            buffer_printf(value, ", %s missing", say_number(counts->findings.missing).text);
        add_fact(out, id > 1 ? "" : "Inputs", value);
    }
}

static void add_text(struct buffer *out, struct info *info) {
    struct buffer value = {0};
    buffer_printf(&value, "%s: %s", info->format->name, info->format->description);
    if (info->version.size)
        buffer_printf(&value, ", version %s", buffer_text(&info->version));
    if (is_merged(info) && !info->format->holds_inputs)
        buffer_set(&value, span_of("several inputs"));
    add_fact(out, "Format", &value);
    buffer_add_text(&value, info->source_format);
    if (info->source_version)
        buffer_printf(&value, ", version %s", info->source_version);
    add_fact(out, "Made from", &value);
    buffer_add_text(&value, summary_note(&info->summary, NULL, NOTE_COMMAND));
    add_fact(out, "Command", &value);
    buffer_add_text(&value, summary_ending(&info->summary, &info->scratch));
    add_fact(out, "Ended with", &value);
    add_counts(out, &info->summary.all, &value);
    if (is_merged(info))
        add_inputs(out, &info->summary, &value);
    add_text_lists(out, info);
    buffer_free(&value);
}

static bool gather(struct session *session, struct info *info) {
    if (!session_open_operands(session))
        return false;
    for (const struct batch *batch; (batch = session_read(session));)
        summary_add(&info->summary, batch);
    if (session->error.status) {
        session_close_trace(session);
        return false;
    }
    info->format = trace_format(session->trace->trace);
    buffer_add_text(&info->version, trace_version(session->trace->trace));
    if (info->format->holds_inputs && is_merged(info)) {
        info->source_format = "merged";
    } else if (info->format->holds_inputs) {
        info->source_format = summary_note(&info->summary, NULL, NOTE_SOURCE_FORMAT);
        info->source_version = summary_note(&info->summary, NULL, NOTE_SOURCE_VERSION);
    }
    info->threads = rank_entries(&info->summary.threads, busiest_thread_first);
    info->modules = rank_entries(&info->summary.modules, busiest_module_first);
    return session_close_trace(session);
}

static int run(struct session *session) {
    struct info info = {0};
    bool gathered = gather(session, &info);
    if (gathered)
        (session->options.json ? add_json : add_text)(&session->output.pending, &info);
    summary_free(&info.summary);
    buffer_free(&info.version);
    buffer_free(&info.scratch);
    VECTOR_FREE(&info.threads);
    VECTOR_FREE(&info.modules);
    return gathered ? session_finish(session, EXIT_DONE) : EXIT_NOT_DONE;
}

const struct command info_command = {
    .name = "info",
    .operands = "INPUT...",
    .summary = "Say what a trace holds",
    .details = "Its format, counts and duration, and its threads, modules and attachments.\n",
    .example = "tracemill info PIProfiler_1.dat",
    .groups = OPTIONS_JSON | OPTIONS_INPUT | OPTIONS_SYMBOLS,
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
