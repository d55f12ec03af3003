#include "record/native/engine.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "live/watchdog.h"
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

/* Ctrl-Z stops us only once nothing is traced: a thread would wait for us at its next signal. */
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
    tracer_close(&sampler->tracer);
    code_store_free(&sampler->store);
    VECTOR_FREE(&sampler->queue.open.entries);
    arena_free(&sampler->queue.open.arena);
    buffer_free(&sampler->memory.bytes);
    buffer_free(&sampler->scratch);
    munmap(sampler->tracer.transfers, sizeof *sampler->tracer.transfers);
}

static void queue_map_change(void *queue, const struct map_change *change) {
    struct entry entry = {change->time_ns, .type = change->type, .who.pid = change->pid,
                          .code = change->code};
    if (change->type == TRACEMILL_FORK)
        entry.number = change->parent_pid;
    entry_queue_add(queue, entry);
}

bool native_record(struct recording *recording) {
    const struct record_plan *plan = recording->plan;
    if (plan->program.command && !launch_fork(&recording->run.launch, plan->program.command,
                                              getpid(), false, recording->error))
        return false;
    struct sampler sampler = {.recording = recording, .plan = plan, .queue = EMPTY_ENTRY_QUEUE};
    sampler.tracer =
        (struct tracer){&sampler_client, &recording->run.launch,
                        .follows_children = plan->follows_children, .catches_suspension = true};
    sampler.store = (struct code_store){queue_map_change, .context = &sampler.queue};
    sampler.tracer.transfers = mmap(NULL, sizeof *sampler.tracer.transfers, PROT_READ | PROT_WRITE,
                                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (sampler.tracer.transfers == MAP_FAILED)
        return fail_memory(recording->error);
    int watchdog = watchdog_start(transfers_rescue, sampler.tracer.transfers);
    raise_file_limit();
    tracer_open(&sampler.tracer);
    struct entry_writer writer = {recording,
                                  .symbolizer = {&recording->writer.tables, &recording->warnings,
                                                 .library = plan->program.symbols}};
    recording->failed = !recording_open(recording);
    while (!recording->failed) {
        run_sampler(&sampler, &writer);
        if (!sampler.tracer.is_suspending || sampler.error.status)
            break;
        suspend();
    }
    watchdog_stop(watchdog);
    sum_up(&sampler, recording->result);
    if (sampler.error.status && !recording->failed)
        *recording->error = sampler.error;
    entry_writer_free(&writer);
    sampler_free(&sampler);
    return !recording->failed && !sampler.error.status;
}
