/* The sections of a report that are tables. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "analysis/source_text.h"
#include "base/text.h"
#include "cli/display.h"
#include "cli/report_printer.h"
#include "model/label.h"

static const char *amount_heading(const struct table_part *part) {
    if (part_weighs_time(part))
        return "Self time";
    return part->weighing == BY_VALUE       ? "Value"
           : part->measure == MEASURE_STEPS ? "Steps"
                                            : "Samples";
}

void print_functions(struct printer *printer, const id_list *functions, size_t rows) {
    const struct call_tree *tree = printer->report->tree;
    bool skips = printer->is_overview && printer->report->session->options.top == UNKNOWN;
    size_t shown = 0;
    rows = report_rows(printer->report, functions->count, rows);
    if (!rows)
        return;
    end_line(printer);
    buffer_printf(printer->out, "   Self  Total %11s  Function",
                  amount_heading(printer->report->part));
    end_line(printer);
    for (; shown < rows; shown++) {
        uint32_t id = functions->items[shown];
        if (skips && !tree->self[id]) /* the paths show those that only call others */
            break;
        add_share(printer, tree->self[id]);
        add_share(printer, tree->total[id]);
        add_amount(printer, tree->self[id]);
        end_with_function(printer, id, true);
    }
    add_remainder(printer, shown, functions->count);
}

void print_calls(struct printer *printer, size_t rows) {
    const id_list *calls = &printer->report->calls;
    rows = report_rows(printer->report, calls->count, rows);
    if (!rows)
        return;
    bool has_off_cpu = printer->report->part->has_switches;
    end_line(printer);
    buffer_printf(printer->out, "%9s %11s %11s%s %11s %11s  Function", "Calls", "Total", "Self",
                  has_off_cpu ? "      On CPU" : "", "Mean", "Longest");
    end_line(printer);
    for (size_t i = 0; i < rows; i++) {
        const struct call_totals *totals = &printer->report->tree->calls[calls->items[i]];
        buffer_printf(printer->out, "%9s %11s %11s", say_number(totals->count).text,
                      say_duration(totals->total_ns).text, say_duration(totals->self_ns).text);
        if (has_off_cpu)
            buffer_printf(printer->out, " %11s",
                          say_duration(totals->self_ns - totals->off_cpu_ns).text);
        buffer_printf(printer->out, " %11s %11s  ",
                      say_duration(totals->sum_ns / totals->count).text,
                      say_duration(totals->longest_ns).text);
        end_with_function(printer, calls->items[i], false);
    }
    add_remainder(printer, rows, calls->count);
}

static void add_reading(struct printer *printer, double value) {
    double size = fabs(value);
    char text[sizeof(struct phrase) + 1];
    if (size < 1000 && fabs(value - round(value)) >= 0.05)
        snprintf(text, sizeof text, "%.1f", value);
    else
        snprintf(text, sizeof text, "%s%s", value <= -0.5 ? "-" : "",
                 say_number((uint64_t)round(size)).text);
    buffer_printf(printer->out, "%14s", text);
}

static void end_with_counter(struct printer *printer, const struct reading_key *key) {
    struct buffer name = {0};
    struct span subject = reading_owner(key->subject, key->thread, &printer->report->scratch);
    buffer_printf(&name, "%s%s%.*s%s%s", key->name, subject.size ? " " : "", SPAN_FORMAT(subject),
                  key->unit ? ", " : "", key->unit ? key->unit : "");
    if (pool_count(&printer->report->summary->inputs) > 1)
        buffer_printf(&name, ", input %zu", (size_t)key->input + 1);
    buffer_add_text(printer->out, "  ");
    end_with_name(printer, buffer_span(&name), span_of(""));
    buffer_free(&name);
}

void print_counters(struct printer *printer, size_t rows) {
    const struct ranking *counters = &printer->report->counters;
    const struct readings *readings = &printer->report->totals->readings;
    if (!(rows = report_rows(printer->report, counters->count, rows)))
        return;
    add_heading(printer, "         Least          Mean      Greatest  Counter");
    for (size_t i = 0; i < rows; i++) {
        const struct reading_totals *totals = counters->items[i];
        add_reading(printer, (double)totals->least);
        add_reading(printer, reading_mean(totals));
        add_reading(printer, (double)totals->greatest);
        end_with_counter(printer, &totals->key);
    }
    add_remainder(printer, rows, counters->count);
    if (!readings->energy_ns)
        return;
    buffer_printf(printer->out, "Energy: %.4g J (%.4g mWh) in %s, or %.0f mW on average",
                  readings->energy_mj / 1000, readings->energy_mj / 3600,
                  say_duration(readings->energy_ns).text,
                  readings->energy_mj * (double)NS_PER_SECOND / (double)readings->energy_ns);
    end_line(printer);
}

