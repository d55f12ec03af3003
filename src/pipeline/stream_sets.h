/* Which streams are of one capture: those of one folder, or that the user named, if they fit. */
#pragma once

#include "pipeline/origin.h"

/* Sets each joined stream's `leader`, and leaves a notice, in the arena, wherever there is doubt.
 */
void streams_join(const origin_list *files, struct arena *arena);
