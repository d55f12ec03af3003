/*
 * systemd-coredump, in the journal and in `coredumpctl info`. The thread that crashed comes first.
 *
 *     Stack trace of thread 7:
 *     #1  0x10 NAME (MODULE + 0xOFFSET)
 */
#include "readers/formats.h"
#include "readers/stacks/dump.h"
#include "readers/stacks/signals.h"

static const struct dialect coredump_dialect;

/* Older versions have "(MODULE)", which must be told from a function's signature. */
static void parse_frame(struct span text, struct parsed_frame *frame) {
    struct span module = span_of("");
    if (!frame_take_address(&text, frame) || frame_take_in(&text))
        return;
    frame_take_tail(&text, &frame->text);
    struct span name = text;
    bool has_group = span_take_last_group(&name, &module) && name.size;
    bool has_offset = has_group && span_contains(module, " + 0x");
    frame->form = FRAME_BARE;
    if (has_offset ? frame_take_module(&text, &frame->text)
                   : has_group && !span_contains(module, ",") && !span_contains(module, "+0x")) {
        if (!has_offset)
            frame_set_library(&frame->text, module);
        text = name;
        frame->form = FRAME_WHOLE;
    }
    frame_set_rest_as_name(frame, text);
    frame->is_full = frame->form == FRAME_WHOLE;
    frame->is_telling = frame->is_full &&
                        (has_offset || span_contains(module, "/") || span_contains(module, ".so"));
}

static bool parse_header(struct span line, struct thread_header *header) {
    return span_take(&line, "Stack trace of thread ") && header_parse_tid(line, header);
}

static bool take_build_id(struct stack_dump *dump, struct span line) {
    struct pool *texts = &dump->process.build_ids;
    struct span module;
    if (!(span_take(&line, "Module ") || span_take(&line, "Found module ")) ||
        !span_split(line, " with build-id", &module, &line) || pool_count(texts) >= MAX_SEGMENTS)
        return false;
    span_take(&line, ":");
    const char *name = pool_add_text(texts, span_base_name(module));
    const char **listed = name ? MEMO(&dump->process.build_id_of, const char *, name) : NULL;
    if (listed)
        *listed = pool_add_text(texts, span_take_word(&line));
    return true;
}

/* The journal has its prefix on the first line only, and indents those after it. */
static bool take_notice(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    struct span rest = line;
    uint64_t pid = 0;
    if (span_take(&rest, "Signal: ")) {
        buffer_set(&dump->crash.signal, span_ends(rest, "(BUS)")    ? span_of("SIGBUS")
                                        : span_ends(rest, "(TRAP)") ? span_of("SIGTRAP")
                                                                    : crash_signal_in(rest));
        return true;
    }
    if (!span_ends(line, " dumped core.") || !span_split(line, "Process ", NULL, &rest) ||
        !span_take_decimal(&rest, &pid))
        return take_build_id(dump, line);
    dump_start_process(reader, &coredump_dialect, pid);
    dump_announce_crash(reader, &coredump_dialect, buffer_span(&dump->crash.signal));
    return true;
}

static const struct dialect coredump_dialect = {
    .parse_frame = parse_frame,
    .parse_header = parse_header,
    .take_notice = take_notice,
    .depth_limit = 64,
};

DIALECT_FORMAT(coredump, "coredump", "systemd-coredump's stack traces", "#", "Stack trace");
