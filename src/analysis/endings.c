#include "analysis/endings.h"

#include "base/text.h"

enum { MOST_DESCRIBED = 4 };

static bool is_news(const char *ending, const struct run *unended, enum ending_rule rule) {
    static const char *const crashes[] = {"signal", "fault", NULL};
    static const char *const stops[] = {"signal SIGINT", "signal SIGTERM", "signal SIGHUP", NULL};
    if (rule == CUT_IS_NEWS && unended->was_cut)
        return ending;
    return span_starts_any(span_of(ending), crashes) &&
           (rule == SIGNAL_IS_NEWS || !span_is_any(span_of(ending), stops));
}

static bool end_differently(const struct run *a, const struct run *b, enum ending_rule rule) {
    if (a->ending && b->ending)
        return a->ending != b->ending;
    return a->ending ? is_news(a->ending, b, rule) : is_news(b->ending, a, rule);
}

struct pool endings_tally(const run_list *runs) {
    struct pool tallies = {0};
    VECTOR_EACH (run, runs) {
        struct ending_tally *tally = POOL_ENTRY(&tallies, struct ending_tally, run->ending);
        if (tally)
            tally->runs++;
    }
    return tallies;
}

static size_t count_with(const struct pool *tallies, const char *ending) {
    const struct ending_tally *tally = pool_find(tallies, (const void *)&ending, sizeof ending);
    return tally ? tally->runs : 0;
}

/* Of the runs whose end is known, each ending must be as common on one side as on the other. */
static bool has_other_endings(const run_list *own, const run_list *others, enum ending_rule rule) {
    struct pool ours = endings_tally(own);
    struct pool theirs = endings_tally(others);
    size_t our_known = own->count - count_with(&ours, NULL);
    size_t their_known = others->count - count_with(&theirs, NULL);
    const struct run *unended = NULL;
    VECTOR_EACH (run, others)
        unended = !run->ending && (!unended || run->was_cut) ? run : unended;
    bool are_as_often_unended =
        count_with(&ours, NULL) * others->count == count_with(&theirs, NULL) * own->count;
    bool differs = false;
    for (size_t id = 1; id <= pool_count(&ours); id++) {
        const struct ending_tally *tally = pool_at(&ours, id);
        if (tally->ending)
            differs |=
                tally->runs * their_known != count_with(&theirs, tally->ending) * our_known ||
                (unended && !are_as_often_unended && is_news(tally->ending, unended, rule));
    }
    pool_free(&ours);
    pool_free(&theirs);
    return differs;
}

struct ending_difference endings_compare(const struct runs *runs, enum ending_rule rule) {
    const run_list *before = &runs->sides[BEFORE];
    const run_list *after = &runs->sides[AFTER];
    if (!runs_design(runs).is_paired && before->count + after->count > SIDES)
        return (struct ending_difference){.found = has_other_endings(before, after, rule) ||
                                                   has_other_endings(after, before, rule)};
    for (size_t i = 0; i < before->count; i++)
        if (end_differently(&before->items[i], &after->items[i], rule))
            return (struct ending_difference){true, {&before->items[i], &after->items[i]}};
    return (struct ending_difference){0};
}

void endings_describe(struct buffer *out, const run_list *runs) {
    struct pool tallies = endings_tally(runs);
    size_t count = pool_count(&tallies);
    for (size_t id = 1; id <= MIN(count, MOST_DESCRIBED); id++) {
        const struct ending_tally *tally = pool_at(&tallies, id);
        if (count == 1 && !tally->ending) {
            buffer_add_text(out, "its end is not recorded");
            break;
        }
        buffer_add_text(out, id == 1 ? "ended with " : ", ");
        text_add_printable(out, span_of(tally->ending ? tally->ending : "no record of how"));
        if (count > 1)
            buffer_printf(out, " (%s)", say_count(tally->runs, "run").text);
    }
    if (count > MOST_DESCRIBED)
        buffer_add_text(out, " and more");
    pool_free(&tallies);
}
