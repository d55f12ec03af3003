#include "readers/stacks/frame_grammar.h"

#include "readers/gdb/arguments.h"

/* Git takes a line that starts with "#" for a comment, so people leave that out. */
static bool take_bare_level(struct span *text, uint64_t *level) {
    struct span rest = *text;
    uint64_t address = 0;
    if (!span_take_decimal(&rest, level) || !span_take_blanks(&rest))
        return false;
    *text = rest;
    return span_take_address(&rest, &address) && span_starts(rest, " in ");
}

size_t frame_level_length(struct span line, uint64_t *level) {
    struct span rest = line;
    bool has_colon = false;
    span_take_blanks(&rest);
    if (rest.size && is_digit(rest.data[0]))
        return take_bare_level(&rest, level) ? line.size - rest.size : 0;
    if (!span_starts(rest, "#") && !span_take(&rest, "native: ")) {
        frame_take_star(&rest);
        has_colon = span_take(&rest, "frame ");
    }
    if (!frame_take_hash(&rest))
        return 0;
    /* Markdown takes the line for a heading, and writes that with a blank. */
    if (span_starts(rest, " ") &&
        (span_contains(span_first(rest, 8), " 0x") || span_contains(rest, ") at ")))
        span_take(&rest, " ");
    if (!span_take_decimal(&rest, level) ||
        (rest.size && (has_colon ? rest.data[0] != ':' : !span_take_blanks(&rest))))
        return 0;
    return line.size - rest.size;
}

#define STOPPED_NOTICE "Backtrace stopped: "
#define MORE_NOTICE "More stack frames follow" /* after a parenthesis */

bool frame_may_end_in(struct span text) {
    return span_contains(text, "#") || span_contains(text, STOPPED_NOTICE) ||
           span_contains(text, MORE_NOTICE);
}

size_t frame_length(struct span text, uint64_t level) {
    struct span before;
    for (struct span rest = text; span_split(rest, "#", &before, &rest);) {
        struct span after = rest;
        uint64_t next = 0;
        before = span_first(text, text.size - rest.size - 1);
        bool is_next = span_take_decimal(&after, &next) && next == level + 1 &&
                       span_take_blanks(&after) &&
                       (span_starts(after, "0x") || span_contains(after, " ("));
        if (is_next || span_starts(rest, "012#")) /* as syslog writes a line break */
            return arguments_end_in_string(before) ? text.size : before.size;
    }
    if (span_split(text, STOPPED_NOTICE, &before, NULL) && !arguments_end_in_string(before))
        return before.size;
    if (span_split(text, MORE_NOTICE, &before, NULL) && span_take_suffix(&before, "(") &&
        !arguments_end_in_string(before))
        return before.size;
    return text.size;
}

bool frame_take_address(struct span *text, struct parsed_frame *frame) {
    struct span rest = *text;
    uint64_t stack_pointer = 0;
    if (!span_take_address(&rest, &frame->text.address))
        return false;
    size_t digits = text->size - rest.size - strlen("0x");
    frame->ends_in_address = !rest.size;
    if (span_take(&rest, ":") && !span_take_address(&rest, &stack_pointer))
        return false;
    if (rest.size && !span_take_blanks(&rest))
        return false;
    span_take(&rest, "[PAC]");
    span_take_blanks(&rest);
    frame->address_digits = digits;
    *text = rest;
    return frame->text.has_address = true;
}

bool frame_take_in(struct span *text) {
    return span_take(text, "in ") || (span_is(*text, "in") && span_take(text, "in"));
}

bool frame_take_offset(struct span *text, uint64_t *offset) {
    struct span before;
    struct span number;
    if (!span_split_last(*text, "+", &before, &number))
        return false;
    span_split(number, "/0x", &number, NULL); /* the function's size */
    number = span_trim(number);
    if (!span_to_address(number, offset) && !span_to_decimal(number, offset))
        return false;
    *text = span_trim(before);
    return true;
}

void frame_take_tail(struct span *text, struct frame_text *frame) {
    while (span_take_suffix(text, "`")) /* the end of a quote in Markdown */
        continue;
    struct span rest = *text = span_trim(*text);
    struct span inside;
    if (span_take_last_group(&rest, &inside) && span_take(&inside, "BuildId: ")) {
        frame->build_id = inside;
        *text = rest;
    }
    span_split(*text, " (discriminator ", text, NULL);
}

static bool is_unknown(struct span name) {
    static const char *const words[] = {
        "??",        "???",        "n/a",       "<null>",           "(null)",
        "<unknown>", "<redacted>", "(Missing)", "<unknown module>", NULL};
    return span_is_any(name, words) || span_starts(name, "___lldb_unnamed_symbol");
}

void frame_set_name(struct frame_text *frame, struct span name) {
    uint64_t offset = 0;
    name = span_trim(name);
    frame_take_offset(&name, &offset);
    frame->function = is_unknown(name) ? span_of("") : span_trim(name);
}

/* A person may write a remark after a shared library. */
static struct span without_remark(struct span path) {
    struct span rest;
    if (!span_split_last(path, ".so", NULL, &rest) || span_contains(rest, "/"))
        return path;
    while (rest.size && (rest.data[0] == '.' || is_digit(rest.data[0])))
        rest = span_after(rest, 1);
    return span_starts(rest, " ") ? span_first(path, path.size - rest.size) : path;
}

