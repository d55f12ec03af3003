/* The section of a report that says what threads wait for, a sentence for each wait. */
#include <inttypes.h>

#include "base/text.h"
#include "cli/display.h"
#include "cli/report_printer.h"
#include "model/json.h"
#include "model/label.h"

enum {
    LONGEST_NAME = 56,
    LINKS_TO_TELL = 4,     /* of a chain or a cycle. Of a chain, its end is told too */
    MINOR_PART = 50,       /* of all that is not idle */
    MINOR_QUEUED_PART = 10 /* of the running time */
};

#define USUAL_PART 0.9

/* After "wait" or "waits": what goes before an object, and what stands in for none. */
static const struct {
    const char *before_object, *without_object;
} phrases[WAIT_KINDS] = {
    [TRACEMILL_WAIT_LOCK] = {" for ", " for a lock"},
    [TRACEMILL_WAIT_CONDITION] = {" on ", " on a condition"},
    [TRACEMILL_WAIT_SLEEP] = {" on ", ""},
    [TRACEMILL_WAIT_POLL] = {" for an event on ", " for an event"},
    [TRACEMILL_WAIT_READ] = {" to read ", " to read"},
    [TRACEMILL_WAIT_WRITE] = {" to write to ", " to write"},
    [TRACEMILL_WAIT_DISK] = {" for the disk, on ", " for the disk"},
    [TRACEMILL_WAIT_CHILD] = {" for ", " for a child"},
    [TRACEMILL_WAIT_OTHER] = {" on ", ""},
};

static const struct row_context *context_of(const struct report *report, uint32_t row) {
    return row_context(&report->totals->table, row);
}

/* A holder that the table has no sample of at that moment may still be in its roster. */
static struct thread holder_of(const struct report *report, const struct wait_group *group) {
    const struct row_context *waiter = context_of(report, group->row);
    const struct thread *seen =
        group->holder_row ? context_of(report, group->holder_row)->thread : NULL;
    if (seen && seen->tid == group->holder)
        return *seen;
    const struct member *member = waiter->thread
                                      ? roster_find(&report->totals->table.roster, waiter->input,
                                                    waiter->thread->pid, group->holder)
                                      : NULL;
    return member ? member->thread : (struct thread){UNKNOWN, group->holder, NULL, NULL};
}

static void add_thread(struct printer *printer, const struct thread *thread) {
    display_name(printer->out, thread_label(thread, &printer->report->scratch), LONGEST_NAME,
                 printer->whole_names);
}

static void add_place(struct printer *printer, uint32_t row) {
    struct place place = waits_place(&printer->report->waits, row);
    const uint32_t functions[] = {place.function, place.caller};
    for (size_t i = 0; i < COUNT_OF(functions) && functions[i]; i++) {
        buffer_add_text(printer->out, i ? " < " : " in ");
        function_add_label(printer->out, report_function(printer->report, functions[i]),
                           printer->whole_names ? NAME_WHOLE : NAME_SHORT,
                           printer->whole_names ? SIZE_MAX : LONGEST_NAME);
    }
}

/* "waits in f for mutex 0x40", "sleep in g" */
static void add_activity(struct printer *printer, uint32_t row, bool is_plural) {
    const struct row_context *context = context_of(printer->report, row);
    const struct wait *wait = context->wait;
    const char *verb = wait && wait->kind == TRACEMILL_WAIT_SLEEP  ? "sleep"
                       : context->is_waiting || context->is_queued ? "wait"
                                                                   : "run";
    if (context->is_running || context->is_waiting)
        buffer_printf(printer->out, "%s%s", verb, is_plural ? "" : "s");
    else
        buffer_add_text(printer->out, is_plural ? "are" : "is");
    add_place(printer, row);
    buffer_add_text(printer->out, context->is_queued ? " for a processor" : "");
    if (!wait)
        return;
    buffer_add_text(printer->out, wait->object ? phrases[wait->kind].before_object
                                               : phrases[wait->kind].without_object);
    text_add_printable(printer->out, pool_span(wait->object));
}

/* The link after a group's, unless the chain ends there. */
static const struct wait_group *next_link(const struct waits *waits,
                                          const struct wait_group *group) {
    const struct wait_group *next = waits_group_of(waits, group->holder_row);
    return next && next->holders && !group->is_deadlock ? next : NULL;
}

static void add_holder(struct printer *printer, const struct wait_group *group) {
    struct thread holder = holder_of(printer->report, group);
    bool is_shared = group->holders > 1 && !group->is_deadlock;
    buffer_add_text(printer->out, " that ");
    if (is_shared)
        buffer_add_text(printer->out, say_count(group->holders, "thread").text);
    else
        add_thread(printer, &holder);
    buffer_add_text(printer->out, is_shared ? " hold in turn" : " holds");
    if (!group->holder_row)
        return;
    buffer_add_text(printer->out, ", which ");
    if (group->is_deadlock) {
        buffer_add_text(printer->out, "is in a deadlock");
        return;
    }
    if (group->holder_part < USUAL_PART)
        buffer_printf(printer->out, "for %.0f%% of that time ", 100 * group->holder_part);
    add_activity(printer, group->holder_row, is_shared);
}

static void mark_told(const struct waits *waits, bool *is_told, uint32_t row) {
    is_told[waits_of_row(waits, row).group] = true;
}

