#include "analysis/shares.h"

#include <math.h>

#include "analysis/noise.h"

/* A change of time needs less to be real if the share really moved with it, which no load does. */
#define CHANCE_AFTER_SHARE 0.05

/* A function in the run that is being added. */
struct tally {
    uint32_t function;
    uint64_t self, total;
    struct block_series *series; /* of those two; NULL for one too rare to matter */
};

/* A node of the tree that the run has weight in. Its number is its place among those, from 1. */
struct run_node {
    uint32_t parent, tally;
    bool is_outermost;
    uint64_t weight;
};

struct tallying {
    struct share_comparison *comparison;
    uint32_t *number_of_node, *tally_of_function; /* the second is 0 between runs, and from 1 */
    struct subtree used;

    const struct run *run;
    struct run_pair pair;
    double samples; /* effective ones, or 0 if it is of calls */
    struct noise noise;
    VECTOR(struct run_node) nodes;
    VECTOR(struct tally) tallies;
    id_list node_of_row;
};

/* So that a run takes as long as its own stacks do, however many the other runs have. */
static void number_nodes(struct tallying *tallying) {
    const struct call_tree *tree = &tallying->comparison->tree;
    const struct table_part *part = &tallying->run->part;
    subtree_clear(&tallying->used);
    tallying->nodes.count = tallying->tallies.count = tallying->node_of_row.count = 0;
    VECTOR_PUSH(&tallying->nodes, (struct run_node){0});
    EACH_ROW (row, part)
        subtree_add(&tallying->used, &tree->nodes.tree, tree->node_of_row[row]);
    VECTOR_EACH (node, &tallying->used.nodes) {
        uint32_t *tally = &tallying->tally_of_function[node_function_id(tree, *node)];
        if (!*tally)
            VECTOR_PUSH(&tallying->tallies,
                        (struct tally){.function = node_function_id(tree, *node)});
        *tally = *tally ? *tally : (uint32_t)tallying->tallies.count;
        tallying->number_of_node[*node] = (uint32_t)tallying->nodes.count;
        VECTOR_PUSH(
            &tallying->nodes,
            (struct run_node){tallying->number_of_node[tree_parent(&tree->nodes.tree, *node)],
                              *tally - 1, tree->is_outermost[*node], 0});
    }
    EACH_ROW (row, part)
        VECTOR_PUSH(&tallying->node_of_row, tallying->number_of_node[tree->node_of_row[row]]);
}

static void add_weights(struct tallying *tallying) {
    const struct table_part *part = &tallying->run->part;
    struct run_node *nodes = tallying->nodes.items;
    EACH_ROW (row, part) {
        struct run_node *node = &nodes[tallying->node_of_row.items[row - part->first_row]];
        uint64_t weight = row_weight(tallying->comparison->tree.table, row);
        node->weight += weight;
        if (weight)
            tallying->tallies.items[node->tally].self += weight;
    }
    for (size_t i = tallying->nodes.count; --i;) {
        nodes[nodes[i].parent].weight += nodes[i].weight;
        tallying->tallies.items[nodes[i].tally].total +=
            nodes[i].is_outermost ? nodes[i].weight : 0;
    }
}

/* A block at a time, since a series for each node would be most of the memory. */
static void add_series(struct tallying *tallying) {
    enum { RAREST = 4 };
    const struct table_part *part = &tallying->run->part;
    const struct run_node *nodes = tallying->nodes.items;
    struct tally *tallies = tallying->tallies.items;
    uint64_t usual_weight = part->total / MAX(part->events[MEASURE_SAMPLES], 1);
    VECTOR_EACH (tally, &tallying->tallies) {
        if (tally->total / RAREST >= usual_weight && !memory_has_failed())
            tally->series = memory_new(2, sizeof *tally->series);
    }
    float *weights = memory_new(tallying->nodes.count, sizeof *weights);
    for (size_t block = 0; weights && block < SERIES_LENGTH; block++) {
        VECTOR_EACH (cell, &tallying->noise.cells[block]) {
            weights[cell->group] = cell->weight;
            if (tallies[nodes[cell->group].tally].series)
                tallies[nodes[cell->group].tally].series[0].at[block] += cell->weight;
        }
        for (size_t i = tallying->nodes.count; --i;) {
            if (weights[i] > 0) {
                weights[nodes[i].parent] += weights[i];
                if (nodes[i].is_outermost && tallies[nodes[i].tally].series)
                    tallies[nodes[i].tally].series[1].at[block] += weights[i];
            }
            weights[i] = 0;
        }
    }
    free(weights);
}

/*
 * As a part of its square. One run shows nothing of the machine's noise. But if only some of its
 * samples count, their number is itself a matter of chance.
 */
