/* The lines between numbered frames and headers: what any text may have, and each dialect's own. */
#include "readers/stacks/dump.h"

#include <inttypes.h>

/* One failure may print several messages, and has a finding already if it had a header. */
void dump_miss_stack(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    bool has_finding = dump->introduction.needs_stack && !dump->stack.frames.count;
    dump_end_stack(reader);
    if (!has_finding && !dump->follows_missing_stack)
        reader_miss_sample(reader, reader->lines.number, NULL, "the stack could not be read");
    dump->follows_missing_stack = true;
}

void dump_take_command(struct reader *reader, struct span command) {
    static const char *const showing[] = {"up", "down", "dow", "frame", "fr", "f", NULL};
    static const char *const running[] = {"c",      "cont",  "continue", "n",     "next",  "ni",
                                          "s",      "step",  "si",       "stepi", "nexti", "fin",
                                          "finish", "until", "r",        "run",   NULL};
    struct stack_dump *dump = reader->state;
    struct target_id chosen = NO_TARGET_ID;
    struct span first = span_take_word(&command);
    /* Going up from a frame that was shown shows the stack, a frame at a time. */
    if ((span_is(first, "up") || !first.size) && dump->stack.frames.count &&
        (dump->stack.is_shown ||
         (dump->stack.frames.count == 1 && dump->announcement == ANNOUNCED_FRAME))) {
        dump->stack.is_shown = true;
        return;
    }
    dump_end_stack(reader);
    span_take(&command, "select ");
    if ((span_is(first, "thread") || span_is(first, "t")) &&
        span_to_decimal(command, &chosen.number))
        dump_select(reader, chosen);
    dump->announcement =
        chosen.number != UNKNOWN || span_is_any(first, showing) ? ANNOUNCED_FRAME : NOT_ANNOUNCED;
    dump->held.stop += span_is_any(first, running);
    dump->follows_missing_stack = false;
}

static bool is_start_of_frame(const struct reader *reader, struct span line) {
    const struct stack_dump *dump = reader->state;
    bool may_be = dump->stack.frames.count && !dump->stray_line && !dump->blank_lines &&
                  dump->dialect->starts_line_frame && dump->dialect->starts_line_frame(line);
    if (reader->lines.unterminated)
        return may_be || span_is(line, "#") || span_is(line, "frame #");
    return may_be && open_stack_has_longer_module(&dump->stack, line);
}

static bool take_common_notice(struct reader *reader, struct span line) {
    struct stack_dump *dump = reader->state;
    uint64_t time_ns = 0;
    if (is_start_of_frame(reader, line)) {
        report_cut_frame(reader, open_stack_next_level(&dump->stack), reader->lines.number);
        dump->stack.is_partial = true;
        dump->stray_line = reader->lines.number;
    } else if (span_starts(line, "frame #") && span_contains(line, "  0x")) {
        reader_report(reader, at_bad_line(reader), "a frame is in a layout of its own");
    } else if (line_is_omission(line)) {
        dump->stack.is_partial = true;
    } else if (sample_parse_stamp(line, &time_ns)) {
        dump_end_session(reader);
        sample_stamp_round(&dump->sample, reader, time_ns);
    } else {
        return false;
    }
    return true;
}

/* "NAME+0x1c", or "0x7f10 NAME + 28", and not an instruction that its address leads. */
static bool looks_like_frame(struct span line) {
    struct span before;
    if (!span_split(line, "+", &before, &line) || !before.size || span_contains(before, ":\t"))
        return false;
    return span_starts(line, "0x") ? !span_ends(before, " ") && !span_contains(before, "[")
                                   : span_starts(line, " ") && span_contains(before, " 0x");
}

static void doubt_unread_line(struct reader *reader, struct span line) {
    enum { FEWEST_FRAMES = 3 };
    struct interval *unread = &((struct stack_dump *)reader->state)->unread;
    uint64_t number = reader->lines.number;
    if (!looks_like_frame(line))
        return;
    *unread = (struct interval){unread->to == number ? unread->from : number, number + 1};
    if (unread->to - unread->from == FEWEST_FRAMES)
        reader_remark(reader, "layout",
                      "from line %" PRIu64 " on there seems to be a stack in a layout that is not "
                      "known; it is left out",
                      unread->from);
}

static bool take_notice(struct reader *reader, const struct dialect *dialect, struct span line) {
    return dialect->take_notice && dialect->take_notice(reader, line);
}

bool dump_take_other_line(struct reader *reader, struct span line, size_t indent) {
    struct stack_dump *dump = reader->state;
    const struct dialect_list *all = dump->dialects;
    const struct dialect *own =
        dump->introduction.dialect ? dump->introduction.dialect : dump->dialect;
    if (dump_finds_line_frame(dump, own, line))
        return dump_start_line_frame(reader, line, indent);
    if (take_notice(reader, own, line) || take_common_notice(reader, line))
        return true;
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i] != own && dump_finds_line_frame(dump, all->items[i], line))
            return dump_start_line_frame(reader, line, indent);
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i] != own && take_notice(reader, all->items[i], line))
            return true;
    doubt_unread_line(reader, line);
    if (!dump->stray_line)
        dump->stray_line = reader->lines.number;
    return reader_pass(reader);
}
