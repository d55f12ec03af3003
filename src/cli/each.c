#include "cli/each.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/each_table.h"
#include "io/spool.h"

/* How far jobs may get ahead of a slow one, since what each printed is an open file until then. */
enum { MOST_AHEAD = 256 };

struct worker {
    pid_t pid;   /* 0 once it has ended */
    int printed; /* a file with its JSON, or -1 */
};

struct crew {
    struct session *session;
    const struct file_list *files;
    each_job *job;
    void *context;
    struct each_result *results; /* in memory that the workers share */
    struct worker workers[MOST_AHEAD];
    size_t started, ended, collected;
};

bool each_list(struct session *session, struct file_list *files) {
    VECTOR_EACH (operand, &session->options.operands) {
        if (!file_list_add(files, *operand, session->options.output, &session->error))
            return false;
    }
    return true;
}

static void work(struct crew *crew, size_t index, int printed) {
    struct session *session = crew->session;
    struct each_result *result = &crew->results[index];
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    session_narrow(session, crew->files->paths.items[index]);
    session->output.pending.size = 0;
    if (printed >= 0)
        dup2(printed, session->output.fd);
    int status = crew->job(session, index, crew->context);
    *result = (struct each_result){
        .tally = session->tally, .findings = session->findings, .status = status};
    snprintf(result->error, sizeof result->error, "%s",
             session->error.status ? session->error.message : "");
    output_close(&session->output);
    _exit(0);
}

static bool start_worker(struct crew *crew) {
    struct worker *worker = &crew->workers[crew->started % MOST_AHEAD];
    bool prints = crew->session->options.json;
    *worker = (struct worker){.printed = prints ? temporary_file() : -1};
    if (prints && worker->printed < 0)
        return fail_temporary(&crew->session->error);
    worker->pid = fork();
    if (!worker->pid)
        work(crew, crew->started, worker->printed);
    if (worker->pid < 0)
        return fail_system(&crew->session->error, crew->files->paths.items[crew->started],
                           "start a process for it");
    crew->started++;
    return true;
}

static bool await_worker(struct crew *crew) {
    int ending = 0;
    pid_t pid = (pid_t)TEMP_FAILURE_RETRY(wait(&ending));
    if (pid < 0)
        return fail_system(&crew->session->error, "--each", "wait for a process");
    for (size_t index = crew->collected; index < crew->started; index++) {
        struct worker *worker = &crew->workers[index % MOST_AHEAD];
        struct each_result *result = &crew->results[index];
        if (worker->pid != pid)
            continue;
        worker->pid = 0;
        crew->ended++;
        if (ending) {
            result->status = EXIT_NOT_DONE;
            snprintf(result->error, sizeof result->error, "the process that read it died: %s",
                     WIFSIGNALED(ending) ? strsignal(WTERMSIG(ending)) : "it failed");
        }
    }
    return true;
}

static bool copy_printed(struct crew *crew, int printed) {
    struct session *session = crew->session;
    const struct each_result *result = &crew->results[crew->collected];
    char piece[16 * KIB];
    if (result->status == EXIT_NOT_DONE) {
        each_add_json_error(&session->output.pending, crew->files->paths.items[crew->collected],
                            result);
        return true;
    }
    ssize_t size = 0;
    for (off_t offset = 0; (size = pread(printed, piece, sizeof piece, offset)) > 0;
         offset += size) {
        buffer_add(&session->output.pending, piece, (size_t)size);
        if (!output_drain(&session->output, &session->error))
            return false;
    }
    return !size || fail_temporary(&session->error);
}

static bool collect(struct crew *crew) {
    for (; crew->collected < crew->started; crew->collected++) {
        struct worker *worker = &crew->workers[crew->collected % MOST_AHEAD];
        if (worker->pid)
            break;
        bool copied = worker->printed < 0 || copy_printed(crew, worker->printed);
        if (worker->printed >= 0)
            close(worker->printed);
        if (!copied)
            return false;
    }
    return true;
}

static bool run_all(struct crew *crew) {
    cpu_set_t cores;
    size_t width = sched_getaffinity(0, sizeof cores, &cores) ? 1 : (size_t)CPU_COUNT(&cores);
    size_t count = crew->files->paths.count;
    while (crew->collected < count) {
        bool has_room = crew->started < count && crew->started - crew->ended < width &&
                        crew->started - crew->collected < MOST_AHEAD;
        if (has_room ? !start_worker(crew) : !await_worker(crew) || !collect(crew))
            return false;
        if (session_progress_is_due(crew->session))
            say_progress("%s of %s", say_number(crew->ended).text, say_count(count, "file").text);
    }
    return true;
}

int each_run(struct session *session, const struct file_list *files, each_job *job, void *context) {
    size_t size = files->paths.count * sizeof(struct each_result);
    struct crew crew = {
        session, files, job, context,
        .results = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
    if (crew.results == MAP_FAILED) {
        fail_memory(&session->error);
        return EXIT_NOT_DONE;
    }
    say_warnings(&session->warnings);
    bool ran = run_all(&crew);
    say_progress_ended();
    int worst = EXIT_DONE;
    for (size_t i = 0; i < files->paths.count; i++)
        worst = MAX(worst, crew.results[i].status);
    if (ran && !session->options.json)
        each_add_table(&session->output.pending, files, crew.results);
    munmap(crew.results, size);
    return ran ? session_finish(session, worst) : EXIT_NOT_DONE;
}
