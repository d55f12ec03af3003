#include "analysis/summary.h"

#include "model/label.h"

/* Where the occurrences of one detail are counted. */
struct tallies {
    struct thread_tally *thread;
    struct module_tally *module;
    bool known, named;
};

struct note {
    struct input_item key;
    const char *value;
};

void finding_totals_add(struct finding_totals *totals, const struct finding *finding) {
    totals->by_kind[finding->kind]++;
    totals->count++;
    if (finding->kind == FINDING_GAP && !finding_is_measured_gap(finding))
        totals->unmeasured++;
    else
        totals->missing =
            MIN(saturating_add(totals->missing, finding_lost_samples(finding)), MAX_EVENTS);
    totals->unreadable += finding_is_damage(finding) && !finding->inherited;
}

bool finding_totals_may_hide_loss(const struct finding_totals *totals) {
    const uint64_t *kinds = totals->by_kind;
    return totals->unmeasured || kinds[FINDING_TRUNCATED] || kinds[FINDING_CORRUPT] ||
           kinds[FINDING_MISMATCH];
}

void finding_totals_describe(struct buffer *out, const struct finding_totals *totals) {
    const char *separator = "";
    for (unsigned kind = 0; kind < FINDING_KINDS; kind++) {
        uint64_t count = totals->by_kind[kind];
        if (!count)
            continue;
        buffer_printf(out, "%s%s %s%s", separator, say_number(count).text, finding_kind_name(kind),
                      kind == FINDING_GAP && count > 1 ? "s" : "");
        if (kind == FINDING_GAP && totals->unmeasured == count)
            buffer_add_text(out, " of unknown size");
        else if (kind == FINDING_GAP && totals->unmeasured)
            buffer_printf(out, " (%s of unknown size)", say_number(totals->unmeasured).text);
        separator = ", ";
    }
}

static struct module_tally *module_tally_for(struct summary *summary, const struct module *source) {
    const struct module *module = tables_import_module(&summary->names, source);
    if (!module || !module->name)
        return NULL;
    struct module_key key = {.name = module->name};
    struct module_tally *tally = POOL_ENTRY(&summary->modules, struct module_tally, key);
    key.later_build = module->build_id;
    if (tally && tally->build_id && module->build_id && tally->build_id != module->build_id)
        tally = POOL_ENTRY(&summary->modules, struct module_tally, key);
    if (tally && !tally->build_id)
        tally->build_id = module->build_id;
    if (tally && !tally->path && module->path != module->name)
        tally->path = module->path;
    return tally;
}

static struct tallies find_tallies(struct summary *summary, const struct batch *batch,
                                   const struct detail *detail) {
    const struct frame *frame = innermost(detail->stack);
    struct tallies tallies = {.known = true, .named = frame && frame->function};
    bool is_of_thread = !is_process_change(detail) && detail->type != TRACEMILL_COUNTER;
    const struct thread *thread =
        is_of_thread ? roster_thread(&summary->roster, batch, detail->thread) : NULL;
    if (thread)
        tallies.thread = POOL_ENTRY(&summary->threads, struct thread_tally, thread);
    bool has_mapping = is_load_or_unload(detail) && detail->mapping;
    const struct module *module = has_mapping ? detail->mapping->module : frame_module(frame);
    struct module_tally **known =
        CACHED(&summary->module_tallies, batch->tables, struct module_tally *, module);
    if (known && !*known)
        *known = module_tally_for(summary, module);
    tallies.module = known ? *known : NULL;
    return tallies;
}

static void count_time(struct counts *counts, uint64_t first_ns, uint64_t last_ns, bool is_load) {
    if (first_ns == UNKNOWN || (is_load && counts->has_clock && !counts->clock_is_of_loads))
        return;
    bool restart = !counts->has_clock || counts->clock_is_of_loads != is_load;
    counts->first_ns = restart ? first_ns : MIN(counts->first_ns, first_ns);
    counts->last_ns = restart ? last_ns : MAX(counts->last_ns, last_ns);
    counts->has_clock = true;
    counts->clock_is_of_loads = is_load;
}

