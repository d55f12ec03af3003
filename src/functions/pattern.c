#include "functions/pattern.h"

#include <fnmatch.h>

#include "base/shared_name.h"
#include "base/text.h"
#include "functions/function.h"
#include "functions/spelling.h"
#include "model/label.h"

/* What outputs escape or replace is compared as they write it. */
static void set_printed(struct buffer *out, struct span text) {
    out->size = 0;
    text_add_printable(out, text);
    for (size_t i = 0; i < out->size; i++)
        if (out->data[i] == ';')
            out->data[i] = ':';
}

/* Takes the text before the next ellipsis, which the page writes as one character. */
static bool take_piece(struct span *rest, struct span *piece) {
    for (size_t at = 0; at < rest->size; at++) {
        struct span after = span_after(*rest, at);
        if ((!span_starts(after, ELLIPSIS ".") && span_take(&after, ELLIPSIS)) ||
            span_take(&after, "\u2026")) {
            *piece = span_first(*rest, at);
            *rest = after;
            return true;
        }
    }
    return false;
}

static bool fits_elided(struct span pattern, struct span name) {
    struct span piece;
    if (!take_piece(&pattern, &piece))
        return span_equal(pattern, name);
    if (!span_equal(span_first(name, piece.size), piece))
        return false;
    for (name = span_after(name, piece.size); take_piece(&pattern, &piece);) {
        const char *found = memmem(name.data, name.size, piece.data, piece.size);
        if (!found)
            return false;
        name = span_after(name, (size_t)(found - name.data) + piece.size);
    }
    return name.size >= pattern.size &&
           span_equal(span_after(name, name.size - pattern.size), pattern);
}

bool is_printed_form(struct span printed, struct span name) {
    struct buffer forms[2] = {{0}};
    set_printed(&forms[0], printed);
    set_printed(&forms[1], name);
    bool fits = fits_elided(buffer_span(&forms[0]), buffer_span(&forms[1]));
    buffer_free(&forms[0]);
    buffer_free(&forms[1]);
    return fits;
}

/* As in "f(char*)", "operator*" and Go's "(*Mutex)"; but not in "f(*)" or "f(int, *)". */
static bool is_pointer_sign(struct span before, struct span after, size_t depth) {
    bool stands_alone =
        (span_ends(before, "(") || span_ends(before, "<") || span_ends(before, ", ")) &&
        (!after.size || strchr(")>,", after.data[0]));
    return span_ends(before, "operator") || (depth && !stands_alone);
}

static void set_glob(struct buffer *glob, struct span name) {
    bool has_wildcard = false;
    size_t depth = 0;
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        depth += (c == '(' || c == '<') && span_contains(span_after(name, i), c == '(' ? ")" : ">");
        depth -= depth && (c == ')' || c == '>');
        if (c == '*' && is_pointer_sign(span_first(name, i), span_after(name, i + 1), depth) &&
            !span_ends(span_first(name, i), "\\"))
            buffer_add_byte(glob, '\\');
        else
            has_wildcard |= strchr("*?[\\", c) != NULL;
        buffer_add_byte(glob, (uint8_t)c);
    }
    bool is_module =
        span_starts(name, "[") && memchr(name.data, ']', name.size) == name.data + name.size - 1;
    glob->size = has_wildcard && !is_module ? glob->size : 0;
}

static void open_name(struct name_pattern *pattern, struct span text) {
    struct buffer scratch = {0};
    set_printed(&pattern->name, text_unescape_folded(text, &scratch));
    set_glob(&pattern->glob, text);
    buffer_free(&scratch);
}

void function_pattern_open(struct function_pattern *pattern, const char *text) {
    *pattern = (struct function_pattern){.text = text};
    struct span name = span_of(text);
    open_name(&pattern->whole, name);
    pattern->is_range = range_parse(name, &pattern->range);
    if (!span_take_suffix(&name, "]"))
        return;
    size_t depth = 1; /* a module may be "[vdso]" */
    for (size_t at = name.size; at-- > 1 && depth;) {
        depth += name.data[at] == ']';
        depth -= name.data[at] == '[';
        if (!depth && name.data[at - 1] == ' ') {
            pattern->qualifier = span_after(name, at + 1);
            open_name(&pattern->qualified, span_first(name, at - 1));
        }
    }
}

static bool fits(struct function_pattern *pattern, struct name_pattern *wanted, struct span name) {
    buffer_set(&pattern->printed, name);
    if (wanted->glob.size &&
        !fnmatch(buffer_text(&wanted->glob), buffer_text(&pattern->printed), 0))
        return true;
    set_printed(&pattern->printed, name);
    return fits_elided(buffer_span(&wanted->name), buffer_span(&pattern->printed));
}

/* A debugger leaves out the parameters, and a template's return type. */
static bool fits_without_signature(struct name_pattern *wanted, struct span name) {
    const char *text = buffer_text(&wanted->name);
    struct span before;
    struct span after;
    return span_split(name, text, &before, &after) && span_starts(after, "(") &&
           (!before.size || (span_ends(before, " ") && span_ends(span_of(text), ">")));
}

static bool is_rust_debugger_spelling(struct span name) {
    return span_contains(name, "{impl#") || span_contains(name, "{closure#");
}

