/*
 * The parts that frames are printed with. Dialects differ in which they have, and how they mark
 * them:
 *
 *     #LEVEL [ADDRESS [in]] NAME [+ OFFSET] [(ARGUMENTS)] [POSITION] [MODULE [+ OFFSET]] [BUILD ID]
 */
#pragma once

#include "readers/frame_text.h"
#include "readers/stacks/markdown.h"

/* From the worst fit to the best. */
enum frame_form {
    FRAME_NONE,     /* no frame, unless the next line continues it */
    FRAME_BARE,     /* an address, and at most a name */
    FRAME_OPEN,     /* it does not end */
    FRAME_NO_PLACE, /* whole, but its position or its module may follow on the next line */
    FRAME_WHOLE,
    FRAME_LOOKALIKE, /* something else that the dialect numbers as it does frames */
};

struct parsed_frame {
    struct frame_text text;
    struct frame_text inlined; /* a call that is shown inside this frame, if it `is_inlined` */
    uint64_t level;            /* that a dialect's `parse_line` found, or UNKNOWN */
    enum frame_form form;
    bool is_telling;      /* no other dialect prints a frame so */
    bool is_full;         /* it shows that a bare frame in its stack was cut short */
    bool is_bare_by_rule; /* so this one was not */
    bool has_arguments, ends_in_address;
    bool ends_in_name;         /* in a dialect that has an offset or a position after a caller's */
    bool has_doubtful_library; /* it may be the start of a source file's path */
    size_t address_digits;
};

/* `parse` may be NULL, and then finds no frame. */
static inline void frame_parse_by(void (*parse)(struct span text, struct parsed_frame *frame),
                                  struct span text, struct parsed_frame *frame) {
    *frame = (struct parsed_frame){.level = UNKNOWN};
    if (parse)
        parse(text, frame);
}

ALWAYS_INLINE bool frame_take_hash(struct span *text) {
    if (!span_take(text, "#") && !span_take(text, "\\#"))
        return false;
    if (!span_take(text, "\xe2\x80\x8b"))
        span_take(text, ZERO_WIDTH_ENTITY);
    return true;
}

/* Takes the star of a selected frame or thread, which Markdown may have made another bullet. */
static inline bool frame_take_star(struct span *text) {
    return span_take(text, "* ") || span_take(text, "+ ") || span_take(text, "- ") ||
           span_take(text, "\\* ");
}

/* Of the "#1  ", "frame #1" or "native: #1 " that a line starts with; or 0. */
size_t frame_level_length(struct span line, uint64_t *level);

static inline bool frame_take_level(struct span *line, uint64_t *level) {
    size_t length = frame_level_length(*line, level);
    *line = span_after(*line, length);
    return length;
}

/* Where the next frame or GDB's "Backtrace stopped" starts, if a line break was lost; or the end.
 */
size_t frame_length(struct span text, uint64_t level);

/* False if nothing in that part of a text could make frame_length() end there. */
bool frame_may_end_in(struct span text);

/* Each of these takes its part from the start of the text, with the blanks after it. */
bool frame_take_address(struct span *text, struct parsed_frame *frame);
bool frame_take_in(struct span *text);

/* And these from its end: "+0x2c" or " + 44"; "(BuildId: ID)" and what else no dialect keeps. */
bool frame_take_offset(struct span *text, uint64_t *offset);
void frame_take_tail(struct span *text, struct frame_text *frame);

/* "(MODULE+0xOFFSET)", "(/MODULE)" or "(<unknown module>)". */
bool frame_take_module(struct span *text, struct frame_text *frame);

/* A position that no word announces. Its path may hold blanks. */
bool frame_take_position(struct span *text, struct frame_text *frame);

/* Splits at the last of a word with blanks around it, which may also start the text. */
bool frame_split_at(struct span text, const char *word, struct span *before, struct span *after);

/* These leave out what stands for no name, and any offset. */
void frame_set_name(struct frame_text *frame, struct span name);
void frame_set_library(struct frame_text *frame, struct span path);

/* Sets what follows "at". If that is no whole place, the frame becomes open. */
void frame_set_place(struct parsed_frame *frame, struct span place);

/* Sets the name from what all other parts have left. If that is more, the frame becomes open. */
void frame_set_rest_as_name(struct parsed_frame *frame, struct span rest);

bool frame_has_open_group(struct span text);

/* Whether it has none of the punctuation of a logger's prefix. */
bool frame_may_be_path(struct span text);
