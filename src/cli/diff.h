/* What `diff` has worked out, for its two ways of printing it. */
#pragma once

#include "analysis/sequence.h"
#include "cli/session.h"

struct diff {
    struct session *session;
    struct summary summaries[SIDES];
    struct profile profiles[SIDES];
    struct sequence sequences[SIDES];
    struct buffer scratch[SIDES];
    const char *endings[SIDES]; /* NULL if a trace does not say */

    bool of_samples; /* if not, it is of calls or steps, and their order is compared */
    struct share_comparison shares;
    struct divergence divergence;
    bool endings_differ;
    size_t failing_changes;
    bool different;
};

/* Whether a change is one to exit with status 1 for. */
bool diff_change_fails(const struct diff *diff, const struct share_change *change);

void diff_print_text(struct diff *diff);
void diff_print_json(struct diff *diff);
