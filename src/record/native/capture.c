/* Takes one thread's stack, and queues it for the ticks that the thread owes. */
#include <gelf.h>
#include <xxhash.h>

#include "record/native/tracer.h"

enum {
    STACK_GROWTH = 64 * KIB, /* how far below its lowest frame so far a stack is taken to reach */
    LARGEST_COPY = 4 * MIB,
    TOP_MARGIN = KIB,
    HOLDS_AFTER_MISS = 100,
};

#define RENAME_NS (20 * NS_PER_MS)

static struct map_view view_for(struct tracer *tracer, struct tracee *tracee) {
    return code_map_view(&tracer->store, &tracee->process->map, tracee->who.tid,
                         tracee->owed.count ? tracee->owed.items[0] : tracer_change_time(tracer));
}

static uint64_t hash_frames(const struct tracee *tracee) {
    return XXH3_64bits(tracee->frames.items, tracee->frames.count * sizeof(struct unwound_frame));
}

static struct unwinding take_stack(struct tracer *tracer, struct tracee *tracee,
                                   const struct map_view *view, const struct registers *registers) {
    bool pc_only = tracer->plan->pc_only;
    struct unwinding unwinding = stack_memory_unwind(&tracer->memory, view, registers,
                                                     pc_only ? 1 : DEEPEST_STACK, &tracee->frames);
    if (pc_only)
        unwinding.end = STACK_IS_WHOLE;
    tracee->flags = unwinding.end == STACK_IS_WHOLE ? 0 : DETAIL_PARTIAL;
    tracee->run = (struct entry_position){0};
    if (clock_now() - tracee->named_ns > RENAME_NS)
        tracee_read_name(tracer, tracee);
    return unwinding;
}

static void learn_stack(struct tracee *tracee, uint64_t sp, struct unwinding unwinding) {
    uint64_t top = unwinding.top + TOP_MARGIN;
    bool is_same = sp >= tracee->stack.from && sp < tracee->stack.to;
    if (top - sp > LARGEST_COPY)
        return;
    tracee->stack.from = is_same ? MIN(tracee->stack.from, sp - STACK_GROWTH) : sp - STACK_GROWTH;
    tracee->stack.to =
        is_same && unwinding.end != STACK_IS_WHOLE ? MAX(tracee->stack.to, top) : top;
}

static void remember_wait(struct tracee *tracee, const struct registers *registers) {
    tracee->known_waits[tracee->waits_met++ % KNOWN_WAITS] =
        (struct known_wait){*registers, hash_frames(tracee)};
}

static void take_stopped(struct tracer *tracer, struct tracee *tracee, const struct map_view *view,
                         const struct user_regs_struct *state) {
    struct registers registers = registers_of(state);
    struct unwinding unwinding = take_stack(tracer, tracee, view, &registers);
    if (tracer->memory.ran_out)
        tracee->holds = HOLDS_AFTER_MISS;
    else
        learn_stack(tracee, state->rsp, unwinding);
    if (tracee->owed_state == DETAIL_WAITING)
        remember_wait(tracee, &registers);
}

static void take_foreign(struct tracer *tracer, struct tracee *tracee, const struct map_view *view,
                         uint64_t pc) {
    const struct code *code = code_at(view, pc, true);
    tracee->frames.count = 0;
    VECTOR_PUSH(&tracee->frames,
                (struct unwound_frame){pc, code ? &code->unwind : NULL, UNWOUND_INTERRUPTED});
    tracee->flags = DETAIL_PARTIAL;
    tracee->run = (struct entry_position){0};
    if (!tracee->process->is_foreign)
        entry_queue_warn(
            &tracer->queue,
            "%s is a 32-bit program, so its stacks have one frame; record it by itself",
            tracee->who.process);
    tracee->process->is_foreign = true;
}

