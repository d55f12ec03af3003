#include "tmill/packer.h"

#include <signal.h>

#include "base/limits.h"

enum {
    SMALL_COLUMN_BYTES = 512,
    PROBE_BYTES = 2 * KIB,
    THOROUGH_COLUMN_BYTES = 64 * KIB,
    MEMORY_LEVEL = 9,
};

static void deflate_into(struct packer *packer, struct span bytes, int flush) {
    z_stream *stream = &packer->stream;
    stream->next_in = (Bytef *)bytes.data;
    stream->avail_in = (uInt)bytes.size;
    while (buffer_reserve(&packer->stored, stream->avail_in / 2 + 64 * KIB)) {
        stream->next_out = (Bytef *)packer->stored.data + packer->stored.size;
        stream->avail_out = (uInt)(packer->stored.capacity - packer->stored.size - 1);
        deflate(stream, flush);
        packer->stored.size = (size_t)((char *)stream->next_out - packer->stored.data);
        if (stream->avail_out)
            break;
    }
}

/* Whether sequences recur in the column often enough to be worth zlib's search for them. */
static bool has_repeats(struct span column) {
    struct span probe = span_first(span_after(column, column.size / 2), PROBE_BYTES);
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

/* Ends the deflate block, so that the column gets a Huffman code and a method of its own. */
static void begin_column(struct packer *packer, struct span column) {
    deflate_into(packer, span_of(""), Z_BLOCK);
    if (column.size > 2 * PROBE_BYTES && !has_repeats(column))
        deflateParams(&packer->stream, Z_BEST_SPEED, Z_HUFFMAN_ONLY);
    else
        deflateParams(&packer->stream, column.size < THOROUGH_COLUMN_BYTES ? 7 : 4,
                      Z_DEFAULT_STRATEGY);
    packer->stored.size = (size_t)((char *)packer->stream.next_out - packer->stored.data);
}

static size_t compress_job(struct packer *packer, const struct block_job *job) {
    deflateReset(&packer->stream);
    deflateParams(&packer->stream, 7, Z_DEFAULT_STRATEGY);
    for (size_t i = 0; i < MAX(job->column_count, 1); i++) {
        struct span column = buffer_span(&job->columns[i]);
        packer->framed.size = 0;
        if (job->column_count)
            buffer_add_varint(&packer->framed, column.size);
        deflate_into(packer, buffer_span(&packer->framed), Z_NO_FLUSH);
        if (column.size >= SMALL_COLUMN_BYTES && buffer_reserve(&packer->stored, 64 * KIB))
            begin_column(packer, column);
        deflate_into(packer, column, column.size >= SMALL_COLUMN_BYTES ? Z_BLOCK : Z_NO_FLUSH);
    }
    deflate_into(packer, span_of(""), Z_FINISH);
    return packer->stream.total_in;
}

static bool write_job(struct packer *packer, const struct block_job *job) {
    struct block_header header = job->header;
    packer->stored.size = 0;
    size_t raw_size = job->columns[0].size;
    if (header.codec == CODEC_ZLIB)
        raw_size = compress_job(packer, job);
    else
        buffer_set(&packer->stored, buffer_span(&job->columns[0]));
    if (MAX(raw_size, packer->stored.size) > MAX_BLOCK_BYTES)
        return fail(&packer->failure, TRACEMILL_LIMIT,
                    "%s: one event is over the limit of %d MiB for a block", packer->output->name,
                    MAX_BLOCK_BYTES / MIB);
    header.number = packer->next_number++;
    header.raw_size = (uint32_t)raw_size;
    header.stored_size = (uint32_t)packer->stored.size;
    header.payload_hash = block_hash(buffer_span(&packer->stored));
    if (header.flags & BLOCK_STARTS_SEGMENT)
        VECTOR_PUSH(&packer->segment_offsets, packer->offset);
    if (header.type == BLOCK_TYPE_EVENTS) {
        header.link = header.flags & BLOCK_STARTS_SEGMENT ? 0 : packer->link;
        packer->link = (uint32_t)header.payload_hash;
    }
    block_header_add(&packer->output->pending, &header);
    buffer_add_span(&packer->output->pending, buffer_span(&packer->stored));
    packer->offset += BLOCK_HEADER_BYTES + packer->stored.size;
    return output_flush(packer->output, &packer->failure);
}

static void *work(void *context) {
    struct packer *packer = context;
    pthread_mutex_lock(&packer->lock);
    while (!packer->stopping) {
        if (packer->completed == packer->submitted || packer->failed) {
            pthread_cond_wait(&packer->changed, &packer->lock);
            continue;
        }
        const struct block_job *job = &packer->jobs[packer->completed % PACKER_QUEUE];
        pthread_mutex_unlock(&packer->lock);
        bool written = write_job(packer, job);
        pthread_mutex_lock(&packer->lock);
        packer->failed = !written;
        packer->completed++;
        pthread_cond_broadcast(&packer->changed);
    }
    pthread_mutex_unlock(&packer->lock);
    return NULL;
}

bool packer_open(struct packer *packer, struct output *output, tracemill_error *error) {
    *packer = (struct packer){.output = output,
                              .offset = FILE_HEADER_BYTES,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER};
    packer->has_stream = deflateInit2(&packer->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS,
                                      MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
    file_header_add(&output->pending);
    return packer->has_stream || fail_memory(error);
}

void packer_go_parallel(struct packer *packer) {
    if (packer->threaded)
        return;
    /* The host program's signals are not this thread's business, but a closed pipe is. */
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    pthread_sigmask(SIG_BLOCK, NULL, &before);
    if (!sigismember(&before, SIGPIPE))
        sigdelset(&blocked, SIGPIPE);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    packer->threaded = !pthread_create(&packer->thread, NULL, work, packer);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static bool wait_for_backlog(struct packer *packer, size_t backlog, tracemill_error *error) {
    pthread_mutex_lock(&packer->lock);
    while (!packer->failed && packer->submitted - packer->completed > backlog)
        pthread_cond_wait(&packer->changed, &packer->lock);
    bool failed = packer->failed;
    pthread_mutex_unlock(&packer->lock);
    if (failed)
        *error = packer->failure;
    return !failed;
}

struct block_job *packer_next_job(struct packer *packer, tracemill_error *error) {
    if (!wait_for_backlog(packer, PACKER_QUEUE - 1, error))
        return NULL;
    struct block_job *job = &packer->jobs[packer->submitted % PACKER_QUEUE];
    for (size_t i = 0; i < COLUMNS; i++)
        job->columns[i].size = 0;
    job->column_count = 0;
    return job;
}

void packer_submit(struct packer *packer) {
    pthread_mutex_lock(&packer->lock);
    packer->submitted++;
    if (!packer->threaded)
        packer->failed = !write_job(packer, &packer->jobs[packer->completed++ % PACKER_QUEUE]);
    pthread_cond_broadcast(&packer->changed);
    pthread_mutex_unlock(&packer->lock);
}

bool packer_wait(struct packer *packer, tracemill_error *error) {
    return wait_for_backlog(packer, 0, error);
}

void packer_close(struct packer *packer) {
    if (packer->threaded) {
        pthread_mutex_lock(&packer->lock);
        packer->stopping = true;
        pthread_cond_broadcast(&packer->changed);
        pthread_mutex_unlock(&packer->lock);
        pthread_join(packer->thread, NULL);
    }
    if (packer->has_stream)
        deflateEnd(&packer->stream);
    for (size_t job = 0; job < PACKER_QUEUE; job++)
        for (size_t i = 0; i < COLUMNS; i++)
            buffer_free(&packer->jobs[job].columns[i]);
    buffer_free(&packer->stored);
    buffer_free(&packer->framed);
    VECTOR_FREE(&packer->segment_offsets);
}