static double variance_of_whole(const struct tallying *tallying) {
    const struct run *run = tallying->run;
    double counted = (double)run->part.events[MEASURE_SAMPLES] / (double)MAX(run->samples_taken, 1);
    return tallying->samples > 0 ? fmax(1 - counted, 0) / tallying->samples : 0;
}

static void add_to_change(struct change *change, enum side side, const struct tallying *tallying,
                          uint64_t weight, const struct block_series *series) {
    const struct run *run = tallying->run;
    double variance = series ? noise_variance(&tallying->noise, series) : 0;
    double share = (double)weight / (double)MAX(run->part.total, 1);
    double whole = run_amount(run, run->part.total);
    double samples = tallying->samples;
    double of_sampling = samples > 0 ? fmax(share * (1 - share), 1 / samples) / samples : 0;
    double of_amount = fmax(variance, of_sampling) + share * share * variance_of_whole(tallying);
    change->weights[side] = saturating_add(change->weights[side], weight);
    series_add(&change->shares[side], share, variance);
    growth_add(&change->growth, side, &tallying->pair, share * whole, of_amount * whole * whole);
}

static double whole_amount(const struct run *run) {
    return run_amount(run, run->part.total);
}

static double elapsed_amount(const struct run *run) {
    return (double)run_elapsed_ns(run);
}

static struct run_pair pair_of(const struct runs *runs, const struct design *design, size_t place,
                               double (*amount)(const struct run *)) {
    return design->is_paired ? (struct run_pair){(uint32_t)place + 1,
                                                 {amount(&runs->sides[BEFORE].items[place]),
                                                  amount(&runs->sides[AFTER].items[place])}}
                             : (struct run_pair){0};
}

static bool add_run(struct tallying *tallying, const struct run *run, enum side side,
                    tracemill_error *error) {
    struct share_comparison *comparison = tallying->comparison;
    struct call_table *table = comparison->tree.table;
    tallying->run = run;
    tallying->samples =
        run->part.measure == MEASURE_SAMPLES ? part_effective_samples(table, &run->part) : 0;
    tallying->noise = (struct noise){0};
    number_nodes(tallying);
    bool measured = memory_check(error) &&
                    noise_measure(&tallying->noise, table, run, tallying->node_of_row.items, error);
    if (measured)
        add_weights(tallying);
    if (measured && tallying->noise.blocks)
        add_series(tallying);
    VECTOR_EACH (tally, &tallying->tallies) {
        struct share_change *change = &comparison->changes[tally->function];
        if (!change->function)
            VECTOR_PUSH(&comparison->ranked, change);
        change->function = function_at(&comparison->tree.functions.list, tally->function);
        add_to_change(&change->self, side, tallying, tally->self, tally->series);
        add_to_change(&change->total, side, tallying, tally->total,
                      tally->series ? &tally->series[1] : NULL);
        tallying->tally_of_function[tally->function] = 0;
        free(tally->series);
    }
    add_to_change(&comparison->whole, side, tallying, run->part.total, NULL);
    noise_free(&tallying->noise);
    return measured && memory_check(error);
}

static bool add_runs(struct share_comparison *comparison, const struct runs *runs,
                     tracemill_error *error) {
    size_t functions = (size_t)function_count(&comparison->tree.functions.list) + 1;
    struct tallying tallying = {comparison, TREE_COLUMN(&comparison->tree.nodes.tree, uint32_t),
                                .tally_of_function = memory_new(functions, sizeof(uint32_t))};
    comparison->changes = memory_new(functions, sizeof *comparison->changes);
    bool added = (tallying.number_of_node && tallying.tally_of_function && comparison->changes) ||
                 fail_memory(error);
    const struct design *design = &comparison->design;
    for (size_t i = 0; added && i < MAX(design->runs[BEFORE], design->runs[AFTER]); i++) {
        struct run_pair elapsed = pair_of(runs, design, i, elapsed_amount);
        tallying.pair = pair_of(runs, design, i, whole_amount);
        for (enum side side = 0; added && side < SIDES; side++) {
            if (i >= design->runs[side])
                continue;
            const struct run *run = &runs->sides[side].items[i];
            double period = (double)run->extent.period_ns;
            growth_add(&comparison->elapsed.growth, side, &elapsed, elapsed_amount(run),
                       period * period);
            growth_add(&comparison->unqueued.growth, side, &elapsed,
                       elapsed_amount(run) - run_queued_ns(run), period * period);
            added = add_run(&tallying, run, side, error);
        }
    }
    free(tallying.number_of_node);
    free(tallying.tally_of_function);
    subtree_free(&tallying.used);
    VECTOR_FREE(&tallying.nodes);
    VECTOR_FREE(&tallying.tallies);
    VECTOR_FREE(&tallying.node_of_row);
    return added;
}

