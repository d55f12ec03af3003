#include "live/native/stack_memory.h"

#include "base/limits.h"
#include "live/inspect.h"
#include "live/native/user_registers.h"

enum { RED_ZONE_BYTES = 128, FIRST_PIECE = 4 * KIB, LARGEST_PIECE = 256 * KIB };

/* It starts a little lower if it can: a function may save registers below the stack pointer. */
static void fill(struct stack_memory *memory, uint64_t address, size_t size) {
    struct buffer *bytes = &memory->bytes;
    bytes->size = 0;
    if (!buffer_reserve(bytes, size + RED_ZONE_BYTES))
        return;
    memory->address = address - RED_ZONE_BYTES;
    bytes->size =
        thread_read_memory(memory->tid, memory->address, bytes->data, size + RED_ZONE_BYTES);
    if (bytes->size)
        return;
    memory->address = address;
    bytes->size = thread_read_memory(memory->tid, address, bytes->data, size);
}

void stack_memory_live(struct stack_memory *memory, pid_t tid) {
    *memory = (struct stack_memory){.tid = tid, .is_live = true, .bytes = memory->bytes};
    memory->bytes.size = 0;
}

void stack_memory_copy(struct stack_memory *memory, pid_t tid, uint64_t sp, uint64_t top) {
    *memory = (struct stack_memory){.tid = tid, .bytes = memory->bytes};
    fill(memory, sp, top - sp);
}

struct live_source {
    struct stack_memory *memory;
    const struct map_view *view;
};

static bool holds(const struct stack_memory *memory, uint64_t address, size_t size) {
    return memory->bytes.size >= size && address - memory->address <= memory->bytes.size - size;
}

static bool read_stack(void *context, uint64_t address, void *into, size_t size) {
    struct stack_memory *memory = ((struct live_source *)context)->memory;
    if (!holds(memory, address, size) && memory->is_live)
        fill(memory, address, MIN(MAX(2 * memory->bytes.size, FIRST_PIECE), LARGEST_PIECE));
    if (!holds(memory, address, size)) {
        memory->ran_out |= !memory->is_live;
        return false;
    }
    memcpy(into, memory->bytes.data + (address - memory->address), size);
    return true;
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
    struct unwind_source source = {NATIVE_ARCHITECTURE, &live, .read_stack = read_stack,
                                   .read_code = read_code, .find_code = find_code};
    return unwind(&source, registers, deepest, stack);
}
