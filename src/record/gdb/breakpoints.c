#include "record/gdb/breakpoints.h"

#include <inttypes.h>

#include "live/gdb/qemu_user.h"
#include "record/gdb/frames.h"
#include "record/gdb/values.h"

struct hold {
    uint64_t address, placed_at, number, count;
};

static const char *const jumps[] = {"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk"};
static const char *const catches[] = {"__cxa_begin_catch", "__rust_panic_cleanup"};

static uint64_t break_at_function(struct target *target, const char *name) {
    uint64_t number = 0;
    gdb_send_quoted(&target->gdb, "-break-insert -f --function", name);
    span_to_decimal(mi_text(mi_find(target_answer(target, target->gdb.sent), "bkpt"), "number"),
                    &number);
    return number;
}

uint64_t breakpoints_hold(struct breakpoints *breakpoints, uint64_t address) {
    struct target *target = breakpoints->target;
    struct hold *hold = POOL_ENTRY(&breakpoints->holds, struct hold, address);
    if (!hold || hold->count++)
        return hold ? hold->placed_at : 0;
    if (!target_break_at(target, address, &hold->number, &hold->placed_at))
        hold->count = hold->placed_at = 0;
    return hold->placed_at;
}

void breakpoints_release(struct breakpoints *breakpoints, uint64_t address) {
    struct hold *hold = pool_find(&breakpoints->holds, &address, sizeof address);
    if (hold && hold->count && !--hold->count)
        gdb_send(&breakpoints->target->gdb, "-break-delete %" PRIu64, hold->number);
}

bool breakpoints_is_held(const struct breakpoints *breakpoints, uint64_t address) {
    const struct hold *hold = pool_find(&breakpoints->holds, &address, sizeof address);
    return hold && hold->count;
}

static void mark_site(struct breakpoints *breakpoints, struct site site) {
    struct site *known = POOL_ENTRY(&breakpoints->sites, struct site, site.address);
    if (!known)
        return;
    site.roles |= known->roles;
    if (site.has_function || !known->has_function)
        *known = site;
    known->roles = site.roles;
}

void breakpoints_add_site(struct breakpoints *breakpoints, struct site site) {
    VECTOR_EACH (own, &breakpoints->own_sites) {
        if (own->address == site.address && own->roles == site.roles)
            return;
    }
    if (!breakpoints_hold(breakpoints, site.address))
        return;
    VECTOR_PUSH(&breakpoints->own_sites, site);
    mark_site(breakpoints, site);
}

struct site breakpoints_site(const struct breakpoints *breakpoints, uint64_t address) {
    const struct site *site = pool_find(&breakpoints->sites, &address, sizeof address);
    return site ? *site : (struct site){0};
}

typedef VECTOR(struct site) site_list;

/* GDB lists each breakpoint, and after it, as "3.1" and so on, its places if it has several. */
static void list_sites(struct breakpoints *breakpoints, site_list *sites) {
    struct target *target = breakpoints->target;
    gdb_send(&target->gdb, "-break-list");
    const struct mi_value *table =
        mi_find(target_answer(target, target->gdb.sent), "BreakpointTable");
    const struct mi_value *rows = mi_find(table, "body");
    bool is_resolver = false;
    for (const struct mi_value *row = rows; rows && row <= rows + rows->descendants; row++) {
        struct span text = row->kind == MI_TUPLE ? mi_text(row, "number") : span_of("");
        struct site site = {0};
        uint64_t number = 0;
        if (!span_take_decimal(&text, &number))
            continue;
        is_resolver = text.size ? is_resolver : span_contains(mi_text(row, "type"), "IFUNC");
        if (!span_to_address(mi_text(row, "addr"), &site.address) ||
            span_is(mi_text(row, "enabled"), "n"))
            continue;
        if (number >= breakpoints->first_jump && number <= breakpoints->last_helper)
            site.roles = number < breakpoints->first_catch ? SITE_JUMP : SITE_CATCH;
        for (size_t i = 0; i < breakpoints->functions.count; i++)
            if (breakpoints->functions.items[i].number == number)
                site = (struct site){site.address, is_resolver ? SITE_RESOLVER : SITE_ENTRY,
                                     .function = i};
        if (number == breakpoints->new_thread)
            site.roles = SITE_NEW_THREAD;
        if (site.roles)
            VECTOR_PUSH(sites, site);
    }
}

