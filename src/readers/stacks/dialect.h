/*
 * How one program prints stacks. Each has a file in dialects/, and a row among the input formats.
 * They share one reader, which chooses a dialect for each stack, so a text may mix them.
 */
#pragma once

#include "model/source.h"
#include "readers/gdb/console.h"
#include "readers/stacks/frame_grammar.h"

struct thread_header {
    struct target_id id;
    struct span rest;         /* the first frame, if the line break before it was lost */
    struct span listed_frame; /* of a row in a list of threads; as `parse_frame` takes it */
    struct span signal;       /* if it has crashed, and the header says of what */
    uint16_t state;           /* flags of a sample's */
    tracemill_wait_kind wait;
    uint64_t holder; /* of what it waits for, or UNKNOWN */
    bool has_crashed, is_selected;
    bool is_cut;         /* it starts as a header does, and does not end so */
    bool is_common;      /* other texts have such lines too */
    bool may_lack_stack; /* and have lost nothing */
    bool is_preface;     /* it names the thread, whose next header may not */
    bool is_repeat;      /* the thread has had a stack already, if the text is whole */
};

/* For a header that ends in "7:". */
static inline bool header_parse_tid(struct span rest, struct thread_header *header) {
    if (!span_take_decimal(&rest, &header->id.tid))
        return false;
    header->is_cut = !rest.size;
    return header->is_cut || span_is(rest, ":");
}

struct pending_frame;

/* Any function may be NULL. Lines come without the blanks before them. */
struct dialect {
    /* The first takes what follows "#1 ". The second takes a line that starts otherwise. */
    void (*parse_frame)(struct span text, struct parsed_frame *frame);
    void (*parse_line)(struct span line, struct parsed_frame *frame);

    /* Whether a line right below such a frame may be what is left of another. */
    bool (*starts_line_frame)(struct span line);

    /* Takes a row below a frame that says more of it. */
    bool (*take_row)(struct pending_frame *frame, struct span line, size_t indent);

    bool (*parse_header)(struct span line, struct thread_header *header);
    const char *header_starts; /* the characters that one can start with */

    /* Takes any other line of its own, and acts on it through stacks/dump.h. */
    bool (*take_notice)(struct reader *reader, struct span line);
    enum score (*score_notice)(struct span line);

    size_t depth_limit;      /* at which it cuts a stack with no word of that, or 0 */
    bool is_debugger;        /* so a stack with no header is the selected thread's */
    bool is_androids;        /* which prints the threads of one process in several dialects */
    bool is_of_backtrace;    /* a program's own handler may print it, with backtrace_symbols() */
    bool shows_each_thread;  /* one frame of each, when the program stops */
    bool skips_levels;       /* of frames that it hides */
    bool needs_introduction; /* a stack that has none has lost its start */
};

enum { MOST_DIALECTS = 16 };

struct dialect_list {
    const struct dialect *items[MOST_DIALECTS];
    size_t count;
    uint16_t by_header_start[UINT8_MAX + 1]; /* a bit for each */
};

const struct dialect_list *dialect_list_all(void);

/*
 * Parses what follows a level, in the dialect that fits it best, and returns that. `first` wins a
 * tie, and with `is_introduced` also where the frame may be whole as it reads it.
 */
const struct dialect *dialect_choose(const struct dialect_list *list, const struct dialect *first,
                                     bool is_introduced, struct span text,
                                     struct parsed_frame *frame);

/* NULL if the line is no header. */
const struct dialect *dialect_find_header(const struct dialect_list *list, struct span line,
                                          struct thread_header *header);

enum score dialect_score(const struct dialect *dialect, struct span line);

/* Defines `id_reader`, the input format for `id_dialect`. The last arguments are its marks. */
#define DIALECT_FORMAT(id, format_name, format_description, ...)                                   \
    static bool open_format(struct reader *reader) {                                               \
        return dump_open(reader, &id##_dialect);                                                   \
    }                                                                                              \
    static enum score score_line(struct span line) {                                               \
        return dialect_score(&id##_dialect, line);                                                 \
    }                                                                                              \
    const struct reader_format id##_reader = {                                                     \
        .name = (format_name),                                                                     \
        .description = (format_description),                                                       \
        .state_size = sizeof(struct stack_dump),                                                   \
        .score = score_line,                                                                       \
        .marks = (const char *const[]){__VA_ARGS__, NULL},                                         \
        .dialect = &id##_dialect,                                                                  \
        .open = open_format,                                                                       \
        .digest = dump_digest_line,                                                                \
        .line = dump_take_line,                                                                    \
        .suspend = dump_suspend,                                                                   \
        .release = dump_release,                                                                   \
    }
