#include "readers/stacks/frame_grammar.h"

#include "readers/gdb/arguments.h"

size_t frame_level_length(struct span line, uint64_t *level) {
    struct span rest = line;
    span_take_blanks(&rest);
    bool is_lldb =
        !span_starts(rest, "#") && (span_take(&rest, "* frame ") || span_take(&rest, "frame "));
    if (!frame_take_hash(&rest) || !span_take_decimal(&rest, level) ||
        (rest.size && (is_lldb ? rest.data[0] != ':' : !span_take_blanks(&rest))))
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

/* Takes "+0x2c", " + 0x2c" or " + 44" from the end. */
static bool take_last_offset(struct span *text, uint64_t *offset) {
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

static void take_build_id(struct span *text, struct frame_text *frame) {
    struct span rest = *text;
    struct span inside;
    if (span_take_last_group(&rest, &inside) && span_take(&inside, "BuildId: ")) {
        frame->build_id = inside;
        *text = rest;
    }
}

static bool is_unknown(struct span name) {
    static const char *const words[] = {
        "??", "???", "n/a", "<null>", "<unknown>", "(null)", "<unknown module>", NULL};
    return span_is_any(name, words) || span_starts(name, "___lldb_unnamed_symbol");
}

static void set_name(struct frame_text *frame, struct span name) {
    uint64_t offset = 0;
    name = span_trim(name);
    take_last_offset(&name, &offset);
    if (span_ends(name, ">>>")) /* cuda-gdb puts `<<<(30,1,1),(256,1,1)>>>` after a kernel's name */
        span_split_last(name, "<<<(", &name, NULL);
    frame->function = is_unknown(name) ? span_of("") : span_trim(name);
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

/* "FILE:LINE", or cuda-gdb's "FILE:LINE in NAME inlined from FILE:LINE". */
static void set_place_at(struct parsed_frame *frame, struct span place) {
    struct span inner;
    struct span outer;
    struct span name;
    if (span_split_last(place, " inlined from ", &inner, &outer) &&
        span_split(inner, " in ", &inner, &name)) {
        frame->inlined = frame->text;
        frame->inlined.is_inlined = true;
        set_name(&frame->inlined, name);
        frame_text_set_position(&frame->inlined, inner);
        place = outer;
    }
    if (span_take_suffix(&place, ":?")) {
        frame->text.file = is_unknown(place) ? span_of("") : place;
    } else if (!frame_text_set_position(&frame->text, without_tail(place))) {
        frame->text.file = span_of("");
        set_place_without_line(frame, place);
    }
}

static void set_library(struct frame_text *frame, struct span path) {
    while (span_take_suffix(&path, "`"))
        continue;
    frame->library = is_unknown(path) ? span_of("") : path;
}

/* GDB's "NAME (ARGUMENTS) at FILE:LINE". */
static bool parse_with_arguments(struct span text, struct parsed_frame *frame) {
    struct span name;
    struct span rest;
    if (!arguments_find(text, &name, &rest))
        return false;
    set_name(&frame->text, name);
    frame->has_arguments = true;
    frame->dialect = DIALECT_GDB;
    frame->form = FRAME_WHOLE;
    bool is_closed = arguments_skip(&rest);
    if (is_closed && span_take(&rest, " at "))
        set_place_at(frame, span_trim(rest));
    else if (is_closed && span_take(&rest, " from "))
        set_library(&frame->text, span_trim(rest));
    else
        frame->form = is_closed && !rest.size ? FRAME_NO_PLACE : FRAME_OPEN;
    return true;
}

/* Takes "(MODULE+OFFSET)" from the end. Older systemd has "(MODULE)", and never "in". */
static bool take_module_group(struct span *text, struct parsed_frame *frame, bool has_in) {
    struct span rest = *text;
    struct span module;
    if (!span_take_last_group(&rest, &module))
        return false;
    bool is_spaced = span_contains(module, " + 0x");
    frame->text.has_offset =
        span_contains(module, "0x") && take_last_offset(&module, &frame->text.offset);
    bool is_plain = !has_in && frame->text.has_address && rest.size && !span_contains(module, ",");
    if (!frame->text.has_offset && !is_plain && !is_unknown(module) && !span_starts(module, "/"))
        return false;
    frame->dialect = is_spaced || (is_plain && !frame->text.has_offset) ? DIALECT_COREDUMP
                     : has_in || !rest.size || !frame->text.has_address ? DIALECT_SANITIZER
                                                                        : DIALECT_EU_STACK;
    struct span path;
    struct span architecture; /* as on macOS */
    if (span_split_last(module, ":", &path, &architecture) &&
        (span_starts(architecture, "x86_64") || span_starts(architecture, "arm64")))
        module = path;
    set_library(&frame->text, module);
    *text = rest;
    return true;
}

/* Takes a position that no word announces, from the end. Its path may hold blanks. */
static bool take_last_position(struct span *text, struct frame_text *frame) {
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
    if (span_starts(position, "[") && span_take_suffix(&position, "]"))
        position = span_after(position, 1);
    struct frame_text found = *frame;
    if (span_is(name, "-") || span_ends(name, " -")) /* that is eu-stack's module */
        return false;
    bool is_path = name.size && (span_starts(position, "/") || span_starts(position, "../"));
    if (!frame_text_set_position(&found, position) && !is_path &&
        !(name.size && is_unknown(position)))
        return false;
    if (!is_unknown(found.file))
        *frame = found;
    *text = name;
    return true;
}

/* Splits at a word, which may be the first. */
static bool split_at_word(struct span text, const char *word, struct span *before,
                          struct span *after) {
    if (span_split_last(text, word, before, after))
        return true;
    *before = span_of("");
    *after = text;
    return span_take(after, word + 1);
}

static bool has_open_group(struct span text) {
    struct span last;
    return span_split_last(text, "(", NULL, &last) && !span_contains(last, ")");
}

/* As a name would if stray text after the module hid where that ends. */
static bool holds_module(struct span name) {
    return span_contains(name, "+0x") || span_contains(name, "+ 0x") || span_contains(name, " (/");
}

/* What follows the address in the dialects that show no arguments. Parts come off from the end. */
static void parse_without_arguments(struct span text, struct parsed_frame *frame, bool has_in) {
    struct span name;
    struct span place;
    frame->dialect = has_in ? DIALECT_GDB : DIALECT_EU_STACK;
    frame->form = FRAME_WHOLE;
    while (span_take_suffix(&text, "`")) /* the end of a quote in Markdown */
        continue;
    take_build_id(&text, &frame->text);
    span_split(text, " (discriminator ", &text, NULL);
    bool has_place = take_module_group(&text, frame, has_in);
    if (!has_place && split_at_word(text, " at ", &name, &place)) {
        set_place_at(frame, place);
        text = name;
    } else if (!has_place && has_in && split_at_word(text, " from ", &name, &place)) {
        set_library(&frame->text, place);
        text = name;
    } else {
        if (frame->dialect != DIALECT_COREDUMP && take_last_position(&text, &frame->text)) {
            has_place = true;
            frame->dialect = has_in ? DIALECT_SANITIZER : frame->dialect;
        }
        if (frame->dialect == DIALECT_EU_STACK && split_at_word(text, " - ", &name, &place)) {
            set_library(&frame->text, span_trim(place));
            text = name;
        } else if (!has_place) {
            frame->form = FRAME_BARE;
        }
    }
    set_name(&frame->text, text);
    if (has_open_group(text) || span_ends(text, " -") || holds_module(frame->text.function)) {
        frame->form = FRAME_OPEN;
        frame->text.function.size = 0;
    }
}

/* lldb's "NAME(ARGUMENTS)". Without debug information, the parentheses are a signature. */
static struct span without_lldb_arguments(struct span text, bool has_position) {
    for (struct span rest = text; span_split(rest, "(", NULL, &rest);) {
        size_t length = 0;
        while (length < rest.size && !strchr("= ,()<>*&:", rest.data[length]))
            length++;
        if (span_starts(span_after(rest, length), "=") ||
            (has_position && (span_is(rest, ")") || span_is(rest, ") const"))))
            return span_first(text, text.size - rest.size - 1);
    }
    return text;
}

/* "MODULE`NAME(ARGUMENTS) + OFFSET at FILE:LINE:COLUMN [opt]" */
static void parse_lldb(struct span text, struct parsed_frame *frame) {
    static const char *const tags[] = {" [artificial]", " [inlined]", " [opt]", " [inlined]", NULL};
    struct span name;
    struct span place;
    uint64_t offset = 0;
    frame->dialect = DIALECT_LLDB;
    frame->form = text.size ? FRAME_WHOLE : FRAME_BARE;
    for (const char *const *tag = tags; *tag; tag++)
        span_take_suffix(&text, *tag);
    bool has_position = span_split_last(text, " at ", &name, &place) && !span_contains(place, ")");
    if (has_position) {
        frame_text_set_position(&frame->text, place);
        text = name;
    }
    take_last_offset(&text, &offset);
    if (!span_split(text, "`", &frame->text.library, &text)) {
        frame->text.library = text;
        return;
    }
    span_split_last(text, " [inlined] ", NULL, &text); /* after the function that it is in */
    name = without_lldb_arguments(text, has_position);
    if (!has_position && (name.size < text.size || has_open_group(text)))
        frame->form = FRAME_OPEN;
    if (!has_open_group(name))
        set_name(&frame->text, name);
}

/* Android's "OFFSET  MODULE (offset IN-APK) (NAME+OFFSET) (BuildId: ID)" */
static void parse_tombstone(struct span text, struct parsed_frame *frame) {
    struct span inside;
    struct span digits = span_take_word(&text);
    span_take(&digits, "0x");
    frame->text.has_offset = span_to_hex(digits, &frame->text.offset);
    if (!frame->text.has_offset)
        return;
    frame->dialect = DIALECT_TOMBSTONE;
    take_build_id(&text, &frame->text);
    while (span_take_last_group(&text, &inside))
        if (!span_starts(inside, "offset ") && !span_is(inside, "deleted"))
            set_name(&frame->text, inside);
    frame->form = !text.size || span_split(text, " (", &text, NULL) ? FRAME_OPEN : FRAME_WHOLE;
    set_library(&frame->text, text);
}

static void take_address(struct span *text, struct parsed_frame *frame) {
    struct span rest = *text;
    uint64_t stack_pointer = 0;
    if (!span_take_address(&rest, &frame->text.address))
        return;
    size_t digits = text->size - rest.size - strlen("0x");
    if (span_take(&rest, ":") && !span_take_address(&rest, &stack_pointer))
        return;
    if (rest.size && !span_take_blanks(&rest))
        return;
    if (span_is(rest, "- 1") || span_starts(rest, "- 1 ")) /* from eu-stack --activation */
        rest = span_after(rest, strlen("- 1"));
    span_take(&rest, "[PAC]");
    span_take_blanks(&rest);
    frame->text.has_address = true;
    frame->address_digits = digits;
    *text = rest;
}

void frame_parse(struct span text, struct parsed_frame *frame) {
    *frame = (struct parsed_frame){.dialect = DIALECT_GDB};
    if (span_take(&text, "pc ")) {
        parse_tombstone(text, frame);
        return;
    }
    bool is_lldb = span_take(&text, ":");
    span_take_blanks(&text);
    take_address(&text, frame);
    bool has_address = frame->text.has_address;
    if (!has_address && text.size && is_digit(text.data[0]))
        return;
    bool has_in = (has_address || span_take(&text, "<unavailable> ")) &&
                  (span_take(&text, "in ") || (span_is(text, "in") && span_take(&text, "in")));
    if (is_lldb) {
        if (has_address || span_contains(text, "`"))
            parse_lldb(text, frame);
    } else if (span_is(text, SIGNAL_FRAME) || span_is(text, "<function called from gdb>")) {
        frame->text.function = text;
        frame->form = FRAME_WHOLE;
    } else if ((has_address && !has_in) || !parse_with_arguments(text, frame)) {
        parse_without_arguments(span_trim(text), frame, has_in);
        if (!has_address && !frame->text.has_offset) /* only ThreadSanitizer's have neither */
            *frame = (struct parsed_frame){.dialect = DIALECT_GDB};
    }
}