/* Before the samples are counted. */
static void count_period(struct counts *counts, uint64_t period_ns) {
    bool is_steady = !counts->events[TRACEMILL_SAMPLE] || counts->period_ns == period_ns;
    counts->period_ns = is_steady ? period_ns : UNKNOWN;
}

void counts_add(struct counts *sum, const struct counts *part) {
    if (part->events[TRACEMILL_SAMPLE])
        count_period(sum, part->period_ns);
    if (part->has_clock)
        count_time(sum, part->first_ns, part->last_ns, part->clock_is_of_loads);
    for (size_t type = 0; type < EVENT_TYPES; type++)
        sum->events[type] += part->events[type];
    sum->named += part->named;
    sum->doubtful += part->doubtful;
    sum->partial += part->partial;
    for (size_t kind = 0; kind < FINDING_KINDS; kind++)
        sum->findings.by_kind[kind] += part->findings.by_kind[kind];
    sum->findings.count += part->findings.count;
    sum->findings.missing = MIN(sum->findings.missing + part->findings.missing, MAX_EVENTS);
    sum->findings.unmeasured += part->findings.unmeasured;
    sum->findings.unreadable += part->findings.unreadable;
}

static void count_event(struct counts *counts, const struct event *event, bool named) {
    const struct detail *detail = event->detail;
    if (detail->type == TRACEMILL_SAMPLE) {
        count_period(counts, detail->period_ns);
        counts->named += named ? event->count : 0;
        counts->doubtful += detail->flags & DETAIL_DOUBTFUL ? event->count : 0;
        counts->partial += detail->flags & DETAIL_PARTIAL ? event->count : 0;
    }
    counts->events[detail->type] += event->count;
    count_time(counts, event->time_ns, event_time_at(event, event->count - 1),
               is_process_change(detail) || detail->type == TRACEMILL_COUNTER);
}

static bool is_crash(const char *signal) {
    static const char *const crashes[] = {"SIGSEGV", "SIGBUS",         "SIGILL", "SIGFPE",
                                          "SIGABRT", "CUDA_EXCEPTION", NULL};
    return span_starts_any(pool_span(signal), crashes);
}

static void add_event(struct summary *summary, struct input_tally *input, const struct batch *batch,
                      const struct event *event) {
    const struct detail *detail = event->detail;
    struct tallies *tallies = CACHED(&summary->tallies, batch->tables, struct tallies, detail);
    if (!tallies)
        return;
    if (!tallies->known || !event->detail_id)
        *tallies = find_tallies(summary, batch, detail);
    uint64_t samples = detail->type == TRACEMILL_SAMPLE ? event->count : 0;
    count_event(&summary->all, event, tallies->named);
    count_event(&input->counts, event, tallies->named);
    if (tallies->thread) {
        tallies->thread->samples += samples;
        tallies->thread->events += event->count;
    }
    if (tallies->module) {
        tallies->module->samples += samples;
        tallies->module->named += tallies->named ? samples : 0;
        tallies->module->loads += detail->type == TRACEMILL_LOAD;
    }
    if (detail->type == TRACEMILL_SIGNAL && is_crash(detail->signal))
        summary->last_signal = tables_import_string(&summary->names, detail->signal);
    else if (!samples && !is_load_or_unload(detail))
        summary->last_signal = NULL;
}

