/* A recording that takes a fault is confined as a campaign's run is, and may replay one of those.
 */
#pragma once

#include "cli/session.h"
#include "record/record.h"

/* Returns the exit status. It may run in another process. */
typedef int recording_function(struct session *session, const struct record_plan *plan);

int record_with_fault(struct session *session, struct record_plan *plan, recording_function *run);
