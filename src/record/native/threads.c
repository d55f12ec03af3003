/* Keeps the list of the threads and processes that are recorded, and their names. */
#include <stdio.h>

#include "live/process.h"
#include "record/native/sampler.h"

#define RENAME_NS (20 * NS_PER_MS)

struct id_slot {
    uint64_t id;
    struct sampled_thread *thread;
    struct sampled_process *process;
};

static struct id_slot *slot_for(struct sampler *sampler, pid_t id) {
    uint64_t key = (uint64_t)id;
    return POOL_ENTRY(&sampler->by_id, struct id_slot, key);
}

static struct id_slot find_slot(const struct sampler *sampler, pid_t id) {
    uint64_t key = (uint64_t)id;
    const struct id_slot *slot = pool_find(&sampler->by_id, &key, sizeof key);
    return slot ? *slot : (struct id_slot){0};
}

struct sampled_thread *thread_find(const struct sampler *sampler, pid_t tid) {
    return find_slot(sampler, tid).thread;
}

struct sampled_process *process_find(const struct sampler *sampler, pid_t pid) {
    return find_slot(sampler, pid).process;
}

struct sampled_process *process_add(struct sampler *sampler, pid_t pid,
                                    const struct sampled_process *parent, uint64_t clock_ns) {
    struct id_slot *slot = slot_for(sampler, pid);
    bool has_room = slot && VECTOR_RESERVE(&sampler->processes, sampler->processes.count + 1);
    struct sampled_process *process = has_room ? memory_new(1, sizeof *process) : NULL;
    if (!process)
        return NULL;
    sampler->processes.items[sampler->processes.count++] = slot->process = process;
    process->map.pid = pid;
    if (parent) {
        struct map_view view = sampler_view(sampler, process, pid, clock_ns);
        code_map_fork(&view, &parent->map);
        process->name = parent->name;
    }
    return process;
}

struct sampled_thread *thread_add(struct sampler *sampler, struct sampled_process *process,
                                  pid_t tid, uint64_t clock_ns) {
    struct id_slot *slot = slot_for(sampler, tid);
    bool has_room = slot && VECTOR_RESERVE(&sampler->threads, sampler->threads.count + 1);
    struct sampled_thread *thread = has_room ? memory_new(1, sizeof *thread) : NULL;
    if (!thread)
        return NULL;
    sampler->threads.items[sampler->threads.count++] = slot->thread = thread;
    process->threads++;
    thread->process = process;
    thread->who = (struct identity){process->map.pid, tid, .process = process->name};
    thread->files = thread_files_for(tid);
    thread->looked_ns = clock_ns;
    /* The tick of the period in which it began may have been taken before that. */
    thread->next_tick_ns = sampler_tick_at(sampler, clock_ns + sampler->plan->period_ns);
    return thread;
}

static bool read_command_line(pid_t tid, struct buffer *text) {
    enum { LONGEST = 4 * KIB };
    thread_read(tid, "cmdline", text);
    text->size = MIN(text->size, LONGEST);
    for (size_t i = 0; i < text->size; i++)
        if (!text->data[i])
            text->data[i] = ' ';
    return span_trim(buffer_span(text)).size;
}

/* A program may rewrite its command line, as a database's backends do. */
static void read_process_name(struct sampler *sampler, struct sampled_process *process, pid_t tid) {
    struct buffer *text = &sampler->scratch;
    bool is_deleted = false;
    bool has_line = sampler->plan->stores_arguments && read_command_line(tid, text);
    if (has_line)
        process->name = pool_add_text(&sampler->store.texts, span_trim(buffer_span(text)));
    else if (!process->named_ns && maps_program(tid, text, &is_deleted))
        process->name = pool_add_text(&sampler->store.texts, span_base_name(buffer_span(text)));
    if (has_line || !sampler->plan->stores_arguments) /* it has none in the middle of an exec */
        process->named_ns = clock_now();
}

void thread_update_names(struct sampler *sampler, struct sampled_thread *thread) {
    struct sampled_process *process = thread->process;
    uint64_t now_ns = clock_now();
    if (!process->named_ns ||
        (sampler->plan->stores_arguments && now_ns - process->named_ns > RENAME_NS))
        read_process_name(sampler, process, thread->who.tid);
    thread->who.process = process->name;
    if (thread->named_ns && (process->map.is_told || now_ns - thread->named_ns <= RENAME_NS))
        return;
    thread->named_ns = now_ns;
    if (process_thread_name(thread->who.tid, &sampler->scratch))
        snprintf(thread->who.name, sizeof thread->who.name, "%s", buffer_text(&sampler->scratch));
}

