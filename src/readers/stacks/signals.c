#include "readers/stacks/signals.h"

#include "base/memory.h"

struct span crash_signal_in(struct span text) {
    /* Numbers are given only where all systems agree. */
    static const struct {
        const char *name, *description;
        unsigned number;
    } signals[] = {
        {"SIGSEGV", "Segmentation fault", 11},
        {"SIGABRT", "Abort", 6},
        {"SIGBUS", "Bus error", 0},
        {"SIGILL", "Illegal instruction", 4},
        {"SIGFPE", "point exception", 8},
        {"SIGSYS", "Bad system call", 0},
    };
    uint64_t number = 0;
    struct span rest = text;
    if (!span_take_address(&rest, &number))
        span_take_decimal(&rest, &number);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if ((number && number == signals[i].number) || span_contains(text, signals[i].name) ||
            span_contains(text, signals[i].description))
            return span_of(signals[i].name);
    return span_of("");
}
