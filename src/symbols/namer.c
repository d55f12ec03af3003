#include "symbols/namer.h"

#include "symbols/elf.h"

struct named_detail {
    const struct detail *detail;
    struct interval valid;
    uint64_t *tally; /* counts its samples */
};

/* A frame as the program counter, and as a return address. */
struct named_frame {
    struct naming {
        const struct stack *frames; /* any inlined ones, and the frame itself at the root */
        struct interval valid;
        bool found, has_symbols;
    } as[2];
};

static bool holds_at(struct interval valid, uint64_t time_ns) {
    return time_ns == UNKNOWN ? !valid.from && valid.to == UNKNOWN
                              : time_ns >= valid.from && time_ns < valid.to;
}

static struct naming name_frame(struct namer *namer, const struct frame *original,
                                struct location location) {
    struct tables *tables = namer->tables;
    struct frame frame = *original;
    bool renamed = frame.flags & FRAME_RESOLVED && location.function;
    if ((!frame.module || renamed) && location.module.size)
        frame.module = tables_string(tables, location.module);
    struct naming naming = {.found = location.function, .has_symbols = location.table};
    struct source_positions positions = {0};
    if (location.function) {
        frame.function = tables_function(tables, span_of(location.function->name));
        frame.flags |= FRAME_RESOLVED;
        if (location.table->debug_info)
            positions = debug_info_find(location.table->debug_info, location.link_address);
    }
    if (renamed) {
        frame.file = NULL;
        frame.line = 0;
    }
    if (!positions.count)
        naming.frames = tables_push(tables, &frame, NULL);
    for (size_t i = positions.count; i--;) {
        const struct source_position *position = &positions.items[i];
        if (position->function) {
            frame.function = tables_function(tables, span_of(position->function));
            frame.flags |= FRAME_INLINED;
        }
        frame.file = tables_string(tables, span_of(position->file));
        frame.line = position->line;
        naming.frames = tables_push(tables, &frame, naming.frames);
    }
    return naming;
}

/* A return address belongs to the call before it, which may be the last of another function. */
static struct naming resolve_frame(struct namer *namer, const struct frame *frame, bool is_return,
                                   uint64_t time_ns) {
    struct named_frame *known = MEMO(&namer->frames, struct named_frame, frame);
    if (known && known->as[is_return].frames && holds_at(known->as[is_return].valid, time_ns))
        return known->as[is_return];
    struct interval valid = ALL_TIME;
    struct location location =
        resolver_find(&namer->resolver, frame->address - is_return, time_ns, frame->module, &valid);
    struct naming naming = name_frame(namer, frame, location);
    naming.valid = valid;
    if (known)
        known->as[is_return] = naming;
    return naming;
}

static void narrow(struct interval *valid, struct interval by) {
    valid->from = MAX(valid->from, by.from);
    valid->to = MIN(valid->to, by.to);
}

static void push_frames(struct namer *namer, const struct stack *frames, bool with_inlined) {
    for (; frames; frames = frames->caller)
        if (with_inlined || !frames->caller)
            VECTOR_PUSH(&namer->stack, frames->frame);
}

static struct naming resolve_innermost(struct namer *namer, const struct detail *detail,
                                       const struct frame *frame, uint64_t time_ns) {
    struct naming naming = resolve_frame(namer, frame, false, time_ns);
    if (naming.has_symbols || !(detail->flags & DETAIL_HAS_CODE))
        return naming;
    struct naming by_code = name_frame(namer, frame, resolver_find_code(&namer->resolver, detail));
    by_code.valid = naming.valid;
    return by_code.has_symbols ? by_code : naming;
}

/* Fills namer->stack. Returns whether the innermost frame's module has symbols. */
static bool resolve_stack(struct namer *namer, const struct detail *detail, uint64_t time_ns,
                          struct interval *valid) {
    bool has_symbols = false;
    const struct frame *callee = NULL;
    size_t settled = 0; /* frames after these were inlined into the next, by an earlier naming */
    for (const struct stack *stack = detail->stack; stack; stack = stack->caller) {
        const struct frame *frame = stack->frame;
        if (frame->flags & FRAME_INLINED) {
            VECTOR_PUSH(&namer->stack, frame);
            continue;
        }
        bool is_return = callee && !(frame->flags & FRAME_GUESSED) &&
                         !span_is(pool_span(callee->function), SIGNAL_FRAME);
        if (frame->flags & FRAME_HAS_ADDRESS &&
            (!frame->function || frame->flags & FRAME_RESOLVED)) {
            struct naming naming = callee ? resolve_frame(namer, frame, is_return, time_ns)
                                          : resolve_innermost(namer, detail, frame, time_ns);
            has_symbols |= !callee && naming.has_symbols;
            narrow(valid, naming.valid);
            if (naming.found)
                namer->stack.count = settled;
            push_frames(namer, naming.frames, detail->type == TRACEMILL_SAMPLE);
        } else {
            VECTOR_PUSH(&namer->stack, frame);
        }
        settled = namer->stack.count;
        callee = frame;
    }
    return has_symbols;
}

