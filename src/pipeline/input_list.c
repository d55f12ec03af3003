#include "pipeline/input_list.h"

#include <elf.h>

#include "io/decode.h"
#include "pipeline/stream_sets.h"
#include "readers/formats.h"
#include "symbols/code_match.h"
#include "symbols/file.h"

enum { MAX_ARCHIVE_NESTING = 4 };

struct listing {
    struct input_list *list;
    const struct reader_format *forced;
    bool has_several;
    tracemill_error *error;
    origin_list traces; /* the files that make the inputs */

    unsigned nesting; /* of the archives that are being listed */
    struct archive_usage usage;
};

static bool add_file(struct listing *listing, struct listed_file file);

/* The file is to fail when it is read. Only a lack of memory ends the listing. */
static bool add_failed(struct listing *listing, struct origin *origin,
                       const tracemill_error *error) {
    tracemill_error *kept = arena_alloc(&listing->list->arena, sizeof *kept);
    if (kept)
        *kept = *error;
    origin->failure = kept;
    VECTOR_PUSH(&listing->traces, origin);
    return memory_check(listing->error);
}

static bool is_program(struct span head) {
    struct span type = span_first(span_after(head, offsetof(Elf32_Ehdr, e_type)), 2);
    if (!span_starts(head, ELFMAG))
        return e32_has_signature(head);
    return type.size == 2 && type.data[0] + type.data[1] != ET_CORE; /* in either byte order */
}

static bool is_symbol_file(struct origin *origin) {
    tracemill_error ignored = {0};
    struct symbol_file file = {0};
    struct input *input = input_decode(origin_bytes(origin, &ignored), &ignored);
    struct span head = input ? input_peek(input, KIB) : span_of("");
    bool is_one = is_program(head) || (head.size && !span_starts(head, ELFMAG) &&
                                       symbol_file_read(&file, input, &ignored));
    symbol_file_free(&file);
    input_close(input);
    return is_one;
}

/* Learns the file's role, or why it cannot be read. */
static bool identify(struct origin *origin, const struct reader_format *forced,
                     tracemill_error *error) {
    origin->is_unknown_format = false;
    bool is_known = origin_open(origin, forced, error);
    origin->rules = is_known ? origin->format->streams : NULL;
    origin->role = origin->rules ? origin->rules->role(origin->lines.input) : ROLE_ALONE;
    origin_close(origin);
    return is_known;
}

static bool add_plain(struct listing *listing, struct origin *origin) {
    tracemill_error error = {0};
    bool was_found = origin->file.folder_number;
    bool is_known = !was_found || identify(origin, NULL, &error);
    if (!is_known && is_symbol_file(origin)) {
        listing->list->symbol_file_count++;
        return true;
    }
    if (was_found ? listing->forced != NULL : listing->has_several)
        is_known = identify(origin, listing->forced, &error);
    if (!is_known)
        return add_failed(listing, origin, &error);
    VECTOR_PUSH(&listing->traces, origin);
    return true;
}

static bool is_harmed_by(const struct origin *origin, const struct archive_problem *problem) {
    struct span own = span_of(origin->file.path);
    if (!problem->path)
        return problem->kind == ARCHIVE_IS_DOUBTFUL;
    if (!origin->file.owner)
        return span_is(own, problem->path);
    struct span folder = folder_of(own.data);
    return span_equal(span_first(span_of(problem->path), folder.size), folder);
}

/* What is left of a damaged member may be no trace. The damage is told of in its place. */
static void drop_remnants(origin_list *traces, size_t first, const struct archive_folder *archive) {
    size_t kept = first;
    for (size_t i = first; i < traces->count; i++) {
        struct origin *origin = traces->items[i];
        bool is_remnant = false;
        for (size_t p = 0; origin->failure && !is_remnant && p < archive->problems.count; p++)
            is_remnant = archive->problems.items[p].path &&
                         is_harmed_by(origin, &archive->problems.items[p]);
        if (!is_remnant)
            traces->items[kept++] = origin;
    }
    traces->count = kept;
}

/* A problem goes to the members that it harmed, or else to the last one that can be read. */
static void pass_on(const origin_list *traces, size_t first, const char *archive_name,
                    const struct archive_problem *problem) {
    struct notice notice = {problem->message,
                            problem->kind == ARCHIVE_LEFT_OUT ? NULL : archive_name,
                            problem->kind == ARCHIVE_IS_CUT ? FINDING_TRUNCATED : FINDING_CORRUPT};
    struct origin *last = traces->items[first];
    bool is_told = false;
    for (size_t i = first; i < traces->count; i++) {
        struct origin *origin = traces->items[i];
        last = origin->failure ? last : origin;
        if (!is_harmed_by(origin, problem))
            continue;
        VECTOR_PUSH(&origin->notices, notice);
        is_told = origin->is_harmed = true;
    }
    if (!is_told)
        VECTOR_PUSH(&last->notices, notice);
}

