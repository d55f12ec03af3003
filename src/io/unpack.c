#include "io/unpack.h"

#include <archive.h>
#include <stdlib.h>

#include "base/dynamic.h"
#include "base/limits.h"

#define FUNCTION(name) __typeof__(archive_##name) *name /* NOLINT(bugprone-macro-parentheses) */
#define BIND(name) dynamic_bind(library, "archive_" #name, (void *)&unpacker->name)

struct unpacker {
    FUNCTION(read_new);
    FUNCTION(read_support_filter_xz);
    FUNCTION(read_support_filter_zstd);
    FUNCTION(read_support_filter_bzip2);
    FUNCTION(read_support_format_raw);
    FUNCTION(read_support_format_empty);
    FUNCTION(read_open);
    FUNCTION(read_next_header);
    FUNCTION(read_data);
    FUNCTION(filter_bytes);
    FUNCTION(read_free);
    struct archive *archive;
    bool wanted_more; /* than the file has */
};

bool unpack_recognises(struct span head) {
    static const char *const bzip2_block_or_end[] = {"1AY&SY", "\x17rE8P\x90", NULL};
    return span_starts(head, "\3757zXZ") || span_starts(head, "\x28\xb5\x2f\xfd") ||
           span_starts(head, "\x50\x2a\x4d\x18") || /* pzstd starts with a skippable frame */
           (span_starts(head, "BZh") && span_starts_any(span_after(head, 4), bzip2_block_or_end));
}

static la_ssize_t feed(struct archive *archive, void *context, const void **bytes) {
    (void)archive;
    struct input *input = context;
    struct span packed = input_peek(input->inner, 64 * KIB);
    input_consume(input->inner, packed.size);
    ((struct unpacker *)input->state)->wanted_more |= !packed.size;
    *bytes = packed.data;
    return (la_ssize_t)packed.size;
}

static bool load(struct unpacker *unpacker) {
    void *library = dlopen(SONAME_ARCHIVE, RTLD_NOW);
    return BIND(read_new) && BIND(read_support_filter_xz) && BIND(read_support_filter_zstd) &&
           BIND(read_support_filter_bzip2) && BIND(read_support_format_raw) &&
           BIND(read_support_format_empty) && BIND(read_open) && BIND(read_next_header) &&
           BIND(read_data) && BIND(filter_bytes) && BIND(read_free);
}

static int start(struct input *input) {
    struct unpacker *unpacker = input->state;
    struct archive *archive = unpacker->archive = unpacker->read_new();
    struct archive_entry *entry = NULL;
    if (!archive) {
        fail_memory(&input->failure);
        return ARCHIVE_EOF;
    }
    unpacker->read_support_filter_xz(archive);
    unpacker->read_support_filter_zstd(archive);
    unpacker->read_support_filter_bzip2(archive);
    unpacker->read_support_format_raw(archive);
    unpacker->read_support_format_empty(archive);
    int status = unpacker->read_open(archive, input, NULL, feed, NULL);
    return status == ARCHIVE_OK ? unpacker->read_next_header(archive, &entry) : status;
}

/* libarchive ends quietly at whatever follows bzip2 data, even a stream with a damaged start. */
static bool has_unread_bytes(struct input *input) {
    enum { FILE_FILTER = -1 };
    const struct unpacker *unpacker = input->state;
    uint64_t used = (uint64_t)unpacker->filter_bytes(unpacker->archive, FILE_FILTER);
    return used < input_offset(input->inner) || input_peek(input->inner, 1).size;
}

static size_t pull(struct input *input, char *into, size_t room) {
    struct unpacker *unpacker = input->state;
    if (!unpacker->archive && !load(unpacker))
        return fail(&input->failure, TRACEMILL_UNSUPPORTED,
                    "%s: is compressed, and needs libarchive; install it: %s", input->name,
                    dlerror());
    int status = unpacker->archive ? ARCHIVE_OK : start(input);
    la_ssize_t size = status == ARCHIVE_OK ? unpacker->read_data(unpacker->archive, into, room) : 0;
    if (size < 0 || status < 0) {
        input->damage_is_cut = unpacker->wanted_more;
        input->damage = unpacker->wanted_more
                            ? "the compressed data ends early"
                            : "the compressed data is damaged, so what it gave may be wrong";
    } else if (!size && unpacker->archive) {
        input->has_trailing_bytes = has_unread_bytes(input);
    }
    return size < 0 ? 0 : (size_t)size;
}

static void close_unpacker(struct input *input) {
    struct unpacker *unpacker = input->state;
    if (unpacker->archive)
        unpacker->read_free(unpacker->archive);
    free(unpacker);
}

struct input *unpack_wrap(struct input *inner) {
    static const struct input_source source = {pull, close_unpacker};
    struct unpacker *unpacker = memory_new(1, sizeof *unpacker);
    struct input *input = unpacker ? input_new(inner->name, &source, unpacker, inner) : NULL;
    if (!input)
        free(unpacker);
    return input;
}
