/* What a campaign found, for people and for programs. The tally must be sorted. */
#pragma once

#include "inject/campaign.h"
#include "inject/tally.h"

void summary_add_text(struct buffer *out, const struct campaign *campaign,
                      const struct tally *tally);
void summary_add_json(struct buffer *out, const struct campaign *campaign,
                      const struct tally *tally);
