/* Which frames are one function. That is decided when all are known, so their order is no part. */
#include "base/memo.h"
#include "functions/function.h"
#include "functions/runtime.h"
#include "functions/spelling.h"

/* Frames of one name and module that are taken to be one function. */
struct candidate {
    struct span path; /* the longest way to its file */
    uint16_t file_parts;
    bool is_sure; /* of its file, or from a symbol; if not, it may be any of the others */
    bool has_symbol;
    uint32_t function;
};

/* The frames of one name in one module. Until the end, their `function` is a candidate's place. */
struct group {
    struct named_frame *frames;
    size_t count;
    VECTOR(struct candidate) candidates;
    struct memo by_homonym;
};

static bool is_symbol(const struct frame *frame) {
    return frame->flags & FRAME_RESOLVED && !(frame->flags & FRAME_INLINED);
}

/* A debugger may give a function the line of a call that was inlined into it, from a header. */
const char *frame_own_file(const struct frame *frame) {
    static const char *const shared[] = {"h",   "hh",  "hpp", "hxx", "tcc", "inl",
                                         "inc", "ipp", "cuh", "rs",  NULL};
    struct span extension;
    bool may_be_inlined =
        !span_split_last(span_base_name(pool_span(frame->file)), ".", NULL, &extension) ||
        span_is_any(extension, shared);
    bool is_exact = frame->flags & FRAME_INLINED && !(frame->flags & FRAME_LOOSE_LINE);
    return may_be_inlined && !is_exact ? NULL : frame->file;
}

struct span path_settled(struct span path) {
    span_split_last(path, "./", NULL, &path);
    return path;
}

static bool is_separator(char c) {
    return c == '/' || c == '\\';
}

bool path_ends_in(struct span path, struct span ending) {
    size_t extra = path.size - ending.size;
    return ending.size && ending.size <= path.size && span_equal(span_after(path, extra), ending) &&
           (!extra || is_separator(path.data[extra - 1]));
}

static struct span path_of(const struct named_frame *named) {
    return path_settled(pool_span(named->frame->file));
}

/* From their ends, so that all which end in a path come right after it. */
static int compare_paths(struct span a, struct span b) {
    for (; a.size && b.size; a.size--, b.size--) {
        char pair[] = {a.data[a.size - 1], b.data[b.size - 1]};
        if (pair[0] != pair[1])
            return is_separator(pair[0]) != is_separator(pair[1])
                       ? COMPARE(is_separator(pair[1]), is_separator(pair[0]))
                       : COMPARE(pair[0], pair[1]);
    }
    return COMPARE(a.size, b.size);
}

static int compare_groups(const struct frame *a, const struct frame *b) {
    return a->function != b->function
               ? COMPARE(pool_id(a->function), pool_id(b->function))
               : COMPARE(pool_id(frame_module_name(a)), pool_id(frame_module_name(b)));
}

/* In a group, a path comes after all that end in it. */
static int compare_frames(const void *left, const void *right) {
    const struct named_frame *a = left;
    const struct named_frame *b = right;
    int order = compare_groups(a->frame, b->frame);
    if (!order && a->frame->file != b->frame->file)
        order = compare_paths(path_of(b), path_of(a));
    return order ? order : COMPARE(pool_id(a->frame), pool_id(b->frame));
}

/* How many of its last parts a path needs to differ from another. */
static uint16_t parts_to_differ(struct span path, struct span other) {
    size_t parts = 1;
    for (; path.size && other.size && path.data[path.size - 1] == other.data[other.size - 1];
         path.size--, other.size--)
        parts += is_separator(path.data[path.size - 1]);
    bool is_ending = !other.size && path.size && is_separator(path.data[path.size - 1]);
    return (uint16_t)MIN(parts + is_ending, UINT16_MAX);
}

static uint32_t add_candidate(struct group *group, struct candidate candidate) {
    VECTOR_PUSH(&group->candidates, candidate);
    return (uint32_t)group->candidates.count - 1;
}

/* A shorter way to a file is the same file, unless it could be either of two. */
static void sort_by_file(struct group *group) {
    for (size_t i = 0; i < group->count && !memory_has_failed(); i++) {
        struct span path = path_of(&group->frames[i]);
        struct candidate *last = VECTOR_LAST(&group->candidates);
        bool joins =
            last && (span_equal(last->path, path) ||
                     (path_ends_in(last->path, path) &&
                      !(group->candidates.count > 1 && path_ends_in(last[-1].path, path))));
        if (!joins && last && path.size)
            last->file_parts = MAX(last->file_parts, parts_to_differ(last->path, path));
        if (!joins)
            add_candidate(group,
                          (struct candidate){
                              path, .file_parts = last ? parts_to_differ(path, last->path) : 1});
        group->frames[i].function = (uint32_t)group->candidates.count - 1;
    }
}

