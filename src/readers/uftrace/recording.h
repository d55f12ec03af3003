/* All that the folder says beside its records, by which those are understood. */
#pragma once

#include "readers/uftrace/events.h"
#include "readers/uftrace/specs.h"
#include "readers/uftrace/tasks.h"

struct recording {
    struct reader *reader;
    struct info info;
    struct task_list tasks;
    struct spec_rules rules;
    struct event_names event_names;
};

/* What an address is in. Each may be NULL. */
struct location {
    const struct placement *placement;
    struct traced_symbol *symbol;
};

bool uftrace_read(struct recording *recording, struct reader *reader);

/* Reads the module's symbols if need be. The state may be NULL. */
bool uftrace_locate(struct recording *recording, const struct change *state, uint64_t address,
                    struct location *location);

void uftrace_free(struct recording *recording);
