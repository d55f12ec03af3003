#include <inttypes.h>

#include "analysis/functions.h"
#include "cli/session.h"
#include "model/json.h"
#include "model/label.h"
#include "tmill/tmill.h"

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

static void add_json_lists(struct buffer *out, const struct info *info) {
    buffer_add_text(out, ",\"threads\":[");
    VECTOR_EACH (each, &info->threads) {
        const struct thread_tally *tally = *each;
        json_separate(out);
        buffer_printf(out, "{\"samples\":%" PRIu64 ",\"events\":%" PRIu64, tally->samples,
                      tally->events);
        json_add_thread(out, tally->thread);
        buffer_add_byte(out, '}');
    }
    buffer_add_text(out, "],\"modules\":[");
    VECTOR_EACH (each, &info->modules) {
        const struct module_tally *tally = *each;
        json_separate(out);
        buffer_printf(out, "{\"samples\":%" PRIu64 ",\"named\":%" PRIu64, tally->samples,
                      tally->named);
        text_add_json_member(out, "module", tally->name);
        buffer_add_byte(out, '}');
    }
    buffer_add_text(out, "],\"attachments\":[");
    for (size_t id = 1; id <= pool_count(&info->summary.attachments); id++) {
        const struct attachment_tally *tally = pool_at(&info->summary.attachments, id);
        json_separate(out);
        buffer_printf(out, "{\"bytes\":%" PRIu64, tally->bytes);
        text_add_json_member(out, "name", tally->name);
        buffer_add_byte(out, '}');
    }
    buffer_add_byte(out, ']');
}

static void add_json(struct buffer *out, struct info *info) {
    const struct summary *summary = &info->summary;
    buffer_printf(out, "{\"format\":\"%s\"", info->format->name);
    text_add_json_member(out, "version", info->version.size ? buffer_text(&info->version) : NULL);
    text_add_json_member(out, NOTE_SOURCE_FORMAT, info->source_format);
    text_add_json_member(out, NOTE_SOURCE_VERSION, info->source_version);
    text_add_json_member(out, NOTE_COMMAND, summary_note(summary, NOTE_COMMAND));
    text_add_json_member(out, NOTE_ENDED, summary_ending(summary, &info->scratch));
    summary_add_json(out, summary);
    buffer_add_text(out, ",\"events\":{");
    for (unsigned type = 0; type < EVENT_TYPES; type++)
        buffer_printf(out, "%s\"%s\":%" PRIu64, type ? "," : "", event_type_name(type),
                      summary->counts[type]);
    buffer_add_byte(out, '}');
    add_json_lists(out, info);
    buffer_add_text(out, "}\n");
}

static void add_fact(struct buffer *out, const char *name, struct buffer *value) {
    if (!value->size)
        return;
    buffer_printf(out, "%-12s", name);
    text_add_printable(out, buffer_span(value));
    buffer_add_byte(out, '\n');
    value->size = 0;
}

static void add_counts(struct buffer *out, const struct summary *summary, struct buffer *value) {
    uint64_t samples = summary->counts[TRACEMILL_SAMPLE];
    buffer_add_text(value, say_number(samples).text);
    if (samples)
        buffer_printf(value, ", %s with names", say_share(summary->named, samples).text);
    if (summary->findings.missing)
        buffer_printf(value, "; %s more are missing", say_number(summary->findings.missing).text);
    if (summary->doubtful)
        buffer_printf(value, "; %s doubtful", say_number(summary->doubtful).text);
    add_fact(out, "Samples", value);
    for (unsigned type = TRACEMILL_SAMPLE + 1; type < EVENT_TYPES; type++)
        if (summary->counts[type])
            buffer_printf(value, "%s%s %s", value->size ? ", " : "",
                          say_number(summary->counts[type]).text, event_type_name(type));
    add_fact(out, "Events", value);
    if (summary->has_clock)
        buffer_printf(value, "%s, from %s s", say_duration(summary_duration(summary)).text,
                      say_seconds(summary->first_ns).text);
    else
        buffer_add_text(value, "unknown: the trace has no clock");
    if (summary->period_ns && summary->period_ns != UNKNOWN)
        buffer_printf(value, "; a sample every %s", say_duration(summary->period_ns).text);
    add_fact(out, "Duration", value);
    finding_totals_describe(value, &summary->findings);
    add_fact(out, "Faults", value);
}

static void add_row(struct buffer *out, const char *heading, uint64_t count, const char *unit,
                    struct span name) {
    buffer_printf(out, "%-12s%11s %-8s ", heading, say_number(count).text, unit);
    text_add_printable(out, name);
}

static void add_text_lists(struct buffer *out, struct info *info) {
    bool has_samples = info->summary.counts[TRACEMILL_SAMPLE];
    for (size_t i = 0; i < info->threads.count; i++) {
        const struct thread_tally *tally = info->threads.items[i];
        add_row(out, i ? "" : "Threads", has_samples ? tally->samples : tally->events,
                has_samples ? "samples" : "events", thread_label(tally->thread, &info->scratch));
        if (tally->thread->process) {
            buffer_add_text(out, " in ");
            text_add_printable(out, process_label(tally->thread, &info->scratch));
        }
        buffer_add_byte(out, '\n');
    }
    for (size_t i = 0; i < info->modules.count; i++) {
        const struct module_tally *tally = info->modules.items[i];
        add_row(out, i ? "" : "Modules", tally->samples, "samples", pool_span(tally->name));
        if (tally->named < tally->samples)
            buffer_printf(out, ", %s with names", say_share(tally->named, tally->samples).text);
        buffer_add_byte(out, '\n');
    }
    for (size_t id = 1; id <= pool_count(&info->summary.attachments); id++) {
        const struct attachment_tally *tally = pool_at(&info->summary.attachments, id);
        add_row(out, id > 1 ? "" : "Attachments", tally->bytes, "bytes", pool_span(tally->name));
        buffer_add_byte(out, '\n');
    }
}

static void add_text(struct buffer *out, struct info *info) {
    struct buffer value = {0};
    buffer_printf(&value, "%s: %s", info->format->name, info->format->description);
    if (info->version.size)
        buffer_printf(&value, ", version %s", buffer_text(&info->version));
    add_fact(out, "Format", &value);
    buffer_add_text(&value, info->source_format);
    if (info->source_version)
        buffer_printf(&value, ", version %s", info->source_version);
    add_fact(out, "Made from", &value);
    buffer_add_text(&value, summary_note(&info->summary, NOTE_COMMAND));
    add_fact(out, "Command", &value);
    buffer_add_text(&value, summary_ending(&info->summary, &info->scratch));
    add_fact(out, "Ended with", &value);
    add_counts(out, &info->summary, &value);
    add_text_lists(out, info);
    buffer_free(&value);
}

static bool gather(struct session *session, struct info *info) {
    if (!session_open_trace(session, 0, session->options.operands.count))
        return false;
    for (const struct batch *batch; (batch = trace_read(session->trace, &session->error));)
        summary_add(&info->summary, batch);
    info->format = trace_format(session->trace);
    buffer_add_text(&info->version, trace_version(session->trace));
    if (info->format == &tmill_reader) {
        info->source_format = summary_note(&info->summary, NOTE_SOURCE_FORMAT);
        info->source_version = summary_note(&info->summary, NOTE_SOURCE_VERSION);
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
