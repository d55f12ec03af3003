/* Runs a format's reader over one part of a trace: a file, or several streams of one capture. */
#pragma once

#include "model/source.h"
#include "pipeline/input_list.h"

/* One serves all parts in turn, and must not move. */
struct part_reader {
    /* Its owner sets these once. */
    const struct reader_format *forced; /* or NULL */
    struct symbol_library *symbols;     /* or NULL */
    double clock_hz;
    struct warnings *warnings;
    bool is_one_of_several, has_several_files;

    /* And these for each part. */
    const struct listed_input *listed;
    struct read_hints hints;
    uint32_t first_input; /* the number of its input, or of the first that it holds */
    bool is_given_up;

    VECTOR(struct input *) inputs;
    const struct reader_format *format;
    struct reader reader;
    bool has_content, reported_cut, noted_version;
    uint64_t noted_input; /* the last one whose name and format went into a batch, or UNKNOWN */

    struct tables tables;
    struct batch batch;
    bool batch_is_out; /* if not, it may hold what the reader found on opening */
};

bool part_open(struct part_reader *part, tracemill_error *error);

/* Adds to the batch. `reader.done` says that it was the last. */
bool part_read(struct part_reader *part, tracemill_error *error);

/*
 * After a failure. A reader may refuse a member that its archive's damage spoiled, and the other
 * inputs are still to be read. True if so: the part is then open again, and has only its notices.
 */
bool part_give_up(struct part_reader *part, tracemill_error *error);

/* Adds any damage to an archive, which may be why its member cannot be read. */
void part_explain_failure(const struct part_reader *part, tracemill_error *error);

void part_close(struct part_reader *part);
void part_free(struct part_reader *part);
