#include "readers/modules/files.h"

#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols/debug_file.h"

const char *perf_cache_path(struct buffer *path, const char *build_id, const char *name) {
    const char *home = getenv("HOME");
    path->size = 0;
    if (!home || !build_id)
        return NULL;
    buffer_printf(path, "%s/.debug/.build-id/%.2s/%s%s%s", home, build_id, build_id + 2,
                  *name ? "/" : "", name);
    return buffer_text(path);
}

/* A file that is linked anew often gets its old inode, but with another generation. */
static bool has_recorded_inode(const struct module_file *file, int fd) {
    const struct recording_origin *origin = &file->files->origin;
    struct stat status;
    long generation = 0;
    return origin->host != HOST_OTHER && !fstat(fd, &status) &&
           status.st_ino == file->identity.inode &&
           (!origin->ended || status.st_mtime <= origin->ended) &&
           (!file->identity.generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
            (uint32_t)generation == (uint32_t)file->identity.generation);
}

/* A debug file has the build ID too, but neither the code nor its unwinding rules. */
static bool has_code(Elf *elf) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
            return segment.p_filesz == segment.p_memsz ||
                   elf_section_named(elf, ".text"); /* code and variables in one segment */
    return false;
}

enum proof { BY_BUILD_ID_OR_INODE, BY_BUILD_ID_IF_ANY };

static bool try_path(struct module_file *file, const char *path, enum proof proof) {
    const char *build_id = file->identity.module->build_id;
    if (file->elf || !path)
        return file->elf;
    struct elf_file opened = elf_file_open(path);
    bool fits = opened.elf && has_code(opened.elf) &&
                (build_id ? !strcmp(build_id_of_elf(opened.elf).text, build_id)
                          : proof == BY_BUILD_ID_IF_ANY || has_recorded_inode(file, opened.fd));
    if (fits && !elf_cntl(opened.elf, ELF_C_FDREAD)) {
        file->path = arena_copy(&file->files->paths, span_of(path));
        file->elf = opened.elf;
        opened.elf = NULL;
    }
    elf_file_close(opened);
    return file->elf;
}

static void try_image(struct module_file *file, struct span image) {
    char path[32];
    file->copy_fd = memfd_create("module", MFD_CLOEXEC);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file->copy_fd);
    if (file->copy_fd >= 0 && write(file->copy_fd, image.data, image.size) == (ssize_t)image.size)
        try_path(file, path, BY_BUILD_ID_IF_ANY);
}

/* The kernel maps all of that file, and its section headers come last. */
static struct span own_vdso(void) {
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR); /* NOLINT: an address */
    return header ? (struct span){(const char *)header,
                                  header->e_shoff + (size_t)header->e_shnum * header->e_shentsize}
                  : span_of("");
}

/* With no build ID, the user's word is taken for a file of that name. */
static void search_library(struct module_file *file, struct symbol_library *library) {
    const struct module *module = file->identity.module;
    library_enter(library, file->files->warnings);
    const struct candidate *each = library_candidates(library, pool_span(module->name));
    while (each && !try_path(file, each->path, BY_BUILD_ID_IF_ANY))
        each = each->next;
    while (module->build_id && !file->elf &&
           (each = library_next_of_build(library, module->build_id, each)))
        try_path(file, each->path, BY_BUILD_ID_IF_ANY);
    library_leave(library);
}

static void search(struct module_file *file) {
    static const char *const cached_names[] = {"elf", "vdso", ""};
    const struct module *module = file->identity.module;
    const struct recording_origin *origin = &file->files->origin;
    struct buffer path = {0};
    if (module->path[0] == '/')
        try_path(file, module->path, BY_BUILD_ID_OR_INODE);
    for (size_t i = 0; i < COUNT_OF(cached_names); i++)
        try_path(file, perf_cache_path(&path, module->build_id, cached_names[i]),
                 BY_BUILD_ID_OR_INODE);
    if (!file->elf && !strcmp(module->path, VDSO_MODULE) &&
        (module->build_id || (origin->host == HOST_THIS && origin->has_this_release)))
        try_image(file, own_vdso());
    if (!file->elf && file->files->library)
        search_library(file, file->files->library);
    buffer_free(&path);
}

