/*
 * Confines runs. A job is the first process of namespaces of its own, in which every mount is
 * read-only. Overlays on top take a run's writes, and are replaced before the next run.
 */
#pragma once

#include "inject/sandbox/descriptors.h"
#include "inject/sandbox/layout.h"

/* A zeroed sandbox needs only its first three members. */
struct sandbox {
    const struct live_program *program;
    uint64_t jobs;        /* which share the memory that writes may take */
    int first_descriptor; /* of those that a run inherits from the user */

    struct layout layout;
    descriptor_list descriptors;
    tracemill_error failure; /* of sandbox_isolate() */
    int copies;              /* a file system that holds the layout's copies */
    bool is_open;
};

/* In the user's own namespaces, where owners and rights show as they are. */
bool sandbox_plan(struct sandbox *sandbox, tracemill_error *error);

/* Makes the caller's next child the first process of the namespaces. */
void sandbox_isolate(struct sandbox *sandbox);

/* In that child, before each run, while it has one thread and no children. */
bool sandbox_reset(struct sandbox *sandbox, tracemill_error *error);

void sandbox_free(struct sandbox *sandbox);

/* Describes errno, and names --unconfined. Returns false. */
bool fail_to_confine(tracemill_error *error, const char *action);
