#include "base/json.h"

#include "testing/support.h"

TEST(commas_go_between_the_items_that_are_known) {
    struct buffer out = {0};
    struct json json = json_start(&out);
    json_open_object(&json, NULL);
    json_text(&json, "absent", NULL);
    json_number(&json, "unknown", UNKNOWN);
    json_open_list(&json, "empty");
    json_close_list(&json);
    json_open_list(&json, "list");
    json_text(&json, NULL, "[");
    json_signed(&json, NULL, -1);
    json_close_list(&json);
    json_flag(&json, "unset", false);
    json_end(&json);
    assert_string_equal(buffer_text(&out), "{\"empty\":[],\"list\":[\"[\",-1]}\n");
    buffer_free(&out);
}

TEST(text_stays_text_in_keys_values_and_html) {
    struct buffer out = {0};
    json_text(&(struct json){.out = &out}, "a\"\\\n", "<\xff");
    json_text(&(struct json){.out = &out, .in_html = true}, NULL, "</script>");
    assert_string_equal(buffer_text(&out), "\"a\\\"\\\\\\u000a\":\"<\uFFFD\"\"\\u003c/script>\"");
    buffer_free(&out);
}

RUN_TESTS(cmocka_unit_test(commas_go_between_the_items_that_are_known),
          cmocka_unit_test(text_stays_text_in_keys_values_and_html))
