/* Where stacks start and end, and whose they are. */
#include "readers/stacks/dump.h"

static enum held_kind kind_of_stack(const struct stack_dump *dump) {
    const struct open_stack *stack = &dump->stack;
    bool is_alone = stack->frames.count == 1 && !stack->is_partial;
    if (dump->introduction.is_listing || dump->introduction.is_repeat)
        return HELD_LISTED;
    if (!dump->dialect->is_debugger)
        return HELD_BACKTRACE;
    if (stack->is_shown || dump->announcement == ANNOUNCED_REPEAT ||
        (is_alone && dump->announcement == ANNOUNCED_FRAME))
        return HELD_SHOWN;
    return is_alone && !dump->introduction.header_line ? HELD_LONE_FRAME : HELD_BACKTRACE;
}

static bool is_partial(const struct stack_dump *dump, const struct held_event *sample) {
    const struct open_stack *stack = &dump->stack;
    return stack->is_partial || stack->lacks_start || sample->level ||
           dump->introduction.is_listing ||
           (sample->kind == HELD_SHOWN && dump->announcement != ANNOUNCED_REPEAT) ||
           stack->frames.count == dump->dialect->depth_limit;
}

static struct target_id thread_of_stack(const struct stack_dump *dump) {
    return dump->introduction.header_line ? dump->introduction.thread
           : dump->dialect->is_debugger   ? dump->selection.id
                                          : (struct target_id)NO_TARGET_ID;
}

static bool crash_fits_stack(const struct stack_dump *dump) {
    const struct dialect *due = dump->crash.dialect;
    bool is_alone = !dump->introduction.header_line && !dump->process.dialect;
    return !due || due == dump->dialect || due == dump->introduction.dialect ||
           (is_alone && due->is_of_backtrace && dump->dialect->is_of_backtrace);
}

void dump_start_stack(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    struct announced_crash *crash = &dump->crash;
    bool is_due = crash->is_due && crash_fits_stack(dump);
    crash->is_due = false;
    if (!is_due)
        return;
    struct target_id thread = thread_of_stack(dump);
    bool is_known = crash->is_known && crash->stop == dump->held.stop && thread.number != UNKNOWN &&
                    crash->number == thread.number;
    struct detail signal = {.type = TRACEMILL_SIGNAL,
                            .signal = tables_string(reader->tables, buffer_span(&crash->signal))};
    if (signal.signal && !is_known)
        held_add(
            &dump->held, reader, &signal, &thread,
            (struct held_event){.kind = HELD_SIGNAL, .is_debuggers = dump->dialect->is_debugger});
    *crash = (struct announced_crash){.signal = crash->signal,
                                      .is_known = true,
                                      .stop = dump->held.stop,
                                      .number = thread.number};
    crash->signal.size = 0;
    dump->introduction.flags |= DETAIL_CRASHED;
}

static void add_sample(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    const struct introduction *introduction = &dump->introduction;
    const struct numbered_frame *first = dump->stack.frames.items;
    struct held_event held = {.level = dump->stack.may_start_late ? 0 : first->level,
                              .line = first->line,
                              .kind = kind_of_stack(dump),
                              .is_debuggers = dump->dialect->is_debugger};
    struct target_id thread = thread_of_stack(dump);
    if (held.is_debuggers && !introduction->header_line)
        held.selection = dump->selection.serial;
    struct detail sample = {.flags = introduction->flags};
    if (introduction->wait.kind)
        detail_set_wait(&sample, introduction->wait.kind, introduction->wait.object,
                        introduction->wait.holder);
    sample.stack = open_stack_intern(&dump->stack, reader->tables);
    sample.flags |= is_partial(dump, &held) ? DETAIL_PARTIAL : 0;
    held_add(&dump->held, reader, &sample, &thread, held);
}

static void miss_thread(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    const struct target_id *id = &dump->introduction.thread;
    struct thread thread = {.pid = id->pid,
                            .tid = id->tid != UNKNOWN ? id->tid : target_id_number(id)};
    dump_start_stack(reader);
    reader_miss_sample(reader, dump->introduction.header_line, &thread, "the thread has no stack");
    dump->follows_missing_stack = true;
}

void dump_end_stack(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    struct open_stack *stack = &dump->stack;
    if (stack->frames.count) {
        bool has_full_frames = stack->has_full_frames;
        stack->has_full_frames |= dump->style.had_full_frames && stack->frames.count == 1;
        dump->style.had_full_frames = has_full_frames;
        open_stack_check(stack, reader, dump->dialect->skips_levels);
        add_sample(reader);
        dump->follows_missing_stack = false;
        if (!dump->dialect->shows_each_thread)
            dump->announcement = NOT_ANNOUNCED;
    } else if (dump->introduction.needs_stack) {
        miss_thread(reader);
    } else if (!dump->introduction.dialect && !stack->is_partial && !stack->is_shown &&
               !stack->may_start_late) {
        return;
    }
    open_stack_clear(stack);
    dump->introduction = (struct introduction){0};
}

void dump_introduce(struct reader *reader, const struct dialect *dialect) {
    struct stack_dump *dump = reader->state;
    dump_end_stack(reader);
    dump->introduction.dialect = dialect;
    dump->stray_line = 0;
}

