/* The state of reading a dump of numbered frames, which this folder's files share. */
#pragma once

#include "model/cache.h"
#include "readers/gdb/transcript.h"
#include "readers/sample_builder.h"
#include "readers/stacks/asides.h"
#include "readers/stacks/frame_grammar.h"
#include "readers/stacks/open_stack.h"
#include "readers/text/line_key.h"

/* A line that starts with a level. */
struct frame_line {
    bool is_frame; /* otherwise, no more of this is set */
    bool has_key, key_lacks_arguments;
    uint64_t level;
    size_t indent;
    struct span text; /* after the level */
    struct line_key key;
};

struct stack_dump {
    enum dialect dialect;
    uint64_t pid;
    struct pool build_ids; /* for each module's name, its text */
    struct memo build_id_of;

    struct sample_builder sample; /* its thread is the header's */
    struct open_stack stack;
    uint64_t header_line; /* 0 if the stack has no header */
    bool header_needs_stack;
    bool follows_missing_stack;

    /* What the text has said of the next stack. */
    enum announcement { NOT_ANNOUNCED, ANNOUNCED_FRAME, ANNOUNCED_REPEAT } announcement;
    uint64_t selected_tid;
    struct asides asides;

    /* How frames have been printed so far, which shows when one is cut. */
    bool had_full_frames, had_bare_library, pads_addresses;
    size_t address_digits;

    /* A frame that the next line may continue. */
    struct pending_frame {
        struct buffer text, position, image;
        struct parsed_frame parsed;
        const struct frame *known; /* in place of `parsed`, if its line has come before */
        uint64_t level, line;
        size_t indent, work;
        bool is_present;
    } pending;

    /* Threads print the same frames round after round, with other values. */
    struct cache known_lines;

    struct transcript transcript;
};

size_t dump_digest_line(struct span line, void *digest);
bool dump_take_line(struct reader *reader, struct span line);
bool dump_end(struct reader *reader);
void dump_release(void *state);

/* Takes a line that is neither a frame nor a header, or passes on it. */
bool dump_take_other_line(struct reader *reader, struct span line);

void dump_settle_asides(struct reader *reader);

/* False if the line, which has no blanks before it, starts with no level. */
bool frame_line_parse(struct span line, size_t indent, struct frame_line *frame);

/* Takes such a line, or passes on it. */
bool dump_start_frame(struct reader *reader, const struct frame_line *line);

/* Whether the line is more of the pending frame. */
bool dump_frame_continues(const struct pending_frame *pending, struct span line, size_t indent);
bool dump_continue_frame(struct reader *reader, struct span line, size_t indent);

bool ends_in_dangling_word(struct span text);

/* Adds the pending frame, if there is one. With `is_excused`, the text has said that it is cut. */
bool dump_end_frame(struct reader *reader, bool is_excused);

/* Makes a sample, an aside or a finding of the open stack and its header. */
void dump_end_stack(struct reader *reader);
