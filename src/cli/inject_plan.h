/* From the options of `inject`, or of `record --replay`, to the plan of a campaign. */
#pragma once

#include "cli/session.h"
#include "inject/table.h"

/* The texts of a plan lie in it, so it stays where it is. A zeroed one is ready to be made. */
struct planned_campaign {
    struct inject_plan plan;
    struct fault_row replayed;
    struct buffer place, table;
};

/* These set the session's error on failure. */
bool plan_campaign(struct session *session, struct planned_campaign *planned);

/* For a plan that has its program: reads the row that --replay names, and takes its fault. */
bool plan_replay(struct session *session, struct planned_campaign *planned);

void planned_campaign_free(struct planned_campaign *planned);
