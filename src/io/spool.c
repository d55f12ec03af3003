#include "io/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/limits.h"
#include "io/output.h"

enum { SPOOL_MEMORY_BYTES = 512 * KIB, STRAND_PIECE_BYTES = 4 * KIB };

const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

int temporary_file_named(struct buffer *path) {
    buffer_printf(path, "%s/tracemill-XXXXXX%c", temporary_folder(), '\0');
    return path->size ? mkostemp(path->data, O_CLOEXEC) : -1;
}

int temporary_file(void) {
    struct buffer path = {0};
    int fd = temporary_file_named(&path);
    if (fd >= 0)
        unlink(path.data);
    buffer_free(&path);
    return fd;
}

bool fail_temporary(tracemill_error *error) {
    return fail_system(error, temporary_folder(), "keep a temporary file (TMPDIR moves it)");
}

static bool create_file(struct spool *spool) {
    spool->fd = temporary_file();
    return spool->has_file = spool->fd >= 0;
}

void spool_flush(struct spool *spool) {
    if (spool->failure_errno)
        return;
    if (!(spool->has_file || create_file(spool)) ||
        !write_fully(spool->fd, buffer_span(&spool->tail))) {
        spool->failure_errno = errno;
        return;
    }
    spool->written += spool->tail.size;
    spool->tail.size = 0;
}

void spool_add(struct spool *spool, const void *data, size_t size) {
    if (!spool->failure_errno)
        buffer_add(&spool->tail, data, size);
    if (spool->tail.size >= SPOOL_MEMORY_BYTES)
        spool_flush(spool);
}

bool spool_add_input(struct spool *spool, struct input *input, tracemill_error *error) {
    for (struct span piece; !spool->failure_errno && (piece = input_peek(input, 64 * KIB)).size;) {
        spool_add(spool, piece.data, piece.size);
        input_consume(input, piece.size);
    }
    return input_check(input, error) && spool_check(spool, error) && memory_check(error);
}

size_t spool_read(struct spool *spool, uint64_t offset, void *into, size_t size) {
    size_t from_file = offset < spool->written ? (size_t)MIN(size, spool->written - offset) : 0;
    if (from_file && pread(spool->fd, into, from_file, (off_t)offset) != (ssize_t)from_file) {
        spool->failure_errno = EIO;
        return 0;
    }
    if (from_file == size)
        return size;
    struct span rest = span_after(buffer_span(&spool->tail), offset + from_file - spool->written);
    rest = span_first(rest, size - from_file);
    memcpy((char *)into + from_file, rest.data, rest.size);
    return from_file + rest.size;
}

static size_t pull_spool(struct input *input, char *into, size_t room) {
    size_t size = spool_read(input->state, input->data_offset + input->end, into, room);
    return spool_check(input->state, &input->failure) ? size : 0;
}

static void leave_spool(struct input *input) {
    (void)input;
}

struct input *spool_input(struct spool *spool, const char *name) {
    static const struct input_source source = {pull_spool, leave_spool};
    return input_new(name, &source, spool, NULL);
}

bool spool_check(const struct spool *spool, tracemill_error *error) {
    if (!spool->failure_errno)
        return true;
    errno = spool->failure_errno;
    return fail_temporary(error);
}

void spool_free(struct spool *spool) {
    if (spool->has_file)
        close(spool->fd);
    buffer_free(&spool->tail);
    *spool = (struct spool){0};
}

void strand_settle(struct strand *strand, struct spool *spool) {
    if (strand->tail.size < STRAND_PIECE_BYTES)
        return;
    VECTOR_PUSH(&strand->pieces, (struct strand_piece){spool_size(spool), strand->tail.size});
    spool_add(spool, strand->tail.data, strand->tail.size);
    strand->tail.size = 0;
}

bool strand_load(const struct strand *strand, struct spool *spool, size_t index,
                 struct buffer *into) {
    into->size = 0;
    if (index == strand->pieces.count) {
        buffer_add_span(into, buffer_span(&strand->tail));
    } else if (index < strand->pieces.count) {
        struct strand_piece piece = strand->pieces.items[index];
        if (buffer_reserve(into, piece.size))
            into->size = spool_read(spool, piece.offset, into->data, piece.size);
    }
    return into->size;
}

void strand_free(struct strand *strand) {
    buffer_free(&strand->tail);
    VECTOR_FREE(&strand->pieces);
}
