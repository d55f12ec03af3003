/*
 * A folder under $TMPDIR that stands in for an archive. The process keeps a list of them, so that
 * a signal handler can remove them, and so that any message can be cleared of their paths.
 */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

struct private_folder {
    char *path;
    char *name; /* what messages call it */
    pid_t owner;
    struct private_folder *next;
};

struct private_folder *private_folder_new(const char *name, tracemill_error *error);

/* Removes it, with all that it holds. It may be NULL. */
void private_folder_free(struct private_folder *folder);

/* Removes all that this very process made. For a signal handler that then ends the process. */
void private_folders_remove(void);

/* The text with each such folder's name in place of its path: in `scratch`, if it had any. */
struct span with_public_names(struct span text, struct buffer *scratch);

void error_use_public_names(tracemill_error *error);
