/* What gives a trace out: each input format is one of these. */
#pragma once

#include "base/warnings.h"
#include "io/lines.h"
#include "model/batch.h"

/* What the consumer can do without. A reader may use these to save time, or ignore them. */
struct read_hints {
    bool counts_only;       /* samples need no stacks */
    bool labels_only;       /* they need no thread, and of a frame only what frame_label() shows */
    bool totals_only;       /* named frames need no address, nor equal stacks one entry */
    bool used_once;         /* a sample's detail need not be interned: see batch_own_detail() */
    struct interval window; /* timed samples outside it are not needed */
    uint64_t window_input; /* the `input_number` whose clock the window is on, or UNKNOWN for all */
};

/* What the user says of the inputs. */
struct read_settings {
    struct symbol_library *symbols; /* may be NULL */
    bool is_format_given;           /* so a text is read as that alone */
    double clock_hz;                /* of a clock whose rate the input does not state, or 0 */
};

enum { DIGEST_WORDS = 16 };

/*
 * Works out what a line says whatever its context, into at most DIGEST_WORDS of 64 bits, and
 * returns how many bytes that took. It may run early and on another thread, and cannot allocate.
 */
typedef size_t line_digester(struct span line, void *digest);

struct reader {
    struct input *input;
    struct input *const *companions; /* further streams of the same capture */
    size_t companion_count;
    const char *folder; /* that holds the input and its other files; NULL for a pipe */
    struct lines lines;
    struct batch *batch;
    struct tables *tables;
    const struct read_hints *hints;
    struct read_settings settings;
    tracemill_error *error;
    struct warnings *warnings;
    void *state; /* `state_size` zeroed bytes, for the format's own use */
    char version[48];
    uint32_t input_number; /* in a file that holds several inputs, the one that the batch is of */
    size_t finding_count;
    size_t foreign_count; /* of those findings, the ones that tell of another format */
    bool paused, done;

    /* For a format that is read line by line. */
    struct text_reader *text;
    struct span line;         /* the current one */
    const void *digest;       /* of that line, if the format has a digester */
    const void *later_digest; /* of one a few lines on, to prefetch for; or NULL */
    struct span rest_of_line; /* a format may hand back its end, which then comes as a line */
    bool passed;              /* see reader_pass() */
};

/* From a line that any log could hold by chance, to one that only this format writes. */
enum score {
    SCORE_NONE,
    SCORE_POSSIBLE,
    SCORE_LIKELY,
    SCORE_CLEAR,   /* a record, if it starts the line */
    SCORE_EVIDENT, /* a record, whatever stands before it, but perhaps part of another format's */
    SCORE_CERTAIN,
};

/* How much of a text is looked at to tell its format and its layout. */
enum { LOOK_AHEAD_BYTES = MIB };

/* A capture has at most one stream in each role, except ROLE_EXTRA. The lowest role leads. */
enum { ROLE_ALONE, ROLE_EXTRA = 31 };

/* Whether two streams are of one capture, by what they hold. */
enum stream_fit { STREAMS_CONFLICT, STREAMS_MAY_FIT, STREAMS_AGREE };

/* For formats whose files are streams of a capture. Only those that share these are joined. */
struct stream_rules {
    unsigned (*role)(struct input *input);

    /* Reads a stream, and fills `facts_size` zeroed bytes with what `compare` needs. */
    size_t facts_size;
    void (*describe)(struct input *input, void *facts);
    /* The first has the lower role. For a conflict, it sets the cause. */
    enum stream_fit (*compare)(const void *first, const void *second, const char **cause);
};

struct reader_format {
    const char *name, *description;
    size_t state_size;

    /* A binary format recognises the first bytes. A text format scores each line: most wins. */
    bool (*recognise)(struct span head);
    enum score (*score)(struct span line);
    const char *const *marks; /* a line that scores SCORE_CLEAR has one of these; ends in NULL */
    const char *ending;       /* of every line that scores more, or NULL */

    /* Or NULL. A folder with a file of this name that it recognises is one input: that file. */
    const char *key_file;
    const char *key_companion;          /* or NULL; a file that such a folder must have too */
    const struct stream_rules *streams; /* NULL if each file stands alone */

    bool (*open)(struct reader *reader); /* may be NULL, like `release` */
    /* Fills the batch, and sets `done` at the end. NULL in a format that is read line by line. */
    bool (*read)(struct reader *reader);
    void (*release)(void *state);

    /*
     * For a format that is read line by line; all but `line` may be NULL. `suspend` closes the open
     * record and leaves the state as a pause needs it. It comes before `end`, and before another
     * format's records, so only formats that have it can share a text.
     */
    line_digester *digest;
    bool (*line)(struct reader *reader, struct span line);
    bool (*suspend)(struct reader *reader);
    bool (*end)(struct reader *reader);
    const struct dialect *dialect; /* for those that share one reader, and one state, of stacks */

    bool has_plain_records; /* nothing tells where in a line one starts */
    bool has_rom;           /* its devices run code from a ROM, which no load tells of */
    bool holds_inputs;    /* it stores other formats' inputs, and their notes say what they were */
    bool restarts_tables; /* itself; otherwise they may restart between any two batches */
};

/* Dumps and stored traces can say who holds a lock. No other binary format does. */
static inline bool format_may_name_holders(const struct reader_format *format) {
    return !format->recognise || format->holds_inputs;
}

/* Adds a finding with a formatted message. */
void reader_report(struct reader *reader, struct finding finding, const char *format, ...)
    PRINTF_LIKE(3);

/* Tells the user of a doubt that is no fault. A later remark on a topic replaces an earlier one. */
void reader_remark(struct reader *reader, const char *topic, const char *format, ...)
    PRINTF_LIKE(3);

/* Reports a thread or a request that has no stack. The thread may be NULL. */
void reader_miss_sample(struct reader *reader, uint64_t line, const struct thread *thread,
                        const char *cause);

static inline struct finding at_offset(enum finding_kind kind, uint64_t offset) {
    return (struct finding){.kind = kind, .unit = PLACE_OFFSET, .place = offset};
}

static inline struct finding at_line(enum finding_kind kind, uint64_t line) {
    return (struct finding){.kind = kind, .unit = PLACE_LINE, .place = line};
}

/* For a record on the current line that does not parse: truncated if the file ends there. */
static inline struct finding at_bad_line(const struct reader *reader) {
    return at_line(reader->lines.unterminated ? FINDING_TRUNCATED : FINDING_CORRUPT,
                   reader->lines.number);
}

/* Refuses the input at the current place, for exceeding a limit. */
bool reader_refuse(struct reader *reader, const char *what, uint64_t limit);

/*
 * A format that is read line by line calls this between records, when its state points into
 * neither the batch nor the tables. If it is true the batch is due: return at once, and the same
 * line will come again.
 */
static inline bool reader_pause(struct reader *reader) {
    reader->paused = batch_is_full(reader->batch) || tables_are_full(reader->tables);
    return reader->paused;
}

/* Such a format calls this for a line that is none of its own, so that it is accounted for. */
static inline bool reader_pass(struct reader *reader) {
    return reader->passed = true;
}
