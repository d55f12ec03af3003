#include "base/text.h"

#include "testing/support.h"

static void check(void (*add)(struct buffer *, struct span), struct span text,
                  const char *expected) {
    struct buffer out = {0};
    add(&out, text);
    assert_string_equal(buffer_text(&out), expected);
    buffer_free(&out);
}

TEST(malformed_utf8_is_replaced) {
    check(text_add_clean, span_of("caf\xc3\xa9 \xf0\x9f\x98\x80"), "caf\xc3\xa9 \xf0\x9f\x98\x80");
    check(text_add_clean, BYTES("a\xe9\0z"), "a\uFFFD\uFFFDz");
    assert_false(text_is_clean(span_of("\xc0\x80")));         /* overlong */
    assert_false(text_is_clean(span_of("\xed\xa0\x80")));     /* a surrogate */
    assert_false(text_is_clean(span_of("\xf4\x90\x80\x80"))); /* past U+10FFFF */
    assert_false(text_is_clean(span_of("\xe2\x82")));
}

TEST(text_stays_text) {
    check(text_add_printable, span_of("\x1b[2J\t\xc2\x9b"), "\\x1b[2J \\u009b");
}

TEST(latin1_becomes_utf8) {
    check(text_add_latin1, span_of("caf\xe9"), "caf\xc3\xa9");
}

TEST(folded_escapes_come_back) {
    static const char *const cases[][2] = {
        {"main;f(int, char)", "main;f(int, char)"},
        {"thread 1;main", "thread 1;main"},
        {"#", "\\x23"},
        {"# c;main", "\\x23 c;main"},
        {"> a", "\\x3e a"},
        {" ", "\\x20"},
        {"  a  ", "\\x20 a \\x20"},
        {" 1", "\\x201"},
        {"main;worker 1 2.5", "main;worker 1\\x202.5"},
    };
    struct buffer line = {0};
    struct buffer scratch = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        line.size = 0;
        text_add_folded(&line, span_of(cases[i][0]));
        assert_string_equal(buffer_text(&line), cases[i][1]);
        assert_true(span_is(text_unescape_folded(buffer_span(&line), &scratch), cases[i][0]));
    }
    buffer_free(&line);
    buffer_free(&scratch);
}

RUN_TESTS(cmocka_unit_test(malformed_utf8_is_replaced), cmocka_unit_test(text_stays_text),
          cmocka_unit_test(latin1_becomes_utf8), cmocka_unit_test(folded_escapes_come_back))
