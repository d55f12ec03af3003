#include "readers/uftrace/events.h"

#include <inttypes.h>

#include "base/text.h"

enum { BUILT_IN_BASE = 100000, USER_BASE = 1000000, USER_END = 2000000, MAX_FIELDS = 3 };

/* Its data is a number of `width` bytes for each field. */
struct built_in_event {
    const char *name;
    size_t width;
    const char *unit;
    const char *fields[MAX_FIELDS];
};

/* By their ids, which follow BUILT_IN_BASE. */
static const struct built_in_event built_in_events[] = {
    {"read:proc/statm", 8, "KB", {"vmsize", "vmrss", "shared"}},
    {"read:page-fault", 8, "", {"major", "minor"}},
    {"diff:proc/statm", 8, "KB", {"vmsize", "vmrss", "shared"}},
    {"diff:page-fault", 8, "", {"major", "minor"}},
    {"read:pmu-cycle", 8, "", {"cycles", "instructions"}},
    {"diff:pmu-cycle", 8, "", {"cycles", "instructions"}},
    {"read:pmu-cache", 8, "", {"refers", "misses"}},
    {"diff:pmu-cache", 8, "", {"refers", "misses"}},
    {"read:pmu-branch", 8, "", {"branch", "misses"}},
    {"diff:pmu-branch", 8, "", {"branch", "misses"}},
    {"watch:cpu", 4, "", {"cpu"}},
    {"watch:var", 0, "", {NULL}},
};

struct named_event {
    uint64_t id;
    struct span name;
};

uint16_t uftrace_mark_state(const struct detail *mark) {
    struct span name = pool_span(mark->stack ? mark->stack->frame->function : NULL);
    return span_starts(name, "linux:sched-out") ? DETAIL_WAITING
           : span_is(name, "linux:sched-in")    ? DETAIL_RUNNING
                                                : 0;
}

/* "EVENT: 1000000 provider:name" */
bool event_names_read(struct event_names *names, struct reader *reader) {
    struct folder_file file = {0};
    bool is_open = folder_file_open(&file, reader, "events.txt");
    for (struct span line; file_next_line(&file, &line);) {
        uint64_t id = 0;
        if (!span_take(&line, "EVENT: ") || !span_take_decimal(&line, &id))
            continue;
        struct named_event *event = POOL_ENTRY(&names->by_id, struct named_event, id);
        if (event)
            event->name = arena_keep(&names->arena, span_trim(line));
    }
    return folder_file_close(&file) && is_open;
}

void event_names_free(struct event_names *names) {
    pool_free(&names->by_id);
    arena_free(&names->arena);
}

static const struct built_in_event *built_in(uint64_t id) {
    uint64_t index = id - BUILT_IN_BASE - 1;
    return index < COUNT_OF(built_in_events) ? &built_in_events[index] : NULL;
}

bool is_event_id(uint64_t id) {
    return id > BUILT_IN_BASE && id < USER_END;
}

void event_add_name(struct buffer *out, const struct event_names *names, uint64_t id) {
    const struct named_event *named = pool_find(&names->by_id, &id, sizeof id);
    if (named)
        buffer_add_span(out, named->name);
    else if (built_in(id))
        buffer_add_text(out, built_in(id)->name);
    else
        buffer_printf(out, "%s_event:%" PRIu64, id < USER_BASE ? "builtin" : "user", id);
}

void event_add_data(struct buffer *out, const struct machine *machine, uint64_t id,
                    struct span data) {
    const struct built_in_event *event = built_in(id);
    size_t count = 0;
    while (event && count < MAX_FIELDS && event->fields[count])
        count++;
    if (!count || data.size != count * event->width) {
        text_add_hex(out, data);
        return;
    }
    struct cursor cursor = cursor_over(data);
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "%s%s=%" PRId64 "%s", i ? " " : "", event->fields[i],
                      (int64_t)machine_take(machine, &cursor, event->width), event->unit);
}
