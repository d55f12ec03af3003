#include "live/native/stack_memory.h"

#include "base/limits.h"
#include "live/inspect.h"
#include "live/native/user_registers.h"

enum { RED_ZONE_BYTES = 128, FIRST_PIECE = 4 * KIB, LARGEST_PIECE = 256 * KIB };

/*
 * It starts a little lower if it can: a function may save registers below the stack pointer.
 * Returns where it started.
 */
static uint64_t fill(struct buffer *bytes, pid_t tid, uint64_t address, size_t size) {
    bytes->size = 0;
    if (!buffer_reserve(bytes, size + RED_ZONE_BYTES))
        return address;
    bytes->size =
        thread_read_memory(tid, address - RED_ZONE_BYTES, bytes->data, size + RED_ZONE_BYTES);
    if (bytes->size)
        return address - RED_ZONE_BYTES;
    bytes->size = thread_read_memory(tid, address, bytes->data, size);
    return address;
}

void stack_memory_use(struct stack_memory *memory, pid_t tid, uint64_t sp, struct span copy) {
    *memory = (struct stack_memory){tid, .copy_address = sp, .copy = copy,
                                    .own_copy = memory->own_copy, .window = memory->window};
    memory->window.size = 0;
}

void stack_memory_live(struct stack_memory *memory, pid_t tid) {
    stack_memory_use(memory, tid, 0, span_of(""));
    memory->stands_still = true;
}

void stack_memory_copy(struct stack_memory *memory, pid_t tid, uint64_t sp, size_t size) {
    uint64_t address = fill(&memory->own_copy, tid, sp, size);
    stack_memory_use(memory, tid, address, buffer_span(&memory->own_copy));
}

struct live_source {
    struct stack_memory *memory;
    const struct map_view *view;
};

static bool read_from(struct span bytes, uint64_t offset, void *into, size_t size) {
    return bytes.size >= size && offset <= bytes.size - size &&
           memcpy(into, bytes.data + offset, size);
}

static bool read_window(const struct stack_memory *memory, uint64_t address, void *into,
                        size_t size) {
    return read_from(buffer_span(&memory->window), address - memory->window_address, into, size);
}

static bool read_stack(void *context, uint64_t address, void *into, size_t size) {
    struct stack_memory *memory = ((struct live_source *)context)->memory;
    if (read_from(memory->copy, address - memory->copy_address, into, size) ||
        read_window(memory, address, into, size))
        return true;
    if (!memory->stands_still && memory->copy_address - address <= RED_ZONE_BYTES)
        return false; /* that is the first to be overwritten */
    memory->ran_out = true;
    memory->has_doubts |= !memory->stands_still;
    memory->window_address = fill(&memory->window, memory->tid, address,
                                  MIN(MAX(2 * memory->window.size, FIRST_PIECE), LARGEST_PIECE));
    return read_window(memory, address, into, size);
}

static bool read_code(void *context, uint64_t address, void *into, size_t size) {
    const struct live_source *live = context;
    return thread_read_memory(live->view->tid, address, into, size) == size;
}

static const struct unwind_code *find_code(void *context, uint64_t address, bool is_certain) {
    const struct live_source *live = context;
    const struct code *code = code_at(live->view, address, is_certain);
    return code ? &code->unwind : NULL;
}

struct unwinding stack_memory_unwind(struct stack_memory *memory, const struct map_view *view,
                                     const struct registers *registers, size_t deepest,
                                     unwound_stack *stack) {
    struct live_source live = {memory, view};
    struct unwind_source source = {NATIVE_ARCHITECTURE,
                                   &live,
                                   read_stack,
                                   read_code,
                                   find_code,
                                   .may_search = true,
                                   .has_doubts = &memory->has_doubts};
    return unwind(&source, registers, deepest, stack);
}

void stack_memory_free(struct stack_memory *memory) {
    buffer_free(&memory->own_copy);
    buffer_free(&memory->window);
}
