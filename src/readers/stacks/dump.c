/* Dumps of numbered frames, line by line: whose stack each is, and where it ends. */
#include "readers/stacks/dump.h"

#include <inttypes.h>

#include "readers/stacks/notices.h"

enum { COREDUMP_DEPTH_LIMIT = 64, MOST_ASIDES = 1 << 16 };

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

void dump_settle_asides(struct reader *reader) {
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

/* Any other number may yet turn out to start a sentence, which ends no backtrace. */
static bool starts_stack(const struct open_stack *stack, uint64_t level, size_t indent) {
    return !open_stack_takes(stack, level, indent) &&
           (!level || (stack->frames.items->level && !stack->may_start_late));
}

static bool pause_between_stacks(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    if (dump->stack.frames.count || dump->header_line)
        return false;
    if (dump->asides.pending.count >= MOST_ASIDES)
        dump_settle_asides(reader);
    if (!sample_pause(&dump->sample, reader))
        return false;
    dump_settle_asides(reader);
    mappings_bind(&dump->transcript.mappings, reader);
    dump->sample.round_start = dump->transcript.mappings.first_unbound = dump->asides.first_event =
        0;
    return true;
}

size_t dump_digest_line(struct span line, void *digest) {
    struct frame_line *frame = digest;
    size_t indent = span_take_blanks(&line);
    return frame_line_parse(line, indent, frame) ? sizeof *frame : sizeof frame->is_frame;
}

static bool take_frame(struct reader *reader, const struct frame_line *frame) {
    struct stack_dump *dump = reader->state;
    if (starts_stack(&dump->stack, frame->level, frame->indent))
        dump_end_stack(reader);
    return pause_between_stacks(reader) || dump_start_frame(reader, frame);
}

bool dump_take_line(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    const struct frame_line *digested = reader->digest;
    if (digested->is_frame)
        return dump_end_frame(reader, false) && take_frame(reader, digested);
    console_take_pager(&line);
    size_t indent = span_take_blanks(&line);
    if (!line.size)
        return true;
    if (dump->pending.is_present && dump_frame_continues(&dump->pending, line, indent))
        return dump_continue_frame(reader, line, indent);
    if (!dump_end_frame(reader, span_starts(line, "Backtrace stopped")))
        return false;

    if (console_take_prompt(&line)) {
        dump_end_stack(reader);
        dump->announcement = notice_command_shows_frame(line) ? ANNOUNCED_FRAME : NOT_ANNOUNCED;
        dump->follows_missing_stack = false;
    }
    struct frame_line frame;
    if (frame_line_parse(line, indent, &frame))
        return take_frame(reader, &frame);
    struct thread_header header;
    bool is_header = notice_thread_header(line, &header);
    if (is_header)
        dump_end_stack(reader);
    if (pause_between_stacks(reader))
        return true;
    return is_header ? take_header(reader, &header) : dump_take_other_line(reader, line);
}

bool dump_end(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    if (!dump_end_frame(reader, false))
        return false;
    dump_end_stack(reader);
    dump_settle_asides(reader);
    transcript_end(&dump->transcript, reader);
    return true;
}

void dump_release(void *state) {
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
