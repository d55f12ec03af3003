/* Dumps of numbered frames, line by line: whose stack each is, and where it ends. */
#include "readers/stacks/dump.h"

#include <ctype.h>
#include <inttypes.h>

#include "readers/formats.h"
#include "readers/stacks/notices.h"

enum { COREDUMP_DEPTH_LIMIT = 64 };

static void add_stack(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    const struct open_stack *stack = &dump->stack;
    const struct numbered_frame *first = stack->frames.items;
    struct detail sample = {.thread = dump->header_line
                                          ? dump->sample.thread
                                          : transcript_focus(&dump->transcript, reader->tables),
                            .stack = open_stack_intern(stack, reader->tables)};
    bool is_alone = stack->frames.count == 1 && !stack->is_partial;
    bool is_shown_frame = is_alone && (stack->is_shown || dump->announcement == ANNOUNCED_FRAME);
    struct aside aside = {.stack = sample.stack,
                          .level = stack->may_start_late ? 0 : first->level,
                          .line = first->line,
                          .tid = dump->header_line && sample.thread ? sample.thread->tid
                                                                    : dump->selected_tid,
                          .event = reader->batch->events.count,
                          .is_announced = is_shown_frame || stack->is_shown ||
                                          dump->announcement == ANNOUNCED_REPEAT};
    if (stack->is_partial || is_shown_frame ||
        (dump->dialect == DIALECT_COREDUMP && stack->frames.count == COREDUMP_DEPTH_LIMIT))
        sample.flags = DETAIL_PARTIAL;
    if (aside.level && (dump->header_line || !is_alone) && !aside.is_announced) {
        reader_report(reader, at_line(FINDING_CORRUPT, first->line),
                      "expected frame #0, found #%" PRIu64 "; the stack is dropped", first->level);
        return;
    }
    if (!aside.level)
        batch_add(reader->batch, &sample, UNKNOWN);
    bool is_added = aside.level || aside.event < reader->batch->events.count;
    if (is_added && (aside.level || aside.is_announced ||
                     (is_alone && !dump->header_line && dump->dialect == DIALECT_GDB)))
        VECTOR_PUSH(&dump->asides.pending, aside);
}

void dump_end_stack(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    struct open_stack *stack = &dump->stack;
    if (stack->frames.count) {
        bool has_full_frames = stack->has_full_frames;
        stack->has_full_frames |= dump->had_full_frames && stack->frames.count == 1;
        dump->had_full_frames = has_full_frames;
        open_stack_check(stack, reader);
        add_stack(reader);
        dump->follows_missing_stack = false;
        if (dump->dialect != DIALECT_LLDB) /* which shows a frame for each thread that stopped */
            dump->announcement = NOT_ANNOUNCED;
    } else if (dump->header_line && dump->header_needs_stack) {
        reader_miss_sample(reader, dump->header_line, dump->sample.thread,
                           "the thread has no stack");
        dump->follows_missing_stack = true;
    }
    open_stack_clear(stack);
    dump->header_line = 0;
    dump->sample.thread = NULL;
}

static void settle_asides(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    size_t *marks[] = {&dump->sample.round_start, &dump->transcript.mappings.first_unbound};
    asides_settle(&dump->asides, reader, marks);
}

static bool take_header(struct reader *reader, const struct thread_header *header) {
    struct stack_dump *dump = reader->state;
    if (header->dialect != dump->dialect)
        return reader_pass(reader);
    if (header->is_cut) {
        reader_report(reader, at_bad_line(reader), "a thread's header is cut short");
        return true;
    }
    struct thread thread = {header->id.pid != UNKNOWN ? header->id.pid : dump->pid, header->id.tid,
                            NULL, tables_string(reader->tables, header->id.name)};
    dump->sample.thread = tables_thread(reader->tables, &thread);
    dump->header_line = reader->lines.number;
    reader->rest_of_line = header->rest;
    dump->header_needs_stack = !header->may_be_listing;
    if (dump->dialect != DIALECT_LLDB)
        dump->announcement = NOT_ANNOUNCED;
    return true;
}

/* One failure may print several messages, and has a finding already if it had a header. */
static void miss_stack(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    bool has_empty_header = dump->header_line && !dump->stack.frames.count;
    dump_end_stack(reader);
    if (!has_empty_header && !dump->follows_missing_stack)
        reader_miss_sample(reader, reader->lines.number, NULL, "the stack could not be read");
    dump->follows_missing_stack = true;
}

