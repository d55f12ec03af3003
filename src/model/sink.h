/* What takes a trace in: each output format is one of these. */
#pragma once

#include "base/warnings.h"
#include "io/output.h"
#include "model/batch.h"

struct sink {
    struct output *output;
    tracemill_error *error;              /* for the owner of a trace_writer */
    const char *title;                   /* what to call the trace */
    const char *input_name;              /* for an input that the trace does not name; or NULL */
    const char *value;                   /* what formats of totals add up, or NULL for the usual */
    struct warnings *warnings;           /* may be NULL */
    const struct idle_rules *idle_rules; /* may be NULL */
    bool with_findings;                  /* formats that list events list findings too */

    /* Set by sink_open(). */
    const struct sink_format *format;
    void *state;             /* `state_size` zeroed bytes, for the format's own use */
    tracemill_error failure; /* the only error that a format sees. Once it is set, all else fails */
};

struct sink_format {
    const char *name, *description;
    const char *extensions[3];
    bool binary; /* any other is compressed if the output's name asks for that */
    /*
     * `write` may run on a second thread, behind the reader. It must not warn, and of the batch's
     * tables it may use only the entries that events point to, caches, and the number of details.
     */
    bool may_trail;
    bool needs_only_labels; /* see struct read_hints */
    size_t state_size;
    bool (*begin)(struct sink *sink); /* may be NULL, like `finish` */
    bool (*write)(struct sink *sink, const struct batch *batch);
    /* Writes out all that it holds, to be salvaged if the writer dies. NULL if that cannot be. */
    bool (*checkpoint)(struct sink *sink);
    bool (*finish)(struct sink *sink);
    void (*release)(void *state);
};

/*
 * Each of these is false if the format, the output or an allocation has failed, now or earlier and
 * whatever the format returned. sink_check() then says why. An open sink must not move.
 */
bool sink_open(struct sink *sink, const struct sink_format *format);
bool sink_write(struct sink *sink, const struct batch *batch);

/* Where the format allows it, the file gets its name, with all so far in it. */
bool sink_checkpoint(struct sink *sink);

/* Commits the output. */
bool sink_finish(struct sink *sink);

bool sink_check(const struct sink *sink, tracemill_error *error);
void sink_close(struct sink *sink);
