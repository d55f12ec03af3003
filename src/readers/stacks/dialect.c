/* Asks the dialects what a line is. */
#include "readers/stacks/dialect.h"

#include "readers/formats.h"

struct dialect_list dialect_list_all(void) {
    struct dialect_list list = {0};
    for (size_t i = 0; reader_formats[i] && list.count < MOST_DIALECTS; i++)
        if (reader_formats[i]->dialect)
            list.items[list.count++] = reader_formats[i]->dialect;
    return list;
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
    static const struct thread_header empty = {.id = NO_TARGET_ID};
    if (!dialect->parse_header)
        return false;
    *header = empty;
    return dialect->parse_header(line, header);
}

const struct dialect *dialect_find_header(const struct dialect_list *list, struct span line,
                                          struct thread_header *header) {
    for (size_t i = 0; i < list->count; i++)
        if (parse_header(list->items[i], line, header))
            return list->items[i];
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
               : frame.text.has_address                                  ? SCORE_EVIDENT
                                                                         : SCORE_CLEAR;
    }
    frame_parse_by(dialect->parse_line, line, &frame);
    if (frame.form == FRAME_WHOLE)
        return frame.is_telling ? SCORE_CERTAIN : SCORE_CLEAR;
    if (parse_header(dialect, line, &header))
        return header.is_cut || header.is_common ? SCORE_NONE : SCORE_CERTAIN;
    return dialect->score_notice ? dialect->score_notice(line) : SCORE_NONE;
}
