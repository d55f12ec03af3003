#include "cli/options.h"

#include <getopt.h>

#include "exporters/formats.h"
#include "readers/formats.h"

enum value_kind {
    VALUE_NONE,
    VALUE_TEXT,
    VALUE_LIST,
    VALUE_COUNT,
    VALUE_NUMBER,
    VALUE_FRACTION,
    VALUE_SECONDS,
    VALUE_FOR_LIBRARY
};

struct option_row {
    const char *name, *value_name, *help;
    size_t member;
    unsigned group;
    enum value_kind kind;
    char letter;
};

#define OPTION(group, letter, name, kind, value_name, member, help)                                \
    { name, value_name, help, offsetof(struct options, member), group, kind, letter }

#define LIBRARY_OPTION(group, name, value_name, help)                                              \
    OPTION(group, 0, name, VALUE_FOR_LIBRARY, value_name, for_library, help)

static const struct option_row rows[] = {
    OPTION(OPTIONS_OUTPUT, 'o', "output", VALUE_TEXT, "FILE", output,
           "where to write; - is standard output"),
    OPTION(OPTIONS_DIFF, 'o', "output", VALUE_TEXT, "FILE.html", output,
           "also write a page, coloured by change"),
    OPTION(OPTIONS_TO, 0, "to", VALUE_TEXT, "FORMAT", to,
           "the output's format, if its extension does not say"),
    OPTION(OPTIONS_JSON, 0, "json", VALUE_NONE, NULL, json, "print JSON"),
    LIBRARY_OPTION(OPTIONS_FINDINGS, "findings", NULL, "list gaps and faults among the events"),
    OPTION(OPTIONS_VERBOSE, 'v', "verbose", VALUE_NONE, NULL, verbose,
           "show the bytes around each fault"),
    OPTION(OPTIONS_EACH, 0, "each", VALUE_NONE, NULL, each,
           "work file by file, and end with a table"),
    OPTION(OPTIONS_VALIDATE, 0, "max-loss", VALUE_FRACTION, "PERCENT", max_loss,
           "let gaps up to this share of the samples pass"),
    OPTION(OPTIONS_TABLES, 'n', "top", VALUE_COUNT, "N", top,
           "list at most N rows of each table; 0 lists all"),
    OPTION(OPTIONS_TABLES, 0, "full-names", VALUE_NONE, NULL, full_names,
           "do not shorten names, or fold frames"),
    OPTION(OPTIONS_REPORT, 0, "show", VALUE_TEXT, "SECTIONS", show,
           "only these sections, with commas between them"),
    OPTION(OPTIONS_REPORT, 0, "depth", VALUE_COUNT, "N", depth,
           "levels of the call tree; 0 shows all"),
    OPTION(OPTIONS_REPORT, 0, "callers", VALUE_TEXT, "NAME", callers,
           "this function's callers and callees"),
    LIBRARY_OPTION(OPTIONS_VALUE, "value", "NAME",
                   "what to add up: a value, samples, time, cpu, steps"),
    OPTION(OPTIONS_EXTRACT, 0, "input", VALUE_TEXT, "N|NAME", input,
           "which of a merged trace's inputs, from 1"),
    OPTION(OPTIONS_DIFF, 0, "threshold", VALUE_FRACTION, "POINTS", threshold,
           "fail only if a share grew by this many points"),
    OPTION(OPTIONS_DIFF, 0, "slower", VALUE_FRACTION, "PERCENT", slower,
           "fail only if time grew by this share of the whole"),
    OPTION(OPTIONS_DIFF, 0, "ignore-values", VALUE_NONE, NULL, ignore_values,
           "compare no arguments, results or registers"),
    OPTION(OPTIONS_RESOLVE, 0, "lines", VALUE_NONE, NULL, lines,
           "add source lines and inlined calls, from DWARF"),
    OPTION(OPTIONS_RESOLVE, 0, "annotate", VALUE_NONE, NULL, annotate,
           "copy a text, and add a name after each address"),
    OPTION(OPTIONS_INJECT, 0, "runs", VALUE_COUNT, "N", runs,
           "how many (default 100, or 1 with --at)"),
    OPTION(OPTIONS_INJECT, 0, "seed", VALUE_NUMBER, "N", seed, "fixes the random choices"),
    OPTION(OPTIONS_INJECT, 'j', "jobs", VALUE_COUNT, "N", jobs, "runs at once (default 1)"),
    OPTION(OPTIONS_INJECT, 0, "site", VALUE_TEXT, "SITE", site,
           "register (the default), result, address or memory"),
    OPTION(OPTIONS_INJECT, 0, "variable", VALUE_TEXT, "NAME", variable,
           "only in the memory of this variable"),
    OPTION(OPTIONS_INJECT, 0, "model", VALUE_TEXT, "MODEL", model,
           "bit, two-bits, random, zero, low16 or low8"),
    OPTION(OPTIONS_INJECT, 0, "function", VALUE_TEXT, "NAME", function,
           "only while this function is on the stack"),
    OPTION(OPTIONS_INJECT, 0, "check", VALUE_TEXT, "COMMAND", check,
           "reads a run's output; status 0 means right"),
    OPTION(OPTIONS_INJECT, 0, "timeout", VALUE_SECONDS, "SECONDS", timeout_ns,
           "for a hang (default 5 times the golden run)"),
    OPTION(OPTIONS_INJECT, 0, "keep", VALUE_TEXT, "FOLDER", keep,
           "save the output of runs that were not masked"),
    OPTION(OPTIONS_INJECT, 0, "resume", VALUE_NONE, NULL, resume,
           "go on with the table that -o names, up to --runs"),
    OPTION(OPTIONS_LIVE, 0, "unconfined", VALUE_NONE, NULL, unconfined,
           "let a run with a fault change your files"),
    OPTION(OPTIONS_LIVE, 0, "replay", VALUE_TEXT, "TABLE:RUN", replay,
           "put in the fault of that run again"),
    OPTION(OPTIONS_RECORD, 0, "golden", VALUE_NONE, NULL, golden,
           "with --replay: go to its moment, but change nothing"),
    OPTION(OPTIONS_RECORD, 0, "arguments", VALUE_NONE, NULL, arguments,
           "store command lines, which may hold secrets"),
    OPTION(OPTIONS_RECORD, 'p', "pid", VALUE_LIST, "PID", pids,
           "attach to a running process; may be repeated"),
    OPTION(OPTIONS_RECORD, 0, "no-children", VALUE_NONE, NULL, no_children,
           "record only the process itself"),
    OPTION(OPTIONS_LIVE, 0, "remote", VALUE_TEXT, "TARGET", remote,
           "connect to gdbserver, QEMU or OpenOCD"),
    OPTION(OPTIONS_LIVE, 0, "exe", VALUE_TEXT, "FILE", exe,
           "the program that runs on the remote target"),
    OPTION(OPTIONS_RECORD, 0, "rate", VALUE_FRACTION, "HZ", rate, "samples a second (default 100)"),
    OPTION(OPTIONS_RECORD, 0, "duration", VALUE_SECONDS, "SECONDS", duration_ns,
           "stop after this long"),
    OPTION(OPTIONS_RECORD, 0, "pc-only", VALUE_NONE, NULL, pc_only,
           "sample addresses, and unwind no stacks"),
    OPTION(OPTIONS_RECORD, 0, "break", VALUE_LIST, "FUNCTION", breaks,
           "record its calls, not samples; may be repeated"),
    OPTION(OPTIONS_RECORD, 0, "count", VALUE_COUNT, "N", count, "stop after N calls"),
    OPTION(OPTIONS_RECORD, 0, "steps", VALUE_COUNT, "N", steps,
           "record N instructions from the first call"),
    OPTION(OPTIONS_LIVE, 0, "until", VALUE_TEXT, "FUNCTION", until,
           "where a run that never exits is done"),
    OPTION(OPTIONS_LIVE, 0, "at", VALUE_TEXT, "PLACE[:N]", at,
           "one exact fault, the first or Nth time it is there"),
    OPTION(OPTIONS_LIVE, 0, "register", VALUE_TEXT, "NAME", register_name, "that fault's register"),
    OPTION(OPTIONS_LIVE, 0, "bit", VALUE_COUNT, "N", bit, "that fault's bit, from 0"),
    OPTION(OPTIONS_RECORD, 0, "engine", VALUE_TEXT, "ENGINE", engine,
           "native (the default), ptrace or gdb"),
    OPTION(OPTIONS_LIVE, 0, "gdb", VALUE_TEXT, "PROGRAM", gdb,
           "the debugger to drive (default gdb)"),
    OPTION(OPTIONS_LIVE, 0, "gdb-command", VALUE_LIST, "COMMAND", gdb_commands,
           "run it after connecting; may be repeated"),
    LIBRARY_OPTION(OPTIONS_INPUT, "from", "FORMAT",
                   "the input's format, if its content does not say"),
    OPTION(OPTIONS_SYMBOLS, 's', "symbols", VALUE_LIST, "PATH[@ADDRESS]", symbols,
           "a symbol file or a folder; may be repeated"),
    OPTION(OPTIONS_SYMBOLS, 0, "debuginfod", VALUE_NONE, NULL, debuginfod,
           "fetch symbols by build ID from $DEBUGINFOD_URLS"),
    LIBRARY_OPTION(OPTIONS_INPUT, "guess-callers", NULL, "add a caller from the link register"),
    LIBRARY_OPTION(OPTIONS_INPUT, "clock", "HZ", "the rate of SWO's time stamps, as in 72MHz"),
    LIBRARY_OPTION(OPTIONS_FILTER, "thread", "ID|NAME",
                   "only this thread or process; may be repeated"),
    LIBRARY_OPTION(OPTIONS_FILTER, "since", "TIME", "only from this time on: 1.5, 200ms, or +2s"),
    LIBRARY_OPTION(OPTIONS_FILTER, "until", "TIME",
                   "only before this time; + counts from the start"),
    LIBRARY_OPTION(OPTIONS_FILTER, "function", "NAME",
                   "only stacks with this function; * is a wildcard"),
    LIBRARY_OPTION(OPTIONS_FILTER, "exclude", "NAME",
                   "drop stacks with this function; may be repeated"),
    LIBRARY_OPTION(OPTIONS_FILTER, "cpu", "N", "only this CPU's events"),
    LIBRARY_OPTION(OPTIONS_FILTER, "crashed", NULL, "only the threads that crashed"),
    LIBRARY_OPTION(OPTIONS_FILTER, "no-idle", NULL, "drop samples that wait for work"),
    LIBRARY_OPTION(OPTIONS_FILTER, "idle", "NAME", "stacks with this function are idle"),
    LIBRARY_OPTION(OPTIONS_FILTER, "busy", "NAME", "stacks with this function are never idle"),
    LIBRARY_OPTION(OPTIONS_FILTER, "threads", NULL, "put the thread at the root of each stack"),
    OPTION(~0U, 'h', "help", VALUE_NONE, NULL, help, "show this help"),
};

