/* Makes a trace from events as they happen: for the recorders, and for the public API. */
#pragma once

#include "model/processes.h"
#include "model/sink.h"
#include "symbols/namer.h"

/* Fill the batch, and call trace_writer_pause() now and then. A zeroed writer is closed. */
struct trace_writer {
    struct tables tables;
    struct batch batch;
    struct process_table processes;
    struct sink sink;
    struct namer *namer; /* for what has no name yet, or NULL */
};

/* Events may be added from here on. They wait in the batch until the sink is opened. */
void trace_writer_init(struct trace_writer *writer);

/* The sink has its output and its error set. `source` is the value of NOTE_SOURCE_FORMAT. */
bool trace_writer_open(struct trace_writer *writer, const struct sink_format *format,
                       struct sink sink, const char *source);

static inline bool trace_writer_is_open(const struct trace_writer *writer) {
    return writer->sink.state;
}

/* Adds a load, an unload, a fork or an exec, which holds for the frames that come after it. */
static inline void trace_writer_change(struct trace_writer *writer, const struct detail *change,
                                       uint64_t time_ns) {
    processes_announce(&writer->processes, &writer->batch, change, time_ns);
}

/* `gap` has its count and its time. The cause may be NULL. */
void trace_writer_gap(struct trace_writer *writer, struct finding gap, const char *cause);

/* Hands on the batch if it is full. Nothing may point into the tables then: they may restart. */
bool trace_writer_pause(struct trace_writer *writer);

/* The same whether or not it is full; where the format allows, all so far is then in the file. */
bool trace_writer_checkpoint(struct trace_writer *writer);

bool trace_writer_finish(struct trace_writer *writer);
void trace_writer_free(struct trace_writer *writer);
