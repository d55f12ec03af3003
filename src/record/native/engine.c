#include "record/native/engine.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "live/watchdog.h"
#include "record/native/entry_writer.h"
#include "record/native/tracer.h"

/* After the command is forked, which is to inherit none of this. */
static int prepare_process(void) {
    struct rlimit files;
    if (!getrlimit(RLIMIT_NOFILE, &files))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTSTP);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void run_tracer(struct tracer *tracer, struct entry_writer *writer) {
    pthread_t thread;
    errno = pthread_create(&thread, NULL, tracer_run, tracer);
    if (errno) {
        fail_system(&tracer->error, "record", "start a thread");
        return;
    }
    for (struct entry_page *page; (page = entry_queue_take(&tracer->queue));
         entry_page_free(page)) {
        entry_writer_write(writer, page);
        if (writer->recording->failed)
            entry_queue_refuse(&tracer->queue);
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

static void sum_up(const struct tracer *tracer, struct record_result *result) {
    result->ticks_asked = tracer->schedule.ticks;
    result->paused_ns =
        tracer->paused_ns / MAX(tracer->stops, 1) * MIN(tracer->ticks_with_stops, tracer->stops);
}

static void tracer_free(struct tracer *tracer) {
    tracees_free(tracer);
    code_store_free(&tracer->store);
    VECTOR_FREE(&tracer->queue.open.entries);
    arena_free(&tracer->queue.open.arena);
    buffer_free(&tracer->memory.bytes);
    buffer_free(&tracer->scratch);
    close(tracer->signal_fd);
    munmap(tracer->transfers, sizeof *tracer->transfers);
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
    struct tracer tracer = {recording, plan, .queue = EMPTY_ENTRY_QUEUE};
    tracer.store = (struct code_store){queue_map_change, .context = &tracer.queue};
    tracer.transfers = mmap(NULL, sizeof *tracer.transfers, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (tracer.transfers == MAP_FAILED)
        return fail_memory(recording->error);
    int watchdog = watchdog_start(transfers_rescue, tracer.transfers);
    tracer.signal_fd = prepare_process();
    struct entry_writer writer = {recording,
                                  .symbolizer = {&recording->writer.tables, &recording->warnings,
                                                 .library = plan->program.symbols}};
    recording->failed = !recording_open(recording);
    while (!recording->failed) {
        run_tracer(&tracer, &writer);
        if (!tracer.is_suspending || tracer.error.status)
            break;
        suspend();
    }
    watchdog_stop(watchdog);
    sum_up(&tracer, recording->result);
    if (tracer.error.status && !recording->failed)
        *recording->error = tracer.error;
    entry_writer_free(&writer);
    tracer_free(&tracer);
    return !recording->failed && !tracer.error.status;
}
