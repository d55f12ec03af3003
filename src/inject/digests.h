/* The digests by which a table is known to belong to a campaign. The seed is their salt. */
#pragma once

#include "inject/table.h"
#include "inject/trial.h"

/* Of its words, and of the program's file. */
uint32_t digest_of_command(const struct live_program *program, uint64_t seed);

/* Of those that bear on the rows, which --runs, --jobs and --keep do not. */
uint32_t digest_of_options(const struct inject_plan *plan);

/* Of how it ended, and of its output unless --check allows for that to vary. */
uint32_t digest_of_golden(const struct inject_plan *plan, const struct golden *golden);
