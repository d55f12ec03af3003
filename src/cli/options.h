/* The command line: one table of options, which both the parser and --help are made from. */
#pragma once

#include "analysis/stack_matcher.h"
#include "base/error.h"

/* The groups of options that a command takes. */
enum option_group {
    OPTIONS_INPUT = 1 << 0,
    OPTIONS_SYMBOLS = 1 << 1,
    OPTIONS_FILTER = 1 << 2,
    OPTIONS_OUTPUT = 1 << 3,
    OPTIONS_TO = 1 << 4,
    OPTIONS_JSON = 1 << 5,
    OPTIONS_FINDINGS = 1 << 6,
    OPTIONS_VERBOSE = 1 << 7,
    OPTIONS_TABLES = 1 << 8,
    OPTIONS_REPORT = 1 << 9,
    OPTIONS_DIFF = 1 << 10,
    OPTIONS_RESOLVE = 1 << 11,
    OPTIONS_RECORD = 1 << 12,
    OPTIONS_VALUE = 1 << 13,
    OPTIONS_EXTRACT = 1 << 14,
    OPTIONS_EACH = 1 << 15,
    OPTIONS_VALIDATE = 1 << 16,
    OPTIONS_LIVE = 1 << 17, /* of the commands that run a program */
    OPTIONS_INJECT = 1 << 18,
};

/* A number that was not given is UNKNOWN. Fractions are in billionths. */
struct options {
    word_list operands, symbols, breaks, pids, gdb_commands;
    word_list for_library; /* name, value, name, value: see tracemill_set() */
    const char *output, *to, *show, *gdb, *remote, *exe, *function, *input, *engine, *callers;
    const char *at, *register_name, *until, *site, *model, *check, *keep, *variable, *replay;
    bool help, json, verbose, full_names, ignore_values, lines, debuginfod, each;
    bool no_children, pc_only, annotate, arguments, resume, unconfined, golden;
    uint64_t top, depth, threshold, slower, rate, duration_ns, count, steps, max_loss;
    uint64_t bit, runs, seed, jobs, timeout_ns;
};

struct session;

struct command {
    const char *name, *operands, *summary;
    const char *details, *example;
    unsigned groups;
    size_t fewest_operands, most_operands;
    /* Returns the exit status. With EXIT_NOT_DONE, the session's error says why. */
    int (*run)(struct session *session);
};

bool options_parse(struct options *options, const struct command *command, int argc, char **argv,
                   tracemill_error *error);
void options_add_help(struct buffer *out, const struct command *command);
void options_free(struct options *options);
