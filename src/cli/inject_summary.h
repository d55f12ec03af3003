/* What a campaign found, for people and for programs. */
#pragma once

#include "inject/tally.h"

struct campaign_summary {
    const struct inject_plan *plan;
    const struct campaign_facts *facts;
    const struct tally *tally; /* sorted */
    bool was_interrupted;
    bool is_clustered; /* so it has no intervals */
};

void summary_add_text(struct buffer *out, const struct campaign_summary *summary);
void summary_add_json(struct buffer *out, const struct campaign_summary *summary);
