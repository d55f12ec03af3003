#include "record/native/engine.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "record/native/entry_writer.h"
#include "record/native/sampler.h"

/* After the command is forked, which is to inherit none of this. */
static void raise_file_limit(void) {
    struct rlimit files;
    if (!getrlimit(RLIMIT_NOFILE, &files))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static void run_sampler(struct sampler *sampler, struct entry_writer *writer) {
    pthread_t thread;
    errno = pthread_create(&thread, NULL, sampler_run, sampler);
    if (errno) {
        fail_system(&sampler->error, "record", "start a thread");
        return;
    }
    for (struct entry_page *page; (page = entry_queue_take(&sampler->queue));
         entry_page_free(page)) {
        entry_writer_write(writer, page);
        if (writer->recording->failed)
            entry_queue_refuse(&sampler->queue);
    }
    pthread_join(thread, NULL);
}

/* Before any other thread is started. */
static int catch_own_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTSTP);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* Ctrl-Z stops us only once no timer is running, and no thread may be waiting for us. */
static void suspend(void) {
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}

static void sum_up(const struct sampler *sampler, struct record_result *result) {
    result->ticks_asked = sampler->schedule.ticks;
    result->paused_ns = sampler->paused_ns / MAX(sampler->stops, 1) *
                        MIN(sampler->ticks_with_stops, sampler->stops);
}

static void sampler_free(struct sampler *sampler) {
    threads_free(sampler);
    task_watch_close(sampler);
    VECTOR_EACH (root, &sampler->roots)
        close(root->fd);
    close(sampler->signal_fd);
    VECTOR_FREE(&sampler->roots);
    VECTOR_FREE(&sampler->polled);
    VECTOR_FREE(&sampler->processor_timers);
    VECTOR_FREE(&sampler->unwound);
    code_store_free(&sampler->store);
    VECTOR_FREE(&sampler->queue.open.entries);
    arena_free(&sampler->queue.open.arena);
    stack_memory_free(&sampler->memory);
    buffer_free(&sampler->file_locks.text);
    buffer_free(&sampler->scratch);
    buffer_free(&sampler->wrapped_record);
}

static void queue_map_change(void *queue, const struct map_change *change) {
    struct entry entry = {change->time_ns, .type = change->type, .who.pid = change->pid,
                          .code = change->code};
    if (change->type == TRACEMILL_FORK)
        entry.number = change->parent_pid;
    entry_queue_add(queue, entry);
}

static bool sample(struct sampler *sampler) {
    struct recording *recording = sampler->recording;
    struct entry_writer writer = {recording,
                                  .symbolizer = {&recording->writer.tables, &recording->warnings,
                                                 .library = sampler->plan->program.symbols}};
    recording->failed = !recording_open(recording);
    while (!recording->failed) {
        run_sampler(sampler, &writer);
        if (!sampler->is_suspending || sampler->error.status)
            break;
        suspend();
    }
    sum_up(sampler, recording->result);
    if (sampler->error.status && !recording->failed)
        *recording->error = sampler->error;
    entry_writer_free(&writer);
    return !recording->failed && !sampler->error.status;
}

bool native_record(struct recording *recording) {
    const struct record_plan *plan = recording->plan;
    struct sampler sampler = {.recording = recording,
                              .plan = plan,
                              .source = plan->stops_threads ? &stacks_by_stop : &stacks_by_timer,
                              .queue = EMPTY_ENTRY_QUEUE,
                              .revisit_ns = UNKNOWN,
                              .signal_fd = catch_own_signals()};
    sampler.store = (struct code_store){queue_map_change, .context = &sampler.queue};
    bool is_ready =
        (plan->stops_threads || task_watch_open(&sampler, recording->error)) &&
        (!plan->program.command || launch_fork(&recording->run.launch, plan->program.command,
                                               getpid(), false, recording->error));
    raise_file_limit();
    bool is_recorded = is_ready && sample(&sampler);
    sampler_free(&sampler);
    return is_recorded;
}
