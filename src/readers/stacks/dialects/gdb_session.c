#include "readers/stacks/dialects/gdb_session.h"

#include <ctype.h>

#include "readers/stacks/signals.h"

/* What `bt full` adds. */
static bool is_local(struct span line) {
    size_t length = 0;
    while (length < line.size && (is_letter(line.data[length]) || is_digit(line.data[length]) ||
                                  line.data[length] == '_'))
        length++;
    return span_starts(span_after(line, length), " = ") || span_is(line, "No locals.") ||
           span_is(line, "No symbol table info available.");
}

/* "0x4005d0 in main () at a.c:9", which GDB prints when the program stops. */
static bool is_stop_line(struct span line) {
    uint64_t address = 0;
    return span_take_address(&line, &address) && span_starts(line, " in ") &&
           span_contains(line, " (") && !span_contains(line, "#");
}

/* "12<TAB>code". A backtrace has none, so the frame before it was shown by itself. */
static bool take_source_line(struct stack_dump *dump, struct span line) {
    const struct numbered_frame *frame = VECTOR_LAST(&dump->stack.frames);
    uint64_t number = 0;
    span_take(&line, "warning: ");
    if (!span_take_decimal(&line, &number) || !line.size || !is_blank(line.data[0]))
        return false;
    if (dump->stack.frames.count == 1 && !dump->introduction.header_line && frame && frame->frame &&
        number == frame->frame->line)
        dump->stack.is_shown = true;
    return line.data[0] == '\t' && !span_contains(line, "#"); /* or a frame behind a line number */
}

static bool take_failure(struct reader *reader, struct span line) {
    static const char *const cuts[] = {"Backtrace stopped",
                                       "(More stack frames follow",
                                       "Cannot access memory at address",
                                       "Previous frame i",
                                       "Dwarf Error",
                                       NULL};
    static const char *const failures[] = {"Couldn't get registers",
                                           "Unable to fetch general register",
                                           "Could not fetch register",
                                           "Selected thread is running",
                                           "Target is executing",
                                           "No stack.",
                                           NULL};
    struct stack_dump *dump = reader->state;
    if (span_starts_any(line, cuts) || span_is(line, "Quit")) { /* the pager's answer to "q" */
        dump->stack.is_partial = true;
    } else if (span_starts_any(line, failures)) {
        dump->follows_missing_stack &= !span_is(line, "No stack.");
        dump_miss_stack(reader);
    } else {
        return false;
    }
    return true;
}

/* GDB tells of a stop and of the switch to its thread on two lines, in either order. */
static bool was_just_selected(const struct reader *reader) {
    const struct selection *selection = &((const struct stack_dump *)reader->state)->selection;
    return selection->line && reader->lines.number - selection->line <= 2;
}

/* `Thread 2 "name" `, before "received signal" or "hit Breakpoint". */
static struct target_id stopped_thread(struct span line) {
    struct target_id id = NO_TARGET_ID;
    if (span_take(&line, "Thread ") && console_take_number(&line, &id.number))
        id.name = console_target_id(line).name;
    return id;
}

static void stop_in(struct reader *reader, struct target_id thread) {
    struct stack_dump *dump = reader->state;
    dump_end_stack(reader);
    dump->held.stop++;
    if (transcript_focus(&dump->transcript).size)
        return;
    if (was_just_selected(reader) || thread.number == dump->selection.id.number)
        dump_identify(reader, thread);
    dump_select(reader, thread.number == UNKNOWN || thread.number == dump->selection.id.number
                            ? dump->selection.id
                            : thread);
}

static void add_signal(struct reader *reader, struct span name, bool is_fatal) {
    struct stack_dump *dump = reader->state;
    struct detail signal = {.type = TRACEMILL_SIGNAL,
                            .signal = tables_string(reader->tables, name)};
    transcript_end_steps(&dump->transcript, reader);
    held_add(&dump->held, reader, &signal, &dump->selection.id,
             (struct held_event){.kind = is_fatal ? HELD_FATAL_SIGNAL : HELD_SIGNAL,
                                 .selection = dump->selection.serial,
                                 .is_debuggers = true});
    dump->crash.is_known = is_fatal;
}

static bool take_stop(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    struct span name;
    struct span unused;
    if (console_signal(line, &name, &unused)) {
        if (!span_starts(name, "CUDA_") && !span_is(name, "SIGINT"))
            transcript_lose_focus(&dump->transcript, reader);
        stop_in(reader, stopped_thread(line));
        if (!span_is(name, "SIGINT")) /* how a sampler stops the program */
            add_signal(reader, name,
                       crash_signal_in(name).size || span_starts(name, "CUDA_EXCEPTION") ||
                           span_starts(name, "EXC_BAD"));
    } else if (span_take(&line, "Program terminated with signal ")) {
        name = span_contains(line, "breakpoint trap") ? span_of("SIGTRAP") : crash_signal_in(line);
        dump_end_stack(reader);
        if (name.size && !dump->crash.is_known)
            add_signal(reader, name, true);
        dump->announcement = ANNOUNCED_FRAME;
    } else if (span_starts(line, "Thread ") && span_contains(line, " hit ")) {
        stop_in(reader, stopped_thread(line));
    } else if (span_is(line, "Continuing.")) {
        stop_in(reader, (struct target_id)NO_TARGET_ID);
        dump->selection.line = 0;
    } else {
        return false;
    }
    return true;
}