enum { FIRST_LONG_CODE = 256 };

static bool set_value(const struct option_row *row, void *member, const char *value) {
    struct span text = span_of(value);
    switch (row->kind) {
    case VALUE_NONE:
        return *(bool *)member = true;
    case VALUE_TEXT:
        *(const char **)member = value;
        return text.size;
    case VALUE_LIST:
        VECTOR_PUSH((word_list *)member, value);
        return text.size;
    case VALUE_COUNT:
        return span_to_decimal(text, member) && *(uint64_t *)member <= INT32_MAX;
    case VALUE_NUMBER:
        return span_to_decimal(text, member) && *(uint64_t *)member != UNKNOWN;
    case VALUE_FRACTION:
        return span_take_billionths(&text, member) && (!text.size || span_is(text, "%"));
    case VALUE_SECONDS:
        return time_from_text(text, member);
    default:
        VECTOR_PUSH((word_list *)member, row->name);
        VECTOR_PUSH((word_list *)member, row->value_name ? value : NULL);
        return true;
    }
}

static const struct option_row *row_for(int code) {
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (code == (int)(FIRST_LONG_CODE + i) || (code && code == rows[i].letter))
            return &rows[i];
    return NULL;
}

static bool take_option(struct options *options, int code, char **argv, tracemill_error *error) {
    static const char *const expected[] = {
        [VALUE_TEXT] = "a value",         [VALUE_LIST] = "a value",
        [VALUE_COUNT] = "a whole number", [VALUE_NUMBER] = "a whole number",
        [VALUE_FRACTION] = "a number",    [VALUE_SECONDS] = "a time, such as 2.5 or 200ms",
        [VALUE_FOR_LIBRARY] = "a value"};
    const struct option_row *row = row_for(code == ':' ? optopt : code);
    if (!row && optopt && optopt < FIRST_LONG_CODE)
        return fail(error, TRACEMILL_USAGE, "unknown option -%c", optopt);
    if (!row)
        return fail(error, TRACEMILL_USAGE, "unknown option %s", argv[optind - 1]);
    if (code == ':')
        return fail(error, TRACEMILL_USAGE, "--%s needs %s", row->name, expected[row->kind]);
    return set_value(row, (char *)options + row->member, optarg) ||
           fail(error, TRACEMILL_USAGE, "--%s needs %s, not '%s'", row->name, expected[row->kind],
                optarg);
}

