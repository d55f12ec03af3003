#include "tmill/packer.h"

#include <signal.h>

#include "base/limits.h"

enum { PROBE_BYTES = 2 * KIB, LARGE_BLOCK_BYTES = 256 * KIB };

static const int levels[EFFORTS] = {1, 5, 9};

/* Whether sequences recur in the column often enough to be worth a search for them. */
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

/* Frames the columns, and says how hard it is worth trying to compress them. */
static enum effort join_columns(struct packer *packer, const struct block_job *job) {
    size_t noise = 0;
    buffer_set(&packer->raw, buffer_span(&job->head));
    for (size_t i = 0; i < COLUMNS; i++) {
        struct span column = buffer_span(&job->columns[i]);
        if (!column.size)
            continue;
        buffer_add_varint(&packer->raw, i);
        buffer_add_sized(&packer->raw, column);
        noise += column.size > 2 * PROBE_BYTES && !has_repeats(column) ? column.size : 0;
    }
    if (noise > packer->raw.size / 2)
        return EFFORT_LEAST;
    return packer->raw.size > LARGE_BLOCK_BYTES ? EFFORT_SOME : EFFORT_MOST;
}

static void compress_block(struct packer *packer, enum effort effort) {
    struct libdeflate_compressor **compressor = &packer->compressors[effort];
    if (!*compressor && !(*compressor = libdeflate_alloc_compressor(levels[effort]))) {
        memory_note_failure();
        return;
    }
    struct span raw = buffer_span(&packer->raw);
    size_t room = libdeflate_zlib_compress_bound(*compressor, raw.size);
    if (buffer_reserve(&packer->stored, room))
        packer->stored.size =
            libdeflate_zlib_compress(*compressor, raw.data, raw.size, packer->stored.data, room);
}

static bool write_job(struct packer *packer, const struct block_job *job) {
    struct block_header header = job->header;
    enum effort effort = join_columns(packer, job);
    size_t raw_size = packer->raw.size;
    packer->stored.size = 0;
    if (header.codec == CODEC_ZLIB)
        compress_block(packer, effort);
    else
        buffer_add_span(&packer->stored, buffer_span(&packer->raw));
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
    struct memory_account account = {0}; /* a failure reaches the owner as that of its job */
    memory_charge(&account);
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
    memory_charge(NULL);
    return NULL;
}

void packer_open(struct packer *packer, struct output *output) {
    *packer = (struct packer){.output = output,
                              .offset = FILE_HEADER_BYTES,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER};
    file_header_add(&output->pending);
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
    job->head.size = 0;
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
    for (size_t effort = 0; effort < EFFORTS; effort++)
        libdeflate_free_compressor(packer->compressors[effort]);
    for (size_t job = 0; job < PACKER_QUEUE; job++) {
        buffer_free(&packer->jobs[job].head);
        for (size_t i = 0; i < COLUMNS; i++)
            buffer_free(&packer->jobs[job].columns[i]);
    }
    buffer_free(&packer->stored);
    buffer_free(&packer->raw);
    VECTOR_FREE(&packer->segment_offsets);
}
