#include "functions/traits.h"

#include <ctype.h>

#include "functions/runtime.h"
#include "functions/spelling.h"

/* Symbian, FreeRTOS, ESP-IDF, Zephyr, RTX, ThreadX, RT-Thread and uC/OS. */
static const char *const idle_loops[] = {"NKern::Idle",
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
                                         "[sleep]", /* SWO's sample of a core that sleeps */
                                         NULL};

/* Linux, NuttX and ChibiOS. */
static const char *const plain_idle_loops[] = {"do_idle", "cpu_idle",    "default_idle",
                                               "up_idle", "idle_thread", NULL};

static const char *const process_roots[] = {"main", "start_thread", "clone", "clone3", NULL};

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
                                          "sun.nio.ch.EPoll.wait",
                                          "sun.nio.ch.EPollArrayWrapper.epollWait",
                                          "sun.nio.ch.KQueue.poll",
                                          "sun.nio.ch.Net.accept",
                                          "sun.nio.ch.ServerSocketChannelImpl.accept0",
                                          "java.net.PlainSocketImpl.socketAccept",
                                          "java.lang.ref.Reference.waitForReferencePendingList",
                                          NULL};

/* PostgreSQL and Java wait for events in these, and not for the locks that their names suggest. */
static const char *const event_wrappers[] = {"WaitLatch", "sun.nio.ch.SelectorImpl.lockAndDoSelect",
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
                                          "java.lang.Object.wait",
                                          "java.lang.Thread.sleep",
                                          "java.util.concurrent.locks.LockSupport.park",
                                          "jdk.internal.misc.Unsafe.park",
                                          "sun.misc.Unsafe.park",
                                          NULL};

static const struct {
    enum trait trait;
    const char *words[16];
} vocabulary[] = {
    {SAYS_LOCK,
     {"lock", "rwlock", "rdlock", "wrlock", "spinlock", "lwlock", "mutex", "latch", "barrier",
      "semacquire", NULL}},
    {SAYS_DISK, {"fsync", "flush", "disk", "commit", NULL}},
    {SAYS_WRITE, {"write", "send", NULL}},
    {SAYS_WORK,
     {"idle", "park", "poll", "task", "tasks", "job", "jobs", "dequeue", "recv", "receive",
      "chanrecv", "selectgo", "netpollblock", "sysmon", NULL}},
    {SAYS_CONNECTION,
     {"net", "sock", "socket", "vio", "pipe", "tty", "stdin", "getchar", "readline", NULL}},
    {SAYS_WAIT, {"wait", "timedwait", "sleep", NULL}},
    {SAYS_SLEEP, {"sleep", NULL}},
    {SAYS_THREAD, {"thread", "monitor", "cleaner", NULL}},
};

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
    return traits & SAYS_THREAD ? traits & ~(unsigned)(SAYS_LOCK | SAYS_DISK | SAYS_WRITE) : traits;
}

static unsigned traits_of_name(struct span name) {
    if (span_is_any(name, idle_loops))
        return IS_IDLE_LOOP;
    if (span_is_any(name, plain_idle_loops))
        return MAY_BE_IDLE_LOOP;
    if (span_is(name, SIGNAL_FRAME) || span_starts_any(name, interrupts))
        return IS_INTERRUPT;
    if (span_is_any(name, event_waits))
        return AWAITS_EVENT;
    if (span_starts_any(name, other_waits) || span_is(name, "sleep") ||
        span_ends(name, "::futex_wait"))
        return AWAITS_ANYTHING | (span_ends(name, "sleep") ? SLEEPS : 0);
    if (span_is(name, "read") || span_is(name, "read_nocancel"))
        return READS;
    if (span_starts_any(name, event_wrappers))
        return SAYS_WAIT;
    if (span_contains(name, "syscall") || span_contains(name, "Syscall") ||
        span_starts(name, "cp_"))
        return IS_STUB | IS_RUNTIME;
    return traits_of_words(name) | (span_is_any(name, process_roots) ? IS_HOSTED : 0);
}

/* The system's calls are C functions, which have no parameters in their names. */
static unsigned whose_call(const struct frame *frame) {
    struct span name = pool_span(frame->function);
    if (span_starts(name, "__") || span_contains(name, "@"))
        return IS_RUNTIME;
    bool is_placed = frame_module(frame) || frame->file;
    return is_placed || span_contains(name, "(") ? IS_NAMESAKE : MAY_BE_NAMESAKE;
}

unsigned frame_traits(const struct frame *frame, struct buffer *scratch) {
    if (frame->flags & FRAME_THREAD)
        return IS_KNOWN | IS_RUNTIME;
    scratch->size = 0;
    name_add_bare(scratch, pool_span(frame->function));
    unsigned traits = IS_KNOWN | traits_of_name(name_without_aliasing(buffer_span(scratch)));
    if (frame_is_runtime(frame))
        traits |= IS_RUNTIME;
    else if (traits & SYSTEM_CALL_TRAITS)
        traits |= whose_call(frame);
    if (frame_is_in_c_library(frame))
        traits |= IS_HOSTED | (frame_module(frame) || frame->file ? IS_PLACED_C_LIBRARY : 0);
    if (span_starts(pool_span(frame_module_name(frame)), "[kernel"))
        traits |= IS_KERNEL | IS_STUB;
    return traits & IS_RUNTIME && !frame->function ? traits | IS_STUB : traits;
}

bool name_says_wait(struct span name) {
    span_split(name, "(", &name, NULL);
    return traits_of_words(name) & SAYS_WAIT;
}
