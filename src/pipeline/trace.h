/* A trace as its consumers see it: inputs read in turn, then named, then filtered. */
#pragma once

#include "analysis/filter.h"
#include "model/sink.h"
#include "model/source.h"
#include "pipeline/batch_queue.h"
#include "pipeline/input_list.h"
#include "symbols/namer.h"

/* Any of these may be NULL. */
struct trace_observer {
    /* Called for each batch, with how far through its file the reader is. `size` may be 0. */
    void (*on_batch)(void *context, const struct batch *batch, uint64_t offset, uint64_t size);
    /* Called for each loss of the file's own bytes, even one that a filter then cuts. */
    void (*on_damage)(void *context, const struct finding *finding);
    /* Called for each doubt that is no fault. Without it, they are warnings. */
    void (*on_remark)(void *context, const char *input, struct span message);
    /* Called if opening fails because no format knows a file's content. */
    void (*on_unknown_format)(void *context);
    void *context;
};

struct trace_options {
    const char *format;             /* NULL: the content decides */
    struct symbol_library *symbols; /* may be NULL */
    double clock_hz;
    bool guess_callers;
    bool counts_only; /* samples need no stacks */
    struct filter_options filter;
    uint64_t restart_weight; /* for the tables: 0 but in tests */

    /* For the handlers of the public API. It may be NULL. */
    void (*on_batch)(void *context, const struct batch *batch);
    void *context;
    struct trace_observer observer; /* for the command line */
};

/* The inputs, of which there is at least one, and all that the options point to must outlive it. */
struct trace *trace_open_inputs(const struct listed_input *inputs, size_t count,
                                const struct trace_options *options, tracemill_error *error);

/* The same for the inputs that some paths stand for. */
struct trace *trace_open(const char *const *paths, size_t count,
                         const struct trace_options *options, tracemill_error *error);

/* The next batch. NULL at the end, with the status TRACEMILL_OK, and on failure. */
const struct batch *trace_read(struct trace *trace, tracemill_error *error);

/* Reads the whole trace, or until the consumer fails, which is no error here. */
bool trace_feed(struct trace *trace, struct batch_consumer consumer, tracemill_error *error);

/* Reads the whole trace into a sink that has its output set, and commits that. */
bool trace_write(struct trace *trace, const struct sink_format *format, struct sink sink,
                 tracemill_error *error);

/* Of the input that is being read, or was read last. */
const struct reader_format *trace_format(const struct trace *trace);
const char *trace_version(const struct trace *trace);

const struct namer *trace_namer(const struct trace *trace);
const struct filter *trace_filter(const struct trace *trace);

/* All that there is to warn of so far, from reading, naming and writing. */
struct warnings *trace_warnings(struct trace *trace);

void trace_close(struct trace *trace);
