/* Keeps the list of traced threads and their processes. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "live/process.h"
#include "record/native/tracer.h"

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

void tracee_read_name(struct tracer *tracer, struct tracee *tracee) {
    tracee->named_ns = clock_now();
    bool is_read = process_thread_name(tracee->who.tid, &tracer->scratch);
    if (!is_read || span_is(buffer_span(&tracer->scratch), tracee->who.name))
        return;
    snprintf(tracee->who.name, sizeof tracee->who.name, "%s", buffer_text(&tracer->scratch));
    tracee->run = (struct entry_position){0};
}

static void read_program_name(struct tracer *tracer, struct traced_process *process, pid_t tid) {
    bool is_deleted = false;
    if (maps_program(tid, &tracer->scratch, &is_deleted))
        process->name =
            pool_add_text(&tracer->store.texts, span_base_name(buffer_span(&tracer->scratch)));
}

static struct map_view view_through(struct tracer *tracer, const struct tracee *tracee) {
    return code_map_view(&tracer->store, &tracee->process->map, tracee->who.tid,
                         tracer_change_time(tracer));
}

/* Its process is new if it is given none. */
static struct tracee *add_tracee(struct tracer *tracer, pid_t tid, struct traced_process *process) {
    struct tracee *tracee = memory_new(1, sizeof *tracee);
    if (tracee && !process && (process = memory_new(1, sizeof *process))) {
        *process = (struct traced_process){.map.pid = tid, .memory_fd = -1};
        read_program_name(tracer, process, tid);
    }
    if (!tracee || !process) {
        free(tracee);
        return NULL;
    }
    *tracee = (struct tracee){{process->map.pid, .process = process->name},
                              process,
                              thread_files_for(tid),
                              .is_seized = true};
    tracee->who.tid = tid;
    process->threads++;
    tracee_read_name(tracer, tracee);
    file_under(tracer, tid, tracee);
    VECTOR_PUSH(&tracer->tracees, tracee);
    return tracee;
}

static struct tracee *add_child(struct tracer *tracer, pid_t pid, pid_t parent_pid) {
    const struct traced_process *parent = process_of(tracer, parent_pid);
    struct tracee *child = add_tracee(tracer, pid, NULL);
    if (child && parent) {
        struct map_view view = view_through(tracer, child);
        code_map_fork(&view, &parent->map);
    }
    return child;
}

struct tracee *tracee_adopt(struct tracer *tracer, pid_t tid) {
    pid_t pid = (pid_t)thread_number(tid, "status", "Tgid", 10);
    struct traced_process *process = process_of(tracer, pid);
    if (pid != tid)
        return process ? add_tracee(tracer, tid, process) : NULL;
    return tracer->plan->follows_children
               ? add_child(tracer, pid, (pid_t)thread_number(tid, "status", "PPid", 10))
               : NULL;
}

bool tracee_is_ours(pid_t tid) {
    return thread_number(tid, "status", "TracerPid", 10) == (uint64_t)gettid();
}

static bool seize(const struct tracer *tracer, pid_t tid) {
    long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
    if (tracer->plan->follows_children)
        options |= PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
    if (!ptrace(PTRACE_SEIZE, tid, 0, options))
        return true;
    int failure = errno;
    bool is_ours = tracee_is_ours(tid);
    errno = failure;
    return is_ours;
}

bool tracee_seize(struct tracer *tracer, struct tracee *tracee) {
    return tracee->is_seized = tracee->is_seized || seize(tracer, tracee->who.tid);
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
                add_tracee(tracer, *tid, process);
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
        tracee_forget(tracer, leader);
        leader = NULL;
    }
    errno = failure;
    return leader;
}

