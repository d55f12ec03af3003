#include "inject/trampoline.h"

static const struct trampoline_kind *kind_for(const struct debuggee *debuggee) {
    if (debuggee->instructions == THUMB_2_INSTRUCTIONS)
        return &thumb_2_trampoline;
    return NATIVE_IS_BUILT && debuggee->instructions == X86_64_INSTRUCTIONS ? &x86_64_trampoline
                                                                            : NULL;
}

static bool measure(struct debuggee *debuggee, struct trampoline *trampoline) {
    const struct trampoline_kind *kind = kind_for(debuggee);
    trampoline->address = debuggee->ops->address(debuggee);
    bool is_read =
        kind && debuggee->ops->read_memory(debuggee, trampoline->address, trampoline->code,
                                           MOST_DISPLACED_BYTES) == MOST_DISPLACED_BYTES;
    trampoline->size = is_read ? kind->measure(debuggee, trampoline) : 0;
    return trampoline->size;
}

bool trampoline_fits(struct debuggee *debuggee) {
    return measure(debuggee, &(struct trampoline){0});
}

bool trampoline_install(struct debuggee *debuggee, struct trampoline *trampoline,
                        const struct register_test *test) {
    const struct trampoline_kind *kind = kind_for(debuggee);
    if (!kind || !measure(debuggee, trampoline))
        return false;
    if (!trampoline->room)
        trampoline->room = kind->find_room(debuggee, trampoline);
    struct buffer jump = {0};
    trampoline->is_installed =
        trampoline->room && kind->write(debuggee, trampoline, test, &jump) &&
        debuggee->ops->write_memory(debuggee, trampoline->address,
                                    span_first(buffer_span(&jump), trampoline->size));
    buffer_free(&jump);
    return trampoline->is_installed;
}

void trampoline_remove(struct debuggee *debuggee, struct trampoline *trampoline) {
    if (!trampoline->is_installed)
        return;
    debuggee->ops->write_memory(debuggee, trampoline->address,
                                (struct span){(const char *)trampoline->code, trampoline->size});
    if (debuggee->ops->address(debuggee) == trampoline->match_address)
        debuggee_set(debuggee, "pc", trampoline->address);
    trampoline->is_installed = false;
}
