/* Texts of stacks in any dialect, line by line. */
#include "readers/stacks/dump.h"

bool dump_open(struct reader *reader, const struct dialect *assumed) {
    struct stack_dump *dump = reader->state;
    dump->dialects = dialect_list_all();
    dump->dialect = assumed;
    dump_select(reader, (struct target_id)NO_TARGET_ID);
    return true;
}

/* Leaves nothing that points into the batch. */
static void finish_batch(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    held_settle(&dump->held, reader);
    mappings_bind(&dump->transcript.mappings, reader);
    held_remove_dropped(reader->batch);
    dump->is_in_batch = false;
}

/* Another format's events may be in it already. */
static void enter_batch(struct stack_dump *dump, const struct batch *batch) {
    dump->sample.round_start = dump->transcript.mappings.first_unbound = batch->events.count;
    dump->is_in_batch = true;
}

bool dump_pause(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    if (dump->stack.frames.count || dump->introduction.header_line ||
        !sample_pause(&dump->sample, reader))
        return false;
    finish_batch(reader);
    return true;
}

size_t dump_digest_line(struct span line, void *digest) {
    struct frame_line *frame = digest;
    size_t indent = span_take_blanks(&line);
    return frame_line_parse(line, indent, frame) ? sizeof *frame : sizeof frame->is_frame;
}

/* Any other number may yet turn out to start a sentence, which ends no backtrace. */
static bool starts_stack(const struct open_stack *stack, uint64_t level, size_t indent) {
    return !open_stack_takes(stack, level, indent) &&
           (!level || (stack->frames.items->level && !stack->may_start_late));
}

/* Google Play's console gives every frame the number 0. */
static bool repeats_level_zero(const struct stack_dump *dump, const struct frame_line *frame) {
    const struct open_stack *stack = &dump->stack;
    return !frame->level && dump->dialect->is_androids && !dump->stray_line && !dump->blank_lines &&
           (stack->is_all_zeros || (stack->frames.count == 1 && !stack->highest_level)) &&
           span_starts(frame->text, "pc ");
}

static bool take_frame(struct reader *reader, const struct frame_line *frame) {
    struct stack_dump *dump = reader->state;
    struct introduction *introduction = &dump->introduction;
    struct frame_line renumbered;
    if (repeats_level_zero(dump, frame)) {
        renumbered = *frame;
        renumbered.level = open_stack_next_level(&dump->stack);
        frame = &renumbered;
        dump->stack.is_all_zeros = true;
    }
    if (introduction->is_listing && introduction->dialect->shows_each_thread && !frame->level) {
        introduction->is_listing = false; /* it was a header, which older versions print alike */
        open_stack_clear(&dump->stack);
    }
    if (introduction->is_listing || starts_stack(&dump->stack, frame->level, frame->indent))
        dump_end_stack(reader);
    return dump_pause(reader) || dump_start_frame(reader, frame);
}

bool dump_take_line(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    const struct frame_line *digested = reader->digest;
    if (!dump->is_in_batch)
        enter_batch(dump, reader->batch);
    if (dump->stray_line == reader->lines.number) /* it comes again, without its prefix */
        dump->stray_line = 0;
    if (digested->is_frame)
        return dump_end_frame(reader, false) && take_frame(reader, digested);
    console_take_pager(&line);
    size_t indent = span_take_blanks(&line);
    if (!line.size) {
        dump->blank_lines++;
        return true;
    }
    if (dump->pending.is_present && dump_continue_frame(reader, line, indent))
        return dump->pending.parsed.form != FRAME_WHOLE || dump->pending.dialect->take_row ||
               dump_end_frame(reader, false);
    if (!dump_end_frame(reader, span_starts(line, "Backtrace stopped")))
        return false;

    if (console_take_prompt(&line))
        dump_take_command(reader, line);
    if (!line.size)
        return reader_pass(reader);
    struct frame_line frame;
    if (frame_line_parse(line, indent, &frame))
        return take_frame(reader, &frame);
    struct thread_header header;
    const struct dialect *dialect = dialect_find_header(dump->dialects, line, &header);
    if (dialect && header.is_cut && dialect != dump->dialect)
        dialect = NULL;
    if (dialect && dump->introduction.is_preface &&
        dump->introduction.thread.tid == header.id.tid) {
        header.id.name = dump->introduction.thread.name;
        return dump_take_header(reader, dialect, &header);
    }
    if (dialect)
        dump_end_stack(reader);
    if (dump_pause(reader))
        return true;
    return dialect ? dump_take_header(reader, dialect, &header)
                   : dump_take_other_line(reader, line, indent);
}

bool dump_suspend(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    if (!dump_end_frame(reader, false))
        return false;
    dump_end_stack(reader);
    transcript_end_steps(&dump->transcript, reader);
    finish_batch(reader);
    dump->crash.is_due = false;
    return true;
}

void dump_release(void *state) {
    struct stack_dump *dump = state;
    VECTOR_FREE(&dump->stack.frames);
    buffer_free(&dump->pending.text);
    buffer_free(&dump->pending.position);
    buffer_free(&dump->pending.image);
    buffer_free(&dump->crash.signal);
    buffer_free(&dump->selection.name);
    pool_free(&dump->process.build_ids);
    memo_free(&dump->process.build_id_of);
    cache_free(&dump->known_lines);
    sample_builder_free(&dump->sample);
    held_free(&dump->held);
    transcript_free(&dump->transcript);
}
