/* One tick: finds out what each thread is doing. */
#include <errno.h>

#include "live/process.h"
#include "record/native/sampler.h"

enum {
    MOST_POLLS_A_SECOND = 10000, /* past that, threads that sleep get wake pages */
    FEWEST_POLLS = 32,           /* of a tick, even if it is out of time */
};

#define HIDDEN "the program has privileges that the recorder lacks"

static struct interval this_tick(const struct sampler *sampler) {
    return (struct interval){sampler->schedule.start_ns, sampler_tick_end(sampler)};
}

static bool has_memory(const struct sampled_thread *thread) {
    return thread_number(thread->who.tid, "status", "VmSize", 10) != UNKNOWN;
}

static void store_skipped(struct sampler *sampler, struct sampled_thread *thread,
                          uint64_t until_ns) {
    store_gap(sampler, thread, (struct interval){thread->next_tick_ns, until_ns},
              sampler->skip_cause ? sampler->skip_cause : RECORDER_WAS_LATE);
    thread->next_tick_ns = MAX(thread->next_tick_ns, until_ns);
}

static bool is_same_sleep(const struct sampled_thread *thread, struct thread_times times) {
    return thread->sleep.is_current && times.timeslices == thread->times.timeslices;
}

void tick_catch_up(struct sampler *sampler, struct sampled_thread *thread) {
    uint64_t until_ns = sampler->schedule.start_ns;
    if (thread->next_tick_ns >= until_ns)
        return;
    struct thread_times times = thread_times(&thread->files);
    if (is_same_sleep(thread, times)) {
        thread->next_tick_ns = until_ns;
        return;
    }
    sleep_end(sampler, thread, times);
    store_skipped(sampler, thread,
                  thread->exited_ns ? sampler_tick_at(sampler, thread->exited_ns) : until_ns);
}

/* If we were held up in this tick, the thread may be owed later ones, which the next look counts.
 */
static void end_unless_owed(struct sampler *sampler, struct sampled_thread *thread) {
    uint64_t ended_ns = thread->exited_ns ? thread->exited_ns : clock_now();
    if (thread->process->map.is_told &&
        live_run_time(&sampler->recording->run, ended_ns) > sampler_tick_end(sampler))
        thread->next_tick_ns = sampler->schedule.start_ns;
    else
        thread_end(sampler, thread);
}

/* It has ended, is on its way out, is one that the kernel runs for the program, or is hidden. */
static void look_without_registers(struct sampler *sampler, struct sampled_thread *thread,
                                   enum activity activity) {
    char state = thread_state(thread->who.tid);
    if (!state || state == 'Z' || state == 'X')
        end_unless_owed(sampler, thread);
    else if (activity == THREAD_IS_HIDDEN && has_memory(thread))
        store_gap(sampler, thread, this_tick(sampler), HIDDEN);
    else
        store_samples(sampler, thread, this_tick(sampler),
                      state == 'R' ? DETAIL_RUNNING : DETAIL_WAITING, &stack_in_kernel, NULL);
}

static void request_stack(struct sampler *sampler, struct sampled_thread *thread,
                          struct look look) {
    struct pending_ticks *pending = &thread->pending;
    if (look.is_runnable) {
        pending->unstarted += !thread->times.timeslices && thread->files.schedstat >= 0 &&
                              pending->unstarted == pending->times.count;
        VECTOR_PUSH(&pending->times, sampler->schedule.start_ns);
    }
    if (sampler->source->request(sampler, thread, look))
        return;
    int failure = errno;
    if (look.is_runnable && !has_memory(thread))
        pending_store(sampler, thread,
                      (struct outcome){pending->times.count, pending->times.count, UNKNOWN});
    pending_give_up(sampler, thread,
                    failure == ENOMEM   ? "too little memory may be locked; see `ulimit -l`"
                    : failure == EMFILE ? "too few files may be open; see `ulimit -n`"
                    : failure == ESRCH  ? "the thread ended before its stack was taken"
                    : sampler->source == &stacks_by_stop ? "the thread could not be stopped"
                                                         : HIDDEN);
}

static struct look note_progress(struct sampled_thread *thread, struct thread_times times) {
    struct thread_times before = thread->times;
    uint64_t now_ns = clock_now();
    struct look look = {.elapsed_ns = now_ns - MIN(thread->looked_ns, now_ns),
                        .run_ns = times.run_ns - MIN(before.run_ns, times.run_ns),
                        .timeslices = times.timeslices - MIN(before.timeslices, times.timeslices)};
    thread->times = times;
    thread->looked_ns = now_ns;
    return look;
}

/* Its state comes first: any delay would let a short burst of work end, and pass for waiting. */
static void look_anew(struct sampler *sampler, struct sampled_thread *thread,
                      struct thread_times times) {
    struct blocked blocked;
    enum activity activity = thread_activity(&thread->files, &blocked);
    /* A stop that we asked for, and have yet to serve, is no wait of the program's. */
    if (activity == THREAD_IS_BLOCKED && thread->is_interrupted &&
        thread_state(thread->who.tid) == 't')
        activity = THREAD_RUNS;
    bool is_there = activity == THREAD_RUNS || activity == THREAD_IS_BLOCKED;
    sleep_end(sampler, thread, times);
    store_skipped(sampler, thread,
                  thread->exited_ns && !is_there ? sampler_tick_at(sampler, thread->exited_ns)
                                                 : sampler->schedule.start_ns);
    struct look look = note_progress(thread, times);
    look.is_runnable = activity == THREAD_RUNS;
    thread->next_tick_ns = sampler->schedule.start_ns;
    if (!thread->process->map.is_told)
        scan_after(sampler, thread);
    thread_update_names(sampler, thread);
    if (activity == THREAD_IS_BLOCKED)
        sleep_begin(sampler, thread, &blocked);
    thread->next_tick_ns = sampler_tick_end(sampler);
    if (sampler->source->collect)
        sampler->source->collect(sampler, thread);
    if (is_there)
        request_stack(sampler, thread, look);
    else
        look_without_registers(sampler, thread, activity);
}

