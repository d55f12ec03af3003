/* Asks the dialects what a line is. */
#include "readers/stacks/dialect.h"

#include <pthread.h>

#include "readers/formats.h"

static struct dialect_list all;

static void list_dialects(void) {
    for (size_t i = 0; reader_formats[i] && all.count < MOST_DIALECTS; i++) {
        const struct dialect *dialect = reader_formats[i]->dialect;
        if (!dialect)
            continue;
        for (const char *start = dialect->header_starts; start && *start; start++)
            all.by_header_start[(uint8_t)*start] |= (uint16_t)(1U << all.count);
        all.items[all.count++] = dialect;
    }
}

const struct dialect_list *dialect_list_all(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_dialects);
    return &all;
}

const struct dialect *dialect_choose(const struct dialect_list *list, const struct dialect *first,
                                     bool is_introduced, struct span text,
                                     struct parsed_frame *frame) {
    const struct dialect *best = first;
    frame_parse_by(first->parse_frame, text, frame);
    bool may_be_whole = is_introduced && frame->form != FRAME_NONE && frame->form != FRAME_OPEN;
    for (size_t i = 0; i < list->count && !frame->is_telling; i++) {
        struct parsed_frame other;
        if (list->items[i] == first)
            continue;
        frame_parse_by(list->items[i]->parse_frame, text, &other);
        if (other.is_telling || (other.form > frame->form && !may_be_whole)) {
            *frame = other;
            best = list->items[i];
        }
    }
    return best;
}

static bool parse_header(const struct dialect *dialect, struct span line,
                         struct thread_header *header) {
    if (!dialect->parse_header)
        return false;
    *header = (struct thread_header){.id = NO_TARGET_ID, .holder = UNKNOWN};
    return dialect->parse_header(line, header);
}

const struct dialect *dialect_find_header(const struct dialect_list *list, struct span line,
                                          struct thread_header *header) {
    for (unsigned left = line.size ? list->by_header_start[(uint8_t)line.data[0]] : 0; left;
         left &= left - 1)
        if (parse_header(list->items[__builtin_ctz(left)], line, header))
            return list->items[__builtin_ctz(left)];
    return NULL;
}

enum score dialect_score(const struct dialect *dialect, struct span line) {
    struct parsed_frame frame;
    struct thread_header header;
    uint64_t level = 0;
    console_take_pager(&line);
    span_take_blanks(&line);
    console_take_prompt(&line);
    if (frame_take_level(&line, &level)) {
        frame_parse_by(dialect->parse_frame, span_first(line, frame_length(line, level)), &frame);
        return frame.form == FRAME_NONE || frame.form == FRAME_LOOKALIKE ? SCORE_NONE
               : frame.is_telling                                        ? SCORE_CERTAIN
               : frame.text.has_address && frame.form != FRAME_OPEN      ? SCORE_EVIDENT
                                                                         : SCORE_CLEAR;
    }
    frame_parse_by(dialect->parse_line, line, &frame);
    if (frame.form == FRAME_WHOLE)
        return frame.is_telling ? SCORE_CERTAIN : SCORE_CLEAR;
    if (parse_header(dialect, line, &header))
        return header.is_cut || header.is_common ? SCORE_NONE : SCORE_CERTAIN;
    return dialect->score_notice ? dialect->score_notice(line) : SCORE_NONE;
}
