/* Calls each function of release 1.0.0, and prints each member of its structs. */
#include <inttypes.h>
#include <stdio.h>
#include <tracemill/tracemill.h>

static void print_text(const char *text) {
    printf(" %s", text ? text : "-");
}

static void print_number(uint64_t number) {
    printf(" %" PRId64, (int64_t)number);
}

static void print_frame(const tracemill_frame *frame) {
    print_number(frame->address);
    print_number(frame->line);
    print_text(frame->function);
    print_text(frame->module);
    print_text(frame->file);
}

static void print_event(tracemill_trace *trace, const tracemill_event *event) {
    const uint64_t numbers[] = {event->type,    event->count, event->time_ns,  event->period_ns,
                                event->cpu,     event->pid,   event->tid,      event->frame_count,
                                event->address, event->size,  event->doubtful, event->depth};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        print_number(numbers[i]);
    print_text(event->process);
    print_text(event->thread);
    print_text(event->text);
    for (size_t i = 0; i < event->value_count; i++)
        print_text(event->values[i]);
    for (size_t i = 0; i < event->frame_count; i++)
        print_frame(tracemill_frame_at(trace, i));
    putchar('\n');
}

static void print_finding(const tracemill_finding *finding, void *context) {
    FILE *out = context;
    fprintf(out, "%s %" PRId64 " %" PRId64 " %" PRIu64 " %d\n", finding->kind,
            (int64_t)finding->offset, (int64_t)finding->line, finding->missing,
            finding->message[0] != 0);
}

/* Findings go to standard error: where they fall among the events is no promise. */
static void read_trace(const char *path, tracemill_symbols *symbols) {
    tracemill_error error;
    tracemill_trace *trace = tracemill_open(path, NULL, symbols, &error);
    if (trace)
        tracemill_on_finding(trace, print_finding, stderr);
    for (const tracemill_event *event; trace && (event = tracemill_next(trace, &error));)
        print_event(trace, event);
    printf("%s: status %d\n", path, error.status);
    tracemill_close(trace);
}

int main(int argc, char **argv) {
    tracemill_error error;
    tracemill_symbols *symbols = tracemill_symbols_new(&error);
    if (argc < 3 || tracemill_version()[0] != TRACEMILL_VERSION[0] || !symbols ||
        !tracemill_symbols_add(symbols, argv[1], TRACEMILL_UNKNOWN, &error))
        return 2;
    print_frame(tracemill_resolve(symbols, 0x80092019, &error));
    putchar('\n');
    for (int i = 2; i < argc; i++)
        read_trace(argv[i], symbols);
    fflush(stdout);
    tracemill_trace *trace = tracemill_open(argv[2], NULL, symbols, &error);
    bool written = trace && tracemill_write(trace, "-", "folded", &error);
    tracemill_close(trace);
    tracemill_symbols_free(symbols);
    return written ? 0 : 2;
}
