/* Threads and processes, and their names. */
#include "readers/perf_data/decoder.h"

struct task {
    uint64_t tid;
    const char *name;
};

struct known_thread {
    const struct thread *thread;
    const char *name, *process; /* as the tasks had them */
};

static struct task *task_of(struct perf_decoder *decoder, uint64_t tid) {
    struct task **recent = &decoder->recent_tasks[tid % COUNT_OF(decoder->recent_tasks)];
    if (!*recent || (*recent)->tid != tid)
        *recent = POOL_ENTRY(&decoder->tasks, struct task, tid);
    return *recent;
}

static const char *name_of(const struct perf_decoder *decoder, uint64_t tid) {
    const struct task *task = pool_find(&decoder->tasks, &tid, sizeof tid);
    return task ? task->name : NULL;
}

bool perf_take_name(struct perf_decoder *decoder, const struct perf_record *record,
                    uint64_t time_ns) {
    struct fields body = record->body;
    uint64_t pid = fields_id(&body);
    uint64_t tid = fields_id(&body);
    struct task *task = body.cursor.failed ? NULL : task_of(decoder, tid);
    if (task)
        task->name = pool_add_text(&decoder->texts, fields_text(&body));
    if (task && record->misc & PERF_RECORD_MISC_COMM_EXEC && pid != UNKNOWN)
        loaded_code_change(&decoder->code, decoder->batch, (struct detail){.type = TRACEMILL_EXEC},
                           pid, time_ns);
    return !body.cursor.failed;
}

/* perf makes up a fork for each process that ran before it, and then lists its true mappings. */
bool perf_take_fork(struct perf_decoder *decoder, const struct perf_record *record,
                    uint64_t time_ns) {
    struct fields body = record->body;
    uint64_t pid = fields_id(&body);
    uint64_t parent_pid = fields_id(&body);
    uint64_t tid = fields_id(&body);
    const char *name = name_of(decoder, fields_id(&body));
    bool is_made_up = !fields_u64(&body);
    struct task *task = body.cursor.failed ? NULL : task_of(decoder, tid);
    if (task && !(is_made_up && task->name))
        task->name = name;
    if (task && !is_made_up && pid != parent_pid && pid != UNKNOWN && parent_pid != UNKNOWN)
        loaded_code_change(&decoder->code, decoder->batch,
                           (struct detail){.type = TRACEMILL_FORK, .parent_pid = parent_pid}, pid,
                           time_ns);
    return !body.cursor.failed;
}

/* No record names the kernel's idle thread. */
static const char *intern_name(struct tables *tables, const char *name, uint64_t tid) {
    return tables_string(tables, name || tid ? pool_span(name) : span_of("swapper"));
}

const struct thread *perf_thread_of(struct perf_decoder *decoder, uint64_t pid, uint64_t tid) {
    struct tables *tables = decoder->batch->tables;
    const struct task *task = task_of(decoder, tid);
    struct known_thread *known =
        task ? CACHED(&decoder->threads, tables, struct known_thread, task) : NULL;
    if (!known)
        return NULL;
    const char *process = pid == tid ? task->name : name_of(decoder, pid);
    if (!known->thread || known->thread->pid != pid || known->name != task->name ||
        known->process != process) {
        struct thread thread = {pid, tid, intern_name(tables, process, pid),
                                intern_name(tables, task->name, tid)};
        *known = (struct known_thread){tables_thread(tables, &thread), task->name, process};
    }
    return known->thread;
}
