/* The formats that are read as numbered frames, and how each is recognised. */
#include "readers/formats.h"
#include "readers/stacks/dump.h"
#include "readers/stacks/notices.h"

static bool open_dump(struct reader *reader, enum dialect dialect) {
    struct stack_dump *dump = reader->state;
    dump->dialect = dialect;
    dump->pid = dump->selected_tid = UNKNOWN;
    return true;
}

static enum score score(struct span line, enum dialect dialect) {
    struct parsed_frame frame;
    struct thread_header header;
    uint64_t level = 0;
    console_take_pager(&line);
    span_take_blanks(&line);
    console_take_prompt(&line);
    if (frame_take_level(&line, &level)) {
        frame_parse(span_first(line, frame_length(line, level)), &frame);
        if (frame.form == FRAME_NONE || frame.dialect != dialect)
            return SCORE_NONE;
        bool is_telling =
            frame.form == FRAME_WHOLE || (frame.has_arguments && frame.text.has_address);
        return is_telling ? SCORE_CERTAIN : frame.text.has_address ? SCORE_EVIDENT : SCORE_CLEAR;
    }
    if (notice_thread_header(line, &header))
        return header.dialect == dialect && !header.is_cut && !header.may_be_listing ? SCORE_CERTAIN
                                                                                     : SCORE_NONE;
    return dialect == DIALECT_GDB ? transcript_score(line) : SCORE_NONE;
}

#define DIALECT_FORMAT(id, dialect, format_name, format_description, ...)                          \
    static bool open_##id(struct reader *reader) {                                                 \
        return open_dump(reader, dialect);                                                         \
    }                                                                                              \
    static enum score score_##id(struct span line) {                                               \
        return score(line, dialect);                                                               \
    }                                                                                              \
    const struct reader_format id##_reader = {                                                     \
        .name = (format_name),                                                                     \
        .description = (format_description),                                                       \
        .state_size = sizeof(struct stack_dump),                                                   \
        .score = score_##id,                                                                       \
        .marks = (const char *const[]){"#", __VA_ARGS__, NULL},                                    \
        .open = open_##id,                                                                         \
        .digest = dump_digest_line,                                                                \
        .line = dump_take_line,                                                                    \
        .end = dump_end,                                                                           \
        .release = dump_release,                                                                   \
    }

DIALECT_FORMAT(gdb, DIALECT_GDB, "gdb", "GDB, cuda-gdb or gfortran backtraces, and stepping",
               "Thread ", "THREAD ", "=> 0x", "Focus ", "Program ");
DIALECT_FORMAT(eu_stack, DIALECT_EU_STACK, "eu-stack", "eu-stack output", "TID ");
DIALECT_FORMAT(coredump, DIALECT_COREDUMP, "coredump", "systemd-coredump's stack traces",
               "Stack trace");
DIALECT_FORMAT(lldb, DIALECT_LLDB, "lldb", "lldb backtraces", NULL);
DIALECT_FORMAT(sanitizer, DIALECT_SANITIZER, "sanitizer", "a sanitizer's report", NULL);
DIALECT_FORMAT(tombstone, DIALECT_TOMBSTONE, "tombstone", "Android crash dump", ">>> ");
