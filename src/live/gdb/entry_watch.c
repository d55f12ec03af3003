#include "live/gdb/entry_watch.h"

#include <inttypes.h>

void entry_watch_arm(struct entry_watch *watch) {
    struct target *target = watch->target;
    if (!watch->function || watch->number || !is_plain(span_of(watch->function), "_:.<>(),*& ~"))
        return;
    struct span text = target_console(target, 0, "info address %s", watch->function);
    uint64_t address = 0;
    bool is_code = span_contains(text, " is a function at ") || span_contains(text, " is at 0x");
    /* Until its library is loaded, GDB takes the program's stub for the function. */
    if (!is_code || !span_split_last(text, " 0x", NULL, &text) || !span_take_hex(&text, &address) ||
        span_contains(target_console(target, 0, "info symbol 0x%" PRIx64, address), "@plt"))
        return;
    watch->is_found |= target_break_at(target, address, &watch->number, &watch->address);
}

void entry_watch_disarm(struct entry_watch *watch) {
    if (watch->number && target_is_there(watch->target))
        gdb_send(&watch->target->gdb, "-break-delete %" PRIu64, watch->number);
    watch->number = 0;
}

bool entry_watch_notice(struct entry_watch *watch) {
    bool is_call =
        watch->function && watch->is_found && watch->target->stop.address == watch->address;
    watch->calls += is_call;
    return is_call;
}
