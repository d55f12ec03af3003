/* A zip or tar file, unpacked into a private folder. Only regular files come out of it. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "io/input.h"
#include "io/private_folder.h"

enum { MAX_ARCHIVE_MEMBERS = 1 << 18, MAX_ARCHIVE_GIB = 32, MAX_MEMBER_DEPTH = 64 };

/* What counts against those limits. An archive shares it with the archives inside it. */
struct archive_usage {
    uint64_t members, bytes;
};

struct archive_problem {
    enum archive_problem_kind {
        ARCHIVE_IS_CUT,
        ARCHIVE_IS_DAMAGED,
        ARCHIVE_IS_DOUBTFUL, /* damaged, and any member may be wrong */
        ARCHIVE_LEFT_OUT,    /* members that are no regular files, or would lie outside it */
    } kind;
    const char *path; /* of the one member that it harmed, or NULL */
    const char *message;
};

/* A zeroed one is empty. */
struct archive_folder {
    struct private_folder *folder;
    VECTOR(struct archive_problem) problems;
    struct arena texts;
};

/* Whether a file or folder is one that listings leave out. macOS adds the second to zip files. */
static inline bool is_hidden_name(struct span name) {
    return span_starts(name, ".") || span_is(name, "__MACOSX");
}

/* Whether an input is such a file, perhaps a compressed one. It consumes nothing. */
bool input_is_archive(struct input *input);

/* NULL unless the path is a regular file, and is one. */
struct input *input_open_archive(const char *path);

/* Takes over that input. Damage is no failure: the folder has what could be read. */
bool archive_folder_unpack(struct archive_folder *archive, struct input *input,
                           struct archive_usage *usage, tracemill_error *error);

void archive_folder_free(struct archive_folder *archive);