/* Threads that take locks in turn can lead back to a link without any deadlock. */
static void add_chain(struct printer *printer, const struct wait_group *group, bool *is_told) {
    const struct waits *waits = &printer->report->waits;
    struct pool passed = {0};
    for (size_t links = 1; group; links++) {
        pool_add(&passed, &group->row, sizeof group->row, 0);
        const struct wait_group *next = next_link(waits, group);
        if (memory_has_failed() || (next && pool_find(&passed, &next->row, sizeof next->row)))
            next = NULL;
        if (!next && links > LINKS_TO_TELL) {
            buffer_printf(printer->out, ", and so on; link %zu is a wait", links);
            add_place(printer, group->row);
            buffer_add_text(printer->out, " for a lock");
        }
        if (!next || links < LINKS_TO_TELL)
            add_holder(printer, group);
        mark_told(waits, is_told, group->holder_row);
        group = next;
    }
    pool_free(&passed);
}

static void add_deadlock(struct printer *printer, uint32_t start, bool *is_told) {
    const struct report *report = printer->report;
    const struct waits *waits = &report->waits;
    const struct thread *first = context_of(report, start)->thread;
    buffer_add_text(printer->out, "Deadlock: ");
    add_thread(printer, first);
    buffer_add_byte(printer->out, ' ');
    uint32_t row = start;
    size_t links = 0;
    do {
        uint32_t next = waits_of_row(waits, row).holder_row;
        if (++links <= LINKS_TO_TELL || !printer->is_overview) {
            buffer_add_text(printer->out, row == start ? "" : ", which ");
            add_activity(printer, row, false);
            buffer_add_text(printer->out, " that ");
            add_thread(printer, context_of(report, next)->thread);
            buffer_add_text(printer->out, " holds");
        }
        mark_told(waits, is_told, row);
        row = next;
    } while (context_of(report, row)->thread != first && waits_of_row(waits, row).is_deadlock &&
             links < pool_count(&report->summary->threads));
    if (links > LINKS_TO_TELL && printer->is_overview)
        buffer_printf(printer->out, ", and so on around %s", say_count(links, "thread").text);
}

static void print_wait(struct printer *printer, const struct wait_group *group, bool *is_told) {
    const struct thread *thread = context_of(printer->report, group->row)->thread;
    add_share(printer, group->weight);
    buffer_add_text(printer->out, group->is_idle ? "  Idle: " : "  ");
    if (group->is_deadlock) {
        add_deadlock(printer, group->row, is_told);
        if (group->threads > 1)
            buffer_printf(printer->out, "; %s wait for the first lock",
                          say_count(group->threads, "thread").text);
    } else {
        if (group->threads > 1)
            buffer_add_text(printer->out, say_count(group->threads, "thread").text);
        else
            add_thread(printer, thread);
        buffer_add_byte(printer->out, ' ');
        add_activity(printer, group->row, group->threads > 1);
        if (group->holders)
            add_chain(printer, group, is_told);
    }
    end_line(printer);
}

/* The overview leaves out what is idle or minor, and what an earlier sentence has told. */
static bool is_listed(const struct printer *printer, const struct wait_group *group,
                      const bool *is_told) {
    const struct waits *waits = &printer->report->waits;
    if (!printer->is_overview)
        return true;
    if (group->is_idle || (is_told[waits_of_row(waits, group->row).group] &&
                           (group->threads < 2 || group->is_deadlock)))
        return false;
    return group->is_deadlock || group->weight >= waits->busy_weight / MINOR_PART;
}

void print_waits(struct printer *printer, size_t rows) {
    const struct waits *waits = &printer->report->waits;
    bool *is_told = memory_new(waits->groups.count + 1, sizeof *is_told);
    size_t shown = 0;
    size_t listed = 0;
    rows = report_rows(printer->report, waits->ranked.count, rows);
    for (size_t i = 0; is_told && i < waits->ranked.count; i++) {
        if (!is_listed(printer, wait_ranked(waits, i), is_told) || listed++ >= rows)
            continue;
        if (!shown++)
            add_heading(printer, "Waits");
        print_wait(printer, wait_ranked(waits, i), is_told);
    }
    add_remainder(printer, shown, listed);
    free(is_told);
}

void print_queued(struct printer *printer) {
    const struct waits *waits = &printer->report->waits;
    if (waits->queued_weight <= waits->running_weight / MINOR_QUEUED_PART ||
        waits->queued_weight < waits->busy_weight / MINOR_PART)
        return;
    buffer_printf(printer->out,
                  "Queued: for %s of their running time, threads had no processor. "
                  "--value cpu leaves that out.",
                  say_share(waits->queued_weight, waits->running_weight).text);
    end_line(printer);
}

static void add_json_place(struct json *json, struct report *report, uint32_t row) {
    uint32_t function = waits_place(&report->waits, row).function;
    json_text(json, "function", function ? report_function(report, function)->name : NULL);
}

void json_wait_group(struct json *json, struct report *report, const struct wait_group *group) {
    json_open_object(json, NULL);
    json_wait(json, &(struct wait){group->object, group->holder, group->kind});
    json_number(json, "self", group->weight);
    json_number(json, "threads", group->threads ? group->threads : UNKNOWN);
    json_bool(json, "deadlock", group->is_deadlock);
    json_flag(json, "idle", group->is_idle);
    add_json_place(json, report, group->row);
    if (group->holders) {
        json_text(json, "holder_thread", holder_of(report, group).name);
        json_number(json, "holders", group->holders);
    }
    if (group->holder_row) {
        const struct row_context *holder = context_of(report, group->holder_row);
        json_open_object(json, "meanwhile");
        add_json_place(json, report, group->holder_row);
        json_text(json, "state",
                  holder->is_running   ? "running"
                  : holder->is_waiting ? "waiting"
                                       : NULL);
        json_flag(json, "queued", holder->is_queued);
        if (holder->wait)
            json_wait(json, holder->wait);
        json_close_object(json);
    }
    json_close_object(json);
}