/* A symbol table tells its functions apart exactly, even one whose lines span several files. */
static void place_symbols(struct group *group, bool of_own_files) {
    for (size_t i = 0; i < group->count && !memory_has_failed(); i++) {
        struct named_frame *named = &group->frames[i];
        if (!is_symbol(named->frame) || of_own_files != (frame_own_file(named->frame) != NULL))
            continue;
        uint32_t *known = MEMO_AT(&group->by_homonym, uint32_t, named->frame->homonym);
        if (!known)
            return;
        struct candidate *candidate = &group->candidates.items[named->function];
        if (!*known && candidate->has_symbol) {
            candidate->file_parts = 0;
            named->function = add_candidate(group, *candidate);
        }
        *known = *known ? *known : named->function + 1;
        named->function = *known - 1;
        candidate = &group->candidates.items[named->function];
        candidate->has_symbol = true;
        candidate->is_sure |= named->frame->homonym || candidate->path.size;
        if (!path_ends_in(candidate->path, path_of(named)) && named->frame->homonym)
            candidate->file_parts = 0; /* its number must do */
    }
}

/* Frames that do not say which function they are in go to the only one, or else stay apart. */
static void place_others(struct group *group) {
    for (size_t i = 0; i < group->count; i++)
        if (frame_own_file(group->frames[i].frame) && !is_symbol(group->frames[i].frame))
            group->candidates.items[group->frames[i].function].is_sure = true;
    size_t sure = 0;
    uint32_t place = 0;
    for (uint32_t i = 0; i < group->candidates.count; i++) {
        sure += group->candidates.items[i].is_sure;
        place = group->candidates.items[i].is_sure ? i : place;
    }
    place = sure == 1 ? place : add_candidate(group, (struct candidate){0});
    for (size_t i = 0; i < group->count; i++)
        if (!group->candidates.items[group->frames[i].function].is_sure)
            group->frames[i].function = place;
}

static uint32_t add_function(struct function_list *list, const struct frame *frame,
                             uint16_t file_parts) {
    struct buffer brief = {0};
    struct function function = {.name = frame->function,
                                .module = frame_module_name(frame),
                                .file_parts = file_parts,
                                .is_alias = frame_has_alias(frame),
                                .is_runtime = frame_is_runtime(frame),
                                .is_thread = frame->flags & FRAME_THREAD};
    if (!function.is_thread)
        name_add_short(&brief, pool_span(frame->function), function.is_alias);
    if (brief.size && !span_equal(buffer_span(&brief), pool_span(frame->function)))
        function.short_name = arena_copy(&list->texts, buffer_span(&brief));
    buffer_free(&brief);
    return function_add(list, function);
}

/* A function's file is that of its first frame that is sure of one, or else of its first. */
static bool tells_more(const struct frame *frame, const struct frame *than) {
    int ranks[] = {(frame->file != NULL) + (frame_own_file(frame) != NULL),
                   (than->file != NULL) + (frame_own_file(than) != NULL)};
    return ranks[0] != ranks[1] ? ranks[0] > ranks[1] : pool_id(frame) < pool_id(than);
}

static void add_functions(struct function_list *list, struct group *group) {
    const struct frame **chosen = memory_new(group->candidates.count, sizeof *chosen);
    uint32_t first = function_count(list) + 1;
    for (size_t i = 0; chosen && i < group->count; i++) {
        const struct frame **best = &chosen[group->frames[i].function];
        *best =
            !*best || tells_more(group->frames[i].frame, *best) ? group->frames[i].frame : *best;
    }
    for (size_t i = 0; i < group->count; i++) {
        struct named_frame *named = &group->frames[i];
        if (!chosen || memory_has_failed())
            break;
        const struct frame *best = chosen[named->function];
        struct candidate *candidate = &group->candidates.items[named->function];
        if (!candidate->function)
            candidate->function = add_function(list, best, candidate->file_parts);
        if (!(named->function = candidate->function))
            break;
        struct function *function = function_at(list, named->function);
        function->file = best->file;
        function->homonym = function->homonym ? function->homonym : named->frame->homonym;
    }
    for (uint32_t id = first; function_count(list) > first && id <= function_count(list); id++)
        function_at(list, id)->has_namesake = true;
    free((void *)chosen);
}

void functions_identify(struct function_list *list, struct named_frame *frames, size_t count) {
    struct group group = {.frames = frames};
    if (count)
        qsort(frames, count, sizeof *frames, compare_frames);
    for (size_t done = 0; done < count && !memory_has_failed(); done += group.count) {
        group.frames = frames + done;
        group.candidates.count = 0;
        memo_clear(&group.by_homonym);
        for (group.count = 1;
             done + group.count < count &&
             !compare_groups(group.frames->frame, group.frames[group.count].frame);)
            group.count++;
        sort_by_file(&group);
        place_symbols(&group, true);
        place_symbols(&group, false);
        if (memory_has_failed() || !VECTOR_RESERVE(&group.candidates, group.candidates.count + 1))
            break;
        place_others(&group);
        add_functions(list, &group);
    }
    VECTOR_FREE(&group.candidates);
    memo_free(&group.by_homonym);
}