static bool is_testable(const struct share_comparison *comparison) {
    return comparison->of_samples ||
           comparison->design.runs[BEFORE] + comparison->design.runs[AFTER] > SIDES;
}

static void test_growth(struct change *change, const struct change *whole, double chance,
                        const struct share_comparison *comparison) {
    growth_end(&change->growth, &whole->growth, &comparison->design);
    struct estimate estimate =
        growth_estimate(&change->growth, &whole->growth, &comparison->design);
    bool follows_share = change->is_real && change->points * change->growth.percent > 0;
    change->growth_chance = follows_share ? CHANCE_AFTER_SHARE : chance;
    change->growth_is_real = is_testable(comparison) &&
                             estimate.difference * change->growth.percent > 0 &&
                             estimate_chance(estimate) < change->growth_chance;
}

static double share_on(const struct change *change, const struct change *whole, size_t side) {
    return (double)change->weights[side] / (double)MAX(whole->weights[side], 1);
}

/*
 * The tests of time share out the chance of a false alarm by the functions' shares. So many small
 * functions do not weaken the test of the few that could make the program slower.
 */
static void test_change(struct change *change, const struct share_comparison *comparison) {
    const struct change *whole = &comparison->whole;
    double shares[SIDES] = {share_on(change, whole, BEFORE), share_on(change, whole, AFTER)};
    double limit = comparison->share_chance;
    change->points = 100 * (shares[AFTER] - shares[BEFORE]);
    change->is_real =
        is_testable(comparison) && whole->weights[BEFORE] && whole->weights[AFTER] &&
        chance_of_mean_shares(change->shares, comparison->design.runs) < limit &&
        (!comparison->of_samples || chance_of_shares(shares, comparison->samples) < limit);
    test_growth(change, whole, FALSE_ALARM_RATE * (shares[BEFORE] + shares[AFTER]) / 2, comparison);
}

size_t share_runs_needed(const struct share_comparison *comparison, const struct change *change) {
    const size_t *runs = comparison->design.runs;
    struct estimate estimate = estimate_of_sides(change->shares, runs);
    double of_sampling = 0;
    for (size_t side = 0; comparison->of_samples && side < SIDES; side++) {
        double share = share_on(change, &comparison->whole, side);
        of_sampling += share * (1 - share) / fmax(comparison->samples[side], 1);
    }
    estimate.within = fmax(estimate.within, of_sampling);
    return estimate_runs_needed(estimate, MAX(runs[BEFORE], runs[AFTER]), comparison->share_chance);
}

int share_change_compare_names(const struct share_change *a, const struct share_change *b) {
    int order = strcmp(a->function->name, b->function->name);
    return order
               ? order
               : strcmp(span_of(a->function->qualifier).data, span_of(b->function->qualifier).data);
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
    return share_change_compare_names(pair[0], pair[1]);
}

bool shares_compare(struct share_comparison *comparison, struct runs *runs,
                    tracemill_error *error) {
    comparison->design = runs_design(runs);
    comparison->has_time = comparison->of_samples = true;
    for (size_t side = 0; side < SIDES; side++) {
        VECTOR_EACH (run, &runs->sides[side]) {
            comparison->samples[side] += part_effective_samples(&runs->table, &run->part);
            comparison->of_samples &= run->part.measure == MEASURE_SAMPLES;
            comparison->has_time &= run_has_time(run) || run_is_blank(run);
        }
    }
    if (!shared_tree_build(&comparison->tree, runs))
        return fail_memory(error);
    if (!add_runs(comparison, runs, error))
        return false;
    test_growth(&comparison->whole, &comparison->whole, FALSE_ALARM_RATE, comparison);
    test_growth(&comparison->elapsed, &comparison->elapsed, FALSE_ALARM_RATE, comparison);
    test_growth(&comparison->unqueued, &comparison->elapsed, FALSE_ALARM_RATE, comparison);
    /* Bonferroni's correction, for two tests of each function. */
    comparison->share_chance = FALSE_ALARM_RATE / (double)MAX(2 * comparison->ranked.count, 1);
    VECTOR_EACH (each, &comparison->ranked) {
        struct share_change *change = (struct share_change *)*each;
        test_change(&change->self, comparison);
        test_change(&change->total, comparison);
    }
    VECTOR_SORT(&comparison->ranked, most_changed_first);
    return memory_check(error);
}

void shares_free(struct share_comparison *comparison) {
    call_tree_free(&comparison->tree);
    free(comparison->changes);
    VECTOR_FREE(&comparison->ranked);
}