/* A stop that names no thread was taken for the selected one's, and may be another's. */
static void switch_to(struct reader *reader, struct target_id thread) {
    struct stack_dump *dump = reader->state;
    const struct held_event *latest = VECTOR_LAST(&dump->held.events);
    bool follows_stop =
        was_just_selected(reader) && thread.number == UNKNOWN &&
        !(latest && latest->kind < HELD_SIGNAL && latest->selection == dump->selection.serial);
    if (follows_stop && dump->selection.id.tid != UNKNOWN)
        dump->selection.id = (struct target_id)NO_TARGET_ID;
    if (follows_stop)
        dump_identify(reader, thread);
    else
        dump_select(reader, thread);
}

static bool take_selection(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    struct target_id thread = NO_TARGET_ID;
    if (span_take(&line, "[Current thread is ") && console_numbered_thread(line, &thread)) {
        dump->stack.is_shown |=
            dump->stack.frames.count == 1 && dump->announcement == ANNOUNCED_FRAME;
        dump_identify(reader, thread);
        return true;
    }
    if (!span_take(&line, "[Switching to "))
        return false;
    dump_end_stack(reader);
    transcript_lose_focus(&dump->transcript, reader);
    span_split(line, "]", &line, &reader->rest_of_line); /* older versions go on with the frame */
    bool is_asked = span_take(&line, "thread ") && console_numbered_thread(line, &thread);
    switch_to(reader, is_asked ? thread : console_target_id(line));
    dump->stack.is_shown = is_asked;
    return true;
}

/* KDE's crash handler and ESP-IDF's tool run GDB, and add lines. gfortran only prints alike. */
static bool take_handlers_line(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    if (span_is(line, "[KCrash Handler]") || span_is(line, "[KCrash handler]")) {
        if (dump->stack.frames.count)
            dump_end_stack(reader);
        dump->stack.may_start_late = true;
        dump_announce_crash(reader, &gdb_dialect, buffer_span(&dump->crash.signal));
    } else if (span_is(line, "Backtrace for this error:")) {
        dump_introduce_thread(reader, &gdb_dialect, &(struct target_id)NO_TARGET_ID);
        const struct held_event *latest = VECTOR_LAST(&dump->held.events);
        bool has_crashed = latest && latest->kind == HELD_FATAL_SIGNAL;
        dump->held.stop++;
        dump->introduction.flags = has_crashed ? DETAIL_CRASHED : 0;
    } else if (span_is(line, "Error termination. Backtrace:")) {
        dump_introduce_thread(reader, &gdb_dialect, &(struct target_id)NO_TARGET_ID);
        dump->held.stop++;
        dump->introduction.flags = DETAIL_CRASHED;
    } else if (span_starts(line, "Application: ") && span_split(line, "signal: ", NULL, &line)) {
        buffer_set(&dump->crash.signal, crash_signal_in(line));
    } else if (span_starts(line, "=") && span_contains(line, " CURRENT THREAD STACK ")) {
        dump_end_stack(reader);
        dump->announcement = ANNOUNCED_REPEAT;
    } else {
        return false;
    }
    return true;
}

static bool take_transcript(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    if (transcript_ends_stack(line))
        dump_end_stack(reader);
    bool parts_sessions = console_parts_sessions(line);
    if (parts_sessions)
        dump_end_session(reader);
    if (span_starts(line, "Core was generated by "))
        dump->announcement = ANNOUNCED_FRAME;
    bool is_taken = transcript_take_line(&dump->transcript, reader, line);
    struct target_id focus = NO_TARGET_ID;
    focus.name = transcript_focus(&dump->transcript);
    if (is_taken && (span_starts(line, "[") || span_starts(line, "Focus ")))
        dump_select(reader, focus);
    return is_taken || parts_sessions;
}

bool gdb_take_notice(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    if (is_local(line))
        return true;
    if (span_starts(line, "[New ") || span_starts(line, "[Thread "))
        return span_ends(line, "]");
    if (span_starts(line, "Using host libthread_db "))
        return true;
    if (span_starts(line, "[Inferior "))
        return take_transcript(reader, line);
    if (dump->introduction.needs_stack && !dump->stack.frames.count &&
        dump->introduction.dialect == &gdb_dialect && transcript_shows_state(line))
        dump->introduction.needs_stack = false;
    /* A short way for the many registers and source lines: no notice starts as they do. */
    if ((islower((uint8_t)line.data[0]) || is_digit(line.data[0])) &&
        !span_starts(line, "process "))
        return take_source_line(dump, line) ||
               transcript_take_row(&dump->transcript, reader, line) || is_stop_line(line);
    if (take_failure(reader, line) || take_selection(reader, line) ||
        take_handlers_line(reader, line))
        return true;
    bool is_stop = take_stop(reader, line);
    return take_transcript(reader, line) || is_stop;
}
