#include "pipeline/origin.h"

#include <libgen.h>
#include <sys/stat.h>

#include "io/decode.h"
#include "readers/formats.h"

bool origin_keep(struct origin *origin, tracemill_error *error) {
    struct stat status;
    if (strcmp(origin->path, "-") != 0 && !stat(origin->path, &status) && S_ISREG(status.st_mode))
        return true;
    struct input *input = input_open(origin->path, error);
    if (!input)
        return false;
    origin->copied = true;
    for (struct span piece;
         !origin->copy.failure_errno && (piece = input_peek(input, 64 * KIB)).size;) {
        spool_add(&origin->copy, piece.data, piece.size);
        input_consume(input, piece.size);
    }
    bool kept =
        input_check(input, error) && spool_check(&origin->copy, error) && memory_check(error);
    input_close(input);
    return kept;
}

bool origin_open(struct origin *origin, const struct reader_format *forced,
                 tracemill_error *error) {
    struct input *input = origin->copied ? spool_input(&origin->copy, input_name(origin->path))
                                         : input_open(origin->path, error);
    if (!input && origin->copied)
        return fail_memory(error);
    origin->lines = (struct lines){.input = input_decode(input, error)};
    input = origin->lines.input;
    if (!input)
        return false;
    if (input_file(input)->file_size && !origin->copied && strcmp(origin->path, "-") != 0) {
        char *path = memory_copy_text(origin->path);
        origin->folder = path ? memory_copy_text(dirname(path)) : NULL;
        free(path);
    }
    bool has_bytes = input_peek(input, 1).size;
    origin->format = forced && has_bytes
                         ? forced
                         : reader_format_detect(&origin->lines, &origin->is_unknown_format, error);
    origin->role =
        origin->format && origin->format->role ? origin->format->role(input) : ROLE_ALONE;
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
    spool_free(&origin->copy);
}
