#include "symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/text.h"

#define SYSTEM_FOLDER "/usr/lib/debug"

struct elf_file elf_file_open(const char *path) {
    struct stat status; /* the path may come from a trace, and to open a device may do harm */
    bool is_regular = !stat(path, &status) && S_ISREG(status.st_mode);
    struct elf_file file = {.fd = is_regular ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1};
    char magic[SELFMAG];
    elf_version(EV_CURRENT);
    if (file.fd >= 0 && pread(file.fd, magic, SELFMAG, 0) == SELFMAG &&
        !memcmp(magic, ELFMAG, SELFMAG))
        file.elf = elf_begin(file.fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    return file;
}

void elf_file_drop_fd(struct elf_file *file) {
    if (file->fd >= 0 && !elf_cntl(file->elf, ELF_C_FDREAD)) {
        close(file->fd);
        file->fd = -1;
    }
}

void elf_file_close(struct elf_file file) {
    elf_end(file.elf);
    if (file.fd >= 0)
        close(file.fd);
}

struct build_id build_id_of_bytes(const void *bytes, ssize_t size) {
    struct build_id id = {{0}};
    struct buffer digits = {0};
    if (size > 0 && size <= MAX_BUILD_ID_BYTES)
        text_add_hex(&digits, (struct span){bytes, (size_t)size});
    memcpy(id.text, buffer_text(&digits), digits.size);
    buffer_free(&digits);
    return id;
}

struct build_id elf_supplement(Elf *elf, const char **name) {
    enum { NAME_OFFSET = 3 };
    struct span rest = span_after(elf_section_bytes(elf, ".debug_sup"), NAME_OFFSET);
    const char *end = memchr(rest.data, 0, rest.size);
    *name = end && end > rest.data ? rest.data : NULL;
    struct cursor cursor =
        cursor_over(span_after(rest, end ? (size_t)(end - rest.data) + 1 : rest.size));
    struct span checksum = cursor_sized(&cursor);
    return build_id_of_bytes(checksum.data, (ssize_t)checksum.size);
}

/* A file of shared DWARF has a checksum in its place. */
struct build_id build_id_of_elf(Elf *elf) {
    const void *bytes = NULL;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    if (size > 0 || !elf)
        return build_id_of_bytes(bytes, size);
    const char *name = NULL;
    struct build_id checksum = elf_supplement(elf, &name);
    return name ? (struct build_id){{0}} : checksum;
}

bool build_id_of_file(const char *path, struct build_id *id) {
    struct elf_file file = elf_file_open(path);
    bool is_elf = file.elf;
    *id = build_id_of_elf(file.elf);
    elf_file_close(file);
    return is_elf;
}

Elf_Scn *elf_section_named(Elf *elf, const char *name) {
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
            span_is(span_of(elf_strptr(elf, names, header.sh_name)), name))
            return section;
    }
    return NULL;
}

struct span elf_section_bytes(Elf *elf, const char *name) {
    const Elf_Data *data = elf_getdata(elf_section_named(elf, name), NULL);
    return data && data->d_buf ? (struct span){data->d_buf, data->d_size} : span_of("");
}

bool elf_is_big_endian(Elf *elf) {
    const char *identity = elf_getident(elf, NULL);
    return identity && identity[EI_DATA] == ELFDATA2MSB;
}

static bool belongs(Elf *elf, const struct debug_link *link) {
    if (link->id.text[0])
        return !strcmp(build_id_of_elf(elf).text, link->id.text);
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == link->checksum;
}

static bool is_same_file(int fd, const char *path) {
    struct stat first;
    struct stat second;
    return !fstat(fd, &first) && !stat(path, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool is_useful(Elf *elf) {
    static const char *const useful[] = {".debug_info", ".zdebug_info", ".debug_str", ".symtab"};
    for (size_t i = 0; elf && i < COUNT_OF(useful); i++)
        if (elf_section_named(elf, useful[i]))
            return true;
    return false;
}

bool debug_file_is_useful(const char *path) {
    struct elf_file file = elf_file_open(path);
    bool result = is_useful(file.elf);
    elf_file_close(file);
    return result;
}

bool elf_file_has_code(const char *path) {
    struct elf_file file = elf_file_open(path);
    GElf_Ehdr header;
    bool has_code = gelf_getehdr(file.elf, &header) &&
                    (header.e_type == ET_EXEC || header.e_type == ET_DYN) &&
                    (!elf_nextscn(file.elf, NULL) || elf_section_named(file.elf, ".text"));
    elf_file_close(file);
    return has_code;
}

static const struct elf_file no_file = {.fd = -1};

static struct elf_file try_path(const struct debug_link *link, const char *path) {
    struct elf_file file = elf_file_open(path);
    if (is_useful(file.elf) && !is_same_file(file.fd, link->from) && belongs(file.elf, link))
        return file;
    elf_file_close(file);
    return no_file;
}

static struct elf_file try_by_name(const struct debug_link *link, struct buffer *path) {
    static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {SYSTEM_FOLDER, ""}};
    char *from = realpath(link->from, NULL);
    struct span folder = folder_of(from);
    struct elf_file file = link->name[0] == '/' ? try_path(link, link->name) : no_file;
    buffer_set(path, span_of(link->name));
    for (size_t i = 0; !file.elf && from && i < COUNT_OF(places); i++) {
        path->size = 0;
        buffer_printf(path, "%s%.*s%s%s", places[i][0], SPAN_FORMAT(folder), places[i][1],
                      link->name);
        file = try_path(link, buffer_text(path));
    }
    free(from);
    return file;
}

struct elf_file debug_file_open(const struct debug_link *link, struct build_finder finder,
                                struct buffer *path) {
    const char *id = link->id.text;
    struct elf_file file = no_file;
    if (*id) {
        path->size = 0;
        buffer_printf(path, SYSTEM_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2);
        file = try_path(link, buffer_text(path));
    }
    if (!file.elf && link->name)
        file = try_by_name(link, path);
    const char *found = NULL;
    for (size_t i = 0;
         !file.elf && *id && finder.path && (found = finder.path(finder.context, id, i)); i++) {
        buffer_set(path, span_of(found));
        file = try_path(link, found);
    }
    return file;
}
