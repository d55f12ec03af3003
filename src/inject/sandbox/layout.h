/*
 * What a sandbox mounts where. Without privilege, an overlay cannot cover a folder that has mounts
 * in it, and cannot take over a file or a folder of another owner. Copies of our own stand in for
 * those, as a layer above the original.
 */
#pragma once

#include <sys/stat.h>

#include "base/pool.h"
#include "live/program.h"

struct copy {
    const char *path;
    struct stat status; /* its owner's rights are those that we have on the original */
    bool has_content;   /* or else a file is empty, and only there to be mounted on */
};

enum layer_kind {
    LAYER_OVERLAY, /* on the folder and our copies in it */
    LAYER_SPLIT,   /* on our copies alone, since the folder has mounts in it */
    LAYER_BIND,    /* an entry of such a folder, read-only */
};

struct layer {
    const struct copy *root;
    enum layer_kind kind;
    size_t split; /* for LAYER_BIND, the place of its folder's layer */

    /* These belong to mounts.c. */
    bool is_mounted;
    int original; /* the folder under a LAYER_SPLIT */
    struct layer_state {
        uint64_t free_files, mode, owner, group;
        struct timespec modified, changed;
    } when_new;
};

/* A zeroed layout is empty. */
struct layout {
    VECTOR(struct layer) layers;  /* each before those inside it */
    VECTOR(struct copy *) copies; /* likewise */
    const char *working_folder;   /* NULL if no path leads to it */
    struct pool mount_parents, copied_paths;
    struct arena memory;
    uint64_t copied_bytes;
};

/* `paths` are words that may name what the program writes. False with errno set on failure. */
bool layout_plan(struct layout *layout, struct words paths);
void layout_free(struct layout *layout);
