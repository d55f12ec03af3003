/* Counts the stacks that have stray frames, to tell the user what made them. */
#pragma once

#include "model/source.h"

struct stray_count {
    uint64_t stacks, with_strays;
};

static inline void strays_count(struct stray_count *count, bool has_strays) {
    count->stacks++;
    count->with_strays += has_strays;
}

/* A few come of any program, from the C library's assembly code. */
static inline void strays_remark(struct reader *reader, struct stray_count count) {
    enum { TELLING_PART = 10 };
    if (count.with_strays * TELLING_PART > count.stacks)
        reader_remark(reader, "strays",
                      "many callers are in no code, and show as [unknown], as happens without "
                      "frame pointers; `perf record --call-graph dwarf` needs none");
}
