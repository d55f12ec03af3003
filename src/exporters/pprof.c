/* pprof's gzipped protobuf. The field numbers are those of profile.proto. */
#include <zlib.h>

#include "exporters/formats.h"
#include "exporters/protobuf.h"
#include "exporters/totals.h"
#include "model/label.h"

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_TYPE
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

struct pprof {
    struct totals totals;
    struct summary summary;
    struct pool strings, mappings;
    struct buffer out, scratch;
};

/* String 0 is the empty one, which is not in the pool. */
static void add_string(struct pprof *pprof, unsigned field, struct span text) {
    if (text.size)
        protobuf_number(&pprof->out, field, pool_id(pool_add_text(&pprof->strings, text)));
}

static void add_type(struct pprof *pprof, unsigned field, const char *name, const char *unit) {
    size_t type = protobuf_begin(&pprof->out, field);
    add_string(pprof, TYPE_NAME, span_of(name));
    add_string(pprof, TYPE_UNIT, span_of(unit));
    protobuf_end(&pprof->out, type);
}

static void add_header(struct pprof *pprof) {
    static const char *const counted[MEASURES] = {"samples", "calls", "steps"};
    const struct profile *profile = &pprof->totals.profile;
    bool of_calls = profile->measure == MEASURE_CALL_TIME;
    add_type(pprof, PROFILE_SAMPLE_TYPE, counted[profile->measure], "count");
    if (profile_has_time(profile))
        add_type(pprof, PROFILE_SAMPLE_TYPE, "time", "nanoseconds");
    add_string(pprof, PROFILE_DEFAULT_TYPE, span_of(of_calls ? "time" : counted[profile->measure]));
    if (pprof->summary.period_ns && pprof->summary.period_ns != UNKNOWN) {
        add_type(pprof, PROFILE_PERIOD_TYPE, "time", "nanoseconds");
        protobuf_number(&pprof->out, PROFILE_PERIOD, pprof->summary.period_ns);
    }
    if (pprof->summary.has_clock)
        protobuf_number(&pprof->out, PROFILE_DURATION, summary_duration(&pprof->summary));
    add_string(pprof, PROFILE_COMMENT, totals_describe_loss(&pprof->totals, &pprof->scratch));
}

static void add_label(struct pprof *pprof, const char *key, struct span text) {
    size_t label = protobuf_begin(&pprof->out, SAMPLE_LABEL);
    add_string(pprof, LABEL_KEY, span_of(key));
    add_string(pprof, LABEL_TEXT, text);
    protobuf_end(&pprof->out, label);
}

static void add_sample(struct pprof *pprof, const struct profile_row *row) {
    const struct profile *profile = &pprof->totals.profile;
    struct buffer *out = &pprof->out;
    size_t sample = protobuf_begin(out, PROFILE_SAMPLE);
    size_t list = protobuf_begin(out, SAMPLE_LOCATIONS);
    for (const struct stack *stack = row->key.stack; stack; stack = stack->caller)
        buffer_add_varint(out, pool_id(stack->frame));
    protobuf_end(out, list);

    bool of_calls = profile->measure == MEASURE_CALL_TIME;
    list = protobuf_begin(out, SAMPLE_VALUES);
    buffer_add_varint(out, of_calls ? row->calls : profile_weight(profile, row));
    if (profile_has_time(profile))
        buffer_add_varint(out, of_calls ? profile_weight(profile, row) : row->sampled_ns);
    protobuf_end(out, list);

    const struct thread *thread = row->key.thread;
    if (thread)
        add_label(pprof, "thread", thread_label(thread, &pprof->scratch));
    if (thread && (thread->process || thread->pid != UNKNOWN))
        add_label(pprof, "process", process_label(thread, &pprof->scratch));
    protobuf_end(out, sample);
}

