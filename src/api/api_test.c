#include <pthread.h>
#include <unistd.h>

#include "testing/support.h"

static void count_missing(const tracemill_finding *finding, void *missing) {
    assert_string_equal(finding->kind, "gap");
    assert_true(finding->offset != TRACEMILL_UNKNOWN && finding->line == TRACEMILL_UNKNOWN);
    *(uint64_t *)missing += finding->missing;
}

TEST(events_and_findings_are_pulled) {
    tracemill_error error;
    tracemill_trace *trace = tracemill_open("testdata/itt/gaps.itt", NULL, NULL, &error);
    uint64_t samples = 0;
    uint64_t missing = 0;
    tracemill_on_finding(trace, count_missing, &missing);
    for (const tracemill_event *event; (event = tracemill_next(trace, &error));)
        samples += event->count;
    assert_int_equal(error.status, TRACEMILL_OK);
    assert_null(tracemill_next(trace, &error));
    assert_true(samples == 694 && missing == 211);
    assert_false(tracemill_write(trace, "/dev/null", "folded", &error));
    assert_int_equal(error.status, TRACEMILL_USAGE);
    tracemill_close(trace);
}

TEST(frames_can_be_asked_for_in_any_order) {
    tracemill_error error;
    tracemill_trace *trace = tracemill_open("testdata/gdb/forms/inlined.txt", "gdb", NULL, &error);
    const tracemill_event *event = tracemill_next(trace, &error);
    assert_true(event->frame_count == 3 && event->tid == 5 && event->time_ns == TRACEMILL_UNKNOWN);
    const tracemill_frame *inlined = tracemill_frame_at(trace, 1);
    assert_string_equal(tracemill_frame_at(trace, 2)->function, "main");
    assert_string_equal(tracemill_frame_at(trace, 0)->file, "lock.h");
    assert_true(inlined->line == 77 && inlined->address == TRACEMILL_UNKNOWN);
    assert_null(tracemill_frame_at(trace, 3));
    tracemill_close(trace);
}

TEST(symbols_resolve_addresses) {
    tracemill_error error;
    tracemill_symbols *symbols = tracemill_symbols_new(&error);
    assert_true(tracemill_symbols_add(symbols, "testdata/pi/symbols", TRACEMILL_UNKNOWN, &error));
    assert_string_equal(tracemill_resolve(symbols, 0x80092019, &error)->function, "NKern::Idle()");
    assert_null(tracemill_resolve(symbols, 0x7000, &error)->function);
    assert_true(tracemill_symbols_add(
        symbols, "testdata/pi/symbols/epoc32/release/gcce/urel/Racer.exe.map", 0x7000, &error));
    assert_string_equal(tracemill_resolve(symbols, 0x7000, &error)->module, "Racer.exe");
    tracemill_symbols_free(symbols);
}

TEST(each_kind_of_refusal_has_its_status) {
    tracemill_error error;
    assert_null(tracemill_open("testdata/none", NULL, NULL, &error));
    assert_int_equal(error.status, TRACEMILL_IO);
    assert_null(tracemill_open("testdata/gdb/forms/not-a-trace.txt", NULL, NULL, &error));
    assert_int_equal(error.status, TRACEMILL_FOREIGN);
    assert_null(tracemill_open("testdata/itt/unknown-version.itt", NULL, NULL, &error));
    assert_int_equal(error.status, TRACEMILL_UNSUPPORTED);
}

static void keep_warning(const char *message, void *heard) {
    buffer_add_text(heard, message);
}

TEST(library_users_hear_the_warnings_of_naming) {
    const char *map = "testdata/pi/symbols/epoc32/release/gcce/urel/Racer.exe.map";
    struct buffer heard[2] = {{0}};
    tracemill_error error;
    tracemill_symbols *symbols = tracemill_symbols_new(&error);
    tracemill_symbols_on_warning(symbols, keep_warning, &heard[0]);
    assert_true(tracemill_symbols_add(symbols, map, 0x70011000, &error));
    assert_true(tracemill_symbols_add(symbols, map, 0x70011004, &error));
    assert_null(tracemill_resolve(symbols, 0x70011030, &error)->function);
    tracemill_trace *trace = tracemill_open("testdata/itt/v1.10.itt", NULL, symbols, &error);
    tracemill_on_warning(trace, keep_warning, &heard[1]);
    assert_true(tracemill_write(trace, "/dev/null", "folded", &error));
    for (size_t i = 0; i < 2; i++) {
        assert_non_null(
            strstr(buffer_text(&heard[i]), "different functions at the same addresses"));
        buffer_free(&heard[i]);
    }
    tracemill_close(trace);
    tracemill_symbols_free(symbols);
}