static void look_at(struct sampler *sampler, struct sampled_thread *thread) {
    if (!may_have_run(&thread->sleep) && thread->sleep.is_current && thread->sleep.has_settled) {
        sleep_extend(sampler, thread);
        return;
    }
    struct thread_times times = thread_times(&thread->files);
    if (is_same_sleep(thread, times))
        sleep_poll(sampler, thread);
    else
        look_anew(sampler, thread, times);
    thread->sleep.has_settled = true;
    if (sampler->interrupted)
        stops_serve(sampler); /* so that none stands still meanwhile */
}

static bool is_due(const struct sampler *sampler, const struct sampled_thread *thread) {
    return thread->process && thread->next_tick_ns <= sampler->schedule.start_ns;
}

static bool needs_polling(const struct sampled_thread *thread) {
    return thread->sleep.is_current && !thread->sleep.wake_page.header;
}

static bool is_crowded(const struct sampler *sampler) {
    return sampler->threads.count * NS_PER_SECOND / sampler->plan->period_ns > MOST_POLLS_A_SECOND;
}

/* One that there is no time for loses nothing, if a later tick finds that it has not run. */
static void poll_sleepers(struct sampler *sampler, uint64_t deadline_ns) {
    size_t polls = 0;
    for (size_t left = sampler->threads.count; left; left--) {
        sampler->next_sleeper %= sampler->threads.count;
        struct sampled_thread *thread = sampler->threads.items[sampler->next_sleeper];
        if (is_due(sampler, thread) && needs_polling(thread)) {
            bool has_time = clock_now() < deadline_ns;
            if (!has_time && polls >= FEWEST_POLLS)
                return;
            if (has_time && is_crowded(sampler) && !thread->sleep.looks_awake)
                wake_page_open(sampler, thread);
            look_at(sampler, thread);
            polls++;
        }
        sampler->next_sleeper++;
    }
}

/* A look may find new threads. Returns how many there are then. */
static size_t look_at_others(struct sampler *sampler, size_t first) {
    for (size_t i = first; i < sampler->threads.count; i++)
        if (is_due(sampler, sampler->threads.items[i]) && !needs_polling(sampler->threads.items[i]))
            look_at(sampler, sampler->threads.items[i]);
    return sampler->threads.count;
}

void ticks_warm_up(struct sampler *sampler) {
    for (size_t i = 0; i < sampler->threads.count; i++) {
        struct sampled_thread *thread = sampler->threads.items[i];
        struct blocked blocked;
        if (!thread->process)
            continue;
        thread_update_names(sampler, thread);
        note_progress(thread, thread_times(&thread->files));
        thread->pending.accounted = thread->times;
        if (thread_activity(&thread->files, &blocked) != THREAD_IS_BLOCKED)
            continue;
        /* It may have started others already, and not run again until they end. */
        if (!thread->process->map.is_told) {
            scan_after(sampler, thread);
            thread->process->scanned_in = 0;
        }
        sleep_begin(sampler, thread, &blocked);
        if (thread->sleep.is_current && is_crowded(sampler))
            wake_page_open(sampler, thread);
    }
}

static void skip(struct sampler *sampler, uint64_t ticks, const char *cause) {
    if (!ticks)
        return;
    sampler->skip_cause = sampler->skip_cause ? sampler->skip_cause : cause;
    schedule_advance(&sampler->schedule, ticks);
}

void tick_skip_missed(struct sampler *sampler, const char *cause) {
    uint64_t time_ns = live_run_time(&sampler->recording->run, clock_now());
    skip(sampler, schedule_missed(&sampler->schedule, time_ns), cause);
}

void tick_take(struct sampler *sampler) {
    struct schedule *schedule = &sampler->schedule;
    tick_skip_missed(sampler, RECORDER_WAS_LATE);
    uint64_t start_ns = sampler->tick_began_ns = clock_now();
    if (schedule->due_ns > live_run_time(&sampler->recording->run, start_ns))
        return;
    if (sampler->writer_state == WRITER_LAGS) {
        skip(sampler, 1, "the trace could not be written fast enough");
        return;
    }
    if (sampler->source->collect_any)
        sampler->source->collect_any(sampler);
    task_watch_take(sampler);
    threads_sweep(sampler);
    size_t count = look_at_others(sampler, 0);
    poll_sleepers(sampler, start_ns + schedule->period_ns / 2);
    look_at_others(sampler, count);
    /* One thread may rename another, so each has its turn even if it never runs. */
    if (count && sampler->threads.items[schedule->ticks % count]->process)
        thread_update_names(sampler, sampler->threads.items[schedule->ticks % count]);
    sampler->recording->result->ticks_taken++;
    sampler->skip_cause = NULL;
    sampler->last_tick = (struct interval){start_ns, clock_now()};
    schedule_advance(schedule, 1);
}
