#include "symbols/namer.h"

struct input_resolver {
    uint64_t input;
    struct resolver resolver;
    bool is_settled;
};

struct named_detail {
    const struct detail *detail;
    struct interval valid;
    uint64_t *tally; /* counts its samples */
};

void namer_open(struct namer *namer, struct symbol_library *library, bool guess_callers,
                struct warnings *warnings) {
    *namer = (struct namer){.library = library,
                            .warnings = warnings,
                            .stacks = {.warnings = warnings, .guess_callers = guess_callers}};
}

static void free_resolvers(struct namer *namer) {
    for (size_t id = 1; id <= pool_count(&namer->resolvers); id++)
        resolver_free(&((struct input_resolver *)pool_at(&namer->resolvers, id))->resolver);
    pool_free(&namer->resolvers);
}

static struct input_resolver *resolver_for(struct namer *namer, uint64_t input) {
    struct input_resolver *found = POOL_ENTRY(&namer->resolvers, struct input_resolver, input);
    if (found && !found->resolver.library)
        resolver_open(&found->resolver, namer->library, namer->collects_code);
    return found;
}

bool namer_start_survey(struct namer *namer) {
    free_resolvers(namer);
    library_enter(namer->library, namer->warnings);
    namer->collects_code = library_executables(namer->library)->count;
    library_leave(namer->library);
    return namer->collects_code;
}

void namer_survey(struct namer *namer, const struct batch *batch) {
    struct input_resolver *input = resolver_for(namer, batch->input);
    library_enter(namer->library, namer->warnings);
    if (input)
        resolver_survey(&input->resolver, batch);
    library_leave(namer->library);
}

static uint64_t *tally_for(struct namer *namer, const struct frame *frame, bool has_symbols) {
    if (frame && frame->function)
        return &namer->named;
    const struct module *module =
        tables_import_module(&namer->tallied_modules, frame_module(frame));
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
    struct named_stack stack = name_stack(&namer->stacks, event);
    struct detail copy = *detail;
    copy.stack = stack.stack;
    copy.flags |= stack.is_cut ? DETAIL_PARTIAL : 0;
    named.detail = tables_detail(namer->stacks.tables, &copy);
    named.valid = stack.valid;
    if (is_sample)
        named.tally = tally_for(namer, copy.stack ? copy.stack->frame : NULL, stack.has_symbols);
    return named;
}

static void name_event(struct namer *namer, struct batch *batch, struct event event) {
    while (event.count) {
        struct named_detail *named =
            CACHED(&namer->details, batch->tables, struct named_detail, event.detail);
        if (!named)
            return;
        if (!named->detail || !holds_at(named->valid, event.time_ns)) {
            library_enter(namer->library, namer->warnings);
            *named = name_detail(namer, &event);
            library_leave(namer->library);
        }
        uint64_t count = event.time_ns == UNKNOWN || event.count == 1
                             ? event.count
                             : event_count_before(&event, named->valid.to);
        struct event part = event;
        part.count = count;
        batch_add_as(batch, named->detail, part);
        if (named->tally) {
            *named->tally += count;
            namer->samples += count;
        }
        event.time_ns = event_time_at(&event, count);
        event.count -= count;
    }
}

void namer_apply(struct namer *namer, struct batch *batch) {
    size_t count = batch->events.count;
    struct input_resolver *input = resolver_for(namer, batch->input);
    if (!count || !input || !VECTOR_RESERVE(&namer->events, count))
        return;
    namer->stacks.tables = batch->tables;
    namer->stacks.resolver = &input->resolver;
    if (!input->is_settled) {
        library_enter(namer->library, namer->warnings);
        resolver_settle(&input->resolver);
        library_leave(namer->library);
        input->is_settled = true;
    }
    memcpy(namer->events.items, batch->events.items, count * sizeof(struct event));
    batch->events.count = 0;
    for (size_t i = 0; i < count; i++)
        name_event(namer, batch, namer->events.items[i]);
}

void namer_free(struct namer *namer) {
    free_resolvers(namer);
    pool_free(&namer->tallies);
    tables_free(&namer->tallied_modules);
    cache_free(&namer->details);
    stack_namer_free(&namer->stacks);
    VECTOR_FREE(&namer->events);
}
