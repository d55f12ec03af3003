#include "live/maps.h"

#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define DELETED " (deleted)"

enum { PROC_PATH_BYTES = 64, HEADER_BYTES = 64 * KIB };

/* "55d0c000-55d0d000 r-xp 00001000 fe:01 1234   /usr/bin/true" */
static bool parse_row(struct span line, struct mapped_code *row, struct span *path, bool *is_code) {
    uint64_t end = 0;
    *row = (struct mapped_code){0};
    if (!span_take_hex(&line, &row->address) || !span_take(&line, "-") ||
        !span_take_hex(&line, &end))
        return false;
    row->size = end - row->address;
    *is_code = span_contains(span_take_word(&line), "x");
    span_to_hex(span_take_word(&line), &row->offset);
    span_take_word(&line);
    span_to_decimal(span_take_word(&line), &row->inode);
    row->is_deleted = span_take_suffix(&line, DELETED);
    *path = line;
    row->has_file = row->inode || span_is(line, VDSO_PATH);
    return true;
}

void maps_read(pid_t pid, bool with_anonymous, struct code_list *list) {
    char name[PROC_PATH_BYTES];
    snprintf(name, sizeof name, "/proc/%d/maps", pid);
    tracemill_error ignored;
    struct lines lines = {.input = input_open(name, &ignored)};
    struct mapped_code first = {.inode = UNKNOWN}; /* row of the latest file */
    for (struct span line; lines.input && lines_next(&lines, &line);) {
        struct mapped_code row;
        struct span path;
        bool is_code = false;
        if (!parse_row(line, &row, &path, &is_code))
            continue;
        if (row.has_file && row.inode != first.inode)
            first = row;
        if (row.has_file && !first.offset)
            row.header = (struct interval){first.address, first.address + first.size};
        row.path = is_code ? arena_copy(&list->paths, path) : NULL;
        if (is_code && (row.has_file || with_anonymous))
            VECTOR_PUSH(&list->items, row);
    }
    input_close(lines.input);
    lines_free(&lines);
}

/* Without them, libelf goes by the program headers. */
void drop_section_headers(char *image) {
    if (image[EI_CLASS] == ELFCLASS64) {
        Elf64_Ehdr *header = (void *)image;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    } else {
        Elf32_Ehdr *header = (void *)image;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    }
}

static struct build_id build_id_in_memory(pid_t pid, struct interval header) {
    char name[PROC_PATH_BYTES];
    snprintf(name, sizeof name, "/proc/%d/mem", pid);
    int fd = open(name, O_RDONLY | O_CLOEXEC);
    char *image = fd >= 0 ? memory_new(1, HEADER_BYTES) : NULL;
    ssize_t size =
        image ? pread(fd, image, MIN(header.to - header.from, HEADER_BYTES), (off_t)header.from)
              : 0;
    Elf *elf = NULL;
    if (size > (ssize_t)sizeof(Elf64_Ehdr) && elf_version(EV_CURRENT)) {
        drop_section_headers(image);
        elf = elf_memory(image, (size_t)size);
    }
    struct build_id id = build_id_of_elf(elf);
    elf_end(elf);
    free(image);
    if (fd >= 0)
        close(fd);
    return id;
}

const char *maps_path_from_outside(pid_t pid, const char *path, struct buffer *outside) {
    outside->size = 0;
    buffer_printf(outside, "/proc/%d/%s/%s", pid, path[0] == '/' ? "root" : "cwd", path);
    return buffer_text(outside);
}

const char *maps_link(pid_t pid, const struct mapped_code *code, struct buffer *link) {
    link->size = 0;
    buffer_printf(link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, code->address,
                  code->address + code->size);
    return buffer_text(link);
}

struct build_id maps_build_id(pid_t pid, const struct mapped_code *code) {
    struct build_id id = build_id_in_memory(pid, code->header);
    struct buffer outside = {0};
    if (!id.text[0] && !code->is_deleted)
        build_id_of_file(maps_path_from_outside(pid, code->path, &outside), &id);
    buffer_free(&outside);
    return id;
}

/* Under an overlay, the maps' inode numbers are not those of stat(), so two paths are compared. */
bool maps_file_is(pid_t pid, const char *path, const struct mapped_code *code) {
    struct buffer outside = {0};
    struct stat named;
    struct stat mapped;
    bool is_same = !code->is_deleted &&
                   !stat(maps_path_from_outside(pid, path, &outside), &named) &&
                   !stat(maps_path_from_outside(pid, code->path, &outside), &mapped) &&
                   named.st_dev == mapped.st_dev && named.st_ino == mapped.st_ino;
    buffer_free(&outside);
    return is_same;
}

bool maps_program(pid_t pid, struct buffer *path, bool *is_deleted) {
    char name[PROC_PATH_BYTES];
    char target[PATH_MAX];
    snprintf(name, sizeof name, "/proc/%d/exe", pid);
    ssize_t size = readlink(name, target, sizeof target);
    struct span text = {target, (size_t)MAX(size, 0)};
    *is_deleted = span_take_suffix(&text, DELETED);
    buffer_set(path, text);
    return text.size;
}

void code_list_free(struct code_list *list) {
    VECTOR_FREE(&list->items);
    arena_free(&list->paths);
}
