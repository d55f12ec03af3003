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
    struct pool numeric_keys; /* of labels */
    struct cache identities;  /* by the number of a string */
    uint64_t heaviest_sample; /* by what it added to the tables since they restarted */

    /* Of the sample being read. */
    VECTOR(uint64_t) locations;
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
    if (!memory_check(reader->error))
        return false;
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

struct identity {
    const char *noun, *name;
    uint64_t id;
};

/* An export writes "name (id)", or "thread 12" if there is no name. */
static struct identity parse_identity(struct tables *tables, struct span text, const char *noun) {
    struct span before = text;
    struct span number = text;
    uint64_t value = 0;
    bool has_only_id =
        span_take(&number, noun) && span_take(&number, " ") && span_to_decimal(number, &value);
    bool has_id =
        has_only_id || (span_split_last(text, " (", &before, &number) &&
                        span_take_suffix(&number, ")") && span_to_decimal(number, &value));
    return (struct identity){noun,
                             has_only_id ? NULL : tables_string(tables, has_id ? before : text),
                             has_id ? value : UNKNOWN};
}

/* True if the string has an id, so that it says no more as a label. */
static bool take_identity(struct reader *reader, uint64_t string, const char *noun,
                          const char **name, uint64_t *id) {
    struct pprof_reader *pprof = reader->state;
    struct span text = catalog_string(&pprof->catalog, string);
    struct identity *known = MEMO_AT(cache_memo(&pprof->identities, reader->tables),
                                     struct identity, text.size ? (size_t)string : 0);
    if (!known)
        return false;
    if (known->noun != noun)
        *known = parse_identity(reader->tables, text, noun);
    *name = known->name;
    *id = known->id;
    return known->id != UNKNOWN;
}

static void take_label(struct reader *reader, struct span bytes) {
    struct pprof_reader *pprof = reader->state;
    struct numbers label = numbers_in(bytes);
    struct span key = catalog_string(&pprof->catalog, label.of[LABEL_KEY]);
    struct thread *thread = &pprof->thread;
    if ((span_is(key, "thread") &&
         take_identity(reader, label.of[LABEL_TEXT], "thread", &thread->name, &thread->tid)) ||
        (span_is(key, "process") &&
         take_identity(reader, label.of[LABEL_TEXT], "process", &thread->process, &thread->pid)))
        return;
    buffer_set(&pprof->scratch, catalog_string(&pprof->catalog, label.of[LABEL_TEXT]));
    if (!label.of[LABEL_TEXT]) {
        struct span unit = catalog_string(&pprof->catalog, label.of[LABEL_UNIT]);
        size_t known = pool_count(&pprof->numeric_keys);
        if (pool_id(pool_add_text(&pprof->numeric_keys, key)) > known)
            batch_note_numeric_label(reader->batch, key);
        buffer_printf(&pprof->scratch, "%" PRId64 "%s%.*s", (int64_t)label.of[LABEL_NUMBER],
                      unit.size ? " " : "", SPAN_FORMAT(unit));
    }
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
    if (field == SAMPLE_LOCATIONS && pprof->locations.count <= MAX_STACK_DEPTH)
        VECTOR_PUSH(&pprof->locations, number);
}

