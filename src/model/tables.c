#include "model/tables.h"

#include <stdatomic.h>

#include "base/demangle.h"
#include "base/text.h"

static const void *intern(struct tables *tables, struct pool *pool, const void *key, size_t size,
                          size_t extra_weight) {
    size_t before = pool_count(pool);
    const void *entry = pool_add(pool, key, size, 0);
    if (pool_count(pool) > before)
        tables->weight += ENTRY_WEIGHT + extra_weight;
    return entry;
}

const char *tables_value(struct tables *tables, struct span text) {
    const char *known = pool_find(&tables->strings, text.data, text.size);
    if (known)
        return known;
    struct buffer cleaned = {0};
    if (!text_is_clean(text)) {
        text_add_clean(&cleaned, text);
        text = buffer_span(&cleaned);
    }
    const char *string = intern(tables, &tables->strings, text.data, text.size, text.size);
    buffer_free(&cleaned);
    return string;
}

const char *tables_string(struct tables *tables, struct span text) {
    return text.size ? tables_value(tables, text) : NULL;
}

const char *tables_function(struct tables *tables, struct span name) {
    if (may_be_mangled(name)) {
        tables->scratch.size = 0;
        demangle(&tables->scratch, name);
        name = buffer_span(&tables->scratch);
    }
    return span_is(name, "??") ? NULL : tables_string(tables, name);
}

text_list tables_list(struct tables *tables, const char *const *items, size_t count) {
    return intern(tables, &tables->lists, count ? (const void *)items : "", count * sizeof *items,
                  count * ITEM_WEIGHT);
}

const struct thread *tables_thread(struct tables *tables, const struct thread *thread) {
    if (thread->pid == UNKNOWN && thread->tid == UNKNOWN && !thread->process && !thread->name)
        return NULL;
    return intern(tables, &tables->threads, thread, sizeof *thread, 0);
}

static const char *intern_build_id(struct tables *tables, struct span digits) {
    struct buffer bytes = {0};
    tables->scratch.size = 0;
    if (digits.size <= 2 * (size_t)MAX_BUILD_ID_BYTES && text_add_unhexed(&bytes, digits))
        text_add_hex(&tables->scratch, buffer_span(&bytes));
    buffer_free(&bytes);
    return tables_string(tables, buffer_span(&tables->scratch));
}

const struct module *tables_module(struct tables *tables, struct span path, struct span build_id) {
    struct module module = {.path = tables_string(tables, path)};
    if (!module.path)
        return NULL;
    module.name = tables_string(tables, span_base_name(pool_span(module.path)));
    module.build_id = build_id.size ? intern_build_id(tables, build_id) : NULL;
    return intern(tables, &tables->modules, &module, sizeof module, 0);
}

const struct mapping *tables_mapping(struct tables *tables, struct mapping mapping) {
    mapping.address = mapping.flags & MAPPING_HAS_ADDRESS ? mapping.address : 0;
    mapping.size = mapping.flags & MAPPING_HAS_SIZE ? mapping.size : 0;
    mapping.offset = mapping.flags & MAPPING_HAS_OFFSET ? mapping.offset : 0;
    if (!mapping.module && !mapping.flags)
        return NULL;
    return intern(tables, &tables->mappings, &mapping, sizeof mapping, 0);
}

const char *tables_import_string(struct tables *tables, const char *string) {
    return string ? tables_value(tables, pool_span(string)) : NULL;
}

const struct thread *tables_import_thread(struct tables *tables, const struct thread *thread) {
    if (!thread)
        return NULL;
    struct thread copy = *thread;
    copy.process = tables_import_string(tables, thread->process);
    copy.name = tables_import_string(tables, thread->name);
    return tables_thread(tables, &copy);
}

const struct module *tables_import_module(struct tables *tables, const struct module *module) {
    if (!module)
        return NULL;
    struct module copy = {.path = tables_import_string(tables, module->path)};
    copy.name = tables_import_string(tables, module->name);
    copy.build_id = tables_import_string(tables, module->build_id);
    return copy.path ? intern(tables, &tables->modules, &copy, sizeof copy, 0) : NULL;
}

const struct mapping *tables_import_mapping(struct tables *tables, const struct mapping *mapping) {
    if (!mapping)
        return NULL;
    struct mapping copy = *mapping;
    copy.module = tables_import_module(tables, mapping->module);
    return tables_mapping(tables, copy);
}

