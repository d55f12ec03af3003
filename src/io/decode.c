#include "io/decode.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/cursor.h"
#include "base/limits.h"
#include "io/unpack.h"

enum { STEP_BYTES = 64 * KIB, GZIP_WINDOW = MAX_WBITS + 16 };

static const char gzip_magic[] = "\x1f\x8b\x08";

static void set_damage(struct input *input, bool is_cut, const char *damage) {
    input->damage = damage;
    input->damage_is_cut = is_cut;
}

static size_t pull_gzip(struct input *input, char *into, size_t room) {
    z_stream *stream = input->state;
    stream->next_out = (Bytef *)into;
    stream->avail_out = (uInt)room;
    while (stream->avail_out == room && !input->damage) {
        struct span packed = input_peek(input->inner, STEP_BYTES);
        bool between_members = !stream->total_in;
        if (between_members && !packed.size)
            break;
        if (between_members && !packed.data[0]) { /* gzip allows padding */
            input_consume(input->inner, 1);
            continue;
        }
        if (between_members && !span_equal(span_first(packed, 2),
                                           span_first(span_of(gzip_magic), MIN(packed.size, 2)))) {
            input->has_trailing_bytes = true;
            break;
        }
        stream->next_in = (Bytef *)packed.data;
        stream->avail_in = (uInt)packed.size;
        int status = inflate(stream, Z_NO_FLUSH);
        input_consume(input->inner, packed.size - stream->avail_in);
        if (status == Z_STREAM_END) {
            inflateReset(stream);
        } else if (status == Z_MEM_ERROR) {
            fail_memory(&input->failure);
            break;
        } else if (status == Z_BUF_ERROR) {
            set_damage(input, true, "the gzip data ends early");
        } else if (status != Z_OK) {
            set_damage(input, false, "the gzip data is damaged, so what it gave may be wrong");
        }
    }
    return room - stream->avail_out;
}

static void close_gzip(struct input *input) {
    inflateEnd(input->state);
    free(input->state);
}

static struct input *wrap_gzip(struct input *inner) {
    static const struct input_source source = {pull_gzip, close_gzip};
    z_stream *stream = memory_new(1, sizeof *stream);
    struct input *input = NULL;
    if (stream && inflateInit2(stream, GZIP_WINDOW) == Z_OK &&
        !(input = input_new(inner->name, &source, stream, inner)))
        inflateEnd(stream);
    if (!input)
        free(stream);
    return input;
}

struct zstd_state {
    ZSTD_DStream *stream;
    bool is_in_frame;
};

static bool is_zstd(struct span head) {
    uint32_t magic = head.size >= 4 ? load_le32(head.data) : 0;
    return magic == ZSTD_MAGICNUMBER ||
           (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

static void explain_zstd_error(struct input *input, ZSTD_ErrorCode code) {
    if (code == ZSTD_error_prefix_unknown)
        input->has_trailing_bytes = true;
    else if (code == ZSTD_error_memory_allocation)
        fail_memory(&input->failure);
    else if (code == ZSTD_error_frameParameter_windowTooLarge)
        set_damage(input, false, "the zstd data is damaged, or needs a window of over 2 GiB");
    else
        set_damage(input, false, "the zstd data is damaged, so what it gave may be wrong");
}

static size_t pull_zstd(struct input *input, char *into, size_t room) {
    struct zstd_state *state = input->state;
    ZSTD_outBuffer out = {.size = room};
    out.dst = into;
    while (!out.pos && !input->damage && !input->has_trailing_bytes && !input->failure.status) {
        struct span packed = input_peek(input->inner, STEP_BYTES);
        if (!packed.size && !state->is_in_frame)
            break;
        ZSTD_inBuffer in = {packed.data, packed.size, 0};
        size_t result = ZSTD_decompressStream(state->stream, &out, &in);
        input_consume(input->inner, in.pos);
        state->is_in_frame = result;
        if (ZSTD_isError(result))
            explain_zstd_error(input, ZSTD_getErrorCode(result));
        else if (state->is_in_frame && !packed.size && !out.pos)
            set_damage(input, true, "the zstd data ends early");
    }
    return out.pos;
}

static void close_zstd(struct input *input) {
    ZSTD_freeDStream(((struct zstd_state *)input->state)->stream);
    free(input->state);
}

static struct input *wrap_zstd(struct input *inner) {
    static const struct input_source source = {pull_zstd, close_zstd};
    struct zstd_state *state = memory_new(1, sizeof *state);
    struct input *input = state ? input_new(inner->name, &source, state, inner) : NULL;
    if (!input) {
        free(state);
        return NULL;
    }
    state->stream = ZSTD_createDStream();
    if (!state->stream)
        fail_memory(&input->failure);
#ifndef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION /* a fuzzer takes so large a window for a bug */
    else
        ZSTD_DCtx_setParameter(state->stream, ZSTD_d_windowLogMax,
                               ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
#endif
    return input;
}

static size_t pull_utf16(struct input *input, char *into, size_t room) {
    struct span units = input_peek(input->inner, STEP_BYTES);
    char *from = (char *)units.data;
    char *to = into;
    iconv(input->state, &from, &units.size, &to, &room);
    input_consume(input->inner, (size_t)(from - units.data));
    if (to == into && units.size)
        set_damage(input, errno == EINVAL, "the UTF-16 text has a broken character");
    return (size_t)(to - into);
}

static void close_utf16(struct input *input) {
    iconv_close(input->state);
}

static struct input *wrap_utf16(struct input *inner) {
    static const struct input_source source = {pull_utf16, close_utf16};
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return NULL;
    struct input *input = input_new(inner->name, &source, converter, inner);
    if (!input)
        iconv_close(converter);
    return input;
}

static struct input *wrap(struct input *inner, struct input *(*wrapper)(struct input *),
                          tracemill_error *error) {
    struct input *input = wrapper(inner);
    if (!input) {
        input_close(inner);
        fail_memory(error);
    }
    return input;
}

/* A headerless binary trace may start with the two bytes of a mark, so text must follow them. */
static bool is_utf16(struct span head) {
    bool little = span_starts(head, "\xff\xfe");
    if (!little && !span_starts(head, "\xfe\xff"))
        return false;
    size_t ascii = 0;
    for (size_t at = 2; at + 1 < head.size; at += 2)
        ascii += head.data[at + !little] && !head.data[at + little];
    return 4 * ascii + 2 >= head.size;
}

struct input *input_decode(struct input *input, tracemill_error *error) {
    if (input && span_starts(input_peek(input, 3), gzip_magic))
        input = wrap(input, wrap_gzip, error);
    else if (input && is_zstd(input_peek(input, 4)))
        input = wrap(input, wrap_zstd, error);
    else if (input && unpack_recognises(input_peek(input, 16)))
        input = wrap(input, unpack_wrap, error);
    if (input && is_utf16(input_peek(input, KIB)))
        input = wrap(input, wrap_utf16, error);
    return input;
}
