/* The streams of memory, priorities, keys and power. They stay attachments too. */
#pragma once

#include "readers/pi/stream.h"

enum counter_kind {
    COUNTERS_MEMORY,
    COUNTERS_PRIORITIES,
    COUNTERS_KEYS,
    COUNTERS_POWER,
    COUNTER_KINDS
};

/* A zeroed set is empty. */
struct counter_streams {
    struct stream streams[COUNTER_KINDS];
    bool is_stored; /* they are a .tmill file's attachments, so a fault has no place in it */
    struct buffer stored_names[COUNTER_KINDS];

    /* Of the stream being decoded. */
    size_t kind;
    size_t record_bytes;
    uint64_t tick;
    uint8_t mode;
    bool has_reported;
    struct pool names, by_id;
};

/* These give COUNTER_KINDS for any other stream. */
enum counter_kind counter_kind_of_attachment(struct span name);
enum counter_kind counter_kind_of_head(struct span head);

/* Takes a piece of any attachment. Those of a stream that was a file have that file's name. */
void counters_gather_stored(struct counter_streams *counters, struct named_bytes piece);

/* Once all are gathered into `streams`: fills the batch, and sets `ended` at the end. */
bool counters_read(struct counter_streams *counters, struct reader *reader, bool *ended);

void counters_free(struct counter_streams *counters);

/* For the decoders of the two kinds of framing. Each takes one record or item. */

void counters_take_item(struct counter_streams *counters, struct stream *stream);
void counters_take_record(struct counter_streams *counters, struct stream *stream);

/* Chooses `record_bytes`, after the header. */
void counters_start_records(struct counter_streams *counters, struct stream *stream,
                            bool has_backlight);

void counters_add(struct counter_streams *counters, struct stream *stream, struct detail counter,
                  const char *name, const char *unit, int64_t value);

/* Reports the record that is next, unless an earlier one was. With `is_fatal`, the stream ends. */
void counters_report(struct counter_streams *counters, struct stream *stream,
                     enum finding_kind kind, bool is_fatal, const char *cause);
