/* Build IDs, and the separate files that hold an ELF file's debug information. */
#pragma once

#include <libelf.h>

#include "symbols/file.h"

struct elf_file {
    int fd;
    Elf *elf; /* NULL if the file is no regular ELF file */
};

struct elf_file elf_file_open(const char *path);

/* Leaves it mapped. A recording may have more modules than a process may have open files. */
void elf_file_drop_fd(struct elf_file *file);

void elf_file_close(struct elf_file file);

/* In hex. Empty if there is none. */
struct build_id {
    char text[2 * MAX_BUILD_ID_BYTES + 1];
};

struct build_id build_id_of_bytes(const void *bytes, ssize_t size);
struct build_id build_id_of_elf(Elf *elf);

/* False if the file cannot be read as ELF. */
bool build_id_of_file(const char *path, struct build_id *id);

/* The section of that name, if it has contents. */
Elf_Scn *elf_section_named(Elf *elf, const char *name);

/* Empty if there is no such section. */
struct span elf_section_bytes(Elf *elf, const char *name);

bool elf_is_big_endian(Elf *elf);

/* From .debug_sup, which names the file of shared DWARF, or in that file only gives its checksum.
 */
struct build_id elf_supplement(Elf *elf, const char **name);

/* What one file says of another that it needs. */
struct debug_link {
    const char *from;   /* the path of the first */
    const char *name;   /* of the second, or NULL */
    struct build_id id; /* if it is empty, the checksum must agree in its place */
    uint32_t checksum;
};

/*
 * Opens a file with symbols or DWARF that belongs to the link, and sets `path` to it. It tries the
 * system's folder, the places that GDB does, and the finder. Its `elf` is NULL if there is none.
 */
struct elf_file debug_file_open(const struct debug_link *link, struct build_finder finder,
                                struct buffer *path);

/* Whether it is a linked program or library with its code, from which a stack can be unwound. */
bool elf_file_has_code(const char *path);

/* Whether it has symbols or DWARF to give to another file. */
bool debug_file_is_useful(const char *path);
