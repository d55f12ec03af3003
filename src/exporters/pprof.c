/* pprof's gzipped protobuf. */
#include <zlib.h>

#include "base/pprof_fields.h"
#include "exporters/formats.h"
#include "exporters/protobuf.h"
#include "exporters/totals.h"
#include "model/label.h"

struct used_mapping {
    const struct mapping *mapping; /* NULL for frames in no known module */
    uint64_t end;                  /* of the addresses in it, for one that has no size */
    bool has_unnamed;
};

/* The location that a stack starts with, and the stack that calls it. */
struct first_location {
    uint64_t id;
    const struct stack *rest;
};

struct pprof {
    struct totals totals;
    struct summary summary;
    struct pool strings, mappings;
    struct pool locations; /* each a list of frames, innermost first */
    struct memo by_stack;
    VECTOR(const struct frame *) lines;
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

static bool has_quantity(const struct profile *profile, const char *name) {
    for (size_t id = 1; id <= pool_count(&profile->quantities); id++)
        if (!strcmp(((const struct quantity *)pool_at(&profile->quantities, id))->key.name, name))
            return true;
    return false;
}

/* The names of types must differ, and the source's own come first. */
static bool adds_count(const struct profile *profile) {
    return profile->measure != MEASURE_SAMPLES || !has_quantity(profile, "samples");
}

static bool adds_time(const struct profile *profile) {
    return profile_has_time(profile) && !has_quantity(profile, "time");
}

static size_t quantity_count(const struct profile *profile) {
    return profile->measure == MEASURE_SAMPLES ? pool_count(&profile->quantities) : 0;
}

static void add_header(struct pprof *pprof) {
    static const char *const counted[MEASURES] = {"samples", "calls", "steps"};
    const struct profile *profile = &pprof->totals.profile;
    const struct counts *counts = &pprof->summary.all;
    if (adds_count(profile))
        add_type(pprof, PROFILE_SAMPLE_TYPE, counted[profile->measure], "count");
    if (adds_time(profile))
        add_type(pprof, PROFILE_SAMPLE_TYPE, "time", "nanoseconds");
    for (size_t id = 1; id <= quantity_count(profile); id++) {
        const struct quantity_key *key = pool_at(&profile->quantities, id);
        add_type(pprof, PROFILE_SAMPLE_TYPE, key->name, key->unit ? key->unit : "count");
    }
    add_string(pprof, PROFILE_DEFAULT_TYPE,
               span_of(profile->weighing == BY_VALUE  ? profile->counted->key.name
                       : profile_weighs_time(profile) ? "time"
                                                      : counted[profile->measure]));
    if (counts->period_ns && counts->period_ns != UNKNOWN) {
        add_type(pprof, PROFILE_PERIOD_TYPE, "time", "nanoseconds");
        protobuf_number(&pprof->out, PROFILE_PERIOD, counts->period_ns);
    }
    if (counts->has_clock)
        protobuf_number(&pprof->out, PROFILE_DURATION, counts_duration(counts));
    add_string(pprof, PROFILE_COMMENT, totals_describe_loss(&pprof->totals, &pprof->scratch));
}

static void add_label(struct pprof *pprof, const char *key, struct span text) {
    size_t label = protobuf_begin(&pprof->out, SAMPLE_LABEL);
    add_string(pprof, LABEL_KEY, span_of(key));
    add_string(pprof, LABEL_TEXT, text);
    protobuf_end(&pprof->out, label);
}

/* GDB marks no frame as inlined. It gives the caller of one the same address, or none. */
static bool is_inlined_in(const struct frame *first, const struct frame *frame,
                          const struct frame *caller) {
    if (frame->flags & FRAME_INLINED)
        return true;
    if (!(first->flags & FRAME_HAS_ADDRESS) || !frame->file || !caller->file ||
        caller->function == frame->function)
        return false;
    return caller->flags & FRAME_HAS_ADDRESS ? caller->address == first->address
                                             : !(caller->flags & FRAME_HAS_OFFSET);
}

/* Takes a frame and those that it was inlined into, and returns their location's id. */
static uint64_t take_location(struct pprof *pprof, const struct stack **stack) {
    const struct frame *first = (*stack)->frame;
    pprof->lines.count = 0;
    for (bool more = true; more; *stack = (*stack)->caller) {
        VECTOR_PUSH(&pprof->lines, (*stack)->frame);
        more = (*stack)->caller && is_inlined_in(first, (*stack)->frame, (*stack)->caller->frame);
    }
    return pprof->lines.count
               ? pool_id(pool_add(&pprof->locations, (const void *)pprof->lines.items,
                                  pprof->lines.count * sizeof first, 0))
               : 0;
}

static void add_sample(struct pprof *pprof, const struct profile_row *row) {
    const struct profile *profile = &pprof->totals.profile;
    struct buffer *out = &pprof->out;
    size_t sample = protobuf_begin(out, PROFILE_SAMPLE);
    size_t list = protobuf_begin(out, SAMPLE_LOCATIONS);
    for (const struct stack *stack = row->key.stack; stack;) {
        struct first_location *first = MEMO(&pprof->by_stack, struct first_location, stack);
        if (!first)
            return;
        if (!first->id) {
            first->rest = stack;
            first->id = take_location(pprof, &first->rest);
        }
        buffer_add_varint(out, first->id);
        stack = first->rest;
    }
    protobuf_end(out, list);
    bool of_calls = profile->measure == MEASURE_CALL_TIME;
    list = protobuf_begin(out, SAMPLE_VALUES);
    if (adds_count(profile))
        buffer_add_varint(out, of_calls ? row->calls : row->amounts[profile->measure]);
    if (adds_time(profile))
        buffer_add_varint(out, of_calls ? row->weight : row->sampled_ns);
    for (size_t id = 1; id <= quantity_count(profile); id++)
        buffer_add_varint(out, (uint64_t)profile_sum(pool_at(&profile->quantities, id), row));
    protobuf_end(out, list);
    const struct thread *thread = row->key.thread;
    if (thread)
        add_label(pprof, "thread", thread_label(thread, &pprof->scratch));
    if (thread && (thread->process || thread->pid != UNKNOWN))
        add_label(pprof, "process", process_label(thread, &pprof->scratch));
    for (size_t i = 0; i + 1 < list_count(row->key.labels); i += 2)
        if (!thread || (strcmp(row->key.labels[i], "thread") != 0 &&
                        strcmp(row->key.labels[i], "process") != 0))
            add_label(pprof, row->key.labels[i], pool_span(row->key.labels[i + 1]));
    protobuf_end(out, sample);
}

static uint64_t use_mapping(struct pprof *pprof, const struct frame *frame) {
    struct used_mapping *used = POOL_ENTRY(&pprof->mappings, struct used_mapping, frame->mapping);
    if (used) {
        used->end = MAX(used->end, saturating_add(frame->address, 1));
        used->has_unnamed |= !frame->function;
    }
    return pool_id(used);
}

static void add_location(struct pprof *pprof, const struct frame *const *frames) {
    struct buffer *out = &pprof->out;
    size_t location = protobuf_begin(out, PROFILE_LOCATION);
    protobuf_number(out, LOCATION_ID, pool_id(frames));
    protobuf_number(out, LOCATION_MAPPING, use_mapping(pprof, frames[0]));
    protobuf_number(out, LOCATION_ADDRESS, frames[0]->address);
    for (size_t i = 0; i < pool_key_size(frames) / sizeof *frames; i++) {
        size_t line = protobuf_begin(out, LOCATION_LINE);
        protobuf_number(out, LINE_FUNCTION, pool_id(frames[i]));
        protobuf_number(out, LINE_NUMBER, frames[i]->line);
        protobuf_end(out, line);
    }
    protobuf_end(out, location);
}

/* With no system name, pprof leaves the name whole. It merges equal functions itself. */
static void add_function(struct pprof *pprof, const struct frame *frame) {
    size_t function = protobuf_begin(&pprof->out, PROFILE_FUNCTION);
    protobuf_number(&pprof->out, FUNCTION_ID, pool_id(frame));
    add_string(pprof, FUNCTION_NAME, frame_label(frame, &pprof->scratch));
    add_string(pprof, FUNCTION_FILE, pool_span(frame->file));
    protobuf_end(&pprof->out, function);
}

/* pprof names a mapping's addresses itself unless it has functions, so it must be sure to be right.
 */
static void add_mapping(struct pprof *pprof, const struct used_mapping *used) {
    struct buffer *out = &pprof->out;
    struct mapping mapping = used->mapping ? *used->mapping : (struct mapping){0};
    const char *build_id = mapping.module ? mapping.module->build_id : NULL;
    bool is_exact =
        build_id && mapping.flags & MAPPING_HAS_OFFSET && !(mapping.flags & MAPPING_IS_IMAGE);
    if (!(mapping.flags & MAPPING_HAS_ADDRESS)) /* its frames have offsets in the file */
        mapping.address = mapping.offset;
    size_t item = protobuf_begin(out, PROFILE_MAPPING);
    protobuf_number(out, MAPPING_ID, pool_id(used));
    protobuf_number(out, MAPPING_START, mapping.address);
    protobuf_number(out, MAPPING_LIMIT, mapping.size ? mapping.address + mapping.size : used->end);
    protobuf_number(out, MAPPING_OFFSET, mapping.offset);
    add_string(pprof, MAPPING_FILE, pool_span(mapping.module ? mapping.module->path : NULL));
    add_string(pprof, MAPPING_BUILD_ID, pool_span(build_id));
    protobuf_number(out, MAPPING_HAS_FUNCTIONS, !(is_exact && used->has_unnamed));
    protobuf_end(out, item);
}

/* pprof takes the first mapping for the program's own, which is the first that a trace loads. */
static void put_program_first(struct pprof *pprof, const struct batch *batch) {
    for (size_t i = 0; !pool_count(&pprof->mappings) && i < batch->events.count; i++) {
        const struct detail *detail = batch->events.items[i].detail;
        const struct mapping *mapping = detail->type == TRACEMILL_LOAD ? detail->mapping : NULL;
        if (mapping && mapping->size && mapping->flags & MAPPING_HAS_OFFSET) {
            mapping = tables_import_mapping(&pprof->totals.profile.copier.tables, mapping);
            POOL_ENTRY(&pprof->mappings, struct used_mapping, mapping);
        }
    }
}

static bool write_gzipped(struct sink *sink, struct span bytes) {
    enum { GZIP_WINDOW = MAX_WBITS + 16, MEMORY_LEVEL = 8, STEP = 256 * KIB };
    z_stream stream = {0};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return fail_memory(&sink->failure);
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
        written = output_drain(sink->output, &sink->failure);
    }
    deflateEnd(&stream);
    return written;
}

