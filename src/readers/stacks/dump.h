/* The state of reading a text of stacks, which this folder's files and the dialects share. */
#pragma once

#include "model/cache.h"
#include "readers/gdb/transcript.h"
#include "readers/sample_builder.h"
#include "readers/stacks/dialect.h"
#include "readers/stacks/held.h"
#include "readers/stacks/open_stack.h"
#include "readers/text/line_key.h"

/* A line that starts with a level. */
struct frame_line {
    bool is_frame; /* otherwise, no more of this is set */
    bool has_key, key_lacks_arguments, is_escaped;
    uint64_t level;
    size_t indent;
    struct span text; /* after the level */
    struct line_key key;
};

/* A frame that the next line may continue. */
struct pending_frame {
    struct buffer text;
    struct buffer position, image; /* from the rows below it */
    struct parsed_frame parsed;
    const struct frame *known; /* in place of `parsed`, if its line has come before */
    const struct dialect *dialect;
    uint64_t level; /* UNKNOWN if it has no number */
    uint64_t line;
    size_t indent, work;
    bool is_present, is_escaped;
    bool is_whole_line; /* its text is for `parse_line` */
    bool is_tentative;  /* it is a frame only if a row below makes it whole */
};

/* What stands before the open stack, or before the next if none is open. */
struct introduction {
    const struct dialect *dialect; /* NULL if nothing does */
    uint64_t header_line;          /* 0 if it names no thread */
    struct target_id thread;       /* its name is interned */
    uint16_t flags;                /* of its sample */
    struct wait wait;              /* if its kind is known */
    bool needs_stack;
    bool is_listing, is_repeat, is_preface;
};

/* The thread that a debugger's commands are about. */
struct selection {
    struct target_id id; /* its name is in the buffer */
    struct buffer name;
    uint32_t serial;
    uint64_t line; /* that chose it */
};

/* A crash that the text has told of before the stack. */
struct announced_crash {
    struct buffer signal;
    const struct dialect *dialect; /* of that stack, or NULL for any */
    bool is_due;

    /* The latest that has had its stack, since a debugger says it again for each. */
    bool is_known;
    uint32_t stop;
    uint64_t number;
};

struct stack_dump {
    const struct dialect_list *dialects;
    const struct dialect *dialect; /* of the open stack, or else of the latest */

    struct introduction introduction;
    struct open_stack stack;
    struct pending_frame pending;
    uint64_t stray_line;    /* the first since the latest frame that belongs to no stack, or 0 */
    size_t blank_lines;     /* since that frame */
    struct interval unread; /* the latest run of lines that look like frames of no dialect */
    uint64_t repeated_line; /* the latest that is known to repeat a frame of another stack, or 0 */
    bool follows_missing_stack;

    /* What the text has said of the next stacks. */
    enum announcement { NOT_ANNOUNCED, ANNOUNCED_FRAME, ANNOUNCED_REPEAT } announcement;
    struct announced_crash crash;
    struct selection selection;
    struct {
        const struct dialect *dialect;
        uint64_t pid;
        struct pool build_ids; /* for each module's name, its text */
        struct memo build_id_of;
    } process;

    /* How the dialect's frames have been printed so far, which shows when one is cut. */
    struct frame_style {
        bool had_full_frames, had_bare_library, pads_addresses;
        size_t address_digits;
    } style;

    struct cache known_lines; /* threads print the same frames round after round */
    struct sample_builder sample;
    struct held_events held;
    bool is_in_batch;
    struct transcript transcript;
};

/* dump.c: the format's functions. */

bool dump_open(struct reader *reader, const struct dialect *assumed);
size_t dump_digest_line(struct span line, void *digest);
bool dump_take_line(struct reader *reader, struct span line);
bool dump_suspend(struct reader *reader);
void dump_release(void *state);

/* reader_pause(), if no stack is open. */
bool dump_pause(struct reader *reader);

/* samples.c: where stacks start and end, and whose they are. */

/* Makes a sample or a finding of the open stack and its header. */
void dump_end_stack(struct reader *reader);

/* These end it too. The next stack is of that dialect; of that thread, if any stack follows. */
void dump_introduce(struct reader *reader, const struct dialect *dialect);
void dump_introduce_thread(struct reader *reader, const struct dialect *dialect,
                           const struct target_id *thread);
bool dump_take_header(struct reader *reader, const struct dialect *dialect,
                      const struct thread_header *header);

/* The next stack to start is the one that crashed. The dialect may be NULL, and the signal empty.
 */
void dump_announce_crash(struct reader *reader, const struct dialect *dialect, struct span signal);

/* A stack starts, of the dialect that is now the dump's. It takes any crash that is due. */
void dump_start_stack(struct reader *reader);

/* The next threads of that dialect are of this process, and the program has
 * run since the last. */
void dump_start_process(struct reader *reader, const struct dialect *dialect, uint64_t pid);

/* The first chooses another thread. The second says which one has been chosen all along. */
void dump_select(struct reader *reader, struct target_id thread);
void dump_identify(struct reader *reader, struct target_id thread);

/* A debugger's session is over, and its threads with it. */
void dump_end_session(struct reader *reader);

/* notices.c: takes a line that is neither a numbered frame nor a header, or passes on it. */
bool dump_take_other_line(struct reader *reader, struct span line, size_t indent);
void dump_take_command(struct reader *reader, struct span command);

/* The stack before this line could not be read. */
void dump_miss_stack(struct reader *reader);

/* frames.c */

/* False if the line, which has no blanks before it, starts with no level. */
bool frame_line_parse(struct span line, size_t indent, struct frame_line *frame);

/* Takes such a line, or passes on it. */
bool dump_start_frame(struct reader *reader, const struct frame_line *line);

/* Whether the dialect's `parse_line` finds a frame that counts here. If so, start it. */
bool dump_finds_line_frame(struct stack_dump *dump, const struct dialect *dialect,
                           struct span line);
bool dump_start_line_frame(struct reader *reader, struct span line, size_t indent);

/* Parses the pending frame's text anew. */
void dump_parse_pending(struct stack_dump *dump);

/* Adds the pending frame, if there is one. With `is_excused`, the text has said that it is cut. */
bool dump_end_frame(struct reader *reader, bool is_excused);

/* cuts.c */

/* Whether the pending frame is known to end too early. It then loses the part that may be wrong. */
bool dump_repair_cut(struct reader *reader, bool is_last);

/* Learns from a pending frame that is whole. Returns whether it is bare, and so may yet be cut. */
bool dump_learn_style(struct stack_dump *dump, bool is_last);

/* wrapping.c */

/* Adds the line to the pending frame, if it is more of that. */
bool dump_continue_frame(struct reader *reader, struct span line, size_t indent);

bool ends_in_dangling_word(struct span text);
