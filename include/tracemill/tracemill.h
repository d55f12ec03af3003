/*
 * libtracemill: open a trace, name and filter it, and then pull its events, add it up or write it
 * out. Or write a trace of your own.
 *
 * The library never prints and never exits, and reaches the network only if it is told to. Text
 * from a trace is UTF-8; what a trace does not say is NULL or TRACEMILL_UNKNOWN. Later releases may
 * add enumerators, and members at the end of the structs that the library hands out by pointer.
 *
 * Threads: a handle belongs to one thread at a time. Traces in different threads may share one
 * tracemill_symbols, as long as nothing is added to it meanwhile. After an error a handle can only
 * be closed; no other handle is affected.
 */
#ifndef TRACEMILL_TRACEMILL_H
#define TRACEMILL_TRACEMILL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRACEMILL_API __attribute__((visibility("default")))
#define TRACEMILL_VERSION "1.2.0"
#define TRACEMILL_UNKNOWN UINT64_MAX

/* The version of the library in use, which may be later than TRACEMILL_VERSION. */
TRACEMILL_API const char *tracemill_version(void);

typedef enum tracemill_status {
    TRACEMILL_OK,
    TRACEMILL_IO,
    TRACEMILL_NO_MEMORY,
    TRACEMILL_USAGE,
    TRACEMILL_FOREIGN,     /* not a format that tracemill reads */
    TRACEMILL_UNSUPPORTED, /* a known format, in an unknown version */
    TRACEMILL_LIMIT
} tracemill_status;

/* Owned by the caller, and filled in by a call that fails. */
typedef struct tracemill_error {
    tracemill_status status;
    int system_errno; /* 0 unless a system call failed */
    char message[1024];
} tracemill_error;

typedef enum tracemill_event_type {
    TRACEMILL_SAMPLE,
    TRACEMILL_LOAD,
    TRACEMILL_UNLOAD,
    TRACEMILL_ENTRY,
    TRACEMILL_EXIT,
    TRACEMILL_MARK,
    TRACEMILL_STEP,
    TRACEMILL_SIGNAL,
    TRACEMILL_COUNTER, /* one value; its text, or its thread, is what that is about */
    TRACEMILL_FORK,    /* the process `pid` starts, with a copy of its parent's mappings */
    TRACEMILL_EXEC     /* the process `pid` loses all its mappings */
} tracemill_event_type;

typedef enum tracemill_state {
    TRACEMILL_STATE_UNKNOWN,
    TRACEMILL_RUNNING,
    TRACEMILL_WAITING
} tracemill_state;

typedef enum tracemill_wait_kind {
    TRACEMILL_WAIT_UNKNOWN,
    TRACEMILL_WAIT_LOCK,
    TRACEMILL_WAIT_CONDITION,
    TRACEMILL_WAIT_SLEEP,
    TRACEMILL_WAIT_POLL,
    TRACEMILL_WAIT_READ,
    TRACEMILL_WAIT_WRITE,
    TRACEMILL_WAIT_DISK,
    TRACEMILL_WAIT_CHILD,
    TRACEMILL_WAIT_OTHER
} tracemill_wait_kind;

/* Something measured: a sample's cycles or bytes, or a counter's reading. */
typedef struct tracemill_measurement {
    const char *name, *unit;
    int64_t value;
} tracemill_measurement;

typedef struct tracemill_event {
    tracemill_event_type type;
    uint64_t count; /* it happened this many times, period_ns apart */
    uint64_t time_ns, period_ns;
    uint64_t cpu, pid, tid;
    const char *process, *thread;
    size_t frame_count;
    bool doubtful;    /* a loss earlier in the trace may have made the address wrong */
    const char *text; /* a load's path, a step's instruction, a signal's name, an exit's value */
    uint64_t address, size; /* of a load or an unload; a sample's address is its link register */
    uint64_t depth;         /* of an entry or an exit */
    /* An entry's arguments, or the registers that a step changed as name, value, name, value. */
    const char *const *values;
    size_t value_count;

    tracemill_state state; /* of a sample's thread, or that a mark's thread enters */
    bool partial;          /* some of the sample's frames are lacking */
    const char *build_id;  /* of a load or an unload, in hex */
    uint64_t offset;       /* in the file, of what was loaded at `address` */
    uint64_t parent_pid;   /* of a fork */
    const tracemill_measurement *measurements; /* the same for each of the `count` */
    size_t measurement_count;
    const char *const *labels; /* key, value, key, value */
    size_t label_count;
    size_t input; /* from 0: a merged trace gives its inputs in turn, each on its own clock */

    const uint8_t *code; /* the 16 bytes at a sample's address, in ITT 1.10 */
    uint64_t checksum;   /* that came with those */
    bool crashed;        /* the sample's thread took the fatal signal */

    bool queued;              /* the sample's thread is TRACEMILL_RUNNING, but has no processor */
    tracemill_wait_kind wait; /* what it waits for, which makes its state TRACEMILL_WAITING */
    const char *wait_object;  /* such as "mutex 0x4040a0" or "/var/db/log" */
    uint64_t holder;          /* the tid of the thread that holds that */
} tracemill_event;

