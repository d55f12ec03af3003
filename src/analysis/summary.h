/* What a trace holds, in counts. A zeroed summary is empty. */
#pragma once

#include "model/batch.h"
#include "model/copier.h"

struct finding_totals {
    uint64_t by_kind[FINDING_KINDS], count;
    uint64_t missing;    /* samples */
    uint64_t unreadable; /* findings that mean that bytes of this very input were lost */
};

void finding_totals_add(struct finding_totals *totals, const struct finding *finding);

/* Adds "3 gaps, 1 truncated". */
void finding_totals_describe(struct buffer *out, const struct finding_totals *totals);

struct thread_tally {
    const struct thread *thread;
    uint64_t samples, events;
};

struct module_tally {
    const char *name;
    uint64_t samples, named, loads;
};

struct attachment_tally {
    const char *name;
    uint64_t bytes;
};

struct note {
    const char *key, *value;
};

struct summary {
    uint64_t counts[EVENT_TYPES];
    uint64_t named, doubtful; /* samples */
    bool has_clock;
    uint64_t first_ns, last_ns; /* of events other than loads, if there are any */
    bool clock_is_of_loads;
    uint64_t period_ns; /* 0 if unknown, and UNKNOWN if it varies */
    struct finding_totals findings;
    struct pool threads, modules, attachments, notes;
    const char *last_signal; /* a crash, if only samples came after it */

    struct copier copier;
    struct memo tallies;
};

void summary_add(struct summary *summary, const struct batch *batch);

/* The value of a note, or NULL. */
const char *summary_note(const struct summary *summary, const char *key);

/* How the program ended, as NOTE_ENDED has it, or NULL. A last crash stands in for the note. */
const char *summary_ending(const struct summary *summary, struct buffer *scratch);

/* From the first event to the end of the last sample's period. */
uint64_t summary_duration(const struct summary *summary);

/* Adds the JSON members that `info`, `report` and `diff` share. */
void summary_add_json(struct buffer *out, const struct summary *summary);

void summary_free(struct summary *summary);
