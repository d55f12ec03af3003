#include "analysis/shares.h"

#include <math.h>

#include "analysis/wobble.h"

/* The chance that two runs of one program are said to differ anywhere at all. */
#define FALSE_ALARM_RATE 0.01

/* A function in the run that is being added. */
struct tally {
    struct share_change *change;
    uint64_t self, total;
    struct course *courses; /* of those two; NULL for one too rare to matter */
};

/* What a node of the run's tree has: in itself at first, and later with all below it. */
struct branch {
    uint64_t weight;
    struct course course;
};

struct tallying {
    struct share_comparison *comparison;
    struct run *run;
    double samples; /* effective ones, or 0 if it is of calls */
    struct wobble wobble;
    struct pool tallies;
    struct memo by_function;
};

struct share_change *shares_change_of(struct share_comparison *comparison,
                                      const struct function *function) {
    struct counterpart key = counterpart_of(&comparison->counterparts, function);
    struct share_change *change =
        key.name && key.label ? POOL_ENTRY(&comparison->changes, struct share_change, key) : NULL;
    if (change && !change->module)
        change->module = function->module;
    return change;
}

static struct tally *tally_of(struct tallying *tallying, const struct function *function) {
    enum { RAREST = 4 };
    const struct profile *profile = &tallying->run->profile;
    struct tally **known = MEMO(&tallying->by_function, struct tally *, function);
    if (!known || *known)
        return known ? *known : NULL;
    struct share_change *change = shares_change_of(tallying->comparison, function);
    struct tally *tally = *known =
        change ? POOL_ENTRY(&tallying->tallies, struct tally, change) : NULL;
    uint64_t usual_weight = profile->total / MAX(profile->events[MEASURE_SAMPLES], 1);
    if (tally && !tally->courses && tallying->wobble.blocks &&
        function->total / RAREST >= usual_weight)
        tally->courses = memory_new(2, sizeof *tally->courses);
    return tally;
}

static void add_row(struct tallying *tallying, struct branch *branches,
                    const struct profile_row *row) {
    const struct tree_node *node = tree_node_of(&tallying->run->table, row->key.stack);
    struct tally *tally = node ? tally_of(tallying, node->key.function) : NULL;
    const struct course *course =
        tallying->wobble.blocks ? MEMO(&tallying->wobble.by_row, struct course, row) : NULL;
    if (!tally)
        return;
    tally->self += row->weight;
    branches[pool_id(node)].weight += row->weight;
    if (course)
        course_add(&branches[pool_id(node)].course, course);
    if (course && tally->courses)
        course_add(&tally->courses[0], course);
}

/* Callees are numbered after their callers, so a branch is whole by its turn. */
static void add_branches(struct tallying *tallying, struct branch *branches,
                         struct lineage *lineage) {
    const struct pool *nodes = &tallying->run->table.nodes;
    for (size_t id = pool_count(nodes); id; id--) {
        const struct function *function = ((const struct tree_key *)pool_at(nodes, id))->function;
        if (shares_start_at(tallying->comparison, function))
            lineage[id].parent = 0;
        lineage[id].kind = branches[id].weight ? pool_id(tally_of(tallying, function)) : 0;
        branches[lineage[id].parent].weight += branches[id].weight;
        course_add(&branches[lineage[id].parent].course, &branches[id].course);
    }
    lineage_mark(lineage, pool_count(nodes));
    for (size_t id = 1; id <= pool_count(nodes); id++) {
        if (!lineage[id].kind || !lineage[id].is_outermost)
            continue;
        struct tally *tally = pool_at(&tallying->tallies, lineage[id].kind);
        tally->total += branches[id].weight;
        if (tally->courses)
            course_add(&tally->courses[1], &branches[id].course);
    }
}

static void add_tree(struct tallying *tallying) {
    const struct run *run = tallying->run;
    struct branch *branches = memory_new(pool_count(&run->table.nodes) + 1, sizeof *branches);
    struct lineage *lineage = tree_lineage(&run->table);
    for (size_t i = 0; branches && i < profile_row_count(&run->profile) && !memory_has_failed();
         i++)
        if (profile_row_at(&run->profile, i)->weight)
            add_row(tallying, branches, profile_row_at(&run->profile, i));
    if (branches && lineage && !memory_has_failed())
        add_branches(tallying, branches, lineage);
    free(branches);
    free(lineage);
}

/* Nothing is known of the machine's noise in a run's whole time, so that is taken as exact. */
static void add_to_change(struct change *change, enum side side, const struct tallying *tallying,
                          uint64_t weight, const struct course *course) {
    const struct run *run = tallying->run;
    double variance = course ? wobble_variance(&tallying->wobble, course) : 0;
    double share = (double)weight / (double)MAX(run->profile.total, 1);
    double whole = run_amount(run, run->profile.total);
    double samples = tallying->samples;
    double of_sampling = samples > 0 ? fmax(share * (1 - share), 1 / samples) / samples : 0;
    change->weights[side] = saturating_add(change->weights[side], weight);
    series_add(&change->shares[side], share, variance);
    series_add(&change->amounts[side], share * whole, fmax(variance, of_sampling) * whole * whole);
}

