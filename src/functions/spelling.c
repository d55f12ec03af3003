#include "functions/spelling.h"

#include "base/shared_name.h"
#include "functions/runtime.h"

enum { NARROWEST_NAME = 24, SHARERS_IN_SHORT = 3 };

/* Takes a pair of brackets, with all that is in it. */
static void take_brackets(struct span *text) {
    size_t size = 0;
    for (size_t depth = 0; size < text->size && (depth || !size); size++) {
        char c = text->data[size];
        depth += c == '<' || c == '(';
        depth -= c == ')' || (c == '>' && text->data[size - 1] != '-');
    }
    *text = span_after(*text, size);
}

/* Its sign is no bracket, and a space in it ends no return type. */
static void copy_operator(struct buffer *out, struct span *text) {
    size_t size = span_starts(*text, "()") ? 2 : 0;
    const char *ends = span_starts(*text, " ") ? "(<" : "( _abcdefghijklmnopqrstuvwxyz";
    for (bool is_call = size; !is_call && size < text->size && !strchr(ends, text->data[size]);)
        size++;
    buffer_printf(out, "operator%.*s", SPAN_FORMAT(span_first(*text, size)));
    *text = span_after(*text, size);
}

void name_add_bare(struct buffer *out, struct span name) {
    size_t start = out->size;
    bool has_return_type = !span_starts(name, "<") && span_contains(name, ">(");
    size_t untagged = name.size; /* what follows the last bracket that may end a tag */
    struct span last;
    if (span_split_last(name, "]", NULL, &last))
        untagged = last.size;
    while (name.size) {
        char c = name.data[0];
        bool follows_name = out->size > start && !strchr(". ", out->data[out->size - 1]);
        if (span_take(&name, "(anonymous namespace)::") ||
            (name.size > untagged && span_starts(name, "[abi:") &&
             span_split(name, "]", NULL, &name)))
            continue;
        if (span_take(&name, "operator")) {
            copy_operator(out, &name);
        } else if ((c == '<' || c == '(') && follows_name) {
            take_brackets(&name);
            if (c == '(' && !span_take(&name, " const::") && !span_take(&name, "::") &&
                !span_starts(name, "#"))
                return;
            buffer_add_text(out, c == '(' && !span_starts(name, "#") ? "::" : "");
        } else {
            buffer_add_byte(out, (uint8_t)c);
            out->size = c == ' ' && has_return_type ? start : out->size;
            name = span_after(name, 1);
        }
    }
}

struct span name_without_aliasing(struct span name) {
    span_split(name, "@", &name, NULL);
    while (span_take(&name, "_") || span_take(&name, "GI_") || span_take(&name, "libc_"))
        continue;
    return name;
}

bool frame_has_alias(const struct frame *frame) {
    struct span name = pool_span(frame->function);
    return (span_starts(name, "__") || span_contains(name, "@")) && !span_ends(name, "@plt") &&
           frame_is_in_c_library(frame);
}

static void add_one_short(struct buffer *out, struct span name, bool is_alias) {
    size_t start = out->size;
    name_add_bare(out, is_alias ? name_without_aliasing(name) : name);
    if (out->size == start)
        buffer_add_span(out, name);
}

void name_add_short(struct buffer *out, struct span name, bool is_alias) {
    struct span function;
    for (size_t i = 0; i < SHARERS_IN_SHORT && shared_name_take(&name, &function); i++) {
        buffer_add_text(out, i ? SHARED_NAME_SEPARATOR : "");
        add_one_short(out, function, is_alias);
    }
    buffer_add_text(out, name.size ? SHARED_NAME_SEPARATOR ELLIPSIS : "");
}

/* Marks what is inside each outermost pair of the brackets, "<>" or "()". */
static void hide_inside(struct span name, const char *brackets, bool *is_hidden) {
    size_t depth = 0;
    size_t inside = 0;
    for (size_t i = 0; i < name.size; i++) {
        struct span before = span_first(name, i);
        if (name.data[i] != brackets[0] && name.data[i] != brackets[1])
            continue;
        if (span_ends(before, "operator") || span_ends(before, "operator<") ||
            span_ends(before, "operator>") || span_ends(before, "-"))
            continue;
        if (name.data[i] == brackets[1] && depth && !--depth)
            memset(is_hidden + inside, true, i - inside);
        if (name.data[i] == brackets[0] && i && (depth || !span_ends(before, ".")) && !depth++)
            inside = i + 1;
    }
}

static void show_word(struct span name, size_t at, bool *is_hidden) {
    static const char separators[] = "<>(), ";
    for (size_t i = at; i-- && !strchr(separators, name.data[i]);)
        is_hidden[i] = false;
    for (size_t i = at; i < name.size && (i == at || !strchr(separators, name.data[i])); i++)
        is_hidden[i] = false;
}

