/* uftrace's events, which become marks. */
#pragma once

#include "readers/uftrace/files.h"

/* The state that a thread enters at such a mark, as a flag of a detail, or 0. */
uint16_t uftrace_mark_state(const struct detail *mark);

/* The program's own events, which events.txt names. A zeroed list is empty. */
struct event_names {
    struct pool by_id;
    struct arena arena;
};

bool event_names_read(struct event_names *names, struct reader *reader);
void event_names_free(struct event_names *names);

/* Whether an event of a TID.dat could have that number. */
bool is_event_id(uint64_t id);

void event_add_name(struct buffer *out, const struct event_names *names, uint64_t id);

/* Adds "major=0 minor=12", or the bytes in hex if their meaning is not known. */
void event_add_data(struct buffer *out, const struct machine *machine, uint64_t id,
                    struct span data);
