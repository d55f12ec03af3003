#include "cli/live.h"

#include <ctype.h>

#include "live/gdb/gdb.h"
#include "live/place.h"
#include "live/register_value.h"

enum { LONGEST_TARGET = 900 };

bool needs_gdb(const struct options *options) {
    return options->gdb || options->remote || options->breaks.count ||
           options->gdb_commands.count || options->until || options->steps != UNKNOWN;
}

const char *problem_with_remote(const struct options *options) {
    if (options->exe && !options->remote)
        return "--exe goes with --remote";
    for (const char *c = options->remote; c && *c; c++)
        if (iscntrl((uint8_t)*c) || c - options->remote > LONGEST_TARGET)
            return "--remote must be one short line";
    return NULL;
}

static const char *read_fault(const struct options *options, struct exact_fault *fault,
                              struct buffer *function) {
    bool has_site = options->register_name || (options->variable && options->at);
    int parts = !!options->at + has_site + (options->bit != UNKNOWN);
    if (parts < 3)
        return parts ? "--at, --register and --bit go together" : NULL;
    if (options->register_name && options->variable)
        return "an exact fault takes either --register or --variable";
    struct span place = span_of(options->at);
    struct span before;
    struct span after;
    uint64_t call = 1;
    if (span_split_last(place, ":", &before, &after) && after.size && is_digit(after.data[0]) &&
        !is_source_file(before)) {
        place = before;
        call = span_to_decimal(after, &call) ? call : 0;
    }
    if (!call || !place.size)
        return "--at needs PLACE or PLACE:N, where the first time is 1";
    const char *name = options->register_name;
    name = name && strchr("$%", name[0]) ? name + 1 : name;
    if (name && (!is_plain(span_of(name), "_") || strlen(name) >= REGISTER_NAME_BYTES))
        return "--register needs a name, such as rdi or r0";
    buffer_set(function, place);
    *fault = (struct exact_fault){buffer_text(function), call, name, options->bit};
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
    program->has_breakpoints = options->breaks.count || options->replay;
    program->until = options->until;
    program->symbols = session->symbols ? &session->symbols->library : NULL;
    program->say = say;
    return read_fault(options, &program->fault, scratch);
}
