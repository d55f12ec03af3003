/*
 * The streams of a group are taken role by role. One joins a capture if it conflicts with none of
 * that capture's streams, and each is the other's one best choice. Otherwise it leads a new one.
 */
#include "pipeline/stream_sets.h"

#include "io/decode.h"
#include "symbols/file.h"

/* What speaks for a pair, as one number: the weightier evidence is in the higher bits. */
enum {
    RANK_NAMES = (1 << 16) - 1, /* how many characters their names share */
    RANK_FITS = 1 << 16,
    RANK_AGREES = 1 << 17,
    RANK_SAME_FOLDER = 1 << 18,
};

struct choice {
    struct candidate_stream *best;
    unsigned rank, second_rank; /* 0 if there is none */
};

struct candidate_stream {
    struct origin *origin;
    void *facts;
    struct candidate_stream *next; /* in its capture */
    struct choice choice;          /* of a capture if it is new, and of a new stream if it leads */
};

struct group {
    struct candidate_stream *streams; /* in order of role */
    struct arena *notices;
};

static unsigned shared_characters(const struct origin *a, const struct origin *b) {
    struct span x = span_base_name(span_of(a->file.name));
    struct span y = span_base_name(span_of(b->file.name));
    size_t most = MIN(MIN(x.size, y.size), RANK_NAMES);
    size_t start = 0;
    size_t end = 0;
    while (start < most && x.data[start] == y.data[start])
        start++;
    while (start + end < most && x.data[x.size - 1 - end] == y.data[y.size - 1 - end])
        end++;
    return (unsigned)(start + end);
}

/* 0, with the cause, if they conflict. */
static unsigned rank_of(const struct candidate_stream *leader,
                        const struct candidate_stream *stream, const char **cause) {
    const struct origin *origin = stream->origin;
    unsigned rank = RANK_FITS;
    for (const struct candidate_stream *member = leader; member; member = member->next) {
        enum stream_fit fit = origin->rules->compare(member->facts, stream->facts, cause);
        if (fit == STREAMS_CONFLICT)
            return 0;
        rank |= fit == STREAMS_AGREE ? RANK_AGREES : 0;
    }
    if (span_equal(folder_of(leader->origin->file.name), folder_of(origin->file.name)))
        rank |= RANK_SAME_FOLDER;
    return rank | shared_characters(leader->origin, origin);
}

static void consider(struct choice *choice, struct candidate_stream *other, unsigned rank) {
    if (rank > choice->rank)
        *choice = (struct choice){other, rank, choice->rank};
    else
        choice->second_rank = MAX(choice->second_rank, rank);
}

static bool is_sure_of(const struct choice *choice, const struct candidate_stream *other) {
    return choice->best == other && choice->rank > choice->second_rank;
}

static bool rests_on_names(const struct choice *choice) {
    return (choice->rank | RANK_NAMES) == (choice->second_rank | RANK_NAMES);
}

static void remark(const struct group *group, struct origin *origin, const char *verdict,
                   const struct origin *other, const char *cause) {
    struct buffer message = {0};
    buffer_printf(&message, "%s %s %s: %s", origin->file.name, verdict, other->file.name, cause);
    VECTOR_PUSH(&origin->notices,
                (struct notice){.message = arena_copy(group->notices, buffer_span(&message))});
    buffer_free(&message);
}

static void join_if_sure(const struct group *group, struct candidate_stream *stream) {
    struct candidate_stream *leader = stream->choice.best;
    bool has_rivals = stream->origin->role != ROLE_EXTRA;
    if (!leader || !is_sure_of(&stream->choice, leader) ||
        (has_rivals && !is_sure_of(&leader->choice, stream)))
        return;
    stream->origin->leader = leader->origin;
    stream->next = leader->next;
    leader->next = stream;
    if (rests_on_names(&stream->choice) || (has_rivals && rests_on_names(&leader->choice)))
        remark(group, stream->origin, "is joined to", leader->origin,
               "others fit as well, so that is a guess from their names");
}

static bool has_role(const struct candidate_stream *leader, unsigned role) {
    return leader->next && leader->next->origin->role == role; /* the latest comes first */
}