static bool check_operands(const struct options *options, const struct command *command,
                           tracemill_error *error) {
    if (options->operands.count < command->fewest_operands)
        return fail(error, TRACEMILL_USAGE, "expected %s", command->operands);
    if (options->operands.count > command->most_operands)
        return fail(error, TRACEMILL_USAGE, "unexpected argument '%s'",
                    options->operands.items[command->most_operands]);
    if (command->groups & OPTIONS_OUTPUT && !options->output)
        return fail(error, TRACEMILL_USAGE, "expected -o FILE, or -o - for standard output");
    return memory_check(error);
}

bool options_parse(struct options *options, const struct command *command, int argc, char **argv,
                   tracemill_error *error) {
    *options = (struct options){.top = UNKNOWN,
                                .depth = UNKNOWN,
                                .threshold = UNKNOWN,
                                .slower = UNKNOWN,
                                .rate = UNKNOWN,
                                .duration_ns = UNKNOWN,
                                .count = UNKNOWN,
                                .steps = UNKNOWN,
                                .max_loss = UNKNOWN,
                                .bit = UNKNOWN,
                                .runs = UNKNOWN,
                                .seed = UNKNOWN,
                                .jobs = UNKNOWN,
                                .timeout_ns = UNKNOWN};
    struct option long_options[COUNT_OF(rows) + 1] = {{0}};
    /* The options of a command to run are its own, so there the first operand ends ours. */
    char letters[2 * COUNT_OF(rows) + 3] = {0};
    char *letter = stpcpy(letters, command->groups & OPTIONS_LIVE ? "+:" : ":");
    size_t taken = 0;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (!(rows[i].group & command->groups))
            continue;
        int argument = rows[i].value_name ? required_argument : no_argument;
        long_options[taken++] =
            (struct option){rows[i].name, argument, NULL, (int)(FIRST_LONG_CODE + i)};
        if (rows[i].letter)
            *letter++ = rows[i].letter;
        if (rows[i].letter && argument)
            *letter++ = ':';
    }
    for (int code; (code = getopt_long(argc, argv, letters, long_options, NULL)) != -1;)
        if (!take_option(options, code, argv, error))
            return false;
    for (int i = optind; i < argc; i++)
        VECTOR_PUSH(&options->operands, argv[i]);
    return options->help || check_operands(options, command, error);
}

