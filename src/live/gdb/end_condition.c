#include "live/gdb/end_condition.h"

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

bool end_condition_set(struct end_condition *condition) {
    struct target *target = condition->target;
    uint64_t number = 0;
    condition->is_cortex_m =
        target->program->remote && target_cortex_m_status(target, target->stop.thread, &number);
    if (condition->is_cortex_m)
        break_at_fault_handlers(target);
    if (!target->program->until)
        return true;
    gdb_send_quoted(&target->gdb, "-break-insert --function", target->program->until);
    const struct mi_value *answer = target_answer(target, target->gdb.sent);
    if (!answer)
        return fail(target->error, TRACEMILL_USAGE, "cannot stop at %s: %s", target->program->until,
                    buffer_text(&target->failure));
    condition->goals.count = 0;
    for (const struct mi_value *part = answer; part <= answer + answer->descendants; part++)
        if (span_is(part->key, "addr") && span_to_address(part->text, &number))
            VECTOR_PUSH(&condition->goals, number);
    return true;
}

/* A handler may serve interrupts too, so the processor is asked which exception it is in. */
bool end_condition_is_met(struct end_condition *condition) {
    static const char *const faults[FAULT_KINDS] = {"HardFault", "MemManage", "BusFault",
                                                    "UsageFault", "SecureFault"};
    struct target *target = condition->target;
    uint64_t status = 0;
    if (target->ending.size || target->running || !target_is_there(target))
        return target->ending.size;
    VECTOR_EACH (goal, &condition->goals)
        condition->is_reached |= *goal == target->stop.address;
    if (condition->is_cortex_m && target_cortex_m_status(target, target->stop.thread, &status) &&
        (status & EXCEPTION_NUMBER) - FIRST_FAULT < FAULT_KINDS)
        buffer_printf(&target->ending, "fault %s",
                      faults[(status & EXCEPTION_NUMBER) - FIRST_FAULT]);
    else if (condition->is_reached)
        buffer_printf(&target->ending, "reached %s", target->program->until);
    return target->ending.size;
}

void end_condition_free(struct end_condition *condition) {
    VECTOR_FREE(&condition->goals);
}
