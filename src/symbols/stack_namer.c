#include "symbols/stack_namer.h"

#include "symbols/elf.h"

/* A frame as the program counter, and as a return address. */
struct named_frame {
    struct naming {
        const struct stack *frames; /* any inlined ones, and the frame itself at the root */
        struct interval valid;
        uint64_t pid;
        bool found, has_symbols, is_shared;
    } as[2];
};

/* A stack as the callers of an ordinary frame in a sample. */
struct named_callers {
    const struct stack *stack;
    struct interval valid;
    uint64_t pid;
};

/* A load says most. A name that an earlier symbol file gave says no more than this one's. */
static const struct mapping *mapping_for(struct tables *tables, const struct frame *frame,
                                         struct location location) {
    const struct mapping *known = location.mapping;
    bool is_from_trace = known && (known->flags || !(frame->flags & FRAME_RESOLVED) ||
                                   !location.function || frame->flags & FRAME_HAS_OFFSET);
    if (is_from_trace || !location.table)
        return tables_import_mapping(tables, known);
    return tables_unplaced(tables,
                           tables_module(tables, span_of(location.table->module), span_of("")));
}

const char *location_callee(struct location caller) {
    if (!caller.function)
        return NULL;
    debug_info_find_sharers(caller.table, caller.function);
    return caller.function->is_shared ? NULL : debug_info_callee(caller.table, caller.link_address);
}

/* The symbol of the one function that ran, of several that share the code; or NULL. */
static const char *settled_symbol(struct location location) {
    const struct sharers *sharers = table_sharers(location.table, location.function);
    return sharers && location.called_as ? sharers_find(sharers, location.called_as) : NULL;
}

const struct stack *name_at(struct tables *tables, struct frame frame, struct location location,
                            struct warnings *warnings) {
    struct source_positions positions = {0};
    if (location.function) {
        debug_info_find_sharers(location.table, location.function);
        const char *settled = settled_symbol(location);
        frame.function =
            tables_function(tables, span_of(settled ? settled : location.function->name));
        frame.homonym =
            location.function->is_shared ? 0 : table_homonym(location.table, location.function);
        if (frame.flags & FRAME_RESOLVED) {
            frame.file = NULL;
            frame.line = 0;
        }
        if (frame.homonym && !frame.file)
            frame.file =
                tables_string(tables, span_of(table_source(location.table, location.function)));
        frame.flags |= FRAME_RESOLVED;
        if (settled || !location.function->is_shared)
            positions =
                debug_info_find_as(location.table, location.link_address, settled, warnings);
    }
    const struct stack *frames = positions.count ? NULL : tables_push(tables, &frame, NULL);
    for (size_t i = positions.count; i--;) {
        const struct source_position *position = &positions.items[i];
        if (position->function) {
            frame.function = tables_function(tables, span_of(position->function));
            frame.homonym = 0;
            frame.flags |= FRAME_INLINED;
        }
        frame.file = tables_string(tables, span_of(position->file));
        frame.line = position->line;
        frames = tables_push(tables, &frame, frames);
    }
    return frames;
}

static struct naming name_frame(struct stack_namer *namer, const struct frame *original,
                                struct location location) {
    struct frame frame = *original;
    frame.mapping = mapping_for(namer->tables, original, location);
    return (struct naming){.frames = name_at(namer->tables, frame, location, namer->warnings),
                           .found = location.function,
                           .has_symbols = location.table,
                           .is_shared = location.function && location.function->is_shared};
}

static struct query query_of(const struct frame *frame, const struct event *event) {
    return (struct query){frame->address, frame->flags & FRAME_HAS_OFFSET, frame->mapping,
                          pid_of(event->detail), event->time_ns};
}

/* A return address belongs to the call before it, which may be the last of another function. */
static struct naming resolve_frame(struct stack_namer *namer, const struct frame *frame,
                                   bool is_return, const struct event *event) {
    struct query query = query_of(frame, event);
    struct named_frame *known = CACHED(&namer->frames, namer->tables, struct named_frame, frame);
    struct naming naming = known ? known->as[is_return] : (struct naming){0};
    bool is_placed = frame->mapping && frame->mapping->flags & MAPPING_HAS_ADDRESS;
    if (naming.frames && holds_at(naming.valid, query.time_ns) &&
        (is_placed || naming.pid == query.pid))
        return naming;
    struct interval valid = ALL_TIME;
    query.address -= is_return;
    naming = name_frame(namer, frame, resolver_find(namer->resolver, query, &valid));
    naming.valid = valid;
    naming.pid = query.pid;
    if (known)
        known->as[is_return] = naming;
    return naming;
}