/* A stream that stays alone needs a remark if it had a choice, or a capture lacks its kind. */
static void explain_if_alone(const struct group *group, size_t earlier,
                             const struct candidate_stream *stream) {
    struct origin *origin = stream->origin;
    const struct candidate_stream *best = stream->choice.best;
    if (origin->leader)
        return;
    if (best && (!has_role(best, origin->role) || !is_sure_of(&stream->choice, best))) {
        remark(group, origin, "is not joined to", best->origin,
               "it is ambiguous which streams belong together; put each capture in a folder of "
               "its own");
        return;
    }
    for (const struct candidate_stream *leader = group->streams; leader < group->streams + earlier;
         leader++) {
        const char *cause = NULL;
        if (leader->origin->leader || has_role(leader, origin->role))
            continue;
        if (rank_of(leader, stream, &cause))
            cause = "it is more like another capture's stream";
        remark(group, origin, "is not joined to", leader->origin, cause);
        return;
    }
}

/* The streams from `first` to `end` have one role. */
static void join_role(const struct group *group, size_t first, size_t end) {
    struct candidate_stream *streams = group->streams;
    for (struct candidate_stream *leader = streams; leader < streams + first; leader++) {
        leader->choice = (struct choice){0};
        for (size_t i = first; i < end && !leader->origin->leader; i++) {
            unsigned rank = rank_of(leader, &streams[i], &(const char *){NULL});
            consider(&leader->choice, &streams[i], rank);
            consider(&streams[i].choice, leader, rank);
        }
    }
    for (size_t i = first; i < end; i++)
        join_if_sure(group, &streams[i]);
    for (size_t i = first; i < end; i++)
        explain_if_alone(group, first, &streams[i]);
}

/* One that cannot be opened now has no facts, and fails when it is read. */
static struct candidate_stream describe(struct origin *origin, struct arena *arena) {
    tracemill_error ignored = {0};
    struct candidate_stream stream = {origin,
                                      .facts = arena_alloc(arena, origin->rules->facts_size)};
    struct input *input = input_decode(origin_bytes(origin, &ignored), &ignored);
    if (input && stream.facts)
        origin->rules->describe(input, stream.facts);
    input_close(input);
    return stream;
}

static void join_group(struct origin *const *origins, size_t count, struct arena *notices) {
    if (origins[0]->role == origins[count - 1]->role)
        return;
    struct arena arena = {0};
    struct group group = {arena_alloc(&arena, count * sizeof *group.streams), notices};
    for (size_t i = 0; group.streams && i < count; i++)
        group.streams[i] = describe(origins[i], &arena);
    for (size_t first = 0, end = 0; group.streams && first < count && !memory_has_failed();
         first = end) {
        while (end < count && origins[end]->role == origins[first]->role)
            end++;
        join_role(&group, first, end);
    }
    arena_free(&arena);
}

static int compare_groups(const struct origin *a, const struct origin *b) {
    return a->file.folder_number != b->file.folder_number
               ? COMPARE(a->file.folder_number, b->file.folder_number)
               : COMPARE((uintptr_t)a->rules, (uintptr_t)b->rules);
}

static int by_group_and_role(const void *left, const void *right) {
    const struct origin *a = *(struct origin *const *)left;
    const struct origin *b = *(struct origin *const *)right;
    return compare_groups(a, b) ? compare_groups(a, b)
           : a->role != b->role ? COMPARE(a->role, b->role)
                                : COMPARE(a->number, b->number);
}

void streams_join(const origin_list *files, struct arena *arena) {
    origin_list streams = {0};
    VECTOR_EACH (origin, files) {
        if ((*origin)->role != ROLE_ALONE)
            VECTOR_PUSH(&streams, *origin);
    }
    VECTOR_SORT(&streams, by_group_and_role);
    for (size_t first = 0, end = 0; first < streams.count; first = end) {
        while (end < streams.count && !compare_groups(streams.items[first], streams.items[end]))
            end++;
        join_group(streams.items + first, end - first, arena);
    }
    VECTOR_FREE(&streams);
}
