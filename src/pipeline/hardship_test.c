/* Conversions with failing allocations and with one-byte reads. The linker wraps the C library. */
#include <stdatomic.h>
#include <unistd.h>

#include "exporters/formats.h"
#include "testing/support.h"
#include "tmill/tmill.h"

void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *block, size_t size) __asm__("__real_realloc");
ssize_t real_read(int fd, void *into, size_t size) __asm__("__real_read");
void *wrapped_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *wrapped_realloc(void *block, size_t size) __asm__("__wrap_realloc");
ssize_t wrapped_read(int fd, void *into, size_t size) __asm__("__wrap_read");

static atomic_long allocations_until_failure;
static bool reads_one_byte;

void *wrapped_calloc(size_t count, size_t size) {
    return --allocations_until_failure ? real_calloc(count, size) : NULL;
}

void *wrapped_realloc(void *block, size_t size) {
    return --allocations_until_failure ? real_realloc(block, size) : NULL;
}

ssize_t wrapped_read(int fd, void *into, size_t size) {
    return real_read(fd, into, reads_one_byte ? MIN(size, 1) : size);
}

static const char *const inputs[] = {
    "testdata/itt/gaps.itt",
    "testdata/pi/itt-2.01.dat",
    "testdata/pi/lost-line.log",
    "testdata/pi/gpp-lost-samples.dat",
    "testdata/gdb/pmp.txt",
    "testdata/gdb/forms/mi-escapes.txt",
    "testdata/gdb/forms/wrapped.txt",
    "testdata/logs/cuda-steps.txt",
    "testdata/logs/eu-stack.txt",
    "testdata/logs/uftrace-dump.txt",
    "testdata/logs/wallclock-report.txt",
    "testdata/tmill/version-1.tmill",
};

struct job {
    const char *input;
    const struct sink_format *format;
    bool names_and_filters;
};

/* Fails the allocation numbered `failing`, from 1, and says whether there were that many. */
static bool convert(struct job job, long failing, struct buffer *result, tracemill_error *error) {
    struct scratch file = scratch_open(span_of(""));
    struct output output = {.name = "scratch", .fd = dup(file.fd)};
    struct symbol_library symbols = {0};
    struct trace_options options = {0};
    if (job.names_and_filters)
        options = (struct trace_options){.symbols = &symbols,
                                         .guess_callers = true,
                                         .filter = {.function = "*", .thread_roots = true}};
    *error = (tracemill_error){0};
    allocations_until_failure = failing;
    struct trace *trace =
        !job.names_and_filters || library_add(&symbols, "testdata/pi/symbols", UNKNOWN, error)
            ? trace_open(&job.input, 1, &options, error)
            : NULL;
    if (trace)
        trace_write(trace, job.format, (struct sink){.output = &output, .error = error});
    trace_close(trace);
    library_free(&symbols);
    output_close(&output);
    bool failed = allocations_until_failure <= 0;
    allocations_until_failure = 0;
    memory_take_failure();
    scratch_read(&file, result);
    scratch_close(&file);
    return failed;
}

/* Each failure must be reported as what it is, or else have done no harm. */
static void fail_each_allocation(struct job job) {
    struct buffer expected = {0};
    struct buffer result = {0};
    tracemill_error error;
    convert(job, 0, &expected, &error);
    assert_string_equal(error.message, "");
    long failing = 1;
    for (; convert(job, failing, &result, &error); failing++) {
        if (error.status)
            assert_string_equal(error.message, "out of memory");
        else
            assert_true(span_equal(buffer_span(&result), buffer_span(&expected)));
    }
    assert_true(failing > 10);
    buffer_free(&expected);
    buffer_free(&result);
}

TEST(any_allocation_may_fail_in_reading) {
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        fail_each_allocation((struct job){inputs[i], &tmill_sink, false});
}

TEST(any_allocation_may_fail_in_naming_and_filtering) {
    fail_each_allocation((struct job){"testdata/itt/gaps.itt", &tmill_sink, true});
    fail_each_allocation((struct job){"testdata/pi/itt-2.01.dat", &tmill_sink, true});
    fail_each_allocation((struct job){"testdata/logs/uftrace-dump.txt", &tmill_sink, true});
}

TEST(any_allocation_may_fail_in_exporting) {
    for (const struct sink_format *const *format = sink_formats; *format; format++) {
        fail_each_allocation((struct job){"testdata/tmill/version-1.tmill", *format, false});
        fail_each_allocation((struct job){"testdata/logs/uftrace-dump.txt", *format, false});
    }
}

TEST(one_byte_reads_give_the_same_bytes) {
    struct buffer results[2] = {{0}};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        for (size_t slow = 0; slow < 2; slow++) {
            tracemill_error error;
            reads_one_byte = slow;
            convert((struct job){inputs[i], &tmill_sink, false}, 0, &results[slow], &error);
            assert_string_equal(error.message, "");
        }
        assert_true(span_equal(buffer_span(&results[0]), buffer_span(&results[1])));
    }
    reads_one_byte = false;
    buffer_free(&results[0]);
    buffer_free(&results[1]);
}

RUN_TESTS(cmocka_unit_test(any_allocation_may_fail_in_reading),
          cmocka_unit_test(any_allocation_may_fail_in_naming_and_filtering),
          cmocka_unit_test(any_allocation_may_fail_in_exporting),
          cmocka_unit_test(one_byte_reads_give_the_same_bytes))