void print_neighbours(struct printer *printer, size_t rows) {
    const struct neighbours *neighbours = &printer->report->neighbours;
    end_line(printer);
    buffer_printf(printer->out, "Total %s, self %s: ",
                  say_share(neighbours->total, printer->report->part->total).text,
                  say_share(neighbours->self, printer->report->part->total).text);
    if (neighbours->matched.count > 1)
        buffer_printf(printer->out, "%s, such as ",
                      say_count(neighbours->matched.count, "function").text);
    end_with_function(printer, neighbours->matched.items[0], true);
    for (size_t direction = 0; direction < DIRECTIONS; direction++) {
        const id_list *ranked = &neighbours->ranked[direction];
        size_t shown = report_rows(printer->report, ranked->count, rows);
        add_heading(printer, direction == CALLERS ? "Callers" : "Callees");
        for (size_t i = 0; i < shown; i++) {
            uint64_t total = neighbours->totals[direction][ranked->items[i]];
            add_share(printer, total);
            add_amount(printer, total);
            end_with_function(printer, ranked->items[i], true);
        }
        add_remainder(printer, shown, ranked->count);
        if (!ranked->count) {
            buffer_add_text(printer->out, "  none");
            end_line(printer);
        }
    }
}

static void end_with_frame(struct printer *printer, const struct frame *frame, bool with_source) {
    struct buffer place = {0};
    if (frame->file)
        buffer_add_span(&place, printer->whole_names ? pool_span(frame->file)
                                                     : span_base_name(pool_span(frame->file)));
    if (frame->file && frame->line)
        buffer_printf(&place, ":%" PRIu32, frame->line);
    size_t indent = printer_column(printer);
    end_with_name(printer, frame_label(frame, &printer->report->scratch), buffer_span(&place));
    if (with_source && source_line_text(frame, &place)) {
        buffer_printf(printer->out, "%*s| ", (int)indent + 2, "");
        text_add_printable(printer->out,
                           span_first(buffer_span(&place), printer->width - indent - 4));
        end_line(printer);
    }
    buffer_free(&place);
}

static void print_stack(struct printer *printer, const struct stack_table *places, uint32_t stack,
                        bool with_source) {
    enum { NAME_COLUMN = 21 };
    for (uint32_t at = stack; at; at = tree_parent(&places->tree, at)) {
        struct frame frame = stack_frame(places, at);
        buffer_printf(printer->out, "%*s", at == stack ? 0 : NAME_COLUMN, "");
        end_with_frame(printer, &frame, with_source && at == stack);
    }
}

/* Threads of one name are called by a pattern that --thread takes. */
static struct span share_label(const struct breakdown *breakdown, uint32_t place,
                               enum breakdown_kind kind, struct buffer *scratch) {
    const struct share *share = &breakdown->shares.items[place];
    if (kind == SPLIT_MODULES) {
        struct frame frame = stack_frame(&breakdown->places, share->stack);
        return span_of(frame_module(&frame) ? frame_module_name(&frame) : UNKNOWN_LABEL);
    }
    if (kind == SPLIT_PROCESSES)
        return process_label(share->thread, scratch);
    if (share->threads < 2)
        return thread_label(share->thread, scratch);
    scratch->size = 0;
    buffer_printf(scratch, "%s%s%s%s", share->name, share->names_differ ? "*" : "",
                  *share->name ? ": " : "", say_count(share->threads, "thread").text);
    return buffer_span(scratch);
}

static const char *const headings[BREAKDOWNS] = {
    "Threads", "Processes", "Modules", "Source lines", "Stacks, innermost first", "Threads"};

void print_breakdown(struct printer *printer, enum breakdown_kind kind, size_t rows) {
    struct report *report = printer->report;
    const struct breakdown *breakdown = &report->breakdowns[kind];
    const id_list *parts = &breakdown->ranked;
    rows = report_rows(report, parts->count, rows);
    if (!rows || (kind == SPLIT_THREAD_NAMES && parts->count < 2))
        return;
    add_heading(printer, headings[kind]);
    for (size_t i = 0; i < rows && !memory_has_failed(); i++) {
        uint32_t place = parts->items[i];
        add_share(printer, breakdown->weights.items[place]);
        add_amount(printer, breakdown->weights.items[place]);
        if (kind == SPLIT_STACKS || kind == SPLIT_LINES)
            print_stack(printer, &breakdown->places, breakdown->shares.items[place].stack,
                        !printer->is_overview || !i);
        else
            end_with_name(printer, share_label(breakdown, place, kind, &report->scratch),
                          span_of(""));
    }
    if (!printer->is_overview || kind != SPLIT_LINES)
        add_remainder(printer, rows, parts->count);
}

void print_breakdown_briefly(struct printer *printer, enum breakdown_kind kind) {
    enum { ROOM_FOR_NAME = 30, ROOM_FOR_REST = 26 };
    const struct breakdown *breakdown = &printer->report->breakdowns[kind];
    const id_list *parts = &breakdown->ranked;
    if (parts->count < 2)
        return;
    buffer_printf(printer->out, "%s:", headings[kind]);
    for (size_t i = 0; i < parts->count; i++) {
        struct span label =
            share_label(breakdown, parts->items[i], kind, &printer->report->scratch);
        if (i && printer_column(printer) + MIN(label.size, ROOM_FOR_NAME) + ROOM_FOR_REST >
                     printer->width) {
            buffer_printf(printer->out, ", and %s more", say_number(parts->count - i).text);
            break;
        }
        buffer_add_text(printer->out, i ? ", " : " ");
        display_name(printer->out, label, ROOM_FOR_NAME, printer->whole_names);
        buffer_printf(
            printer->out, " %s",
            say_share(breakdown->weights.items[parts->items[i]], printer->report->part->total)
                .text);
    }
    end_line(printer);
}
