#include "readers/uftrace/info.h"

#include <stdio.h>
#include <sys/wait.h>

enum {
    HEADER_BYTES = 40,
    ORDER_OFFSET = 14,
    OLDEST_VERSION = 3,
    NEWEST_VERSION = 4,
    ELF_BIG_ENDIAN = 2,
    ELF_32_BIT = 1,
};

/* In the order of their bits in the header. */
static const char *const sections[] = {
    "exename", "build_id",    "exit_status",  "cmdline",         "cpuinfo",
    "meminfo", "osinfo",      "taskinfo",     "usageinfo",       "loadinfo",
    "argspec", "record_date", "pattern_type", "uftrace_version",
};

struct span info_value(const struct info *info, const char *key) {
    const char *entry = pool_find(&info->keys, key, strlen(key));
    return entry && pool_id(entry) <= info->values.count ? info->values.items[pool_id(entry) - 1]
                                                         : span_of("");
}

static void set_value(struct info *info, struct span key, struct span value) {
    size_t id = pool_id(pool_add_text(&info->keys, key));
    if (id > info->values.count)
        VECTOR_PUSH(&info->values, span_of(""));
    if (id && id <= info->values.count)
        info->values.items[id - 1] = arena_keep(&info->arena, value);
}

/* A section of several lines starts with "key:lines=N", and most go on with "key:name=value". */
static void take_line(struct info *info, struct span line) {
    struct span key;
    struct span value;
    if (!span_split(line, ":", &key, &value))
        return;
    set_value(info, key, span_starts(value, "lines=") ? span_of("") : value);
    if (span_ends(key, "info") && span_split(line, "=", &key, &value))
        set_value(info, key, value);
}

/* Gives the sections that the header promises. */
static bool read_header(struct info *info, struct folder_file *file, uint64_t *section_mask) {
    struct reader *reader = file->reader;
    struct span header = input_peek(file->input, HEADER_BYTES);
    if (header.size < HEADER_BYTES || !span_starts(header, INFO_MAGIC)) {
        bool is_cut = header.size < HEADER_BYTES;
        reader_report(reader, file_at_offset(file, is_cut ? FINDING_TRUNCATED : FINDING_CORRUPT),
                      "expected a header of %d bytes that starts with \"%s\"", HEADER_BYTES,
                      INFO_MAGIC);
        input_skip(file->input, HEADER_BYTES);
        return true;
    }
    struct machine *machine = &info->machine;
    struct cursor cursor = cursor_over(span_after(header, ORDER_OFFSET));
    machine->is_big_endian = cursor_byte(&cursor) == ELF_BIG_ENDIAN;
    machine->word_size = cursor_byte(&cursor) == ELF_32_BIT ? 4 : 8;
    info->features = machine_take(machine, &cursor, 8);
    *section_mask = machine_take(machine, &cursor, 8);

    cursor = cursor_over(span_after(header, sizeof INFO_MAGIC));
    unsigned version = (unsigned)machine_take(machine, &cursor, 4);
    uint64_t size = machine_take(machine, &cursor, 2);
    if (version < OLDEST_VERSION || version > NEWEST_VERSION)
        return fail(reader->error, TRACEMILL_UNSUPPORTED,
                    "%s: offset %zu: uftrace's data has version %u, and only %d and %d are known; "
                    "give the output of `uftrace dump`",
                    file->input->name, sizeof INFO_MAGIC, version, OLDEST_VERSION, NEWEST_VERSION);
    snprintf(reader->version, sizeof reader->version, "%u", version);
    input_skip(file->input, MAX(size, HEADER_BYTES));
    return true;
}

static void check_sections(const struct info *info, const struct folder_file *file, uint64_t mask) {
    for (size_t bit = 0; bit < COUNT_OF(sections) && !file->is_cut; bit++) {
        if (mask >> bit & 1 && !pool_find(&info->keys, sections[bit], strlen(sections[bit]))) {
            reader_report(file->reader, file_at_line(file, FINDING_TRUNCATED),
                          "the file ends without the \"%s\" that its header lists", sections[bit]);
            return;
        }
    }
}

static void add_notes(const struct info *info, struct batch *batch) {
    if (info_value(info, "exename").size)
        batch_note(batch, span_of(NOTE_COMMAND), info_value(info, "exename"));
    uint64_t number = 0;
    if (!span_to_decimal(info_value(info, "exit_status"), &number) || number > UINT16_MAX)
        return;
    int status = (int)number;
    struct buffer ended = {0};
    if (WIFEXITED(status))
        buffer_printf(&ended, "exit %d", WEXITSTATUS(status));
    else if (sigabbrev_np(WTERMSIG(status)))
        buffer_printf(&ended, "signal SIG%s", sigabbrev_np(WTERMSIG(status)));
    else
        buffer_printf(&ended, "signal %d", WTERMSIG(status));
    batch_note(batch, span_of(NOTE_ENDED), buffer_span(&ended));
    buffer_free(&ended);
}

bool info_read(struct info *info, struct reader *reader) {
    /* These hold without a header. If they are wrong, no record will have its magic number. */
    *info = (struct info){.machine.word_size = 8, .features = FEATURE_RELATIVE_SYMBOLS};
    struct folder_file file = {0};
    uint64_t section_mask = 0;
    if (!folder_file_open(&file, reader, "info") ||
        (file.input && !read_header(info, &file, &section_mask))) {
        folder_file_free(&file);
        return false;
    }
    if (!file.input)
        file_report_missing(&file, "uftrace did not finish, and the sizes of values are unknown");
    for (struct span line; file_next_line(&file, &line);)
        take_line(info, line);
    check_sections(info, &file, section_mask);
    info->machine.is_arm32 =
        info->machine.word_size == 4 && span_starts(info_value(info, "cpuinfo:desc"), "ARM");
    add_notes(info, reader->batch);
    return folder_file_close(&file);
}

void info_free(struct info *info) {
    pool_free(&info->keys);
    VECTOR_FREE(&info->values);
    arena_free(&info->arena);
}
