/* The runs without a fault that a campaign starts with: two golden ones, and then its surveys. */
#include "base/units.h"
#include "inject/campaign.h"

enum { TIMEOUT_FACTOR = 5 };

static bool run_golden(struct campaign *campaign, enum purpose purpose, struct trial *trial) {
    const char *until = campaign->plan->program.until;
    if (!campaign_run_alone(campaign, purpose, trial))
        return false;
    const char *ending = trial->behaviour.ending;
    if (trial->outcome == OUTCOME_HANG)
        return fail(campaign->error, TRACEMILL_IO, "the golden run did not end within %s",
                    say_duration(campaign->golden.timeout_ns).text);
    if (!span_starts(span_of(ending), until ? "reached " : "exit "))
        return fail(campaign->error, TRACEMILL_IO,
                    "the golden run, which has no fault, ended with %s%s%s", ending,
                    until ? " before it came to " : "", until ? until : "");
    if (purpose == RUN_FIRST_GOLDEN && campaign->plan->is_confined && !until &&
        strcmp(ending, "exit 0") != 0)
        campaign->plan->program.say("warning: the golden run ended with %s; if the program does "
                                    "not by itself, it may need something that confinement bars",
                                    ending);
    return trial->outcome == OUTCOME_MASKED ||
           fail(campaign->error, TRACEMILL_IO,
                "--check fails on the golden run; it must exit with 0 for a right result");
}

static bool compare_goldens(struct campaign *campaign, const struct behaviour *second) {
    const struct behaviour *first = &campaign->golden.behaviour;
    if (strcmp(first->ending, second->ending) != 0)
        return fail(campaign->error, TRACEMILL_IO,
                    "two golden runs differ: one ended with %s, and one with %s; --check can judge "
                    "an output that varies, but not an ending",
                    first->ending, second->ending);
    if (campaign->plan->check)
        return true;
    if (!digests_are_equal(first->outputs[OUTPUT], second->outputs[OUTPUT]))
        return fail(campaign->error, TRACEMILL_IO,
                    "two golden runs differ in their output, so bytes cannot show a fault; give "
                    "--check COMMAND to judge each run");
    campaign->golden.errors_vary =
        !digests_are_equal(first->outputs[ERRORS], second->outputs[ERRORS]);
    if (campaign->golden.errors_vary)
        campaign->plan->program.say("warning: two golden runs differ on standard error, so that is "
                                    "not compared; --check can judge it");
    else if (!first->outputs[OUTPUT].size && !first->outputs[ERRORS].size)
        campaign->plan->program.say("warning: the golden run has no output, so corruption cannot "
                                    "show; --check can judge results in files");
    return true;
}

static bool run_survey(struct campaign *campaign, struct trial *trial) {
    return campaign_run_alone(campaign, RUN_SURVEY, trial) &&
           (!trial->was_disturbed ||
            fail(campaign->error, TRACEMILL_IO,
                 "the program cannot be followed without cutting its system calls short, which "
                 "would change what it does%s",
                 campaign->plan->function ? "; try without --function" : ""));
}

static bool settle_draw(struct campaign *campaign) {
    const char *function = campaign->plan->function;
    struct draw *draw = &campaign->golden.draw;
    for (struct trial trial; !draw->is_settled; *draw = trial.draw)
        if (!run_survey(campaign, &trial))
            return false;
    if (function && !draw->knows_function) {
        struct place place = place_of_function(function);
        return fail_for_place(campaign->error, &place);
    }
    if (function && !draw->samples && !draw->calls)
        campaign->plan->program.say("warning: the golden run never calls %s", function);
    return true;
}

static bool find_variable(struct campaign *campaign) {
    const char *variable = campaign->plan->variable;
    struct trial trial;
    return !variable ||
           (run_survey(campaign, &trial) &&
            (trial.draw.knows_variable || fail_for_variable(campaign->error, variable)));
}

static bool settle_search(struct campaign *campaign) {
    struct search_terms *search = &campaign->golden.search;
    for (struct trial trial; search->stage < SEARCH_FOUND; *search = trial.search)
        if (!run_survey(campaign, &trial))
            return false;
    if (search->stage == SEARCH_TIMED_OUT)
        return fail(campaign->error, TRACEMILL_IO,
                    "the fault's moment was not found in time, since the program has to be stopped "
                    "at each pass of its instruction; a longer --timeout gives the search more");
    if (search->stage == SEARCH_FAILED)
        return fail(campaign->error, TRACEMILL_IO,
                    "the program does not come to the fault's moment again; it must be the same "
                    "build, with the same arguments and input, and do the same in every run");
    if (search->is_loose)
        campaign->plan->program.say(
            "note: some registers differ from run to run, so the moment was "
            "found by the others");
    return true;
}

bool campaign_find_moment(struct campaign *campaign) {
    return campaign_open_jobs(campaign) && settle_search(campaign);
}

bool campaign_prepare(struct campaign *campaign) {
    const struct inject_plan *plan = campaign->plan;
    struct golden *golden = &campaign->golden;
    struct trial trial;
    if (!campaign_open_jobs(campaign) || !run_golden(campaign, RUN_FIRST_GOLDEN, &trial))
        return false;
    golden->behaviour = trial.behaviour;
    if (!run_golden(campaign, RUN_SECOND_GOLDEN, &trial) ||
        !compare_goldens(campaign, &trial.behaviour))
        return false;
    uint64_t elapsed_ns = MAX(golden->behaviour.elapsed_ns, trial.behaviour.elapsed_ns);
    golden->behaviour.elapsed_ns = elapsed_ns;
    golden->behaviour.spent_ns = trial.behaviour.spent_ns;
    golden->draw = trial.draw;
    if (plan->timeout_ns == UNKNOWN)
        golden->timeout_ns = MAX(TIMEOUT_FACTOR * elapsed_ns, elapsed_ns + NS_PER_SECOND);
    if (plan->replayed)
        return settle_search(campaign);
    return plan->program.fault.function || (settle_draw(campaign) && find_variable(campaign));
}
