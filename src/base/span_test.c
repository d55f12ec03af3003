#include "testing/support.h"

TEST(numbers_fail_on_overflow_and_leave_the_span) {
    uint64_t value = 0;
    assert_true(span_to_decimal(span_of("18446744073709551615"), &value));
    assert_true(value == UINT64_MAX);
    struct span text = span_of("18446744073709551616");
    assert_false(span_take_decimal(&text, &value));
    assert_int_equal(text.size, 20);
    assert_false(span_to_address(span_of("0x10000000000000000"), &value));
    assert_false(span_to_address(span_of("0x"), &value));
}

TEST(fractions_are_exact) {
    uint64_t value = 0;
    struct span text = span_of("1155.6605725759s");
    assert_true(span_take_billionths(&text, &value));
    assert_int_equal(value, 1155660572575);
    assert_span(text, "s");
}

TEST(base_names_follow_either_slash_or_a_drive) {
    assert_span(span_base_name(span_of("C:\\sys\\bin\\a.dll")), "a.dll");
    assert_span(span_base_name(span_of("/lib/a.so")), "a.so");
    assert_span(span_base_name(span_of("Z:a.dll")), "a.dll");
}

TEST(the_last_separator_is_found) {
    struct span before = {0};
    struct span after = {0};
    assert_true(span_split_last(span_of("a - b - c -"), " - ", &before, &after));
    assert_span(before, "a - b");
    assert_span(after, "c -");
}

TEST(a_share_is_never_rounded_to_none_or_all) {
    assert_string_equal(say_share(1, 100000).text, "<0.1%");
    assert_string_equal(say_share(99999, 100000).text, "99.9%");
    assert_string_equal(say_share(0, 0).text, "0.0%");
    assert_string_equal(say_count(1234567, "gap").text, "1,234,567 gaps");
}

RUN_TESTS(cmocka_unit_test(numbers_fail_on_overflow_and_leave_the_span),
          cmocka_unit_test(fractions_are_exact),
          cmocka_unit_test(base_names_follow_either_slash_or_a_drive),
          cmocka_unit_test(the_last_separator_is_found),
          cmocka_unit_test(a_share_is_never_rounded_to_none_or_all))