static void add_location(struct pprof *pprof, const struct frame *frame) {
    struct buffer *out = &pprof->out;
    size_t location = protobuf_begin(out, PROFILE_LOCATION);
    protobuf_number(out, LOCATION_ID, pool_id(frame));
    protobuf_number(out, LOCATION_MAPPING,
                    pool_id(pool_add_text(&pprof->mappings, pool_span(frame->module))));
    protobuf_number(out, LOCATION_ADDRESS, frame->address);
    size_t line = protobuf_begin(out, LOCATION_LINE);
    protobuf_number(out, LINE_FUNCTION, pool_id(frame));
    protobuf_number(out, LINE_NUMBER, frame->line);
    protobuf_end(out, line);
    protobuf_end(out, location);

    /* With no system name, pprof leaves the name whole. It merges equal functions itself. */
    size_t function = protobuf_begin(out, PROFILE_FUNCTION);
    protobuf_number(out, FUNCTION_ID, pool_id(frame));
    add_string(pprof, FUNCTION_NAME, frame_label(frame, &pprof->scratch));
    add_string(pprof, FUNCTION_FILE, pool_span(frame->file));
    protobuf_end(out, function);
}

static void add_mapping(struct pprof *pprof, const char *module) {
    size_t mapping = protobuf_begin(&pprof->out, PROFILE_MAPPING);
    protobuf_number(&pprof->out, MAPPING_ID, pool_id(module));
    protobuf_number(&pprof->out, MAPPING_LIMIT, UINT64_MAX);
    add_string(pprof, MAPPING_FILE, pool_span(module));
    protobuf_number(&pprof->out, MAPPING_HAS_FUNCTIONS, true);
    protobuf_end(&pprof->out, mapping);
}

static bool write_gzipped(struct sink *sink, struct span bytes) {
    enum { GZIP_WINDOW = MAX_WBITS + 16, MEMORY_LEVEL = 8, STEP = 256 * KIB };
    z_stream stream = {0};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return fail_memory(sink->error);
    struct buffer *out = &sink->output->pending;
    bool written = true;
    for (int status = Z_OK; written && status == Z_OK && buffer_reserve(out, STEP);) {
        uInt offered = (uInt)MIN(bytes.size, STEP);
        stream.next_in = (Bytef *)bytes.data;
        stream.avail_in = offered;
        stream.next_out = (Bytef *)out->data + out->size;
        stream.avail_out = STEP;
        status = deflate(&stream, offered == bytes.size ? Z_FINISH : Z_NO_FLUSH);
        bytes = span_after(bytes, offered - stream.avail_in);
        out->size += STEP - stream.avail_out;
        written = output_drain(sink->output, sink->error);
    }
    deflateEnd(&stream);
    return written;
}

static bool write_batch(struct sink *sink, const struct batch *batch) {
    summary_add(&((struct pprof *)sink->state)->summary, batch);
    return totals_write(sink, batch);
}

static bool finish(struct sink *sink) {
    struct pprof *pprof = sink->state;
    struct profile *profile = &pprof->totals.profile;
    if (!profile_finish(profile, sink->error))
        return false;
    add_header(pprof);
    for (size_t i = 0; i < profile_row_count(profile); i++)
        if (profile_shows(profile, profile_row_at(profile, i)))
            add_sample(pprof, profile_row_at(profile, i));
    for (size_t id = 1; id <= pool_count(&profile->copier.tables.frames); id++)
        add_location(pprof, pool_at(&profile->copier.tables.frames, id));
    for (size_t id = 1; id <= pool_count(&pprof->mappings); id++)
        add_mapping(pprof, pool_at(&pprof->mappings, id));
    protobuf_bytes(&pprof->out, PROFILE_STRING, span_of(""));
    for (size_t id = 1; id <= pool_count(&pprof->strings); id++)
        protobuf_bytes(&pprof->out, PROFILE_STRING, pool_span(pool_at(&pprof->strings, id)));
    return memory_check(sink->error) && write_gzipped(sink, buffer_span(&pprof->out));
}

static void release(void *state) {
    struct pprof *pprof = state;
    totals_release(state);
    summary_free(&pprof->summary);
    pool_free(&pprof->strings);
    pool_free(&pprof->mappings);
    buffer_free(&pprof->out);
    buffer_free(&pprof->scratch);
}

const struct sink_format pprof_sink = {
    .name = "pprof",
    .description = "for go tool pprof",
    .extensions = {".pb.gz", ".pprof"},
    .binary = true,
    .state_size = sizeof(struct pprof),
    .write = write_batch,
    .finish = finish,
    .release = release,
};
