/* The code that a process on this machine has mapped, as the kernel tells it. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/vector.h"
#include "symbols/debug_file.h"

#define VDSO_PATH "[vdso]"

struct mapped_code {
    const char *path;
    uint64_t address, size, offset; /* the offset is UNKNOWN if only GDB told of it */
    uint64_t inode;
    struct interval header; /* where the start of its file is mapped, or else its build ID's note */
    bool is_deleted;        /* its path now leads to another file, or to none */
    bool has_file;          /* or is the vDSO; otherwise the program made the code itself */
};

/* A zeroed list is empty. */
struct code_list {
    VECTOR(struct mapped_code) items;
    struct arena paths;
};

/* Leaves the list empty if the process has ended. */
void maps_read(pid_t pid, bool with_anonymous, struct code_list *list);

/* For an ELF header from memory, where section headers are never mapped. */
void drop_section_headers(char *image);

/* From the process's own memory where it can, since the file may have been replaced. */
struct build_id maps_build_id(pid_t pid, const struct mapped_code *code);

/* A path by which we can open what the process means by `path`. */
const char *maps_path_from_outside(pid_t pid, const char *path, struct buffer *outside);

/* The kernel's own link to the file that was mapped, which only root may open. */
const char *maps_link(pid_t pid, const struct mapped_code *code, struct buffer *link);

/* Whether the file that a path leads to now is the one that the code was mapped from. */
bool maps_file_is(pid_t pid, const char *path, const struct mapped_code *code);

/* The path of the process's program. False if it has ended. */
bool maps_program(pid_t pid, struct buffer *path, bool *is_deleted);

void code_list_free(struct code_list *list);
