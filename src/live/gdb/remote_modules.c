/* What a remote program has loaded, from GDB's list of the sections of its files. */
#include <inttypes.h>

#include "live/gdb/target.h"

enum { NOTE_HEADER_BYTES = 16 };

/* "0x1040 - 0x1150 is .text in /lib/libm.so.6", with no path for the program's own. */
static bool parse_section(struct span line, struct interval *range, struct span *name,
                          struct span *path) {
    span_take_blanks(&line);
    if (!span_take_address(&line, &range->from) || !span_take(&line, " - ") ||
        !span_take_address(&line, &range->to) || !span_take(&line, " is "))
        return false;
    *name = span_take_word(&line);
    if (span_take(&line, "in "))
        *path = line;
    span_take(path, "target:");
    return !span_starts(*path, "system-supplied");
}

void remote_list_code(struct target *target, struct code_list *list) {
    struct span text = target_console(target, 0, "info files");
    struct span program;
    if (!span_split(text, "Local exec file:\n\t`", NULL, &text) ||
        !span_split(text, "',", &program, &text))
        return;
    target->session.process = pool_add_text(&target->session.names, span_base_name(program));
    struct mapped_code *code = NULL;
    for (struct span line; span_split(text, "\n", &line, &text);) {
        struct interval range;
        struct span name;
        struct span path = program;
        if (!parse_section(line, &range, &name, &path))
            continue;
        if (!code || !span_is(path, code->path)) {
            list->items.count -= code && !code->size;
            VECTOR_PUSH(&list->items, (struct mapped_code){.path = arena_copy(&list->paths, path),
                                                           .offset = UNKNOWN});
            code = VECTOR_LAST(&list->items);
        }
        if (code && span_is(name, ".text")) {
            code->address = range.from;
            code->size = range.to - range.from;
        } else if (code && span_is(name, ".note.gnu.build-id")) {
            code->header = range;
        }
    }
    list->items.count -= code && !code->size;
}

/* From the target's memory, since the file that GDB has may be of another build. */
struct build_id remote_build_id(struct target *target, const struct mapped_code *code) {
    struct build_id id = {{0}};
    uint64_t size = code->header.to - code->header.from;
    if (size <= NOTE_HEADER_BYTES || size > NOTE_HEADER_BYTES + MAX_BUILD_ID_BYTES)
        return id;
    gdb_send(&target->gdb, "-data-read-memory-bytes 0x%" PRIx64 " %" PRIu64, code->header.from,
             size);
    const struct mi_value *blocks = mi_find(target_answer(target, target->gdb.sent), "memory");
    struct span digits = mi_text(mi_next(blocks, NULL), "contents");
    struct span rest = span_after(digits, 2 * (NOTE_HEADER_BYTES - sizeof "GNU"));
    if (digits.size == 2 * size && span_take(&rest, "474e5500"))
        memcpy(id.text, rest.data, rest.size);
    return id;
}
