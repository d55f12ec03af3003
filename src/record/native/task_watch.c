/*
 * Has the kernel tell of forks, execs, names and new code. An event that belongs to a thread costs
 * it some time at each context switch, so with the privilege these belong to the processors.
 */
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "readers/perf_data/sample.h"
#include "record/native/refusal.h"
#include "record/native/sampler.h"

enum { USUAL_RING = 128 * KIB, SMALLEST_RING = 16 * KIB, LARGEST_RECORD = 5 * KIB };
enum { RINGS_FOR_ALL_TASKS = 2 * MIB }; /* which tell of the whole machine's programs */

static const struct perf_event layout = {.sample_type = PERF_SAMPLE_TIME, .has_sample_ids = true};

static struct perf_event_attr attributes_for(bool tells, size_t ring_bytes) {
    return (struct perf_event_attr){.config = PERF_COUNT_SW_DUMMY,
                                    .sample_type = layout.sample_type,
                                    .sample_id_all = true,
                                    .exclude_kernel = true,
                                    .task = tells,
                                    .comm = tells,
                                    .comm_exec = tells,
                                    .mmap = tells,
                                    .mmap2 = tells,
                                    .watermark = true,
                                    .wakeup_watermark = (uint32_t)ring_bytes / 4};
}

static bool is_allowed(struct perf_event_attr attributes, pid_t tid, int cpu) {
    int fd = perf_open(attributes, tid, cpu);
    return fd >= 0 && !close(fd);
}

/* Unless it sees all tasks, a ring's own event is an idle one of ours, which outlasts the rest. */
static bool open_ring(struct task_watch *tasks, int cpu, size_t cpus) {
    struct perf_ring ring = {0};
    size_t bytes = USUAL_RING;
    while (tasks->sees_all_tasks && 2 * bytes * cpus <= RINGS_FOR_ALL_TASKS)
        bytes *= 2;
    for (; bytes >= SMALLEST_RING && !ring.header; bytes /= 2)
        perf_ring_open(&ring, attributes_for(tasks->sees_all_tasks, bytes),
                       tasks->sees_all_tasks ? -1 : getpid(), cpu, bytes);
    bool is_done = ring.header || errno == ENODEV;
    VECTOR_PUSH(&tasks->rings, ring);
    return is_done;
}

bool task_watch_open(struct sampler *sampler, tracemill_error *error) {
    struct task_watch *tasks = &sampler->tasks;
    struct perf_event_attr idle = attributes_for(false, 0);
    /* It stays open: the first event of any thread takes the kernel milliseconds to set up. */
    int first = perf_open(idle, 0, -1);
    if (first < 0)
        return fail_refused(error, errno);
    VECTOR_PUSH(&tasks->fds, first);
    idle.exclude_kernel = false;
    tasks->sees_kernel = is_allowed(idle, 0, -1);
    tasks->sees_all_tasks = is_allowed(idle, -1, sched_getcpu());
    tasks->queue.room = SIZE_MAX;
    sampler->most_wake_pages = SIZE_MAX;
    for (long cpu = 0, count = sysconf(_SC_NPROCESSORS_CONF); cpu < count; cpu++)
        if (!open_ring(tasks, (int)cpu, (size_t)count))
            return fail_refused(error, errno);
    return true;
}

bool task_watch_add(struct sampler *sampler, pid_t tid) {
    struct task_watch *tasks = &sampler->tasks;
    struct perf_event_attr attributes = attributes_for(true, 0);
    attributes.inherit = true;
    for (size_t cpu = 0; !tasks->sees_all_tasks && cpu < tasks->rings.count; cpu++) {
        if (!tasks->rings.items[cpu].header)
            continue;
        int fd = perf_open(attributes, tid, (int)cpu);
        if (fd < 0)
            return errno == ESRCH;
        VECTOR_PUSH(&tasks->fds, fd);
        if (fd > getdtablesize() / 2 ||
            ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, tasks->rings.items[cpu].fd))
            return false;
    }
    return true;
}

static pid_t take_id(struct fields *body) {
    return (pid_t)fields_u32(body);
}

static void take_fork(struct sampler *sampler, struct fields body, uint64_t clock_ns) {
    pid_t pid = take_id(&body);
    struct sampled_process *parent = process_find(sampler, take_id(&body));
    pid_t tid = take_id(&body);
    const struct sampled_thread *maker = thread_find(sampler, take_id(&body));
    if (!parent || thread_find(sampler, tid) || (pid == tid && !sampler->plan->follows_children))
        return;
    struct sampled_process *process =
        pid == tid ? process_add(sampler, pid, parent, clock_ns) : process_find(sampler, pid);
    struct sampled_thread *thread = process ? thread_add(sampler, process, tid, clock_ns) : NULL;
    if (!thread)
        return;
    process->map.is_told = parent->map.is_told;
    if (maker) {
        memcpy(thread->who.name, maker->who.name, sizeof thread->who.name);
        thread->named_ns = maker->named_ns;
    }
}