typedef struct tracemill_frame {
    uint64_t address, line;
    const char *function, *module, *file;

    const char *module_path, *build_id;
    uint64_t offset; /* from the start of the module's image, in a frame that has no address */
    bool inlined;    /* into the next frame, whose address it shares */

    bool guessed;             /* from the link register */
    bool stray;               /* no code was at its address, so it is no true caller */
    uint64_t function_offset; /* from the start of the symbol, in what tracemill_resolve() gives */
} tracemill_frame;

/* Something missing from a trace, or damaged in it. Reading goes on with what is left. */
typedef struct tracemill_finding {
    const char *kind;      /* "gap", "truncated", "corrupt" and so on */
    uint64_t offset, line; /* its place: one of the two is known */
    uint64_t missing;      /* samples known to be lost */
    const char *message;

    uint64_t time_ns, duration_ns, pid, tid;
    size_t input;
} tracemill_finding;

/* A piece of a stream that is kept but not decoded, or a whole note such as "name" or "ended". */
typedef struct tracemill_attachment {
    const char *name;
    const void *bytes;
    size_t size, input;
    bool is_note; /* which replaces any earlier one of its name; a piece continues that */
} tracemill_attachment;

typedef struct tracemill_trace tracemill_trace;
typedef struct tracemill_table tracemill_table;
typedef struct tracemill_symbols tracemill_symbols;
typedef struct tracemill_writer tracemill_writer;

/* Hears of trouble that stops nothing, such as a symbol file of the wrong build. */
typedef void tracemill_warning_handler(const char *message, void *context);

/* Reading. Symbols, which may be NULL, name a trace's addresses and must outlive it. */

/* A trace with no input yet. It is opened when it is first read. */
TRACEMILL_API tracemill_trace *tracemill_new(tracemill_symbols *symbols, tracemill_error *error);

/*
 * Adds a file, a folder, a zip or tar file, or standard input for "-". Streams of one capture are
 * joined if they fit, and lie in one folder or are each added.
 */
TRACEMILL_API bool tracemill_add_input(tracemill_trace *trace, const char *path,
                                       tracemill_error *error);

/*
 * Sets an option of the command line, by its name there. These take a value: "from", "clock",
 * "value", "thread", "cpu", "since", "until", "function", "exclude", "idle" and "busy". These take
 * NULL: "crashed", "no-idle", "threads", "guess-callers" and "findings"; and "offsets", with which
 * a table has unnamed code by ranges of addresses, and not by modules.
 */
TRACEMILL_API bool tracemill_set(tracemill_trace *trace, const char *option, const char *value,
                                 tracemill_error *error);

/* A trace of one input, opened at once. With a NULL format, the content decides. */
TRACEMILL_API tracemill_trace *tracemill_open(const char *path, const char *format,
                                              tracemill_symbols *symbols, tracemill_error *error);

/* Calls the handler for each finding, in input order, as reading comes near it. */
TRACEMILL_API void tracemill_on_finding(tracemill_trace *trace,
                                        void (*handler)(const tracemill_finding *, void *context),
                                        void *context);

/* Calls the handler for each warning, as reading goes on. */
TRACEMILL_API void tracemill_on_warning(tracemill_trace *trace, tracemill_warning_handler *handler,
                                        void *context);

/* Calls the handler for each attachment and note. */
TRACEMILL_API void tracemill_on_attachment(tracemill_trace *trace,
                                           void (*handler)(const tracemill_attachment *,
                                                           void *context),
                                           void *context);

/* Reads a trace that has not been read yet, for its handlers alone. That is much faster. */
TRACEMILL_API bool tracemill_scan(tracemill_trace *trace, tracemill_error *error);

/* The next event, valid until the next call. NULL at the end, with the status TRACEMILL_OK. */
TRACEMILL_API const tracemill_event *tracemill_next(tracemill_trace *trace, tracemill_error *error);

/* A frame of the current event, from 0 for the innermost, or NULL. It lasts as the event does. */
TRACEMILL_API const tracemill_frame *tracemill_frame_at(tracemill_trace *trace, size_t index);

/* Writes a trace that has not been read yet. With a NULL format, the extension decides. */
TRACEMILL_API bool tracemill_write(tracemill_trace *trace, const char *path, const char *format,
                                   tracemill_error *error);

TRACEMILL_API void tracemill_close(tracemill_trace *trace);

/* Totals, as `tracemill report` has them. Functions, stacks and rows are numbered from 1. */

typedef struct tracemill_totals {
    const char *unit, *value; /* of all weights: "samples", "nanoseconds", or those of a value */
    uint64_t total, samples, missing;
    size_t function_count, stack_count, row_count;
} tracemill_totals;