TEST(errors_name_no_flags) {
    tracemill_error error;
    assert_null(tracemill_open("testdata/gdb/forms/not-a-trace.txt", NULL, NULL, &error));
    assert_null(strstr(error.message, "--"));
    assert_null(tracemill_open("/proc/self/exe", NULL, NULL, &error));
    assert_null(strstr(error.message, "--"));
    assert_null(tracemill_writer_open("/dev/null", NULL, &error));
    assert_null(strstr(error.message, "--"));
}

struct reader_thread {
    pthread_t thread;
    tracemill_symbols *symbols;
    const char *path;
    uint64_t unnamed;
    tracemill_error error;
};

static void *count_unnamed(void *context) {
    struct reader_thread *self = context;
    tracemill_trace *trace = tracemill_open(self->path, NULL, self->symbols, &self->error);
    for (const tracemill_event *event; trace && (event = tracemill_next(trace, &self->error));)
        self->unnamed += event->frame_count && !tracemill_frame_at(trace, 0)->function;
    tracemill_close(trace);
    return NULL;
}

/* ThreadSanitizer runs this too. */
TEST(traces_in_several_threads_may_share_symbols) {
    tracemill_error error;
    tracemill_symbols *symbols = tracemill_symbols_new(&error);
    assert_true(tracemill_symbols_add(symbols, "testdata/pi/symbols", TRACEMILL_UNKNOWN, &error));
    struct reader_thread readers[6] = {0};
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        readers[i].symbols = symbols;
        readers[i].path = i % 2 ? "testdata/pi/itt-2.01.dat" : "testdata/itt/v1.10.itt";
        assert_int_equal(pthread_create(&readers[i].thread, NULL, count_unnamed, &readers[i]), 0);
    }
    assert_string_equal(tracemill_resolve(symbols, 0x80092019, &error)->function, "NKern::Idle()");
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        pthread_join(readers[i].thread, NULL);
        assert_true(readers[i].error.status == TRACEMILL_OK && !readers[i].unnamed);
    }
    tracemill_symbols_free(symbols);
}

TEST(a_writer_refuses_a_bad_event_and_keeps_its_checkpoint) {
    char path[] = "/tmp/tracemill-test-XXXXXX.tmill";
    close(mkstemps(path, sizeof ".tmill" - 1));
    tracemill_error error;
    tracemill_writer *writer = tracemill_writer_open(path, NULL, &error);
    tracemill_event *event = tracemill_writer_event(writer, TRACEMILL_SAMPLE);
    event->measurements = &(tracemill_measurement){"heap", "bytes", -5};
    event->measurement_count = 1;
    event->state = TRACEMILL_WAITING;
    *tracemill_writer_frame(writer) = (tracemill_frame){
        .address = UNKNOWN, .module_path = "/lib/a.so", .build_id = "AB01", .offset = 16};
    assert_true(tracemill_writer_add(writer, &error) &&
                tracemill_writer_checkpoint(writer, &error));
    tracemill_writer_event(writer, TRACEMILL_COUNTER);
    assert_false(tracemill_writer_add(writer, &error));
    assert_int_equal(error.status, TRACEMILL_USAGE);
    assert_false(tracemill_writer_finish(writer, &error));
    tracemill_writer_close(writer);

    tracemill_trace *trace = tracemill_open(path, NULL, NULL, &error);
    const tracemill_event *read = tracemill_next(trace, &error);
    const tracemill_frame *frame = tracemill_frame_at(trace, 0);
    assert_true(read->state == TRACEMILL_WAITING && read->measurements[0].value == -5);
    assert_string_equal(read->measurements[0].unit, "bytes");
    assert_true(frame->offset == 16 && frame->address == UNKNOWN);
    assert_string_equal(frame->module, "a.so");
    assert_string_equal(frame->build_id, "ab01");
    assert_null(tracemill_next(trace, &error));
    tracemill_close(trace);
    unlink(path);
}

