/*
 * Thread dumps of the JVM and of Android's runtime, and the stacks of exceptions.
 *
 *     "carter" #13 prio=5 tid=0x7f11 nid=0x2b02 waiting for monitor entry
 *         at farm.Cart.unload(Cart.java:31)
 *         - waiting to lock <0x69ec19320> (a farm.Stone)
 */
#include "readers/formats.h"
#include "readers/stacks/dialects/android.h"
#include "readers/stacks/dump.h"

static const struct dialect java_dialect;

/* "app//", "java.base@17/". The slash in the name of a hidden class has a digit after it. */
static struct span without_module(struct span name) {
    struct span rest;
    while (span_split(name, "/", NULL, &rest) && rest.size && !is_digit(rest.data[0]))
        name = rest;
    return name;
}

/* JavaScript's frames have a column too, and .NET's have a signature. */
static bool parse_place(struct span place, struct frame_text *frame) {
    static const char *const none[] = {"Native Method", "Native method", "Unknown Source", "",
                                       NULL};
    struct span number;
    span_split_last(place, "/", NULL, &place);
    bool has_line = span_split(place, ":", &place, &number);
    if (has_line && !span_to_decimal(number, &frame->line) && !span_starts(number, "-"))
        return false;
    if (span_is_any(place, none)) {
        frame->line = 0;
        return place.size || has_line;
    }
    frame->file = place;
    return !span_contains(place, " ") &&
           (has_line || span_ends(place, ".java") || span_ends(place, ".kt") ||
            span_ends(place, ".scala") || span_is(place, "SourceFile") || span_starts(place, "<"));
}

/* From `jstack -F`: "- NAME(SIGNATURE) @bci=44, line=540 (Compiled frame)" */
static void parse_forced(struct span line, struct parsed_frame *frame) {
    if (!span_split(line, ") @bci=", &line, NULL) ||
        !span_split(line, "(", &frame->text.function, NULL))
        return;
    frame->form = FRAME_WHOLE;
    frame->is_telling = true;
}

/* Loggers add the jar after a frame. */
static void parse_line(struct span line, struct parsed_frame *frame) {
    struct span name;
    struct span place = span_of("");
    if (span_is(line, "at"))
        frame->form = FRAME_OPEN;
    if (!span_take(&line, "at ")) {
        if (span_take(&line, "- "))
            parse_forced(line, frame);
        return;
    }
    if (span_ends(line, "]"))
        span_split_last(line, span_contains(line, " ~[") ? " ~[" : " [", &line, NULL);
    bool has_place = span_split_last(line, "(", &name, &place);
    name = span_trim(has_place ? name : line);
    if (!span_contains(name, ".") || (span_contains(name, " ") && !span_contains(place, ".kt:")))
        return;
    frame->is_telling =
        has_place && span_take_suffix(&place, ")") && parse_place(place, &frame->text);
    frame->form = frame->is_telling ? FRAME_WHOLE : FRAME_OPEN;
    if (!frame->is_telling)
        frame->text = (struct frame_text){0};
    span_split(name, "(", &name, NULL); /* a heap dump has signatures */
    if (has_place)
        frame->text.function = without_module(name);
}

static bool starts_line_frame(struct span line) {
    return span_is(line, "a") || span_starts(line, "at ");
}

static bool take_id(struct span line, const char *key, uint64_t *id) {
    return span_split(line, key, NULL, &line) &&
           (span_take_address(&line, id) || span_take_decimal(&line, id));
}

/* The system's id, or else the runtime's own. */
static bool take_thread_id(struct span text, uint64_t *id) {
    return take_id(text, "nid=", id) ||
           ((span_contains(text, "prio=") || span_starts(text, "tid=")) &&
            take_id(text, "tid=", id)) ||
           take_id(text, "Id=", id) || take_id(text, "- Thread t@", id);
}

/* RUNNABLE says nothing, since a thread that waits in native code has it too. */
static void take_state(struct span text, tracemill_wait_kind *wait, uint16_t *flags) {
    if (span_starts(text, "BLOCKED"))
        *wait = TRACEMILL_WAIT_LOCK;
    else if (span_contains(text, "(sleeping)"))
        *wait = TRACEMILL_WAIT_SLEEP;
    else if (span_contains(text, "WAITING"))
        *flags |= DETAIL_WAITING;
}

/* The JVM's own threads have no frames. Its report of a deadlock repeats threads, as `"name":`. */
static bool parse_header(struct span line, struct thread_header *header) {
    struct target_id *id = &header->id;
    struct span owner;
    header->may_lack_stack = true;
    if (span_take(&line, "Thread ")) /* from `jstack -F` */
        return span_take_decimal(&line, &id->tid) && span_starts(line, ": (state = ");
    if (!span_take(&line, "\""))
        return false;
    if (span_take_suffix(&line, "\":")) {
        id->name = line;
        header->is_repeat = header->is_common = true;
        return !span_contains(line, "\"");
    }
    if (!span_split(line, "\" ", &id->name, &line))
        return false;
    struct span state = span_of("");
    if (span_split(line, "Id=", NULL, &state))
        span_take_word(&state);
    take_state(span_take_word(&state), &header->wait, &header->state);
    if (span_split(line, " owned by \"", &line, &owner) &&
        span_split_last(owner, "\" ", NULL, &owner) && take_thread_id(owner, &header->holder))
        header->wait = TRACEMILL_WAIT_LOCK;
    bool has_id = take_thread_id(line, &id->tid);
    id->tid = id->tid ? id->tid : UNKNOWN; /* IntelliJ gives 0 to all */
    return has_id || span_starts(line, "prio=") || span_starts(line, "daemon prio=");
}

