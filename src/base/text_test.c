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

RUN_TESTS(cmocka_unit_test(malformed_utf8_is_replaced), cmocka_unit_test(text_stays_text),
          cmocka_unit_test(latin1_becomes_utf8))
