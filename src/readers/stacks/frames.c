/* Turns the text of a frame into an entry of the open stack, in the dialect that the stack has. */
#include "readers/stacks/dump.h"

#include "readers/gdb/arguments.h"

enum { MOST_KNOWN_LINES = 100000 };

struct known_line {
    struct line_key key;
    const struct frame *frame;
    const struct dialect *dialect;
    bool has_arguments;
};

bool frame_line_parse(struct span line, size_t indent, struct frame_line *frame) {
    struct span whole = line;
    struct span name;
    struct span rest;
    frame->is_frame = frame_take_level(&line, &frame->level);
    if (!frame->is_frame)
        return false;
    frame->indent = indent;
    frame->text = line;
    frame->is_escaped =
        whole.data[0] != '#' && span_contains(span_first(whole, whole.size - line.size), "\\#");
    frame->has_key = !frame->is_escaped;
    frame->key_lacks_arguments = false;
    if (arguments_find(line, &name, &rest)) {
        size_t start = line.size - rest.size;
        frame->key_lacks_arguments = arguments_skip(&rest);
        size_t end = line.size - rest.size;
        frame->has_key &= !frame_may_end_in(span_after(span_first(line, end), start));
        frame->key = line_key_of(span_first(line, start), span_after(line, end));
    }
    if (!frame->key_lacks_arguments)
        frame->key = line_key_of(span_of(""), line);
    return true;
}

static struct known_line *know_line(struct stack_dump *dump, struct tables *tables,
                                    const struct frame_line *line) {
    if (!line->has_key)
        return NULL;
    if (pool_count(&dump->known_lines.by_key) >= MOST_KNOWN_LINES)
        cache_clear(&dump->known_lines);
    return POOL_ENTRY(cache_pool(&dump->known_lines, tables), struct known_line, line->key);
}

/* Whether the same line gives the same frame wherever it stands. */
static bool needs_no_context(const struct parsed_frame *frame) {
    return frame->form == FRAME_WHOLE && frame->is_telling && frame->is_full &&
           !frame->text.has_offset && !frame->inlined.is_inlined && !frame->has_doubtful_library;
}

static void hold(struct reader *reader, uint64_t level, size_t indent, bool is_whole_line) {
    struct pending_frame *pending = &((struct stack_dump *)reader->state)->pending;
    pending->level = level;
    pending->line = reader->lines.number;
    pending->indent = indent;
    pending->work = pending->position.size = pending->image.size = 0;
    pending->known = NULL;
    pending->is_whole_line = is_whole_line;
    pending->is_escaped = false;
    pending->is_present = true;
}

/* Once a frame has shown the stack's dialect, no other is asked what that one can read. */
void dump_parse_pending(struct stack_dump *dump) {
    struct pending_frame *pending = &dump->pending;
    struct span text = buffer_span(&pending->text);
    if (pending->is_whole_line) {
        frame_parse_by(pending->dialect->parse_line, text, &pending->parsed);
        return;
    }
    bool is_in_stack = open_stack_takes(&dump->stack, pending->level, pending->indent);
    const struct dialect *introduced = is_in_stack ? dump->introduction.dialect : NULL;
    pending->dialect = dump->dialect;
    if (is_in_stack && dump->stack.has_dialect) {
        frame_parse_by(dump->dialect->parse_frame, text, &pending->parsed);
        if (pending->parsed.form != FRAME_NONE)
            return;
    }
    pending->dialect = dialect_choose(dump->dialects, introduced ? introduced : dump->dialect,
                                      introduced, text, &pending->parsed);
}

/* Ends the open stack unless the frame is more of it, and gives the stack the frame's dialect. */
static void join_stack(struct reader *reader, const struct dialect *dialect, bool is_telling,
                       bool is_more) {
    struct stack_dump *dump = reader->state;
    const struct introduction *introduction = &dump->introduction;
    bool is_foreign = dump->stack.frames.count
                          ? dump->stack.has_dialect && is_telling && dialect != dump->dialect
                          : introduction->dialect && introduction->dialect != dialect &&
                                !introduction->needs_stack && dump->stray_line;
    if (!is_more || is_foreign)
        dump_end_stack(reader);
    if (dialect != dump->dialect && !dump->stack.has_dialect) {
        dump->dialect = dialect;
        dump->style = (struct frame_style){0};
    }
    if (!dump->stack.frames.count)
        dump_start_stack(reader);
    dump->stack.has_dialect |= is_telling;
    dump->stray_line = dump->blank_lines = 0;
}

