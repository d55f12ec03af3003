#include "record/target.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "readers/gdb/console.h"
#include "record/process.h"

#define SILENCE_NS NS_PER_SECOND
#define SAVE_EVERY_NS (400 * NS_PER_MS)
#define STRAGGLER_NS (500 * NS_PER_MS)   /* a program in a disk wait or in vfork cannot stop */
#define PATIENCE_NS (10 * NS_PER_SECOND) /* with GDB, once it is time to stop */

bool target_goes_on(const struct target *target) {
    return target_is_there(target) && !target->failed && clock_now() < target->end_ns;
}

uint64_t target_time(const struct target *target, uint64_t now_ns) {
    return target->origin_ns ? now_ns - MIN(now_ns, target->origin_ns) : 0;
}

/* SIGSTOP cannot be blocked, and the program never sees it. A remote stub knows only Ctrl-C. */
static const char *interrupt_signal(const struct target *target) {
    return target->plan->remote ? "SIGINT" : "SIGSTOP";
}

const struct thread *target_intern_thread(struct target *target, uint64_t number) {
    const struct mi_thread *known = mi_session_thread(&target->session, number);
    if (!target->plan->remote && known &&
        process_thread_name(target->session.pid, known->lwp, &target->scratch))
        mi_session_describe(&target->session, number, span_of(""), buffer_span(&target->scratch));
    return mi_session_intern_thread(&target->session, &target->writer.tables, number);
}

static void add_signal(struct target *target, uint64_t thread, struct span name) {
    struct detail detail = {.type = TRACEMILL_SIGNAL,
                            .signal = tables_string(&target->writer.tables, name)};
    detail.thread = target_intern_thread(target, thread);
    if (target->is_ours)
        batch_add(&target->writer.batch, &detail, target_time(target, clock_now()));
}

/* A signal that does not stop the program shows only as a sentence, which may come in pieces. */
static void take_text(struct target *target, struct span text) {
    if (target->console.size < MAX_LINE_BYTES)
        buffer_add_span(&target->console, text);
    for (struct span part; span_split(text, "\n", &part, &text); target->sentence.size = 0) {
        buffer_add_span(&target->sentence, part);
        struct span sentence = buffer_span(&target->sentence);
        struct span name;
        struct span unused;
        uint64_t thread = target->threads.count ? target->threads.items[0].number : 0;
        if (target->is_ours && span_contains(sentence, " is executing new program: "))
            modules_note_change(target, true);
        if (!console_signal(sentence, &name, &unused) ||
            (target->owes_interrupt && span_is(name, interrupt_signal(target))))
            continue;
        if (span_take(&sentence, "Thread "))
            span_take_decimal(&sentence, &thread);
        add_signal(target, thread, name);
    }
    buffer_add_span(&target->sentence, text);
}

static void take_stop(struct target *target, const struct mi_value *results) {
    if (mi_ending(results, &target->scratch)) {
        if (target->is_ours)
            batch_note(&target->writer.batch, span_of(NOTE_ENDED), buffer_span(&target->scratch));
        target->exited = true;
    }
    struct stop *stop = &target->stop;
    *stop = (struct stop){.time_ns = clock_now()};
    target->running = false;
    span_to_decimal(mi_text(results, "thread-id"), &stop->thread);
    span_to_decimal(mi_text(results, "bkptno"), &stop->breakpoint);
    span_to_address(mi_text(mi_find(results, "frame"), "addr"), &stop->address);
    if (!span_is(mi_last_text(results, "reason"), "signal-received"))
        return;
    struct span name = mi_last_text(results, "signal-name");
    bool is_plain_halt = target->plan->remote && (span_is(name, "SIGTRAP") || span_is(name, "0"));
    if (is_plain_halt || (target->owes_interrupt && span_is(name, interrupt_signal(target))))
        target->owes_interrupt = false;
    else if (!span_is(name, "SIGSTOP") && !span_is(name, "0"))
        snprintf(stop->signal, sizeof stop->signal, "%.*s", SPAN_FORMAT(name));
}

