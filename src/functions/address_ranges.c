#include "functions/address_ranges.h"

/* About a loop's worth. Nothing says where unnamed functions start, so a range may span two. */
enum { WIDEST_STEP = 64, WIDEST_RANGE = KIB };

bool range_of_frame(const struct frame *frame, struct address_range *range) {
    if (frame->function || !frame_module_name(frame))
        return false;
    range->module = pool_span(frame_module_name(frame));
    range->is_placed = frame_module_offset(frame, &range->first);
    range->last = range->first = range->is_placed ? range->first : frame->address;
    return range->is_placed || frame->flags & FRAME_HAS_ADDRESS;
}

static int compare_modules(const struct address_range *a, const struct address_range *b) {
    return a->module.data != b->module.data ? strcmp(a->module.data, b->module.data)
                                            : COMPARE(a->is_placed, b->is_placed);
}

/* Ranges that overlap are equal. */
static int compare_ranges(const void *left, const void *right) {
    const struct address_range *a = left;
    const struct address_range *b = right;
    int order = compare_modules(a, b);
    return order ? order : (a->first > b->last) - (a->last < b->first);
}

void ranges_join(range_list *ranges) {
    VECTOR_SORT(ranges, compare_ranges);
    size_t kept = 0;
    VECTOR_EACH (next, ranges) {
        struct address_range *last = kept ? &ranges->items[kept - 1] : NULL;
        if (last && !compare_modules(last, next) && next->first - last->last <= WIDEST_STEP &&
            next->first - last->first <= WIDEST_RANGE)
            last->last = next->first;
        else
            ranges->items[kept++] = *next;
    }
    ranges->count = kept;
}

const struct address_range *ranges_find(const range_list *ranges, const struct frame *frame) {
    struct address_range own;
    return ranges->count && range_of_frame(frame, &own)
               ? bsearch(&own, ranges->items, ranges->count, sizeof own, compare_ranges)
               : NULL;
}

void range_add_name(struct buffer *out, const struct address_range *range) {
    buffer_add_span(out, range->module);
    buffer_add_byte(out, range->is_placed ? '+' : '@');
    buffer_add_address(out, range->first);
    if (range->last == range->first)
        return;
    buffer_add_byte(out, '-');
    buffer_add_address(out, range->last);
}

bool range_parse(struct span name, struct address_range *range) {
    struct span rest;
    range->is_placed = span_split_last(name, "+0x", &range->module, &rest);
    if (!(range->is_placed || span_split_last(name, "@0x", &range->module, &rest)) ||
        !span_take_hex(&rest, &range->first))
        return false;
    range->last = range->first;
    return !rest.size || (span_take(&rest, "-") && span_to_address(rest, &range->last));
}
