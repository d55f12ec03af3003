/* The files that operands stand for. A folder is all the files under it, in order of name. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

/* A zeroed list is empty. */
struct file_list {
    VECTOR(const char *) paths;
    VECTOR(const char *) names; /* each path from below its operand's folder, or its last part */
    struct arena arena;
};

/* Leaves out hidden files, and the folder `excluded`, which may be NULL. */
bool file_list_add(struct file_list *list, const char *operand, const char *excluded,
                   tracemill_error *error);

void file_list_free(struct file_list *list);
