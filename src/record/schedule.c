#include "record/schedule.h"

void schedule_start(struct schedule *schedule, uint64_t period_ns, uint64_t duration_ns) {
    uint64_t seed = clock_now();
    *schedule = (struct schedule){.period_ns = period_ns, .end_ns = duration_ns};
    memcpy(schedule->chance, &seed, sizeof schedule->chance);
    schedule_advance(schedule, 0);
}

void schedule_advance(struct schedule *schedule, uint64_t ticks) {
    schedule->ticks += ticks;
    schedule->start_ns += ticks * schedule->period_ns;
    uint64_t left_ns = schedule->end_ns - MIN(schedule->start_ns, schedule->end_ns);
    double delay_ns = erand48(schedule->chance) * (double)MIN(schedule->period_ns, left_ns);
    schedule->due_ns = left_ns ? schedule->start_ns + (uint64_t)delay_ns : UNKNOWN;
}

uint64_t schedule_missed(const struct schedule *schedule, uint64_t now_ns) {
    if (now_ns < schedule->due_ns)
        return 0;
    uint64_t ticks_left = (schedule->end_ns - schedule->start_ns - 1) / schedule->period_ns + 1;
    return MIN((now_ns - schedule->due_ns) / schedule->period_ns, ticks_left);
}

struct finding schedule_gap(const struct schedule *schedule, uint64_t ticks, uint64_t threads) {
    struct finding gap = {.missing = ticks * MAX(threads, 1), .period_ns = schedule->period_ns};
    return finding_during(gap, schedule->start_ns, ticks * schedule->period_ns);
}
