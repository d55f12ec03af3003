#include "analysis/readings.h"

#include <math.h>

#include "model/label.h"

static bool is_quantity(const struct detail *counter, const char *name, const char *unit) {
    return span_is(pool_span(value_name(counter, 0)), name) &&
           span_is(pool_span(value_unit(counter, 0)), unit) && !counter->subject;
}

bool reading_looks_back(const struct detail *counter) {
    return is_quantity(counter, "voltage", "mV") || is_quantity(counter, "current", "mA");
}

static void use_energy(struct readings *readings, double milliwatts, uint64_t duration_ns) {
    readings->energy_mj += milliwatts * (double)duration_ns / (double)NS_PER_SECOND;
    readings->energy_ns = saturating_add(readings->energy_ns, duration_ns);
}

/* Phones differ in the sign of a current that drains the battery. */
static void take_current(struct readings *readings, uint64_t time_ns, int64_t current) {
    double milliwatts = (double)readings->voltage * fabs((double)current) / 1000;
    if (time_ns < readings->last_ns)
        readings->currents = 0;
    uint64_t interval_ns = time_ns - readings->last_ns;
    if (readings->currents == 1)
        use_energy(readings, readings->first_mw, MIN(interval_ns, readings->last_ns));
    if (readings->currents++)
        use_energy(readings, milliwatts, interval_ns);
    else
        readings->first_mw = milliwatts;
    readings->last_ns = time_ns;
}

static struct reading_totals *totals_for(struct readings *readings, const struct batch *batch,
                                         const struct detail *counter) {
    struct tables *tables = &readings->tables;
    struct reading_key key = {tables_import_string(tables, value_name(counter, 0)),
                              tables_import_string(tables, value_unit(counter, 0)),
                              tables_import_string(tables, counter->subject),
                              tables_import_thread(tables, counter->thread), batch->input};
    return key.name ? POOL_ENTRY(&readings->counters, struct reading_totals, key) : NULL;
}

static void take_reading(struct readings *readings, const struct batch *batch,
                         const struct event *event) {
    struct reading_totals **known =
        CACHED(&readings->known, batch->tables, struct reading_totals *, event->detail);
    if (known && (!*known || (*known)->key.input != batch->input))
        *known = totals_for(readings, batch, event->detail);
    struct reading_totals *totals = known ? *known : NULL;
    int64_t value = batch_value(batch, event, 0);
    if (!totals)
        return;
    totals->least = totals->count ? MIN(totals->least, value) : value;
    totals->greatest = totals->count ? MAX(totals->greatest, value) : value;
    totals->count += event->count;
    totals->sum += (double)value * (double)event->count;
    if (is_quantity(event->detail, "voltage", "mV"))
        readings->voltage = value;
    else if (is_quantity(event->detail, "current", "mA") && event->time_ns != UNKNOWN)
        take_current(readings, event->time_ns, value);
}

void readings_add(struct readings *readings, const struct batch *batch) {
    if (batch->input != readings->input) {
        readings->currents = readings->last_ns = 0;
        readings->voltage = 0;
    }
    readings->input = batch->input;
    VECTOR_EACH (event, &batch->events) {
        if (event->detail->type == TRACEMILL_COUNTER && value_count(event->detail))
            take_reading(readings, batch, event);
    }
}

static int scope_of(const struct reading_totals *totals) {
    return totals->key.subject ? 1 : totals->key.thread ? 2 : 0;
}

static int widest_first(const void *left, const void *right) {
    const struct reading_totals *a = RANKED(struct reading_totals, left);
    const struct reading_totals *b = RANKED(struct reading_totals, right);
    if (scope_of(a) != scope_of(b))
        return COMPARE(scope_of(a), scope_of(b));
    return scope_of(a) && a->greatest != b->greatest ? COMPARE(b->greatest, a->greatest)
                                                     : COMPARE(pool_id(a), pool_id(b));
}

struct ranking readings_rank(const struct readings *readings) {
    return rank_entries(&readings->counters, widest_first);
}

struct span reading_owner(const char *subject, const struct thread *thread,
                          struct buffer *scratch) {
    return subject || !thread ? pool_span(subject) : thread_label(thread, scratch);
}

void readings_free(struct readings *readings) {
    tables_free(&readings->tables);
    pool_free(&readings->counters);
    cache_free(&readings->known);
}
