/* The thread that samples, from finding the programs to the last tick. */
#include "record/native/sampler.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "live/process.h"

#define LEAVING_NS NS_PER_SECOND
#define UNUSED_NS NS_PER_SECOND

enum { LARGEST_PAGE = 4 * MIB };

/*
 * A tick is lost if this thread waits for a processor. It gets one sooner with a higher priority,
 * which takes privilege, and since Linux 6.12 with short timeslices.
 */
static void ask_to_run_promptly(void) {
    setpriority(PRIO_PROCESS, (id_t)gettid(), PRIO_MIN);
    thread_set_wake_up_limits(NS_PER_MS / 10, 1);
}

static void store_ending(struct sampler *sampler, int status) {
    entry_queue_add(&sampler->queue, (struct entry){.type = ENTRY_ENDING, .number = status});
}

static void end_root(struct sampler *sampler, struct root *root) {
    int status = 0;
    root->has_ended = true;
    if (sampler->roots.count == 1 && process_exit_status(root->pid, root->fd, &status))
        store_ending(sampler, status);
}

static void take_signal(struct sampler *sampler) {
    struct signalfd_siginfo info;
    if (read(sampler->signal_fd, &info, sizeof info) == sizeof info && info.ssi_signo == SIGTSTP)
        sampler->is_suspending = true;
    stops_serve(sampler);
}

static void poll_also(struct sampler *sampler, int fd) {
    VECTOR_PUSH(&sampler->polled, (struct pollfd){fd, POLLIN, 0});
}

/*
 * Waits until a time on clock_now(), or until something happens, and deals with that. True if the
 * kernel's records are piling up, which it leaves to the caller.
 */
static bool serve(struct sampler *sampler, uint64_t until_ns) {
    enum { USER_SIGNALS, OWN_SIGNALS, FIRST_ROOT };
    struct live_run *run = &sampler->recording->run;
    sampler->polled.count = 0;
    poll_also(sampler, run->signal_fd);
    poll_also(sampler, sampler->signal_fd);
    VECTOR_EACH (root, &sampler->roots)
        poll_also(sampler, root->has_ended ? -1 : root->fd);
    VECTOR_EACH (ring, &sampler->tasks.rings)
        poll_also(sampler, ring->header ? ring->fd : -1);
    uint64_t left_ns = clock_left(until_ns);
    struct timespec timeout = {(time_t)(left_ns / NS_PER_SECOND), (long)(left_ns % NS_PER_SECOND)};
    ppoll(sampler->polled.items, sampler->polled.count, &timeout, NULL);
    bool has_records = false;
    for (size_t i = 0; i < sampler->polled.count; i++) {
        if (!sampler->polled.items[i].revents)
            continue;
        if (i == USER_SIGNALS)
            live_run_take_signal(run);
        else if (i == OWN_SIGNALS)
            take_signal(sampler);
        else if (i - FIRST_ROOT < sampler->roots.count)
            end_root(sampler, &sampler->roots.items[i - FIRST_ROOT]);
        else
            has_records = true;
    }
    return has_records;
}

/* Its end of the socket closes when its exec is done. */
static bool start_command(struct sampler *sampler) {
    struct live_run *run = &sampler->recording->run;
    scan_new_process(sampler, run->launch.pid);
    launch_release(&run->launch);
    struct pollfd fds[] = {{run->launch.fd, POLLIN, 0}, {run->signal_fd, POLLIN, 0}};
    TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), -1));
    errno = launch_failure(&run->launch);
    return !errno || fail_system(&sampler->error, sampler->plan->program.command[0], "run");
}

/* It takes the right to attach, though nothing does. Otherwise errno says why not. */
static bool may_inspect(const struct sampler *sampler, pid_t pid) {
    pid_list threads = {0};
    process_list_threads(pid, &threads);
    enum activity activity = THREAD_HAS_ENDED;
    VECTOR_EACH (tid, &threads) {
        struct thread_files files = thread_files_for(*tid);
        struct blocked blocked;
        activity = thread_activity(&files, &blocked);
        thread_files_close(&files);
        if (activity == THREAD_RUNS || activity == THREAD_IS_BLOCKED)
            break;
    }
    VECTOR_FREE(&threads);
    errno = EPERM;
    return activity != THREAD_IS_HIDDEN &&
           (sampler->source != &stacks_by_stop || !thread_number(pid, "status", "TracerPid", 10));
}

static bool add_root(struct sampler *sampler, pid_t pid) {
    uint64_t whole = thread_number(pid, "status", "Tgid", 10);
    pid = whole == UINT64_MAX ? pid : (pid_t)whole;
    if (!may_inspect(sampler, pid))
        return fail_to_attach(&sampler->error, pid, strerror(errno));
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    VECTOR_PUSH(&sampler->roots, (struct root){pid, fd, false});
    if (!process_find(sampler, pid))
        scan_new_process(sampler, pid);
    return true;
}

static bool begin(struct sampler *sampler) {
    const struct record_plan *plan = sampler->plan;
    if (plan->program.command && !start_command(sampler))
        return false;
    for (size_t i = 0; i < plan->program.pid_count; i++)
        if (!add_root(sampler, plan->program.pids[i]))
            return false;
    task_watch_take(sampler);
    ticks_warm_up(sampler);
    live_run_begin(&sampler->recording->run);
    schedule_start(&sampler->schedule, plan->period_ns, plan->duration_ns);
    return true;
}