static bool fits_across_rust_spellings(struct name_pattern *wanted, struct span name) {
    if (is_rust_debugger_spelling(buffer_span(&wanted->name)) == is_rust_debugger_spelling(name))
        return false;
    struct buffer loose[2] = {{0}};
    name_add_loose(&loose[0], buffer_span(&wanted->name));
    name_add_loose(&loose[1], name);
    bool is_same = span_equal(buffer_span(&loose[0]), buffer_span(&loose[1]));
    buffer_free(&loose[0]);
    buffer_free(&loose[1]);
    return is_same;
}

static bool fits_whole_or_short(struct function_pattern *pattern, struct name_pattern *wanted,
                                struct span name, bool is_alias) {
    bool found = fits(pattern, wanted, name) || fits_without_signature(wanted, name);
    for (int as_alias = 0; !found && as_alias <= is_alias; as_alias++) {
        pattern->spelling.size = 0;
        name_add_short(&pattern->spelling, name, as_alias);
        found = fits(pattern, wanted, buffer_span(&pattern->spelling));
    }
    return found;
}

static bool fits_any_spelling(struct function_pattern *pattern, struct name_pattern *wanted,
                              struct span name, bool is_alias) {
    struct buffer stable = {0};
    name_add_stable(&stable, name);
    bool found = wanted->name.size &&
                 (fits_whole_or_short(pattern, wanted, name, is_alias) ||
                  (stable.size < name.size &&
                   fits_whole_or_short(pattern, wanted, buffer_span(&stable), is_alias)) ||
                  fits_across_rust_spellings(wanted, name));
    buffer_free(&stable);
    return found;
}

/* Code that several functions share answers to the name of each. */
static bool fits_any_sharer(struct function_pattern *pattern, struct name_pattern *wanted,
                            struct span name, bool is_alias) {
    bool found = fits_any_spelling(pattern, wanted, name, is_alias);
    bool is_shared = span_contains(name, SHARED_NAME_SEPARATOR);
    for (struct span function; !found && is_shared && shared_name_take(&name, &function);)
        found = fits_any_spelling(pattern, wanted, function, is_alias);
    return found;
}

static bool is_at_place(struct span place, const struct frame *frame, bool names_module) {
    uint64_t homonym = 0;
    if (span_is(place, UNKNOWN_QUALIFIER))
        return !frame_own_file(frame) && !frame->homonym;
    struct buffer file = {0};
    text_add_printable(&file, pool_span(frame->file));
    bool is_there = path_ends_in(buffer_span(&file), place) ||
                    (span_to_decimal(place, &homonym) && homonym == frame->homonym) ||
                    (!names_module && is_printed_form(place, pool_span(frame_module_name(frame))));
    buffer_free(&file);
    return is_there;
}

/* "PLACE", "MODULE" or "PLACE, MODULE". */
static bool fits_qualifier(struct span qualifier, const struct frame *frame) {
    struct span place;
    struct span module;
    return is_at_place(qualifier, frame, false) ||
           (span_split_last(qualifier, ", ", &place, &module) &&
            is_printed_form(module, pool_span(frame_module_name(frame))) &&
            is_at_place(place, frame, true));
}

static bool matches_named(struct function_pattern *pattern, const struct tables *tables,
                          const struct frame *frame) {
    struct verdicts {
        struct verdict {
            bool is_known, as_whole, as_qualified;
        } by_alias[2];
    } *known = CACHED(&pattern->by_name, tables, struct verdicts, frame->function);
    if (!known)
        return false;
    bool is_alias = frame_has_alias(frame);
    struct verdict *verdict = &known->by_alias[is_alias];
    struct span name = pool_span(frame->function);
    if (!verdict->is_known)
        *verdict = (struct verdict){true, fits_any_sharer(pattern, &pattern->whole, name, is_alias),
                                    fits_any_sharer(pattern, &pattern->qualified, name, is_alias)};
    return verdict->as_whole ||
           (verdict->as_qualified && fits_qualifier(pattern->qualifier, frame));
}

static bool matches_unnamed(struct function_pattern *pattern, const struct frame *frame) {
    const struct address_range *wanted = &pattern->range;
    struct address_range own;
    if (pattern->is_range && range_of_frame(frame, &own))
        return own.is_placed == wanted->is_placed && own.first >= wanted->first &&
               own.first <= wanted->last && is_printed_form(wanted->module, own.module);
    return fits(pattern, &pattern->whole, frame_label(frame, &pattern->spelling));
}

bool function_pattern_matches(struct function_pattern *pattern, const struct tables *tables,
                              const struct frame *frame) {
    bool matches =
        frame->function ? matches_named(pattern, tables, frame) : matches_unnamed(pattern, frame);
    pattern->has_matched |= matches;
    return matches;
}

bool function_pattern_matches_name(struct function_pattern *pattern, struct span name) {
    return name.size && fits_any_sharer(pattern, &pattern->whole, name, false);
}

void function_pattern_free(struct function_pattern *pattern) {
    buffer_free(&pattern->whole.name);
    buffer_free(&pattern->whole.glob);
    buffer_free(&pattern->qualified.name);
    buffer_free(&pattern->qualified.glob);
    cache_free(&pattern->by_name);
    buffer_free(&pattern->spelling);
    buffer_free(&pattern->printed);
}