static void forget_thread(struct target *target, uint64_t number) {
    for (size_t i = 0; i < target->threads.count; i++)
        if (target->threads.items[i].number == number)
            target->threads.items[i] = target->threads.items[--target->threads.count];
}

static void take_notice(struct target *target, const struct mi_record *record) {
    const struct mi_value *results = record->results;
    uint64_t number = 0;
    span_to_decimal(mi_text(results, "id"), &number);
    if (span_is(record->class, "thread-created")) {
        VECTOR_PUSH(&target->threads, (struct live_thread){.number = number});
    } else if (span_is(record->class, "thread-exited")) {
        forget_thread(target, number);
    } else if (span_is(record->class, "breakpoint-modified")) {
        const struct mi_value *breakpoint = mi_find(results, "bkpt");
        if (!mi_find(breakpoint, "pending") &&
            span_to_decimal(mi_text(breakpoint, "number"), &number) && number < 64)
            target->unresolved_breakpoints &= ~(UINT64_C(1) << number);
    } else if (span_starts(record->class, "library-")) {
        modules_note_change(target, false);
    }
}

/* GDB passes on what a server at the end of a pipe prints, and so its program, as log text. */
static bool is_piped_output(const struct target *target) {
    return target->origin_ns && target->running && span_starts(span_of(target->plan->remote), "|");
}

static void take_record(struct target *target, const struct mi_record *record) {
    if (record->sigil == '~')
        take_text(target, record->results->text);
    else if (record->sigil == '@' || (record->sigil == '&' && is_piped_output(target)))
        target->plan->relay(record->results->text);
    else if (record->sigil == '=')
        take_notice(target, record);
    else if (record->sigil == '*' && span_is(record->class, "stopped"))
        take_stop(target, record->results);
    else if (record->sigil == '^' && span_is(record->class, "error"))
        buffer_set(&target->failure, mi_text(record->results, "msg"));
}

static void take_user_signal(struct target *target) {
    struct signalfd_siginfo info;
    if (read(target->signal_fd, &info, sizeof info) != sizeof info)
        return;
    /* A second request means that the user will not wait for GDB any longer. */
    target->lost_gdb |=
        target->user_signal && clock_now() > saturating_add(target->end_ns, NS_PER_SECOND);
    target->user_signal = (int)info.ssi_signo;
    target->user_signal_was_typed = info.ssi_code == SI_KERNEL;
    target->end_ns = MIN(target->end_ns, clock_now());
}

/* GDB may wait for ever on a process that was killed while it was stopping its threads. */
static void check_for_kill(struct target *target) {
    if (target->plan->remote || !target->session.pid || target->exited ||
        !process_was_killed((pid_t)target->session.pid))
        return;
    batch_note(&target->writer.batch, span_of(NOTE_ENDED), span_of("signal SIGKILL"));
    target->exited = target->lost_gdb = true;
}

static enum gdb_news listen(struct target *target, uint64_t deadline_ns) {
    uint64_t give_up_ns = saturating_add(target->end_ns, PATIENCE_NS);
    uint64_t check_ns = target->heard_ns + SILENCE_NS;
    enum gdb_news news =
        target->lost_gdb ? GDB_GONE
                         : gdb_wait(&target->gdb, MIN(deadline_ns, check_ns), target->signal_fd);
    uint64_t now_ns = clock_now();
    if (news == GDB_RECORD)
        take_record(target, &target->gdb.record);
    else if (news == GDB_WOKEN)
        take_user_signal(target);
    else if (news == GDB_TIMEOUT && now_ns >= check_ns)
        check_for_kill(target);
    if (news != GDB_TIMEOUT || now_ns >= check_ns)
        target->heard_ns = now_ns;
    target->lost_gdb |= news == GDB_GONE || now_ns > give_up_ns;
    return news;
}