static bool write_batch(struct sink *sink, const struct batch *batch) {
    ((struct totals *)sink->state)->profile.keeps_labels = true;
    put_program_first(sink->state, batch);
    summary_add(&((struct pprof *)sink->state)->summary, batch);
    return totals_write(sink, batch);
}

static bool finish(struct sink *sink) {
    struct pprof *pprof = sink->state;
    struct profile *profile = &pprof->totals.profile;
    if (!profile_finish(profile, sink->warnings, &sink->failure))
        return false;
    add_header(pprof);
    for (size_t i = 0; i < profile_row_count(profile) && !memory_has_failed(); i++)
        if (profile_row_at(profile, i)->amounts[profile->measure] ||
            profile_shows(profile, profile_row_at(profile, i)))
            add_sample(pprof, profile_row_at(profile, i));
    if (!memory_check(&sink->failure))
        return false;
    for (size_t id = 1; id <= pool_count(&profile->copier.tables.frames); id++)
        add_function(pprof, pool_at(&profile->copier.tables.frames, id));
    for (size_t id = 1; id <= pool_count(&pprof->locations); id++)
        add_location(pprof, pool_at(&pprof->locations, id));
    for (size_t id = 1; id <= pool_count(&pprof->mappings); id++)
        add_mapping(pprof, pool_at(&pprof->mappings, id));
    protobuf_bytes(&pprof->out, PROFILE_STRING, span_of(""));
    for (size_t id = 1; id <= pool_count(&pprof->strings); id++)
        protobuf_bytes(&pprof->out, PROFILE_STRING, pool_span(pool_at(&pprof->strings, id)));
    return memory_check(&sink->failure) && write_gzipped(sink, buffer_span(&pprof->out));
}

static void release(void *state) {
    struct pprof *pprof = state;
    totals_release(state);
    summary_free(&pprof->summary);
    pool_free(&pprof->strings);
    pool_free(&pprof->mappings);
    pool_free(&pprof->locations);
    memo_free(&pprof->by_stack);
    VECTOR_FREE(&pprof->lines);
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
