/* The binary CPU profile of gperftools: words of a header, of records and of a trailer; a map. */
#include "base/cursor.h"
#include "readers/formats.h"
#include "readers/pprof/memory_map.h"
#include "readers/pprof/older.h"

enum { HEADER_WORDS = 5, VERSION_NATIVE = 0, VERSION_JAVA, NS_PER_MICROSECOND = 1000 };

struct header {
    size_t word_bytes;
    bool is_big_endian;
    uint64_t version, period_us;
};

struct record {
    uint64_t count, depth;
    struct span addresses; /* innermost first */
};

struct gperftools {
    struct header header;
    struct cursor records; /* the whole ones that are yet to be read */
    struct memory_map map;
};

static uint64_t take_word(struct cursor *cursor, const struct header *header) {
    uint64_t word = cursor_little_endian(cursor, header->word_bytes);
    return header->is_big_endian ? __builtin_bswap64(word) >> (64 - 8 * header->word_bytes) : word;
}

/* It is 0, 3, the version, the period and 0, which tells the size and the order of words. */
static bool parse_header(struct span head, struct header *header) {
    for (unsigned form = 0; form < 4; form++) {
        *header = (struct header){.word_bytes = form & 1 ? 4 : 8, .is_big_endian = form & 2};
        struct cursor cursor = cursor_over(head);
        uint64_t words[HEADER_WORDS];
        for (size_t i = 0; i < HEADER_WORDS; i++)
            words[i] = take_word(&cursor, header);
        header->version = words[2];
        header->period_us = words[3];
        if (!cursor.failed && !words[0] && words[1] == HEADER_WORDS - 2 &&
            header->version <= VERSION_JAVA && header->period_us &&
            header->period_us <= UINT32_MAX && !words[4])
            return true;
    }
    return false;
}

static bool recognise(struct span head) {
    struct header header;
    return parse_header(head, &header);
}

static struct record take_record(struct cursor *cursor, const struct header *header) {
    struct record record;
    record.count = take_word(cursor, header);
    record.depth = take_word(cursor, header);
    record.addresses = cursor_bytes(cursor, saturating_multiply(record.depth, header->word_bytes));
    return record;
}

static bool is_trailer(struct record record, const struct header *header) {
    struct cursor addresses = cursor_over(record.addresses);
    return !record.count && record.depth == 1 && !take_word(&addresses, header);
}

/* Finds where the sound records end, and reads the map that follows them. */
static bool find_end(struct reader *reader, struct span file, size_t *end) {
    struct gperftools *profile = reader->state;
    struct cursor cursor = cursor_over(span_after(file, *end));
    for (;; *end = file.size - cursor.rest.size) {
        struct record record = take_record(&cursor, &profile->header);
        if (record.depth > MAX_STACK_DEPTH) {
            reader_report(
                reader, at_offset(FINDING_CORRUPT, *end),
                "a record says that it has %s; the rest, with the memory map, is not read",
                say_count(record.depth, "frame").text);
            return true;
        }
        if (cursor.failed) {
            reader_report(reader, at_offset(FINDING_TRUNCATED, *end),
                          "the profile ends before its trailer, as when the program is killed; "
                          "further samples and the memory map are lost");
            return true;
        }
        if (is_trailer(record, &profile->header))
            return memory_map_read(&profile->map, reader, cursor.rest);
    }
}

static bool open_profile(struct reader *reader) {
    struct gperftools *profile = reader->state;
    struct span file;
    if (!peek_profile(reader, &file))
        return false;
    if (!parse_header(file, &profile->header))
        return fail(reader->error, TRACEMILL_FOREIGN,
                    "%s: offset 0: expected the header of a CPU profile of gperftools",
                    reader->input->name);
    if (profile->header.version != VERSION_NATIVE)
        return fail(reader->error, TRACEMILL_UNSUPPORTED,
                    "%s: offset %zu: this is the form for Java; convert it with `pprof -proto`",
                    reader->input->name, 2 * profile->header.word_bytes);
    size_t start = HEADER_WORDS * profile->header.word_bytes;
    size_t end = start;
    if (!find_end(reader, file, &end))
        return false;
    profile->records = cursor_over(span_after(span_first(file, end), start));
    batch_note(reader->batch, span_of(NOTE_DEFAULT_VALUE), span_of("cpu"));
    return true;
}

static uint64_t address_at(struct record record, const struct header *header, size_t index) {
    struct cursor cursor = cursor_over(span_after(record.addresses, index * header->word_bytes));
    return take_word(&cursor, header);
}

static const struct stack *build_stack(struct reader *reader, struct record record) {
    struct gperftools *profile = reader->state;
    const struct stack *stack = NULL;
    for (size_t i = (size_t)record.depth; i--;) {
        uint64_t address = address_at(record, &profile->header, i);
        /* The signal's context and the unwinder may both give the interrupted address. */
        if (i == 1 && address == address_at(record, &profile->header, 0))
            continue;
        struct frame frame =
            memory_map_frame(&profile->map, reader->tables, i ? call_address(address) : address);
        stack = tables_push(reader->tables, &frame, stack);
    }
    return stack;
}

static void add_sample(struct reader *reader, text_list quantities) {
    struct gperftools *profile = reader->state;
    struct record record = take_record(&profile->records, &profile->header);
    uint64_t ns = saturating_multiply(record.count, profile->header.period_us * NS_PER_MICROSECOND);
    int64_t values[] = {(int64_t)MIN(record.count, INT64_MAX), (int64_t)MIN(ns, INT64_MAX)};
    struct detail sample = {.stack = build_stack(reader, record), .quantities = quantities};
    batch_add_measured(reader->batch, tables_detail(reader->tables, &sample), UNKNOWN, 1, values);
}

static bool read_records(struct reader *reader) {
    static const char *const words[] = {"samples", "", "cpu", "nanoseconds", NULL};
    struct gperftools *profile = reader->state;
    text_list quantities = intern_quantities(reader->tables, words);
    do {
        if (memory_map_add_load(&profile->map, reader->batch))
            continue;
        if (!(reader->done = !profile->records.rest.size))
            add_sample(reader, quantities);
    } while (!reader->done && !reader_pause(reader) && !memory_has_failed());
    return true;
}

static void release(void *state) {
    memory_map_free(&((struct gperftools *)state)->map);
}

const struct reader_format gperftools_reader = {
    .name = "gperftools",
    .description = "a binary CPU profile of gperftools",
    .state_size = sizeof(struct gperftools),
    .recognise = recognise,
    .open = open_profile,
    .read = read_records,
    .release = release,
};
