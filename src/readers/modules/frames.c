/* From a recorded address to its frames. */
#include "readers/modules/loaded_code.h"
#include "symbols/stack_namer.h"

/* What tells code apart. Many processes run one file, each at an address of its own. */
struct code_key {
    uint64_t address;
    uint64_t owner; /* a pointer, whose low bits tell the unwound_kind */
};

/* A function, and then those that are inlined there. */
struct frame_chain {
    const struct frame *frame;
    const struct frame_chain *inlined;
};

struct known_frames {
    struct code_key key;
    struct frame_chain chain;
    bool is_shared; /* by several functions, or it may turn out to be */
};

struct known_names {
    struct code_key key;
    const struct stack *names;
};

/* One of the latest calls. It saves a search of two large tables, which would miss the cache. */
struct recent_call {
    struct code_key key;
    const struct stack *callers, *stack;
};

struct naming {
    struct loaded_code *loaded;
    struct tables *tables;
    bool totals_only;
    const struct unwound_frame *addresses;
    const struct unwound_frame *unwound, *caller; /* the one that is being named, and the next */
    struct recorded_code *code;
    bool is_innermost;
};

static struct known_frames *find_known(const struct naming *naming, struct code_key key) {
    struct known_frames *known =
        POOL_ENTRY(cache_pool(&naming->loaded->frames, naming->tables), struct known_frames, key);
    if (known && !known->chain.frame)
        naming->tables->weight += ENTRY_WEIGHT; /* so a restart bounds it too */
    return known;
}

static const struct stack *called(struct tables *tables, struct span name) {
    return tables_push(tables, &(struct frame){.function = tables_string(tables, name)}, NULL);
}

static struct location locate(struct loaded_code *loaded, const struct unwound_frame *unwound) {
    return fit_locate(recorded_code_symbols(loaded, (struct recorded_code *)unwound->code),
                      unwound->address - (unwound->kind == UNWOUND_RETURN));
}

/* Frames with no place. NULL if it has no name. */
static const struct stack *find_names(const struct naming *naming, struct location location) {
    struct loaded_code *loaded = naming->loaded;
    struct tables *tables = naming->tables;
    if (naming->unwound->kind == UNWOUND_SIGNAL_FRAME)
        return called(tables, span_of(SIGNAL_FRAME));
    if (naming->code && naming->code->kind == CODE_OF_ONE_FUNCTION)
        return called(tables, pool_span(naming->code->mapping->module->path));
    if (!location.function)
        return NULL;
    struct code_key key = {location.table->debug_info ? location.link_address : 0,
                           (uintptr_t)location.function};
    struct known_names *known =
        POOL_ENTRY(cache_pool(&loaded->names, tables), struct known_names, key);
    if (!known || (known->names && !location.called_as))
        return known ? known->names : NULL;
    tables->weight += ENTRY_WEIGHT;
    if (loaded->files.library)
        library_enter(loaded->files.library, loaded->files.warnings);
    const struct stack *names =
        name_at(tables, (struct frame){0}, location, loaded->files.warnings);
    if (loaded->files.library)
        library_leave(loaded->files.library);
    known->names = location.called_as ? known->names : names;
    return names;
}

static struct frame place_of(const struct naming *naming, bool is_named) {
    struct tables *tables = naming->tables;
    struct frame where = {.address = naming->unwound->address, .flags = FRAME_HAS_ADDRESS};
    if (naming->unwound->kind == UNWOUND_STRAY && naming->totals_only)
        return (struct frame){.flags = FRAME_STRAY};
    if (naming->unwound->kind == UNWOUND_STRAY)
        where.flags |= FRAME_STRAY;
    else if (naming->unwound->kind == UNWOUND_IN_KERNEL)
        where.mapping =
            tables_unplaced(tables, tables_module(tables, span_of(KERNEL_MODULE), span_of("")));
    else if (naming->code)
        where.mapping = processes_import(&naming->loaded->processes, tables, naming->code->mapping);
    if (naming->totals_only && is_named)
        return (struct frame){.mapping = tables_unplaced(tables, frame_module(&where))};
    return where;
}

