#include "analysis/source_text.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "io/lines.h"

enum { LONGEST_TEXT = 400, LARGEST_SOURCE = 64 * MIB };

static bool has_source_extension(const char *path) {
    static const char *const extensions[] = {
        "c",   "h",   "cc",  "cp",  "cpp",   "cxx", "c++", "C",   "hh",  "hpp", "hxx",
        "tcc", "inl", "ipp", "cia", "cu",    "cuh", "m",   "mm",  "s",   "S",   "asm",
        "rs",  "go",  "zig", "d",   "swift", "f",   "F",   "for", "f90", "F90", "f95",
        "f03", "adb", "ads", "pas", "java",  "kt",  "ino", NULL};
    struct span extension;
    return span_split_last(span_base_name(span_of(path)), ".", NULL, &extension) &&
           span_is_any(extension, extensions);
}

/* The path comes from the trace: it could lead to a secret, or to a pipe that blocks. */
static struct input *open_source(const char *path) {
    char *real = has_source_extension(path) ? realpath(path, NULL) : NULL;
    struct stat status;
    tracemill_error ignored;
    bool is_source = real && has_source_extension(real) && !stat(real, &status) &&
                     S_ISREG(status.st_mode) && status.st_size && status.st_size <= LARGEST_SOURCE;
    free(real);
    return is_source ? input_open(path, &ignored) : NULL;
}

bool source_line_text(const struct frame *frame, struct buffer *text) {
    struct lines lines = {.input = frame->file && frame->line ? open_source(frame->file) : NULL};
    bool found = false;
    for (struct span line; lines.input && !found && lines_next(&lines, &line);) {
        found = lines.number == frame->line;
        if (found)
            buffer_set(text, span_first(span_trim(line), LONGEST_TEXT));
    }
    input_close(lines.input);
    lines_free(&lines);
    return found;
}
