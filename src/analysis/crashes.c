#include "analysis/crashes.h"

#include "functions/spelling.h"

struct crash {
    const struct crash_mark *sample;
    const struct crash_mark *signal; /* or NULL */
    struct crash_site site;
    uint32_t names[SITE_FRAMES]; /* the same for one function however it is spelled; then 0 */
};

struct grouping {
    const struct call_table *table;
    const struct summary *summary;
    VECTOR(struct crash) all;
    struct site_finder finder;
    struct pool names, groups, beginnings;
    struct buffer whole, stable, loose;
};

struct known_names {
    uint32_t names[SITE_FRAMES];
    uint32_t number;
    bool is_ambiguous;
};

static uint32_t name_number(struct grouping *grouping, const struct frame *frame) {
    grouping->whole.size = grouping->stable.size = grouping->loose.size = 0;
    site_frame_add_name(&grouping->whole, frame);
    name_add_stable(&grouping->stable, buffer_span(&grouping->whole));
    name_add_loose(&grouping->loose, buffer_span(&grouping->stable));
    bool is_loose = frame->function && grouping->loose.size;
    return pool_id(pool_add_text(&grouping->names,
                                 buffer_span(is_loose ? &grouping->loose : &grouping->whole)));
}

static bool may_be_one_thread(const struct crash_mark *a, const struct crash_mark *b) {
    return a->input == b->input && (!a->thread || !b->thread || a->thread == b->thread ||
                                    a->thread->tid == UNKNOWN || b->thread->tid == UNKNOWN);
}

/* A debugger may print the stack of one crash several times, and the fullest counts. */
static void add_crash(struct grouping *grouping, const struct crash_mark *sample,
                      const struct crash_mark *signal) {
    struct crash crash = {
        sample, signal,
        .site = crash_site_find(&grouping->finder, &grouping->table->stacks, sample->stack)};
    for (size_t i = 0; i < crash.site.count; i++)
        crash.names[i] = name_number(grouping, &crash.site.frames[i]);
    struct crash *last = VECTOR_LAST(&grouping->all);
    size_t shared = last ? MIN(last->site.count, crash.site.count) * sizeof *crash.names : 0;
    bool is_repeat = last && last->signal == signal && may_be_one_thread(last->sample, sample) &&
                     (last->sample->is_partial || !memcmp(last->names, crash.names, shared));
    if (!is_repeat)
        VECTOR_PUSH(&grouping->all, crash);
    else if (last->sample->is_partial || crash.site.count > last->site.count)
        *last = crash;
}

/* A signal comes before the stack that it stopped, or in some reports after it. */
static void find_crashes(struct grouping *grouping) {
    const struct crash_mark *signal = NULL;
    VECTOR_EACH (mark, &grouping->table->crash_marks) {
        struct crash *last = VECTOR_LAST(&grouping->all);
        if (mark->stack)
            add_crash(grouping, mark, signal && signal->input == mark->input ? signal : NULL);
        else if (last && !last->signal && may_be_one_thread(last->sample, mark))
            last->signal = mark;
        else
            signal = mark;
    }
}

static const char *signal_of(const struct grouping *grouping, const struct crash *crash) {
    if (crash->signal && crash->signal->signal)
        return crash->signal->signal;
    const struct input_tally *input = summary_input(grouping->summary, crash->sample->input);
    struct span ending = span_of(input ? summary_note(grouping->summary, input, NOTE_ENDED) : NULL);
    return span_take(&ending, "signal ") || span_take(&ending, "fault ") ? ending.data : NULL;
}

static void count_signal(struct crash_group *group, const char *name) {
    struct signal_count *signals = group->signals.items;
    size_t i = 0;
    while (i < group->signals.count && strcmp(signals[i].name, name) != 0)
        i++;
    if (i == group->signals.count) {
        VECTOR_PUSH(&group->signals, (struct signal_count){name, 1});
        return;
    }
    struct signal_count counted = {name, signals[i].crashes + 1};
    for (; i && signals[i - 1].crashes < counted.crashes; i--)
        signals[i] = signals[i - 1];
    signals[i] = counted;
}

static void note_beginnings(struct grouping *grouping, const struct crash *crash, uint32_t number) {
    uint32_t names[SITE_FRAMES] = {0};
    for (size_t i = 0; i + 1 < crash->site.count; i++) {
        names[i] = crash->names[i];
        struct known_names *known = POOL_ENTRY(&grouping->beginnings, struct known_names, names);
        if (!known)
            return;
        known->is_ambiguous = known->number;
        known->number = number;
    }
}

/* A stack that was cut short belongs to the one group that begins like it, if there is but one. */
static uint32_t group_of(struct grouping *grouping, struct crashes *crashes,
                         const struct crash *crash) {
    const struct known_names *longer =
        crash->sample->is_partial
            ? pool_find(&grouping->beginnings, crash->names, sizeof crash->names)
            : NULL;
    if (longer && !longer->is_ambiguous &&
        !pool_find(&grouping->groups, crash->names, sizeof crash->names))
        return longer->number;
    struct known_names *known = POOL_ENTRY(&grouping->groups, struct known_names, crash->names);
    if (known && !known->number) {
        VECTOR_PUSH(&crashes->groups, (struct crash_group){.site = crash->site});
        known->number = (uint32_t)crashes->groups.count;
        note_beginnings(grouping, crash, known->number);
    }
    return known && !memory_has_failed() ? known->number : 0;
}

static void fill_groups(struct grouping *grouping, struct crashes *crashes) {
    for (size_t count = SITE_FRAMES; count; count--) {
        VECTOR_EACH (crash, &grouping->all) {
            if (crash->site.count == count)
                group_of(grouping, crashes, crash);
        }
    }
    VECTOR_EACH (crash, &grouping->all) {
        uint32_t number = group_of(grouping, crashes, crash);
        if (!number)
            return;
        struct crash_group *group = &crashes->groups.items[number - 1];
        uint32_t input = crash->sample->input;
        const char *signal = signal_of(grouping, crash);
        crashes->input_count += !crashes->count++ || crash[-1].sample->input != input;
        group->crashes++;
        if (!group->inputs.count || *VECTOR_LAST(&group->inputs) != input)
            VECTOR_PUSH(&group->inputs, input);
        if (signal)
            count_signal(group, signal);
    }
}

static void rank(struct crashes *crashes) {
    uint64_t *sizes = memory_new(crashes->groups.count + 1, sizeof *sizes);
    for (uint32_t i = 0; sizes && i < crashes->groups.count; i++) {
        sizes[i] = crashes->groups.items[i].crashes;
        VECTOR_PUSH(&crashes->ranked, i);
    }
    if (sizes)
        rank_by_weight(&crashes->ranked, sizes);
    free(sizes);
}

void crashes_build(struct crashes *crashes, const struct call_table *table,
                   const struct summary *summary) {
    struct grouping grouping = {.table = table, .summary = summary};
    find_crashes(&grouping);
    fill_groups(&grouping, crashes);
    rank(crashes);
    VECTOR_FREE(&grouping.all);
    site_finder_free(&grouping.finder);
    pool_free(&grouping.names);
    pool_free(&grouping.groups);
    pool_free(&grouping.beginnings);
    buffer_free(&grouping.whole);
    buffer_free(&grouping.stable);
    buffer_free(&grouping.loose);
}

void crashes_free(struct crashes *crashes) {
    VECTOR_EACH (group, &crashes->groups) {
        VECTOR_FREE(&group->inputs);
        VECTOR_FREE(&group->signals);
    }
    VECTOR_FREE(&crashes->groups);
    VECTOR_FREE(&crashes->ranked);
}