/* After a return the register is stale and names a callee, so this is only a guess. */
static void guess_caller(struct namer *namer, const struct detail *sample, uint64_t time_ns,
                         struct interval *valid) {
    const struct frame **last = VECTOR_LAST(&namer->stack);
    if (!last || (*last)->flags & FRAME_GUESSED || sample->address < 2)
        return;
    const struct frame *sampled = *last;
    struct frame guess = {.address = (sample->address & ~(uint64_t)1) - 1,
                          .flags = FRAME_HAS_ADDRESS | FRAME_GUESSED};
    struct location caller = resolver_find(&namer->resolver, guess.address, time_ns, NULL, valid);
    struct location callee =
        resolver_find(&namer->resolver, sampled->address, time_ns, sampled->module, valid);
    if (caller.function && !(callee.function && callee.table == caller.table &&
                             callee.function->start == caller.function->start))
        push_frames(namer, name_frame(namer, &guess, caller).frames, true);
}

static uint64_t *tally_for(struct namer *namer, const struct frame *frame, bool has_symbols) {
    if (frame && frame->function)
        return &namer->named;
    const char *module = frame && frame->module
                             ? pool_add_text(&namer->module_names, pool_span(frame->module))
                             : NULL;
    struct unnamed_tally *tally = POOL_ENTRY(&namer->tallies, struct unnamed_tally, module);
    if (tally)
        tally->has_symbols |= has_symbols;
    return tally ? &tally->samples : NULL;
}

static struct named_detail name_detail(struct namer *namer, const struct event *event) {
    const struct detail *detail = event->detail;
    struct named_detail named = {detail, ALL_TIME, NULL};
    bool is_sample = detail->type == TRACEMILL_SAMPLE;
    if (detail->flags & DETAIL_DOUBTFUL || detail->type == TRACEMILL_MARK) {
        named.tally = is_sample ? &namer->doubtful : NULL;
        return named;
    }
    namer->stack.count = 0;
    bool has_symbols = resolve_stack(namer, detail, event->time_ns, &named.valid);
    if (namer->guess_callers && is_sample && detail->flags & DETAIL_HAS_ADDRESS)
        guess_caller(namer, detail, event->time_ns, &named.valid);
    struct detail copy = *detail;
    copy.stack = tables_stack_of(namer->tables, namer->stack.items,
                                 MIN(namer->stack.count, MAX_STACK_DEPTH));
    named.detail = tables_detail(namer->tables, &copy);
    if (is_sample)
        named.tally = tally_for(namer, copy.stack ? copy.stack->frame : NULL, has_symbols);
    return named;
}

static void name_event(struct namer *namer, struct batch *batch, struct event event) {
    while (event.count) {
        struct named_detail *named = MEMO(&namer->details, struct named_detail, event.detail);
        if (!named)
            return;
        if (!named->detail || !holds_at(named->valid, event.time_ns))
            *named = name_detail(namer, &event);
        uint64_t count = event.time_ns == UNKNOWN || event.count == 1
                             ? event.count
                             : event_count_before(&event, named->valid.to);
        batch_add_event(batch, named->detail, event.time_ns, count);
        if (named->tally) {
            *named->tally += count;
            namer->samples += count;
        }
        event.time_ns = event_time_at(&event, count);
        event.count -= count;
    }
}

void namer_apply(struct namer *namer, struct batch *batch) {
    namer->tables = batch->tables;
    memo_follow(&namer->details, batch->tables->generation);
    memo_follow(&namer->frames, batch->tables->generation);
    size_t count = batch->events.count;
    if (!count || !VECTOR_RESERVE(&namer->events, count))
        return;
    memcpy(namer->events.items, batch->events.items, count * sizeof(struct event));
    batch->events.count = 0;
    for (size_t i = 0; i < count; i++)
        name_event(namer, batch, namer->events.items[i]);
}

void namer_free(struct namer *namer) {
    resolver_free(&namer->resolver);
    pool_free(&namer->tallies);
    pool_free(&namer->module_names);
    memo_free(&namer->details);
    memo_free(&namer->frames);
    VECTOR_FREE(&namer->stack);
    VECTOR_FREE(&namer->events);
}
