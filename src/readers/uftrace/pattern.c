#include "readers/uftrace/pattern.h"

#include <fnmatch.h>

#include "base/demangle.h"
#include "base/limits.h"
#include "base/units.h"
#include "functions/spelling.h"

/* Whether regcomp() and regexec() stay cheap. They copy what is repeated, and search for a \1. */
static bool is_modest(const char *expression) {
    enum { MAX_COPIES = 4 * KIB, MAX_REPETITIONS = 12 };
    uint64_t copies = strlen(expression);
    size_t repetitions = 0;
    for (const char *at = expression; *at; at++) {
        struct span bounds = span_of(at + 1);
        uint64_t least = 0;
        uint64_t most = 0;
        if (*at == '\\' && is_digit(at[1]))
            return false;
        if (*at == '{') {
            span_take_decimal(&bounds, &least);
            if (span_take(&bounds, ","))
                span_take_decimal(&bounds, &most);
            copies = saturating_multiply(copies, saturating_add(MAX(least, most), 1));
        }
        bool repeats_compound = at > expression && strchr("*+?})", at[-1]) && strchr("*+?{", *at);
        if (repeats_compound && *at == '+')
            copies = saturating_multiply(copies, 2);
        repetitions += repeats_compound;
    }
    return copies <= MAX_COPIES && repetitions <= MAX_REPETITIONS;
}

void name_pattern_compile(struct name_pattern *pattern, const char *text, bool is_glob) {
    *pattern = (struct name_pattern){.kind = PATTERN_EXACT, .text = text};
    if (!strpbrk(text, ".?*+-^$|()[]{}"))
        return;
    if (is_glob)
        pattern->kind = PATTERN_GLOB;
    else if (!span_starts(span_of(text), "operator ") && is_modest(text) &&
             !regcomp(&pattern->regex, text, REG_EXTENDED | REG_NOSUB))
        pattern->kind = PATTERN_REGEX;
}

bool name_pattern_matches(const struct name_pattern *pattern, const char *name) {
    return pattern->kind == PATTERN_REGEX  ? !regexec(&pattern->regex, name, 0, NULL, 0)
           : pattern->kind == PATTERN_GLOB ? !fnmatch(pattern->text, name, 0)
                                           : !strcmp(pattern->text, name);
}

void name_pattern_free(struct name_pattern *pattern) {
    if (pattern->kind == PATTERN_REGEX)
        regfree(&pattern->regex);
}

/* uftrace keeps the symbol's own name of an unnamed namespace, and makes a scope of an ABI tag. */
static void respell(struct buffer *out, struct span name) {
    for (struct span tag; name.size;) {
        if (span_take(&name, "(anonymous namespace)")) {
            buffer_add_text(out, "_GLOBAL__N_1");
        } else if (span_take(&name, "[abi:") && span_split(name, "]", &tag, &name)) {
            buffer_printf(out, "::%.*s", SPAN_FORMAT(tag));
        } else {
            buffer_add_span(out, span_first(name, 1));
            name = span_after(name, 1);
        }
    }
}

void name_add_as_uftrace(struct buffer *out, struct span symbol) {
    if (!may_be_mangled(symbol)) {
        buffer_add_span(out, symbol);
        return;
    }
    struct buffer full = {0};
    struct buffer respelt = {0};
    demangle(&full, symbol);
    respell(&respelt, buffer_span(&full));
    name_add_bare(out, buffer_span(&respelt));
    buffer_free(&full);
    buffer_free(&respelt);
}
