#include "live/gdb/entry_watch.h"

#include <inttypes.h>

#include "live/gdb/module_symbols.h"

static bool find_function(struct target *target, const char *name, uint64_t *address) {
    if (!is_plain(span_of(name), "_:.<>(),*& ~"))
        return false;
    struct span text = target_console(target, 0, "info address %s", name);
    bool is_code = span_contains(text, " is a function at ") || span_contains(text, " is at 0x");
    /* Until its library is loaded, GDB takes the program's stub for the function. */
    return is_code && span_split_last(text, " 0x", NULL, &text) && span_take_hex(&text, address) &&
           !span_contains(target_console(target, 0, "info symbol 0x%" PRIx64, *address), "@plt");
}

void entry_watch_arm(struct entry_watch *watch) {
    struct target *target = watch->target;
    uint64_t address = 0;
    if (watch->function && !watch->number &&
        ((place_of_text(watch->function).kind == PLACE_FUNCTION &&
          find_function(target, watch->function, &address)) ||
         target_find_place(target, watch->function, &address)))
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
