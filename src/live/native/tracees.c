/* Keeps the list of traced threads and their processes. */
#include <errno.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "live/native/tracer.h"
#include "live/process.h"

struct tid_slot {
    uint64_t tid;
    struct tracee *tracee;
};

struct tracee *tracee_find(const struct tracer *tracer, pid_t tid) {
    uint64_t key = (uint64_t)tid;
    const struct tid_slot *slot = pool_find(&tracer->by_tid, &key, sizeof key);
    return slot ? slot->tracee : NULL;
}

static void file_under(struct tracer *tracer, pid_t tid, struct tracee *tracee) {
    uint64_t key = (uint64_t)tid;
    struct tid_slot *slot = POOL_ENTRY(&tracer->by_tid, struct tid_slot, key);
    if (slot)
        slot->tracee = tracee;
}

static struct traced_process *process_of(const struct tracer *tracer, pid_t pid) {
    const struct tracee *leader = tracee_find(tracer, pid);
    return leader ? leader->process : NULL;
}

/* Its process is new if it is given none. */
static struct tracee *add_tracee(struct tracer *tracer, pid_t tid, struct traced_process *process,
                                 const struct traced_process *parent) {
    struct tracee *tracee = memory_new(1, tracer->client->tracee_size);
    if (tracee && !process && (process = memory_new(1, tracer->client->process_size)))
        *process = (struct traced_process){.map.pid = tid, .memory_fd = -1};
    if (!tracee || !process) {
        free(tracee);
        return NULL;
    }
    *tracee = (struct tracee){tid, process, .is_seized = true};
    process->threads++;
    file_under(tracer, tid, tracee);
    VECTOR_PUSH(&tracer->tracees, tracee);
    tracer->client->added(tracer, tracee, parent);
    return tracee;
}

static struct tracee *add_child(struct tracer *tracer, pid_t pid, pid_t parent_pid) {
    return add_tracee(tracer, pid, NULL, process_of(tracer, parent_pid));
}

struct tracee *tracee_adopt(struct tracer *tracer, pid_t tid) {
    pid_t pid = (pid_t)thread_number(tid, "status", "Tgid", 10);
    struct traced_process *process = process_of(tracer, pid);
    if (pid != tid)
        return process ? add_tracee(tracer, tid, process, NULL) : NULL;
    return tracer->follows_children
               ? add_child(tracer, pid, (pid_t)thread_number(tid, "status", "PPid", 10))
               : NULL;
}

bool tracee_is_ours(pid_t tid) {
    return thread_number(tid, "status", "TracerPid", 10) == (uint64_t)gettid();
}

static bool seize(const struct tracer *tracer, pid_t tid) {
    long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
    if (tracer->follows_children)
        options |= PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
    if (tracer->kills_on_exit)
        options |= PTRACE_O_EXITKILL;
    if (!ptrace(PTRACE_SEIZE, tid, 0, options))
        return true;
    int failure = errno;
    bool is_ours = tracee_is_ours(tid);
    errno = failure;
    return is_ours;
}

bool tracee_interrupt(struct tracer *tracer, struct tracee *tracee) {
    tracee->is_seized = tracee->is_seized || seize(tracer, tracee->tid);
    return tracee->is_seized && !ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
}

/* A thread that is not yet seized may start another, so this goes on until it finds no more. */
static void seize_threads(struct tracer *tracer, struct traced_process *process) {
    pid_list threads = {0};
    for (size_t before = 0; before != process->threads;) {
        before = process->threads;
        threads.count = 0;
        process_list_threads(process->map.pid, &threads);
        VECTOR_EACH (tid, &threads) {
            if (!tracee_find(tracer, *tid) && seize(tracer, *tid))
                add_tracee(tracer, *tid, process, NULL);
        }
    }
    VECTOR_FREE(&threads);
}

/* A first thread that has ended before the others cannot be seized, and stands for the process. */
static struct tracee *seize_process(struct tracer *tracer, pid_t pid, pid_t parent_pid) {
    bool is_seized = seize(tracer, pid);
    int failure = errno;
    struct tracee *leader = is_seized || (thread_state(pid) == 'Z' && !process_has_ended(pid))
                                ? add_child(tracer, pid, parent_pid)
                                : NULL;
    if (leader) {
        leader->is_seized = is_seized;
        seize_threads(tracer, leader->process);
    }
    if (leader && !is_seized && leader->process->threads == 1) {
        tracee_remove(tracer, leader);
        leader = NULL;
    }
    errno = failure;
    return leader;
}

