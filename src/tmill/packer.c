#include "tmill/packer.h"

#include "base/limits.h"
#include "tmill/planes.h"

enum {
    PROBE_BYTES = 2 * KIB,
    LEAST_OWN_FRAME = 512, /* a smaller piece does not pay for a frame's header and codes */
    SMALL_BLOCK_BYTES = 64 * KIB,
    LONGEST_MIN_MATCH = 7,
};

enum level { LEVEL_FOR_NOISE = 1, LEVEL_USUAL = 3, LEVEL_FOR_SMALL = 15 };

/* Whether sequences recur in the piece often enough to be worth a search for them. */
static bool has_repeats(struct span piece) {
    struct span probe = span_first(span_after(piece, piece.size / 2), PROBE_BYTES);
    uint64_t seen[1024] = {0};
    size_t repeats = 0;
    for (size_t at = 0; at + sizeof *seen <= probe.size; at++) {
        uint64_t word = load_le32(probe.data + at) | (uint64_t)load_le32(probe.data + at + 4) << 32;
        word &= UINT64_MAX >> 16;
        uint64_t *slot = &seen[word * 0x9e3779b97f4a7c15U >> 54];
        repeats += *slot == word;
        *slot = word;
    }
    return 32 * repeats >= probe.size;
}

static void cut_around(struct packer *packer, size_t start, size_t size) {
    if (size < LEAST_OWN_FRAME)
        return;
    const size_t *last = VECTOR_LAST(&packer->cuts);
    if (start - (last ? *last : 0) > 2 * LONGEST_VARINT) /* more than the column's own heading */
        VECTOR_PUSH(&packer->cuts, start);
    VECTOR_PUSH(&packer->cuts, start + size);
}

static void add_column(struct packer *packer, size_t number, struct buffer *column) {
    size_t sizes[LONGEST_VARINT] = {column->size};
    struct span bytes = buffer_span(column);
    struct buffer count = {0};
    if (column_is_wide(number)) {
        planes_split(column, &packer->planes, sizes);
        bytes = buffer_span(&packer->planes);
        buffer_add_varint(&count, sizes[0]);
    }
    buffer_add_varint(&packer->raw, number);
    buffer_add_varint(&packer->raw, count.size + bytes.size);
    buffer_add_span(&packer->raw, buffer_span(&count));
    for (size_t i = 0, start = packer->raw.size; i < LONGEST_VARINT; start += sizes[i++])
        cut_around(packer, start, sizes[i]);
    buffer_add_span(&packer->raw, bytes);
    buffer_free(&count);
    column->size = 0;
}

void packer_add_columns(struct packer *packer, struct buffer columns[COLUMNS]) {
    for (size_t i = 0; i < COLUMNS; i++)
        if (columns[i].size)
            add_column(packer, i, &columns[i]);
}

/* In noise, a short match is chance, and costs more than the bytes that it stands for. */
static void compress_piece(struct packer *packer, struct span piece) {
    bool is_noise = piece.size > PROBE_BYTES && !has_repeats(piece);
    int level = is_noise                               ? LEVEL_FOR_NOISE
                : packer->raw.size > SMALL_BLOCK_BYTES ? LEVEL_USUAL
                                                       : LEVEL_FOR_SMALL;
    size_t room = ZSTD_compressBound(piece.size);
    if (!piece.size || !buffer_reserve(&packer->stored, room))
        return;
    ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_minMatch, is_noise ? LONGEST_MIN_MATCH : 0);
    ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_hashLog, is_noise ? 6 : 0);
    size_t size = ZSTD_compress2(packer->compressor, packer->stored.data + packer->stored.size,
                                 room, piece.data, piece.size);
    if (ZSTD_isError(size))
        memory_note_failure();
    else
        packer->stored.size += size;
}

/* Each piece gets a frame, and so codes of its own. */
static void compress_payload(struct packer *packer) {
    if (!packer->compressor && !(packer->compressor = ZSTD_createCCtx()))
        memory_note_failure();
    VECTOR_PUSH(&packer->cuts, packer->raw.size);
    size_t start = 0;
    VECTOR_EACH (cut, &packer->cuts) {
        if (!memory_has_failed())
            compress_piece(packer, (struct span){packer->raw.data + start, *cut - start});
        start = *cut;
    }
}

bool packer_write(struct packer *packer, struct block_header header, tracemill_error *error) {
    size_t raw_size = packer->raw.size;
    packer->stored.size = 0;
    if (header.codec == CODEC_ZSTD)
        compress_payload(packer);
    else
        buffer_add_span(&packer->stored, buffer_span(&packer->raw));
    packer->raw.size = packer->cuts.count = 0;
    if (MAX(raw_size, packer->stored.size) > MAX_BLOCK_BYTES)
        return fail(error, TRACEMILL_LIMIT, "%s: one event is over the limit of %d MiB for a block",
                    packer->output->name, MAX_BLOCK_BYTES / MIB);
    header.number = packer->next_number++;
    header.raw_size = (uint32_t)raw_size;
    header.stored_size = (uint32_t)packer->stored.size;
    header.payload_hash = block_hash(buffer_span(&packer->stored));
    if (header.type == BLOCK_TYPE_EVENTS) {
        header.link = header.flags & BLOCK_STARTS_SEGMENT ? 0 : packer->link;
        packer->link = (uint32_t)header.payload_hash;
    }
    block_header_add(&packer->output->pending, &header);
    buffer_add_span(&packer->output->pending, buffer_span(&packer->stored));
    packer->offset += BLOCK_HEADER_BYTES + packer->stored.size;
    return output_flush(packer->output, error);
}

void packer_open(struct packer *packer, struct output *output) {
    *packer = (struct packer){.output = output, .offset = FILE_HEADER_BYTES};
    file_header_add(&output->pending);
}

void packer_close(struct packer *packer) {
    ZSTD_freeCCtx(packer->compressor);
    buffer_free(&packer->raw);
    buffer_free(&packer->planes);
    buffer_free(&packer->stored);
    VECTOR_FREE(&packer->cuts);
}
