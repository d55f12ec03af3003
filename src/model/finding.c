#include "model/finding.h"

#include <inttypes.h>

#include "base/text.h"

const char *finding_kind_name(enum finding_kind kind) {
    static const char *const names[FINDING_KINDS] = {
        "gap",     "backwards", "truncated",  "corrupt", "orphan-repeat",
        "overlap", "mismatch",  "unbalanced", "other",   "unfinished"};
    return names[kind];
}

struct finding finding_keep(const struct finding *finding, struct arena *arena) {
    struct finding copy = *finding;
    copy.message = arena_keep(arena, finding->message);
    copy.input = arena_keep(arena, finding->input);
    copy.bytes = arena_keep(arena, finding->bytes);
    return copy;
}

bool finding_is_damage(const struct finding *finding) {
    return finding->kind == FINDING_TRUNCATED || finding->kind == FINDING_CORRUPT ||
           finding->kind == FINDING_ORPHAN_REPEAT || finding->kind == FINDING_UNFINISHED;
}

void finding_describe(struct buffer *out, const struct finding *finding) {
    if (finding->input.size) {
        text_add_printable(out, finding->input);
        buffer_add_text(out, ": ");
    }
    if (finding->unit != PLACE_NONE)
        buffer_printf(out, "%s %" PRIu64 ": ", finding->unit == PLACE_LINE ? "line" : "offset",
                      finding->place);
    else if (finding->has_time)
        buffer_printf(out, "at %s s: ", say_seconds(finding->time_ns).text);
    buffer_printf(out, "%s: ", finding_kind_name(finding->kind));
    text_add_printable(out, finding->message);
}
