#include "analysis/idle.h"

enum {
    NEAR_CALLERS = 4, /* of the program's own, whose names may say what a wait is for */
    /* A thread waits for work near its start, and for a lock in the midst of it. */
    SHALLOW_STACK = 5,
    FRAMES_TO_READ = 64
};

void idleness_open(struct idleness *idleness, const struct idle_rules *rules) {
    *idleness = (struct idleness){0};
    if (!rules)
        return;
    stack_matcher_open(&idleness->idle, rules->idle.items, rules->idle.count);
    stack_matcher_open(&idleness->busy, rules->busy.items, rules->busy.count);
}

/* With several CPUs, the name ends in the CPU's number. */
static bool is_idle_thread(const struct thread *thread) {
    static const char *const names[] = {"Null", "NULL",  "swapper",   "IDLE", "idle",
                                        "Idle", "tidle", "Idle Task", NULL};
    struct span name = pool_span(thread ? thread->name : NULL);
    while (name.size && strchr("0123456789/ ", name.data[name.size - 1]))
        name.size--;
    return span_is_any(name, names);
}

/* A function has a frame for each of its addresses, and all say the same. */
struct function_traits {
    const char *module, *file;
    unsigned traits;
    bool is_thread;
};

static unsigned traits_of(struct idleness *idleness, const struct tables *tables,
                          const struct frame *frame) {
    const char *module = frame_module_name(frame);
    bool is_thread = frame->flags & FRAME_THREAD;
    struct function_traits *known =
        frame->function
            ? CACHED(&idleness->of_functions, tables, struct function_traits, frame->function)
            : CACHED(&idleness->of_modules, tables, struct function_traits, module);
    if (known && !(known->traits && known->module == module && known->file == frame->file &&
                   known->is_thread == is_thread))
        *known = (struct function_traits){module, frame->file,
                                          frame_traits(frame, &idleness->scratch), is_thread};
    return known ? known->traits : 0;
}

/* What a stack says, from its innermost frames. */
struct evidence {
    unsigned call; /* the traits of the first frame that is no stub, or 0 if it is unnamed */
    unsigned near; /* those of the frames near it */
    unsigned all;
    size_t own_frames;
    bool is_in_system_call, is_in_kernel_idle_loop, is_interrupted;
};

static struct evidence gather(struct idleness *idleness, const struct tables *tables,
                              const struct stack *stack) {
    enum { ANY_IDLE_LOOP = IS_IDLE_LOOP | MAY_BE_IDLE_LOOP };
    struct evidence evidence = {0};
    bool is_past_stubs = false;
    for (size_t read = 0; stack && read < FRAMES_TO_READ; stack = stack->caller, read++) {
        unsigned traits = traits_of(idleness, tables, stack->frame);
        evidence.is_interrupted |= traits & IS_INTERRUPT && !(evidence.all & ANY_IDLE_LOOP);
        evidence.is_in_kernel_idle_loop |= traits & ANY_IDLE_LOOP && traits & IS_KERNEL;
        evidence.all |= traits;
        evidence.is_in_system_call |= !is_past_stubs && traits & IS_STUB && stack->frame->function;
        if (!is_past_stubs && traits & IS_STUB)
            continue;
        if (!is_past_stubs && stack->frame->function)
            evidence.call = traits;
        is_past_stubs = true;
        evidence.near |= evidence.own_frames < NEAR_CALLERS ? traits : 0;
        evidence.own_frames += !(traits & (IS_RUNTIME | SAYS_WAIT | SYSTEM_CALL_TRAITS)) &&
                               !(stack->frame->flags & FRAME_INLINED);
    }
    return evidence;
}

/* To perf, a processor with nothing to do runs the kernel's thread 0. */
static bool is_idle_processor(const struct detail *sample, const struct evidence *evidence) {
    const struct thread *thread = sample->thread;
    if (evidence->is_in_kernel_idle_loop)
        return true;
    if (sample->flags & DETAIL_STATES)
        return thread && (!thread->tid || thread->tid == UNKNOWN) &&
               span_starts(pool_span(thread->name), "swapper");
    return evidence->all & IS_IDLE_LOOP ||
           (!(evidence->all & IS_HOSTED) &&
            (evidence->all & MAY_BE_IDLE_LOOP || is_idle_thread(thread)));
}

/* A dump that says where the C library's frames are would say so of its `accept` too. */
static bool call_is_the_programs(const struct detail *sample, const struct evidence *evidence) {
    return !evidence->is_in_system_call && !(sample->flags & DETAIL_WAITING) &&
           (evidence->call & IS_NAMESAKE ||
            (evidence->call & MAY_BE_NAMESAKE && evidence->all & IS_PLACED_C_LIBRARY));
}