void dump_introduce_thread(struct reader *reader, const struct dialect *dialect,
                           const struct target_id *thread) {
    struct stack_dump *dump = reader->state;
    struct introduction *introduction = &dump->introduction;
    dump_introduce(reader, dialect);
    introduction->header_line = reader->lines.number;
    introduction->wait.holder = UNKNOWN;
    introduction->thread = *thread;
    introduction->thread.name = pool_span(tables_string(reader->tables, thread->name));
    const struct dialect *owner = dump->process.dialect;
    if (thread->pid == UNKNOWN &&
        (owner == dialect || (owner && owner->is_androids && dialect->is_androids)))
        introduction->thread.pid = dump->process.pid;
}

/* Some debuggers give each thread of a core the signal. The first, or the selected one, took it. */
static bool is_first_to_crash(const struct stack_dump *dump, const struct thread_header *header) {
    const struct announced_crash *crash = &dump->crash;
    return header->is_selected || !crash->is_known || crash->stop != dump->held.stop ||
           crash->number == header->id.number;
}

bool dump_take_header(struct reader *reader, const struct dialect *dialect,
                      const struct thread_header *header) {
    struct stack_dump *dump = reader->state;
    struct introduction *introduction = &dump->introduction;
    if (header->is_cut) {
        reader_report(reader, at_bad_line(reader), "a thread's header is cut short");
        return true;
    }
    if (dialect->is_debugger && dump->dialect->is_debugger && dialect != dump->dialect &&
        dump->held.events.count) {
        enum announcement announcement = dump->announcement;
        dump_end_session(reader);
        dump->announcement = announcement;
    }
    dump_introduce_thread(reader, dialect, &header->id);
    introduction->flags = header->state;
    introduction->wait = (struct wait){.holder = header->holder, .kind = header->wait};
    introduction->needs_stack =
        !header->may_lack_stack && (!header->is_common || dialect == dump->dialect);
    introduction->is_repeat = header->is_repeat;
    introduction->is_preface = header->is_preface;
    reader->rest_of_line = header->rest;
    if (header->is_selected && dialect->shows_each_thread)
        dump_select(reader, introduction->thread);
    else if (header->is_selected)
        dump_identify(reader, introduction->thread);
    if (header->has_crashed && is_first_to_crash(dump, header))
        dump_announce_crash(reader, dialect,
                            header->signal.size ? header->signal
                                                : buffer_span(&dump->crash.signal));
    if (!dialect->shows_each_thread)
        dump->announcement = NOT_ANNOUNCED;
    introduction->is_listing = header->listed_frame.size;
    return !introduction->is_listing ||
           dump_start_frame(reader, &(struct frame_line){.text = header->listed_frame});
}

void dump_announce_crash(struct reader *reader, const struct dialect *dialect, struct span signal) {
    struct stack_dump *dump = reader->state;
    if (signal.data != dump->crash.signal.data)
        buffer_set(&dump->crash.signal, signal);
    dump->crash.dialect = dialect;
    dump->crash.is_due = true;
}

void dump_start_process(struct reader *reader, const struct dialect *dialect, uint64_t pid) {
    struct stack_dump *dump = reader->state;
    dump_end_stack(reader);
    dump->held.stop++;
    dump->process.dialect = dialect;
    dump->process.pid = pid;
    pool_free(&dump->process.build_ids);
    memo_clear(&dump->process.build_id_of);
}

static void set_selected(struct reader *reader, struct target_id thread) {
    struct stack_dump *dump = reader->state;
    struct selection *selection = &dump->selection;
    if (thread.tid != UNKNOWN || thread.number != UNKNOWN)
        held_learn_thread(&dump->held, reader->batch, &thread);
    if (thread.name.data != selection->name.data)
        buffer_set(&selection->name, thread.name);
    selection->id = thread;
    selection->id.name = span_first(buffer_span(&selection->name), thread.name.size);
    selection->line = reader->lines.number;
}

void dump_select(struct reader *reader, struct target_id thread) {
    ((struct stack_dump *)reader->state)->selection.serial++;
    set_selected(reader, thread);
}

void dump_identify(struct reader *reader, struct target_id thread) {
    struct stack_dump *dump = reader->state;
    const struct target_id *known = &dump->selection.id;
    bool is_another =
        (known->tid != UNKNOWN && thread.tid != UNKNOWN && known->tid != thread.tid) ||
        (known->number != UNKNOWN && thread.number != UNKNOWN && known->number != thread.number);
    if (is_another) {
        dump_select(reader, thread);
        return;
    }
    set_selected(reader,
                 (struct target_id){MIN(known->pid, thread.pid), MIN(known->tid, thread.tid),
                                    thread.name.size ? thread.name : known->name,
                                    MIN(known->number, thread.number)});
    held_identify(&dump->held, reader, dump->selection.serial, known);
}

void dump_end_session(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    dump_end_stack(reader);
    held_end_session(&dump->held, reader);
    mappings_end_session(&dump->transcript.mappings, reader);
    dump_select(reader, (struct target_id)NO_TARGET_ID);
    dump->announcement = NOT_ANNOUNCED;
    dump->follows_missing_stack = dump->crash.is_known = false;
}