static void release(struct sampler *sampler, struct sampled_thread *thread, uint64_t until_ns) {
    if (sampler->source->release)
        sampler->source->release(sampler, thread, until_ns);
    wake_page_close(sampler, thread);
}

/* Whichever thread calls exec, it ends the others and takes the process's id. */
void process_exec(struct sampler *sampler, struct sampled_process *process, uint64_t clock_ns) {
    pid_t pid = process->map.pid;
    struct sampled_thread *leader = thread_find(sampler, pid);
    if (!leader && !(leader = thread_add(sampler, process, pid, clock_ns)))
        return;
    for (size_t i = 0; process->threads > 1 && i < sampler->threads.count; i++)
        if (sampler->threads.items[i]->process == process && sampler->threads.items[i] != leader)
            thread_end(sampler, sampler->threads.items[i]);
    release(sampler, leader, clock_ns);
    sleep_end(sampler, leader, leader->times);
    if (leader->pending.has_stack)
        pending_give_up(sampler, leader, NULL);
    leader->pending.has_stack = false;
    leader->sleep.reason.large_poll_set = 0;
    leader->exited_ns = leader->named_ns = process->named_ns = 0;
    process->is_foreign = false;
    struct map_view view = sampler_view(sampler, process, pid, clock_ns);
    if (sampler->recording->run.origin_ns)
        code_map_exec(&view);
    else
        process->map.regions.count = 0;
}

void thread_settle(struct sampler *sampler, struct sampled_thread *thread, const char *cause) {
    release(sampler, thread, UNKNOWN);
    sleep_end(sampler, thread, thread->times);
    pending_give_up(sampler, thread, cause);
    thread->pending.has_stack = false;
    store_open_gap(sampler, thread);
}

void thread_end(struct sampler *sampler, struct sampled_thread *thread) {
    thread_settle(sampler, thread, "the thread ended before its stack was taken");
    thread_files_close(&thread->files);
    struct id_slot *slot = slot_for(sampler, thread->who.tid);
    if (slot)
        slot->thread = NULL;
    thread->process->threads--;
    thread->process = NULL;
    sampler->has_ended_threads = true;
}

static void thread_free(struct sampled_thread *thread) {
    thread_files_close(&thread->files);
    perf_ring_close(&thread->sleep.wake_page);
    perf_ring_close(&thread->timer.own.ring);
    VECTOR_FREE(&thread->sleep.stack.frames);
    buffer_free(&thread->sleep.reason.object);
    VECTOR_FREE(&thread->pending.times);
    VECTOR_FREE(&thread->pending.stack.frames);
    buffer_free(&thread->pending.outer.bytes);
    free(thread);
}

static void process_free(struct sampled_process *process) {
    VECTOR_FREE(&process->map.regions);
    free(process);
}

/* A process stays until now since the kernel may yet tell of a child that it made. */
void threads_sweep(struct sampler *sampler) {
    if (!sampler->has_ended_threads)
        return;
    sampler->has_ended_threads = false;
    size_t kept = 0;
    VECTOR_EACH (thread, &sampler->threads) {
        if ((*thread)->process)
            sampler->threads.items[kept++] = *thread;
        else
            thread_free(*thread);
    }
    sampler->threads.count = kept;
    kept = 0;
    VECTOR_EACH (process, &sampler->processes) {
        if ((*process)->threads) {
            sampler->processes.items[kept++] = *process;
            continue;
        }
        struct id_slot *slot = slot_for(sampler, (*process)->map.pid);
        if (slot && slot->process == *process)
            slot->process = NULL;
        process_free(*process);
    }
    sampler->processes.count = kept;
}

void threads_free(struct sampler *sampler) {
    VECTOR_EACH (thread, &sampler->threads)
        thread_free(*thread);
    VECTOR_EACH (process, &sampler->processes)
        process_free(*process);
    VECTOR_FREE(&sampler->threads);
    VECTOR_FREE(&sampler->processes);
    pool_free(&sampler->by_id);
}
