/* The sections of a report that are tables. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "analysis/source_text.h"
#include "base/text.h"
#include "cli/display.h"
#include "cli/report_printer.h"
#include "model/label.h"

static const char *amount_heading(const struct profile *profile) {
    if (profile_weighs_time(profile))
        return "Self time";
    return profile->weighing == BY_VALUE       ? "Value"
           : profile->measure == MEASURE_STEPS ? "Steps"
                                               : "Samples";
}

static void end_with_function(struct printer *printer, const struct function *function) {
    end_with_name(printer, function_label(function, &printer->report->scratch),
                  pool_span(function->is_unnamed ? NULL : function->module));
}

void print_functions(struct printer *printer, const struct ranking *functions, size_t rows) {
    bool skips = printer->is_overview && printer->report->session->options.top == UNKNOWN;
    size_t shown = 0;
    rows = report_rows(printer->report, functions->count, rows);
    if (!rows)
        return;
    end_line(printer);
    buffer_printf(printer->out, "   Self  Total %11s  Function",
                  amount_heading(&printer->report->profile));
    end_line(printer);
    for (; shown < rows; shown++) {
        const struct function *function = functions->items[shown];
        if (skips && !function->self) /* the paths show those that only call others */
            break;
        add_share(printer, function->self);
        add_share(printer, function->total);
        add_amount(printer, function->self);
        end_with_function(printer, function);
    }
    add_remainder(printer, shown, functions->count);
}

void print_calls(struct printer *printer, size_t rows) {
    const struct ranking *calls = &printer->report->calls;
    rows = report_rows(printer->report, calls->count, rows);
    if (!rows)
        return;
    bool has_off_cpu = printer->report->profile.switches.count;
    end_line(printer);
    buffer_printf(printer->out, "%9s %11s %11s%s %11s %11s  Function", "Calls", "Total", "Self",
                  has_off_cpu ? "     Off CPU" : "", "Mean", "Longest");
    end_line(printer);
    for (size_t i = 0; i < rows; i++) {
        const struct function *function = calls->items[i];
        buffer_printf(printer->out, "%9s %11s %11s", say_number(function->calls).text,
                      say_duration(function->call_total_ns).text,
                      say_duration(function->call_self_ns).text);
        if (has_off_cpu)
            buffer_printf(printer->out, " %11s",
                          function->off_cpu_ns ? say_duration(function->off_cpu_ns).text : "");
        buffer_printf(printer->out, " %11s %11s  ",
                      say_duration(function->calls_ns / function->calls).text,
                      say_duration(function->longest_ns).text);
        end_with_name(printer, function_label(function, &printer->report->scratch), span_of(""));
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
    if (pool_count(&printer->report->summary.inputs) > 1)
        buffer_printf(&name, ", input %zu", (size_t)key->input + 1);
    buffer_add_text(printer->out, "  ");
    end_with_name(printer, buffer_span(&name), span_of(""));
    buffer_free(&name);
}

void print_counters(struct printer *printer, size_t rows) {
    const struct ranking *counters = &printer->report->counters;
    const struct readings *readings = &printer->report->readings;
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
                  say_share(neighbours->total, printer->report->profile.total).text,
                  say_share(neighbours->self, printer->report->profile.total).text);
    if (neighbours->matched.count > 1)
        buffer_printf(printer->out, "%s, such as ",
                      say_count(neighbours->matched.count, "function").text);
    end_with_function(printer, neighbours->matched.items[0]);
    for (size_t direction = 0; direction < DIRECTIONS; direction++) {
        const struct ranking *ranked = &neighbours->ranked[direction];
        size_t shown = report_rows(printer->report, ranked->count, rows);
        add_heading(printer, direction == CALLERS ? "Callers" : "Callees");
        for (size_t i = 0; i < shown; i++) {
            const struct neighbour_total *row = ranked->items[i];
            add_share(printer, row->total);
            add_amount(printer, row->total);
            end_with_function(printer, row->function);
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

static void print_stack(struct printer *printer, const struct stack *stack) {
    enum { NAME_COLUMN = 21 };
    end_with_frame(printer, stack->frame, true);
    while ((stack = stack->caller)) {
        buffer_printf(printer->out, "%*s", NAME_COLUMN, "");
        end_with_frame(printer, stack->frame, false);
    }
}

static struct span part_label(const struct part *part, enum breakdown_kind kind,
                              struct buffer *scratch) {
    const struct thread *thread = part->key;
    if (kind == BY_MODULE)
        return part->key ? pool_span(frame_module_name(part->key)) : span_of(UNKNOWN_LABEL);
    if (kind == BY_PROCESS)
        return process_label(thread, scratch);
    if (part->threads < 2)
        return thread_label(kind == BY_THREAD ? thread : part->thread, scratch);
    scratch->size = 0;
    buffer_printf(scratch, "%s%s%s", thread->name ? thread->name : "", thread->name ? ": " : "",
                  say_count(part->threads, "thread").text);
    return buffer_span(scratch);
}

static const char *const headings[BREAKDOWNS] = {
    "Threads", "Processes", "Modules", "Source lines", "Stacks, innermost first", "Threads"};

void print_breakdown(struct printer *printer, enum breakdown_kind kind, size_t rows) {
    struct report *report = printer->report;
    const struct ranking *parts = &report->breakdowns[kind].ranked;
    if (parts->count < (kind == BY_THREAD_NAME ? 2U : 1U))
        return;
    rows = report_rows(report, parts->count, rows);
    add_heading(printer, headings[kind]);
    for (size_t i = 0; i < rows && !memory_has_failed(); i++) {
        const struct part *part = parts->items[i];
        add_share(printer, part->weight);
        add_amount(printer, part->weight);
        if (kind == BY_STACK)
            print_stack(printer, part->key);
        else if (kind == BY_LINE)
            end_with_frame(printer, part->key, !printer->is_overview || !i);
        else
            end_with_name(printer, part_label(part, kind, &report->scratch), span_of(""));
    }
    if (!printer->is_overview || kind != BY_LINE)
        add_remainder(printer, rows, parts->count);
}

void print_breakdown_briefly(struct printer *printer, enum breakdown_kind kind) {
    enum { ROOM_FOR_NAME = 30, ROOM_FOR_REST = 26 };
    const struct ranking *parts = &printer->report->breakdowns[kind].ranked;
    if (parts->count < 2)
        return;
    buffer_printf(printer->out, "%s:", headings[kind]);
    for (size_t i = 0; i < parts->count; i++) {
        const struct part *part = parts->items[i];
        struct span label = part_label(part, kind, &printer->report->scratch);
        if (i && printer_column(printer) + MIN(label.size, ROOM_FOR_NAME) + ROOM_FOR_REST >
                     printer->width) {
            buffer_printf(printer->out, ", and %s more", say_number(parts->count - i).text);
            break;
        }
        buffer_add_text(printer->out, i ? ", " : " ");
        display_name(printer->out, label, ROOM_FOR_NAME, printer->whole_names);
        buffer_printf(printer->out, " %s",
                      say_share(part->weight, printer->report->profile.total).text);
    }
    end_line(printer);
}
