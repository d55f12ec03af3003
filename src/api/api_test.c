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

RUN_TESTS(cmocka_unit_test(events_and_findings_are_pulled),
          cmocka_unit_test(frames_can_be_asked_for_in_any_order),
          cmocka_unit_test(symbols_resolve_addresses),
          cmocka_unit_test(each_kind_of_refusal_has_its_status))
