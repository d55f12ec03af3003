#include "readers/text/digest_queue.h"

#include "base/worker.h"

enum {
    SLICE_BYTES = 64 * KIB,
    SLICES = 32,
    NOTE_WORDS = 3 * SLICE_BYTES / sizeof(uint64_t),
    NOTE_WORDS_AHEAD = 128,
    LINES_AHEAD = 8,
};

/* One line. Its digest follows it. */
struct note {
    uint16_t size, whole_size, digest_words, unused;
};

struct slice {
    struct span text; /* whole lines */
    size_t used;
    bool is_ready;              /* guarded by the lock. Until then, it is its taker's */
    uint64_t notes[NOTE_WORDS]; /* of its first lines, as far as they are plain and fit */
};

struct digest_queue {
    struct lines *lines;
    line_digester *digester;

    /* The reader's. */
    const uint64_t *next_note, *later_note, *last_note;
    uint64_t slice_end; /* an offset in the input */
    size_t next_slice;
    bool is_threaded;
    pthread_t thread;

    /* Guarded by `lock`, though the reader, which alone changes the count, may look at that. */
    size_t slice_count, taken;
    bool is_stopping;
    pthread_mutex_t lock;
    pthread_cond_t changed;

    struct slice slices[SLICES];
};

static void digest_slice(struct slice *slice, line_digester *digester) {
    struct span text = span_first(slice->text, lines_plain_length(slice->text));
    size_t used = 0;
    for (struct span whole; used + 1 + DIGEST_WORDS + NOTE_WORDS_AHEAD <= NOTE_WORDS &&
                            span_split(text, "\n", &whole, &text) && whole.size < UINT16_MAX;) {
        struct span line = lines_trim_end(whole);
        size_t words = (digester(line, &slice->notes[used + 1]) + 7) / sizeof(uint64_t);
        struct note note = {(uint16_t)line.size, (uint16_t)whole.size, (uint16_t)words, 0};
        memcpy(&slice->notes[used], &note, sizeof note);
        used += 1 + words;
    }
    slice->used = used;
}

/* With the lock held: does the next slice, or if there is none, waits for a change. */
static void work_or_wait(struct digest_queue *queue) {
    if (queue->taken == queue->slice_count) {
        pthread_cond_wait(&queue->changed, &queue->lock);
        return;
    }
    struct slice *slice = &queue->slices[queue->taken++];
    pthread_mutex_unlock(&queue->lock);
    digest_slice(slice, queue->digester);
    pthread_mutex_lock(&queue->lock);
    slice->is_ready = true;
    pthread_cond_broadcast(&queue->changed);
}

static void *work(void *context) {
    struct digest_queue *queue = context;
    pthread_mutex_lock(&queue->lock);
    while (!queue->is_stopping)
        work_or_wait(queue);
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

struct digest_queue *digest_queue_open(struct lines *lines, line_digester *digester) {
    struct digest_queue *queue = memory_new(1, sizeof *queue);
    if (!queue)
        return NULL;
    queue->lines = lines;
    queue->digester = digester;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    queue->is_threaded = worker_start(&queue->thread, work, queue);
    return queue;
}

/* The buffer may move now, since all slices have been read. Each is offered as soon as it is in. */
static void open_window(struct digest_queue *queue) {
    struct input *input = queue->lines->input;
    bool holds_still = input_hold_still(input, (size_t)SLICES * SLICE_BYTES);
    pthread_mutex_lock(&queue->lock);
    queue->next_slice = queue->slice_count = queue->taken = 0;
    pthread_mutex_unlock(&queue->lock);
    queue->slice_end = input_offset(input) + SLICE_BYTES;
    for (size_t start = 0; holds_still && queue->slice_count < SLICES;) {
        struct span next = span_after(input_peek(input, start + SLICE_BYTES), start);
        struct span lines;
        if (!span_split_last(next, "\n", &lines, NULL))
            break;
        struct slice *slice = &queue->slices[queue->slice_count];
        slice->text = span_first(next, lines.size + 1);
        slice->is_ready = false;
        start += slice->text.size;
        pthread_mutex_lock(&queue->lock);
        queue->slice_count++;
        pthread_cond_broadcast(&queue->changed);
        pthread_mutex_unlock(&queue->lock);
    }
}

static void advance_later_note(struct digest_queue *queue) {
    struct note note;
    if (queue->later_note == queue->last_note)
        return;
    memcpy(&note, queue->later_note, sizeof note);
    queue->later_note += 1 + note.digest_words;
}

static void enter_slice(struct digest_queue *queue) {
    if (queue->next_slice == queue->slice_count)
        open_window(queue);
    if (!queue->slice_count) /* a long line, or the last: lines_next() takes it */
        return;
    struct slice *slice = &queue->slices[queue->next_slice++];
    pthread_mutex_lock(&queue->lock);
    while (!slice->is_ready)
        work_or_wait(queue);
    pthread_mutex_unlock(&queue->lock);
    queue->next_note = queue->later_note = slice->notes;
    queue->last_note = slice->notes + slice->used;
    for (size_t line = 0; line < LINES_AHEAD; line++)
        advance_later_note(queue);
    queue->slice_end = input_offset(queue->lines->input) + slice->text.size;
}

struct span digest_queue_next(struct digest_queue *queue, struct reader *reader) {
    struct input *input = queue->lines->input;
    if (input_offset(input) >= queue->slice_end)
        enter_slice(queue);
    if (queue->next_note == queue->last_note)
        return span_of("");
    struct note note;
    memcpy(&note, queue->next_note, sizeof note);
    struct span line = {input->data + input->start, note.size};
    reader->digest = queue->next_note + 1;
    reader->later_digest = queue->later_note < queue->last_note ? queue->later_note + 1 : NULL;
    advance_later_note(queue);
    queue->next_note += 1 + note.digest_words;
    __builtin_prefetch(queue->next_note + NOTE_WORDS_AHEAD); /* the other core wrote them */
    lines_pass_plain(queue->lines, note.whole_size);
    return line;
}

void digest_queue_close(struct digest_queue *queue) {
    if (!queue)
        return;
    pthread_mutex_lock(&queue->lock);
    queue->is_stopping = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    if (queue->is_threaded)
        pthread_join(queue->thread, NULL);
    pthread_mutex_destroy(&queue->lock);
    pthread_cond_destroy(&queue->changed);
    free(queue);
}
