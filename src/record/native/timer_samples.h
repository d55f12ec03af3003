/* A timer of perf_event_open on processor time, and the samples that it takes. */
#pragma once

#include "readers/perf_data/sample.h"
#include "record/native/sampler.h"

struct timer_sample {
    struct perf_event event;
    struct perf_record record;
    struct perf_sample fields;
    uint64_t counted_ns; /* since the timer last fired and gave a sample */
    bool follows_loss;
};

/* For a thread, or else for a processor. One that does not repeat starts disarmed. */
bool timer_open(struct sampler *sampler, struct sample_timer *timer, pid_t tid, int cpu,
                bool repeats);
void timer_close(struct sampler *sampler, struct sample_timer *timer);

/* Has it fire once. */
bool timer_arm(const struct sample_timer *timer);

/*
 * Opens a timer on the thread's processor, with one sample of the thread in it. False if that has
 * not come about by a time on clock_now().
 */
bool timer_fire_on_processor(struct sampler *sampler, struct sample_timer *timer, pid_t tid,
                             uint64_t deadline_ns);

/* Its oldest sample, unless that is after a time on clock_now(). Drop it before the next call. */
bool timer_next(struct sampler *sampler, struct sample_timer *timer, uint64_t until_ns,
                struct timer_sample *sample);

/* How often it has fired in the kernel since its last sample. It is told once. */
uint64_t timer_silent_firings(struct sample_timer *timer);

/* Unwinds the sample into the thread's pending stack. */
void timer_capture(struct sampler *sampler, struct sampled_thread *thread,
                   const struct perf_sample *sample);
