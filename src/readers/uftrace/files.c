#include "readers/uftrace/files.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

uint64_t machine_take(const struct machine *machine, struct cursor *cursor, size_t width) {
    uint64_t value = cursor_little_endian(cursor, width);
    return machine->is_big_endian && width ? __builtin_bswap64(value) >> (64 - 8 * width) : value;
}

bool folder_file_open(struct folder_file *file, struct reader *reader, const char *name_format,
                      ...) {
    char name[NAME_MAX + 2]; /* so that a name that is cut to fit is too long to exist */
    va_list arguments;
    va_start(arguments, name_format);
    vsnprintf(name, sizeof name, name_format, arguments);
    va_end(arguments);
    folder_file_free(file);
    file->reader = reader;
    buffer_printf(&file->path, "%s/%s", reader->folder, name);
    const char *path = buffer_text(&file->path);
    if (!memory_check(reader->error))
        return false;

    /* A link could lead out of the folder, and a pipe or a device might never end. */
    struct stat status;
    if (lstat(path, &status))
        return errno == ENOENT || errno == ENAMETOOLONG || fail_system(reader->error, path, "open");
    return !S_ISREG(status.st_mode) || (file->input = input_open(path, reader->error));
}

bool file_next_line(struct folder_file *file, struct span *line) {
    struct input *input = file->input;
    if (!input)
        return false;
    if (input_offset(input) > MAX_TEXT_FILE_BYTES)
        return fail(&input->failure, TRACEMILL_LIMIT, "%s: over the limit of %s bytes of text",
                    input->name, say_number(MAX_TEXT_FILE_BYTES).text);
    file->line++;
    struct span text = input_at_hand(input, 1);
    while (!span_split(text, "\n", line, NULL)) {
        size_t searched = text.size;
        if (searched > MAX_LINE_BYTES)
            return fail(&input->failure, TRACEMILL_LIMIT,
                        "%s: over the limit of %s bytes in a line", input->name,
                        say_number(MAX_LINE_BYTES).text);
        text = input_at_hand(input, 2 * searched);
        if (text.size > searched)
            continue;
        if (text.size)
            reader_report(file->reader, file_at_line(file, FINDING_TRUNCATED),
                          "the file ends inside this line");
        file->is_cut = text.size;
        return false;
    }
    input_consume(input, line->size + 1);
    return true;
}

struct finding file_at_line(const struct folder_file *file, enum finding_kind kind) {
    struct finding finding = at_line(kind, file->line);
    finding.input = buffer_span(&file->path);
    return finding;
}

struct finding file_at_offset(const struct folder_file *file, enum finding_kind kind) {
    struct finding finding = at_offset(kind, input_offset(file->input));
    finding.input = buffer_span(&file->path);
    finding.bytes = input_surroundings(file->input, INPUT_HISTORY, &finding.bytes_offset);
    return finding;
}

void file_report_missing(const struct folder_file *file, const char *consequence) {
    struct finding finding = {
        .kind = FINDING_TRUNCATED, .unit = PLACE_NONE, .input = buffer_span(&file->path)};
    reader_report(file->reader, finding, "there is no such regular file, so %s", consequence);
}

bool folder_file_close(struct folder_file *file) {
    bool was_read = !file->input || input_check(file->input, file->reader->error);
    folder_file_free(file);
    return was_read;
}

void folder_file_free(struct folder_file *file) {
    input_close(file->input);
    buffer_free(&file->path);
    *file = (struct folder_file){0};
}

static int compare_numbers(const void *left, const void *right) {
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

bool folder_list_numbered(struct reader *reader, const char *prefix, number_list *numbers) {
    DIR *folder = opendir(reader->folder);
    if (!folder)
        return fail_system(reader->error, reader->folder, "list");
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct span name = span_of(entry->d_name);
        uint64_t number = 0;
        if (span_take(&name, prefix) && span_take_suffix(&name, ".dat") &&
            span_to_decimal(name, &number) && number <= UINT32_MAX &&
            (name.size == 1 || !span_starts(name, "0")))
            VECTOR_PUSH(numbers, number);
    }
    closedir(folder);
    VECTOR_SORT(numbers, compare_numbers);
    return true;
}

struct span path_file_name(struct span path) {
    span_split_last(path, "/", NULL, &path);
    return path;
}

bool take_item(struct span *list, const char *separator, struct span *item) {
    if (!list->size)
        return false;
    if (!span_split(*list, separator, item, list)) {
        *item = *list;
        *list = span_of("");
    }
    return true;
}
