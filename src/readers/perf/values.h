/*
 * What the value that one of perf's events measures is called. That is the event's name without
 * its modifiers and its type of core, unless two events count one thing in different scopes.
 */
#pragma once

#include "model/tables.h"

/* A zeroed set is empty. */
struct perf_values {
    struct pool texts, scopes;
    struct buffer scratch;
};

/* An event's name in two parts: "cycles:upp" is "cycles" and "upp". */
struct span perf_event_split(struct span event, struct span *modifiers);

/* Tells of an event. It is best to tell of all before asking for any name. */
void perf_values_declare(struct perf_values *values, struct span event);

/* It lasts as long as the set does. */
struct span perf_value_name(struct perf_values *values, struct span event);

/* The unit of an event's periods, or "". */
const char *perf_value_unit(struct span event);

/* DETAIL_RUNNING or DETAIL_WAITING, for an event that is no tracepoint. */
unsigned perf_event_state(struct span event);

void perf_values_free(struct perf_values *values);