/* A stack whose extent is not known, as on first sight or in a coroutine, cannot be copied. */
bool capture_before_resuming(struct tracer *tracer, struct tracee *tracee,
                             const struct user_regs_struct *state) {
    struct map_view view = view_for(tracer, tracee);
    if (!is_64_bit_code(state)) {
        take_foreign(tracer, tracee, &view, state->rip);
        return false;
    }
    if (tracee->holds || state->rsp < tracee->stack.from || state->rsp >= tracee->stack.to) {
        tracee->holds -= tracee->holds > 0;
        stack_memory_live(&tracer->memory, tracee->who.tid);
        take_stopped(tracer, tracee, &view, state);
        return false;
    }
    stack_memory_copy(&tracer->memory, tracee->who.tid, state->rsp, tracee->stack.to);
    code_at(&view, state->rip, true); /* its library may be gone a moment later */
    tracer->view = view;
    return true;
}

void capture_after_resuming(struct tracer *tracer, struct tracee *tracee,
                            const struct user_regs_struct *state) {
    take_stopped(tracer, tracee, &tracer->view, state);
}

/* The registers of an earlier wait at the same place will do if they give the same stack again. */
static bool recognise_wait(struct tracer *tracer, struct tracee *tracee,
                           const struct map_view *view, const struct blocked *blocked) {
    for (size_t i = 0; i < MIN(tracee->waits_met, KNOWN_WAITS); i++) {
        const struct known_wait *known = &tracee->known_waits[i];
        if (known->registers.values[NATIVE_ARCHITECTURE->pc] != blocked->pc ||
            known->registers.values[NATIVE_ARCHITECTURE->sp] != blocked->sp)
            continue;
        take_stack(tracer, tracee, view, &known->registers);
        if (hash_frames(tracee) == known->stack_hash)
            return true;
    }
    return false;
}

bool capture_waiting(struct tracer *tracer, struct tracee *tracee, const struct blocked *blocked) {
    struct map_view view = view_for(tracer, tracee);
    const struct code *code = code_at(&view, blocked->pc, true);
    if (code && code->image && gelf_getclass(code->image->elf) != ELFCLASS64) {
        take_foreign(tracer, tracee, &view, blocked->pc);
        return true;
    }
    stack_memory_live(&tracer->memory, tracee->who.tid);
    struct registers registers =
        registers_in_system_call(NATIVE_ARCHITECTURE, blocked->pc, blocked->sp,
                                 blocked->call >= 0 ? blocked->arguments : NULL);
    return recognise_wait(tracer, tracee, &view, blocked) ||
           take_stack(tracer, tracee, &view, &registers).end != STACK_NEEDS_REGISTERS;
}

/* Adds a tick to the thread's last entry, if that is the same and ends where this starts. */
static void queue_tick(struct tracer *tracer, struct tracee *tracee, struct entry entry) {
    struct entry *run = entry_queue_find(&tracer->queue, tracee->run);
    if (run && run->type == entry.type && run->flags == entry.flags &&
        run->time_ns + run->count * tracer->schedule.period_ns == entry.time_ns)
        run->count++;
    else
        tracee->run = entry_queue_add(&tracer->queue, entry);
}

void capture_pay(struct tracer *tracer, struct tracee *tracee, uint16_t state) {
    VECTOR_EACH (time_ns, &tracee->owed) {
        queue_tick(tracer, tracee,
                   (struct entry){*time_ns, 1, .type = TRACEMILL_SAMPLE,
                                  .flags = tracee->flags | state, .who = tracee->who,
                                  .sample = {tracee->frames.items, tracee->frames.count}});
    }
    tracer->recording->result->samples += tracee->owed.count;
    tracee->owed.count = 0;
}

void capture_default(struct tracer *tracer, struct tracee *tracee, const char *cause) {
    VECTOR_EACH (time_ns, &tracee->owed) {
        queue_tick(
            tracer, tracee,
            (struct entry){*time_ns, 1, .type = ENTRY_GAP, .who = tracee->who, .gap = {cause, 1}});
    }
    tracee->owed.count = 0;
}
