#include "io/lines.h"

#include <inttypes.h>

#include "io/spool.h"
#include "testing/support.h"

/* Each line as "number:text|". */
static void check(struct span text, const char *expected) {
    struct spool spool = {0};
    spool_add(&spool, text.data, text.size);
    struct lines lines = {.input = spool_input(&spool, "text")};
    struct buffer seen = {0};
    for (struct span line; lines_next(&lines, &line);)
        buffer_printf(&seen, "%" PRIu64 ":%.*s|", lines.number, SPAN_FORMAT(line));
    assert_string_equal(buffer_text(&seen), expected);
    buffer_free(&seen);
    input_close(lines.input);
    lines_free(&lines);
    spool_free(&spool);
}

TEST(every_line_ending_reads_alike) {
    check(span_of("a\nb\r\nc\r\r\nd"), "1:a|2:b|3:c|4:d|");
    check(span_of("a\rb\r"), "1:a|2:b|");
}

TEST(a_progress_bar_does_not_shift_line_numbers) {
    check(span_of("a\n10%\r20%\nb\n"), "1:a|2:10%|2:20%|3:b|");
}

TEST(marks_colours_and_trailing_blanks_go) {
    check(span_of("\xef\xbb\xbf#0 \x1b[33mmain\x1b[m \x1b]8;;x\a()  \n"), "1:#0 main ()|");
}

TEST(a_spool_reads_back_across_its_file_and_its_tail) {
    struct spool spool = {0};
    for (uint32_t i = 0; i < 300000; i++)
        spool_add(&spool, &i, sizeof i);
    assert_true(spool.has_file);
    for (uint32_t i = 0; i + 2 <= 300000; i++) {
        uint32_t pair[2];
        assert_int_equal(spool_read(&spool, (uint64_t)i * sizeof i, pair, sizeof pair),
                         sizeof pair);
        assert_true(pair[0] == i && pair[1] == i + 1);
    }
    spool_free(&spool);
}

RUN_TESTS(cmocka_unit_test(every_line_ending_reads_alike),
          cmocka_unit_test(a_progress_bar_does_not_shift_line_numbers),
          cmocka_unit_test(marks_colours_and_trailing_blanks_go),
          cmocka_unit_test(a_spool_reads_back_across_its_file_and_its_tail))
