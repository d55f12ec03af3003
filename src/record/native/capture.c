/* Takes one thread's stack, and queues it for the ticks that are pending. */
#include <gelf.h>
#include <xxhash.h>

#include "record/native/sampler.h"

enum {
    STACK_GROWTH = 64 * KIB, /* how far below its lowest frame so far a stack is taken to reach */
    LARGEST_COPY = 4 * MIB,
    TOP_MARGIN = KIB,
    HOLDS_AFTER_MISS = 100,
};

#define RENAME_NS (20 * NS_PER_MS)

static struct map_view view_for(struct sampler *sampler, struct sampled_thread *thread) {
    return code_map_view(&sampler->store, &thread->tracee.process->map, thread->who.tid,
                         thread->pending.count ? thread->pending.items[0]
                                               : sampler_change_time(sampler));
}

static uint64_t hash_frames(const struct sampled_thread *thread) {
    return XXH3_64bits(thread->frames.items, thread->frames.count * sizeof(struct unwound_frame));
}

static struct unwinding take_stack(struct sampler *sampler, struct sampled_thread *thread,
                                   const struct map_view *view, const struct registers *registers) {
    bool pc_only = sampler->plan->pc_only;
    struct unwinding unwinding = stack_memory_unwind(&sampler->memory, view, registers,
                                                     pc_only ? 1 : DEEPEST_STACK, &thread->frames);
    if (pc_only)
        unwinding.end = STACK_IS_WHOLE;
    thread->flags = unwinding.end == STACK_IS_WHOLE ? 0 : DETAIL_PARTIAL;
    thread->run = (struct entry_position){0};
    if (clock_now() - thread->named_ns > RENAME_NS)
        thread_read_name(sampler, thread);
    return unwinding;
}

static void learn_stack(struct sampled_thread *thread, uint64_t sp, struct unwinding unwinding) {
    uint64_t top = unwinding.top + TOP_MARGIN;
    bool is_same = sp >= thread->stack.from && sp < thread->stack.to;
    if (top - sp > LARGEST_COPY)
        return;
    thread->stack.from = is_same ? MIN(thread->stack.from, sp - STACK_GROWTH) : sp - STACK_GROWTH;
    thread->stack.to =
        is_same && unwinding.end != STACK_IS_WHOLE ? MAX(thread->stack.to, top) : top;
}

static void remember_wait(struct sampled_thread *thread, const struct registers *registers) {
    thread->known_waits[thread->waits_met++ % KNOWN_WAITS] =
        (struct known_wait){*registers, hash_frames(thread)};
}

static void take_stopped(struct sampler *sampler, struct sampled_thread *thread,
                         const struct map_view *view, const struct user_regs_struct *state) {
    struct registers registers = registers_of(state);
    struct unwinding unwinding = take_stack(sampler, thread, view, &registers);
    if (sampler->memory.ran_out)
        thread->holds = HOLDS_AFTER_MISS;
    else
        learn_stack(thread, state->rsp, unwinding);
    if (thread->pending_state == DETAIL_WAITING)
        remember_wait(thread, &registers);
}

static void take_foreign(struct sampler *sampler, struct sampled_thread *thread,
                         const struct map_view *view, uint64_t pc) {
    const struct code *code = code_at(view, pc, true);
    thread->frames.count = 0;
    VECTOR_PUSH(&thread->frames,
                (struct unwound_frame){pc, code ? &code->unwind : NULL, UNWOUND_INTERRUPTED});
    thread->flags = DETAIL_PARTIAL;
    thread->run = (struct entry_position){0};
    if (!sampled_process_of(thread)->is_foreign)
        entry_queue_warn(
            &sampler->queue,
            "%s is a 32-bit program, so its stacks have one frame; record it by itself",
            thread->who.process);
    sampled_process_of(thread)->is_foreign = true;
}

