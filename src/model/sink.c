#include "model/sink.h"

static bool is_sound(struct sink *sink) {
    return !sink->failure.status && output_check(sink->output, &sink->failure);
}

static bool went_well(struct sink *sink, bool result) {
    return is_sound(sink) &&
           (result || fail(&sink->failure, TRACEMILL_IO, "%s: cannot write", sink->output->name));
}

bool sink_open(struct sink *sink, const struct sink_format *format) {
    sink->format = format;
    sink->state = memory_new(1, format->state_size);
    if (!sink->state)
        return fail_memory(&sink->failure);
    if (!format->binary)
        output_compress(sink->output, compression_of_name(span_of(sink->output->name)));
    return went_well(sink, !format->begin || format->begin(sink));
}

bool sink_write(struct sink *sink, const struct batch *batch) {
    return is_sound(sink) && went_well(sink, sink->format->write(sink, batch));
}

bool sink_checkpoint(struct sink *sink) {
    return is_sound(sink) &&
           (!sink->format->checkpoint || (went_well(sink, sink->format->checkpoint(sink)) &&
                                          output_publish(sink->output, &sink->failure)));
}

bool sink_finish(struct sink *sink) {
    return is_sound(sink) && went_well(sink, !sink->format->finish || sink->format->finish(sink)) &&
           output_commit(sink->output, &sink->failure);
}

bool sink_check(const struct sink *sink, tracemill_error *error) {
    if (sink->failure.status)
        *error = sink->failure;
    return !sink->failure.status;
}

void sink_close(struct sink *sink) {
    if (sink->state)
        sink->format->release(sink->state);
    free(sink->state);
    sink->state = NULL;
}
