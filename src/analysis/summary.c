#include "analysis/summary.h"

#include "model/json.h"
#include "model/label.h"

/* Where the occurrences of one detail are counted. */
struct tallies {
    struct thread_tally *thread;
    struct module_tally *module;
    bool known, named;
};

void finding_totals_add(struct finding_totals *totals, const struct finding *finding) {
    totals->by_kind[finding->kind]++;
    totals->count++;
    totals->missing =
        MIN(saturating_add(totals->missing, finding_lost_samples(finding)), MAX_EVENTS);
    totals->unreadable += finding_is_damage(finding) && !finding->inherited;
}

void finding_totals_describe(struct buffer *out, const struct finding_totals *totals) {
    const char *separator = "";
    for (unsigned kind = 0; kind < FINDING_KINDS; kind++) {
        uint64_t count = totals->by_kind[kind];
        if (!count)
            continue;
        buffer_printf(out, "%s%s %s%s", separator, say_number(count).text, finding_kind_name(kind),
                      kind == FINDING_GAP && count > 1 ? "s" : "");
        separator = ", ";
    }
}

static struct tallies find_tallies(struct summary *summary, const struct detail *detail) {
    const struct frame *frame = innermost(detail->stack);
    struct tallies tallies = {.known = true, .named = frame && frame->function};
    const struct thread *thread = copy_thread(&summary->copier, detail->thread);
    if (thread)
        tallies.thread = POOL_ENTRY(&summary->threads, struct thread_tally, thread);
    struct span name = is_load_or_unload(detail) ? span_base_name(pool_span(detail->text))
                                                 : pool_span(frame ? frame->module : NULL);
    const char *module = tables_string(&summary->copier.tables, name);
    if (module)
        tallies.module = POOL_ENTRY(&summary->modules, struct module_tally, module);
    if (detail->type == TRACEMILL_SAMPLE) {
        bool first = !summary->counts[TRACEMILL_SAMPLE];
        summary->period_ns =
            first || summary->period_ns == detail->period_ns ? detail->period_ns : UNKNOWN;
    }
    return tallies;
}

static void add_time(struct summary *summary, const struct event *event) {
    bool is_load = is_load_or_unload(event->detail);
    if (event->time_ns == UNKNOWN || (is_load && summary->has_clock && !summary->clock_is_of_loads))
        return;
    uint64_t last_ns = event_time_at(event, event->count - 1);
    bool restart = !summary->has_clock || summary->clock_is_of_loads != is_load;
    summary->first_ns = restart ? event->time_ns : MIN(summary->first_ns, event->time_ns);
    summary->last_ns = restart ? last_ns : MAX(summary->last_ns, last_ns);
    summary->has_clock = true;
    summary->clock_is_of_loads = is_load;
}

static bool is_crash(const char *signal) {
    static const char *const crashes[] = {"SIGSEGV", "SIGBUS",         "SIGILL", "SIGFPE",
                                          "SIGABRT", "CUDA_EXCEPTION", NULL};
    return span_starts_any(pool_span(signal), crashes);
}

static void add_event(struct summary *summary, const struct event *event) {
    const struct detail *detail = event->detail;
    struct tallies *tallies = MEMO(&summary->tallies, struct tallies, detail);
    if (!tallies)
        return;
    if (!tallies->known)
        *tallies = find_tallies(summary, detail);
    uint64_t samples = detail->type == TRACEMILL_SAMPLE ? event->count : 0;
    summary->counts[detail->type] += event->count;
    summary->named += tallies->named ? samples : 0;
    summary->doubtful += detail->flags & DETAIL_DOUBTFUL ? samples : 0;
    if (tallies->thread) {
        tallies->thread->samples += samples;
        tallies->thread->events += event->count;
    }
    if (tallies->module) {
        tallies->module->samples += samples;
        tallies->module->named += tallies->named ? samples : 0;
        tallies->module->loads += detail->type == TRACEMILL_LOAD;
    }
    if (detail->type == TRACEMILL_SIGNAL)
        summary->last_signal =
            is_crash(detail->text) ? copy_string(&summary->copier, detail->text) : NULL;
    else if (!samples)
        summary->last_signal = NULL;
    add_time(summary, event);
}

void summary_add(struct summary *summary, const struct batch *batch) {
    struct tables *tables = &summary->copier.tables;
    memo_follow(&summary->tallies, batch->tables->generation);
    VECTOR_EACH (event, &batch->events)
        add_event(summary, event);
    VECTOR_EACH (finding, &batch->findings)
        finding_totals_add(&summary->findings, finding);
    VECTOR_EACH (piece, &batch->attachments) {
        const char *name = tables_value(tables, piece->name);
        struct attachment_tally *tally =
            POOL_ENTRY(&summary->attachments, struct attachment_tally, name);
        if (tally)
            tally->bytes += piece->bytes.size;
    }
    VECTOR_EACH (item, &batch->notes) {
        const char *key = tables_value(tables, item->name);
        struct note *note = POOL_ENTRY(&summary->notes, struct note, key);
        if (note)
            note->value = tables_string(tables, item->bytes);
    }
}

const char *summary_note(const struct summary *summary, const char *key) {
    const char *interned = pool_find(&summary->copier.tables.strings, key, strlen(key));
    const struct note *note = pool_find(&summary->notes, (const void *)&interned, sizeof interned);
    return note ? note->value : NULL;
}

const char *summary_ending(const struct summary *summary, struct buffer *scratch) {
    const char *ending = summary_note(summary, NOTE_ENDED);
    if (ending || !summary->last_signal)
        return ending;
    scratch->size = 0;
    buffer_printf(scratch, "signal %s", summary->last_signal);
    return buffer_text(scratch);
}

uint64_t summary_duration(const struct summary *summary) {
    return summary->last_ns - summary->first_ns +
           (summary->period_ns == UNKNOWN ? 0 : summary->period_ns);
}

void summary_add_json(struct buffer *out, const struct summary *summary) {
    json_add_number(out, "samples", summary->counts[TRACEMILL_SAMPLE]);
    json_add_number(out, "missing", summary->findings.missing);
    json_add_number(out, "named", summary->named);
    json_add_number(out, "unnamed", summary->counts[TRACEMILL_SAMPLE] - summary->named);
    json_add_number(out, "doubtful", summary->doubtful);
    json_add_number(out, "faults", summary->findings.count);
    if (summary->has_clock) {
        json_add_number(out, "start_ns", summary->first_ns);
        json_add_number(out, "duration_ns", summary_duration(summary));
    }
    if (summary->period_ns)
        json_add_number(out, "period_ns", summary->period_ns);
}

void summary_free(struct summary *summary) {
    pool_free(&summary->threads);
    pool_free(&summary->modules);
    pool_free(&summary->attachments);
    pool_free(&summary->notes);
    copier_free(&summary->copier);
    memo_free(&summary->tallies);
}