static bool take_stack_notice(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    struct thread failed = {.pid = dump->pid};
    if (notice_cuts_stack(line)) {
        dump->stack.is_partial = true;
    } else if (span_is(line, "[KCrash Handler]") || span_is(line, "[KCrash handler]")) {
        if (dump->stack.frames.count)
            dump_end_stack(reader);
        dump->stack.may_start_late = true;
    } else if (notice_lacks_stack(line)) {
        dump->follows_missing_stack &= !span_is(line, "No stack.") && !span_ends(line, "stack>");
        miss_stack(reader);
    } else if (dump->dialect == DIALECT_EU_STACK && notice_unwinding_error(line, &failed.tid)) {
        if (dump->sample.thread && dump->sample.thread->tid == failed.tid)
            dump->stack.is_partial = true;
        else if (!span_contains(line, " at 0x") && !span_contains(line, "max number"))
            reader_miss_sample(reader, reader->lines.number, &failed,
                               "eu-stack could not read the thread");
    } else {
        return false;
    }
    return true;
}

static void take_announcement(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    struct target_id selected;
    if (span_take(&line, "[Switching to thread ") && console_numbered_thread(line, &selected)) {
        dump->selected_tid = selected.tid;
        dump->stack.is_shown = true;
    } else if (span_starts(line, "[Current thread is ")) {
        dump->stack.is_shown |=
            dump->stack.frames.count == 1 && dump->announcement == ANNOUNCED_FRAME;
    } else if (span_starts(line, "[Switching to ")) {
        dump->selected_tid = UNKNOWN;
    } else if (span_starts(line, "Core was generated by ") ||
               span_starts(line, "Program terminated with signal ") ||
               span_starts(line, "Core file ") ||
               (span_starts(line, "Process ") && span_ends(line, " stopped"))) {
        dump->announcement = ANNOUNCED_FRAME;
    } else if (span_starts(line, "=") && span_contains(line, " CURRENT THREAD STACK ")) {
        dump_end_stack(reader);
        dump->announcement = ANNOUNCED_REPEAT;
    }
}

/* After `up`, GDB prints the source line. */
static void take_source_line(struct stack_dump *dump, struct span line) {
    const struct numbered_frame *frame = VECTOR_LAST(&dump->stack.frames);
    uint64_t number = 0;
    span_take(&line, "warning: ");
    if (dump->stack.frames.count == 1 && !dump->header_line && frame && frame->frame &&
        span_take_decimal(&line, &number) && number == frame->frame->line &&
        span_take_blanks(&line) && (frame->level || dump->announcement == ANNOUNCED_FRAME))
        dump->stack.is_shown = true;
}

static bool take_process_notice(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    struct span module;
    struct span build_id;
    uint64_t time_ns = 0;
    if (sample_parse_stamp(line, &time_ns)) {
        dump_end_stack(reader);
        settle_asides(reader);
        sample_stamp_round(&dump->sample, reader, time_ns);
        dump->follows_missing_stack = false;
    } else if (dump->dialect != DIALECT_GDB && notice_process(line, &dump->pid)) {
        dump_end_stack(reader);
        pool_free(&dump->build_ids);
        memo_clear(&dump->build_id_of);
    } else if (notice_build_id(line, &module, &build_id) &&
               pool_count(&dump->build_ids) < MAX_SEGMENTS) {
        const char *name = pool_add_text(&dump->build_ids, span_base_name(module));
        const char **listed = name ? MEMO(&dump->build_id_of, const char *, name) : NULL;
        if (listed)
            *listed = pool_add_text(&dump->build_ids, build_id);
    } else {
        return false;
    }
    return true;
}

/* "12<TAB>code", perhaps behind an address. With a "#" in it, it may be a numbered listing of a
 * dump. */
static bool is_source_line(struct span line) {
    return is_digit(line.data[0]) && span_contains(line, "\t") && !span_contains(line, "#");
}

/* What `bt full` adds. */
static bool is_local(struct span line) {
    size_t length = 0;
    while (length < line.size && (is_letter(line.data[length]) || is_digit(line.data[length]) ||
                                  line.data[length] == '_'))
        length++;
    return span_starts(span_after(line, length), " = ") || span_is(line, "No locals.") ||
           span_is(line, "No symbol table info available.");
}

