/* Unwinds one thread's stack, and queues samples and gaps. */
#include <gelf.h>

#include "live/native/user_registers.h"
#include "record/native/sampler.h"

const struct taken_stack stack_in_kernel = {.flags = DETAIL_PARTIAL};

static void capture_foreign(struct sampler *sampler, struct sampled_thread *thread,
                            struct unwound_frame frame, struct taken_stack *stack) {
    VECTOR_PUSH(&stack->frames, frame);
    stack->flags = DETAIL_PARTIAL;
    if (!thread->process->is_foreign)
        entry_queue_warn(
            &sampler->queue,
            "%s is a 32-bit program, so its stacks have one frame; record it by itself",
            thread->who.process);
    thread->process->is_foreign = true;
}

void capture_stack(struct sampler *sampler, struct sampled_thread *thread,
                   const struct registers *registers, bool is_64_bit, struct taken_stack *stack) {
    struct map_view view = sampler_view(sampler, thread->process, thread->who.tid, clock_now());
    uint64_t pc = registers->values[NATIVE_ARCHITECTURE->pc];
    uint64_t sp = registers->values[NATIVE_ARCHITECTURE->sp];
    const struct code *code = code_at(&view, pc, true);
    stack->frames.count = stack->kernel_frames;
    if (!is_64_bit || (code && code->image && gelf_getclass(code->image->elf) != ELFCLASS64)) {
        struct unwound_frame frame = {pc, code ? &code->unwind : NULL, UNWOUND_INTERRUPTED};
        capture_foreign(sampler, thread, frame, stack);
        return;
    }
    bool pc_only = sampler->plan->pc_only;
    struct unwinding unwinding = stack_memory_unwind(
        &sampler->memory, &view, registers, pc_only ? 1 : DEEPEST_STACK, &sampler->unwound);
    VECTOR_EACH (frame, &sampler->unwound)
        VECTOR_PUSH(&stack->frames, *frame);
    stack->flags = pc_only || unwinding.end == STACK_IS_WHOLE ? 0 : DETAIL_PARTIAL;
    thread->stack_bytes = unwinding.top - MIN(sp, unwinding.top);
}

/* What lies past the copy is read later. If it is gone by then, that of the sample before may fit.
 */
void capture_running(struct sampler *sampler, struct sampled_thread *thread,
                     const struct registers *registers, bool is_64_bit) {
    enum { MOST_USES = 3 };
    struct stack_memory *memory = &sampler->memory;
    struct pending_ticks *pending = &thread->pending;
    capture_stack(sampler, thread, registers, is_64_bit, &pending->stack);
    if (!memory->ran_out) {
        pending->outer_uses = 0;
    } else if (!pending->stack.flags) {
        pending->outer.address = memory->window.address;
        buffer_set(&pending->outer.bytes, buffer_span(&memory->window.bytes));
        pending->outer_uses = MOST_USES;
    } else if (pending->outer_uses) {
        pending->outer_uses--;
        memory->earlier = &pending->outer;
        memory->has_doubts = false;
        capture_stack(sampler, thread, registers, is_64_bit, &pending->stack);
    }
}

void store_samples(struct sampler *sampler, const struct sampled_thread *thread,
                   struct interval ticks, uint16_t state, const struct taken_stack *stack,
                   const struct wait_reason *reason) {
    if (ticks.from >= ticks.to)
        return;
    struct entry entry = {ticks.from,
                          (ticks.to - ticks.from) / sampler->plan->period_ns,
                          .type = TRACEMILL_SAMPLE,
                          .flags = stack->flags | state,
                          .who = thread->who,
                          .sample = {stack->frames.items, stack->frames.count, stack->kernel_frames,
                                     .is_on_demand = stack->is_on_demand}};
    if (reason)
        entry.sample.wait =
            (struct entry_wait){reason->kind, reason->holder, buffer_span(&reason->object)};
    entry_queue_add(&sampler->queue, entry);
    sampler->recording->result->samples += entry.count;
}

void store_open_gap(struct sampler *sampler, struct sampled_thread *thread) {
    uint64_t count = (thread->gap.to - thread->gap.from) / sampler->plan->period_ns;
    if (count)
        entry_queue_add(&sampler->queue,
                        (struct entry){thread->gap.from, count, .type = ENTRY_GAP,
                                       .who = thread->who, .cause = thread->gap_cause});
    sampler->recording->result->missing += count;
    thread->gap = (struct interval){0};
}

void store_gap(struct sampler *sampler, struct sampled_thread *thread, struct interval ticks,
               const char *cause) {
    if (ticks.from >= ticks.to)
        return;
    if (thread->gap.to != ticks.from || thread->gap_cause != cause) {
        store_open_gap(sampler, thread);
        thread->gap.from = ticks.from;
    }
    thread->gap.to = ticks.to;
    thread->gap_cause = cause;
}