void summary_add(struct summary *summary, const struct batch *batch) {
    struct tables *tables = &summary->names;
    uint64_t number = batch->input;
    struct input_tally *input =
        batch_is_empty(batch) ? NULL : POOL_ENTRY(&summary->inputs, struct input_tally, number);
    if (!input)
        return;
    VECTOR_EACH (event, &batch->events)
        add_event(summary, input, batch, event);
    VECTOR_EACH (finding, &batch->findings) {
        finding_totals_add(&summary->all.findings, finding);
        finding_totals_add(&input->counts.findings, finding);
    }
    VECTOR_EACH (piece, &batch->attachments) {
        struct input_item key = {input, tables_value(tables, piece->name)};
        struct attachment_tally *tally =
            POOL_ENTRY(&summary->attachments, struct attachment_tally, key);
        if (tally)
            tally->bytes += piece->bytes.size;
    }
    VECTOR_EACH (item, &batch->notes) {
        struct input_item key = {input, tables_value(tables, item->name)};
        struct note *note = POOL_ENTRY(&summary->notes, struct note, key);
        if (note)
            note->value = tables_string(tables, item->bytes);
    }
}

const struct input_tally *summary_input(const struct summary *summary, uint64_t number) {
    return pool_find(&summary->inputs, &number, sizeof number);
}

const char *summary_note(const struct summary *summary, const struct input_tally *input,
                         const char *key) {
    struct input_item item = {input, pool_find(&summary->names.strings, key, strlen(key))};
    const struct note *note = pool_find(&summary->notes, &item, sizeof item);
    for (size_t id = pool_count(&summary->inputs); !input && !note && id; id--) {
        item.input = pool_at(&summary->inputs, id);
        note = pool_find(&summary->notes, &item, sizeof item);
    }
    return note ? note->value : NULL;
}

bool summary_label_number(const struct summary *summary, uint32_t input, struct span key,
                          struct span text, int64_t *number, struct span *unit) {
    uint64_t size = 0;
    const struct input_tally *tally = summary_input(summary, input);
    bool is_negative = span_take(&text, "-");
    if (!tally || !span_take_decimal(&text, &size) || size > (uint64_t)INT64_MAX + is_negative ||
        (text.size && !span_take(&text, " ")))
        return false;
    *number = (int64_t)(is_negative ? 0 - size : size);
    *unit = text;
    struct buffer note = {0};
    buffer_printf(&note, NOTE_NUMERIC_LABEL "%.*s", SPAN_FORMAT(key));
    bool is_numeric = summary_note(summary, tally, buffer_text(&note));
    buffer_free(&note);
    return is_numeric;
}

const char *summary_ending(const struct summary *summary, struct buffer *scratch) {
    const char *ending = summary_note(summary, NULL, NOTE_ENDED);
    if (ending || !summary->last_signal)
        return ending;
    scratch->size = 0;
    buffer_printf(scratch, "signal %s", summary->last_signal);
    return buffer_text(scratch);
}

void summary_free(struct summary *summary) {
    pool_free(&summary->inputs);
    pool_free(&summary->threads);
    pool_free(&summary->modules);
    pool_free(&summary->attachments);
    pool_free(&summary->notes);
    tables_free(&summary->names);
    roster_free(&summary->roster);
    cache_free(&summary->module_tallies);
    cache_free(&summary->tallies);
}

uint64_t counts_duration(const struct counts *counts) {
    return counts->last_ns - counts->first_ns +
           (counts->period_ns == UNKNOWN ? 0 : counts->period_ns);
}

void json_counts(struct json *json, const struct counts *counts) {
    json_number(json, "samples", counts->events[TRACEMILL_SAMPLE]);
    json_number(json, "missing", counts->findings.missing);
    if (counts->findings.unmeasured)
        json_number(json, "unmeasured_gaps", counts->findings.unmeasured);
    json_number(json, "named", counts->named);
    json_number(json, "unnamed", counts->events[TRACEMILL_SAMPLE] - counts->named);
    json_number(json, "doubtful", counts->doubtful);
    json_number(json, "partial", counts->partial);
    json_number(json, "faults", counts->findings.count);
    if (counts->has_clock) {
        json_number(json, "start_ns", counts->first_ns);
        json_number(json, "duration_ns", counts_duration(counts));
    }
    if (counts->period_ns)
        json_number(json, "period_ns", counts->period_ns);
}
