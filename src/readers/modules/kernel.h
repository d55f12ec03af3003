/* The symbols of a recorded kernel, from perf's copy of them or from the kernel that is running. */
#pragma once

#include "symbols/fit.h"

#define KERNEL_MODULE "[kernel.kallsyms]"

/* A zeroed one has not been recorded. */
struct kernel_symbols {
    /* A symbol that shows where the kernel was, which differs from boot to boot. */
    char anchor[32];
    uint64_t anchor_address;
    const struct mapping *image; /* it must outlive this */

    struct symbol_file saved, running;
    bool has_tried_running;
};

/* For the image or for a loadable module. The table is NULL if none is known to fit. */
struct placed_table kernel_symbols_for(struct kernel_symbols *kernel,
                                       const struct mapping *mapping);

/* For a recorder, whose kernel is this one. NULL if its addresses are hidden from us. */
struct symbol_table *running_kernel_symbols(struct kernel_symbols *kernel);

void kernel_symbols_free(struct kernel_symbols *kernel);
