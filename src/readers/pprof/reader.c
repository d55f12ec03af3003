/* pprof's protobuf. Each of its samples is one here too, with a value for each sample type. */
#include <inttypes.h>

#include "base/pprof_fields.h"
#include "readers/formats.h"
#include "readers/pprof/catalog.h"

struct pprof_reader {
    struct catalog catalog;
    struct span profile;
    struct cursor rest;
    size_t loads;
    bool is_cut;

    /* Of the sample being read. */
    VECTOR(const struct frame *) frames;
    VECTOR(const char *) texts;
    int64_t values[MAX_VALUES];
    size_t value_count;
    struct thread thread;
    struct buffer scratch;
};

static bool is_value_type(struct span bytes) {
    struct cursor message = cursor_over(bytes);
    for (struct field field; field_take(&message, &field);)
        if (field.has_bytes || field.number > TYPE_UNIT)
            return false;
    return bytes.size && !message.failed;
}

/* It has no magic, but its fields have their types. The last one may be cut. */
static bool recognise(struct span head) {
    enum { FEWEST_FIELDS = 3, MANY_FIELDS = 1000 };
    struct cursor message = cursor_over(head);
    size_t fields = 0;
    bool has_type = false;
    for (struct field field; fields < MANY_FIELDS && field_take(&message, &field); fields++) {
        bool is_type = field.number == PROFILE_SAMPLE_TYPE || field.number == PROFILE_PERIOD_TYPE;
        bool has_bytes = field.number <= PROFILE_STRING || is_type;
        if (field.number > PROFILE_DOC_URL ||
            (field.number != PROFILE_COMMENT && field.has_bytes != has_bytes) ||
            (is_type && field.bytes.size && !is_value_type(field.bytes)))
            break;
        has_type |= is_type && field.bytes.size;
    }
    return (has_type && fields >= FEWEST_FIELDS) ||
           (fields == MANY_FIELDS && memchr(head.data, 0, head.size));
}

/* An export says so in a comment: "1,211 samples missing". */
static void take_comment(struct reader *reader, struct span text) {
    struct finding gap = {.kind = FINDING_GAP, .unit = PLACE_NONE, .inherited = true};
    for (uint64_t group = 0; span_take_decimal(&text, &group); span_take(&text, ","))
        gap.missing = saturating_add(saturating_multiply(gap.missing, 1000), group);
    if (gap.missing && (span_is(text, " samples missing") || span_is(text, " sample missing")))
        reader_report(reader, gap, "%s missing from the trace that this was made of",
                      say_count(gap.missing, "sample").text);
}

static bool open_profile(struct reader *reader) {
    struct pprof_reader *pprof = reader->state;
    struct catalog *catalog = &pprof->catalog;
    pprof->profile = input_peek(reader->input, MAX_PROFILE_BYTES + 1);
    if (pprof->profile.size > MAX_PROFILE_BYTES)
        return reader_refuse(reader, "bytes in a profile", MAX_PROFILE_BYTES);
    size_t whole = catalog_read(catalog, pprof->profile);
    if (catalog->types.count > MAX_VALUES)
        return reader_refuse(reader, "sample types", MAX_VALUES);
    if (!catalog->types.count)
        return fail(reader->error, TRACEMILL_FOREIGN,
                    "%s: offset %zu: the profile ends with no sample type", reader->input->name,
                    whole);
    pprof->rest = cursor_over(span_first(pprof->profile, whole));
    if ((pprof->is_cut = whole < pprof->profile.size))
        reader_report(reader, at_offset(FINDING_TRUNCATED, whole),
                      "a field here is cut short or damaged; samples and names after it are lost");
    uint64_t last_type = VECTOR_LAST(&catalog->types)->of[TYPE_NAME];
    struct span usual =
        catalog_string(catalog, catalog->default_type ? catalog->default_type : last_type);
    if (usual.size)
        batch_note(reader->batch, span_of(NOTE_DEFAULT_VALUE), usual);
    for (size_t i = 0; i < MIN(catalog->comments.count, BATCH_ITEMS); i++)
        take_comment(reader, catalog_string(catalog, catalog->comments.items[i]));
    if (catalog_string(catalog, catalog->drop_frames).size)
        reader_remark(reader, "drop_frames",
                      "the profile asks pprof to hide some frames; they are kept here");
    return true;
}

