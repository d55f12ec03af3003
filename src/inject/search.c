#include "inject/search.h"

#include "base/units.h"

enum { STOPS_BEFORE_TRAMPOLINE = 100, X86_R11 = 11 };

static const struct moment *wanted_moment(const struct search *search) {
    return &search->debuggee->plan->replayed->moment;
}

/* A system call leaves the flags in r11, and one that was stepped over the trap flag too. */
static bool holds_flags(const struct debuggee *debuggee, size_t index, uint64_t value) {
    enum { FLAGS_THAT_VARY = 0xdd5, FLAGS_ALWAYS_SET = 0x202 };
    return debuggee->instructions == X86_64_INSTRUCTIONS && index == X86_R11 &&
           (value & ~(uint64_t)FLAGS_THAT_VARY) == FLAGS_ALWAYS_SET;
}

static struct register_test test_for(const struct search *search, const struct moment *now) {
    const struct moment *wanted = wanted_moment(search);
    struct register_test test = {.compared = 0};
    for (size_t i = 0; i < wanted->register_count; i++) {
        test.values[i] = wanted->registers[i];
        if (moment_translate(wanted, now->stack_start, &test.values[i]) &&
            !holds_flags(search->debuggee, i, test.values[i]))
            test.compared |= UINT64_C(1) << i;
    }
    test.compared &= ~search->terms->ignored;
    return test;
}

static bool passes(const struct register_test *test, const struct moment *now) {
    for (size_t i = 0; i < MOST_MOMENT_REGISTERS; i++)
        if (test->compared >> i & 1 && test->values[i] != now->registers[i])
            return false;
    return true;
}

static bool run_to_address(struct search *search) {
    struct debuggee *debuggee = search->debuggee;
    const struct moment *wanted = wanted_moment(search);
    bool has_trampoline = search->trampoline.is_installed;
    struct place place = {PLACE_INSTRUCTION, .number = has_trampoline
                                                           ? search->trampoline.match_address
                                                           : wanted->address};
    debuggee->expected_code = has_trampoline ? 0 : (uint32_t)wanted->code;
    debuggee->only_thread = search->terms->is_loose ? 0 : debuggee->plan->replayed->position.thread;
    return debuggee->ops->run_to(debuggee, &place, 1);
}

/* Runs to the next pass that has the moment's registers. */
static bool run_to_match(struct search *search, struct moment *now) {
    while ((!search->most_stops || search->stops < search->most_stops) && run_to_address(search)) {
        moment_read_registers(search->debuggee, now);
        struct register_test test = test_for(search, now);
        search->stops++;
        if (passes(&test, now)) {
            search->matches++;
            return true;
        }
        if (search->stops - search->matches == STOPS_BEFORE_TRAMPOLINE)
            trampoline_install(search->debuggee, &search->trampoline, &test);
    }
    return false;
}

/* Returns which of the matches is most like the moment in its memory, or 0 if there is none. */
static uint64_t find_best_match(struct search *search) {
    const struct moment *wanted = wanted_moment(search);
    uint64_t best = 0;
    size_t fewest = SIZE_MAX;
    for (struct moment now; fewest && run_to_match(search, &now);) {
        size_t differences = 0;
        moment_read_hashes(search->debuggee, &now);
        for (size_t i = 0; i < COUNT_OF(now.hashes); i++)
            differences += now.hashes[i] != wanted->hashes[i];
        best = differences < fewest ? search->matches : best;
        fewest = MIN(fewest, differences);
        if (!search->most_stops)
            search->most_stops = search->stops + search->debuggee->ops->most_stops;
    }
    return best;
}

/* The C library's stack canary and its key for freed memory pass through the registers. */
static bool looks_random(uint64_t value) {
    enum { POINTER_BITS = 48 };
    return value >> POINTER_BITS && ~value >> POINTER_BITS;
}

static bool probe(struct search *search, struct search_terms *terms) {
    const struct moment *wanted = wanted_moment(search);
    struct moment earlier = terms->probed;
    if (!run_to_address(search))
        return false;
    moment_read_registers(search->debuggee, &terms->probed);
    for (size_t i = 0; terms->stage == SEARCH_SECOND_PROBE && i < wanted->register_count; i++)
        if (earlier.registers[i] != terms->probed.registers[i] ||
            looks_random(wanted->registers[i]) ||
            moment_is_in_environment(wanted, wanted->registers[i]))
            terms->ignored |= UINT64_C(1) << i;
    return true;
}

void search_survey(struct debuggee *debuggee, struct search_terms *terms) {
    struct search search = {debuggee, .terms = terms};
    bool is_probe = terms->stage == SEARCH_FIRST_PROBE || terms->stage == SEARCH_SECOND_PROBE;
    terms->is_loose = terms->stage != SEARCH_EXACTLY;
    if (is_probe)
        terms->stage = probe(&search, terms) ? terms->stage + 1 : SEARCH_FAILED;
    else if ((terms->match = find_best_match(&search)))
        terms->stage = SEARCH_FOUND;
    else if (clock_now() >= debuggee->deadline_ns)
        terms->stage = SEARCH_TIMED_OUT;
    else
        terms->stage = terms->is_loose ? SEARCH_FAILED : SEARCH_FIRST_PROBE;
}

static bool step_to(struct search *search, uint64_t steps) {
    for (uint64_t taken = 0; search->steps < steps; search->steps += taken)
        if (!(taken = search->debuggee->ops->step(search->debuggee, steps - search->steps)))
            return false;
    return true;
}

/* A result is changed after its instruction. */
static uint64_t steps_to_fault(const struct search *search) {
    return wanted_moment(search)->steps + (search->debuggee->plan->site == SITE_RESULT);
}

bool search_reach(struct search *search, struct position *position) {
    struct debuggee *debuggee = search->debuggee;
    for (struct moment now; search->matches < search->terms->match && run_to_match(search, &now);)
        continue;
    if (debuggee->ending[0] || debuggee->was_disturbed || clock_now() >= debuggee->deadline_ns)
        return false;
    trampoline_remove(debuggee, &search->trampoline);
    search->stops = search->matches;
    if (search->matches < search->terms->match || !step_to(search, wanted_moment(search)->steps))
        return false;
    debuggee->ops->locate(debuggee, position);
    return position->address == debuggee->plan->replayed->position.address &&
           step_to(search, steps_to_fault(search));
}

bool search_notice_step(struct search *search) {
    struct debuggee *debuggee = search->debuggee;
    if (search->matches == search->terms->match)
        return ++search->steps == steps_to_fault(search);
    if (debuggee->ops->address(debuggee) != wanted_moment(search)->address)
        return false;
    struct moment now;
    moment_read_registers(debuggee, &now);
    struct register_test test = test_for(search, &now);
    search->stops = search->matches += passes(&test, &now);
    return search->matches == search->terms->match && !steps_to_fault(search);
}
