#include "cli/each.h"

#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/each_table.h"
#include "io/spool.h"
#include "live/workers.h"

/* How far jobs may get ahead of a slow one, since what each printed is an open file until then. */
enum { MOST_AHEAD = 256 };

struct input_task {
    size_t index;
    int printed; /* a file for its JSON, or -1 */
    bool has_ended;
};

struct each {
    struct session *session;
    const struct input_list *list;
    const char *noun;
    each_job *job;
    void *context;
    struct each_result *results;
    struct worker_pool pool;
    struct input_task tasks[MOST_AHEAD];
    size_t started, ended, collected;
};

bool each_list(struct session *session, struct file_list *files) {
    VECTOR_EACH (operand, &session->options.operands) {
        if (!file_list_add(files, *operand, session->options.output, &session->error))
            return false;
    }
    return true;
}

static void work(void *context, const void *request, void *reply) {
    struct each *each = context;
    const struct input_task *task = request;
    struct each_result *result = reply;
    struct session *session = each->session;
    session_narrow(session, &each->list->inputs.items[task->index]);
    session->output.pending.size = 0;
    if (task->printed >= 0)
        dup2(task->printed, session->output.fd);
    int status = each->job(session, task->index, each->context);
    *result = (struct each_result){
        .tally = session->tally, .findings = session->findings, .status = status};
    snprintf(result->error, sizeof result->error, "%s",
             session->error.status ? session->error.message : "");
    output_close(&session->output);
}

static bool start_task(struct each *each) {
    struct input_task *task = &each->tasks[each->started % MOST_AHEAD];
    bool prints = each->session->options.json;
    *task = (struct input_task){each->started, .printed = prints ? temporary_file() : -1};
    if (prints && task->printed < 0)
        return fail_temporary(&each->session->error);
    if (!workers_submit(&each->pool, task->index, task))
        return fail_system(&each->session->error, each->list->inputs.items[task->index].name,
                           "start a process for it");
    each->started++;
    return true;
}

static bool await_task(struct each *each) {
    struct each_result result;
    struct worker_event event;
    if (!workers_wait(&each->pool, NULL, 0, &result, &event))
        return fail_memory(&each->session->error);
    if (event.type == WORKER_DIED) {
        result = (struct each_result){.status = EXIT_NOT_DONE};
        snprintf(result.error, sizeof result.error, "the process that read it died: %s",
                 event.signal ? strsignal(event.signal) : "it failed");
    }
    each->results[event.task] = result;
    each->tasks[event.task % MOST_AHEAD].has_ended = true;
    each->ended++;
    return true;
}

static bool copy_printed(struct each *each, int printed) {
    struct session *session = each->session;
    const struct each_result *result = &each->results[each->collected];
    char piece[16 * KIB];
    if (result->status == EXIT_NOT_DONE) {
        each_add_json_error(&session->output.pending, &each->list->inputs.items[each->collected],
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

static bool collect(struct each *each) {
    for (; each->collected < each->started; each->collected++) {
        const struct input_task *task = &each->tasks[each->collected % MOST_AHEAD];
        if (!task->has_ended)
            break;
        bool copied = task->printed < 0 || copy_printed(each, task->printed);
        if (task->printed >= 0)
            close(task->printed);
        if (!copied)
            return false;
    }
    return true;
}

static bool run_all(struct each *each) {
    size_t count = each->list->inputs.count;
    while (each->collected < count) {
        bool has_room = each->started < count && workers_have_room(&each->pool) &&
                        each->started - each->collected < MOST_AHEAD;
        if (has_room ? !start_task(each) : !await_task(each) || !collect(each))
            return false;
        if (session_progress_is_due(each->session))
            say_progress("%s of %s", say_number(each->ended).text,
                         say_count(count, each->noun).text);
    }
    return true;
}

static size_t count_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : (size_t)CPU_COUNT(&cores);
}

int each_run(struct session *session, const struct input_list *list, each_job *job, void *context) {
    struct each each = {
        session, list,    each_noun(list),
        job,     context, .results = memory_new(list->inputs.count, sizeof *each.results)};
    if (!each.results) {
        fail_memory(&session->error);
        return EXIT_NOT_DONE;
    }
    each.pool = (struct worker_pool){.kind = WORKER_PER_TASK,
                                     .limit = count_cores(),
                                     .request_size = sizeof(struct input_task),
                                     .reply_size = sizeof(struct each_result),
                                     .work = work,
                                     .context = &each};
    say_warnings(&session->warnings);
    bool ran = run_all(&each);
    workers_end(&each.pool);
    say_progress_ended();
    int worst = EXIT_DONE;
    for (size_t i = 0; i < list->inputs.count; i++)
        worst = MAX(worst, each.results[i].status);
    if (ran && !session->options.json)
        each_add_table(&session->output.pending, list, each.results);
    free(each.results);
    return ran ? session_finish(session, worst) : EXIT_NOT_DONE;
}
