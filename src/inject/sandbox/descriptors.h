/* Files that the user passes on open, as in `3>>log`. Their descriptors lead past any overlay. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/vector.h"

struct descriptor {
    int number;
    int original; /* a duplicate, since each run gets another file under the number */
    int flags;
    off_t offset;
    char *path; /* NULL if none leads to it */
};

typedef VECTOR(struct descriptor) descriptor_list;

/* Those from `first` on, except standard output and standard error. It fails for a disk. */
bool descriptors_list(descriptor_list *list, int first, tracemill_error *error);

/* Gives each number what its path now leads to, or else a copy, with the same flags and offset. */
bool descriptors_reopen(const descriptor_list *list, tracemill_error *error);

void descriptors_free(descriptor_list *list);
