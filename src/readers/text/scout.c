#include "readers/text/scout.h"

#include "base/worker.h"

enum {
    SLICE_BYTES = 64 * KIB,
    SLICES = 32,
    NOTE_WORDS = 3 * SLICE_BYTES / sizeof(uint64_t),
    NOTE_WORDS_AHEAD = 64,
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

struct scout {
    struct lines *lines;
    line_digester *digester;

    /* The reader's. */
    const uint64_t *next_note, *last_note;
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
static void work_or_wait(struct scout *scout) {
    if (scout->taken == scout->slice_count) {
        pthread_cond_wait(&scout->changed, &scout->lock);
        return;
    }
    struct slice *slice = &scout->slices[scout->taken++];
    pthread_mutex_unlock(&scout->lock);
    digest_slice(slice, scout->digester);
    pthread_mutex_lock(&scout->lock);
    slice->is_ready = true;
    pthread_cond_broadcast(&scout->changed);
}

static void *work(void *context) {
    struct scout *scout = context;
    pthread_mutex_lock(&scout->lock);
    while (!scout->is_stopping)
        work_or_wait(scout);
    pthread_mutex_unlock(&scout->lock);
    return NULL;
}

struct scout *scout_open(struct lines *lines, line_digester *digester) {
    struct scout *scout = memory_new(1, sizeof *scout);
    if (!scout)
        return NULL;
    scout->lines = lines;
    scout->digester = digester;
    pthread_mutex_init(&scout->lock, NULL);
    pthread_cond_init(&scout->changed, NULL);
    scout->is_threaded = worker_start(&scout->thread, work, scout);
    return scout;
}

/* The buffer may move now, since all slices have been read. Each is offered as soon as it is in. */
static void open_window(struct scout *scout) {
    struct input *input = scout->lines->input;
    bool holds_still = input_hold_still(input, (size_t)SLICES * SLICE_BYTES);
    pthread_mutex_lock(&scout->lock);
    scout->next_slice = scout->slice_count = scout->taken = 0;
    pthread_mutex_unlock(&scout->lock);
    scout->slice_end = input_offset(input) + SLICE_BYTES;
    for (size_t start = 0; holds_still && scout->slice_count < SLICES;) {
        struct span next = span_after(input_peek(input, start + SLICE_BYTES), start);
        struct span lines;
        if (!span_split_last(next, "\n", &lines, NULL))
            break;
        struct slice *slice = &scout->slices[scout->slice_count];
        slice->text = span_first(next, lines.size + 1);
        slice->is_ready = false;
        start += slice->text.size;
        pthread_mutex_lock(&scout->lock);
        scout->slice_count++;
        pthread_cond_broadcast(&scout->changed);
        pthread_mutex_unlock(&scout->lock);
    }
}

static void enter_slice(struct scout *scout) {
    if (scout->next_slice == scout->slice_count)
        open_window(scout);
    if (!scout->slice_count) /* a long line, or the last: lines_next() takes it */
        return;
    struct slice *slice = &scout->slices[scout->next_slice++];
    pthread_mutex_lock(&scout->lock);
    while (!slice->is_ready)
        work_or_wait(scout);
    pthread_mutex_unlock(&scout->lock);
    scout->next_note = slice->notes;
    scout->last_note = slice->notes + slice->used;
    scout->slice_end = input_offset(scout->lines->input) + slice->text.size;
}

struct span scout_next(struct scout *scout, const void **digest) {
    struct input *input = scout->lines->input;
    if (input_offset(input) >= scout->slice_end)
        enter_slice(scout);
    if (scout->next_note == scout->last_note)
        return span_of("");
    struct note note;
    memcpy(&note, scout->next_note, sizeof note);
    struct span line = {input->data + input->start, note.size};
    *digest = scout->next_note + 1;
    scout->next_note += 1 + note.digest_words;
    __builtin_prefetch(scout->next_note + NOTE_WORDS_AHEAD); /* the other core wrote them */
    lines_pass_plain(scout->lines, note.whole_size);
    return line;
}

void scout_close(struct scout *scout) {
    if (!scout)
        return;
    pthread_mutex_lock(&scout->lock);
    scout->is_stopping = true;
    pthread_cond_broadcast(&scout->changed);
    pthread_mutex_unlock(&scout->lock);
    if (scout->is_threaded)
        pthread_join(scout->thread, NULL);
    pthread_mutex_destroy(&scout->lock);
    pthread_cond_destroy(&scout->changed);
    free(scout);
}