typedef struct tracemill_function {
    const char *name, *module, *file;
    const char *label, *short_label; /* each differs from all others', and serves as a filter */
    uint64_t self, total;            /* recursion counts once towards the total */
    uint64_t calls;
} tracemill_function;

typedef struct tracemill_stack {
    size_t function, caller; /* its innermost function, and the stack of the rest or 0 */
    uint64_t self, total;
} tracemill_stack;

/* Some of a stack's own weight. */
typedef struct tracemill_row {
    size_t stack, input;
    uint64_t weight, pid, tid;
    const char *process, *thread;
    bool idle;
} tracemill_row;

/* Adds up a trace that has not been read yet. The table may outlive it. */
TRACEMILL_API tracemill_table *tracemill_table_read(tracemill_trace *trace, tracemill_error *error);

/* Each result is valid until that function is called again, and NULL for no such number. */
TRACEMILL_API const tracemill_totals *tracemill_table_totals(tracemill_table *table);
TRACEMILL_API const tracemill_function *tracemill_table_function(tracemill_table *table,
                                                                 size_t number);
TRACEMILL_API const tracemill_stack *tracemill_table_stack(tracemill_table *table, size_t number);
TRACEMILL_API const tracemill_row *tracemill_table_row(tracemill_table *table, size_t number);

TRACEMILL_API void tracemill_table_free(tracemill_table *table);

/* Naming. */

TRACEMILL_API tracemill_symbols *tracemill_symbols_new(tracemill_error *error);

/* Adds a file, whose code starts at `address` or TRACEMILL_UNKNOWN; or a folder or archive. */
TRACEMILL_API bool tracemill_symbols_add(tracemill_symbols *symbols, const char *path,
                                         uint64_t address, tracemill_error *error);

/* Adds firmware whose image starts at `base`. Code that it copies to RAM stays where it is. */
TRACEMILL_API bool tracemill_symbols_add_image(tracemill_symbols *symbols, const char *path,
                                               uint64_t base, tracemill_error *error);

/* Lets builds that no file matches be fetched from the servers in $DEBUGINFOD_URLS. */
TRACEMILL_API bool tracemill_symbols_use_debuginfod(tracemill_symbols *symbols,
                                                    tracemill_error *error);

/* Calls the handler for each warning of adding and of tracemill_resolve(). */
TRACEMILL_API void tracemill_symbols_on_warning(tracemill_symbols *symbols,
                                                tracemill_warning_handler *handler, void *context);

/* What is at an address, valid until the next call. Its function is NULL if none is known. */
TRACEMILL_API const tracemill_frame *tracemill_resolve(tracemill_symbols *symbols, uint64_t address,
                                                       tracemill_error *error);

/* Its frames, from 0 for the innermost inlined call to that very frame, and then NULL. */
TRACEMILL_API const tracemill_frame *tracemill_resolved_at(tracemill_symbols *symbols,
                                                           size_t index);

/* The same as tracemill_resolve(), but faster, with no source line and no inlined calls. */
TRACEMILL_API const tracemill_frame *
tracemill_resolve_symbol(tracemill_symbols *symbols, uint64_t address, tracemill_error *error);

TRACEMILL_API void tracemill_symbols_free(tracemill_symbols *symbols);

/* Writing. */

/* Starts a trace of your own. With a NULL format, the extension decides. */
TRACEMILL_API tracemill_writer *tracemill_writer_open(const char *path, const char *format,
                                                      tracemill_error *error);

/*
 * Begins an event: fill in what you know of it, and of each of its frames from the innermost, and
 * then add it. Both come with all else unknown, and a frame lasts until the next is asked for.
 * Texts are copied when the event is added. A frame with only an address gets its module from the
 * loads before it.
 */
TRACEMILL_API tracemill_event *tracemill_writer_event(tracemill_writer *writer,
                                                      tracemill_event_type type);
TRACEMILL_API tracemill_frame *tracemill_writer_frame(tracemill_writer *writer);
TRACEMILL_API bool tracemill_writer_add(tracemill_writer *writer, tracemill_error *error);

/* Says that samples were lost. The time may be TRACEMILL_UNKNOWN. */
TRACEMILL_API bool tracemill_writer_gap(tracemill_writer *writer, uint64_t time_ns,
                                        uint64_t duration_ns, uint64_t missing,
                                        tracemill_error *error);

/* For .tmill: makes the file appear, with all so far safe in it if this program dies. */
TRACEMILL_API bool tracemill_writer_checkpoint(tracemill_writer *writer, tracemill_error *error);

TRACEMILL_API bool tracemill_writer_finish(tracemill_writer *writer, tracemill_error *error);

/* A trace that was not finished leaves no file, unless a checkpoint made one. */
TRACEMILL_API void tracemill_writer_close(tracemill_writer *writer);

#ifdef __cplusplus
}
#endif

#endif