/* It also comes when a thread gains privileges, so only /proc says that one has ended. */
static void take_exit(struct sampler *sampler, struct fields body, uint64_t clock_ns) {
    fields_part(&body, 2, sizeof(uint32_t));
    struct sampled_thread *thread = thread_find(sampler, take_id(&body));
    if (thread)
        thread->exited_ns = clock_ns;
}

static void take_name(struct sampler *sampler, const struct perf_record *record,
                      uint64_t clock_ns) {
    struct fields body = record->body;
    struct sampled_process *process = process_find(sampler, take_id(&body));
    pid_t tid = take_id(&body);
    if (!process || !process->map.is_told)
        return;
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        process_exec(sampler, process, clock_ns);
        process->name = pool_add_text(&sampler->store.texts, fields_text(&body));
    }
    struct sampled_thread *thread = thread_find(sampler, tid);
    if (!thread)
        return;
    snprintf(thread->who.name, sizeof thread->who.name, "%.*s", SPAN_FORMAT(fields_text(&body)));
    thread->who.process = process->name;
    thread->named_ns = clock_ns;
}

static void take_mapping(struct sampler *sampler, struct fields body, uint64_t clock_ns) {
    struct sampled_process *process = process_find(sampler, take_id(&body));
    pid_t tid = take_id(&body);
    if (!process || !process->map.is_told)
        return;
    struct mapped_code row = {.address = fields_u64(&body)};
    row.size = fields_u64(&body);
    row.offset = fields_u64(&body);
    fields_u64(&body); /* the device */
    row.inode = fields_u64(&body);
    fields_part(&body, 2, sizeof(uint64_t)); /* the generation, the protection and the flags */
    struct span path = fields_text(&body);
    row.is_deleted = span_take_suffix(&path, " (deleted)");
    row.has_file = row.inode || span_is(path, VDSO_PATH);
    row.path = row.has_file ? pool_add_text(&sampler->store.texts, path) : "";
    if (!row.inode) {
        row.offset = 0;
        row.header = (struct interval){row.address, row.address + row.size};
    }
    /* A stack from before must not be unwound by what takes its code's place. */
    if (code_map_replaces(&process->map, &row)) {
        VECTOR_EACH (thread, &sampler->threads) {
            if ((*thread)->process == process)
                timer_take_until(sampler, *thread, clock_ns);
        }
    }
    struct map_view view = sampler_view(sampler, process, tid, clock_ns);
    if (row.path)
        code_map_add(&view, &row);
}

static void take_record(struct sampler *sampler, const struct perf_record *record) {
    uint64_t clock_ns = perf_record_time(&layout, record);
    if (record->type == PERF_RECORD_FORK)
        take_fork(sampler, record->body, clock_ns);
    else if (record->type == PERF_RECORD_EXIT)
        take_exit(sampler, record->body, clock_ns);
    else if (record->type == PERF_RECORD_COMM)
        take_name(sampler, record, clock_ns);
    else if (record->type == PERF_RECORD_MMAP2)
        take_mapping(sampler, record->body, clock_ns);
}

/* A record from after the start may follow from one in a ring that has been read, so it waits. */
void task_watch_take(struct sampler *sampler) {
    struct task_watch *tasks = &sampler->tasks;
    uint64_t start_ns = clock_now();
    bool has_lost = false;
    struct perf_record record;
    VECTOR_EACH (ring, &tasks->rings) {
        has_lost |= ring->header && perf_ring_room(ring) < LARGEST_RECORD;
        while (perf_ring_peek(ring, &sampler->wrapped_record, &record) &&
               perf_record_time(&layout, &record) <= start_ns) {
            record_queue_add(&tasks->queue, &record, perf_record_time(&layout, &record));
            perf_ring_drop(ring, &record);
        }
    }
    record_queue_end(&tasks->queue);
    while (record_queue_take(&tasks->queue, &record))
        take_record(sampler, &record);
    if (!has_lost)
        return;
    entry_queue_warn(&sampler->queue, "the kernel dropped records of new processes, so some "
                                      "that were short-lived may be absent");
    scan_all(sampler);
}

void task_watch_close(struct sampler *sampler) {
    struct task_watch *tasks = &sampler->tasks;
    VECTOR_EACH (fd, &tasks->fds)
        close(*fd);
    VECTOR_EACH (ring, &tasks->rings)
        perf_ring_close(ring);
    VECTOR_FREE(&tasks->fds);
    VECTOR_FREE(&tasks->rings);
    record_queue_free(&tasks->queue);
}
