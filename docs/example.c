/* Says how many of a trace's samples have a function on their stack. It is valid C and C++. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <tracemill/tracemill.h>

static bool is_on_stack(tracemill_trace *trace, const char *function) {
    const tracemill_frame *frame;
    for (size_t i = 0; (frame = tracemill_frame_at(trace, i)); i++)
        if (frame->function && strcmp(frame->function, function) == 0)
            return true;
    return false;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s TRACE FUNCTION\n", argv[0]);
        return 2;
    }
    tracemill_error error;
    tracemill_trace *trace = tracemill_open(argv[1], NULL, NULL, &error);
    uint64_t samples = 0;
    uint64_t inside = 0;
    for (const tracemill_event *event; trace && (event = tracemill_next(trace, &error));) {
        if (event->type != TRACEMILL_SAMPLE)
            continue;
        samples += event->count;
        inside += is_on_stack(trace, argv[2]) ? event->count : 0;
    }
    tracemill_close(trace);
    if (error.status != TRACEMILL_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 2;
    }
    printf("%" PRIu64 " of %" PRIu64 " samples\n", inside, samples);
    return 0;
}