void frame_set_library(struct frame_text *frame, struct span path) {
    path = without_remark(path);
    while (span_take_suffix(&path, "`"))
        continue;
    frame->library = is_unknown(path) ? span_of("") : path;
}

/* "FILE:LINE", or "FILE:?" as addr2line has it. The frame is unchanged if the text is neither. */
static bool set_position(struct frame_text *frame, struct span position) {
    struct frame_text placed = *frame;
    if (span_take_suffix(&position, ":?"))
        placed.file = position;
    else if (!frame_text_set_position(&placed, position))
        return false;
    if (!is_unknown(placed.file))
        *frame = placed;
    return true;
}

/* The program's own output, or a quote's end, may follow "FILE:LINE" on the same line. */
static struct span without_tail(struct span place) {
    uint64_t line = 0;
    for (struct span rest = place; span_split(rest, ":", NULL, &rest);)
        if (span_take_decimal(&rest, &line) && rest.size && strchr(" \t`\"'),;<\\", rest.data[0]))
            return span_first(place, place.size - rest.size);
    return place;
}

static bool has_extension(struct span path, const char *const *extensions) {
    struct span extension;
    return span_split_last(span_base_name(path), ".", NULL, &extension) &&
           span_is_any(extension, extensions);
}

/* A frame filter prints "at LIBRARY". Anything else with no line is a position that was cut. */
static void set_place_without_line(struct parsed_frame *frame, struct span path) {
    static const char *const binaries[] = {"so", "dll", "DLL", "exe", "dylib", "elf", "ko", NULL};
    static const char *const sources[] = {"c",  "cc", "cp", "cpp", "cxx", "h", "hpp", "tcc",
                                          "cu", "rs", "go", "S",   "f90", "",  NULL};
    bool is_binary = has_extension(path, binaries) || span_contains(path, ".so.");
    bool may_be_binary = span_base_name(path).size && span_base_name(path).size < path.size &&
                         !has_extension(path, sources) && !span_ends(path, ":");
    frame->has_doubtful_library = !is_binary && may_be_binary;
    if (is_binary || may_be_binary)
        frame->text.library = path;
    else
        frame->form = FRAME_OPEN;
}

void frame_set_place(struct parsed_frame *frame, struct span place) {
    if (!set_position(&frame->text, without_tail(place)))
        set_place_without_line(frame, place);
}

bool frame_take_module(struct span *text, struct frame_text *frame) {
    struct span rest = *text;
    struct span module;
    if (!span_take_last_group(&rest, &module))
        return false;
    frame->has_offset = span_contains(module, "0x") && frame_take_offset(&module, &frame->offset);
    if (!frame->has_offset && !is_unknown(module) && !span_starts(module, "/"))
        return false;
    struct span path;
    struct span architecture; /* as on macOS */
    if (span_split_last(module, ":", &path, &architecture) &&
        (span_starts(architecture, "x86_64") || span_starts(architecture, "arm64")))
        module = path;
    frame_set_library(frame, module);
    *text = rest;
    return true;
}

bool frame_take_position(struct span *text, struct frame_text *frame) {
    static const char *const sources[] = {"c", "cc", "cpp", "cxx", "h", "hpp", "rs", NULL};
    static const char *const starts[] = {" /", " ./", " ../", " C:\\", NULL};
    struct span name = span_of("");
    struct span position = *text;
    struct span before;
    span_split_last(*text, " ", &name, &position);
    for (const char *const *start = starts; *start; start++)
        if (span_split_last(name, *start, &before, NULL) && !span_starts(position, "/") &&
            !span_ends(before, "-")) {
            name = before;
            position = span_after(*text, name.size + 1);
        }
    if (span_is(name, "-") || span_ends(name, " -")) /* that is eu-stack's module */
        return false;
    if (!set_position(frame, position)) {
        bool is_path = span_starts(position, "/") || span_starts(position, "../") ||
                       has_extension(position, sources);
        if (!name.size || !(is_path || is_unknown(position)))
            return false;
        frame->file = is_path ? position : span_of("");
    }
    *text = name;
    return true;
}

bool frame_split_at(struct span text, const char *word, struct span *before, struct span *after) {
    if (span_split_last(text, word, before, after))
        return true;
    *before = span_of("");
    *after = text;
    return span_take(after, word + 1);
}

bool frame_has_open_group(struct span text) {
    struct span last;
    return span_split_last(text, "(", NULL, &last) && !span_contains(last, ")");
}

bool frame_may_be_path(struct span text) {
    for (size_t i = 0; i < text.size; i++)
        if (strchr(" \t:[]|<>=\"", text.data[i]))
            return false;
    return true;
}

/* As a name would if stray text after the module hid where that ends. */
static bool holds_module(struct span name) {
    return span_contains(name, "+0x") || span_contains(name, "+ 0x") || span_contains(name, " (/");
}

/* Chromium's processes crash together, and print each part of a frame by itself. */
static bool holds_other_line(struct span name) {
    return span_contains(name, "Received signal ") || span_ends(name, "<unknown>") ||
           (span_starts(name, "[") &&
            (span_contains(name, ":FATAL:") || span_contains(name, ":ERROR:")));
}

void frame_set_rest_as_name(struct parsed_frame *frame, struct span rest) {
    frame_set_name(&frame->text, rest);
    if (frame_has_open_group(rest) || span_ends(rest, " -") || holds_module(frame->text.function) ||
        holds_other_line(frame->text.function)) {
        frame->form = FRAME_OPEN;
        frame->text.function.size = 0;
    }
}
