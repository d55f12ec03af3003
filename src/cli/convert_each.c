#include "cli/convert_each.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/memo.h"
#include "cli/each.h"
#include "exporters/formats.h"

struct conversion {
    const struct sink_format *format;
    struct file_list files;
    struct input_list list;
    struct pool outputs;    /* their paths, in the order of the inputs */
    struct pool identities; /* of the files, none of which may be overwritten */
};

/* "a/b.itt.gz" gives "a/b". */
static struct span stem_of(const char *name) {
    static const char *const packings[] = {".gz", ".xz", ".zst", ".bz2"};
    /* A folder may be given as "." or "..". */
    struct span stem = span_of(!strcmp(name, "-")                           ? "standard-input"
                               : name[0] == '.' && !name[strspn(name, ".")] ? "folder"
                                                                            : name);
    struct span before;
    struct span extension;
    for (size_t i = 0; i < COUNT_OF(packings); i++)
        span_take_suffix(&stem, packings[i]);
    bool has_extension = span_split_last(stem, ".", &before, &extension) && before.size &&
                         !span_contains(extension, "/") && !span_ends(before, "/");
    return has_extension ? before : stem;
}

static bool identify(const char *path, uint64_t identity[2]) {
    struct stat status = {0};
    bool exists = !stat(path, &status);
    identity[0] = status.st_dev;
    identity[1] = status.st_ino;
    return exists;
}

/* Inputs that share a stem keep their whole names, and are numbered if they share those too. */
static void name_outputs(struct conversion *conversion, struct span folder) {
    struct pool stems = {0};
    struct memo uses = {0};
    struct buffer path = {0};
    VECTOR_EACH (input, &conversion->list.inputs) {
        size_t *count = MEMO(&uses, size_t, pool_add_text(&stems, stem_of(input->relative_name)));
        if (count)
            ++*count;
    }
    span_take_suffix(&folder, "/");
    VECTOR_EACH (input, &conversion->list.inputs) {
        const size_t *count =
            MEMO(&uses, size_t, pool_add_text(&stems, stem_of(input->relative_name)));
        struct span stem =
            count && *count == 1 ? stem_of(input->relative_name) : span_of(input->relative_name);
        size_t before = pool_count(&conversion->outputs);
        for (size_t number = 1; pool_count(&conversion->outputs) == before && !memory_has_failed();
             number++) {
            path.size = 0;
            buffer_printf(&path, "%.*s/%.*s", SPAN_FORMAT(folder), SPAN_FORMAT(stem));
            if (number > 1)
                buffer_printf(&path, "-%zu", number);
            buffer_add_text(&path, conversion->format->extensions[0]);
            pool_add_text(&conversion->outputs, buffer_span(&path));
        }
    }
    pool_free(&stems);
    memo_free(&uses);
    buffer_free(&path);
}

/* Makes the folders that the path's last part lies in. */
static bool make_folders(const char *path, tracemill_error *error) {
    struct buffer folder = {0};
    bool made = true;
    for (const char *slash = path; made && (slash = strchr(slash + 1, '/'));) {
        buffer_set(&folder, (struct span){path, (size_t)(slash - path)});
        made = !mkdir(buffer_text(&folder), 0777) || errno == EEXIST ||
               fail_system(error, buffer_text(&folder), "make the folder");
    }
    buffer_free(&folder);
    return made;
}

static int convert_one(struct session *session, size_t index, void *context) {
    const struct conversion *conversion = context;
    const char *output = pool_at(&conversion->outputs, index + 1);
    uint64_t identity[2];
    if (identify(output, identity) &&
        pool_find(&conversion->identities, identity, sizeof identity)) {
        error_set(&session->error, TRACEMILL_USAGE,
                  "its output %s is an input; choose another folder", output);
        return EXIT_NOT_DONE;
    }
    session->options.output = output;
    return make_folders(output, &session->error) && session_open_output(session, output)
               ? session_export(session, conversion->format)
               : EXIT_NOT_DONE;
}

/* Listing may unpack archives and use up a pipe, so first an output is begun, as a trial. */
static bool list_if_writable(struct session *session, struct conversion *conversion) {
    struct buffer trial = {0};
    buffer_printf(&trial, "%s/.tracemill", session->options.output);
    bool is_listed = memory_check(&session->error) &&
                     make_folders(buffer_text(&trial), &session->error) &&
                     session_open_output(session, buffer_text(&trial)) &&
                     session_list_inputs(session, &conversion->files, &conversion->list) &&
                     session_open_output(session, "-");
    if (!is_listed)
        output_close(&session->output);
    buffer_free(&trial);
    return is_listed;
}

static bool prepare(struct session *session, struct conversion *conversion) {
    const char *folder = session->options.output;
    struct stat status;
    uint64_t identity[2];
    if (!strcmp(folder, "-") || (!stat(folder, &status) && !S_ISDIR(status.st_mode)))
        return fail(&session->error, TRACEMILL_USAGE,
                    "%s: with --each, the output must be a folder", folder);
    conversion->format = sink_format_for(session->options.to ? session->options.to : "tmill",
                                         folder, &session->error);
    if (!conversion->format || !each_list(session, &conversion->files) ||
        !list_if_writable(session, conversion))
        return false;
    VECTOR_EACH (path, &conversion->files.paths) {
        if (identify(*path, identity))
            pool_add(&conversion->identities, identity, sizeof identity, 0);
    }
    name_outputs(conversion, span_of(folder));
    return memory_check(&session->error);
}

int convert_each(struct session *session) {
    struct conversion conversion = {0};
    int status = prepare(session, &conversion)
                     ? each_run(session, &conversion.list, convert_one, &conversion)
                     : EXIT_NOT_DONE;
    input_list_free(&conversion.list);
    file_list_free(&conversion.files);
    pool_free(&conversion.outputs);
    pool_free(&conversion.identities);
    return status;
}
