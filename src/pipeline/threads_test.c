/* Long synthetic texts, which take the threads of both queues. ThreadSanitizer runs
 * this.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "exporters/formats.h"
#include "testing/support.h"
#include "tmill/tmill.h"

enum { TEXT_BYTES = 5 * MIB, LOW_RESTART_WEIGHT = 600 * KIB };

static void add_backtrace(struct buffer *text, uint64_t *seed) {
    static const char *const values[] = {"0x7f10", "\"a) at b.c:1\"", "{x = (1)}", "')'",
                                         "\"#1  0x1 in\""};
    buffer_printf(text, "\nThread 1 (LWP %" PRIu64 "):\n", 7 + random_below(seed, 3));
    for (uint64_t level = 0, depth = 1 + random_below(seed, 4); level < depth; level++) {
        uint64_t function = random_below(seed, 50);
        const char *value = values[random_below(seed, COUNT_OF(values))];
        uint64_t oddity = random_below(seed, 4000);
        buffer_printf(text,
                      "#%" PRIu64 "  0x00000000004010%02" PRIu64 " in f%" PRIu64
                      " (a=%s, b=%" PRIu64 ")%s at a.c:%" PRIu64 "\n",
                      level + (oddity == 0), function, function, value, oddity,
                      oddity == 1 ? "\n   " : "", 1 + function % 2 + oddity % 2);
        if (oddity == 2)
            buffer_printf(text, "\tlocal = \"%0100000d\"\n", 0);
        if (oddity == 3)
            buffer_add_text(text, "\x1b[33mwarning: \x1b[mthis line is not plain\n");
    }
}

static void add_perf_sample(struct buffer *text, uint64_t *seed) {
    static const char *const symbols[] = {"[unknown] ([unknown])",    "[unknown] (/lib/libc.so.6)",
                                          "[unknown] (inlined)",      "step (inlined)",
                                          "a;b+0x1f (/opt/mill++)",   "grind+0x2 (/opt/mill++)",
                                          "grind+0x40 (/opt/mill++)", "?"};
    uint64_t tid = 7 + random_below(seed, 3);
    buffer_printf(text, "mill %" PRIu64 " %zu.000100: %10" PRIu64 " cycles:u: \n", tid, text->size,
                  1 + random_below(seed, 9999));
    uint64_t place = 0x7f0000001000 + random_below(seed, 3000);
    for (uint64_t depth = random_below(seed, 5); depth; depth--, place += random_below(seed, 2))
        buffer_printf(text, "\t%16" PRIx64 " %s\n", place,
                      symbols[random_below(seed, COUNT_OF(symbols))]);
    buffer_add_text(text, "\n");
}

static bool convert_to(int fd, struct span input, const struct sink_format *format,
                       tracemill_error *error) {
    struct scratch file = scratch_open(input);
    struct output output = {.name = "scratch", .fd = fd};
    struct trace_options options = {.restart_weight = LOW_RESTART_WEIGHT};
    struct trace *trace = trace_open((const char *[]){file.path}, 1, &options, error);
    assert_non_null(trace);
    bool written = trace_write(trace, format, (struct sink){.output = &output}, error);
    trace_close(trace);
    output_close(&output);
    scratch_close(&file);
    return written;
}

static struct buffer convert(struct buffer input, const struct sink_format *format) {
    struct scratch file = scratch_open(span_of(""));
    struct buffer result = {0};
    assert_true(convert_to(dup(file.fd), buffer_span(&input), format, &(tracemill_error){0}));
    scratch_read(&file, &result);
    scratch_close(&file);
    return result;
}

static void assert_same(struct buffer a, struct buffer b) {
    assert_true(a.size > 1000);
    assert_true(span_equal(buffer_span(&a), buffer_span(&b)));
    buffer_free(&a);
    buffer_free(&b);
}

/* Lines that end in CR LF are not digested ahead, JSON lines are not queued, and a .tmill has no
 * hints.
 */
static void check_against_one_thread(void (*add_sample)(struct buffer *, uint64_t *)) {
    struct buffer text = {0};
    struct buffer windows = {0};
    for (uint64_t seed = 1; text.size < TEXT_BYTES;)
        add_sample(&text, &seed);
    for (struct span line, rest = buffer_span(&text); span_split(rest, "\n", &line, &rest);)
        buffer_printf(&windows, "%.*s\r\n", SPAN_FORMAT(line));
    struct buffer stored = convert(text, &tmill_sink);
    assert_same(convert(stored, &jsonl_sink), convert(windows, &jsonl_sink));
    assert_same(convert(stored, &folded_sink), convert(text, &folded_sink));
    assert_same(stored, convert(windows, &tmill_sink));
    buffer_free(&text);
    buffer_free(&windows);
}

TEST(backtraces_read_the_same_on_two_threads) {
    check_against_one_thread(add_backtrace);
}

TEST(perf_samples_read_the_same_on_two_threads) {
    check_against_one_thread(add_perf_sample);
}

TEST(a_failure_of_the_sinks_thread_ends_the_reading) {
    struct buffer text = {0};
    for (uint64_t seed = 1; text.size < TEXT_BYTES;)
        buffer_printf(&text, "main;f%" PRIu64 " 1\n", random_below(&seed, 100));
    tracemill_error error = {0};
    assert_false(convert_to(open("/dev/full", O_WRONLY | O_CLOEXEC), buffer_span(&text),
                            &tmill_sink, &error));
    assert_non_null(strstr(error.message, "No space left"));
    buffer_free(&text);
}

RUN_TESTS(cmocka_unit_test(backtraces_read_the_same_on_two_threads),
          cmocka_unit_test(perf_samples_read_the_same_on_two_threads),
          cmocka_unit_test(a_failure_of_the_sinks_thread_ends_the_reading))