/* Of the functions that share a frame's code, its caller may have called just one. */
static struct naming settle_by_caller(struct stack_namer *namer, const struct stack *stack,
                                      bool is_return, const struct event *event,
                                      struct naming naming) {
    const struct stack *caller = stack->caller;
    while (caller && caller->frame->flags & FRAME_INLINED)
        caller = caller->caller;
    if (!caller || !(caller->frame->flags & (FRAME_HAS_ADDRESS | FRAME_HAS_OFFSET)) ||
        caller->frame->flags & FRAME_GUESSED)
        return naming;
    struct query call = query_of(caller->frame, event);
    struct query query = query_of(stack->frame, event);
    call.address--;
    query.address -= is_return;
    struct location location = resolver_find(namer->resolver, query, &naming.valid);
    location.called_as = location_callee(resolver_find(namer->resolver, call, &naming.valid));
    if (location.function && location.called_as)
        naming.frames = name_frame(namer, stack->frame, location).frames;
    return naming;
}

static void narrow(struct interval *valid, struct interval by) {
    valid->from = MAX(valid->from, by.from);
    valid->to = MIN(valid->to, by.to);
}

static void push_frames(struct stack_namer *namer, const struct stack *frames, bool with_inlined) {
    for (; frames; frames = frames->caller)
        if (with_inlined || !frames->caller)
            VECTOR_PUSH(&namer->stack, frames->frame);
}

static struct naming resolve_innermost(struct stack_namer *namer, const struct frame *frame,
                                       const struct event *event) {
    const struct detail *detail = event->detail;
    struct naming naming = resolve_frame(namer, frame, false, event);
    if (naming.has_symbols || !(detail->flags & DETAIL_HAS_CODE))
        return naming;
    struct naming by_code = name_frame(namer, frame, resolver_find_code(namer->resolver, detail));
    by_code.valid = naming.valid;
    return by_code.has_symbols ? by_code : naming;
}

static bool guesses_caller(const struct stack_namer *namer, const struct detail *detail) {
    return namer->guess_callers && detail->type == TRACEMILL_SAMPLE &&
           detail->flags & DETAIL_HAS_LINK;
}

/* Gives callers that are named already. Any others start a part, to be remembered by it. */
static bool recall(struct stack_namer *namer, const struct stack *callers,
                   const struct event *event, struct named_stack *named) {
    if (event->detail->type != TRACEMILL_SAMPLE || guesses_caller(namer, event->detail))
        return false;
    const struct named_callers *known =
        CACHED(&namer->callers, namer->tables, struct named_callers, callers);
    if (known && known->stack && known->pid == pid_of(event->detail) &&
        holds_at(known->valid, event->time_ns)) {
        named->stack = known->stack;
        named->valid = known->valid;
        return true;
    }
    VECTOR_PUSH(&namer->parts, (struct stack_part){callers, namer->stack.count, ALL_TIME});
    return false;
}

/* Fills namer->stack and its parts, up to any callers that are recalled, which it returns. */
static struct named_stack resolve_stack(struct stack_namer *namer, const struct event *event) {
    const struct detail *detail = event->detail;
    struct named_stack named = {.valid = ALL_TIME};
    const struct frame *callee = NULL;
    size_t settled = 0; /* frames after these were inlined into the next, by an earlier naming */
    for (const struct stack *stack = detail->stack; stack; stack = stack->caller) {
        const struct frame *frame = stack->frame;
        bool was_call = callee && !span_is(pool_span(callee->function), SIGNAL_FRAME);
        if (was_call && settled == namer->stack.count && recall(namer, stack, event, &named))
            break;
        if (frame->flags & FRAME_INLINED) {
            VECTOR_PUSH(&namer->stack, frame);
            continue;
        }
        if (frame->flags & (FRAME_HAS_ADDRESS | FRAME_HAS_OFFSET) &&
            (!frame->function || frame->flags & FRAME_RESOLVED)) {
            bool is_return = was_call && !(frame->flags & FRAME_GUESSED);
            struct naming naming = callee ? resolve_frame(namer, frame, is_return, event)
                                          : resolve_innermost(namer, frame, event);
            if (naming.is_shared)
                naming = settle_by_caller(namer, stack, is_return, event, naming);
            named.has_symbols |= !callee && naming.has_symbols;
            narrow(&namer->parts.items[namer->parts.count - 1].valid, naming.valid);
            if (naming.found)
                namer->stack.count = settled;
            push_frames(namer, naming.frames, detail->type == TRACEMILL_SAMPLE);
        } else {
            VECTOR_PUSH(&namer->stack, frame);
        }
        settled = namer->stack.count;
        callee = frame;
    }
    return named;
}