static bool is_indirect(struct target *target, const char *name) {
    return is_plain(span_of(name), "_") &&
           span_contains(target_console(target, 0, "whatis %s", name), "gnu-indirect-function");
}

/* A breakpoint by address would land in whatever is loaded there next. */
static void drop_unloaded_sites(struct breakpoints *breakpoints, bool is_exec) {
    struct target *target = breakpoints->target;
    size_t kept = 0;
    VECTOR_EACH (own, &breakpoints->own_sites) {
        if (!is_exec &&
            (!target->modules.known.count ||
             mi_session_mapping(&target->session, &target->writer->tables, own->address)))
            breakpoints->own_sites.items[kept++] = *own;
        else
            breakpoints_release(breakpoints, own->address);
    }
    breakpoints->own_sites.count = kept;
}

/* GDB would follow a resolver itself, but loses it if something is inlined at its start. */
static void refresh(struct breakpoints *breakpoints, bool is_exec) {
    struct target *target = breakpoints->target;
    site_list sites = {0};
    target_describe(target);
    drop_unloaded_sites(breakpoints, is_exec);
    if (is_exec)
        entry_watch_disarm(&breakpoints->fault);
    entry_watch_arm(&breakpoints->fault);
    pool_free(&breakpoints->sites);
    VECTOR_EACH (own, &breakpoints->own_sites)
        mark_site(breakpoints, *own);
    for (size_t i = 0; i < breakpoints->functions.count; i++)
        breakpoints->functions.items[i].is_indirect =
            is_indirect(target, recording_of(target)->plan->functions.items[i]);
    list_sites(breakpoints, &sites);
    VECTOR_EACH (site, &sites) {
        if (site->roles & (SITE_ENTRY | SITE_RESOLVER)) {
            breakpoints->functions.items[site->function].is_found = true;
            site->has_function = breakpoints->functions.items[site->function].is_indirect;
        }
        if (site->roles == SITE_RESOLVER)
            breakpoints_add_site(breakpoints, *site);
        else
            mark_site(breakpoints, *site);
    }
    bool are_all_found = true;
    for (size_t i = 0; i < breakpoints->functions.count; i++) {
        bool is_known = false;
        VECTOR_EACH (site, &sites)
            is_known |= site->roles & (SITE_ENTRY | SITE_RESOLVER) && site->function == i;
        if (!is_known && target->program->symbols && add_sites_from_symbols(breakpoints, i))
            breakpoints->functions.items[i].is_found = true;
        are_all_found &= breakpoints->functions.items[i].is_found;
    }
    recording_of(target)->is_provisional = !are_all_found && !recording_of(target)->result->calls;
    VECTOR_FREE(&sites);
}

static void set_helpers(struct breakpoints *breakpoints) {
    struct target *target = breakpoints->target;
    for (size_t i = 0; i < COUNT_OF(jumps) + COUNT_OF(catches); i++) {
        breakpoints->last_helper = break_at_function(
            target, i < COUNT_OF(jumps) ? jumps[i] : catches[i - COUNT_OF(jumps)]);
        if (!i)
            breakpoints->first_jump = breakpoints->last_helper;
        if (i == COUNT_OF(jumps))
            breakpoints->first_catch = breakpoints->last_helper;
    }
}

