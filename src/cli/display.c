#include "cli/display.h"

#include <sys/ioctl.h>

#include "base/text.h"

enum { USUAL_WIDTH = 110, NARROWEST_WIDTH = 72, NARROWEST_NAME = 24 };

/* Copies the name with "..." for whatever is between a pair of brackets. */
static void collapse(struct buffer *out, struct span name, char open, char close) {
    size_t depth = 0;
    size_t inside = 0;
    out->size = 0;
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        struct span before = span_first(name, i);
        bool is_operator = span_ends(before, "operator") || span_ends(before, "operator<") ||
                           span_ends(before, "operator>") || span_ends(before, "-");
        bool opens = c == open && i && !is_operator;
        if (c == close && depth && !is_operator && !--depth)
            buffer_add_span(out, i - inside > 3 ? span_of("...") : span_after(before, inside));
        if (!depth)
            buffer_add_byte(out, (uint8_t)c);
        if (opens && !depth++)
            inside = i + 1;
    }
    if (depth)
        buffer_add_span(out, span_after(name, inside));
}

void display_name(struct buffer *out, struct span name, size_t room, bool whole) {
    struct buffer no_templates = {0};
    struct buffer no_parameters = {0};
    room = whole ? SIZE_MAX : MAX(room, NARROWEST_NAME);
    if (name.size > room) {
        collapse(&no_templates, name, '<', '>');
        name = buffer_span(&no_templates);
    }
    if (name.size > room) {
        collapse(&no_parameters, name, '(', ')');
        name = buffer_span(&no_parameters);
    }
    if (name.size > room) { /* the end of a name says the most */
        buffer_add_text(out, "...");
        name = span_after(name, name.size - room + 3);
        while (name.size && ((uint8_t)name.data[0] & 0xc0) == 0x80)
            name = span_after(name, 1);
    }
    text_add_printable(out, name);
    buffer_free(&no_templates);
    buffer_free(&no_parameters);
}

struct phrase display_amount(const struct profile *profile, uint64_t amount) {
    return strcmp(profile_unit(profile), "nanoseconds") ? say_number(amount) : say_duration(amount);
}

size_t display_width(int fd) {
    struct winsize size = {0};
    return ioctl(fd, TIOCGWINSZ, &size) || !size.ws_col ? USUAL_WIDTH
                                                        : MAX(size.ws_col, NARROWEST_WIDTH);
}