/* What a sample waits for, if it does not say. TRACEMILL_WAIT_UNKNOWN if it does not seem to. */
static tracemill_wait_kind guess_wait(const struct detail *sample,
                                      const struct evidence *evidence) {
    unsigned call = evidence->call;
    if (call_is_the_programs(sample, evidence))
        return TRACEMILL_WAIT_UNKNOWN;
    if (call & AWAITS_EVENT)
        return TRACEMILL_WAIT_POLL;
    if (call & READS)
        return evidence->near & (SAYS_CONNECTION | SAYS_WORK) ? TRACEMILL_WAIT_READ
                                                              : TRACEMILL_WAIT_DISK;
    if (call & SLEEPS)
        return TRACEMILL_WAIT_SLEEP;
    return call & AWAITS_ANYTHING || (!call && sample->flags & DETAIL_WAITING)
               ? TRACEMILL_WAIT_CONDITION
               : TRACEMILL_WAIT_UNKNOWN;
}

/* Programs build locks of their own on events and conditions, and only their names tell. */
static bool waits_for_work(const struct detail *sample, const struct evidence *evidence) {
    const struct wait *wait = detail_wait(sample);
    tracemill_wait_kind kind =
        wait && wait->kind != TRACEMILL_WAIT_OTHER ? wait->kind : guess_wait(sample, evidence);
    unsigned near = evidence->near;
    bool is_near_start = near & SAYS_WORK || (evidence->own_frames <= SHALLOW_STACK &&
                                              !(sample->flags & DETAIL_PARTIAL));
    switch (kind) {
    case TRACEMILL_WAIT_POLL: /* which may stand in for a sleep */
        return !(near & (SAYS_LOCK | SAYS_DISK | SAYS_WRITE)) &&
               (is_near_start || !(near & SAYS_SLEEP));
    case TRACEMILL_WAIT_READ:
    case TRACEMILL_WAIT_CHILD:
        return !(near & (SAYS_LOCK | SAYS_DISK));
    case TRACEMILL_WAIT_SLEEP:
        return is_near_start && !(near & SAYS_LOCK);
    case TRACEMILL_WAIT_CONDITION:
        return is_near_start && !(near & (SAYS_LOCK | SAYS_DISK));
    default:
        return false;
    }
}

enum idle_verdict judge_idleness(struct idleness *idleness, const struct tables *tables,
                                 const struct detail *sample) {
    bool is_called_idle = stack_matcher_finds(&idleness->idle, tables, sample->stack);
    if (stack_matcher_finds(&idleness->busy, tables, sample->stack))
        return NOT_IDLE;
    if (is_called_idle)
        return IDLE_BY_RULE;
    if (sample->flags & (DETAIL_HOLDER | DETAIL_CRASHED) ||
        (detail_wait(sample) && detail_wait(sample)->holder != UNKNOWN))
        return NOT_IDLE;
    uint64_t tid = sample->thread ? sample->thread->tid : UNKNOWN;
    if (sample->flags & DETAIL_RUNNING && tid && tid != UNKNOWN) /* the kernel idles in thread 0 */
        return NOT_IDLE;
    struct evidence evidence = gather(idleness, tables, sample->stack);
    bool is_idle = is_idle_processor(sample, &evidence)
                       ? !evidence.is_interrupted
                       : !(sample->flags & DETAIL_RUNNING) && waits_for_work(sample, &evidence);
    return is_idle ? IDLE_UNLESS_HOLDER : NOT_IDLE;
}

const char *idle_place(struct idleness *idleness, const struct tables *tables,
                       const struct detail *sample) {
    const char *call = NULL;
    for (const struct stack *stack = sample->stack; stack; stack = stack->caller) {
        const char *name = stack->frame->function;
        unsigned traits = traits_of(idleness, tables, stack->frame);
        if (name && !(traits & (IS_RUNTIME | SYSTEM_CALL_TRAITS)))
            return name;
        call = traits & (AWAITS_EVENT | AWAITS_ANYTHING) ? name : call;
    }
    return call ? call : sample->thread ? sample->thread->name : NULL;
}

void idleness_free(struct idleness *idleness) {
    stack_matcher_free(&idleness->idle);
    stack_matcher_free(&idleness->busy);
    cache_free(&idleness->of_functions);
    cache_free(&idleness->of_modules);
    buffer_free(&idleness->scratch);
}
