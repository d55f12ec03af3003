/* .tmill files. Where an older release stored less than its reader now gives, that is made up. */
#include "readers/formats.h"
#include "readers/pi/counters.h"
#include "readers/uftrace/events.h"
#include "tmill/reader.h"

struct stored_trace {
    struct tmill *file;
    struct counter_streams counters; /* version 1 kept them only as attachments */
    bool has_read_blocks;
};

static bool open_stored(struct reader *reader) {
    return (((struct stored_trace *)reader->state)->file = tmill_open(reader));
}

/* Up to 1.1.0, the scheduler's marks had only uftrace's names. */
static void add_states(struct batch *batch) {
    VECTOR_EACH (event, &batch->events) {
        if (event->detail->type != TRACEMILL_MARK || is_context_switch(event->detail))
            continue;
        struct detail mark = *event->detail;
        mark.flags |= uftrace_mark_state(&mark);
        if (is_context_switch(&mark))
            batch_change_detail(batch, event, &mark);
    }
}

static bool read_stored(struct reader *reader) {
    struct stored_trace *stored = reader->state;
    if (stored->has_read_blocks)
        return counters_read(&stored->counters, reader, &reader->done);
    if (!tmill_read(stored->file, reader))
        return false;
    if (tmill_has_marks(stored->file))
        add_states(reader->batch);
    if (strcmp(reader->version, "1") != 0)
        return true;
    VECTOR_EACH (piece, &reader->batch->attachments)
        counters_gather_stored(&stored->counters, *piece);
    stored->has_read_blocks = reader->done;
    reader->done = false;
    return true;
}

static void release(void *state) {
    struct stored_trace *stored = state;
    tmill_close(stored->file);
    counters_free(&stored->counters);
}

const struct reader_format tmill_reader = {
    .name = "tmill",
    .description = "tracemill's own format",
    .state_size = sizeof(struct stored_trace),
    .recognise = tmill_recognise,
    .open = open_stored,
    .read = read_stored,
    .release = release,
    .holds_inputs = true,
    .restarts_tables = true,
};
