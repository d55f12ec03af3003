#include "analysis/idle.h"

#include <ctype.h>

#include "functions/runtime.h"
#include "functions/spelling.h"

enum {
    NEAR_CALLERS = 4, /* of the program's own, whose names may say what a wait is for */
    SHALLOW_STACK =
        5, /* a thread waits for work near its start, and for a lock in the midst of it */
    FRAMES_TO_READ = 64
};

/* What one frame says. */
enum trait {
    IS_KNOWN = 1 << 0,
    IS_RUNTIME = 1 << 1,
    IS_STUB = 1 << 2, /* a waiting call may be stopped in it */
    IS_IDLE_LOOP = 1 << 3,
    IS_INTERRUPT = 1 << 4,
    AWAITS_EVENT = 1 << 5,
    AWAITS_ANYTHING = 1 << 6,
    READS = 1 << 7,
    SAYS_LOCK = 1 << 8,
    SLEEPS = 1 << 9,
    SAYS_DISK = 1 << 10,
    SAYS_WORK = 1 << 11,
    SAYS_CONNECTION = 1 << 12,
    SAYS_THREAD = 1 << 13, /* as in lock_monitor_thread, whose job is locks */
    SAYS_WAIT = 1 << 14,   /* a wrapper, which takes a thread no deeper into its work */
};

/* Symbian, Linux, FreeRTOS, ESP-IDF, Zephyr, RTX, ThreadX, RT-Thread, uC/OS, NuttX and ChibiOS. */
static const char *const idle_loops[] = {"NKern::Idle",
                                         "do_idle",
                                         "cpu_idle",
                                         "default_idle",
                                         "prvIdleTask",
                                         "prvPassiveIdleTask",
                                         "vApplicationIdleHook",
                                         "esp_vApplicationIdleHook",
                                         "vPortSuppressTicksAndSleep",
                                         "k_cpu_idle",
                                         "arch_cpu_idle",
                                         "osRtxIdleThread",
                                         "os_idle_demon",
                                         "tx_ts_wait",
                                         "rt_thread_idle_entry",
                                         "OS_TaskIdle",
                                         "OS_IdleTask",
                                         "up_idle",
                                         "idle_thread",
                                         "[sleep]", /* SWO's sample of a core that sleeps */
                                         NULL};

static const char *const interrupts[] = {
    "asm_sysvec_", "asm_common_interrupt", "do_IRQ", "do_softirq", "irq_exit", NULL};

static const char *const event_waits[] = {"poll",
                                          "ppoll",
                                          "select",
                                          "pselect",
                                          "pselect6",
                                          "epoll_wait",
                                          "epoll_pwait",
                                          "epoll_pwait2",
                                          "kevent",
                                          "accept",
                                          "accept4",
                                          "recv",
                                          "recvfrom",
                                          "recvmsg",
                                          "recvmmsg",
                                          "msgrcv",
                                          "mq_timedreceive",
                                          "pause",
                                          "sigwait",
                                          "do_sigwait",
                                          "sigwaitinfo",
                                          "sigtimedwait",
                                          "sigsuspend",
                                          "wait4",
                                          "waitpid",
                                          "waitid",
                                          "pthread_join",
                                          "pthread_clockjoin_ex",
                                          "runtime.epollwait",
                                          "runtime.netpoll",
                                          "syscall.EpollWait",
                                          "runtime/internal/syscall.EpollWait",
                                          "internal/runtime/syscall.EpollWait",
                                          NULL};

/* These are the starts of names. */
static const char *const other_waits[] = {"futex_",
                                          "do_futex_wait",
                                          "pthread_cond_wait",
                                          "pthread_cond_timedwait",
                                          "pthread_cond_clockwait",
                                          "psynch_cvwait",
                                          "sem_wait",
                                          "sem_timedwait",
                                          "sem_clockwait",
                                          "new_sem_wait",
                                          "nanosleep",
                                          "clock_nanosleep",
                                          "usleep",
                                          "io_getevents",
                                          "io_pgetevents",
                                          "io_uring_enter",
                                          "sys_io_uring_enter",
                                          "io_uring_get_cqe",
                                          "io_uring_wait_cqe",
                                          "io_uring_submit_and_wait",
                                          "runtime.futex",
                                          "runtime.usleep",
                                          "runtime.gopark",
                                          NULL};