static bool parse_sample(struct reader *reader, struct span bytes) {
    struct pprof_reader *pprof = reader->state;
    struct cursor message = cursor_over(bytes);
    pprof->locations.count = pprof->texts.count = pprof->value_count = 0;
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

/* A location of many lines under many callers is far more frames than the profile has bytes. */
static bool build_stack(struct reader *reader, const struct stack **stack) {
    struct pprof_reader *pprof = reader->state;
    uint64_t most =
        SPARE_INLINED_FRAMES + INLINED_FRAMES_FOR_A_BYTE * (uint64_t)pprof->profile.size;
    for (size_t i = pprof->locations.count; i--;) {
        if (!(*stack =
                  catalog_push(&pprof->catalog, reader->tables, pprof->locations.items[i], *stack)))
            return fail_memory(reader->error);
        if ((*stack)->depth > MAX_STACK_DEPTH)
            return reader_refuse(reader, "frames in a stack", MAX_STACK_DEPTH);
        if (pprof->catalog.inlined_frames > most)
            return reader_refuse(reader, "inlined frames in a profile of this size", most);
    }
    return true;
}

static bool take_sample(struct reader *reader, struct span bytes, text_list quantities,
                        uint64_t offset) {
    struct pprof_reader *pprof = reader->state;
    struct tables *tables = reader->tables;
    uint64_t weight_before = tables->weight;
    if (!parse_sample(reader, bytes)) {
        struct finding finding = at_offset(FINDING_CORRUPT, offset);
        finding.missing = 1;
        reader_report(reader, finding,
                      "a sample is damaged, or lacks a value for each of the %zu types",
                      pprof->catalog.types.count);
        return true;
    }
    struct detail sample = {
        .thread = tables_thread(tables, &pprof->thread),
        .quantities = quantities,
        .labels = pprof->texts.count ? tables_list(tables, pprof->texts.items, pprof->texts.count)
                                     : NULL};
    size_t known_stacks = pool_count(&tables->stacks);
    if (!build_stack(reader, &sample.stack))
        return false;
    batch_add_measured(
        reader->batch,
        (pool_id(sample.stack) > known_stacks ? tables_new_detail : tables_detail)(tables, &sample),
        UNKNOWN, 1, pprof->values);
    pprof->heaviest_sample = MAX(pprof->heaviest_sample, tables->weight - weight_before);
    return pprof->heaviest_sample <= MAX_TABLE_WEIGHT ||
           reader_refuse(reader, "bytes of names in one record", MAX_TABLE_WEIGHT);
}

static void add_load(struct reader *reader) {
    struct pprof_reader *pprof = reader->state;
    struct detail load = {.type = TRACEMILL_LOAD};
    load.mapping = catalog_mapping(&pprof->catalog, reader->tables, ++pprof->loads);
    if (load.mapping && load.mapping->flags)
        batch_add(reader->batch, &load, UNKNOWN);
}

/* One sample may fill them, and a restart for each such would work out its location anew. */
static bool needs_restart(const struct reader *reader) {
    const struct pprof_reader *pprof = reader->state;
    return reader->tables->weight - pprof->heaviest_sample >= tables_restart_weight(reader->tables);
}

static bool read_samples(struct reader *reader) {
    struct pprof_reader *pprof = reader->state;
    if (needs_restart(reader)) {
        tables_restart(reader->tables);
        pprof->heaviest_sample = 0;
    }
    text_list quantities = list_quantities(reader);
    do { /* at least once, since those names alone may fill the tables */
        struct field field = {0};
        uint64_t offset =
            pprof->rest.rest.size ? (uint64_t)(pprof->rest.rest.data - pprof->profile.data) : 0;
        if (pprof->loads < pprof->catalog.mappings.all.count)
            add_load(reader);
        else
            reader->done = !field_take(&pprof->rest, &field);
        if (field.number == PROFILE_SAMPLE && !take_sample(reader, field.bytes, quantities, offset))
            return false;
    } while (!reader->done && !batch_is_full(reader->batch) && !needs_restart(reader) &&
             !memory_has_failed());
    if (reader->done && pprof->catalog.has_dangling && !pprof->is_cut)
        reader_report(reader, at_offset(FINDING_CORRUPT, pprof->profile.size),
                      "the profile ends without locations, functions or strings that it refers to; "
                      "their frames have no names");
    return true;
}

static void release(void *state) {
    struct pprof_reader *pprof = state;
    catalog_free(&pprof->catalog);
    pool_free(&pprof->numeric_keys);
    cache_free(&pprof->identities);
    VECTOR_FREE(&pprof->locations);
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
    .restarts_tables = true,
};
