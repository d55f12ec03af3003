#include "readers/stacks/open_stack.h"

#include <inttypes.h>

#include "readers/frame_text.h"

void report_cut_frame(struct reader *reader, uint64_t level, uint64_t line) {
    bool is_last = line == reader->lines.number && reader->lines.unterminated;
    reader_report(reader, at_line(is_last ? FINDING_TRUNCATED : FINDING_CORRUPT, line),
                  "frame #%" PRIu64 " is cut short", level);
}

static int innermost_first(const void *left, const void *right) {
    const struct numbered_frame *a = left;
    const struct numbered_frame *b = right;
    return a->level != b->level ? COMPARE(a->level, b->level) : COMPARE(a->line, b->line);
}

/* Half a name would be a wrong one. */
static void drop_cut_names(struct open_stack *stack, struct reader *reader) {
    VECTOR_EACH (entry, &stack->frames) {
        if (!entry->is_bare || !entry->frame)
            continue;
        report_cut_frame(reader, entry->level, entry->line);
        stack->is_partial |= entry->line == reader->lines.number && reader->lines.unterminated;
        struct frame unnamed = *entry->frame;
        unnamed.function = NULL;
        entry->frame = tables_frame(reader->tables, &unnamed);
    }
}

bool open_stack_has_longer_module(const struct open_stack *stack, struct span start) {
    bool has_longer = false;
    VECTOR_EACH (entry, &stack->frames) {
        const struct module *module = frame_module(entry->frame);
        struct span path = pool_span(module ? module->path : NULL);
        if (span_equal(path, start))
            return false;
        has_longer |= span_equal(span_first(path, start.size), start);
    }
    return has_longer;
}

void open_stack_check(struct open_stack *stack, struct reader *reader, bool may_skip) {
    if (stack->is_shuffled)
        VECTOR_SORT(&stack->frames, innermost_first);
    if (stack->has_bare_frames && stack->has_full_frames)
        drop_cut_names(stack, reader);
    for (size_t i = 1; i < stack->frames.count && !may_skip; i++) {
        const struct numbered_frame *entry = &stack->frames.items[i];
        if (entry->level != entry[-1].level + 1)
            reader_report(reader, at_line(FINDING_CORRUPT, entry->line),
                          "expected frame #%" PRIu64 ", found #%" PRIu64 "%s", entry[-1].level + 1,
                          entry->level,
                          entry->level > entry[-1].level ? "; the stack lacks those between" : "");
    }
}

/* Unless it is told to leave all out, GDB leaves out only those of callers of inlined frames. */
static bool omits_addresses(const struct open_stack *stack) {
    for (size_t i = stack->has_arguments ? stack->frames.count : 0; i--;)
        if (stack->frames.items[i].frame && stack->frames.items[i].frame->flags & FRAME_HAS_ADDRESS)
            return true;
    return false;
}

const struct stack *open_stack_intern(const struct open_stack *stack, struct tables *tables) {
    const struct stack *interned = NULL;
    bool omits = omits_addresses(stack);
    for (size_t i = stack->frames.count; i--;) {
        const struct numbered_frame *entry = &stack->frames.items[i];
        bool has_caller = interned && entry[1].level == entry->level + 1;
        interned = has_caller ? frame_push_listed(tables, entry->frame, interned, omits)
                              : tables_stack(tables, entry->frame, interned);
        if (entry->inlined)
            interned = tables_stack(tables, entry->inlined, interned);
    }
    return interned;
}

void open_stack_clear(struct open_stack *stack) {
    *stack = (struct open_stack){.frames = {stack->frames.items, 0, stack->frames.capacity}};
}
