#include "readers/formats.h"

#include "readers/foreign.h"
#include "readers/pi/capture.h"
#include "readers/text/records.h"

enum { SHORT_WINDOW = 64 * KIB, WINDOW = LOOK_AHEAD_BYTES, RECORDS_TO_SEE = 200 };

/* Where two recognise an input, the earlier wins. */
const struct reader_format *const reader_formats[] = {
    &tmill_reader,
    &pi_container_reader,
    &itt_reader,
    &gpp_reader,
    &gfc_reader,
    &pi_stream_reader,
    &perf_data_reader,
    &core_reader,
    &gmon_reader,
    &pprof_reader,
    &gperftools_reader,
    &pprof_text_reader,
    &uftrace_folder_reader,
    &swo_reader,
    &pi_log_reader,
    &mi_log_reader,
    &gdb_reader,
    &eu_stack_reader,
    &coredump_reader,
    &lldb_reader,
    &sanitizer_reader,
    &chromium_reader,
    &tombstone_reader,
    &apple_reader,
    &backtrace_symbols_reader,
    &glog_reader,
    &forrtl_reader,
    &go_reader,
    &java_reader,
    &esp_idf_reader,
    &cortex_m_reader,
    &wallclock_reader,
    &uftrace_reader,
    &perf_script_reader,
    &addresses_reader,
    &folded_reader,
    NULL,
};

enum { FORMATS = COUNT_OF(reader_formats) - 1 };

const struct reader_format *reader_format_named(const char *name, tracemill_error *error) {
    struct buffer names = {0};
    const struct reader_format *found = NULL;
    for (size_t i = 0; i < FORMATS; i++) {
        buffer_printf(&names, "%s%s", i ? ", " : "", reader_formats[i]->name);
        if (!strcmp(reader_formats[i]->name, name))
            found = reader_formats[i];
    }
    if (!found)
        error_set(error, TRACEMILL_USAGE, "no input format is called '%s'; choose from %s", name,
                  buffer_text(&names));
    buffer_free(&names);
    return found;
}

/* How many lines reach each score in each format. */
struct tally {
    size_t at_least[FORMATS][SCORE_CERTAIN + 1];
    size_t lines;
};

static void count_scores(struct tally *tally, struct span text) {
    size_t record_count = 0;
    struct buffer scratch = {0};
    *tally = (struct tally){0};
    for (struct span line; record_count < RECORDS_TO_SEE && lines_take(&text, &scratch, &line);) {
        struct found_record record = record_find(line, NULL);
        record_count += record.format && !record.format->has_plain_records;
        tally->lines += line.size && !span_starts(line, "# ") && !span_starts(line, "```");
        for (size_t i = 0; line.size && i < FORMATS; i++) {
            const struct reader_format *format = reader_formats[i];
            bool may_score = format->has_plain_records || format == record.format;
            for (unsigned s = may_score ? format->score(record.text) : 0; s; s--)
                tally->at_least[i][s]++;
        }
    }
    buffer_free(&scratch);
}

static const struct reader_format *most_with(const struct tally *tally, enum score score) {
    size_t best = 0;
    for (size_t i = 0; i < FORMATS; i++)
        if (!reader_formats[i]->has_plain_records &&
            tally->at_least[i][score] > tally->at_least[best][score])
            best = i;
    return tally->at_least[best][score] ? reader_formats[best] : NULL;
}

/* Weak evidence counts only in bulk, and the weakest only if nothing can come after it. */
static bool fits_nearly_all(const size_t *at_least, size_t lines, bool is_whole) {
    size_t likely = at_least[SCORE_LIKELY];
    size_t possible = MIN(at_least[SCORE_POSSIBLE], lines);
    size_t misfits_allowed = MAX(lines / 10, at_least[SCORE_CLEAR] ? 3U : 1U);
    return lines - possible <= misfits_allowed &&
           (2 * likely > lines ||
            (is_whole && possible && (likely ? 2 * possible : possible) >= lines));
}