bool target_listen(struct target *target, uint64_t deadline_ns) {
    return (listen(target, deadline_ns) != GDB_TIMEOUT || clock_now() < deadline_ns) &&
           !target->lost_gdb;
}

const struct mi_value *target_answer(struct target *target, uint64_t token) {
    const struct mi_record *record = &target->gdb.record;
    target->console.size = 0;
    while (!target->lost_gdb) {
        if (listen(target, UNKNOWN) != GDB_RECORD || record->sigil != '^' || !record->has_token)
            continue;
        if (record->token >= token)
            return record->token == token && !span_is(record->class, "error") ? record->results
                                                                              : NULL;
        target->console.size = 0;
    }
    buffer_set(&target->failure, span_of("GDB has ended"));
    return NULL;
}

struct span target_console(struct target *target, uint64_t thread, const char *command) {
    char prefix[64] = "-interpreter-exec console";
    if (thread)
        snprintf(prefix, sizeof prefix, "-interpreter-exec --thread %" PRIu64 " console", thread);
    gdb_send_quoted(&target->gdb, prefix, command);
    return target_settle(target) ? buffer_span(&target->console) : span_of("");
}

bool target_interrupt(struct target *target) {
    if (target->running && !target->owes_interrupt) {
        target->owes_interrupt = true;
        if (!target->plan->remote)
            kill((pid_t)target->session.pid, SIGSTOP);
        else if (target->qemu)
            kill(target->qemu, SIGINT);
        else
            gdb_send(&target->gdb, "-exec-interrupt");
    }
    uint64_t deadline_ns = clock_now() + STRAGGLER_NS;
    while (target->running && target_listen(target, deadline_ns))
        continue;
    return !target->running && target_is_there(target);
}

void target_resume(struct target *target) {
    if (target->running)
        return;
    if (target->stop.signal[0])
        gdb_send(&target->gdb, "-interpreter-exec --thread %" PRIu64 " console \"signal %s&\"",
                 target->stop.thread, target->stop.signal);
    else
        gdb_send(&target->gdb, "-exec-continue");
    target->running = true;
}

void target_begin(struct target *target) {
    target_resume(target);
    target->origin_ns = clock_now();
    target->end_ns =
        MIN(target->end_ns, saturating_add(target->origin_ns, target->plan->duration_ns));
}

bool target_run_until(struct target *target, uint64_t deadline_ns, bool to_breakpoint) {
    while (target_goes_on(target) && clock_now() < deadline_ns) {
        if (!target->running && to_breakpoint && target->stop.breakpoint)
            return true;
        target_resume(target);
        target_save(target);
        target_listen(target, MIN(deadline_ns, MIN(target->end_ns, clock_now() + IDLE_WAKE_NS)));
    }
    return false;
}

void target_describe(struct target *target) {
    modules_update(target);
    bool has_new = false;
    VECTOR_EACH (thread, &target->threads) {
        has_new |= !thread->is_described;
        thread->is_described = true;
    }
    if (!has_new)
        return;
    gdb_send(&target->gdb, "-thread-info");
    mi_session_take_threads(&target->session,
                            mi_find(target_answer(target, target->gdb.sent), "threads"));
}

void target_save(struct target *target) {
    if (!trace_writer_is_open(&target->writer) || target->failed)
        return;
    bool is_due = clock_now() - target->saved_ns >= SAVE_EVERY_NS;
    target->failed = !(is_due ? trace_writer_checkpoint : trace_writer_pause)(&target->writer);
    if (is_due)
        target->saved_ns = clock_now();
}

void target_free(struct target *target) {
    gdb_close(&target->gdb);
    mi_session_free(&target->session);
    trace_writer_free(&target->writer);
    modules_free(&target->modules);
    VECTOR_FREE(&target->threads);
    buffer_free(&target->console);
    buffer_free(&target->sentence);
    buffer_free(&target->scratch);
    buffer_free(&target->failure);
}