static tracemill_trace *trace_of(const char *path, tracemill_symbols *symbols) {
    tracemill_error error;
    tracemill_trace *trace = tracemill_new(symbols, &error);
    assert_true(tracemill_add_input(trace, path, &error));
    return trace;
}

TEST(inputs_are_merged_and_filtered) {
    tracemill_error error;
    tracemill_trace *trace = trace_of("testdata/gdb/pmp.txt", NULL);
    assert_true(tracemill_add_input(trace, "testdata/dumps/names.txt", &error));
    assert_false(tracemill_set(trace, "since", "soon", &error));
    assert_false(tracemill_set(trace, "colour", NULL, &error));
    assert_true(tracemill_set(trace, "function", "main", &error) &&
                tracemill_set(trace, "exclude", "helper", &error));
    uint64_t samples[2] = {0};
    for (const tracemill_event *event; (event = tracemill_next(trace, &error));)
        samples[event->input] += event->type == TRACEMILL_SAMPLE ? event->count : 0;
    assert_true(!error.status && samples[0] == 24 && samples[1] == 31);
    assert_false(tracemill_set(trace, "no-idle", NULL, &error));
    tracemill_close(trace);
}

TEST(a_table_adds_up_by_function_stack_and_row) {
    tracemill_error error;
    tracemill_trace *trace = trace_of("testdata/dumps/names.txt", NULL);
    tracemill_table *table = tracemill_table_read(trace, &error);
    tracemill_close(trace);
    tracemill_totals totals = *tracemill_table_totals(table);
    assert_true(totals.total == 35 && totals.samples == 35 && !strcmp(totals.unit, "samples"));
    uint64_t sums[3] = {0};
    for (size_t i = 1; i <= totals.function_count; i++)
        sums[0] += tracemill_table_function(table, i)->self;
    for (size_t i = 1; i <= totals.stack_count; i++)
        sums[1] +=
            tracemill_table_stack(table, i)->caller ? 0 : tracemill_table_stack(table, i)->total;
    for (size_t i = 1; i <= totals.row_count; i++)
        sums[2] += tracemill_table_row(table, i)->weight;
    assert_true(sums[0] == 35 && sums[1] == 35 && sums[2] == 35);
    const tracemill_row *row = tracemill_table_row(table, 5);
    const tracemill_function *function =
        tracemill_table_function(table, tracemill_table_stack(table, row->stack)->function);
    assert_string_equal(row->thread, "worker-5");
    assert_string_equal(function->label, "helper [a.c]");
    assert_int_equal(function->self, 2);
    assert_null(tracemill_table_function(table, totals.function_count + 1));
    assert_null(tracemill_table_stack(table, 0));
    tracemill_table_free(table);
}

static void count_bytes(const tracemill_attachment *attachment, void *bytes) {
    *(size_t *)bytes += attachment->is_note ? 0 : attachment->size;
}

TEST(attachments_and_code_words_are_given) {
    tracemill_error error;
    size_t bytes = 0;
    tracemill_trace *trace = trace_of("testdata/tmill/version-1.tmill", NULL);
    tracemill_on_attachment(trace, count_bytes, &bytes);
    assert_true(tracemill_scan(trace, &error));
    assert_int_equal(bytes, 317);
    tracemill_close(trace);
    trace = trace_of("testdata/itt/gaps.itt", NULL);
    assert_true(tracemill_set(trace, "since", "107ms", &error));
    const tracemill_event *event = tracemill_next(trace, &error);
    assert_true(event->code && event->checksum == 0xfb2c4c8);
    tracemill_close(trace);
}

RUN_TESTS(cmocka_unit_test(inputs_are_merged_and_filtered),
          cmocka_unit_test(a_table_adds_up_by_function_stack_and_row),
          cmocka_unit_test(attachments_and_code_words_are_given),
          cmocka_unit_test(library_users_hear_the_warnings_of_naming),
          cmocka_unit_test(errors_name_no_flags),
          cmocka_unit_test(traces_in_several_threads_may_share_symbols),
          cmocka_unit_test(a_writer_refuses_a_bad_event_and_keeps_its_checkpoint),
          cmocka_unit_test(events_and_findings_are_pulled),
          cmocka_unit_test(frames_can_be_asked_for_in_any_order),
          cmocka_unit_test(symbols_resolve_addresses),
          cmocka_unit_test(each_kind_of_refusal_has_its_status))