/* A loose format is one whose lines any text may have. It counts only at the start of a file. */
static const struct reader_format *best_text_format(struct span text, bool is_start,
                                                    bool is_whole) {
    struct tally tally;
    count_scores(&tally, text);
    const struct reader_format *format = most_with(&tally, SCORE_CERTAIN);
    if (format || (format = most_with(&tally, SCORE_EVIDENT)))
        return format;
    bool may_be_loose = is_start && !foreign_format(text);
    for (size_t i = 0; may_be_loose && i < FORMATS; i++)
        if (reader_formats[i]->has_plain_records && reader_formats[i]->recognise &&
            reader_formats[i]->recognise(text))
            return reader_formats[i];
    format = most_with(&tally, SCORE_CLEAR);
    for (size_t i = 0; !format && may_be_loose && i < FORMATS; i++)
        if (fits_nearly_all(tally.at_least[i], tally.lines, is_whole))
            format = reader_formats[i];
    return format;
}

static size_t count_zeros(struct span bytes) {
    size_t zeros = 0;
    for (size_t i = 0; i < bytes.size; i++)
        zeros += !bytes.data[i];
    return zeros;
}

static const char *explain_binary(struct span head) {
    if (memchr(head.data, 0, MIN(head.size, 16)) && foreign_format(head))
        return foreign_format(head);
    if (head.size > 1 && 2 * count_zeros(head) + 8 >= head.size && !head.data[0] != !head.data[1])
        return "not UTF-8 text; if it is UTF-16 with no byte-order mark, convert it with iconv";
    return NULL;
}

/* Returns whether there is no more to say than that no format fits. */
static bool refuse(const struct input *input, const char *cause, tracemill_error *error) {
    bool is_cut = false;
    const char *damage = input_damage(input, &is_cut);
    if (!input_check(input, error))
        return false;
    error_set(error, TRACEMILL_FOREIGN, "%s: %s", input->name,
              damage  ? damage
              : cause ? cause
                      : "not a trace: it holds no record of any known format");
    return !damage && !cause;
}

struct span reader_look_ahead(struct input *input) {
    size_t end = LOOK_AHEAD_BYTES;
    struct span text = input_peek(input, end);
    /* A NUL ends the search too: a binary file is not worth it. */
    while (end <= text.size && end < LOOK_AHEAD_BYTES + MAX_LINE_BYTES &&
           !strchr("\r\n", text.data[end - 1]))
        if (++end > text.size)
            text = input_at_hand(input, end);
    return span_first(text, end);
}

const struct reader_format *reader_format_detect(struct lines *lines, bool *is_unknown,
                                                 tracemill_error *error) {
    struct input *input = lines->input;
    struct span head = input_peek(input, WINDOW);
    for (size_t i = 0; i < FORMATS; i++)
        if (reader_formats[i]->recognise && !reader_formats[i]->has_plain_records &&
            reader_formats[i]->recognise(head))
            return reader_formats[i];
    const char *cause = head.size ? explain_binary(head) : "is empty";
    const char *foreign = foreign_format(head);

    /* Records may start far into a log, so the window slides. Its second half stays as context. */
    for (bool is_first = true; !cause; is_first = false) {
        const struct reader_format *format =
            best_text_format(span_first(head, SHORT_WINDOW), is_first, false);
        if (!format || format == &folded_reader) {
            head = reader_look_ahead(input);
            format = best_text_format(head, is_first, head.size < WINDOW);
        }
        if (format)
            return format;
        if (head.size < WINDOW || count_zeros(head) > WINDOW / 512)
            break;
        uint64_t target = input_offset(input) + WINDOW / 2;
        for (struct span line; input_offset(input) < target && lines_next(lines, &line);)
            continue;
        head = input_peek(input, WINDOW);
    }
    *is_unknown = refuse(input, cause ? cause : foreign, error);
    return NULL;
}