/* An export writes "name (id)", or "thread 12" if there is no name. True if it was one of those. */
static bool take_identity(struct reader *reader, struct span text, const char *noun,
                          const char **name, uint64_t *id) {
    struct span before = text;
    struct span number = text;
    uint64_t value = 0;
    bool has_only_id =
        span_take(&number, noun) && span_take(&number, " ") && span_to_decimal(number, &value);
    bool has_id =
        has_only_id || (span_split_last(text, " (", &before, &number) &&
                        span_take_suffix(&number, ")") && span_to_decimal(number, &value));
    *name = has_only_id ? NULL : tables_string(reader->tables, has_id ? before : text);
    *id = has_id ? value : UNKNOWN;
    return has_id;
}

static void take_label(struct reader *reader, struct span bytes) {
    struct pprof_reader *pprof = reader->state;
    struct numbers label = numbers_in(bytes);
    struct span key = catalog_string(&pprof->catalog, label.of[LABEL_KEY]);
    struct span text = catalog_string(&pprof->catalog, label.of[LABEL_TEXT]);
    struct span unit = catalog_string(&pprof->catalog, label.of[LABEL_UNIT]);
    struct thread *thread = &pprof->thread;
    if ((span_is(key, "thread") &&
         take_identity(reader, text, "thread", &thread->name, &thread->tid)) ||
        (span_is(key, "process") &&
         take_identity(reader, text, "process", &thread->process, &thread->pid)))
        return;
    buffer_set(&pprof->scratch, text);
    if (!label.of[LABEL_TEXT])
        buffer_printf(&pprof->scratch, "%" PRId64 "%s%.*s", (int64_t)label.of[LABEL_NUMBER],
                      unit.size ? " " : "", SPAN_FORMAT(unit));
    const char *pair[] = {tables_value(reader->tables, key),
                          tables_value(reader->tables, buffer_span(&pprof->scratch))};
    for (size_t i = 0;
         pair[0] && pair[1] && pprof->texts.count < 2 * MAX_VALUES && i < COUNT_OF(pair); i++)
        VECTOR_PUSH(&pprof->texts, pair[i]);
}

static void take_number(struct reader *reader, uint64_t field, uint64_t number) {
    struct pprof_reader *pprof = reader->state;
    if (field == SAMPLE_VALUES && pprof->value_count++ < MAX_VALUES)
        pprof->values[pprof->value_count - 1] = (int64_t)number;
    const struct stack *frames =
        field == SAMPLE_LOCATIONS ? catalog_frames(&pprof->catalog, reader->tables, number) : NULL;
    for (; frames && pprof->frames.count <= MAX_STACK_DEPTH; frames = frames->caller)
        VECTOR_PUSH(&pprof->frames, frames->frame);
}

static bool parse_sample(struct reader *reader, struct span bytes) {
    struct pprof_reader *pprof = reader->state;
    struct cursor message = cursor_over(bytes);
    pprof->frames.count = pprof->texts.count = pprof->value_count = 0;
    pprof->thread = (struct thread){.pid = UNKNOWN, .tid = UNKNOWN};
    for (struct field field; field_take(&message, &field);) {
        struct cursor packed = cursor_over(field.number < SAMPLE_LABEL ? field.bytes : span_of(""));
        if (field.number == SAMPLE_LABEL)
            take_label(reader, field.bytes);
        else if (!field.has_bytes)
            take_number(reader, field.number, field.value);
        while (packed.rest.size && !packed.failed)
            take_number(reader, field.number, cursor_varint(&packed));
        message.failed |= packed.failed;
    }
    return !message.failed && pprof->value_count == pprof->catalog.types.count;
}

