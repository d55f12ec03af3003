/*
 * What a process has mapped. Unless the kernel tells us of each change, a mapping is checked
 * whenever a stack leads into it, and all are read anew if that fails or the stack leads elsewhere.
 */
#pragma once

#include "live/native/images.h"

/* A mapping of code. It never changes, and lasts as long as its store. */
struct code {
    struct unwind_code unwind;
    uint64_t address, size, offset;
    const char *path, *build_id; /* the path is NULL for code that the program made itself */
    struct image *image;         /* or NULL */
};

static inline const struct code *code_of(const struct unwind_code *code) {
    return (const struct code *)code;
}

struct map_change {
    uint16_t type; /* of event: a load, an unload, an exec or a fork */
    pid_t pid, parent_pid;
    uint64_t time_ns;
    const struct code *code; /* of a load or an unload */
};

/* What the maps of all processes share. A zeroed store is empty, and reports no change. */
struct code_store {
    void (*report)(void *context, const struct map_change *change);
    void *context;
    struct images images;
    struct pool codes, texts;
    struct image *vdso; /* as a process that was told of had it, or NULL */
};

struct region {
    uint64_t address; /* first, for searching */
    const struct code *code;
    uint64_t inode, header_address, header_hash;
    uint64_t checked_in; /* the last view in which it was still there */
};

struct code_map {
    pid_t pid;
    bool is_told; /* of all new code, through code_map_add() */
    VECTOR(struct region) regions;
    uint64_t changed_ns; /* on the trace's clock */
    uint64_t views, read_in;
    uint64_t distrusts_until_ns; /* on clock_now(): a return address led to no code */
};

/* One moment's view of a map, through a thread that is alive. */
struct map_view {
    struct code_store *store;
    struct code_map *map;
    pid_t tid;
    uint64_t time_ns; /* of any loads and unloads that it finds */
};

struct map_view code_map_view(struct code_store *store, struct code_map *map, pid_t tid,
                              uint64_t time_ns);

/* NULL if there is no code there. `is_certain` is for an address that the thread is really at. */
const struct code *code_at(const struct map_view *view, uint64_t address, bool is_certain);

/* Whether it had code there when it was last read. */
bool code_map_knows(const struct code_map *map, uint64_t address);

/* These report the change. */
void code_map_exec(const struct map_view *view);
void code_map_fork(const struct map_view *child, const struct code_map *parent);
void code_map_read(const struct map_view *view);
void code_map_add(const struct map_view *view, const struct mapped_code *told);

/* Whether that would take the place of a file's code. */
bool code_map_replaces(const struct code_map *map, const struct mapped_code *row);

void code_store_free(struct code_store *store);
