/* perf.data, by way of the user's own perf, which knows its kernel and does the unwinding. */
#include <errno.h>

#include "io/child.h"
#include "io/spool.h"
#include "readers/formats.h"
#include "readers/perf/script.h"

#define SHOWN_EVENTS "--show-lost-events", "--show-mmap-events", "--show-task-events"
#define ADVICE                                                                                     \
    "where it was recorded, run `perf script --show-lost-events --show-mmap-events "               \
    "--show-task-events -i perf.data`, and give its output"

struct perf_data {
    struct perf_script script;
    struct spool copy; /* of an input that is no plain file */
    struct input *text;
};

static bool recognise(struct span head) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    head.size = 0; /* that would fuzz perf */
#endif
    return span_starts(head, "PERFILE2") || span_starts(head, "2ELIFREP");
}

static int file_for_perf(struct reader *reader) {
    struct perf_data *data = reader->state;
    if (reader->input->file_size)
        return reader->input->fd;
    for (struct span piece;
         !data->copy.failure_errno && (piece = input_peek(reader->input, 64 * KIB)).size;) {
        spool_add(&data->copy, piece.data, piece.size);
        input_consume(reader->input, piece.size);
    }
    spool_flush(&data->copy);
    return input_check(reader->input, reader->error) && spool_check(&data->copy, reader->error)
               ? data->copy.fd
               : -1;
}

/* They are in the mappings only if it was recorded with --buildid-mmap. */
static void learn_builds(struct reader *reader, int file) {
    static const char *const command[] = {"perf", "buildid-list", "-i", CHILD_FILE, NULL};
    struct perf_data *data = reader->state;
    struct lines lines = {.input = child_open(reader->input->name, command, file)};
    for (struct span line; lines.input && lines_next(&lines, &line);) {
        struct span build_id = span_take_word(&line);
        if (line.size)
            perf_note_build(&data->script.tasks, line, build_id);
    }
    input_close(lines.input);
    lines_free(&lines);
}

static bool open_data(struct reader *reader) {
    static const char *const command[] = {"perf", "script",   SHOWN_EVENTS, "--ns",
                                          "-i",   CHILD_FILE, NULL};
    struct perf_data *data = reader->state;
    int file = file_for_perf(reader);
    if (file < 0)
        return false;
    learn_builds(reader, file);
    if (!(data->text = child_open(reader->input->name, command, file)))
        return fail(reader->error, TRACEMILL_UNSUPPORTED,
                    "%s: is read by perf, which cannot be run (%s); install it, or " ADVICE,
                    reader->input->name, strerror(errno));
    reader->input = reader->lines.input = data->text;
    return perf_script_open(reader);
}

static bool end_data(struct reader *reader) {
    struct perf_data *data = reader->state;
    struct buffer said = {0};
    bool is_read = perf_script_end(reader) && input_check(data->text, reader->error);
    bool has_failed = is_read && !child_succeeded(data->text, &said);
    struct span words = span_trim(buffer_span(&said));
    if (has_failed && data->script.has_samples)
        reader_report(reader, (struct finding){.kind = FINDING_CORRUPT, .unit = PLACE_NONE},
                      "perf failed before the end, saying: %.*s", SPAN_FORMAT(words));
    else if (has_failed)
        is_read = fail(reader->error, TRACEMILL_FOREIGN,
                       "%s: perf cannot read it, and says: %.*s; " ADVICE, reader->input->name,
                       SPAN_FORMAT(words));
    buffer_free(&said);
    return is_read;
}

static void release(void *state) {
    struct perf_data *data = state;
    perf_script_release(state);
    input_close(data->text);
    spool_free(&data->copy);
}

const struct reader_format perf_data_reader = {
    .name = "perf",
    .description = "perf.data, which is given to perf to read",
    .state_size = sizeof(struct perf_data),
    .recognise = recognise,
    .score = perf_script_score,
    .open = open_data,
    .digest = perf_script_digest,
    .line = perf_script_line,
    .end = end_data,
    .release = release,
};
