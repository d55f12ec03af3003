#include "cli/display.h"

#include <sys/ioctl.h>

#include "base/text.h"
#include "functions/spelling.h"

enum { USUAL_WIDTH = 110, NARROWEST_WIDTH = 72 };

void display_name(struct buffer *out, struct span name, size_t room, bool whole) {
    struct buffer elided = {0};
    name_add_elided(&elided, name, whole ? SIZE_MAX : room);
    text_add_printable(out, buffer_span(&elided));
    buffer_free(&elided);
}

struct phrase display_amount(const struct table_part *part, uint64_t amount) {
    return strcmp(part_unit(part), "nanoseconds") ? say_number(amount) : say_duration(amount);
}

size_t display_width(int fd) {
    struct winsize size = {0};
    return ioctl(fd, TIOCGWINSZ, &size) || !size.ws_col ? USUAL_WIDTH
                                                        : MAX(size.ws_col, NARROWEST_WIDTH);
}
