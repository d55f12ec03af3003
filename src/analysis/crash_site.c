#include "analysis/crash_site.h"

#include <inttypes.h>

#include "functions/fatal.h"
#include "model/label.h"

enum {
    FRAMES_TO_READ = 1024,
    LONGEST_CYCLE = 16,
    OVERFLOW_FRAMES = 100, /* a recursion this deep at the top is taken to be the cause */
    LEAVES_OF_CYCLE = 3    /* it may overflow the stack in a function that it calls */
};

static enum crash_role role_of(struct site_finder *finder, const struct stack_table *stacks,
                               uint32_t stack) {
    const struct frame *site = location_site(stacks, tree_item(&stacks->tree, stack));
    uint8_t *role = MEMO(&finder->roles, uint8_t, site);
    if (role && !*role)
        *role = (uint8_t)frame_crash_role(site, &finder->scratch);
    return role ? *role : ROLE_OWN;
}

/*
 * The stack without what ran because of the crash. Beyond the first signal frame, another is that
 * of a handler in which the program crashed.
 */
static uint32_t skip_aftermath(struct site_finder *finder, const struct stack_table *stacks,
                               uint32_t stack) {
    uint32_t cause = stack;
    bool has_met_signal = false;
    for (size_t read = 0; stack && read < FRAMES_TO_READ; read++) {
        enum crash_role role = role_of(finder, stacks, stack);
        if (role == ROLE_SIGNAL && has_met_signal)
            break;
        has_met_signal |= role == ROLE_SIGNAL;
        stack = tree_parent(&stacks->tree, stack);
        if (stack && (role == ROLE_SIGNAL || role == ROLE_FATAL))
            cause = stack;
    }
    return cause;
}

static bool is_same_place(const struct frame *a, const struct frame *b) {
    return a->function == b->function &&
           (a->function || (a->address == b->address && frame_module(a) == frame_module(b)));
}

/* A bare address differs from run to run, so it is used only if there is nothing better. */
static void gather(struct site_finder *finder, const struct stack_table *stacks, uint32_t stack,
                   bool takes_all) {
    finder->frames.count = 0;
    for (size_t read = 0; stack && read < FRAMES_TO_READ;
         stack = tree_parent(&stacks->tree, stack), read++) {
        struct frame frame = stack_frame(stacks, stack);
        bool is_own =
            role_of(finder, stacks, stack) == ROLE_OWN && (frame.function || frame_module(&frame));
        if (is_own || (takes_all && !(frame.flags & FRAME_THREAD)))
            VECTOR_PUSH(&finder->frames, frame);
    }
}

static bool repeats(const struct frame *frames, size_t count, size_t length) {
    size_t matched = 0;
    while (matched + length < count && is_same_place(&frames[matched], &frames[matched + length]))
        matched++;
    return matched + length >= OVERFLOW_FRAMES;
}

static int compare_places(const struct frame *a, const struct frame *b) {
    int order = strcmp(pool_span(a->function).data, pool_span(b->function).data);
    return order || a->function ? order : COMPARE(a->address, b->address);
}

static void add_frame(struct crash_site *site, const struct frame *frame) {
    if (site->count < SITE_FRAMES &&
        (!site->count || !is_same_place(&site->frames[site->count - 1], frame)))
        site->frames[site->count++] = *frame;
}

/* An endless recursion ends anywhere in its cycle, so that is told from its first name. */
static bool take_cycle(struct crash_site *site, const struct frame *frames, size_t count) {
    for (size_t length = 1; length <= LONGEST_CYCLE; length++) {
        if (!repeats(frames, count, length))
            continue;
        size_t first = 0;
        for (size_t i = 1; i < length; i++)
            first = compare_places(&frames[i], &frames[first]) < 0 ? i : first;
        for (size_t i = 0; i < length; i++)
            add_frame(site, &frames[first + i]);
        return true;
    }
    return false;
}

static bool take_overflow(struct crash_site *site, const struct frame *frames, size_t count) {
    for (size_t leaves = 0; leaves <= LEAVES_OF_CYCLE && leaves < count; leaves++)
        if (take_cycle(site, frames + leaves, count - leaves))
            return true;
    return false;
}

struct crash_site crash_site_find(struct site_finder *finder, const struct stack_table *stacks,
                                  uint32_t stack) {
    struct crash_site site = {0};
    stack = skip_aftermath(finder, stacks, stack);
    gather(finder, stacks, stack, false);
    if (!finder->frames.count)
        gather(finder, stacks, stack, true);
    if (take_overflow(&site, finder->frames.items, finder->frames.count))
        return site;
    VECTOR_EACH (frame, &finder->frames)
        add_frame(&site, frame);
    return site;
}

void site_frame_add_name(struct buffer *out, const struct frame *frame) {
    struct buffer scratch = {0};
    if (!frame->function && frame_module(frame) && frame->flags & FRAME_HAS_OFFSET)
        buffer_printf(out, "%s+0x%" PRIx64, frame_module_name(frame), frame->offset);
    else
        buffer_add_span(out, frame_label(frame, &scratch));
    buffer_free(&scratch);
}

void site_finder_free(struct site_finder *finder) {
    memo_free(&finder->roles);
    VECTOR_FREE(&finder->frames);
    buffer_free(&finder->scratch);
}
