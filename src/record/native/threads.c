/* Keeps the sampler's view of the threads and processes that the tracer follows. */
#include <stdio.h>

#include "live/process.h"
#include "record/native/sampler.h"

void thread_read_name(struct sampler *sampler, struct sampled_thread *thread) {
    thread->named_ns = clock_now();
    bool is_read = process_thread_name(thread->who.tid, &sampler->scratch);
    if (!is_read || span_is(buffer_span(&sampler->scratch), thread->who.name))
        return;
    snprintf(thread->who.name, sizeof thread->who.name, "%s", buffer_text(&sampler->scratch));
    thread->run = (struct entry_position){0};
}

static void read_names(struct sampler *sampler, struct sampled_thread *thread,
                       bool is_new_program) {
    struct sampled_process *process = sampled_process_of(thread);
    bool is_deleted = false;
    if (is_new_program && maps_program(thread->who.tid, &sampler->scratch, &is_deleted))
        process->name =
            pool_add_text(&sampler->store.texts, span_base_name(buffer_span(&sampler->scratch)));
    thread->who.process = process->name;
    thread_read_name(sampler, thread);
}

static struct map_view view_through(struct sampler *sampler, const struct tracee *tracee) {
    return code_map_view(&sampler->store, &tracee->process->map, tracee->tid,
                         sampler_change_time(sampler));
}

static void added(struct tracer *tracer, struct tracee *tracee,
                  const struct traced_process *parent) {
    struct sampler *sampler = (struct sampler *)tracer;
    struct sampled_thread *thread = sampled_thread_of(tracee);
    thread->who = (struct identity){tracee->process->map.pid, .tid = tracee->tid};
    thread->files = thread_files_for(tracee->tid);
    read_names(sampler, thread, tracee->tid == thread->who.pid);
    if (parent) {
        struct map_view view = view_through(sampler, tracee);
        code_map_fork(&view, &parent->map);
    }
}

static void executed(struct tracer *tracer, struct tracee *leader, bool by_another) {
    struct sampler *sampler = (struct sampler *)tracer;
    struct sampled_thread *thread = sampled_thread_of(leader);
    if (by_another)
        thread->pending.count = 0;
    read_names(sampler, thread, true);
    thread_files_close(&thread->files);
    thread->stack = (struct interval){0};
    thread->run = (struct entry_position){0};
    thread->timeslices_at_sample = thread->waits_met = 0;
    struct map_view view = view_through(sampler, leader);
    if (sampler->recording->run.origin_ns)
        code_map_exec(&view);
}

static void exited(struct tracer *tracer, pid_t tid, int status) {
    struct sampler *sampler = (struct sampler *)tracer;
    const struct live_program *program = &sampler->plan->program;
    if ((tid == tracer->launch->pid && !tracer->launch->has_ended) ||
        (program->pid_count == 1 && tid == program->pids[0]))
        entry_queue_add(&sampler->queue, (struct entry){.type = ENTRY_ENDING, .number = status});
}

static void refused(struct tracer *tracer, pid_t child) {
    entry_queue_warn(
        &((struct sampler *)tracer)->queue,
        "the child process %d is not in the trace: it has other privileges, or another tracer",
        child);
}

static void removed(struct tracer *tracer, struct tracee *tracee) {
    struct sampled_thread *thread = sampled_thread_of(tracee);
    thread_files_close(&thread->files);
    thread_set_interrupted((struct sampler *)tracer, thread, false);
}

static void release(struct tracee *tracee) {
    struct sampled_thread *thread = sampled_thread_of(tracee);
    VECTOR_FREE(&thread->frames);
    VECTOR_FREE(&thread->pending);
}

const struct tracer_client sampler_client = {
    .process_size = sizeof(struct sampled_process),
    .tracee_size = sizeof(struct sampled_thread),
    .stopped = stops_answer,
    .added = added,
    .executed = executed,
    .exited = exited,
    .refused = refused,
    .removed = removed,
    .release = release,
};
