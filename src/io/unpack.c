#include "io/unpack.h"

#include <stdlib.h>

#include "base/limits.h"
#include "io/libarchive.h"

struct unpacker {
    struct libarchive lib;
    struct archive *archive;
    bool wanted_more; /* than the file has */
};

bool unpack_recognises(struct span head) {
    static const char *const bzip2_block_or_end[] = {"1AY&SY", "\x17rE8P\x90", NULL};
    return span_starts(head, "\3757zXZ") || span_starts(head, "\x04\x22\x4d\x18") ||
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

static int start(struct input *input) {
    struct unpacker *unpacker = input->state;
    struct archive *archive = unpacker->archive = unpacker->lib.read_new();
    struct archive_entry *entry = NULL;
    if (!archive) {
        fail_memory(&input->failure);
        return ARCHIVE_EOF;
    }
    unpacker->lib.read_support_filter_xz(archive);
    unpacker->lib.read_support_filter_bzip2(archive);
    unpacker->lib.read_support_filter_lz4(archive);
    unpacker->lib.read_support_format_raw(archive);
    unpacker->lib.read_support_format_empty(archive);
    int status = unpacker->lib.read_open(archive, input, NULL, feed, NULL);
    return status == ARCHIVE_OK ? unpacker->lib.read_next_header(archive, &entry) : status;
}

/* libarchive ends quietly at whatever follows bzip2 data, even a stream with a damaged start. */
static bool has_unread_bytes(struct input *input) {
    enum { FILE_FILTER = -1 };
    const struct unpacker *unpacker = input->state;
    uint64_t used = (uint64_t)unpacker->lib.filter_bytes(unpacker->archive, FILE_FILTER);
    return used < input_offset(input->inner) || input_peek(input->inner, 1).size;
}

static size_t pull(struct input *input, char *into, size_t room) {
    struct unpacker *unpacker = input->state;
    if (!unpacker->archive && !libarchive_load(&unpacker->lib, input->name, &input->failure))
        return 0;
    int status = unpacker->archive ? ARCHIVE_OK : start(input);
    la_ssize_t size =
        status == ARCHIVE_OK ? unpacker->lib.read_data(unpacker->archive, into, room) : 0;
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
        unpacker->lib.read_free(unpacker->archive);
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
