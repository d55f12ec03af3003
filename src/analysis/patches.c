#include "analysis/patches.h"

#include <inttypes.h>

#include "model/label.h"

/* About a loop's worth. Nothing says where unnamed functions start, so a patch may span two. */
enum { WIDEST_STEP = 64, WIDEST_PATCH = KIB };

static bool patch_at(const struct frame *frame, struct patch *patch) {
    *patch = (struct patch){.module = frame->function ? NULL : frame_module_name(frame)};
    patch->is_placed = frame_module_offset(frame, &patch->first);
    patch->last = patch->first = patch->is_placed ? patch->first : frame->address;
    return patch->module && (patch->is_placed || frame->flags & FRAME_HAS_ADDRESS);
}

static int compare_modules(const struct patch *a, const struct patch *b) {
    return a->module != b->module ? COMPARE(pool_id(a->module), pool_id(b->module))
                                  : COMPARE(a->is_placed, b->is_placed);
}

/* Patches that overlap are equal. */
static int compare_patches(const void *left, const void *right) {
    const struct patch *a = left;
    const struct patch *b = right;
    return compare_modules(a, b) ? compare_modules(a, b)
                                 : (a->first > b->last) - (a->last < b->first);
}

void patches_find(patch_list *patches, const struct tables *tables) {
    struct patch patch;
    for (size_t id = 1; id <= pool_count(&tables->frames); id++)
        if (patch_at(pool_at(&tables->frames, id), &patch))
            VECTOR_PUSH(patches, patch);
    VECTOR_SORT(patches, compare_patches);
    size_t kept = 0;
    VECTOR_EACH (next, patches) {
        struct patch *last = kept ? &patches->items[kept - 1] : NULL;
        if (last && !compare_modules(last, next) && next->first - last->last <= WIDEST_STEP &&
            next->first - last->first <= WIDEST_PATCH)
            last->last = next->first;
        else
            patches->items[kept++] = *next;
    }
    patches->count = kept;
}

struct span patch_label(const patch_list *patches, const struct frame *frame,
                        struct buffer *scratch) {
    struct patch own;
    const struct patch *patch =
        patches && patches->count && patch_at(frame, &own)
            ? bsearch(&own, patches->items, patches->count, sizeof own, compare_patches)
            : NULL;
    if (!patch)
        return frame_label(frame, scratch);
    scratch->size = 0;
    buffer_printf(scratch, "%s%s0x%" PRIx64, patch->module, patch->is_placed ? "+" : "@",
                  patch->first);
    if (patch->last > patch->first)
        buffer_printf(scratch, "-0x%" PRIx64, patch->last);
    return buffer_span(scratch);
}
