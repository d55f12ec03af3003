/* Every format with a failure at each of its writes. The linker wraps the C library. */
#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "exporters/formats.h"
#include "testing/support.h"

ssize_t real_write(int fd, const void *bytes, size_t size) __asm__("__real_write");
ssize_t wrapped_write(int fd, const void *bytes, size_t size) __asm__("__wrap_write");

#define OLD_CONTENTS "the good file"

static atomic_long writes_until_failure;
static atomic_bool has_failed_on_second_thread;

/* Only that one write fails, so no later one can make up for an error that was lost. */
ssize_t wrapped_write(int fd, const void *bytes, size_t size) {
    if (--writes_until_failure)
        return real_write(fd, bytes, size);
    has_failed_on_second_thread |= gettid() != getpid();
    errno = ENOSPC;
    return -1;
}

/* Fails the write numbered `failing`, from 1, and says whether there were that many. */
static bool convert_failing(const char *input, const char *path, long failing) {
    tracemill_error error = {0};
    struct output output;
    struct trace *trace =
        trace_open(&input, 1, &(struct trace_options){.restart_weight = MIB}, &error);
    assert_true(output_open(&output, path, &error));
    writes_until_failure = failing;
    bool written = trace_write(trace, sink_format_for(NULL, path, &error),
                               (struct sink){.output = &output}, &error);
    bool has_failed = writes_until_failure <= 0;
    writes_until_failure = 0;
    trace_close(trace);
    output_close(&output);
    assert_int_equal(written, !has_failed);
    assert_int_equal(error.system_errno, has_failed ? ENOSPC : 0);
    return has_failed;
}

static void fail_each_write(const char *input, const char *extension) {
    char path[64];
    snprintf(path, sizeof path, "/tmp/tracemill-test-%d%s", getpid(), extension);
    FILE *old = fopen(path, "w");
    assert_true(old && fputs(OLD_CONTENTS, old) >= 0 && !fclose(old));
    struct buffer kept = {0};
    long failing = 1;
    for (; convert_failing(input, path, failing); failing++) {
        kept.size = 0;
        read_file(path, &kept);
        assert_span(buffer_span(&kept), OLD_CONTENTS);
    }
    assert_true(failing > 1);
    unlink(path);
    buffer_free(&kept);
}

/* Synthetic stacks, in enough batches to start the second thread, and then a long repeat. */
static struct scratch open_long_input(void) {
    struct buffer text = {0};
    for (uint64_t seed = 1, line = 0; line < 12 * BATCH_ITEMS; line++)
        buffer_printf(&text, "m;f%" PRIu64 " 1\n", random_below(&seed, 5000));
    buffer_add_text(&text, "m;f 5000\n");
    struct scratch input = scratch_open(buffer_span(&text));
    buffer_free(&text);
    return input;
}

TEST(no_format_loses_an_error_or_replaces_the_good_file) {
    struct scratch input = open_long_input();
    for (const struct sink_format *const *format = sink_formats; *format; format++)
        fail_each_write(input.path, (*format)->extensions[0]);
    fail_each_write(input.path, ".csv.gz");
    fail_each_write(input.path, ".csv.zst");
    assert_true(has_failed_on_second_thread);
    scratch_close(&input);
}

static bool write_carelessly(struct sink *sink, const struct batch *batch) {
    (void)batch;
    buffer_add_byte(&sink->output->pending, 'x');
    output_flush(sink->output, &(tracemill_error){0});
    return true;
}

static void release_nothing(void *state) {
    (void)state;
}

TEST(a_format_that_ignores_a_failed_write_fails_all_the_same) {
    static const struct sink_format careless = {.write = write_carelessly,
                                                .release = release_nothing};
    tracemill_error error = {0};
    struct output output;
    struct sink sink = {.output = &output};
    assert_true(output_open(&output, "/dev/null", &error) && sink_open(&sink, &careless));
    writes_until_failure = 1;
    assert_false(sink_write(&sink, NULL));
    assert_false(sink_finish(&sink));
    assert_false(sink_check(&sink, &error));
    assert_int_equal(error.system_errno, ENOSPC);
    sink_close(&sink);
    output_close(&output);
}

RUN_TESTS(cmocka_unit_test(no_format_loses_an_error_or_replaces_the_good_file),
          cmocka_unit_test(a_format_that_ignores_a_failed_write_fails_all_the_same))
