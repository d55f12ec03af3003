#include "record/native/engine.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "live/watchdog.h"
#include "record/native/scribe.h"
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

static void run_tracer(struct tracer *tracer, struct scribe *scribe) {
    pthread_t thread;
    errno = pthread_create(&thread, NULL, tracer_run, tracer);
    if (errno) {
        fail_system(&tracer->error, "record", "start a thread");
        return;
    }
    for (struct page *page; (page = journal_take(&tracer->journal)); page_free(page)) {
        scribe_write(scribe, page);
        if (scribe->recording->failed)
            journal_refuse(&tracer->journal);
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
    VECTOR_FREE(&tracer->journal.open.entries);
    arena_free(&tracer->journal.open.arena);
    buffer_free(&tracer->memory.bytes);
    buffer_free(&tracer->scratch);
    close(tracer->signal_fd);
    munmap(tracer->transfers, sizeof *tracer->transfers);
}

bool native_record(struct recording *recording) {
    const struct record_plan *plan = recording->plan;
    if (plan->program.command && !launch_fork(&recording->run.launch, plan->program.command,
                                              getpid(), false, recording->error))
        return false;
    struct tracer tracer = {recording, plan, .journal = EMPTY_JOURNAL};
    tracer.store.journal = &tracer.journal;
    tracer.transfers = mmap(NULL, sizeof *tracer.transfers, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (tracer.transfers == MAP_FAILED)
        return fail_memory(recording->error);
    int watchdog = watchdog_start(transfers_rescue, tracer.transfers);
    tracer.signal_fd = prepare_process();
    struct scribe scribe = {recording, .namer = {&recording->writer.tables, &recording->warnings,
                                                 .library = plan->program.symbols}};
    recording->failed = !recording_open(recording);
    while (!recording->failed) {
        run_tracer(&tracer, &scribe);
        if (!tracer.is_suspending || tracer.error.status)
            break;
        suspend();
    }
    watchdog_stop(watchdog);
    sum_up(&tracer, recording->result);
    if (tracer.error.status && !recording->failed)
        *recording->error = tracer.error;
    scribe_free(&scribe);
    tracer_free(&tracer);
    return !recording->failed && !tracer.error.status;
}
