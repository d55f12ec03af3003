#include "cli/report_printer.h"

#include "base/text.h"
#include "cli/display.h"

void end_line(struct printer *printer) {
    buffer_add_byte(printer->out, '\n');
    printer->line_start = printer->out->size;
    printer->lines++;
}

void add_heading(struct printer *printer, const char *heading) {
    end_line(printer);
    buffer_add_text(printer->out, heading);
    end_line(printer);
}

static size_t room_before(const struct printer *printer, struct span after) {
    size_t used = printer_column(printer) + after.size + 2;
    return printer->whole_names ? SIZE_MAX : printer->width - MIN(used, printer->width);
}

static void end_with(struct printer *printer, struct span after) {
    if (after.size) {
        buffer_add_text(printer->out, "  ");
        text_add_printable(printer->out, after);
    }
    end_line(printer);
}

void end_with_name(struct printer *printer, struct span name, struct span after) {
    display_name(printer->out, name, room_before(printer, after), false);
    end_with(printer, after);
}

void end_with_function(struct printer *printer, uint32_t id, bool with_module) {
    const struct function *function = report_function(printer->report, id);
    struct span module = span_of(with_module && !function->is_unnamed ? function->module : NULL);
    if (function->module && span_ends(span_of(function->qualifier), function->module))
        module.size = 0;
    function_add_label(printer->out, function, NAME_WHOLE, room_before(printer, module));
    end_with(printer, module);
}

void add_share(struct printer *printer, uint64_t weight) {
    buffer_printf(printer->out, "%7s", say_share(weight, printer->report->part->total).text);
}

void add_amount(struct printer *printer, uint64_t weight) {
    buffer_printf(printer->out, " %11s  ", display_amount(printer->report->part, weight).text);
}

void add_remainder(struct printer *printer, size_t shown, size_t count) {
    if (shown == count)
        return;
    buffer_printf(printer->out, "  and %s more", say_number(count - shown).text);
    end_line(printer);
}
