#include "readers/gdb/mi.h"

#include "testing/support.h"

TEST(a_result_parses_by_the_grammar) {
    struct mi_record record = {0};
    assert_int_equal(
        mi_parse(&record,
                 span_of("12^done,a={b=\"x\\\"}\\303\\251\\n\"},{c=[]},d=[\"1\",{e=\"2\"}]")),
        MI_PARSED);
    assert_true(record.has_token && record.token == 12 && record.sigil == '^');
    assert_span(record.class, "done");
    assert_span(mi_text(mi_find(record.results, "a"), "b"), "x\"}\xc3\xa9\n");
    const struct mi_value *list = mi_find(record.results, "d");
    const struct mi_value *second = mi_next(list, mi_next(list, NULL));
    assert_span(mi_text(second, "e"), "2");
    assert_null(mi_next(list, second));
    assert_null(mi_find(record.results, "e"));
    mi_free(&record);
}

TEST(every_cut_of_a_record_is_noticed) {
    struct span whole = span_of("^done,stack=[frame={func=\"a\\\\\"}]");
    struct mi_record record = {0};
    for (size_t size = strlen("^done,"); size < whole.size; size++)
        assert_int_equal(mi_parse(&record, span_first(whole, size)), MI_MALFORMED);
    assert_int_equal(mi_parse(&record, span_of("*** a banner ***")), MI_NOT_A_RECORD);
    mi_free(&record);
}

TEST(nesting_has_a_limit) {
    struct buffer line = {0};
    buffer_add_text(&line, "^done,a=");
    for (size_t i = 0; i <= MAX_MI_NESTING; i++)
        buffer_add_byte(&line, '[');
    struct mi_record record = {0};
    assert_int_equal(mi_parse(&record, buffer_span(&line)), MI_TOO_DEEP);
    mi_free(&record);
    buffer_free(&line);
}

TEST(quoting_keeps_any_text_one_argument) {
    const char *hostile = "a\" \\\nshell echo\t";
    struct buffer line = {0};
    buffer_add_byte(&line, '~');
    mi_add_quoted(&line, span_of(hostile));
    assert_null(strchr(buffer_text(&line), '\n'));
    struct mi_record record = {0};
    assert_int_equal(mi_parse(&record, buffer_span(&line)), MI_PARSED);
    assert_span(record.results->text, hostile);
    mi_free(&record);
    buffer_free(&line);
}

RUN_TESTS(cmocka_unit_test(a_result_parses_by_the_grammar),
          cmocka_unit_test(every_cut_of_a_record_is_noticed), cmocka_unit_test(nesting_has_a_limit),
          cmocka_unit_test(quoting_keeps_any_text_one_argument))
