/* The lines of a report for people, and the sections that are made of them. */
#pragma once

#include "cli/report.h"

struct printer {
    struct report *report;
    struct buffer *out;
    size_t line_start, lines, width;
    bool is_overview; /* no section was asked for */
    bool whole_names;
};

static inline size_t printer_column(const struct printer *printer) {
    return printer->out->size - printer->line_start;
}

void end_line(struct printer *printer);

/* With an empty line before it. */
void add_heading(struct printer *printer, const char *heading);

/* Ends the line with a name, shortened to leave room for what follows it. */
void end_with_name(struct printer *printer, struct span name, struct span after);

/* The same for a function, with its module if `with_module` and its name does not say that. */
void end_with_function(struct printer *printer, uint32_t id, bool with_module);

void add_share(struct printer *printer, uint64_t weight);
void add_amount(struct printer *printer, uint64_t weight);
void add_remainder(struct printer *printer, size_t shown, size_t count);

/* The sections. Each has at most that many rows, unless --top says otherwise. */

/* report_tables.c */
void print_functions(struct printer *printer, const id_list *functions, size_t rows);
void print_calls(struct printer *printer, size_t rows);
void print_counters(struct printer *printer, size_t rows);
void print_neighbours(struct printer *printer, size_t rows);
void print_breakdown(struct printer *printer, enum breakdown_kind kind, size_t rows);
void print_breakdown_briefly(struct printer *printer, enum breakdown_kind kind);

/* report_crashes.c */
void print_crashes(struct printer *printer, size_t rows);

/* report_waits.c. The second is a line, if enough of the running time was spent queued. */
void print_waits(struct printer *printer, size_t rows);
void print_queued(struct printer *printer);

/* report_paths.c. The first returns whether it left any out. */
bool print_paths(struct printer *printer, size_t rows);
void print_tree(struct printer *printer, size_t rows);