static void put_parts_on(struct stack_namer *namer, struct named_stack *named, uint64_t pid) {
    while (namer->parts.count) {
        struct stack_part part = namer->parts.items[--namer->parts.count];
        while (namer->stack.count > part.first_frame)
            named->stack =
                tables_stack(namer->tables, namer->stack.items[--namer->stack.count], named->stack);
        narrow(&named->valid, part.valid);
        struct named_callers *known = part.callers ? CACHED(&namer->callers, namer->tables,
                                                            struct named_callers, part.callers)
                                                   : NULL;
        if (known)
            *known = (struct named_callers){named->stack, named->valid, pid};
    }
}

/* After a return the register is stale and names a callee, so this is only a guess. */
static void guess_caller(struct stack_namer *namer, const struct event *event,
                         struct interval *valid) {
    uint64_t link = event->detail->sample.link;
    const struct frame **last = VECTOR_LAST(&namer->stack);
    if (!last || (*last)->flags & FRAME_GUESSED || link < 2)
        return;
    const struct frame *sampled = *last;
    struct frame guess = {.address = (link & ~(uint64_t)1) - 1,
                          .flags = FRAME_HAS_ADDRESS | FRAME_GUESSED};
    struct location caller = resolver_find(namer->resolver, query_of(&guess, event), valid);
    struct location callee = resolver_find(namer->resolver, query_of(sampled, event), valid);
    if (caller.function && !(callee.function && callee.table == caller.table &&
                             callee.function->start == caller.function->start))
        push_frames(namer, name_frame(namer, &guess, caller).frames, true);
}

/* Padding at either end of a bin is nobody's, and does no harm. */
static bool spans_two_functions(struct stack_namer *namer, const struct event *event) {
    enum { PROBES = 8 };
    const struct detail *sample = event->detail;
    uint64_t width = 0;
    if (list_count(sample->labels) != 2 || !sample->stack ||
        strcmp(sample->labels[0], LABEL_BIN_BYTES) != 0 ||
        !span_to_decimal(pool_span(sample->labels[1]), &width) || !width)
        return false;
    struct query query = query_of(sample->stack->frame, event);
    const struct function_range *middle = resolver_find(namer->resolver, query, &ALL_TIME).function;
    uint64_t first = query.address - width / 2;
    for (uint64_t i = 0; middle && i <= PROBES; i++) {
        query.address = first + (i < PROBES ? width / PROBES * i : width - 1);
        const struct function_range *other =
            resolver_find(namer->resolver, query, &ALL_TIME).function;
        if (other && other->start != middle->start)
            return true;
    }
    return false;
}

struct named_stack name_stack(struct stack_namer *namer, const struct event *event) {
    const struct detail *detail = event->detail;
    if (spans_two_functions(namer, event))
        return (struct named_stack){detail->stack, ALL_TIME, .has_symbols = true};
    namer->stack.count = 0;
    VECTOR_PUSH(&namer->parts, (struct stack_part){.valid = ALL_TIME});
    if (!namer->parts.count)
        return (struct named_stack){detail->stack, .valid = ALL_TIME};
    struct named_stack named = resolve_stack(namer, event);
    if (guesses_caller(namer, detail))
        guess_caller(namer, event, &named.valid);
    put_parts_on(namer, &named, pid_of(detail));
    if (stack_depth(named.stack) > MAX_STACK_DEPTH) {
        push_frames(namer, named.stack, true);
        named.stack = tables_stack_of(namer->tables, namer->stack.items,
                                      MIN(namer->stack.count, MAX_STACK_DEPTH));
        named.is_cut = true;
    }
    return named;
}

void stack_namer_free(struct stack_namer *namer) {
    cache_free(&namer->frames);
    cache_free(&namer->callers);
    VECTOR_FREE(&namer->parts);
    VECTOR_FREE(&namer->stack);
}