static bool start_known(struct reader *reader, const struct frame_line *line,
                        const struct known_line *known) {
    struct stack_dump *dump = reader->state;
    join_stack(reader, known->dialect, true,
               open_stack_takes(&dump->stack, line->level, line->indent));
    dump->stack.has_full_frames = true;
    dump->stack.has_arguments |= known->has_arguments;
    struct numbered_frame frame = {line->level, reader->lines.number, .frame = known->frame};
    if (!known->dialect->take_row)
        return open_stack_add(&dump->stack, reader, frame, line->indent);
    buffer_set(&dump->pending.text, line->text);
    hold(reader, line->level, line->indent, false);
    dump->pending.dialect = known->dialect;
    dump->pending.known = known->frame;
    return true;
}

static bool end_if_whole(struct reader *reader) {
    const struct pending_frame *pending = &((struct stack_dump *)reader->state)->pending;
    return pending->parsed.form != FRAME_WHOLE || pending->dialect->take_row ||
           dump_end_frame(reader, false);
}

bool dump_start_frame(struct reader *reader, const struct frame_line *line) {
    struct stack_dump *dump = reader->state;
    struct pending_frame *pending = &dump->pending;
    const struct parsed_frame *parsed = &pending->parsed;
    struct known_line *known = know_line(dump, reader->tables, line);
    pending->is_tentative = false;
    if (known && known->frame)
        return start_known(reader, line, known);

    size_t length = frame_length(line->text, line->level);
    buffer_set(&pending->text, span_trim(span_first(line->text, length)));
    markdown_undo(&pending->text, 0, line->is_escaped);
    hold(reader, line->level, line->indent, false);
    pending->is_escaped = line->is_escaped;
    dump_parse_pending(dump);
    bool is_due = !line->level || line->level == open_stack_next_level(&dump->stack);
    if (parsed->form == FRAME_LOOKALIKE || (parsed->form == FRAME_NONE && !is_due)) {
        pending->is_present = false;
        return reader_pass(reader);
    }
    if (length < line->text.size)
        reader->rest_of_line = span_after(line->text, length);
    if (known && !frame_may_end_in(line->text) && needs_no_context(parsed) &&
        (parsed->has_arguments || !line->key_lacks_arguments))
        *known = (struct known_line){known->key, frame_text_intern(reader->tables, &parsed->text),
                                     pending->dialect, parsed->has_arguments};
    return end_if_whole(reader);
}

static bool is_in_stack_of(const struct stack_dump *dump, const struct dialect *dialect) {
    return !dump->stray_line &&
           dialect == (dump->stack.frames.count ? dump->dialect : dump->introduction.dialect);
}

bool dump_finds_line_frame(struct stack_dump *dump, const struct dialect *dialect,
                           struct span line) {
    struct pending_frame *pending = &dump->pending;
    if (!dialect->parse_line)
        return false;
    frame_parse_by(dialect->parse_line, line, &pending->parsed);
    enum frame_form form = pending->parsed.form;
    pending->dialect = dialect;
    pending->is_tentative = form != FRAME_WHOLE && !is_in_stack_of(dump, dialect);
    return form != FRAME_NONE && (!pending->is_tentative || form == FRAME_NO_PLACE);
}

/* Frames with no numbers are one stack until something stands between them. */
static bool is_more_of_stack(const struct stack_dump *dump) {
    const struct pending_frame *pending = &dump->pending;
    const struct open_stack *stack = &dump->stack;
    if (pending->level != UNKNOWN || !stack->frames.count)
        return open_stack_takes(stack, pending->level, pending->indent);
    size_t spacing = stack->frames.count == 1 || stack->is_double_spaced;
    return is_in_stack_of(dump, pending->dialect) &&
           (pending->dialect->needs_introduction || dump->blank_lines <= spacing);
}

bool dump_start_line_frame(struct reader *reader, struct span line, size_t indent) {
    struct stack_dump *dump = reader->state;
    struct pending_frame *pending = &dump->pending;
    if (reader->lines.number == dump->repeated_line)
        return true;
    pending->level = pending->parsed.level;
    pending->indent = indent;
    if (!is_more_of_stack(dump) && (!pending->is_tentative || pending->dialect == dump->dialect))
        dump_end_stack(reader);
    if (dump_pause(reader))
        return true;
    buffer_set(&pending->text, line);
    markdown_undo(&pending->text, 0, false);
    hold(reader, pending->level, indent, true);
    dump_parse_pending(dump);
    return end_if_whole(reader);
}

