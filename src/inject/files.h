/* Files that are known only by their descriptors. */
#pragma once

#include "base/error.h"

struct fd_path {
    char text[32];
};

/* By which a process that has the descriptor can open its file anew, at the start. */
struct fd_path path_of_fd(int fd);

/* A temporary file that has no name, or -1. */
int nameless_file(tracemill_error *error);

/* Copies all of a file, from its start. On failure, errno says why. */
bool file_copy(int from, int to);
