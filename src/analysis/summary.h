/* What a trace holds, in counts. A zeroed summary is empty. */
#pragma once

#include "base/json.h"
#include "model/batch.h"
#include "model/roster.h"

struct finding_totals {
    uint64_t by_kind[FINDING_KINDS], count;
    uint64_t missing;    /* samples */
    uint64_t unmeasured; /* gaps of unknown size, which that leaves out */
    uint64_t unreadable; /* findings that mean that bytes of this very input were lost */
};

static inline bool finding_is_measured_gap(const struct finding *finding) {
    return finding->kind == FINDING_GAP && finding->missing && finding->missing != UNKNOWN;
}

void finding_totals_add(struct finding_totals *totals, const struct finding *finding);

/* Whether more samples may have been lost than `missing` says. */
bool finding_totals_may_hide_loss(const struct finding_totals *totals);

/* Adds "3 gaps (1 of unknown size), 1 truncated". */
void finding_totals_describe(struct buffer *out, const struct finding_totals *totals);

struct thread_tally {
    const struct thread *thread;
    uint64_t samples, events;
};

/* Modules of one name are one, unless their build IDs differ. */
struct module_tally {
    struct module_key {
        const char *name, *later_build;
    } key;
    const char *path, *build_id;
    uint64_t samples, named, loads;
};

struct attachment_tally {
    struct input_item {
        const struct input_tally *input;
        const char *name;
    } key;
    uint64_t bytes;
};

/* Of one input, or of them all. Zeroed counts are empty. */
struct counts {
    uint64_t events[EVENT_TYPES];
    uint64_t named, doubtful, partial; /* samples */
    bool has_clock, clock_is_of_loads;
    uint64_t first_ns, last_ns; /* of events other than loads and counters, if there are any */
    uint64_t period_ns;         /* 0 if unknown, and UNKNOWN if it varies */
    struct finding_totals findings;
};

struct input_tally {
    uint64_t number;
    struct counts counts;
};

struct summary {
    struct counts all;
    struct pool inputs, threads, modules, attachments, notes;
    const char *last_signal; /* a crash, if only samples came after it */

    struct tables names;
    struct roster roster;
    struct cache module_tallies, tallies;
};

void summary_add(struct summary *summary, const struct batch *batch);

/* By its number from 0, or NULL. */
const struct input_tally *summary_input(const struct summary *summary, uint64_t number);

/* The value of a note, or NULL. With a NULL input, it is that of the last which has one. */
const char *summary_note(const struct summary *summary, const struct input_tally *input,
                         const char *key);

/* False unless that input's labels with the key are numbers, and the text is one. */
bool summary_label_number(const struct summary *summary, uint32_t input, struct span key,
                          struct span text, int64_t *number, struct span *unit);

/* How the program ended, as NOTE_ENDED has it, or NULL. A last crash stands in for the note. */
const char *summary_ending(const struct summary *summary, struct buffer *scratch);

void summary_free(struct summary *summary);

/* Adds the counts of another trace. */
void counts_add(struct counts *sum, const struct counts *part);

/* From the first event to the end of the last sample's period. */
uint64_t counts_duration(const struct counts *counts);

/* Adds the JSON members that `info`, `report` and `diff` share. */
void json_counts(struct json *json, const struct counts *counts);