const struct frame *tables_import_frame(struct tables *tables, const struct frame *frame) {
    if (!frame)
        return NULL;
    struct frame copy = *frame;
    copy.function = tables_import_string(tables, frame->function);
    copy.file = tables_import_string(tables, frame->file);
    copy.mapping = tables_import_mapping(tables, frame->mapping);
    return tables_frame(tables, &copy);
}

const struct frame *tables_frame(struct tables *tables, const struct frame *frame) {
    return intern(tables, &tables->frames, frame, sizeof *frame, 0);
}

const struct stack *tables_stack(struct tables *tables, const struct frame *frame,
                                 const struct stack *caller) {
    struct stack stack = {frame, caller, stack_depth(caller) + 1};
    return frame ? intern(tables, &tables->stacks, &stack, sizeof stack, 0) : NULL;
}

const struct stack *tables_stack_of(struct tables *tables, const struct frame *const *frames,
                                    size_t count) {
    const struct stack *stack = NULL;
    while (count)
        stack = tables_stack(tables, frames[--count], stack);
    return stack;
}

/* Details are hashed as bytes, and C leaves padding and the rest of a union undefined. */
static void copy_defined(struct detail *copy, const struct detail *detail) {
    memset(copy, 0, sizeof *copy);
    copy->period_ns = detail->period_ns;
    copy->cpu = detail->cpu;
    copy->type = detail->type;
    copy->flags = detail->flags & detail_flags_for(detail->type);
    copy->thread = detail->thread;
    copy->stack = detail->stack;
    copy->quantities = detail->quantities;
    copy->labels = detail->labels;
    if (detail->type == TRACEMILL_SAMPLE) {
        if (detail->flags & DETAIL_HAS_LINK)
            copy->sample.link = detail->sample.link;
        if (detail->flags & DETAIL_HAS_WAIT) {
            const struct wait *wait = &detail->sample.wait;
            detail_set_wait(copy, wait->kind, wait->object, wait->holder);
        } else if (detail->flags & DETAIL_HAS_CODE) {
            copy->sample.checksum = detail->sample.checksum;
            memcpy(copy->sample.code, detail->sample.code, CODE_BYTES);
        }
    } else if (is_load_or_unload(detail)) {
        copy->mapping = detail->mapping;
    } else if (detail->type == TRACEMILL_FORK) {
        copy->parent_pid = detail->parent_pid;
    } else {
        detail_set_texts(copy, detail_text(detail), detail_list(detail));
        if (is_call_or_mark(detail))
            copy->call.depth = detail->call.depth;
    }
}

const struct detail *tables_detail(struct tables *tables, const struct detail *detail) {
    struct detail copy;
    copy_defined(&copy, detail);
    return intern(tables, &tables->details, &copy, sizeof copy, 0);
}

static inline const void *append(struct tables *tables, struct pool *pool, const void *key,
                                 size_t size) {
    tables->weight += ENTRY_WEIGHT;
    return pool_append(pool, key, size, 0);
}

const struct frame *tables_new_frame(struct tables *tables, const struct frame *frame) {
    return append(tables, &tables->frames, frame, sizeof *frame);
}

const struct stack *tables_new_stack(struct tables *tables, const struct frame *frame,
                                     const struct stack *caller) {
    struct stack stack = {frame, caller, stack_depth(caller) + 1};
    return frame ? append(tables, &tables->stacks, &stack, sizeof stack) : NULL;
}

const struct detail *tables_new_detail(struct tables *tables, const struct detail *detail) {
    return append(tables, &tables->details, detail, sizeof *detail);
}

/* No two restarts give the same generation, so a cache also notices that its tables are others. */
void tables_restart(struct tables *tables) {
    static atomic_uint_least64_t generations;
    struct tables fresh = {.restart_weight = tables->restart_weight,
                           .generation = ++generations,
                           .before_restart = tables->before_restart,
                           .context = tables->context};
    if (tables->before_restart)
        tables->before_restart(tables->context);
    tables_free(tables);
    *tables = fresh;
}

void tables_free(struct tables *tables) {
    pool_free(&tables->strings);
    pool_free(&tables->lists);
    pool_free(&tables->threads);
    pool_free(&tables->modules);
    pool_free(&tables->mappings);
    pool_free(&tables->frames);
    pool_free(&tables->stacks);
    pool_free(&tables->details);
    buffer_free(&tables->scratch);
    *tables = (struct tables){0};
}
