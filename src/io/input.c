#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/vector.h"

/* Small enough that the bytes are still in cache when the reader gets to them. */
enum { READ_BYTES = 128 * KIB };

/* Enough for a decoder to give its first bytes. */
enum { PREVIEW_BYTES = 16 * MIB };

size_t input_pull_fd(struct input *input, char *into, size_t room) {
    ssize_t size = TEMP_FAILURE_RETRY(read(input->fd, into, room));
    if (size < 0)
        fail_system(&input->failure, input->name, "read");
    return size < 0 ? 0 : (size_t)size;
}

static void close_file(struct input *input) {
    close(input->fd);
}

static const struct input_source file_source = {input_pull_fd, close_file};

struct input *input_new(const char *name, const struct input_source *source, void *state,
                        struct input *inner) {
    struct input *input = memory_new(1, sizeof *input);
    char *data = memory_new(1, 1);
    if (!input || !data) {
        free(input);
        free(data);
        return NULL;
    }
    *input = (struct input){
        .name = name, .data = data, .source = source, .state = state, .inner = inner, .fd = -1};
    return input;
}

struct input *input_adopt(int fd, const char *name, tracemill_error *error) {
    struct stat status;
    struct input *input = NULL;
    if (fd < 0 || fstat(fd, &status))
        fail_system(error, name, "open");
    else if (S_ISDIR(status.st_mode))
        error_set(error, TRACEMILL_IO, "%s: is a folder (directory); name a file in it", name);
    else if (!(input = input_new(name, &file_source, NULL, NULL)))
        fail_memory(error);
    if (!input) {
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    input->fd = fd;
    if (S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0)
        input->file_size = (uint64_t)status.st_size;
    return input;
}

struct input *input_open(const char *path, tracemill_error *error) {
    if (!strcmp(path, "-"))
        return input_adopt(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), input_name(path), error);
    return input_adopt(open(path, O_RDONLY | O_CLOEXEC), path, error);
}

static size_t pull_preview(struct input *input, char *into, size_t room) {
    size_t offset = (size_t)input->data_offset + input->end;
    struct span ahead = input_at_hand(input->state, MIN(offset + 1, PREVIEW_BYTES));
    struct span piece = span_first(span_after(ahead, offset), room);
    memcpy(into, piece.data, piece.size);
    return piece.size;
}

static void leave_previewed(struct input *input) {
    (void)input;
}

struct input *input_preview(struct input *input) {
    static const struct input_source source = {pull_preview, leave_previewed};
    return input_new(input->name, &source, input, NULL);
}

void input_close(struct input *input) {
    while (input) {
        struct input *inner = input->inner;
        input->source->close(input);
        free(input->data);
        free(input);
        input = inner;
    }
}

static void drop_consumed(struct input *input) {
    size_t dropped = input->start - MIN(input->start, INPUT_HISTORY);
    if (dropped)
        memmove(input->data, input->data + dropped, input->end - dropped);
    input->data_offset += dropped;
    input->start -= dropped;
    input->end -= dropped;
}

/* The buffer grows with the bytes that really come, whatever length a file claims. */
void input_fill(struct input *input, size_t wanted) {
    if (!input->ended)
        drop_consumed(input);
    while (!input->ended && input->end - input->start < wanted) {
        size_t room =
            input->data_offset + input->end < READ_BYTES / 8 ? READ_BYTES / 8 : READ_BYTES;
        if (input->end + room > input->capacity)
            input->data = vector_grow(input->data, &input->capacity, input->end + room, 1);
        size_t size = input->end + room <= input->capacity
                          ? input->source->pull(input, input->data + input->end, room)
                          : fail_memory(&input->failure);
        input->end += size;
        input->ended = !size;
    }
}

bool input_hold_still(struct input *input, size_t most) {
    drop_consumed(input);
    size_t needed = input->start + most + READ_BYTES;
    if (needed > input->capacity)
        input->data = vector_grow(input->data, &input->capacity, needed, 1);
    return needed <= input->capacity;
}

bool input_seek(struct input *input, uint64_t offset) {
    if (!input->file_size || offset > input->file_size ||
        lseek(input->fd, (off_t)offset, SEEK_SET) < 0)
        return false;
    input->data_offset = offset;
    input->start = input->end = 0;
    input->ended = input->failure.status;
    return true;
}

void input_skip(struct input *input, uint64_t size) {
    if (size > input->end - input->start && input_seek(input, input_offset(input) + size))
        return;
    for (size_t step = 1; size && step; size -= step) {
        step = input_peek(input, (size_t)MIN(size, READ_BYTES)).size;
        input_consume(input, step);
    }
}

bool input_read_at(const struct input *input, uint64_t offset, void *into, size_t size) {
    return offset < input->file_size &&
           pread(input->fd, into, size, (off_t)offset) == (ssize_t)size;
}

struct span input_surroundings(struct input *input, size_t ahead, uint64_t *offset) {
    ahead = input_peek(input, ahead).size;
    size_t behind = MIN(input->start, INPUT_HISTORY);
    *offset = input_offset(input) - behind;
    return (struct span){input->data + input->start - behind, behind + ahead};
}

bool input_check(const struct input *input, tracemill_error *error) {
    for (; input; input = input->inner) {
        if (input->failure.status) {
            *error = input->failure;
            return false;
        }
    }
    return true;
}

const char *input_damage(const struct input *input, bool *is_cut) {
    const char *deepest = NULL;
    for (; input; input = input->inner) {
        if (input->damage) {
            deepest = input->damage;
            *is_cut = input->damage_is_cut;
        }
    }
    return deepest;
}

bool input_has_trailing_bytes(const struct input *input) {
    return input && (input->has_trailing_bytes || input_has_trailing_bytes(input->inner));
}

const struct input *input_file(const struct input *input) {
    while (input->inner)
        input = input->inner;
    return input;
}
