/* Finds threads, children and execs in /proc: at the start, and where the kernel does not tell. */
#include <unistd.h>
#include <xxhash.h>

#include "live/process.h"
#include "record/native/sampler.h"

/* A thread that is not yet watched may start another, so this goes on until it finds no more. */
static void add_threads(struct sampler *sampler, struct sampled_process *process) {
    pid_t pid = process->map.pid;
    pid_list threads = {0};
    for (size_t before = SIZE_MAX; before != process->threads;) {
        before = process->threads;
        threads.count = 0;
        process_list_threads(pid, &threads);
        VECTOR_EACH (tid, &threads) {
            /* A first thread stays as a zombie until its whole process has ended. */
            if (thread_find(sampler, *tid) || (*tid == pid && thread_state(pid) == 'Z'))
                continue;
            process->map.is_told = process->map.is_told && task_watch_add(sampler, *tid);
            thread_add(sampler, process, *tid, clock_now());
        }
    }
    VECTOR_FREE(&threads);
}

/* Of what an exec changes: the program, and where the kernel put things. 0 if that is hidden. */
static uint64_t program_hash(struct sampler *sampler, pid_t tid) {
    struct stat program;
    if (!thread_read(tid, "auxv", &sampler->scratch) || !sampler->scratch.data[0] ||
        stat(thread_path(tid, "exe").text, &program))
        return 0;
    return XXH3_64bits_withSeed(sampler->scratch.data, sampler->scratch.size, program.st_ino);
}

static struct sampled_process *add_process(struct sampler *sampler, pid_t pid) {
    const struct sampled_process *parent =
        process_find(sampler, (pid_t)thread_number(pid, "status", "PPid", 10));
    struct sampled_process *process = process_add(sampler, pid, parent, clock_now());
    if (!process)
        return NULL;
    process->map.is_told = sampler->tasks.rings.count;
    process->program_hash = parent ? parent->program_hash : 0;
    sampler->has_ended_threads = true; /* it may have none */
    add_threads(sampler, process);
    return process;
}

static void read_map(struct sampler *sampler, struct sampled_thread *thread) {
    struct map_view view = sampler_view(sampler, thread->process, thread->who.tid, clock_now());
    code_map_read(&view);
}

/* Takes the list, and adds their descendants to it. We may be among them: a shell started us. */
static void add_children(struct sampler *sampler, pid_list children) {
    for (size_t i = 0; sampler->plan->follows_children && i < children.count; i++) {
        pid_t pid = children.items[i];
        if (!process_find(sampler, pid) && pid != getpid() && !process_has_ended(pid) &&
            add_process(sampler, pid))
            process_list_children(pid, &children);
    }
    VECTOR_FREE(&children);
}

/* Where the kernel tells of new code, the old must be known. */
static void read_maps(struct sampler *sampler, size_t first_thread) {
    const struct sampled_process *last = NULL;
    for (size_t i = first_thread; i < sampler->threads.count; i++) {
        struct sampled_thread *thread = sampler->threads.items[i];
        if (thread->process && thread->process != last)
            read_map(sampler, thread);
        last = thread->process;
    }
}

struct sampled_process *scan_new_process(struct sampler *sampler, pid_t pid) {
    size_t first_thread = sampler->threads.count;
    struct sampled_process *process = add_process(sampler, pid);
    if (sampler->plan->program.command) /* it has yet to call exec */
        return process;
    pid_list children = {0};
    process_list_children(pid, &children);
    add_children(sampler, children);
    read_maps(sampler, first_thread);
    return process;
}

static void check_program(struct sampler *sampler, struct sampled_thread *thread) {
    struct sampled_process *process = thread->process;
    uint64_t hash = thread->who.tid == thread->who.pid ? program_hash(sampler, thread->who.tid) : 0;
    if (hash && process->program_hash && hash != process->program_hash)
        process_exec(sampler, process, clock_now());
    process->program_hash = hash ? hash : process->program_hash;
}

void scan_after(struct sampler *sampler, struct sampled_thread *thread) {
    struct sampled_process *process = thread->process;
    check_program(sampler, thread);
    struct stat folder;
    bool has_ended = !thread->times.timeslices; /* so another may have taken its place */
    if (has_ended || (process->scanned_in != sampler->schedule.ticks + 1 &&
                      !stat(thread_path(process->map.pid, "..").text, &folder) &&
                      folder.st_nlink != process->threads + 2))
        add_threads(sampler, process);
    process->scanned_in = sampler->schedule.ticks + 1;
    pid_list children = {0};
    if (sampler->plan->follows_children)
        thread_list_children(thread->who.tid, &children);
    add_children(sampler, children);
}

void scan_all(struct sampler *sampler) {
    pid_list children = {0};
    VECTOR_EACH (process, &sampler->processes) {
        (*process)->named_ns = 0;
        add_threads(sampler, *process);
        process_list_children((*process)->map.pid, &children);
    }
    add_children(sampler, children);
    read_maps(sampler, 0);
    VECTOR_EACH (thread, &sampler->threads)
        (*thread)->named_ns = 0;
}