/* Takes the list, and adds their descendants to it. We may be among them: a shell started us. */
static void seize_children(struct tracer *tracer, pid_list children) {
    for (size_t i = 0; tracer->plan->follows_children && i < children.count; i++) {
        pid_t pid = children.items[i];
        if (tracee_find(tracer, pid) || pid == getpid() || process_has_ended(pid))
            continue;
        if (seize_process(tracer, pid, (pid_t)thread_number(pid, "status", "PPid", 10)))
            process_list_children(pid, &children);
        else if (!process_has_ended(pid))
            entry_queue_warn(
                &tracer->queue,
                "the child process %d is not in the trace: it has other privileges, or "
                "another tracer",
                pid);
    }
    VECTOR_FREE(&children);
}

bool tracer_attach(struct tracer *tracer, pid_t pid) {
    uint64_t whole = thread_number(pid, "status", "Tgid", 10);
    pid = whole == UNKNOWN ? pid : (pid_t)whole;
    struct tracee *leader = tracee_find(tracer, pid);
    if (!leader && !(leader = seize_process(tracer, pid, 0)))
        return fail_to_attach(&tracer->error, pid, strerror(errno));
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

void tracee_catch_up(struct tracer *tracer, struct tracee *tracee) {
    struct traced_process *process = tracee->process;
    pid_t pid = process->map.pid;
    struct stat folder;
    if (!stat(thread_path(pid, "..").text, &folder) && folder.st_nlink != process->threads + 2)
        seize_threads(tracer, process);
    pid_list children = {0};
    thread_list_children(tracee->who.tid, &children);
    seize_children(tracer, children);
    if (has_new_program(process, pid))
        tracee_exec(tracer, tracee_find(tracer, pid), pid);
}

void tracee_exec(struct tracer *tracer, struct tracee *leader, pid_t former_tid) {
    struct traced_process *process = leader->process;
    const struct tracee *caller = tracee_find(tracer, former_tid);
    if (caller && caller != leader) /* the first thread died unreported, with what it owed */
        leader->owed.count = 0;
    VECTOR_EACH (each, &tracer->tracees) {
        if ((*each)->process == process && *each != leader)
            tracee_forget(tracer, *each);
    }
    if (process->memory_fd >= 0)
        close(process->memory_fd);
    process->memory_fd = -1;
    read_program_name(tracer, process, leader->who.tid);
    leader->who.process = process->name;
    tracee_read_name(tracer, leader);
    thread_files_close(&leader->files);
    leader->stack = (struct interval){0};
    leader->run = (struct entry_position){0};
    leader->timeslices_at_sample = leader->waits_met = 0;
    struct map_view view = view_through(tracer, leader);
    if (tracer->recording->run.origin_ns)
        code_map_exec(&view);
}

void tracee_forget(struct tracer *tracer, struct tracee *tracee) {
    struct traced_process *process = tracee->process;
    if (!process)
        return;
    if (tracee->transfer)
        transfer_end(tracee->transfer);
    file_under(tracer, tracee->who.tid, NULL);
    thread_files_close(&tracee->files);
    tracee->process = NULL;
    tracee->transfer = NULL;
    tracee_set_interrupted(tracer, tracee, false);
    if (--process->threads)
        return;
    tracer->roots -= process->is_root;
    if (process->memory_fd >= 0)
        close(process->memory_fd);
    VECTOR_FREE(&process->map.regions);
    free(process);
}

void tracees_sweep(struct tracer *tracer) {
    size_t kept = 0;
    VECTOR_EACH (each, &tracer->tracees) {
        struct tracee *tracee = *each;
        if (tracee->process) {
            tracer->tracees.items[kept++] = tracee;
            continue;
        }
        VECTOR_FREE(&tracee->frames);
        VECTOR_FREE(&tracee->owed);
        free(tracee);
    }
    tracer->tracees.count = kept;
}

void tracees_free(struct tracer *tracer) {
    VECTOR_EACH (tracee, &tracer->tracees)
        tracee_forget(tracer, *tracee);
    tracees_sweep(tracer);
    VECTOR_FREE(&tracer->tracees);
    pool_free(&tracer->by_tid);
}
