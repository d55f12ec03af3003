#include "model/sink.h"

bool sink_open(struct sink *sink, const struct sink_format *format) {
    sink->state = memory_new(1, format->state_size);
    return sink->state ? !format->begin || format->begin(sink) : fail_memory(sink->error);
}

bool sink_finish(struct sink *sink, const struct sink_format *format) {
    return memory_check(sink->error) && (!format->finish || format->finish(sink)) &&
           output_commit(sink->output, sink->error);
}

void sink_close(struct sink *sink, const struct sink_format *format) {
    if (sink->state)
        format->release(sink->state);
    free(sink->state);
    sink->state = NULL;
}
