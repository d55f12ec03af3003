/*
 * Conversions with failing allocations, with one-byte reads, and with tables that restart at every
 * chance. The linker wraps the C library.
 */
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
static uint64_t restart_weight;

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
    "testdata/archives/captures.zip",
    "testdata/gdb/pmp.txt",
    "testdata/gdb/forms/mi-escapes.txt",
    "testdata/gdb/forms/wrapped.txt",
    "testdata/logs/cuda-steps.txt",
    "testdata/logs/eu-stack.txt",
    "testdata/logs/uftrace-dump.txt",
    "testdata/logs/wallclock-report.txt",
    "testdata/profiles/perf-lost.txt",
    "testdata/counters/power-1.58.dat",
    "testdata/tmill/version-1.tmill",
    "testdata/tmill/version-2.tmill",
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
    struct memory_account account = {0};
    struct memory_account *outer = memory_charge(&account);
    struct symbol_library symbols;
    library_init(&symbols);
    struct trace_options options = {0};
    if (job.names_and_filters)
        options = (struct trace_options){.symbols = &symbols,
                                         .guess_callers = true,
                                         .filter = {.function = "*", .thread_roots = true}};
    options.restart_weight = restart_weight;
    *error = (tracemill_error){0};
    allocations_until_failure = failing;
    struct trace *trace =
        !job.names_and_filters || library_add(&symbols, "testdata/pi/symbols", AS_LINKED, error)
            ? trace_open(&job.input, 1, &options, error)
            : NULL;
    if (trace)
        trace_write(trace, job.format, (struct sink){.output = &output}, error);
    trace_close(trace);
    library_free(&symbols);
    output_close(&output);
    bool failed = allocations_until_failure <= 0;
    allocations_until_failure = 0;
    memory_charge(outer);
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
        fail_each_allocation((struct job){"testdata/tmill/version-2.tmill", *format, false});
        fail_each_allocation((struct job){"testdata/logs/uftrace-dump.txt", *format, false});
        fail_each_allocation((struct job){"testdata/dumps/names.txt", *format, false});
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

/* A .tmill file has a segment for each restart, so there it is what reads back that must agree. */
static void convert_restarting(struct job job, uint64_t weight, struct buffer *result) {
    tracemill_error error;
    restart_weight = weight;
    convert(job, 0, result, &error);
    restart_weight = 0;
    assert_string_equal(error.message, "");
    if (job.format == &tmill_sink) {
        struct reading reading = read_trace(buffer_span(result), NULL);
        buffer_set(result, buffer_span(&reading.jsonl));
        reading_free(&reading);
    }
}

TEST(restarts_of_the_tables_change_no_output) {
    struct buffer results[2] = {{0}};
    for (size_t i = 0; i < 2 * COUNT_OF(inputs); i++) {
        for (const struct sink_format *const *format = sink_formats; *format; format++) {
            struct job job = {inputs[i / 2], *format, i % 2};
            convert_restarting(job, 0, &results[0]);
            convert_restarting(job, 1, &results[1]);
            assert_true(span_equal(buffer_span(&results[0]), buffer_span(&results[1])));
        }
    }
    buffer_free(&results[0]);
    buffer_free(&results[1]);
}

TEST(a_pprof_profile_is_read_although_its_value_names_fill_the_tables) {
    struct buffer results[2] = {{0}};
    convert_restarting((struct job){"testdata/profiles/perf-lost.txt", &pprof_sink, false}, 0,
                       &results[0]);
    struct scratch profile = scratch_open(buffer_span(&results[0]));
    struct job job = {profile.path, &jsonl_sink, false};
    convert_restarting(job, 0, &results[0]);
    convert_restarting(job, 1, &results[1]);
    assert_true(span_contains(buffer_span(&results[0]), "grind"));
    assert_true(span_equal(buffer_span(&results[0]), buffer_span(&results[1])));
    fail_each_allocation(job);
    fail_each_allocation((struct job){"testdata/profiles/perf-lost.txt", &folded_sink, false});
    scratch_close(&profile);
    buffer_free(&results[0]);
    buffer_free(&results[1]);
}

/* Gives what a table says, or nothing if an allocation failed and it said so. */
static uint64_t add_up(const char *path) {
    tracemill_error error = {0};
    tracemill_trace *trace = tracemill_open(path, NULL, NULL, &error);
    tracemill_table *table = trace ? tracemill_table_read(trace, &error) : NULL;
    assert_true(table || error.status == TRACEMILL_NO_MEMORY);
    uint64_t sum = 0;
    for (size_t i = 1; table && i <= tracemill_table_totals(table)->stack_count; i++)
        sum += tracemill_table_stack(table, i)->total * tracemill_table_stack(table, i)->function;
    tracemill_table_free(table);
    tracemill_close(trace);
    return sum;
}

TEST(any_allocation_may_fail_in_adding_up) {
    static const char *const paths[] = {"testdata/dumps/names.txt",
                                        "testdata/logs/uftrace-dump.txt"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        uint64_t expected = add_up(paths[i]);
        for (long failing = 1, failed = true; failed; failing++) {
            allocations_until_failure = failing;
            uint64_t sum = add_up(paths[i]);
            failed = allocations_until_failure <= 0;
            allocations_until_failure = 0;
            assert_true(sum == expected || (failed && !sum));
        }
    }
}

static uint64_t count_events(tracemill_trace *trace, tracemill_error *error) {
    uint64_t count = 0;
    while (trace && tracemill_next(trace, error))
        count++;
    return count;
}

/* Here they even share their symbols. */
TEST(a_failed_allocation_harms_no_other_handle) {
    const char *path = "testdata/pi/itt-2.01.dat";
    tracemill_error error;
    for (long failing = 0, failed = true; failed; failing++) {
        tracemill_symbols *symbols = tracemill_symbols_new(&error);
        assert_true(tracemill_symbols_add(symbols, "testdata/pi/symbols", UNKNOWN, &error));
        tracemill_trace *bystander = tracemill_open(path, NULL, symbols, &error);
        allocations_until_failure = failing;
        tracemill_trace *victim = tracemill_open(path, NULL, symbols, &error);
        count_events(victim, &error);
        failed = !failing || allocations_until_failure <= 0;
        allocations_until_failure = 0;
        assert_true(!error.status || error.status == TRACEMILL_NO_MEMORY);
        uint64_t named = 0;
        for (const tracemill_event *event; (event = tracemill_next(bystander, &error));)
            named +=
                event->frame_count && tracemill_frame_at(bystander, 0)->function ? event->count : 0;
        assert_int_equal(error.status, TRACEMILL_OK);
        assert_int_equal(named, 1002);
        tracemill_close(victim);
        tracemill_close(bystander);
        tracemill_symbols_free(symbols);
    }
}

RUN_TESTS(cmocka_unit_test(any_allocation_may_fail_in_adding_up),
          cmocka_unit_test(a_pprof_profile_is_read_although_its_value_names_fill_the_tables),
          cmocka_unit_test(restarts_of_the_tables_change_no_output),
          cmocka_unit_test(a_failed_allocation_harms_no_other_handle),
          cmocka_unit_test(any_allocation_may_fail_in_reading),
          cmocka_unit_test(any_allocation_may_fail_in_naming_and_filtering),
          cmocka_unit_test(any_allocation_may_fail_in_exporting),
          cmocka_unit_test(one_byte_reads_give_the_same_bytes))