/* A type whose name is lost gets its number. "count" is no unit. */
static text_list list_quantities(struct reader *reader) {
    struct pprof_reader *pprof = reader->state;
    const char *pairs[2 * MAX_VALUES];
    for (size_t i = 0; i < pprof->catalog.types.count; i++) {
        const uint64_t *type = pprof->catalog.types.items[i].of;
        struct span name = catalog_string(&pprof->catalog, type[TYPE_NAME]);
        struct span unit = catalog_string(&pprof->catalog, type[TYPE_UNIT]);
        pairs[2 * i] =
            tables_value(reader->tables, name.size ? name : span_of(say_number(i + 1).text));
        pairs[2 * i + 1] =
            tables_value(reader->tables, span_is(unit, "count") ? span_of("") : unit);
    }
    return memory_has_failed() ? NULL
                               : tables_list(reader->tables, pairs, 2 * pprof->catalog.types.count);
}

static bool take_sample(struct reader *reader, struct span bytes, text_list quantities,
                        uint64_t offset) {
    struct pprof_reader *pprof = reader->state;
    struct tables *tables = reader->tables;
    if (!parse_sample(reader, bytes)) {
        struct finding finding = at_offset(FINDING_CORRUPT, offset);
        finding.missing = 1;
        reader_report(reader, finding,
                      "a sample is damaged, or lacks a value for each of the %zu types",
                      pprof->catalog.types.count);
        return true;
    }
    if (pprof->frames.count > MAX_STACK_DEPTH)
        return reader_refuse(reader, "frames in a stack", MAX_STACK_DEPTH);
    struct detail sample = {
        .thread = tables_thread(tables, &pprof->thread),
        .stack = tables_stack_of(tables, pprof->frames.items, pprof->frames.count),
        .quantities = quantities,
        .labels = pprof->texts.count ? tables_list(tables, pprof->texts.items, pprof->texts.count)
                                     : NULL};
    batch_add_measured(reader->batch, tables_detail(tables, &sample), UNKNOWN, 1, pprof->values);
    return tables->weight <= MAX_TABLE_WEIGHT ||
           reader_refuse(reader, "bytes of names in one record", MAX_TABLE_WEIGHT);
}

static void add_load(struct reader *reader) {
    struct pprof_reader *pprof = reader->state;
    struct detail load = {.type = TRACEMILL_LOAD};
    load.mapping = catalog_mapping(&pprof->catalog, reader->tables,
                                   pool_at(&pprof->catalog.mappings, ++pprof->loads));
    if (load.mapping && load.mapping->flags)
        batch_add(reader->batch, &load, UNKNOWN);
}

static bool read_samples(struct reader *reader) {
    struct pprof_reader *pprof = reader->state;
    text_list quantities = list_quantities(reader);
    do { /* at least once, since those names alone may fill the tables */
        struct field field = {0};
        uint64_t offset =
            pprof->rest.rest.size ? (uint64_t)(pprof->rest.rest.data - pprof->profile.data) : 0;
        if (pprof->loads < pool_count(&pprof->catalog.mappings))
            add_load(reader);
        else
            reader->done = !field_take(&pprof->rest, &field);
        if (field.number == PROFILE_SAMPLE && !take_sample(reader, field.bytes, quantities, offset))
            return false;
    } while (!reader->done && !reader_pause(reader));
    if (reader->done && pprof->catalog.has_dangling && !pprof->is_cut)
        reader_report(reader, at_offset(FINDING_CORRUPT, pprof->profile.size),
                      "the profile ends without locations, functions or strings that it refers to; "
                      "their frames have no names");
    return true;
}

static void release(void *state) {
    struct pprof_reader *pprof = state;
    catalog_free(&pprof->catalog);
    VECTOR_FREE(&pprof->frames);
    VECTOR_FREE(&pprof->texts);
    buffer_free(&pprof->scratch);
}

const struct reader_format pprof_reader = {
    .name = "pprof",
    .description = "a pprof profile",
    .state_size = sizeof(struct pprof_reader),
    .recognise = recognise,
    .open = open_profile,
    .read = read_samples,
    .release = release,
};