static struct frame_chain place(const struct naming *naming, const struct stack *names) {
    struct tables *tables = naming->tables;
    struct pool *chains = cache_pool(&naming->loaded->frames, tables);
    struct frame where = place_of(naming, names);
    struct frame_chain chain = {names ? NULL : tables_frame(tables, &where), NULL};
    for (; names; names = names->caller) {
        struct frame frame = *names->frame;
        frame.address = where.address;
        frame.mapping = where.mapping;
        frame.flags |= where.flags;
        if (chain.frame)
            chain.inlined = pool_append(chains, &chain, sizeof chain, 0);
        chain.frame = tables_frame(tables, &frame);
    }
    return chain;
}

/* The caller may settle which function shared code ran as. */
static const char *name_in_caller(const struct naming *naming) {
    struct loaded_code *loaded = naming->loaded;
    struct symbol_library *library = loaded->files.library;
    const struct unwound_frame *caller = naming->caller;
    if (!caller || !caller->code || caller->kind != UNWOUND_RETURN)
        return NULL;
    struct location location = locate(loaded, caller);
    if (library)
        library_enter(library, loaded->files.warnings);
    const char *name = location_callee(location);
    if (library)
        library_leave(library);
    return name;
}

/* With no lines to find, totals need a frame for each function, and not for each address. */
static struct code_key key_of(const struct naming *naming) {
    const struct unwound_frame *unwound = naming->unwound;
    const struct recorded_code *code = naming->code;
    struct code_key key = {unwound->address, (uintptr_t)code | unwound->kind};
    if (naming->totals_only && unwound->kind == UNWOUND_STRAY)
        key.address = 0;
    if (!naming->totals_only || !code)
        return key;
    const struct symbol_table *table = recorded_code_symbols(naming->loaded, naming->code).table;
    if (table && !table->debug_info && unwound->kind == UNWOUND_INTERRUPTED) {
        const struct function_range *function = locate(naming->loaded, unwound).function;
        if (function && !function->is_shared)
            return (struct code_key){0, (uintptr_t)function};
    }
    return code->file ? (struct code_key){unwound->address - code->unwind.bias,
                                          (uintptr_t)code->file | unwound->kind}
                      : key;
}

static struct recent_call *recent_call(const struct naming *naming, struct code_key key,
                                       const struct stack *callers) {
    enum { BITS = 16 };
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (((uintptr_t)callers * odd ^ key.owner) * odd ^ key.address) * odd;
    return MEMO_AT(cache_memo(&naming->loaded->frames, naming->tables), struct recent_call,
                   hash >> (64 - BITS));
}

/* Sets `is_shared` if they depend on the caller. */
static struct frame_chain find_frames(const struct naming *naming, struct code_key key,
                                      bool *is_shared) {
    struct known_frames *known = find_known(naming, key);
    if (!known || (known->chain.frame && !known->is_shared))
        return known ? known->chain : (struct frame_chain){0};
    struct location location =
        naming->code ? locate(naming->loaded, naming->unwound) : (struct location){0};
    *is_shared = known->is_shared =
        location.function && (location.function->is_shared || location.table->may_hide_folded);
    if (*is_shared && (location.called_as = name_in_caller(naming)))
        known =
            find_known(naming, (struct code_key){(uintptr_t)known, (uintptr_t)location.called_as});
    if (known && !known->chain.frame)
        known->chain = place(naming, find_names(naming, location));
    return known ? known->chain : (struct frame_chain){0};
}

static void turn_to(struct naming *naming, const struct unnamed_stack *stack, size_t index) {
    naming->unwound = &naming->addresses[stack->first + index];
    naming->caller = index + 1 < stack->count ? naming->unwound + 1 : NULL;
    naming->is_innermost = !index;
    naming->code = (struct recorded_code *)naming->unwound->code;
}

