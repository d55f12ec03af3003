#include "cli/live.h"

#include <ctype.h>

#include "live/gdb/gdb.h"
#include "live/launch.h"
#include "live/register_value.h"
#include "symbols/debug_file.h"

enum { LONGEST_TARGET = 900 };

bool needs_gdb(const struct options *options) {
    return options->gdb || options->remote || options->breaks.count ||
           options->gdb_commands.count || options->until;
}

const char *problem_with_remote(const struct options *options) {
    if (options->exe && !options->remote)
        return "--exe goes with --remote";
    for (const char *c = options->remote; c && *c; c++)
        if (iscntrl((uint8_t)*c) || c - options->remote > LONGEST_TARGET)
            return "--remote must be one short line";
    return NULL;
}

/* A wrapper such as env hides which program it is, so no ELF file is ever overwritten. */
static bool output_is_program(const struct options *options) {
    struct buffer path = {0};
    struct build_id id;
    bool is_program =
        (strcmp(options->output, "-") != 0 && build_id_of_file(options->output, &id)) ||
        (options->exe && output_is_input(options->output, options->exe)) ||
        (options->operands.count && launch_find(options->operands.items[0], &path) &&
         output_is_input(options->output, buffer_text(&path))) ||
        (options->operands.count && output_is_input(options->output, options->operands.items[0]));
    buffer_free(&path);
    return is_program;
}

/* As a whole, after any "=", or as a word of a shell command, as in `sh -c 'sort <FILE'`. */
static bool argument_names(const char *argument, const char *output) {
    static const char separators[] = " \t\n=,;&|<>()'\"`";
    bool names = output_is_input(output, argument);
    for (const char *at = argument; !names && (at = strchr(at, '=')); at++)
        names = output_is_input(output, at + 1);
    struct buffer word = {0};
    for (const char *at = argument; !names && *at; at += strspn(at, separators)) {
        size_t size = strcspn(at, separators);
        buffer_set(&word, (struct span){at, size});
        names = output_is_input(output, buffer_text(&word));
        at += size;
    }
    buffer_free(&word);
    return names;
}

const char *problem_with_output(const struct options *options) {
    if (output_is_program(options))
        return "the output is the program itself, or another; choose a new name";
    if (options->operands.count && output_is_input(options->output, "-"))
        return "the output is the command's standard input; choose a new name";
    bool is_named = span_starts(span_of(options->remote), "|") &&
                    argument_names(options->remote, options->output);
    VECTOR_EACH (argument, &options->operands)
        is_named = is_named || argument_names(*argument, options->output);
    return is_named ? "the output is a file that the command names; choose a new name" : NULL;
}

static const char *read_fault(const struct options *options, struct exact_fault *fault,
                              struct buffer *function) {
    int parts = !!options->at + !!options->register_name + (options->bit != UNKNOWN);
    if (parts < 3)
        return parts ? "--at, --register and --bit go together" : NULL;
    struct span name = span_of(options->at);
    struct span before;
    struct span after;
    uint64_t call = 1;
    if (span_split_last(name, ":", &before, &after) && after.size && is_digit(after.data[0])) {
        name = before;
        call = span_to_decimal(after, &call) ? call : 0;
    }
    if (!call || !name.size)
        return "--at needs FUNCTION or FUNCTION:N, where the first call is 1";
    const char *register_name = options->register_name + !!strchr("$%", options->register_name[0]);
    if (!*register_name || !is_plain(span_of(register_name), "_") ||
        strlen(register_name) >= REGISTER_NAME_BYTES)
        return "--register needs a name, such as rdi or r0";
    buffer_set(function, name);
    *fault = (struct exact_fault){buffer_text(function), call, register_name, options->bit};
    return NULL;
}

const char *plan_program(struct session *session, struct live_program *program,
                         struct buffer *scratch) {
    struct options *options = &session->options;
    bool has_command = options->operands.count;
    VECTOR_PUSH(&options->operands, NULL);
    program->command = has_command ? options->operands.items : NULL;
    program->gdb = options->gdb ? options->gdb : "gdb";
    program->remote = options->remote;
    program->exe = options->exe;
    program->gdb_commands =
        (struct words){options->gdb_commands.items, options->gdb_commands.count};
    program->has_breakpoints = options->breaks.count;
    program->until = options->until;
    program->symbols = session->symbols ? &session->symbols->library : NULL;
    program->say = say;
    return read_fault(options, &program->fault, scratch);
}