/* A stack whose extent is not known, as on first sight or in a coroutine, cannot be copied. */
bool capture_before_resuming(struct sampler *sampler, struct sampled_thread *thread,
                             const struct user_regs_struct *state) {
    struct map_view view = view_for(sampler, thread);
    if (!is_64_bit_code(state)) {
        take_foreign(sampler, thread, &view, state->rip);
        return false;
    }
    if (thread->holds || state->rsp < thread->stack.from || state->rsp >= thread->stack.to) {
        thread->holds -= thread->holds > 0;
        stack_memory_live(&sampler->memory, thread->who.tid);
        take_stopped(sampler, thread, &view, state);
        return false;
    }
    stack_memory_copy(&sampler->memory, thread->who.tid, state->rsp, thread->stack.to);
    code_at(&view, state->rip, true); /* its library may be gone a moment later */
    sampler->view = view;
    return true;
}

void capture_after_resuming(struct sampler *sampler, struct sampled_thread *thread,
                            const struct user_regs_struct *state) {
    take_stopped(sampler, thread, &sampler->view, state);
}

/* The registers of an earlier wait at the same place will do if they give the same stack again. */
static bool recognise_wait(struct sampler *sampler, struct sampled_thread *thread,
                           const struct map_view *view, const struct blocked *blocked) {
    for (size_t i = 0; i < MIN(thread->waits_met, KNOWN_WAITS); i++) {
        const struct known_wait *known = &thread->known_waits[i];
        if (known->registers.values[NATIVE_ARCHITECTURE->pc] != blocked->pc ||
            known->registers.values[NATIVE_ARCHITECTURE->sp] != blocked->sp)
            continue;
        take_stack(sampler, thread, view, &known->registers);
        if (hash_frames(thread) == known->stack_hash)
            return true;
    }
    return false;
}

bool capture_waiting(struct sampler *sampler, struct sampled_thread *thread,
                     const struct blocked *blocked) {
    struct map_view view = view_for(sampler, thread);
    const struct code *code = code_at(&view, blocked->pc, true);
    if (code && code->image && gelf_getclass(code->image->elf) != ELFCLASS64) {
        take_foreign(sampler, thread, &view, blocked->pc);
        return true;
    }
    stack_memory_live(&sampler->memory, thread->who.tid);
    struct registers registers =
        registers_in_system_call(NATIVE_ARCHITECTURE, blocked->pc, blocked->sp,
                                 blocked->call >= 0 ? blocked->arguments : NULL);
    return recognise_wait(sampler, thread, &view, blocked) ||
           take_stack(sampler, thread, &view, &registers).end != STACK_NEEDS_REGISTERS;
}

/* Adds a tick to the thread's last entry, if that is the same and ends where this starts. */
static void queue_tick(struct sampler *sampler, struct sampled_thread *thread, struct entry entry) {
    struct entry *run = entry_queue_find(&sampler->queue, thread->run);
    if (run && run->type == entry.type && run->flags == entry.flags &&
        run->time_ns + run->count * sampler->schedule.period_ns == entry.time_ns)
        run->count++;
    else
        thread->run = entry_queue_add(&sampler->queue, entry);
}

void capture_emit(struct sampler *sampler, struct sampled_thread *thread, uint16_t state) {
    VECTOR_EACH (time_ns, &thread->pending) {
        queue_tick(sampler, thread,
                   (struct entry){*time_ns, 1, .type = TRACEMILL_SAMPLE,
                                  .flags = thread->flags | state, .who = thread->who,
                                  .sample = {thread->frames.items, thread->frames.count}});
    }
    sampler->recording->result->samples += thread->pending.count;
    thread->pending.count = 0;
}

void capture_emit_gap(struct sampler *sampler, struct sampled_thread *thread, const char *cause) {
    VECTOR_EACH (time_ns, &thread->pending) {
        queue_tick(
            sampler, thread,
            (struct entry){*time_ns, 1, .type = ENTRY_GAP, .who = thread->who, .gap = {cause, 1}});
    }
    thread->pending.count = 0;
}
