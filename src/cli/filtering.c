#include "cli/filtering.h"

#include <inttypes.h>

#include "base/ranking.h"
#include "cli/session.h"
#include "functions/spelling.h"

enum { PLACES_TO_TELL = 4 };

static size_t say_unused(const struct stack_matcher *matcher, const char *option,
                         const char *filtered) {
    size_t unused = 0;
    VECTOR_EACH (pattern, &matcher->patterns) {
        if (pattern->has_matched)
            continue;
        unused++;
        say("warning: %s: %s '%s' matches no function; `tracemill report --show functions --top 0` "
            "lists them, and * is a wildcard",
            filtered, option, pattern->text);
    }
    return unused;
}

/* Returns whether one of them is why nothing is left. */
static bool say_misses(const struct filter *filter, const char *filtered) {
    const struct filter_options *options = filter->options;
    size_t unmet = 0;
    VECTOR_EACH (pattern, &options->threads) {
        if (filter_has_met_thread(filter, *pattern))
            continue;
        unmet++;
        say("warning: %s: --thread '%s' matches no thread or process; `tracemill info` lists them",
            filtered, *pattern);
    }
    bool lacks_cpu = options->has_cpu && !filter->tally.has_seen_wanted_cpu;
    if (lacks_cpu)
        say("warning: %s: --cpu %" PRIu64 " matches no event%s", filtered, options->cpu,
            filter->tally.has_seen_cpu ? "" : "; this trace does not say which CPU ran what");
    bool lacks_crash = options->crashed && !filter->tally.has_seen_crash;
    if (lacks_crash)
        say("warning: %s: --crashed matches no thread; nothing says that one crashed", filtered);
    say_unused(&filter->excluded, "--exclude", filtered);
    if (options->no_idle) {
        say_unused(&filter->idleness.idle, "--idle", filtered);
        say_unused(&filter->idleness.busy, "--busy", filtered);
    }
    return say_unused(&filter->wanted, "--function", filtered) || lacks_cpu || lacks_crash ||
           (unmet && unmet == options->threads.count);
}

static int most_samples_first(const void *left, const void *right) {
    const struct idle_tally *a = RANKED(struct idle_tally, left);
    const struct idle_tally *b = RANKED(struct idle_tally, right);
    return a->samples != b->samples ? COMPARE(b->samples, a->samples)
                                    : COMPARE(pool_id(a), pool_id(b));
}

static void say_idle(const struct filter_tally *tally, const char *filtered) {
    struct ranking places = rank_entries(&tally->idle_places, most_samples_first);
    struct buffer list = {0};
    for (size_t i = 0; i < places.count && i <= PLACES_TO_TELL; i++) {
        const struct idle_tally *place = places.items[i];
        if (!place->samples)
            break;
        buffer_add_text(&list, !i ? ", in " : i < PLACES_TO_TELL ? ", " : " and more");
        if (i == PLACES_TO_TELL)
            break;
        name_add_bare(&list, pool_key_size(place->place) ? pool_span(place->place)
                                                         : span_of("unnamed code"));
        buffer_printf(&list, " (%s)", say_number(place->samples).text);
    }
    say("note: %s: --no-idle dropped %s of %s%s; --busy FUNCTION keeps more, and --idle FUNCTION "
        "fewer",
        filtered, say_number(tally->samples_idle).text,
        say_count(tally->samples_judged, "sample").text, buffer_text(&list));
    buffer_free(&list);
    VECTOR_FREE(&places);
}

void say_how_filtering_went(const struct filter *filter, const char *filtered) {
    const struct filter_options *options = filter->options;
    const struct filter_tally *tally = &filter->tally;
    if (!tally->events_seen && !tally->events_kept &&
        (options->since.given || options->until.given)) {
        say("warning: %s: the range of time matches no event; `tracemill info` shows the trace's, "
            "and +1.5 counts from its start",
            filtered);
        return;
    }
    bool is_explained = say_misses(filter, filtered);
    if (options->no_idle && tally->samples_judged)
        say_idle(tally, filtered);
    if (tally->events_seen && !tally->events_kept && !is_explained)
        say("warning: %s: no event matches all the filters, so nothing is left", filtered);
}
