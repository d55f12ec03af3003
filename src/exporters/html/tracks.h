/* What the page shows beside the samples: findings, marks and counters. Each has a bound. */
#pragma once

#include "exporters/html/axis.h"

struct noted_finding {
    uint32_t input;
    struct finding finding;
};

struct track_gap {
    uint32_t input;
    uint64_t tid; /* UNKNOWN if it is of all threads */
    struct interval time;
};

struct track_mark {
    uint32_t input, type;
    uint64_t time_ns;
    struct span name;
};

/* Zeroed tracks are empty. */
struct tracks {
    VECTOR(struct noted_finding) findings;
    VECTOR(struct span) remarks;
    VECTOR(struct track_gap) gaps;
    uint64_t gap_slack; /* gaps nearer than this are drawn as one */
    VECTOR(struct track_mark) marks;
    uint64_t marks_met[EVENT_TYPES];
    struct pool counter_names, counters;
    struct arena arena;
    struct buffer scratch;
};

void tracks_add(struct tracks *tracks, const struct batch *batch);
void json_tracks(struct json *json, struct tracks *tracks, struct axis *axis);
void tracks_free(struct tracks *tracks);