/* Gives a frame the module that its offset, or a row below it, shows the place of. */
static void place_frame(struct reader *reader, struct frame_text *frame) {
    struct stack_dump *dump = reader->state;
    struct span module = span_base_name(frame->library);
    const char *name = pool_find(&dump->process.build_ids, module.data, module.size);
    const char **listed = name ? MEMO(&dump->process.build_id_of, const char *, name) : NULL;
    if (listed && !frame->build_id.size)
        frame->build_id = pool_span(*listed);
    struct span rest;
    uint64_t base = 0;
    /* In a program that is not position-independent, a sanitizer's offset is the address itself. */
    if (frame->has_address && frame->has_offset && frame->library.size &&
        frame->offset < frame->address)
        base = frame->address - frame->offset;
    else if (!span_split(span_after(buffer_span(&dump->pending.image), 1), "]@", &frame->build_id,
                         &rest) ||
             !span_take_address(&rest, &base))
        return;
    uint64_t pid = dump->introduction.header_line ? dump->introduction.thread.pid : UNKNOWN;
    frame->mapping =
        sample_place_image(&dump->sample, reader, pid, frame->library, frame->build_id, base);
}

/* Words that may be a frame cut inside its name, rather than a sentence that starts with "#1". */
static bool may_be_cut_frame(const struct reader *reader, struct span text) {
    return !span_contains(text, " ") || span_contains(text, "(") || span_contains(text, "::") ||
           span_starts(text, "0x") || reader->lines.unterminated;
}

static bool add_known(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    const struct pending_frame *pending = &dump->pending;
    struct numbered_frame entry = {pending->level, pending->line, .frame = pending->known};
    struct frame_text position;
    if (frame_text_set_position(&position, buffer_span(&pending->position))) {
        struct frame frame = *pending->known;
        frame.file = tables_string(reader->tables, position.file);
        frame.line = position.line <= UINT32_MAX ? (uint32_t)position.line : 0;
        entry.frame = tables_frame(reader->tables, &frame);
    }
    return open_stack_add(&dump->stack, reader, entry, pending->indent);
}

/* Puts the pending frame's place in a stack beyond doubt, and gives it a level if it has none. */
static void join_pending(struct reader *reader) {
    struct stack_dump *dump = reader->state;
    struct pending_frame *pending = &dump->pending;
    struct open_stack *stack = &dump->stack;
    bool follows_omission = stack->is_partial && !dump->stray_line;
    bool follows_blank = dump->blank_lines;
    join_stack(reader, pending->dialect, pending->parsed.is_telling || pending->is_whole_line,
               is_more_of_stack(dump));
    if (pending->level != UNKNOWN)
        return;
    pending->level = open_stack_next_level(stack);
    stack->is_double_spaced |= pending->level == 1 && follows_blank;
    stack->lacks_start |= (follows_omission && stack->is_partial) ||
                          (!pending->level && pending->dialect->needs_introduction &&
                           dump->introduction.dialect != pending->dialect);
}

static bool add_parsed(struct reader *reader, bool is_excused) {
    struct stack_dump *dump = reader->state;
    struct pending_frame *pending = &dump->pending;
    struct parsed_frame *parsed = &pending->parsed;
    join_pending(reader);
    bool is_last = reader->lines.unterminated &&
                   (pending->line == reader->lines.number || pending->position.size);
    bool is_cut = dump_repair_cut(reader, is_last);
    if (is_cut && !is_excused)
        report_cut_frame(reader, pending->level, is_last ? reader->lines.number : pending->line);
    bool is_bare = !is_cut && dump_learn_style(dump, is_last);
    place_frame(reader, &parsed->text);
    struct numbered_frame frame = {
        .level = pending->level,
        .line = pending->line,
        .frame = frame_text_intern(reader->tables, &parsed->text),
        .inlined =
            parsed->inlined.is_inlined ? frame_text_intern(reader->tables, &parsed->inlined) : NULL,
        .is_bare = is_bare};
    bool is_empty =
        !parsed->text.has_address && !parsed->text.function.size && !parsed->text.has_offset;
    bool added = (is_cut && is_last && is_empty) ||
                 open_stack_add(&dump->stack, reader, frame, pending->indent);
    dump->stack.is_partial |= is_cut && is_last;
    return added;
}

bool dump_end_frame(struct reader *reader, bool is_excused) {
    struct stack_dump *dump = reader->state;
    struct pending_frame *pending = &dump->pending;
    if (!pending->is_present)
        return true;
    pending->is_present = false;
    if (pending->known && !pending->image.size && !reader->lines.unterminated)
        return add_known(reader);
    if (pending->known)
        dump_parse_pending(dump);
    bool is_frame = pending->parsed.form == FRAME_NONE
                        ? may_be_cut_frame(reader, buffer_span(&pending->text))
                        : pending->parsed.form == FRAME_WHOLE || !pending->is_tentative;
    if (!is_frame && !dump->stray_line)
        dump->stray_line = pending->line;
    return !is_frame || add_parsed(reader, is_excused);
}
