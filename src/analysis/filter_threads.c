/* Chooses threads by any of their names, and puts their stacks under them. */
#include "analysis/filter_parts.h"

#include <fnmatch.h>

#include "functions/pattern.h"
#include "model/label.h"

void filter_survey_threads(struct filter *filter, const struct batch *batch) {
    VECTOR_EACH (event, &batch->events) {
        const struct thread *thread = event->detail->thread;
        bool *seen = thread ? CACHED(&filter->surveyed, batch->tables, bool, thread) : NULL;
        if (seen && !*seen && !is_process_change(event->detail))
            *seen = roster_add(&filter->roster, batch->input, thread);
    }
}

static bool is_id_of(const char *pattern, const struct member *member) {
    uint64_t tid = 0;
    return span_to_decimal(span_of(pattern), &tid) && tid == member->thread.tid;
}

static bool name_matches(const char *pattern, const char *name) {
    return name &&
           (is_printed_form(span_of(pattern), pool_span(name)) || !fnmatch(pattern, name, 0));
}

/* A name, or a label such as "worker (412)". */
static bool alias_matches(const char *pattern, const struct alias *alias) {
    const struct thread *thread = alias->description;
    struct buffer label = {0};
    bool matches = name_matches(pattern, thread->name) || name_matches(pattern, thread->process) ||
                   is_printed_form(span_of(pattern), thread_label(thread, &label)) ||
                   is_printed_form(span_of(pattern), process_label(thread, &label));
    buffer_free(&label);
    return matches;
}

/* What the names that a thread has had so far come to. */
struct naming {
    const struct alias *latest;
    bool is_wanted, is_wanted_as_any_program;
};

struct wanted_program {
    const struct member *member;
    const char *process;
};

static const struct naming *naming_of(struct filter *filter, const struct member *member) {
    struct naming *naming = MEMO(&filter->namings, struct naming, member);
    if (!naming)
        return NULL;
    for (const struct alias *alias = member->aliases; alias != naming->latest;
         alias = alias->earlier) {
        struct wanted_program key = {member, alias->description->process};
        VECTOR_EACH (pattern, &filter->options->threads) {
            if (!alias_matches(*pattern, alias))
                continue;
            naming->is_wanted = true;
            naming->is_wanted_as_any_program |= !key.process;
            pool_add(&filter->wanted_programs, &key, sizeof key, 0);
        }
    }
    naming->latest = member->aliases;
    return naming;
}

/* Any of its names counts, but not those that it had as another program. */
bool filter_wants_member(struct filter *filter, const struct member *member, const char *process) {
    VECTOR_EACH (pattern, &filter->options->threads) {
        if (member && is_id_of(*pattern, member))
            return true;
    }
    const struct naming *naming = member && member->aliases ? naming_of(filter, member) : NULL;
    if (!naming || !naming->is_wanted)
        return false;
    struct wanted_program key = {member,
                                 tables_import_string(&filter->roster.descriptions, process)};
    return !process || naming->is_wanted_as_any_program ||
           pool_find(&filter->wanted_programs, &key, sizeof key);
}

bool filter_wants_thread(struct filter *filter, const struct detail *detail) {
    const struct thread *thread = detail->thread;
    if (!filter->options->threads.count || (!thread && detail->type == TRACEMILL_COUNTER))
        return true;
    return thread && filter_wants_member(filter, roster_add(&filter->roster, filter->input, thread),
                                         thread->process);
}

bool filter_has_met_thread(const struct filter *filter, const char *pattern) {
    for (size_t id = 1; id <= pool_count(&filter->roster.members); id++) {
        const struct member *member = pool_at(&filter->roster.members, id);
        if (is_id_of(pattern, member))
            return true;
        for (const struct alias *alias = member->aliases; alias; alias = alias->earlier)
            if (alias_matches(pattern, alias))
                return true;
    }
    return false;
}

struct rooted_stack {
    struct rooted_key {
        const struct stack *stack;
        const struct frame *root;
    } key;
    const struct stack *result;
};

/* Stacks share their callers, so each is put on a root only once. */
static const struct stack *put_on_root(struct filter *filter, const struct stack *stack,
                                       const struct frame *root) {
    struct tables *tables = filter->batch->tables;
    const struct stack *result = tables_stack(tables, root, NULL);
    bool fits = stack->depth < MAX_STACK_DEPTH;
    for (; stack && filter->path.count < MAX_STACK_DEPTH - 1; stack = stack->caller) {
        struct rooted_key key = {stack, root};
        struct rooted_stack *known =
            POOL_ENTRY(cache_pool(&filter->rooted, tables), struct rooted_stack, key);
        if (!known || (fits && known->result)) {
            result = known ? known->result : NULL;
            break;
        }
        VECTOR_PUSH(&filter->path, known);
    }
    while (filter->path.count) {
        struct rooted_stack *next = filter->path.items[--filter->path.count];
        if (!(next->key.stack->frame->flags & FRAME_THREAD))
            result = tables_stack(tables, next->key.stack->frame, result);
        next->result = fits ? result : next->result;
    }
    return result;
}

const struct detail *filter_add_root(struct filter *filter, const struct detail *detail) {
    struct tables *tables = filter->batch->tables;
    if (!filter->options->thread_roots || !detail->stack || detail->type == TRACEMILL_MARK)
        return detail;
    struct frame root = {.flags = FRAME_THREAD};
    const struct member *member = roster_add(&filter->roster, filter->input, detail->thread);
    root.function =
        tables_string(tables, thread_label(member ? &member->thread : NULL, &filter->scratch));
    struct detail rooted = *detail;
    rooted.stack = put_on_root(filter, detail->stack, tables_frame(tables, &root));
    return tables_detail(tables, &rooted);
}
