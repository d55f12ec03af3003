#include "testing/support.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "exporters/formats.h"

const char *span_text(struct span span) {
    static struct buffer text;
    buffer_set(&text, span);
    return buffer_text(&text);
}

struct scratch scratch_open(struct span contents) {
    struct scratch file = {.fd = memfd_create("scratch", MFD_CLOEXEC)};
    assert_true(write_fully(file.fd, contents));
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}

void scratch_read(const struct scratch *file, struct buffer *into) {
    read_file(file->path, into);
}

void scratch_close(const struct scratch *file) {
    close(file->fd);
}

void read_file(const char *path, struct buffer *into) {
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    into->size = 0;
    char piece[16 * KIB];
    for (size_t size; (size = fread(piece, 1, sizeof piece, file));)
        buffer_add(into, piece, size);
    fclose(file);
}

static void take_findings(void *context, const struct batch *batch, uint64_t offset,
                          uint64_t size) {
    (void)offset;
    (void)size;
    struct reading *reading = context;
    VECTOR_EACH (finding, &batch->findings) {
        buffer_printf(&reading->findings, "%s@%" PRIu64 " ", finding_kind_name(finding->kind),
                      finding->place);
        reading->missing += finding_lost_samples(finding);
    }
}

struct reading read_trace(struct span bytes, const struct trace_options *options) {
    struct reading reading = {0};
    struct trace_options own = options ? *options : (struct trace_options){0};
    own.observer = (struct trace_observer){take_findings, .context = &reading};
    struct scratch in = scratch_open(bytes);
    struct scratch out = scratch_open(span_of(""));
    struct output output = {.name = "scratch", .fd = dup(out.fd)};
    struct trace *trace = trace_open((const char *[]){in.path}, 1, &own, &reading.error);
    if (trace)
        trace_write(trace, &jsonl_sink, (struct sink){.output = &output}, &reading.error);
    reading.warning_count = trace ? pool_count(&trace_warnings(trace)->messages) : 0;
    trace_close(trace);
    output_close(&output);
    scratch_read(&out, &reading.jsonl);
    scratch_close(&in);
    scratch_close(&out);
    return reading;
}

void reading_free(struct reading *reading) {
    buffer_free(&reading->jsonl);
    buffer_free(&reading->findings);
}

uint64_t random_below(uint64_t *seed, uint64_t bound) {
    uint64_t mixed = *seed += 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 31) * 0xd6e8feb86659fd93U;
    return (mixed ^ mixed >> 32) % bound;
}
