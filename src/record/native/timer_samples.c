#include "record/native/timer_samples.h"

#include <limits.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "live/native/user_registers.h"
#include "live/process.h"

/*
 * With privilege a timer fires as soon as it can, which for a queued thread is where it was queued.
 * Without, it has to let the thread get back to its own code, and goes on firing until it has.
 */
#define PRIVILEGED_FIRST_FIRING_NS (10 * UINT64_C(1000))
#define FIRST_FIRING_NS (200 * UINT64_C(1000))
#define LONGEST_FIRING_NS (100 * UINT64_C(1000))

enum {
    LARGE_SAMPLE = 64 * KIB, /* the most that a record can be */
    SMALL_SAMPLE = 16 * KIB,
    BESIDES_STACK = 2 * KIB,
    MOST_LARGE_TIMERS = 48, /* so that a hundred more fit an ordinary user's locked memory */
    SAMPLES_IN_RING = 4,
};

enum {
    SAMPLE_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN |
                    PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
    COUNT_FORMAT = PERF_FORMAT_GROUP | PERF_FORMAT_ID,
};

/* A period a little off the ticks' keeps it out of step with any timer of the program's. */
static uint64_t period_for(const struct sampler *sampler, bool repeats) {
    if (repeats)
        return sampler->plan->period_ns - sampler->plan->period_ns / 61;
    return sampler->tasks.sees_kernel ? PRIVILEGED_FIRST_FIRING_NS : FIRST_FIRING_NS;
}

bool timer_open(struct sampler *sampler, struct sample_timer *timer, pid_t tid, int cpu,
                bool repeats) {
    bool is_crowded = sampler->open_timers >= MOST_LARGE_TIMERS && !sampler->tasks.sees_all_tasks;
    uint32_t sample_bytes = is_crowded ? SMALL_SAMPLE : LARGE_SAMPLE;
    struct perf_event_attr attributes = {
        .config = tid < 0 ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = period_for(sampler, repeats),
        .sample_type = SAMPLE_FIELDS,
        .read_format = COUNT_FORMAT,
        .sample_regs_user = NATIVE_ARCHITECTURE->perf_mask,
        .sample_stack_user = sampler->plan->pc_only ? 0 : sample_bytes - BESIDES_STACK,
        .disabled = !repeats,
        .exclude_idle = true,
        .exclude_kernel = !sampler->tasks.sees_kernel,
        .exclude_callchain_kernel = !sampler->tasks.sees_kernel,
        .exclude_callchain_user = true,
        .watermark = true, /* nobody is to be woken */
        .wakeup_watermark = UINT32_MAX};
    *timer = (struct sample_timer){.period_ns = attributes.sample_period, .used_ns = clock_now()};
    bool is_open = perf_ring_open(&timer->ring, attributes, tid, cpu,
                                  (size_t)sample_bytes * (repeats ? SAMPLES_IN_RING : 1));
    sampler->open_timers += is_open;
    return is_open;
}

void timer_close(struct sampler *sampler, struct sample_timer *timer) {
    sampler->open_timers -= timer->ring.header != NULL;
    perf_ring_close(&timer->ring);
}

/* Unless its period is set anew, it starts with what was left of that. */
bool timer_arm(const struct sample_timer *timer) {
    return (timer->period_ns == PRIVILEGED_FIRST_FIRING_NS ||
            !ioctl(timer->ring.fd, PERF_EVENT_IOC_PERIOD, &timer->period_ns)) &&
           !ioctl(timer->ring.fd, PERF_EVENT_IOC_REFRESH, 1);
}

bool timer_next(struct sampler *sampler, struct sample_timer *timer, uint64_t until_ns,
                struct timer_sample *sample) {
    sample->event = (struct perf_event){.sample_type = SAMPLE_FIELDS,
                                        .read_format = COUNT_FORMAT,
                                        .register_mask = NATIVE_ARCHITECTURE->perf_mask};
    while (perf_ring_peek(&timer->ring, &sampler->wrapped_record, &sample->record)) {
        if (sample->record.type != PERF_RECORD_SAMPLE ||
            !perf_sample_read(&sample->fields, &sample->event, &sample->record)) {
            timer->has_lost = true; /* its ring was full, or the kernel throttled it */
            perf_ring_drop(&timer->ring, &sample->record);
            continue;
        }
        if (sample->fields.time_ns > until_ns)
            return false;
        uint64_t count_ns = fields_u64(&sample->fields.counts);
        sample->counted_ns = count_ns - MIN(timer->count_ns, count_ns);
        sample->follows_loss = timer->has_lost;
        timer->count_ns = count_ns;
        timer->has_lost = false;
        return true;
    }
    return false;
}

