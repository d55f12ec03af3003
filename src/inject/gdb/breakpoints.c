/* Counts how often a run under GDB comes to a place. */
#include <inttypes.h>

#include "inject/gdb/debuggee.h"
#include "live/gdb/entry_watch.h"

/* These serve one run after another. A campaign has only one place that goes by name. */
static struct module_symbols symbols;
static struct place_cache places;

const module_list *gdb_modules(struct debuggee *debuggee) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    module_symbols_list(&symbols, self->target, &self->modules);
    return &self->modules;
}

void gdb_disarm(struct gdb_debuggee *self) {
    VECTOR_EACH (number, &self->breakpoints) {
        if (target_is_there(self->target))
            gdb_send(&self->target->gdb, "-break-delete %" PRIu64, *number);
    }
    self->breakpoints.count = 0;
}

/* GDB cannot resume with a breakpoint where nothing is mapped, and in other code one does harm. */
static bool is_loaded(struct debuggee *debuggee, uint64_t address) {
    uint32_t code = 0;
    return gdb_read_memory(debuggee, address, &code, sizeof code) &&
           (!debuggee->expected_code || code == debuggee->expected_code);
}

/* GDB may have files of a remote target that we have not. */
static void ask_gdb(struct gdb_debuggee *self) {
    struct entry_watch watch = {self->target, .function = self->watched.text};
    entry_watch_arm(&watch);
    entry_watch_disarm(&watch);
    if (watch.is_found)
        VECTOR_PUSH(&self->addresses, watch.address);
}

static void resolve(struct gdb_debuggee *self, const struct place *place) {
    struct debuggee *debuggee = &self->debuggee;
    if (self->is_resolved && places_are_equal(&self->watched, place))
        return;
    gdb_disarm(self);
    self->watched = *place;
    self->addresses.count = 0;
    place_find(place, place->kind == PLACE_INSTRUCTION ? NULL : gdb_modules(debuggee), &places,
               &self->addresses);
    if (place->kind >= PLACE_ADDRESS && self->addresses.count &&
        !is_loaded(debuggee, self->addresses.items[0]))
        self->addresses.count = 0;
    if (place->kind == PLACE_FUNCTION && !self->addresses.count && self->target->program->remote)
        ask_gdb(self);
    debuggee->knows_place |= self->addresses.count > 0;
    self->is_resolved = true;
}

bool gdb_is_at(struct debuggee *debuggee, const struct place *place) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    resolve(self, place);
    uint64_t here = gdb_address(debuggee);
    VECTOR_EACH (address, &self->addresses) {
        if (*address == here)
            return !debuggee->only_thread || debuggee->only_thread == self->thread;
    }
    return false;
}

static void arm(struct gdb_debuggee *self) {
    if (!self->addresses.count && !self->catches_loads) {
        target_console(self->target, 0, "catch load");
        target_console(self->target, 0, "catch exec");
        self->catches_loads = true;
    }
    for (size_t i = self->breakpoints.count; i < self->addresses.count; i++) {
        uint64_t number = 0;
        if (target_break_at(self->target, self->addresses.items[i], &number,
                            &self->addresses.items[i]))
            VECTOR_PUSH(&self->breakpoints, number);
    }
}

static bool is_own_breakpoint(const struct gdb_debuggee *self) {
    VECTOR_EACH (address, &self->addresses) {
        if (*address == self->target->stop.address)
            return true;
    }
    return false;
}

uint64_t gdb_run_to(struct debuggee *debuggee, const struct place *place, uint64_t times) {
    struct gdb_debuggee *self = gdb_debuggee_of(debuggee);
    bool is_borrowed = self->target != &self->own.target;
    /* A board waits at the first instruction of its reset handler. */
    uint64_t seen = gdb_is_at(debuggee, place) && !self->has_moved;
    self->has_moved = true;
    while (seen < times && !self->is_paused) {
        arm(self);
        if (!gdb_run_until(self, UNKNOWN))
            break;
        if (self->target->stop.cause != STOPPED_AT_BREAKPOINT) {
            self->is_resolved = false;
            resolve(self, place);
        } else {
            seen += gdb_is_at(debuggee, place);
            self->is_paused = is_borrowed && (!is_own_breakpoint(self) || gdb_owner_pauses(self));
        }
    }
    return seen;
}