static bool is_nameless(const struct naming *naming, struct code_key key) {
    return key.address && naming->code && naming->code->kind != CODE_OF_ONE_FUNCTION &&
           !locate(naming->loaded, naming->unwound).function;
}

/* Adds the frames at one address. False if they do not fit. */
static bool push(const struct naming *naming, struct code_key key, const struct stack **stack) {
    const struct stack *callers = *stack;
    struct recent_call *recent = recent_call(naming, key, callers);
    if (recent && recent->stack && recent->callers == callers && recent->key.owner == key.owner &&
        recent->key.address == key.address) {
        *stack = recent->stack;
        return true;
    }
    bool is_shared = false;
    /* Totals need no one entry for equal stacks, and most innermost frames are new. */
    bool appends =
        naming->totals_only && naming->is_innermost && naming->unwound->kind == UNWOUND_INTERRUPTED;
    struct frame_chain chain = {0};
    if (appends && is_nameless(naming, key)) {
        struct frame frame = place_of(naming, false);
        chain.frame = tables_new_frame(naming->tables, &frame);
    } else {
        chain = find_frames(naming, key, &is_shared);
    }
    for (const struct frame_chain *each = &chain; each; each = each->inlined)
        *stack = appends ? tables_new_stack(naming->tables, each->frame, *stack)
                         : tables_stack(naming->tables, each->frame, *stack);
    bool fits = stack_depth(*stack) <= MAX_STACK_DEPTH;
    if (recent && fits && !is_shared)
        *recent = (struct recent_call){key, callers, *stack};
    return fits;
}

/* Starts a stack anew, with as many of its innermost addresses as fit. */
static void cut_short(struct naming *naming, struct unnamed_stack *stack) {
    stack->named = NULL;
    stack->is_cut = true;
    stack->left = 0;
    for (size_t depth = 0; stack->left < stack->count; stack->left++) {
        const struct stack *alone = NULL;
        turn_to(naming, stack, stack->left);
        push(naming, key_of(naming), &alone);
        if ((depth += stack_depth(alone)) > MAX_STACK_DEPTH)
            break;
    }
}

static void prefetch_function(const struct unwound_frame *unwound) {
    const struct recorded_code *code = (const struct recorded_code *)unwound->code;
    if (code && code->symbols.table)
        table_prefetch(code->symbols.table, unwound->address - code->symbols.bias);
}

/*
 * Each step is a search of a table that is larger than the cache, and needs the one before it. So
 * the stacks take turns, and what each needs next is fetched while the others go on.
 */
void loaded_code_name(struct loaded_code *loaded, struct tables *tables,
                      const struct unwound_frame *addresses, struct unnamed_stack *stacks,
                      size_t count, bool totals_only) {
    enum { AT_ONCE = 16 };
    struct naming naming = {loaded, tables, totals_only, .addresses = addresses};
    struct turn {
        struct unnamed_stack *stack;
        struct code_key key;
    } turns[AT_ONCE] = {0};
    size_t started = 0;
    for (size_t i = 0; totals_only && i < count; i++)
        if (stacks[i].count)
            prefetch_function(&addresses[stacks[i].first]);
    for (size_t busy = 0, at = 0; busy || started < count; at++) {
        struct turn *turn = &turns[at % AT_ONCE];
        if (turn->stack) {
            turn_to(&naming, turn->stack, --turn->stack->left);
            if (!push(&naming, turn->key, &turn->stack->named))
                cut_short(&naming, turn->stack);
        } else if (started < count) {
            turn->stack = &stacks[started++];
            turn->stack->left = turn->stack->count;
            busy++;
        }
        if (turn->stack && turn->stack->left) {
            turn_to(&naming, turn->stack, turn->stack->left - 1);
            turn->key = key_of(&naming);
            __builtin_prefetch(recent_call(&naming, turn->key, turn->stack->named));
        } else if (turn->stack) {
            turn->stack = NULL;
            busy--;
        }
    }
}