/* Gives a processor back to the thread that we may have taken it from. */
static bool step_off(int cpu) {
    cpu_set_t allowed;
    if (sched_getcpu() != cpu)
        return true;
    if (sched_getaffinity(0, sizeof allowed, &allowed))
        return false;
    cpu_set_t others = allowed;
    CPU_CLR((size_t)cpu, &others);
    return !sched_setaffinity(0, sizeof others, &others) &&
           !sched_setaffinity(0, sizeof allowed, &allowed);
}

static bool finds_thread(struct sampler *sampler, struct sample_timer *timer, pid_t tid) {
    struct timer_sample sample;
    bool has_fired = false;
    uint64_t deadline_ns = timer_arm(timer) ? clock_now() + LONGEST_FIRING_NS : 0;
    while (!has_fired && clock_now() < deadline_ns)
        has_fired = timer_next(sampler, timer, UNKNOWN, &sample);
    timer->count_ns = 0; /* the sample stays, to be taken in its turn */
    return has_fired && sample.fields.tid == (uint64_t)tid;
}

/* The thread may be taking short turns with another, so it gets several tries. */
bool timer_fire_on_processor(struct sampler *sampler, struct sample_timer *timer, pid_t tid,
                             uint64_t deadline_ns) {
    while (clock_now() < deadline_ns) {
        uint64_t cpu = thread_stat(tid, STAT_PROCESSOR);
        if (cpu > INT_MAX || !step_off((int)cpu) ||
            !timer_open(sampler, timer, -1, (int)cpu, false))
            return false;
        if (finds_thread(sampler, timer, tid))
            return true;
        timer_close(sampler, timer);
    }
    return false;
}

/* The count is read first, so that no sample can come between it and the look at the ring. */
uint64_t timer_silent_firings(struct sample_timer *timer) {
    struct {
        uint64_t events, count_ns, id;
    } reading;
    if (!timer->ring.header || read(timer->ring.fd, &reading, sizeof reading) != sizeof reading ||
        perf_ring_room(&timer->ring) < timer->ring.data_bytes)
        return 0;
    uint64_t due_ns = timer->count_ns + timer->period_ns / 2; /* one may be firing just now */
    uint64_t firings = (reading.count_ns - MIN(due_ns, reading.count_ns)) / timer->period_ns;
    timer->count_ns += firings * timer->period_ns;
    return firings;
}

static void add_kernel_frames(const struct sampler *sampler, struct fields chain,
                              struct taken_stack *stack) {
    size_t most = sampler->plan->pc_only ? 1 : SIZE_MAX;
    stack->frames.count = 0;
    while (fields_left(&chain) && stack->frames.count < most) {
        struct unwound_frame frame = {fields_u64(&chain), NULL,
                                      stack->frames.count ? UNWOUND_RETURN : UNWOUND_INTERRUPTED};
        if (frame.address < PERF_CONTEXT_MAX)
            VECTOR_PUSH(&stack->frames, frame);
    }
    stack->kernel_frames = stack->frames.count;
}

void timer_capture(struct sampler *sampler, struct sampled_thread *thread,
                   const struct perf_sample *sample) {
    struct taken_stack *stack = &thread->pending.stack;
    add_kernel_frames(sampler, sample->chain, stack);
    stack->flags = 0;
    stack->is_on_demand = thread->timer.mode == TIMER_FIRES_ONCE;
    if (!sample->register_abi || (stack->kernel_frames && sampler->plan->pc_only))
        return;
    struct registers registers =
        registers_from_perf(NATIVE_ARCHITECTURE, NATIVE_ARCHITECTURE->perf_mask, sample->registers);
    /* In an exec its old program is gone, and the kernel's frames are all that it has. */
    struct map_view view = sampler_view(sampler, thread->process, thread->who.tid, sample->time_ns);
    if (stack->kernel_frames && !sample->stack.size &&
        !code_at(&view, registers.values[NATIVE_ARCHITECTURE->pc], false))
        return;
    stack_memory_use(&sampler->memory, thread->who.tid, registers.values[NATIVE_ARCHITECTURE->sp],
                     sample->stack);
    capture_running(sampler, thread, &registers, sample->register_abi == PERF_SAMPLE_REGS_ABI_64);
}