static bool take_other_line(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    if (is_local(line))
        return true;
    if (span_starts(line, "[New ") || span_starts(line, "[Thread "))
        return span_ends(line, "]") || reader_pass(reader);
    if (reader->lines.unterminated && (span_is(line, "#") || span_is(line, "frame #")))
        report_cut_frame(reader, open_stack_next_level(&dump->stack), reader->lines.number);
    take_source_line(dump, line);
    if (dump->header_line && !dump->stack.frames.count && transcript_shows_state(line))
        dump->header_needs_stack = false;
    /* Notices start otherwise. These are registers and source lines, of which there are
     * many. */
    if (dump->dialect == DIALECT_GDB && line.size &&
        (islower((uint8_t)line.data[0]) || is_digit(line.data[0])) &&
        !span_starts(line, "process "))
        return transcript_take_row(&dump->transcript, reader, line) ||
               (is_source_line(line) || reader_pass(reader));
    if (transcript_ends_stack(line))
        dump_end_stack(reader);
    if (console_parts_sessions(line)) {
        dump_end_stack(reader);
        settle_asides(reader);
        mappings_end_session(&dump->transcript.mappings, reader);
        dump->announcement = NOT_ANNOUNCED;
        dump->selected_tid = UNKNOWN;
        dump->follows_missing_stack = false;
    }
    bool is_taken =
        take_stack_notice(reader, line) || take_process_notice(reader, line) ||
        (dump->dialect == DIALECT_GDB && transcript_take_line(&dump->transcript, reader, line));
    take_announcement(reader, line);
    return is_taken || reader_pass(reader);
}

static bool pause_between_stacks(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    if (dump->stack.frames.count || dump->header_line || !sample_pause(&dump->sample, reader))
        return false;
    settle_asides(reader);
    mappings_bind(&dump->transcript.mappings, reader);
    dump->sample.round_start = dump->transcript.mappings.first_unbound = dump->asides.first_event =
        0;
    return true;
}

static bool take_line(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    console_take_pager(&line);
    size_t indent = span_take_blanks(&line);
    if (!line.size)
        return true;
    if (dump->pending.is_present && dump_frame_continues(&dump->pending, line, indent))
        return dump_continue_frame(reader, line);
    if (dump->pending.is_present && !dump_end_frame(reader, span_starts(line, "Backtrace stopped")))
        return false;

    struct thread_header header;
    uint64_t level = 0;
    bool prompted = console_take_prompt(&line);
    bool is_frame = frame_take_level(&line, &level);
    bool is_header = !is_frame && notice_thread_header(line, &header);
    if (prompted || is_header ||
        (is_frame && !level && !open_stack_takes(&dump->stack, level, indent)))
        dump_end_stack(reader);
    if (prompted) {
        dump->announcement = notice_command_shows_frame(line) ? ANNOUNCED_FRAME : NOT_ANNOUNCED;
        dump->follows_missing_stack = false;
    }
    if (pause_between_stacks(reader))
        return true;
    if (is_frame)
        return dump_start_frame(reader, level, line, indent);
    return is_header ? take_header(reader, &header) : take_other_line(reader, line);
}

static bool end(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    if (!dump_end_frame(reader, false))
        return false;
    dump_end_stack(reader);
    settle_asides(reader);
    transcript_end(&dump->transcript, reader);
    return true;
}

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
        return frame.form == FRAME_NONE || frame.dialect != dialect  ? SCORE_NONE
               : frame.text.has_address || frame.form == FRAME_WHOLE ? SCORE_CERTAIN
                                                                     : SCORE_CLEAR;
    }
    if (notice_thread_header(line, &header))
        return header.dialect == dialect && !header.is_cut && !header.may_be_listing ? SCORE_CERTAIN
                                                                                     : SCORE_NONE;
    return dialect == DIALECT_GDB ? transcript_score(line) : SCORE_NONE;
}

static void release(void *state) {
    struct stack_dump *dump = state;
    pool_free(&dump->build_ids);
    memo_free(&dump->build_id_of);
    sample_builder_free(&dump->sample);
    VECTOR_FREE(&dump->stack.frames);
    VECTOR_FREE(&dump->asides.pending);
    buffer_free(&dump->pending.text);
    buffer_free(&dump->pending.position);
    buffer_free(&dump->pending.image);
    cache_free(&dump->known_lines);
    transcript_free(&dump->transcript);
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
        .line = take_line,                                                                         \
        .end = end,                                                                                \
        .release = release,                                                                        \
    }

DIALECT_FORMAT(gdb, DIALECT_GDB, "gdb", "GDB, cuda-gdb or gfortran backtraces, and stepping",
               "Thread ", "THREAD ", "=> 0x", "Focus ", "Program ");
DIALECT_FORMAT(eu_stack, DIALECT_EU_STACK, "eu-stack", "eu-stack output", "TID ");
DIALECT_FORMAT(coredump, DIALECT_COREDUMP, "coredump", "systemd-coredump's stack traces",
               "Stack trace");
DIALECT_FORMAT(lldb, DIALECT_LLDB, "lldb", "lldb backtraces", NULL);
DIALECT_FORMAT(sanitizer, DIALECT_SANITIZER, "sanitizer", "a sanitizer's report", NULL);
DIALECT_FORMAT(tombstone, DIALECT_TOMBSTONE, "tombstone", "Android crash dump", ">>> ");
