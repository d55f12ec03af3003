/* Takes in what GDB says, and does not rely on it: the processes are watched as well. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "live/gdb/target.h"
#include "live/process.h"
#include "live/signals.h"
#include "readers/gdb/console.h"

#define CHECK_EVERY_NS (500 * NS_PER_MS)
#define CONNECTING_PATIENCE_NS (60 * NS_PER_SECOND)

const struct thread *target_intern_thread(struct target *target, uint64_t number) {
    const struct mi_thread *known = mi_session_thread(&target->session, number);
    if (!target->program->remote && known &&
        process_thread_name((pid_t)known->lwp, &target->scratch))
        mi_session_describe(&target->session, number, span_of(""), buffer_span(&target->scratch));
    return mi_session_intern_thread(&target->session, &target->writer->tables, number);
}

void target_give_up(struct target *target, const char *why) {
    if (target->is_ours && target->run->origin_ns && !target->was_cut_short)
        target_warn(target, "%s; the trace holds what came before", why);
    target->was_cut_short |= target->is_ours;
    live_run_end_now(target->run);
}

static void add_signal(struct target *target, uint64_t thread, struct span name) {
    if (!target->is_ours)
        return;
    struct detail detail = {.type = TRACEMILL_SIGNAL,
                            .signal = tables_string(&target->writer->tables, name)};
    detail.thread = target_intern_thread(target, thread);
    batch_add(&target->writer->batch, &detail, live_run_time(target->run, clock_now()));
    if (span_is(name, "SIGCHLD") || span_is(name, interrupt_signal(target)) ||
        span_is(name, "SIGTRAP") || !signals_are_too_many(&target->signal_debt_ns))
        return;
    snprintf(target->noisy_signal, sizeof target->noisy_signal, "%.*s", SPAN_FORMAT(name));
    target_warn(target,
                "%s comes too often for all to be in the trace, and GDB slows the program at "
                "each one",
                target->noisy_signal);
}

/* A remote link takes no command while its program runs. */
static void silence_signal(struct target *target) {
    if (!target->noisy_signal[0] || (target->program->remote && target->running))
        return;
    char command[64];
    snprintf(command, sizeof command, "handle %s nostop noprint pass", target->noisy_signal);
    gdb_send_aside(&target->gdb, command);
    target->noisy_signal[0] = '\0';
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

static void take_stop_signal(struct target *target, struct span name) {
    bool is_plain_halt =
        target->program->remote && (span_is(name, "SIGTRAP") || span_is(name, "0"));
    /* If our SIGSTOP is still pending, this one is the program's. SIGCONT will discard ours. */
    if (target->owes_interrupt && !target->program->remote && span_is(name, "SIGSTOP") &&
        target->is_ours && target->run->origin_ns &&
        thread_has_signal((pid_t)target->session.pid, "ShdPnd", SIGSTOP))
        target->owes_interrupt = false;
    if (is_plain_halt || (target->owes_interrupt && span_is(name, interrupt_signal(target))))
        target->owes_interrupt = false;
    else if (span_is(name, "SIGSTOP"))
        target->is_suspended |= target->is_ours && target->run->origin_ns;
    else if (!span_is(name, "0"))
        snprintf(target->stop.signal, sizeof target->stop.signal, "%.*s", SPAN_FORMAT(name));
}

static void take_stop(struct target *target, const struct mi_value *results) {
    if (mi_ending(results, &target->scratch)) {
        if (target->is_ours)
            batch_note(&target->writer->batch, span_of(NOTE_ENDED), buffer_span(&target->scratch));
        buffer_set(&target->ending, buffer_span(&target->scratch));
        target->exited = true;
    }
    struct stop *stop = &target->stop;
    struct span reason = mi_last_text(results, "reason");
    *stop = (struct stop){.time_ns = clock_now(),
                          .cause = span_is(reason, "exec")          ? STOPPED_AT_EXEC
                                   : span_is(reason, "solib-event") ? STOPPED_AT_LIBRARY
                                   : mi_find(results, "bkptno")     ? STOPPED_AT_BREAKPOINT
                                                                    : STOPPED_OTHERWISE};
    target->running = false;
    span_to_decimal(mi_text(results, "thread-id"), &stop->thread);
    span_to_address(mi_text(mi_find(results, "frame"), "addr"), &stop->address);
    if (span_is(reason, "signal-received") && !stop->cause)
        take_stop_signal(target, mi_last_text(results, "signal-name"));
}

static void forget_thread(struct target *target, uint64_t number) {
    for (size_t i = 0; i < target->threads.count; i++)
        if (target->threads.items[i].number == number)
            target->threads.items[i] = target->threads.items[--target->threads.count];
}

static void take_notice(struct target *target, const struct mi_record *record) {
    uint64_t number = 0;
    span_to_decimal(mi_text(record->results, "id"), &number);
    if (span_is(record->class, "thread-created"))
        VECTOR_PUSH(&target->threads, (struct live_thread){.number = number});
    else if (span_is(record->class, "thread-exited"))
        forget_thread(target, number);
    else if (span_starts(record->class, "thread-group-"))
        target->is_gone = span_is(record->class, "thread-group-exited");
    else if (span_starts(record->class, "library-"))
        modules_note_change(target, false);
}

static void take_error(struct target *target, const struct mi_record *record) {
    buffer_set(&target->failure, mi_text(record->results, "msg"));
    if (!record->has_token || record->token != target->resume_token || !target->running)
        return;
    target->running = false;
    target->stop = (struct stop){.time_ns = clock_now()};
    target->has_refused = true;
}

/* GDB passes on what a server at the end of a pipe prints, and so its program, as log text. */
static bool is_piped_output(const struct target *target) {
    return target->run->origin_ns && target->running && !target->run->launch.streams &&
           span_starts(span_of(target->program->remote), "|");
}

static void relay(const struct target *target, struct span text) {
    const int *streams = target->run->launch.streams;
    if (streams)
        write_fully(streams[STDOUT_FILENO], text);
    else
        target->program->relay(text);
}

static void take_record(struct target *target, const struct mi_record *record) {
    if (record->sigil == '^' && record->has_token)
        target->answered_token = record->token;
    if (record->sigil == '~')
        take_text(target, record->results->text);
    else if (record->sigil == '@' || (record->sigil == '&' && is_piped_output(target)))
        relay(target, record->results->text);
    else if (record->sigil == '=')
        take_notice(target, record);
    else if (record->sigil == '*' && span_is(record->class, "stopped"))
        take_stop(target, record->results);
    else if (record->sigil == '*' && span_is(record->class, "running"))
        target->running = true;
    else if (record->sigil == '^' && span_is(record->class, "error"))
        take_error(target, record);
    silence_signal(target);
}

/* A second request means that the user will not wait for GDB any longer. */
static void take_user_signal(struct target *target) {
    struct live_run *run = target->run;
    target->lost_gdb |=
        run->user_signal && clock_now() > saturating_add(run->end_ns, NS_PER_SECOND);
    live_run_take_signal(run);
}

bool target_has_ended(const struct target *target) {
    pid_t pid = target->program->remote ? 0 : (pid_t)target->session.pid;
    return pid && (process_has_ended(pid) || thread_has_signal(pid, "ShdPnd", SIGKILL));
}

/* GDB may wait for ever on a process that has died, so it gets until the next check to tell. */
static void check_processes(struct target *target) {
    bool has_ended = !target->exited && target_has_ended(target);
    if (has_ended && target->seemed_ended) {
        if (thread_has_signal((pid_t)target->session.pid, "ShdPnd", SIGKILL))
            batch_note(&target->writer->batch, span_of(NOTE_ENDED), span_of("signal SIGKILL"));
        target->exited = target->lost_gdb = true;
    }
    target->seemed_ended = has_ended;
    target->checked_ns = clock_now();
    char state = thread_state(target->gdb.pid);
    if (state == 'R' || state == 'D')
        target->busy_ns = target->checked_ns;
}

static enum gdb_event listen(struct target *target, uint64_t deadline_ns) {
    struct live_run *run = target->run;
    uint64_t check_ns = target->checked_ns + CHECK_EVERY_NS;
    enum gdb_event event = target->lost_gdb
                               ? GDB_GONE
                               : gdb_wait(&target->gdb, MIN(deadline_ns, check_ns), run->signal_fd);
    uint64_t now_ns = clock_now();
    if (event == GDB_RECORD)
        take_record(target, &target->gdb.record);
    else if (event == GDB_WOKEN)
        take_user_signal(target);
    if (event <= GDB_OTHER_LINE)
        target->busy_ns = now_ns;
    if (now_ns >= check_ns)
        check_processes(target);
    target->lost_gdb |= event == GDB_GONE || now_ns > saturating_add(run->end_ns, PATIENCE_NS);
    return event;
}

bool target_listen(struct target *target, uint64_t deadline_ns) {
    return (listen(target, deadline_ns) != GDB_TIMEOUT || clock_now() < deadline_ns) &&
           !target->lost_gdb;
}

const struct mi_value *target_answer(struct target *target, uint64_t token) {
    const struct mi_record *record = &target->gdb.record;
    uint64_t patience_ns = target->run->origin_ns ? PATIENCE_NS : CONNECTING_PATIENCE_NS;
    target->console.size = 0;
    target->busy_ns = clock_now();
    while (!(target->lost_gdb |= clock_now() - target->busy_ns > patience_ns)) {
        if (listen(target, UNKNOWN) != GDB_RECORD || record->sigil != '^')
            continue;
        if (record->has_token && record->token >= token)
            return record->token == token && !span_is(record->class, "error") ? record->results
                                                                              : NULL;
        target->console.size = 0;
    }
    buffer_set(&target->failure, span_of("GDB has ended, or does not answer"));
    return NULL;
}

/* GDB says that the program is gone before it says that it has exited. */
void target_find_ending(struct target *target) {
    char why[KIB];
    snprintf(why, sizeof why, "GDB could not resume the program: %s",
             buffer_text(&target->failure));
    if (!target->exited && (target->is_gone || target->has_refused)) {
        gdb_send(&target->gdb, "-list-features");
        target_settle(target);
    }
    if (target->exited || (target->exited = target_has_ended(target)))
        return;
    if (target->is_gone) /* the cause, even if GDB then aborts over it */
        target_give_up(target, "the connection to the target was lost");
    else if (target->lost_gdb)
        target_give_up(target, "GDB ended or stopped answering");
    else if (target->has_refused)
        target_give_up(target, why);
}
