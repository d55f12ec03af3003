/*
 * Every reader of traces. $FUZZ_FORMAT names one; without it, detection is fuzzed too. Checksums of
 * .tmill are off in this build. What a reader accepts must also survive an exporter.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "exporters/formats.h"
#include "pipeline/trace.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Some formats write out each repeat, and an input may rightly claim billions. */
static bool is_modest(const struct batch *batch) {
    VECTOR_EACH (event, &batch->events) {
        if (event->count > 200)
            return false;
    }
    return true;
}

static void write_modest_batches(struct trace *trace, const struct sink_format *format,
                                 struct sink sink, tracemill_error *error) {
    bool written = sink_open(&sink, format);
    for (const struct batch *batch; written && (batch = trace_read(trace, error));)
        written = !is_modest(batch) || sink_write(&sink, batch);
    if (written && !error->status)
        sink_finish(&sink);
    sink_close(&sink);
}

static void export(struct trace *trace, const struct sink_format *format, tracemill_error *error) {
    bool expands = format == &jsonl_sink || format == &csv_sink || format == &perfetto_sink ||
                   format == &sqlite_sink;
    struct output output = {.name = "nowhere", .fd = open("/dev/null", O_WRONLY)};
    struct sink sink = {.output = &output, .title = "fuzz", .with_findings = true};
    if (expands)
        write_modest_batches(trace, format, sink, error);
    else
        trace_write(trace, format, sink, error);
    output_close(&output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int fd = memfd_create("input", 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    write_fully(fd, (struct span){(const char *)data, size});

    size_t formats = 1;
    while (sink_formats[formats])
        formats++;
    struct symbol_library no_symbols;
    library_init(&no_symbols);
    struct trace_options options = {.clock_hz = size % 2 ? 72e6 : 0,
                                    .format = getenv("FUZZ_FORMAT")};
    if (size % 7 == 0) { /* through the namer and the filters too */
        options.symbols = &no_symbols;
        options.guess_callers = options.filter.no_idle = options.filter.thread_roots = true;
        options.filter.since =
            (struct time_bound){.given = size % 3 == 0, .relative = true, .ns = 2000};
    }
    options.restart_weight = size % 5 == 0;
    tracemill_error error = {0};
    struct trace *trace = trace_open((const char *[]){path}, 1, &options, &error);
    if (trace)
        export(trace, sink_formats[size % formats], &error);
    trace_close(trace);
    library_free(&no_symbols);
    close(fd);
    return 0;
}
