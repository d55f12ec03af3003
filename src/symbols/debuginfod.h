/* The client of debuginfod servers. It brings in curl, so it is loaded only when asked for. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* A zeroed client is closed. */
struct debuginfod {
    void *client;
    int (*find)(void *client, const unsigned char *build_id, int size, char **path);
    void (*end)(void *client);
};

bool debuginfod_open(struct debuginfod *servers, tracemill_error *error);

/* Sets `path` to the build's debug file, in the client's cache. Returns 0 or an errno. */
int debuginfod_fetch(struct debuginfod *servers, const char *build_id, struct buffer *path);

void debuginfod_close(struct debuginfod *servers);