static bool add_run(struct share_comparison *comparison, struct run *run, enum side side,
                    tracemill_error *error) {
    struct tallying tallying = {comparison, .run = run};
    if (run->profile.measure == MEASURE_SAMPLES)
        tallying.samples = profile_effective_samples(&run->profile);
    bool measured = wobble_measure(&tallying.wobble, run, error);
    if (measured)
        add_tree(&tallying);
    for (size_t id = 1; id <= pool_count(&tallying.tallies); id++) {
        const struct tally *tally = pool_at(&tallying.tallies, id);
        struct course *courses = tally->courses;
        add_to_change(&tally->change->self, side, &tallying, tally->self, courses);
        add_to_change(&tally->change->total, side, &tallying, tally->total,
                      courses ? &courses[1] : NULL);
        free(courses);
    }
    add_to_change(&comparison->whole, side, &tallying, run->profile.total, NULL);
    wobble_free(&tallying.wobble);
    pool_free(&tallying.tallies);
    memo_free(&tallying.by_function);
    return measured && memory_check(error);
}

/* GDB stops at main, and other unwinders go on. */
static bool differ_beyond_main(const run_list sides[SIDES]) {
    bool has_main[2] = {false}; /* as a root, and below one */
    for (size_t side = 0; side < SIDES; side++) {
        VECTOR_EACH (run, &sides[side]) {
            const struct function_table *table = &(*run)->table;
            for (size_t id = 1; id <= pool_count(&table->nodes); id++) {
                const struct tree_key *node = pool_at(&table->nodes, id);
                const struct function *caller = node->parent->key.function;
                if (!strcmp(node->function->name, "main") && (!caller || caller->is_runtime))
                    has_main[caller != NULL] = true;
            }
        }
    }
    return has_main[0] && has_main[1];
}

struct test {
    size_t runs[SIDES];
    double samples[SIDES];
    bool of_samples;
    double limit;
};

static void test_change(struct change *change, const struct change *whole,
                        const struct test *test) {
    double shares[SIDES];
    for (size_t side = 0; side < SIDES; side++) {
        shares[side] = (double)change->weights[side] / (double)MAX(whole->weights[side], 1);
        change->means[side] = change->amounts[side].sum / (double)test->runs[side];
    }
    change->points = 100 * (shares[AFTER] - shares[BEFORE]);
    change->growth =
        100 * (change->means[AFTER] - change->means[BEFORE]) / fmax(whole->means[BEFORE], 1);
    bool is_testable = test->of_samples ? whole->weights[BEFORE] && whole->weights[AFTER]
                                        : test->runs[BEFORE] + test->runs[AFTER] > SIDES;
    change->is_real = is_testable && chance_of_means(change->shares, test->runs) < test->limit &&
                      (!test->of_samples || chance_of_shares(shares, test->samples) < test->limit);
    change->growth_is_real =
        is_testable && chance_of_means(change->amounts, test->runs) < test->limit;
}

static int most_changed_first(const void *left, const void *right) {
    const struct share_change *pair[] = {RANKED(struct share_change, left),
                                         RANKED(struct share_change, right)};
    double keys[2][4];
    for (size_t i = 0; i < 2; i++) {
        keys[i][0] = pair[i]->self.is_real;
        keys[i][1] = pair[i]->total.is_real && !pair[i]->self.is_real;
        keys[i][2] = pair[i]->self.is_real ? fabs(pair[i]->self.points) : 0;
        keys[i][3] = fabs(pair[i]->total.points);
    }
    for (size_t i = 0; i < COUNT_OF(keys[0]); i++)
        if (COMPARE(keys[0][i], keys[1][i]))
            return COMPARE(keys[1][i], keys[0][i]);
    return strcmp(pair[0]->key.label, pair[1]->key.label);
}

bool shares_compare(struct share_comparison *comparison, const run_list sides[SIDES],
                    tracemill_error *error) {
    struct test test = {.runs = {sides[BEFORE].count, sides[AFTER].count},
                        .of_samples = true,
                        .limit = FALSE_ALARM_RATE};
    comparison->has_time = true;
    for (unsigned side = 0; side < SIDES; side++) {
        VECTOR_EACH (run, &sides[side]) {
            functions_build(&(*run)->table, &(*run)->profile);
            counterparts_learn(&comparison->counterparts, &(*run)->table, side);
            test.samples[side] += profile_effective_samples(&(*run)->profile);
            test.of_samples &= (*run)->profile.measure == MEASURE_SAMPLES;
            comparison->has_time &= run_has_time(*run);
        }
    }
    comparison->starts_at_main = differ_beyond_main(sides);
    for (unsigned side = 0; side < SIDES; side++)
        for (size_t i = 0; i < sides[side].count; i++)
            if (!add_run(comparison, sides[side].items[i], side, error))
                return false;
    test_change(&comparison->whole, &comparison->whole, &test);
    /* Bonferroni's correction, for two tests of each function. */
    test.limit /= (double)MAX(2 * pool_count(&comparison->changes), 1);
    for (size_t id = 1; id <= pool_count(&comparison->changes); id++) {
        struct share_change *change = pool_at(&comparison->changes, id);
        test_change(&change->self, &comparison->whole, &test);
        test_change(&change->total, &comparison->whole, &test);
    }
    comparison->ranked = rank_entries(&comparison->changes, most_changed_first);
    return memory_check(error);
}

void shares_free(struct share_comparison *comparison) {
    counterparts_free(&comparison->counterparts);
    pool_free(&comparison->changes);
    VECTOR_FREE(&comparison->ranked);
}