/* Takes the list, and adds their descendants to it. We may be among them: a shell started us. */
static void seize_children(struct tracer *tracer, pid_list children) {
    for (size_t i = 0; tracer->follows_children && i < children.count; i++) {
        pid_t pid = children.items[i];
        if (tracee_find(tracer, pid) || pid == getpid() || process_has_ended(pid))
            continue;
        if (seize_process(tracer, pid, (pid_t)thread_number(pid, "status", "PPid", 10)))
            process_list_children(pid, &children);
        else if (tracer->client->refused && !process_has_ended(pid))
            tracer->client->refused(tracer, pid);
    }
    VECTOR_FREE(&children);
}

bool tracer_attach(struct tracer *tracer, pid_t pid, tracemill_error *error) {
    uint64_t whole = thread_number(pid, "status", "Tgid", 10);
    pid = whole == UINT64_MAX ? pid : (pid_t)whole;
    struct tracee *leader = tracee_find(tracer, pid);
    if (!leader && !(leader = seize_process(tracer, pid, 0)))
        return fail_to_attach(error, pid, strerror(errno));
    tracer->roots += !leader->process->is_root;
    leader->process->is_root = true;
    pid_list children = {0};
    process_list_children(pid, &children);
    seize_children(tracer, children);
    return true;
}

/* The memory of a process that is ending is empty too, but it has no program. */
static bool has_new_program(struct traced_process *process, pid_t pid) {
    char byte = 0;
    if (process->memory_fd < 0)
        process->memory_fd = open(thread_path(pid, "mem").text, O_RDONLY | O_CLOEXEC);
    return !pread(process->memory_fd, &byte, 1, 0) && !access(thread_path(pid, "exe").text, F_OK);
}

void tracee_rescan(struct tracer *tracer, struct tracee *tracee) {
    struct traced_process *process = tracee->process;
    pid_t pid = process->map.pid;
    struct stat folder;
    if (!stat(thread_path(pid, "..").text, &folder) && folder.st_nlink != process->threads + 2)
        seize_threads(tracer, process);
    pid_list children = {0};
    thread_list_children(tracee->tid, &children);
    seize_children(tracer, children);
    if (has_new_program(process, pid))
        tracee_exec(tracer, tracee_find(tracer, pid), pid);
}

void tracer_reattach(struct tracer *tracer) {
    VECTOR_EACH (each, &tracer->tracees) {
        struct tracee *tracee = *each;
        tracee->is_seized = tracee->process && !tracee->detaches && seize(tracer, tracee->tid);
    }
    for (size_t i = 0; i < tracer->tracees.count; i++)
        if (tracer->tracees.items[i]->process)
            tracee_rescan(tracer, tracer->tracees.items[i]);
}

void tracee_exec(struct tracer *tracer, struct tracee *leader, pid_t former_tid) {
    struct traced_process *process = leader->process;
    const struct tracee *caller = tracee_find(tracer, former_tid);
    VECTOR_EACH (each, &tracer->tracees) {
        if ((*each)->process == process && *each != leader)
            tracee_remove(tracer, *each);
    }
    if (process->memory_fd >= 0)
        close(process->memory_fd);
    process->memory_fd = -1;
    tracer->client->executed(tracer, leader, caller && caller != leader);
}

void tracee_remove(struct tracer *tracer, struct tracee *tracee) {
    struct traced_process *process = tracee->process;
    if (!process)
        return;
    if (tracee->transfer)
        transfer_end(tracee->transfer);
    file_under(tracer, tracee->tid, NULL);
    tracee->process = NULL;
    tracee->transfer = NULL;
    if (tracer->client->removed)
        tracer->client->removed(tracer, tracee);
    if (--process->threads)
        return;
    tracer->roots -= process->is_root;
    if (process->memory_fd >= 0)
        close(process->memory_fd);
    VECTOR_FREE(&process->map.regions);
    free(process);
}

void tracer_sweep(struct tracer *tracer) {
    size_t kept = 0;
    VECTOR_EACH (each, &tracer->tracees) {
        struct tracee *tracee = *each;
        if (tracee->process) {
            tracer->tracees.items[kept++] = tracee;
            continue;
        }
        if (tracer->client->release)
            tracer->client->release(tracee);
        free(tracee);
    }
    tracer->tracees.count = kept;
}
