/* Reads a side of `diff`. A folder is one trace, so that its notes are told once. */
#include "cli/diff.h"

/* The first of the remarks that differ only in their numbers. */
struct remark {
    const char *pattern;
    const char *text;
    const struct listed_input *first, *last;
    size_t runs;
};

struct side_reader {
    struct diff *diff;
    enum side side;
    const struct listed_input *input; /* of the run being read */
    uint64_t seen, seen_earlier;      /* samples: so far, and before that run */
    struct pool texts, remarks;
    struct buffer scratch;
};

static void ignore_remark(void *context, const char *input, struct span message) {
    (void)context;
    (void)input;
    (void)message;
}

static void take_remark(struct side_reader *reader, struct span text) {
    reader->scratch.size = 0;
    for (size_t i = 0; i < text.size; i++)
        if (!is_digit(text.data[i]) && text.data[i] != ',')
            buffer_add_byte(&reader->scratch, (unsigned char)text.data[i]);
    const char *pattern = pool_add_text(&reader->texts, buffer_span(&reader->scratch));
    struct remark *remark = POOL_ENTRY(&reader->remarks, struct remark, pattern);
    if (remark && remark->last == reader->input) { /* within one run, each says something new */
        pattern = pool_add_text(&reader->texts, text);
        remark = POOL_ENTRY(&reader->remarks, struct remark, pattern);
    }
    if (!remark)
        return;
    if (!remark->runs)
        *remark =
            (struct remark){pattern, pool_add_text(&reader->texts, text), .first = reader->input};
    remark->runs += remark->last != reader->input;
    remark->last = reader->input;
}

static void say_remarks(const struct side_reader *reader) {
    for (size_t id = 1; id <= pool_count(&reader->remarks); id++) {
        const struct remark *remark = pool_at(&reader->remarks, id);
        say("%s%s%s: note: %.*s", remark->first->name, remark->runs > 1 ? " and " : "",
            remark->runs > 1 ? say_count(remark->runs - 1, "more run").text : "",
            SPAN_FORMAT(pool_span(remark->text)));
    }
}

static bool end_run(struct side_reader *reader) {
    struct session *session = reader->diff->session;
    uint64_t seen = reader->seen - reader->seen_earlier;
    reader->seen_earlier = reader->seen;
    return runs_end_run(&reader->diff->comparison.runs, reader->side,
                        reader->input++->relative_name, seen, &session->warnings, &session->error);
}

static bool is_being_read(const struct listed_input *input) {
    return input->files.items[0]->lines.input;
}

/* A run is one input of the list, which may be a file that was merged from several. */
static bool read_runs(struct side_reader *reader) {
    struct session *session = reader->diff->session;
    for (const struct batch *batch; (batch = session_read(session));) {
        if (!is_being_read(reader->input) && !end_run(reader))
            return false;
        runs_take(&reader->diff->comparison.runs, reader->side, batch);
        reader->seen = trace_filter(session->trace->trace)->tally.samples_seen;
        VECTOR_EACH (note, &batch->notes) {
            if (span_starts(note->name, NOTE_REMARK))
                take_remark(reader, note->bytes);
        }
    }
    return !session->error.status && end_run(reader);
}

/* Samples that a filter drops for their stacks also took time, and are of a thread that lost some.
 */
static bool recount_run(struct diff *diff, const struct listed_input *input, struct run *run) {
    struct session *session = diff->session;
    const struct trace_options *given = &session->trace->options;
    struct trace_options options = {given->format, given->symbols, given->clock_hz,
                                    .counts_only = true, .filter = given->filter};
    options.filter.function = NULL;
    options.filter.excluded.count = 0;
    options.filter.no_idle = false;
    struct trace *trace = trace_open_inputs(input, 1, &options, &session->error);
    struct coverage coverage = {0};
    for (const struct batch *batch; trace && (batch = trace_read(trace, &session->error));)
        coverage_add(&coverage, batch);
    run_set_coverage(run, &diff->comparison.runs.table, &coverage);
    coverage_free(&coverage);
    trace_close(trace);
    return !session->error.status;
}

static bool needs_recount(const struct comparison *comparison, const struct run *run) {
    return run->samples_taken > run->counts.events[TRACEMILL_SAMPLE] &&
           (run->has_thread_gaps || (run->ending && comparison_wants_elapsed(comparison)));
}

static bool read_open_side(struct side_reader *reader) {
    struct diff *diff = reader->diff;
    tracemill_trace *trace = diff->session->trace;
    const struct filter_options *filter = &trace->options.filter;
    bool may_recount = filter->no_idle || filter->function || filter->excluded.count;
    trace->options.observer.on_remark = ignore_remark;
    reader->input = trace->inputs;
    VECTOR_EACH (origin, &trace->list.origins) {
        if (may_recount && !origin_keep(*origin, &diff->session->error))
            return false;
    }
    if (!read_runs(reader))
        return false;
    say_remarks(reader);
    for (size_t i = 0; may_recount && i < trace->input_count; i++) {
        struct run *run = &diff->comparison.runs.sides[reader->side].items[i];
        if (needs_recount(&diff->comparison, run) && !recount_run(diff, &trace->inputs[i], run))
            return false;
    }
    return true;
}

bool diff_read_side(struct diff *diff, enum side side) {
    struct session *session = diff->session;
    const char *const *operand = &session->options.operands.items[side];
    struct side_reader reader = {diff, .side = side};
    diff->comparison.names[side] = input_name(*operand);
    bool is_read = session_open_trace(session, operand, 1) && read_open_side(&reader);
    pool_free(&reader.texts);
    pool_free(&reader.remarks);
    buffer_free(&reader.scratch);
    return session_close_trace(session) && is_read;
}
