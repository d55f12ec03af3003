/*
 * What a process has mapped. Nothing tells us of a change, so a mapping is checked whenever a stack
 * leads into it, and all are read anew if that fails or the stack leads elsewhere.
 */
#pragma once

#include "record/native/journal.h"

/* What the maps of all processes share. */
struct code_store {
    struct journal *journal;
    struct images images;
    struct pool codes, texts;
};

struct region {
    uint64_t address; /* first, for searching */
    const struct code *code;
    uint64_t inode, header_address, header_hash;
    uint64_t checked_in; /* the last look at which it was still there */
};

struct code_map {
    struct identity owner;
    VECTOR(struct region) regions;
    uint64_t changed_ns; /* on the trace's clock */
    uint64_t looks, read_in;
    uint64_t distrusts_until_ns; /* on clock_now(): a return address led to no code */
};

/* One moment's view of a map, through a thread that is alive. */
struct look {
    struct code_store *store;
    struct code_map *map;
    pid_t tid;
    uint64_t time_ns; /* of any loads and unloads that it finds */
};

struct look look_at(struct code_store *store, struct code_map *map, pid_t tid, uint64_t time_ns);

/* NULL if there is no code there. `is_sure` is for an address that the thread is really at. */
const struct code *look_up(const struct look *look, uint64_t address, bool is_sure);

/* These journal the change. */
void code_map_exec(const struct look *look);
void code_map_fork(const struct look *child, const struct code_map *parent);
void code_map_read(const struct look *look);

void code_store_free(struct code_store *store);