bool breakpoints_set(struct breakpoints *breakpoints) {
    struct target *target = breakpoints->target;
    const struct record_plan *plan = recording_of(target)->plan;
    if (!plan->functions.count)
        return true;
    for (size_t i = 0; i < plan->functions.count; i++) {
        uint64_t number = break_at_function(target, plan->functions.items[i]);
        if (!number)
            return fail(target->error, TRACEMILL_USAGE, "cannot break at %s: %s",
                        plan->functions.items[i], buffer_text(&target->failure));
        VECTOR_PUSH(&breakpoints->functions, (struct wanted_function){.number = number});
    }
    if (!plan->steps)
        set_helpers(breakpoints);
    if (plan->program.remote && qemu_user_serves(target))
        breakpoints->new_thread = break_at_function(target, "pthread_create");
    bool has_loader = !plan->program.remote || target->modules.known.count > 1;
    if (has_loader) {
        target_console(target, 0, "catch load");
        target_console(target, 0, "catch unload");
    }
    if (!plan->program.remote)
        target_console(target, 0, "catch exec");
    refresh(breakpoints, false);
    return memory_check(target->error) && (has_loader || breakpoints_were_found(breakpoints));
}

/* A resolver is short, and calls nothing that could block. */
static void follow_resolver(struct breakpoints *breakpoints, struct site resolver) {
    enum { LONGEST = 10000 };
    struct target *target = breakpoints->target;
    uint64_t thread = target->stop.thread;
    struct return_point back;
    struct site site = {0, SITE_ENTRY, resolver.function, true};
    const char *result = convention_of(target).integer;
    find_return(target, thread, &back);
    for (int steps = 0; steps < LONGEST && target->stop.address != back.address &&
                        target_step_alone(target, thread);)
        steps++;
    if (target->stop.address == back.address && result &&
        target_register(target, thread, 0, result, &site.address))
        breakpoints_add_site(breakpoints, site);
}

/*
 * A user-mode QEMU stops only the thread at a breakpoint. The others miss calls while GDB steps
 * over it, and if one stops too, both talk to GDB at once: QEMU then hangs or crashes.
 */
static bool must_spare_threads(struct breakpoints *breakpoints, struct site site) {
    struct target *target = breakpoints->target;
    if (!breakpoints->new_thread || !(site.roles & SITE_NEW_THREAD || target->threads.count > 1))
        return false;
    target_give_up(target,
                   "the program starts a second thread, and a user-mode QEMU hangs or crashes if "
                   "two come to breakpoints, so the program runs on without them; gdbserver, on a "
                   "board or in qemu-system, can record threads");
    return true;
}

bool breakpoints_await(struct breakpoints *breakpoints) {
    struct target *target = breakpoints->target;
    while (target_run_until(target, UNKNOWN, true)) {
        enum stop_cause cause = target->stop.cause;
        if (cause != STOPPED_AT_BREAKPOINT || target->modules.has_changed)
            refresh(breakpoints, cause == STOPPED_AT_EXEC);
        target_describe(target);
        struct site site = breakpoints_site(breakpoints, target->stop.address);
        if (must_spare_threads(breakpoints, site))
            return false;
        if (site.roles & SITE_RESOLVER)
            follow_resolver(breakpoints, site);
        else if (cause != STOPPED_AT_LIBRARY)
            return true;
        target_resume(target);
    }
    return false;
}

bool breakpoints_were_found(struct breakpoints *breakpoints) {
    struct target *target = breakpoints->target;
    for (size_t i = 0; i < breakpoints->functions.count; i++) {
        const struct wanted_function *function = &breakpoints->functions.items[i];
        const char *name = recording_of(target)->plan->functions.items[i];
        if (!function->is_found)
            return fail(target->error, TRACEMILL_IO,
                        "no function %s was found in the program or its libraries; check its name "
                        "with nm, or give the names of a stripped program with --symbols",
                        name);
        if (function->is_indirect && !function->is_called && target->program->pid_count)
            target_warn(target,
                        "%s is an ifunc, and no call of it was seen; if its code was chosen "
                        "before the recording began, break at that",
                        name);
    }
    return true;
}

void breakpoints_free(struct breakpoints *breakpoints) {
    VECTOR_FREE(&breakpoints->functions);
    VECTOR_FREE(&breakpoints->own_sites);
    pool_free(&breakpoints->sites);
    pool_free(&breakpoints->holds);
}