static const struct {
    enum trait trait;
    const char *words[16];
} vocabulary[] = {
    {SAYS_LOCK,
     {"lock", "rwlock", "rdlock", "wrlock", "spinlock", "mutex", "latch", "barrier", "semacquire",
      NULL}},
    {SAYS_DISK, {"fsync", "flush", "disk", "commit", NULL}},
    {SAYS_WORK,
     {"idle", "park", "poll", "task", "tasks", "job", "jobs", "dequeue", "recv", "receive",
      "chanrecv", "selectgo", "netpollblock", "sysmon", NULL}},
    {SAYS_CONNECTION,
     {"net", "sock", "socket", "vio", "pipe", "tty", "stdin", "getchar", "readline", NULL}},
    {SAYS_WAIT, {"wait", "timedwait", "sleep", NULL}},
    {SAYS_THREAD, {"thread", "monitor", "cleaner", NULL}},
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

/* A word ends at anything but a letter, and before a capital that follows a small one. */
static unsigned traits_of_words(struct span name) {
    unsigned traits = 0;
    for (size_t at = 0; at < name.size;) {
        char word[16];
        size_t size = 0;
        for (; at < name.size && is_letter(name.data[at]) &&
               !(size && isupper(name.data[at]) && islower(name.data[at - 1]));
             at++)
            if (size < sizeof word)
                word[size++] = (char)tolower(name.data[at]);
        at += !size;
        for (size_t i = 0; size && i < COUNT_OF(vocabulary); i++)
            traits |= span_is_any((struct span){word, size}, vocabulary[i].words)
                          ? vocabulary[i].trait
                          : 0;
    }
    return traits & SAYS_THREAD ? traits & ~(unsigned)(SAYS_LOCK | SAYS_DISK) : traits;
}

static unsigned traits_of_name(struct span name) {
    if (span_is_any(name, idle_loops))
        return IS_IDLE_LOOP;
    if (span_is(name, SIGNAL_FRAME) || span_starts_any(name, interrupts))
        return IS_INTERRUPT;
    if (span_is_any(name, event_waits))
        return AWAITS_EVENT | IS_RUNTIME;
    if (span_starts_any(name, other_waits) || span_is(name, "sleep") ||
        span_ends(name, "::futex_wait"))
        return AWAITS_ANYTHING | IS_RUNTIME | (span_ends(name, "sleep") ? SLEEPS : 0);
    if (span_is(name, "read") || span_is(name, "read_nocancel"))
        return READS | IS_RUNTIME;
    if (span_contains(name, "syscall") || span_contains(name, "Syscall") ||
        span_starts(name, "cp_"))
        return IS_STUB | IS_RUNTIME;
    return traits_of_words(name);
}

static bool is_runtime(const struct frame *frame) {
    return frame->flags & FRAME_THREAD || frame_is_runtime(frame);
}

static unsigned work_out_traits(struct idleness *idleness, const struct frame *frame) {
    unsigned traits = IS_KNOWN | (is_runtime(frame) ? IS_RUNTIME : 0);
    idleness->scratch.size = 0;
    name_add_bare(&idleness->scratch, pool_span(frame->function));
    if (frame->function && !(frame->flags & FRAME_THREAD))
        traits |= traits_of_name(name_without_aliasing(buffer_span(&idleness->scratch)));
    if (traits & IS_RUNTIME &&
        (!frame->function || span_starts(pool_span(frame_module_name(frame)), "[kernel")))
        traits |= IS_STUB;
    return traits;
}

/* A function has a frame for each of its addresses, and all say the same. */
struct function_traits {
    const char *module, *file;
    uint16_t traits;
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
                                          (uint16_t)work_out_traits(idleness, frame), is_thread};
    return known ? known->traits : 0;
}

/* What a stack says, from its innermost frames. */
struct evidence {
    unsigned call; /* the traits of the first frame that is no stub, or 0 if it is unnamed */
    unsigned near; /* those of the frames near it */
    size_t own_frames;
    bool is_in_idle_loop, is_interrupted;
};

static struct evidence gather(struct idleness *idleness, const struct tables *tables,
                              const struct stack *stack) {
    struct evidence evidence = {0};
    bool is_past_stubs = false;
    for (size_t read = 0; stack && read < FRAMES_TO_READ; stack = stack->caller, read++) {
        unsigned traits = traits_of(idleness, tables, stack->frame);
        evidence.is_interrupted |= traits & IS_INTERRUPT && !evidence.is_in_idle_loop;
        evidence.is_in_idle_loop |= traits & IS_IDLE_LOOP;
        if (!is_past_stubs && traits & IS_STUB)
            continue;
        if (!is_past_stubs && stack->frame->function)
            evidence.call = traits;
        is_past_stubs = true;
        evidence.near |= evidence.own_frames < NEAR_CALLERS ? traits : 0;
        evidence.own_frames +=
            !(traits & (IS_RUNTIME | SAYS_WAIT)) && !(stack->frame->flags & FRAME_INLINED);
    }
    return evidence;
}

bool sample_is_idle(struct idleness *idleness, const struct tables *tables,
                    const struct detail *sample) {
    bool is_called_idle = stack_matcher_finds(&idleness->idle, tables, sample->stack);
    if (stack_matcher_finds(&idleness->busy, tables, sample->stack))
        return false;
    struct evidence evidence = gather(idleness, tables, sample->stack);
    if (is_called_idle || evidence.is_in_idle_loop || is_idle_thread(sample->thread))
        return is_called_idle || !evidence.is_interrupted;
    bool is_blocked =
        evidence.near & SAYS_LOCK || (evidence.near & SAYS_DISK && !(evidence.call & SLEEPS));
    if (sample->flags & DETAIL_RUNNING || is_blocked)
        return false;
    if (evidence.call & (AWAITS_EVENT | READS))
        return evidence.call & AWAITS_EVENT || evidence.near & (SAYS_CONNECTION | SAYS_WORK);
    bool waits =
        evidence.call & AWAITS_ANYTHING || (!evidence.call && sample->flags & DETAIL_WAITING);
    return waits && (evidence.near & SAYS_WORK ||
                     (evidence.own_frames <= SHALLOW_STACK && !(sample->flags & DETAIL_PARTIAL)));
}

const char *idle_place(const struct detail *sample) {
    const char *call = NULL;
    for (const struct stack *stack = sample->stack; stack; stack = stack->caller) {
        const char *name = stack->frame->function;
        unsigned traits = traits_of_name(name_without_aliasing(pool_span(name)));
        if (name && !is_runtime(stack->frame) && !(traits & IS_RUNTIME))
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
