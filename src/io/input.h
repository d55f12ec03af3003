/*
 * A buffered source of bytes that can be peeked.
 *
 * A source that fails simply ends. Ask input_check() afterwards whether that was an I/O error,
 * and input_damage() whether its encoding was cut short or corrupt.
 */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* How many consumed bytes stay in the buffer, to show around a fault. */
enum { INPUT_HISTORY = 48 };

struct input;

struct input_source {
    /* Fills part of `into`. Returns 0 at the end, or after setting `failure` or `damage`. */
    size_t (*pull)(struct input *input, char *into, size_t room);
    void (*close)(struct input *input);
};

struct input {
    const char *name;
    char *data;
    size_t start, end, capacity;
    uint64_t data_offset;
    bool ended;

    const struct input_source *source;
    void *state;
    struct input *inner; /* what a decoder reads from */
    int fd;
    uint64_t file_size; /* 0 unless this is a regular file */

    tracemill_error failure;
    const char *damage;
    bool damage_is_cut;
    bool has_trailing_bytes; /* after whole compressed data */
};

/* Opens a file, or standard input for "-". */
struct input *input_open(const char *path, tracemill_error *error);

/* The same for a descriptor, which it takes over. For -1 it fails with errno. */
struct input *input_adopt(int fd, const char *name, tracemill_error *error);

/* Reads the start of another input, and consumes none of it. NULL if there is no memory. */
struct input *input_preview(struct input *input);

/* Reads from any source. The input owns `inner`, which may be NULL, only if it is returned. */
struct input *input_new(const char *name, const struct input_source *source, void *state,
                        struct input *inner);

/* The `pull` of a source that reads the input's `fd`. */
size_t input_pull_fd(struct input *input, char *into, size_t room);

void input_close(struct input *input);

void input_fill(struct input *input, size_t wanted);

/* The next `wanted` bytes, or fewer at the end. They stay valid until the next peek. */
static inline struct span input_peek(struct input *input, size_t wanted) {
    if (input->end - input->start < wanted)
        input_fill(input, wanted);
    return (struct span){input->data + input->start, MIN(wanted, input->end - input->start)};
}

/* Until bytes are consumed, peeks of up to `most` then leave earlier ones valid. False without
 * memory. */
bool input_hold_still(struct input *input, size_t most);

/* Like input_peek(), but with whatever more is in the buffer already. */
static inline struct span input_at_hand(struct input *input, size_t least) {
    input_peek(input, least);
    return (struct span){input->data + input->start, input->end - input->start};
}

/* Consumes bytes that have been peeked. */
static inline void input_consume(struct input *input, size_t size) {
    input->start += size;
}

static inline uint64_t input_offset(const struct input *input) {
    return input->data_offset + input->start;
}

/* Moves within a plain regular file. False for any other input, and past its end. */
bool input_seek(struct input *input, uint64_t offset);

/* Passes over bytes, by seeking where it can. */
void input_skip(struct input *input, uint64_t size);

/* Reads part of a plain regular file without moving. False for any other input. */
bool input_read_at(const struct input *input, uint64_t offset, void *into, size_t size);

/* Up to INPUT_HISTORY consumed bytes and the next `ahead`, and the offset where they start. */
struct span input_surroundings(struct input *input, size_t ahead, uint64_t *offset);

bool input_check(const struct input *input, tracemill_error *error);

/* Why decoding stopped early, or NULL. */
const char *input_damage(const struct input *input, bool *is_cut);

bool input_has_trailing_bytes(const struct input *input);

/* The input at the bottom of any decoders: its offset measures progress through the file. */
const struct input *input_file(const struct input *input);

/* What messages call a path. */
static inline const char *input_name(const char *path) {
    return strcmp(path, "-") ? path : "standard input";
}
