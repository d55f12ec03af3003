/* Records calls with a breakpoint on each function, and one at each place that it returns to. */
#include <inttypes.h>
#include <stdio.h>

#include "record/modes.h"

struct open_call {
    uint64_t caller_sp; /* as it will be after the return, which tells recursive calls apart */
    uint64_t return_address, address;
    const char *function;
};

struct calling_thread {
    uint64_t number;
    VECTOR(struct open_call) open;
};

struct breaker {
    struct target *target;
    struct pool threads, return_sites;
    bool warned_of_inlining;
};

static void add_event(struct breaker *breaker, const struct calling_thread *thread,
                      const struct open_call *call, unsigned type, uint64_t now_ns) {
    struct target *target = breaker->target;
    struct frame frame = {.address = call->address, .flags = FRAME_HAS_ADDRESS};
    frame.function = tables_string(&target->writer.tables, pool_span(call->function));
    frame.mapping = mi_session_mapping(&target->session, &target->writer.tables, call->address);
    struct detail detail = {.type = (uint16_t)type,
                            .flags = DETAIL_HAS_DEPTH,
                            .call.depth = (uint32_t)thread->open.count};
    detail.thread = target_intern_thread(target, thread->number);
    detail.stack = tables_push(&target->writer.tables, &frame, NULL);
    batch_add(&target->writer.batch, &detail, target_time(target, now_ns));
}

static void drop_unreturned_call(struct breaker *breaker, struct calling_thread *thread) {
    struct target *target = breaker->target;
    const struct open_call *call = &thread->open.items[--thread->open.count];
    struct buffer message = {0};
    buffer_printf(&message, "%.200s was left without a return, as by an exception or longjmp",
                  call->function ? call->function : "a call");
    struct finding finding = {
        .kind = FINDING_UNBALANCED, .unit = PLACE_NONE, .message = buffer_span(&message)};
    finding = finding_during(finding, target_time(target, clock_now()), 1);
    finding = finding_in_thread(finding, target_intern_thread(target, thread->number));
    batch_add_finding(&target->writer.batch, &finding);
    buffer_free(&message);
}

static void take_return(struct breaker *breaker, struct calling_thread *thread,
                        const struct stop *stop) {
    struct target *target = breaker->target;
    uint64_t sp = 0;
    gdb_send(&target->gdb, "-data-evaluate-expression --thread %" PRIu64 " $sp", thread->number);
    struct span value = mi_text(target_answer(target, target->gdb.sent), "value");
    if (!span_take_address(&value, &sp))
        return;
    for (const struct open_call *call;
         (call = VECTOR_LAST(&thread->open)) && call->caller_sp <= sp;) {
        if (call->return_address != stop->address) {
            drop_unreturned_call(breaker, thread);
            continue;
        }
        thread->open.count--;
        add_event(breaker, thread, call, TRACEMILL_EXIT, stop->time_ns);
    }
}

static bool address_after(struct span text, const char *label, uint64_t *address) {
    return span_split(text, label, NULL, &text) && span_take_address(&text, address);
}

/* False if the call is inlined, and so has no return. */
static bool find_return(struct target *target, uint64_t thread, struct open_call *call) {
    enum { LONGEST_TAIL_CHAIN = 32 };
    struct span text = target_console(target, thread, "info frame");
    uint64_t own_frame = 0;
    if (span_contains(text, " inlined into frame ") ||
        !address_after(text, "frame at ", &own_frame))
        return false;
    if (!address_after(text, "Previous frame's sp is ", &call->caller_sp))
        call->caller_sp = own_frame;
    uint64_t calling_frame = 0;
    if (!address_after(text, "called by frame at ", &calling_frame) || calling_frame != own_frame)
        return span_split(text, " saved ", NULL, &text) &&
               address_after(text, " = ", &call->return_address);

    /* GDB makes up frames for functions that left by a tail call. Nothing returns to those. */
    for (unsigned level = 1; level < LONGEST_TAIL_CHAIN; level++) {
        char command[32];
        snprintf(command, sizeof command, "info frame level %u", level);
        text = target_console(target, thread, command);
        if (!span_contains(text, " tail call frame"))
            break;
    }
    return address_after(text, " = ", &call->return_address);
}

static void name_call(struct target *target, uint64_t thread, struct open_call *call) {
    gdb_send(&target->gdb, "-stack-info-frame --thread %" PRIu64, thread);
    const struct frame *frame =
        mi_session_frame(&target->session, &target->writer.tables,
                         mi_find(target_answer(target, target->gdb.sent), "frame"));
    if (frame && frame->function)
        call->function = pool_add_text(&target->session.names, pool_span(frame->function));
}

/* With the same stack pointer, only a tail call from another function leaves a call open. */
static bool has_ended(const struct open_call *earlier, const struct open_call *call) {
    return earlier->caller_sp < call->caller_sp ||
           (earlier->caller_sp == call->caller_sp &&
            (earlier->return_address != call->return_address ||
             earlier->function == call->function));
}

static void take_entry(struct breaker *breaker, struct calling_thread *thread,
                       const struct stop *stop) {
    struct target *target = breaker->target;
    struct open_call call = {.address = stop->address};
    name_call(target, thread->number, &call);
    bool returns = find_return(target, thread->number, &call);
    if (!target_is_there(target))
        return;
    while (returns && thread->open.count &&
           has_ended(&thread->open.items[thread->open.count - 1], &call))
        drop_unreturned_call(breaker, thread);
    if (returns &&
        !pool_find(&breaker->return_sites, &call.return_address, sizeof call.return_address)) {
        pool_add(&breaker->return_sites, &call.return_address, sizeof call.return_address, 0);
        gdb_send(&target->gdb, "-break-insert *0x%" PRIx64, call.return_address);
        target_settle(target);
    }
    uint64_t now_ns = clock_now();
    add_event(breaker, thread, &call, TRACEMILL_ENTRY, now_ns);
    target->result->calls++;
    if (returns) {
        VECTOR_PUSH(&thread->open, call);
        return;
    }
    add_event(breaker, thread, &call, TRACEMILL_EXIT, now_ns);
    if (!breaker->warned_of_inlining)
        target->plan->say(
            "warning: some calls of %s are inlined; they are counted, but take no time",
            call.function ? call.function : "the function");
    breaker->warned_of_inlining = true;
}

void record_calls(struct target *target, uint64_t last_breakpoint) {
    struct breaker breaker = {.target = target};
    target_begin(target);
    while (target_run_until(target, UNKNOWN, true)) {
        struct stop stop = target->stop;
        struct calling_thread *thread =
            POOL_ENTRY(&breaker.threads, struct calling_thread, stop.thread);
        target_describe(target);
        if (thread && thread->open.count &&
            pool_find(&breaker.return_sites, &stop.address, sizeof stop.address))
            take_return(&breaker, thread, &stop);
        if (thread && stop.breakpoint <= last_breakpoint)
            take_entry(&breaker, thread, &stop);
        target->result->paused_ns += clock_now() - stop.time_ns;
        target_resume(target);
    }
    for (size_t id = 1; id <= pool_count(&breaker.threads); id++)
        VECTOR_FREE(&((struct calling_thread *)pool_at(&breaker.threads, id))->open);
    pool_free(&breaker.threads);
    pool_free(&breaker.return_sites);
}
