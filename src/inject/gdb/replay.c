#include "inject/gdb/replay.h"

static struct debuggee *debuggee_for(struct recorded_replay *self, struct target *target) {
    if (!self->debuggee.target)
        gdb_debuggee_borrow(&self->debuggee, target, self->plan);
    self->debuggee.thread = target->stop.thread;
    return &self->debuggee.debuggee;
}

static void put_in(struct fault_replay *replay) {
    struct recorded_replay *self = (struct recorded_replay *)replay;
    struct injection injection = {0};
    if (self->is_due)
        replay->is_done = self->is_golden || inject_again(&self->debuggee.debuggee, &injection);
    self->is_due = false;
}

/* The caller deletes all breakpoints before it takes steps, and the catchpoints with them. */
static bool run(struct fault_replay *replay, struct target *target) {
    struct recorded_replay *self = (struct recorded_replay *)replay;
    struct position position;
    if (replay->is_done)
        return false;
    debuggee_for(self, target);
    self->debuggee.catches_loads = self->debuggee.is_resolved = self->debuggee.is_paused = false;
    self->is_due = search_reach(&self->search, &position);
    gdb_disarm(&self->debuggee);
    return self->is_due;
}

static void notice_step(struct fault_replay *replay, struct target *target) {
    struct recorded_replay *self = (struct recorded_replay *)replay;
    debuggee_for(self, target);
    self->is_due = !replay->is_done && search_notice_step(&self->search);
    put_in(replay);
}

void recorded_replay_init(struct recorded_replay *self, const struct inject_plan *plan,
                          const struct search_terms *terms, bool is_golden) {
    *self = (struct recorded_replay){{run, notice_step, .put_in = put_in},
                                     plan,
                                     *terms,
                                     is_golden,
                                     .search = {&self->debuggee.debuggee, .terms = &self->terms}};
}

void recorded_replay_free(struct recorded_replay *self) {
    gdb_debuggee_free(&self->debuggee);
}