static void add_formats(struct buffer *out) {
    buffer_add_text(out, "\nOutput formats:\n");
    for (const struct sink_format *const *format = sink_formats; *format; format++)
        buffer_printf(out, "  %-11s %-17s %s\n", (*format)->name, (*format)->extensions[0],
                      (*format)->description);
    buffer_add_text(out, "\nInput formats, plain or in gzip, xz, zstd, bzip2 or lz4:\n");
    for (const struct reader_format *const *format = reader_formats; *format; format++)
        buffer_printf(out, "  %-11s %s\n", (*format)->name, (*format)->description);
}

void options_add_help(struct buffer *out, const struct command *command) {
    enum { HELP_COLUMN = 32 };
    buffer_printf(out, "Usage: tracemill %s [OPTIONS] %s\n\n%s.\n%s\nOptions:\n", command->name,
                  command->operands, command->summary, command->details);
    for (const struct option_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (!(row->group & command->groups))
            continue;
        size_t start = out->size;
        if (row->letter)
            buffer_printf(out, "  -%c, ", row->letter);
        buffer_printf(out, "%s--%s %s", row->letter ? "" : "      ", row->name,
                      row->value_name ? row->value_name : "");
        buffer_printf(out, "%*s%s\n", HELP_COLUMN - (int)(out->size - start), "", row->help);
    }
    if (command->groups & OPTIONS_TO)
        add_formats(out);
    buffer_printf(out, "\nExample:\n  %s\n", command->example);
}

void options_free(struct options *options) {
    VECTOR_FREE(&options->operands);
    VECTOR_FREE(&options->symbols);
    VECTOR_FREE(&options->breaks);
    VECTOR_FREE(&options->pids);
    VECTOR_FREE(&options->gdb_commands);
    VECTOR_FREE(&options->for_library);
}
