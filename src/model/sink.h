/* What takes a trace in: each output format is one of these. */
#pragma once

#include "base/warnings.h"
#include "io/output.h"
#include "model/batch.h"

struct sink {
    struct output *output;
    tracemill_error *error;
    const char *title;                   /* what to call the trace */
    const char *value;                   /* what formats of totals add up, or NULL for the usual */
    struct warnings *warnings;           /* may be NULL */
    const struct idle_rules *idle_rules; /* may be NULL */
    bool with_findings;                  /* formats that list events list findings too */
    void *state;                         /* `state_size` zeroed bytes, for the format's own use */
};

struct sink_format {
    const char *name, *description;
    const char *extensions[3];
    bool binary;
    /* `write` may run on a second thread, behind the reader. It must not warn, and of the batch's
     * tables it may use only the entries that events point to, caches, and the
     * number of details. */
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

bool sink_open(struct sink *sink, const struct sink_format *format);
bool sink_finish(struct sink *sink, const struct sink_format *format);
void sink_close(struct sink *sink, const struct sink_format *format);
