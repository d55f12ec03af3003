/* The files that processes run code from, each opened once, as the process has it. */
#pragma once

#include <sys/stat.h>

#include "live/maps.h"
#include "unwind/frame_rules.h"

/* The first members never change, so any thread may read them. */
struct image {
    struct image_key {
        uint64_t device, inode, size, modified_ns;
        uint64_t header_hash; /* only of one that was copied from memory */
    } key;
    int fd;
    pid_t first_user; /* under whose root its debug file may be */
    struct build_id build_id;

    Elf *elf;
    struct frame_rules rules;
};

/* A zeroed set is empty. */
struct images {
    struct pool by_key;
};

/* NULL if the code is not from an ELF file, or that cannot be read. */
struct image *images_find(struct images *images, pid_t tid, const struct mapped_code *code,
                          const struct build_id *id);

/* The same by the path and the inode alone, for a process that may be gone. */
struct image *images_find_inode(struct images *images, pid_t tid, const struct mapped_code *code);

/* Whether its file still has the bytes that were mapped. */
bool image_is_intact(const struct image *image);

/* Of the page that starts a mapped file, which tells it from another that took its place. */
uint64_t header_hash(pid_t tid, uint64_t address);

void images_free(struct images *images);

/* In image_copy.c: a file rebuilt from the process's memory, or -1. */
int image_copy(pid_t tid, const struct mapped_code *code);