static void add_shown(struct buffer *out, struct span name, const bool *is_hidden) {
    for (size_t start = 0, end = 0; start < name.size; start = end) {
        while (end < name.size && is_hidden[end] == is_hidden[start])
            end++;
        bool is_elided = is_hidden[start] && end - start > strlen(ELLIPSIS);
        buffer_add_span(out,
                        is_elided ? span_of(ELLIPSIS) : span_after(span_first(name, end), start));
    }
}

void name_add_outline(struct buffer *out, struct span name, const id_list *telling) {
    bool *is_hidden = memory_new(name.size + 1, sizeof *is_hidden);
    if (!is_hidden)
        return;
    hide_inside(name, "<>", is_hidden);
    hide_inside(name, "()", is_hidden);
    VECTOR_EACH (at, telling)
        show_word(name, *at, is_hidden);
    add_shown(out, name, is_hidden);
    free(is_hidden);
}

static void add_collapsed(struct buffer *out, struct span name, const char *brackets) {
    bool *is_hidden = memory_new(name.size, sizeof *is_hidden);
    if (!is_hidden)
        return;
    hide_inside(name, brackets, is_hidden);
    add_shown(out, name, is_hidden);
    free(is_hidden);
}

void name_add_elided(struct buffer *out, struct span name, size_t room) {
    static const char *const brackets[] = {"<>", "()"};
    struct buffer collapsed[COUNT_OF(brackets)] = {{0}};
    room = MAX(room, NARROWEST_NAME);
    for (size_t i = 0; i < COUNT_OF(brackets) && name.size > room; i++) {
        add_collapsed(&collapsed[i], name, brackets[i]);
        name = buffer_span(&collapsed[i]);
    }
    if (name.size > room) { /* the end of a name says the most */
        buffer_add_text(out, ELLIPSIS);
        name = span_after(name, name.size - room + strlen(ELLIPSIS));
        while (name.size && (((uint8_t)name.data[0] & 0xc0) == 0x80 || name.data[0] == '.'))
            name = span_after(name, 1);
    }
    buffer_add_span(out, name);
    for (size_t i = 0; i < COUNT_OF(brackets); i++)
        buffer_free(&collapsed[i]);
}

static bool take_hash(struct span *text, const char *before, size_t fewest, const char *after) {
    struct span rest = *text;
    uint64_t unused = 0;
    if (!span_take(&rest, before) || !span_take_hex(&rest, &unused) ||
        text->size - rest.size < strlen(before) + fewest || !span_take(&rest, after))
        return false;
    *text = rest;
    return true;
}

/* Go has dots in its names too, but not before a number. */
static bool is_clone_suffix(struct span rest) {
    static const char *const kinds[] = {
        ".constprop.", ".isra.",   ".part.",      ".lto_priv.", ".llvm.", ".__uniq.", ".cold.",
        " [clone .",   " (.llvm.", ".localalias", "@@",         "@GLIBC", NULL};
    return span_is(rest, ".cold") || span_starts_any(rest, kinds);
}

void name_add_stable(struct buffer *out, struct span name) {
    while (name.size && !(strchr(". @", name.data[0]) && is_clone_suffix(name))) {
        if (take_hash(&name, "::h", 16, "") || take_hash(&name, "[", 12, "]"))
            continue;
        buffer_add_byte(out, (uint8_t)name.data[0]);
        name = span_after(name, 1);
    }
}

/* Rust's symbol "<crate::Type as Trait>::run" is "crate::{impl#0}::run" to a debugger. */
void name_add_loose(struct buffer *out, struct span name) {
    struct buffer bare = {0};
    name_add_bare(&bare, name);
    struct span rest = buffer_span(&bare);
    struct span crate;
    struct span last;
    span_take_suffix(&rest, "::"); /* where "::<T>" was */
    bool is_closure =
        span_split(rest, "::{{closure", &rest, NULL) || span_split(rest, "::{closure", &rest, NULL);
    if (((span_contains(rest, " as ") && span_take(&rest, "<")) || span_contains(rest, "{impl#")) &&
        span_split(rest, "::", &crate, NULL) && span_split_last(rest, "::", NULL, &last))
        buffer_printf(out, "%.*s::{impl}::%.*s", SPAN_FORMAT(crate), SPAN_FORMAT(last));
    else
        buffer_add_span(out, span_ends(rest, "@plt") ? rest : name_without_aliasing(rest));
    buffer_add_text(out, is_closure ? "::{closure}" : "");
    buffer_free(&bare);
}
