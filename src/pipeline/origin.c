#include "pipeline/origin.h"

#include <libgen.h>
#include <sys/stat.h>

#include "io/decode.h"
#include "readers/formats.h"

bool origin_is_file(const struct origin *origin) {
    struct stat status;
    const char *path = origin->file.path;
    return strcmp(path, "-") != 0 && !stat(path, &status) && S_ISREG(status.st_mode);
}

bool origin_keep(struct origin *origin, tracemill_error *error) {
    if (origin->copied || origin->failure || origin_is_file(origin))
        return true;
    struct input *input = origin_bytes(origin, error);
    origin->copied = input && spool_add_input(&origin->copy, input, error);
    input_close(input);
    return origin->copied;
}

struct input *origin_bytes(struct origin *origin, tracemill_error *error) {
    if (origin->failure) {
        *error = *origin->failure;
        return NULL;
    }
    struct input *input = origin->pipe     ? origin->pipe
                          : origin->copied ? spool_input(&origin->copy, origin->file.name)
                                           : input_open(origin->file.path, error);
    origin->pipe = NULL;
    if (input)
        input->name = origin->file.name;
    else if (origin->copied)
        fail_memory(error);
    return input;
}

bool origin_open(struct origin *origin, const struct reader_format *forced,
                 tracemill_error *error) {
    struct input *input = input_decode(origin_bytes(origin, error), error);
    origin->lines = (struct lines){.input = input};
    if (!input)
        return false;
    if (origin_is_file(origin)) {
        char *path = memory_copy_text(origin->file.path);
        origin->folder = path ? memory_copy_text(dirname(path)) : NULL;
        free(path);
    }
    forced = forced ? forced : origin->file.owner;
    origin->format = forced && input_peek(input, 1).size
                         ? forced
                         : reader_format_detect(&origin->lines, &origin->is_unknown_format, error);
    return origin->format && memory_check(error);
}

void origin_close(struct origin *origin) {
    input_close(origin->lines.input);
    lines_free(&origin->lines);
    free(origin->folder);
    origin->folder = NULL;
    origin->lines.input = NULL;
}

void origin_free(struct origin *origin) {
    origin_close(origin);
    input_close(origin->pipe);
    spool_free(&origin->copy);
    VECTOR_FREE(&origin->notices);
}