/* "<0x69ec> (a farm.Stone)" or "farm.Stone@1b6d", as one text for its holder and its waiters. */
static const char *object_in(struct reader *reader, struct span text) {
    struct span address;
    struct span class_name = span_of("");
    text = span_trim(text);
    if (!span_take(&text, "<") || !span_split(text, ">", &address, &text))
        return span_contains(text, "@") ? tables_string(reader->tables, span_take_word(&text))
                                        : NULL;
    if (span_take(&text, " (a "))
        span_split(text, ")", &class_name, NULL);
    if (!class_name.size)
        return NULL; /* "<no object reference available>" */
    struct buffer object = {0};
    buffer_printf(&object, "%.*s %.*s", SPAN_FORMAT(class_name), SPAN_FORMAT(address));
    const char *interned = tables_string(reader->tables, buffer_span(&object));
    buffer_free(&object);
    return interned;
}

static bool is_lock_class(struct span text) {
    return span_contains(text, "locks.Reentrant") || span_contains(text, "locks.StampedLock");
}

/* A thread in Object.wait() is shown with the monitor that it has given up. */
static void take_lock_line(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    struct introduction *thread = &dump->introduction;
    struct wait *wait = &thread->wait;
    if (span_take(&line, "waiting to lock ") || span_take(&line, "blocked on ") ||
        span_take(&line, "waiting to re-lock in wait() ")) {
        wait->kind = TRACEMILL_WAIT_LOCK;
        wait->object = object_in(reader, line);
    } else if (span_take(&line, "parking to wait for ") || span_take(&line, "waiting on ")) {
        bool is_lock = is_lock_class(line) || wait->kind == TRACEMILL_WAIT_LOCK;
        wait->kind = is_lock ? TRACEMILL_WAIT_LOCK : TRACEMILL_WAIT_CONDITION;
        wait->object = object_in(reader, line);
    } else if (span_take(&line, "sleeping on ")) {
        wait->kind = TRACEMILL_WAIT_SLEEP;
    } else if (!span_starts(line, "eliminated ")) {
        span_take(&line, "locked ");
        const char *object = object_in(reader, line);
        if (object && wait->object != object && thread->thread.tid != UNKNOWN)
            held_note_lock(&dump->held, object, thread->thread.tid);
    }
}

static bool take_threads_line(struct reader *reader, struct span line) {
    static const char *const others[] = {
        "| ", "kernel: ", "[0x", "Locked ownable", "Number of locked", NULL};
    struct introduction *thread = &((struct stack_dump *)reader->state)->introduction;
    thread->needs_stack |= reader->lines.unterminated && span_starts(line, "| ");
    if (frame_take_star(&line)) /* Markdown takes its dash for a bullet */
        take_lock_line(reader, span_trim(line));
    else if (span_take(&line, "java.lang.Thread.State: "))
        take_state(line, &thread->wait.kind, &thread->flags);
    else if (!span_starts(line, "| ") || !take_id(line, "sysTid=", &thread->thread.tid))
        return span_starts_any(line, others);
    return true;
}

/* "java.lang.IllegalStateException: no grain" */
static struct span exception_class(struct span line) {
    struct span name = span_take_word(&line);
    struct span last = span_of("");
    bool is_ended = span_take_suffix(&name, ":") || !line.size;
    span_split_last(name, ".", NULL, &last);
    return is_ended && !span_contains(name, "(") &&
                   (span_contains(last, "Exception") || span_contains(last, "Error") ||
                    span_contains(last, "Throwable"))
               ? name
               : span_of("");
}

static bool take_exception(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    struct target_id thread = NO_TARGET_ID;
    bool is_nested = span_starts(line, "Caused by: ") || span_starts(line, "Suppressed: ");
    if (span_take(&line, "Exception in thread \"") &&
        span_split(line, "\" ", &thread.name, &line)) {
        dump_introduce_thread(reader, &java_dialect, &thread);
        dump_announce_crash(reader, &java_dialect, exception_class(line));
    } else if (span_take(&line, "FATAL EXCEPTION: ")) { /* Android has the class further down */
        thread.name = line;
        dump_introduce_thread(reader, &java_dialect, &thread);
        dump_announce_crash(reader, &java_dialect, span_of(""));
    } else if (!is_nested && !exception_class(line).size) {
        return false;
    } else if (is_nested || dump->stack.frames.count ||
               dump->introduction.dialect != &java_dialect) {
        dump_introduce(reader, &java_dialect);
    } else if (dump->crash.is_due && !dump->crash.signal.size) {
        dump_announce_crash(reader, &java_dialect, exception_class(line));
    }
    return true;
}

static bool take_notice(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    if (span_starts(line, "Full thread dump ")) {
        dump_start_process(reader, &java_dialect, UNKNOWN);
        return true;
    }
    if (span_starts(line, "... ") && (span_ends(line, " more") || span_ends(line, " omitted"))) {
        dump->stack.is_partial = true;
        return true;
    }
    return (dump->introduction.dialect == &java_dialect && dump->introduction.header_line &&
            take_threads_line(reader, line)) ||
           (dump->dialect == &java_dialect && dump->stack.frames.count &&
            frame_take_star(&(struct span){line.data, line.size})) ||
           take_exception(reader, line);
}

static const struct dialect java_dialect = {
    .parse_frame = android_parse_frame,
    .parse_line = parse_line,
    .starts_line_frame = starts_line_frame,
    .parse_header = parse_header,
    .header_starts = "\"T",
    .take_notice = take_notice,
    .is_androids = true,
    .needs_introduction = true,
};

DIALECT_FORMAT(java, "java", "Java's thread dumps and exceptions", "at ",
               "nid=", "prio=", "Id=", "t@", "tid=", "@bci=", "(state = ");
