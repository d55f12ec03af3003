#include "pipeline/file_list.h"

#include <fts.h>
#include <sys/stat.h>

#include "io/archive_folder.h"
#include "io/decode.h"
#include "io/output.h"
#include "readers/formats.h"

/* The `fts_number` of a folder that a format owns, and of those under it. */
enum { OWNED_FOLDER = -1 };

struct walk {
    struct file_list *list;
    const char *root, *excluded;
    const char *prefix; /* of relative names, or NULL */
    struct buffer scratch;
};

static struct span without_last_slashes(struct span path) {
    while (path.size > 1 && span_take_suffix(&path, "/"))
        continue;
    return path;
}

static struct span last_part(struct span path) {
    span_split_last(path, "/", NULL, &path);
    return path;
}

/* `shown` is the file's own path, or that of the folder which it stands for. */
static void add_found(struct walk *walk, struct listed_file file, const char *shown) {
    struct arena *arena = &walk->list->arena;
    struct span name = with_public_names(without_last_slashes(span_of(shown)), &walk->scratch);
    file.path = arena_copy(arena, span_of(file.path));
    file.name = arena_copy(arena, name);
    const char *below = shown + strlen(walk->root);
    below += strspn(below, "/");
    walk->scratch.size = 0;
    buffer_printf(&walk->scratch, "%s%s%s", walk->prefix ? walk->prefix : "",
                  walk->prefix && *below ? "/" : "", below);
    file.relative_name = arena_copy(arena, walk->scratch.size ? buffer_span(&walk->scratch)
                                                              : last_part(span_of(file.name)));
    VECTOR_PUSH(&walk->list->files, file);
}

/* Leaves its path in the buffer. */
static bool has_file(const char *folder, const char *name, struct buffer *path) {
    struct stat status;
    buffer_set(path, without_last_slashes(span_of(folder)));
    buffer_printf(path, "/%s", name);
    return !stat(buffer_text(path), &status) && S_ISREG(status.st_mode);
}

static bool owns(const struct reader_format *format, const char *folder, struct buffer *key_path) {
    if (!format->key_file ||
        (format->key_companion && !has_file(folder, format->key_companion, key_path)) ||
        !has_file(folder, format->key_file, key_path))
        return false;
    tracemill_error ignored = {0}; /* it is told of when the file is read as any other */
    struct input *input = input_decode(input_open(buffer_text(key_path), &ignored), &ignored);
    bool is_recognised = input && format->recognise(input_peek(input, LOOK_AHEAD_BYTES));
    input_close(input);
    return is_recognised;
}

static long enter_folder(struct walk *walk, const char *folder) {
    size_t number = ++walk->list->folder_count;
    struct buffer key_path = {0};
    const struct reader_format *const *format =
        walk->list->formats ? walk->list->formats : reader_formats;
    while (*format && !owns(*format, folder, &key_path))
        format++;
    if (*format) {
        struct listed_file key = {buffer_text(&key_path), .folder_number = number,
                                  .owner = *format};
        add_found(walk, key, folder);
    }
    buffer_free(&key_path);
    return *format ? OWNED_FOLDER : (long)number;
}

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_folder_at(const FTSENT *entry, const char *path) {
    struct stat status;
    return entry->fts_info == FTS_D && path && !stat(path, &status) &&
           status.st_dev == entry->fts_statp->st_dev && status.st_ino == entry->fts_statp->st_ino;
}

static void visit(struct walk *walk, FTS *tree, FTSENT *entry) {
    struct file_list *list = walk->list;
    unsigned kind = entry->fts_info;
    long parent = entry->fts_level ? entry->fts_parent->fts_number : (long)list->folder_count + 1;
    if (entry->fts_level &&
        (is_hidden_name(span_of(entry->fts_name)) || is_folder_at(entry, walk->excluded))) {
        fts_set(tree, entry, FTS_SKIP);
    } else if (kind == FTS_D) {
        entry->fts_number = parent == OWNED_FOLDER ? parent : enter_folder(walk, entry->fts_path);
    } else if (kind != FTS_DP && kind != FTS_DC && kind != FTS_DEFAULT) {
        /* Opening it tells of any trouble. */
        struct listed_file file = {entry->fts_path, .folder_number = (size_t)parent};
        VECTOR_PUSH(&list->paths, arena_copy(&list->arena, span_of(file.path)));
        if (parent != OWNED_FOLDER)
            add_found(walk, file, file.path);
    }
}

static bool add_folder(struct walk walk, tracemill_error *error) {
    FTS *tree = fts_open((char *[]){(char *)walk.root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!tree)
        return fail_system(error, walk.root, "search");
    for (FTSENT *entry; (entry = fts_read(tree));)
        visit(&walk, tree, entry);
    fts_close(tree);
    buffer_free(&walk.scratch);
    return memory_check(error);
}

bool file_list_add(struct file_list *list, const char *operand, const char *excluded,
                   tracemill_error *error) {
    struct stat status;
    if (!list->files.count)
        list->first_operand = arena_copy(&list->arena, span_of(operand));
    if (!strcmp(operand, "-") || stat(operand, &status) || !S_ISDIR(status.st_mode)) {
        const char *path = arena_copy(&list->arena, span_of(operand));
        VECTOR_PUSH(&list->paths, path);
        VECTOR_PUSH(&list->files,
                    (struct listed_file){path, input_name(path),
                                         .relative_name = last_part(span_of(path)).data});
        return memory_check(error);
    }
    size_t before = list->files.count;
    return add_folder((struct walk){list, operand, .excluded = excluded}, error) &&
           (list->files.count > before ||
            fail(error, TRACEMILL_IO, "%s: is a folder with no files", operand));
}

bool file_list_add_members(struct file_list *list, const struct listed_file *archive,
                           const char *folder, tracemill_error *error) {
    const char *prefix = archive->folder_number ? archive->relative_name : NULL;
    return add_folder((struct walk){list, folder, .prefix = prefix}, error);
}

bool file_list_allows_output(const struct file_list *list, const char *path,
                             tracemill_error *error) {
    VECTOR_EACH (input, &list->paths) {
        if (output_is_input(path, *input))
            return fail(error, TRACEMILL_USAGE,
                        "%s: is both an input and the output; choose another output",
                        input_name(*input));
    }
    return true;
}

void file_list_free(struct file_list *list) {
    VECTOR_FREE(&list->files);
    VECTOR_FREE(&list->paths);
    arena_free(&list->arena);
}