/* NULL unless it is new. */
static struct module_file *add_file(struct module_files *files, struct file_identity identity,
                                    struct module_file **found) {
    if (identity.module->build_id) /* which is proof enough */
        identity.inode = identity.generation = 0;
    struct module_file *file = *found =
        POOL_ENTRY(&files->by_identity, struct module_file, identity);
    if (!file || file->files)
        return NULL;
    file->files = files;
    file->copy_fd = -1;
    pthread_mutex_init(&file->lock, NULL);
    return file;
}

struct module_file *module_file_find(struct module_files *files, struct file_identity identity) {
    struct module_file *file = NULL;
    if (add_file(files, identity, &file))
        search(file);
    return file;
}

void module_file_give(struct module_files *files, struct file_identity identity,
                      struct span image) {
    struct module_file *file = NULL;
    if (add_file(files, identity, &file))
        try_image(file, image);
}

static const char *debug_file_path(void *context, const char *build_id, size_t index) {
    struct module_file *file = context;
    struct symbol_library *library = file->files->library;
    if (index)
        return library ? library_finder(library).path(library, build_id, index - 1) : NULL;
    perf_cache_path(&file->debug_path, build_id, "debug");
    return buffer_text(&file->debug_path);
}

/* Many files are stripped of every name, which is no failure. */
static bool read_symbols(struct module_file *file, tracemill_error *error) {
    file->symbols = (struct symbol_file){.finder = {debug_file_path, file}};
    return symbol_file_load(&file->symbols, file->path, error) ||
           error->status == TRACEMILL_FOREIGN;
}

/* False if none is left. A failure is left for whoever needs the file to meet again, and report. */
static bool read_next_expected(struct module_files *files) {
    size_t next = files->next_expected++;
    if (next >= files->expected.count)
        return false;
    struct module_file *file = files->expected.items[next];
    tracemill_error ignored = {0};
    pthread_mutex_lock(&file->lock);
    if (!file->has_read_symbols) {
        file->has_read_symbols = read_symbols(file, &ignored);
        if (!file->has_read_symbols)
            symbol_file_free(&file->symbols);
        else if (file->symbols.tables.count)
            table_prepare(file->symbols.tables.items);
    }
    pthread_mutex_unlock(&file->lock);
    return true;
}

struct symbol_table *module_file_symbols(struct module_file *file) {
    tracemill_error error = {0};
    /* While the other thread reads this file, we read the next ones. */
    while (pthread_mutex_trylock(&file->lock)) {
        if (!read_next_expected(file->files)) {
            pthread_mutex_lock(&file->lock);
            break;
        }
    }
    if (file->elf && !file->has_read_symbols && !read_symbols(file, &error))
        warn(file->files->warnings, "%s", error.message);
    file->has_read_symbols = true;
    pthread_mutex_unlock(&file->lock);
    return file->symbols.tables.count ? file->symbols.tables.items : NULL;
}

void module_files_expect(struct module_files *files, const struct module *module) {
    if (!module || !module->build_id || files->library)
        return;
    struct module_file *file = module_file_find(files, (struct file_identity){.module = module});
    if (file && file->elf)
        VECTOR_PUSH(&files->expected, file);
}

static void read_expected(void *files) {
    while (read_next_expected(files))
        continue;
}

void module_files_read_ahead(struct module_files *files) {
    files->reading_ahead = (struct side_job){read_expected, .context = files};
    if (files->expected.count)
        side_job_start(&files->reading_ahead);
}

void module_files_free(struct module_files *files) {
    files->next_expected = files->expected.count;
    if (files->reading_ahead.is_threaded)
        side_job_finish(&files->reading_ahead);
    VECTOR_FREE(&files->expected);
    for (size_t id = 1; id <= pool_count(&files->by_identity); id++) {
        struct module_file *file = pool_at(&files->by_identity, id);
        symbol_file_free(&file->symbols);
        buffer_free(&file->debug_path);
        pthread_mutex_destroy(&file->lock);
        if (file->rules.elf)
            frame_rules_free(&file->rules);
        elf_end(file->elf);
        if (file->copy_fd >= 0)
            close(file->copy_fd);
    }
    pool_free(&files->by_identity);
    arena_free(&files->paths);
}
