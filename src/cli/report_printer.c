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

void end_with_name(struct printer *printer, struct span name, struct span after) {
    size_t used = printer_column(printer) + after.size + 2;
    display_name(printer->out, name, printer->width - MIN(used, printer->width),
                 printer->whole_names);
    if (after.size) {
        buffer_add_text(printer->out, "  ");
        text_add_printable(printer->out, after);
    }
    end_line(printer);
}

void add_share(struct printer *printer, uint64_t weight) {
    buffer_printf(printer->out, "%7s", say_share(weight, printer->report->profile.total).text);
}

void add_amount(struct printer *printer, uint64_t weight) {
    buffer_printf(printer->out, " %11s  ", display_amount(&printer->report->profile, weight).text);
}

void add_remainder(struct printer *printer, size_t shown, size_t count) {
    if (shown == count)
        return;
    buffer_printf(printer->out, "  and %s more", say_number(count - shown).text);
    end_line(printer);
}
