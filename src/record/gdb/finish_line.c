#include "record/gdb/finish_line.h"

#include <inttypes.h>

#define VECTOR_TABLE_OFFSET "0xe000ed08"

enum { EXCEPTION_NUMBER = 0x1ff };

static void break_at_fault_handlers(struct target *target) {
    for (int exception = FIRST_FAULT; exception < FIRST_FAULT + FAULT_KINDS; exception++) {
        uint64_t handler = 0;
        span_to_decimal(target_evaluate(target, target->stop.thread, 0,
                                        "(*(unsigned **)" VECTOR_TABLE_OFFSET ")[%d]", exception),
                        &handler);
        if (handler & 1) /* as the address of any Thumb code has it */
            gdb_send(&target->gdb, "-break-insert *0x%" PRIx64, handler - 1);
    }
}

bool finish_line_draw(struct finish_line *line) {
    struct target *target = line->target;
    uint64_t number = 0;
    line->is_cortex_m =
        target->plan->remote && target_cortex_m_status(target, target->stop.thread, &number);
    if (line->is_cortex_m)
        break_at_fault_handlers(target);
    if (!target->plan->until)
        return true;
    gdb_send_quoted(&target->gdb, "-break-insert --function", target->plan->until);
    const struct mi_value *answer = target_answer(target, target->gdb.sent);
    if (!answer)
        return fail(target->recording->error, TRACEMILL_USAGE, "cannot stop at %s: %s",
                    target->plan->until, buffer_text(&target->failure));
    line->goals.count = 0;
    for (const struct mi_value *part = answer; part <= answer + answer->descendants; part++)
        if (span_is(part->key, "addr") && span_to_address(part->text, &number))
            VECTOR_PUSH(&line->goals, number);
    return true;
}

/* A handler may serve interrupts too, so the processor is asked which exception it is in. */
bool finish_line_is_crossed(struct finish_line *line) {
    static const char *const faults[FAULT_KINDS] = {"HardFault", "MemManage", "BusFault",
                                                    "UsageFault", "SecureFault"};
    struct target *target = line->target;
    uint64_t status = 0;
    if (target->ending.size || target->running || !target_is_there(target))
        return target->ending.size;
    VECTOR_EACH (goal, &line->goals)
        line->is_reached |= *goal == target->stop.address;
    if (line->is_cortex_m && target_cortex_m_status(target, target->stop.thread, &status) &&
        (status & EXCEPTION_NUMBER) - FIRST_FAULT < FAULT_KINDS)
        buffer_printf(&target->ending, "fault %s",
                      faults[(status & EXCEPTION_NUMBER) - FIRST_FAULT]);
    else if (line->is_reached)
        buffer_printf(&target->ending, "reached %s", target->plan->until);
    return target->ending.size;
}

void finish_line_free(struct finish_line *line) {
    VECTOR_FREE(&line->goals);
}