static bool is_there(struct sampler *sampler) {
    bool has_root = false;
    VECTOR_EACH (root, &sampler->roots) {
        if (!root->has_ended && !process_find(sampler, root->pid))
            end_root(sampler, root);
        has_root |= !root->has_ended;
    }
    return sampler->plan->program.command ? !sampler->recording->run.launch.has_ended : has_root;
}

static bool goes_on(struct sampler *sampler) {
    const struct recording *recording = sampler->recording;
    bool has_ticks = sampler->schedule.due_ns != UNKNOWN && !recording->run.user_signal;
    return is_there(sampler) && (has_ticks || clock_now() < recording->run.end_ns) &&
           !sampler->is_suspending && sampler->writer_state != WRITER_HAS_FAILED &&
           !memory_has_failed();
}

static void collect_all(struct sampler *sampler) {
    if (sampler->source->collect_any)
        sampler->source->collect_any(sampler);
    task_watch_take(sampler);
    VECTOR_EACH (thread, &sampler->threads) {
        if ((*thread)->process && (*thread)->pending.times.count && sampler->source->collect)
            sampler->source->collect(sampler, *thread);
    }
}

static bool has_slept_on_request(const struct sampler *sampler,
                                 const struct sampled_thread *thread) {
    return thread->sleep.is_current && thread->pending.times.count &&
           *VECTOR_LAST(&thread->pending.times) + SAVE_EVERY_NS < sampler->schedule.start_ns;
}

static void flush(struct sampler *sampler) {
    collect_all(sampler);
    VECTOR_EACH (each, &sampler->threads) {
        struct sampled_thread *thread = *each;
        if (has_slept_on_request(sampler, thread))
            pending_give_up(sampler, thread, "the thread went to sleep before its stack was taken");
        sleep_store(sampler, thread);
        store_open_gap(sampler, thread);
    }
    if (sampler->source->trim)
        sampler->source->trim(sampler, clock_now() - UNUSED_NS);
    sampler->writer_state = entry_queue_flush(&sampler->queue);
}

static void watch(struct sampler *sampler) {
    struct recording *recording = sampler->recording;
    struct entry_queue *queue = &sampler->queue;
    while (goes_on(sampler)) {
        uint64_t due_ns = saturating_add(recording->run.origin_ns, sampler->schedule.due_ns);
        uint64_t flush_ns = queue->flushed_ns + SAVE_EVERY_NS;
        uint64_t other_ns = MIN(flush_ns, MIN(sampler->revisit_ns, recording->run.end_ns));
        bool has_records = serve(sampler, MIN(due_ns, other_ns));
        /* At once: the program may have ended meanwhile, or have started threads. */
        tick_skip_missed(sampler, RECORDER_WAS_LATE);
        if (has_records)
            task_watch_take(sampler);
        if (clock_now() >= sampler->revisit_ns)
            timers_revisit(sampler);
        if (clock_now() >= due_ns && goes_on(sampler))
            tick_take(sampler);
        if (clock_now() >= flush_ns || queue->open.bytes >= LARGEST_PAGE)
            flush(sampler);
    }
}

static bool awaits_stacks(const struct sampler *sampler) {
    struct blocked blocked;
    VECTOR_EACH (each, &sampler->threads) {
        struct sampled_thread *thread = *each;
        if (thread->process && (thread->is_interrupted || thread->timer.is_armed) &&
            thread_activity(&thread->files, &blocked) == THREAD_RUNS)
            return true;
    }
    return false;
}

static void leave(struct sampler *sampler) {
    uint64_t deadline_ns = clock_now() + LEAVING_NS;
    collect_all(sampler);
    VECTOR_EACH (thread, &sampler->threads) {
        if ((*thread)->process)
            tick_catch_up(sampler, *thread);
    }
    while (awaits_stacks(sampler) && clock_now() < deadline_ns) {
        serve(sampler, clock_now() + NS_PER_MS);
        collect_all(sampler);
    }
    stops_serve(sampler);
    VECTOR_EACH (thread, &sampler->threads) {
        if ((*thread)->process)
            thread_settle(sampler, *thread, "the recording ended before the stack was taken");
    }
    if (sampler->source->trim)
        sampler->source->trim(sampler, UNKNOWN);
}

/* When it returns, the kernel lets go of any thread that was asked to stop and has not. */
void *sampler_run(void *context) {
    struct sampler *sampler = context;
    struct live_run *run = &sampler->recording->run;
    memory_charge(&sampler->account);
    ask_to_run_promptly();
    sampler->is_suspending = false;
    sampler->skip_cause = NULL;
    if (run->origin_ns)
        tick_skip_missed(sampler, "the recorder was suspended");
    if (run->origin_ns || begin(sampler)) {
        watch(sampler);
        sampler->recording->result->elapsed_ns = live_run_time(run, clock_now());
        if (run->launch.has_ended)
            store_ending(sampler, run->launch.status);
        leave(sampler);
        entry_queue_flush(&sampler->queue);
    }
    memory_check(&sampler->error);
    entry_queue_close(&sampler->queue);
    return NULL;
}