static bool add_members(struct listing *listing, struct origin *origin,
                        const struct archive_folder *archive) {
    struct file_list *members = &listing->list->members;
    size_t first_member = members->files.count;
    size_t first = listing->traces.count;
    size_t symbol_files_before = listing->list->symbol_file_count;
    if (!file_list_add_members(members, &origin->file, archive->folder->path, listing->error))
        return false;
    listing->nesting++;
    for (size_t i = first_member, end = members->files.count; i < end; i++)
        if (!add_file(listing, members->files.items[i]))
            return false;
    listing->nesting--;
    drop_remnants(&listing->traces, first, archive);

    const struct archive_problem *problem = archive->problems.items;
    if (listing->traces.count > first) {
        VECTOR_EACH (each, &archive->problems)
            pass_on(&listing->traces, first, origin->file.name, each);
        return true;
    }
    if (origin->file.folder_number && !problem) /* as a folder of symbols is, among the traces */
        return true;
    bool has_symbols = listing->list->symbol_file_count > symbol_files_before;
    tracemill_error error = {0};
    error_set(&error, TRACEMILL_FOREIGN, "%s: holds no trace%s%s", origin->file.name,
              problem       ? ": "
              : has_symbols ? ", only symbol files"
                            : "",
              problem ? problem->message : "");
    return add_failed(listing, origin, &error);
}

/* Takes over the input. */
static bool add_archive(struct listing *listing, struct origin *origin, struct input *input) {
    struct input_list *list = listing->list;
    tracemill_error error = {0};
    struct archive_folder archive = {0};
    if (!listing->nesting)
        listing->usage = (struct archive_usage){0};
    if (listing->nesting == MAX_ARCHIVE_NESTING) {
        input_close(input);
        error_set(&error, TRACEMILL_LIMIT, "%s: over the limit of %d archives inside one another",
                  origin->file.name, MAX_ARCHIVE_NESTING);
    } else if (archive_folder_unpack(&archive, input, &listing->usage, &error) &&
               VECTOR_RESERVE(&list->archives, list->archives.count + 1)) {
        list->archives.items[list->archives.count++] = archive;
        return add_members(listing, origin, &archive);
    }
    archive_folder_free(&archive);
    return add_failed(listing, origin, &error);
}

static bool add_file(struct listing *listing, struct listed_file file) {
    struct input_list *list = listing->list;
    struct origin *origin = arena_alloc(&list->arena, sizeof *origin);
    if (!origin || !VECTOR_RESERVE(&list->origins, list->origins.count + 1))
        return fail_memory(listing->error);
    *origin = (struct origin){.file = file, .number = list->origins.count};
    list->origins.items[list->origins.count++] = origin;

    /* A lone pipe is read as it comes. Among several, its writer may be holding up the next. */
    tracemill_error error = {0};
    struct input *input =
        !listing->has_several || origin_keep(origin, &error) ? origin_bytes(origin, &error) : NULL;
    if (!input)
        return add_failed(listing, origin, &error);
    if (input_is_archive(input))
        return add_archive(listing, origin, input);
    if (origin->copied || origin_is_file(origin))
        input_close(input);
    else
        origin->pipe = input;
    return add_plain(listing, origin);
}

/* Each comes where its first file does. */
static void gather_inputs(struct input_list *list, const origin_list *traces) {
    VECTOR_EACH (origin, traces) {
        struct origin *leader = (*origin)->leader ? (*origin)->leader : *origin;
        if (!leader->input_number) {
            if (!VECTOR_RESERVE(&list->inputs, list->inputs.count + 1))
                return;
            list->inputs.items[list->inputs.count++] = (struct listed_input){
                .name = leader->file.name, .relative_name = leader->file.relative_name};
            leader->input_number = list->inputs.count;
        }
        VECTOR_PUSH(&list->inputs.items[leader->input_number - 1].files, *origin);
    }
}

bool input_list_make(struct input_list *list, const struct file_list *files, const char *format,
                     tracemill_error *error) {
    struct listing listing = {list, .has_several = files->files.count > 1, .error = error};
    list->members =
        (struct file_list){.folder_count = files->folder_count, .formats = files->formats};
    if (!files->files.count)
        return fail(error, TRACEMILL_USAGE, "the trace has no input");
    bool is_listed = !format || (listing.forced = reader_format_named(format, error));
    for (size_t i = 0; is_listed && i < files->files.count; i++)
        is_listed = add_file(&listing, files->files.items[i]);
    if (is_listed) {
        streams_join(&listing.traces, &list->arena);
        gather_inputs(list, &listing.traces);
    }
    VECTOR_FREE(&listing.traces);
    is_listed = is_listed && memory_check(error) &&
                (list->inputs.count ||
                 fail(error, TRACEMILL_FOREIGN, "%s: holds no trace%s", files->first_operand,
                      list->symbol_file_count ? ", only symbol files" : ""));
    if (!is_listed) {
        error_use_public_names(error);
        input_list_free(list);
    }
    return is_listed;
}

void input_list_free(struct input_list *list) {
    VECTOR_EACH (input, &list->inputs)
        VECTOR_FREE(&input->files);
    VECTOR_EACH (origin, &list->origins)
        origin_free(*origin);
    /* From the last, which is where the process's list of private folders starts. */
    while (list->archives.count)
        archive_folder_free(&list->archives.items[--list->archives.count]);
    VECTOR_FREE(&list->inputs);
    VECTOR_FREE(&list->origins);
    VECTOR_FREE(&list->archives);
    file_list_free(&list->members);
    arena_free(&list->arena);
    list->symbol_file_count = 0;
}
