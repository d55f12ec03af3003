/* What every command needs: its options, its symbols, its output, and what to tell the user. */
#pragma once

#include "api/handles.h"
#include "cli/options.h"

enum { EXIT_DONE, EXIT_DONE_BUT, EXIT_NOT_DONE };

struct sample_tally {
    uint64_t samples, doubtful, partial, other_events, remarks;
};

struct session {
    struct options options;
    struct memory_account account;
    tracemill_error error;
    const char *advice; /* goes after the error: the library knows no flags */
    struct warnings warnings;
    tracemill_symbols *symbols; /* NULL if none were asked for */
    struct output output;

    /* Of the trace being read. */
    tracemill_trace *trace;
    const struct listed_input *only_input; /* in a process of --each; it replaces the operands */
    const char *input;                     /* what messages call them all */
    struct buffer lone_name;               /* holds that, if there is one input */
    size_t input_count;
    struct sample_tally tally;      /* its events are counted only if `keeps_findings_quiet` */
    struct buffer remarks;          /* as lines, if `keeps_remarks` */
    struct finding_totals findings; /* those that pass the filter */
    uint64_t damage_count;          /* whether they do or not */
    bool has_rom;
    bool keeps_findings_quiet; /* the command prints them itself */
    bool keeps_remarks;
    struct buffer notes;
    bool lost_bytes; /* in any trace so far */

    uint64_t started_ns, progress_ns;
    bool shows_progress;
};

extern const struct command convert_command, validate_command, info_command, dump_command,
    resolve_command, report_command, diff_command, record_command, inject_command, extract_command;

/* Prints a line on standard error, safe for a terminal. */
void say(const char *format, ...) PRINTF_LIKE(1);

/* The same, for a line that the next one replaces. */
void say_progress(const char *format, ...) PRINTF_LIKE(1);
void say_progress_ended(void);
bool session_progress_is_due(struct session *session);

/* Makes a copy of the session, in a process of its own, about one input. */
void session_narrow(struct session *session, const struct listed_input *input);

/* Loads the symbols, and opens the output: the -o file, or else standard output. */
bool session_start(struct session *session);

/* In place of any earlier output. */
bool session_open_output(struct session *session, const char *path);

/* Refuses to pour binary data into a terminal. */
bool session_allow_binary(struct session *session);

/* A trace with the options of the command line, and no input yet. */
tracemill_trace *session_new_trace(struct session *session);

/* Makes the session's trace of files and folders. It is opened when it is first read. */
bool session_open_trace(struct session *session, const char *const *operands, size_t count);

/* The same for an input of a list, which must outlive the trace. */
bool session_open_input(struct session *session, const struct listed_input *input);

bool session_open_operands(struct session *session);

/* Lists the inputs among files, as a trace of them all would. */
bool session_list_inputs(struct session *session, const struct file_list *files,
                         struct input_list *list);

/* Its next batch, or NULL. */
const struct batch *session_read(struct session *session);

/* Tells of the trace's losses and of how naming went, and closes it. False if reading failed. */
bool session_close_trace(struct session *session);

/* Reads the trace of all the operands into the output. Returns the exit status. */
int session_export(struct session *session, const struct sink_format *format);

/* Commits the output. Returns the exit status: `status`, unless something was lost or fails. */
int session_finish(struct session *session, int status);

void say_warning(const char *message, void *context);
void say_warnings(struct warnings *warnings);

void session_free(struct session *session);
