/* The section of a report that lists each group of crashes, with its signal and its files. */
#include <inttypes.h>

#include "base/text.h"
#include "cli/display.h"
#include "cli/report_printer.h"
#include "functions/spelling.h"

enum { INDENT = 9, LONGEST_NAME = 56, SIGNALS_TO_TELL = 3, ROOM_FOR_REST = 16 };

static const char *input_name_of(const struct report *report, uint32_t number) {
    const struct input_tally *input = summary_input(report->summary, number);
    const char *name = input ? summary_note(report->summary, input, NOTE_NAME) : NULL;
    return name ? name : report->session->input;
}

static void add_signals(struct printer *printer, const struct crash_group *group) {
    for (size_t i = 0; i < group->signals.count && i < SIGNALS_TO_TELL; i++) {
        const struct signal_count *signal = &group->signals.items[i];
        buffer_add_text(printer->out, i ? ", " : "");
        text_add_printable(printer->out, span_of(signal->name));
        if (signal->crashes < group->crashes)
            buffer_printf(printer->out, " (%s)", say_number(signal->crashes).text);
    }
    buffer_add_text(printer->out, group->signals.count > SIGNALS_TO_TELL ? " and more in "
                                  : group->signals.count                 ? " in "
                                                                         : "In ");
}

static void add_frame(struct printer *printer, const struct frame *frame, bool with_line) {
    struct buffer *name = &printer->report->scratch;
    name->size = 0;
    if (frame->function && !printer->whole_names)
        name_add_short(name, pool_span(frame->function), frame_has_alias(frame));
    else
        site_frame_add_name(name, frame);
    display_name(printer->out, buffer_span(name), LONGEST_NAME, printer->whole_names);
    if (!with_line || !frame->file || !frame->line)
        return;
    buffer_add_text(printer->out, " (");
    text_add_printable(printer->out, span_base_name(pool_span(frame->file)));
    buffer_printf(printer->out, ":%" PRIu32 ")", frame->line);
}

/* The overview has one line for them. */
static void print_inputs(struct printer *printer, const id_list *inputs) {
    buffer_printf(printer->out, "%*s", INDENT, "");
    for (size_t i = 0; i < inputs->count; i++) {
        struct span name = span_of(input_name_of(printer->report, inputs->items[i]));
        size_t spare = printer->is_overview && i + 1 < inputs->count ? ROOM_FOR_REST : 0;
        bool fits = !i || printer_column(printer) + name.size + spare + 3 <= printer->width;
        if (!fits && printer->is_overview) {
            buffer_printf(printer->out, ", and %s more", say_number(inputs->count - i).text);
            break;
        }
        buffer_add_text(printer->out, !i ? "" : fits ? ", " : ",");
        if (!fits) {
            end_line(printer);
            buffer_printf(printer->out, "%*s", INDENT, "");
        }
        text_add_printable(printer->out, name);
    }
    end_line(printer);
}

void print_crashes(struct printer *printer, size_t rows) {
    const struct crashes *crashes = &printer->report->crashes;
    size_t inputs = pool_count(&printer->report->summary->inputs);
    if (!(rows = report_rows(printer->report, crashes->ranked.count, rows)))
        return;
    end_line(printer);
    buffer_add_text(printer->out, "Crashes, innermost function first");
    if (crashes->input_count < inputs)
        buffer_printf(printer->out, "; no thread is known to have crashed in %s",
                      say_count(inputs - crashes->input_count, "other input").text);
    end_line(printer);
    for (size_t i = 0; i < rows; i++) {
        const struct crash_group *group = crash_ranked(crashes, i);
        buffer_printf(printer->out, "%7s  ", say_number(group->crashes).text);
        add_signals(printer, group);
        for (size_t k = 0; k < group->site.count; k++) {
            buffer_add_text(printer->out, k ? " < " : "");
            add_frame(printer, &group->site.frames[k], !k);
        }
        end_line(printer);
        if (inputs > 1 || !printer->is_overview)
            print_inputs(printer, &group->inputs);
    }
    add_remainder(printer, rows, crashes->ranked.count);
}

void json_crash_group(struct json *json, struct report *report, const struct crash_group *group) {
    const struct frame *top = group->site.frames;
    json_open_object(json, NULL);
    json_number(json, "count", group->crashes);
    json_text(json, "signal", group->signals.count ? group->signals.items->name : NULL);
    if (group->signals.count > 1) {
        json_open_object(json, "signals");
        VECTOR_EACH (signal, &group->signals)
            json_number(json, signal->name, signal->crashes);
        json_close_object(json);
    }
    json_open_list(json, "functions");
    for (size_t i = 0; i < group->site.count; i++) {
        report->scratch.size = 0;
        site_frame_add_name(&report->scratch, &group->site.frames[i]);
        json_span(json, NULL, buffer_span(&report->scratch));
    }
    json_close_list(json);
    json_text(json, "file", top->file);
    json_number(json, "line", top->line ? top->line : UNKNOWN);
    json_open_list(json, "inputs");
    VECTOR_EACH (input, &group->inputs)
        json_text(json, NULL, input_name_of(report, *input));
    json_close_list(json);
    json_close_object(json);
}
