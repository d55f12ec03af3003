#include "live/native/stack_memory.h"

#include "base/limits.h"
#include "live/inspect.h"
#include "live/native/user_registers.h"

enum { RED_ZONE_BYTES = 128, FIRST_PIECE = 4 * KIB, LARGEST_STEP = 64 * KIB };

static void extend(struct stack_piece *piece, pid_t tid, size_t size) {
    struct buffer *bytes = &piece->bytes;
    if (buffer_reserve(bytes, size))
        bytes->size +=
            thread_read_memory(tid, piece->address + bytes->size, bytes->data + bytes->size, size);
}

/* It starts a little lower if it can: a function may save registers below the stack pointer. */
static void fill(struct stack_piece *piece, pid_t tid, uint64_t address, size_t size) {
    piece->bytes.size = 0;
    piece->address = address - RED_ZONE_BYTES;
    extend(piece, tid, size + RED_ZONE_BYTES);
    if (piece->bytes.size)
        return;
    piece->address = address;
    extend(piece, tid, size);
}

void stack_memory_use(struct stack_memory *memory, pid_t tid, uint64_t sp, struct span copy) {
    *memory = (struct stack_memory){tid, .copy_address = sp, .copy = copy,
                                    .own_copy = memory->own_copy, .window = memory->window};
    memory->window.bytes.size = 0;
}

void stack_memory_live(struct stack_memory *memory, pid_t tid) {
    stack_memory_use(memory, tid, 0, span_of(""));
    memory->stands_still = true;
}

void stack_memory_copy(struct stack_memory *memory, pid_t tid, uint64_t sp, size_t size) {
    fill(&memory->own_copy, tid, sp, size);
    stack_memory_use(memory, tid, memory->own_copy.address, buffer_span(&memory->own_copy.bytes));
}

struct live_source {
    struct stack_memory *memory;
    const struct map_view *view;
};

static bool read_from(struct span bytes, uint64_t offset, void *into, size_t size) {
    return bytes.size >= size && offset <= bytes.size - size &&
           memcpy(into, bytes.data + offset, size);
}

static bool read_piece(const struct stack_piece *piece, uint64_t address, void *into, size_t size) {
    return read_from(buffer_span(&piece->bytes), address - piece->address, into, size);
}

static bool read_stack(void *context, uint64_t address, void *into, size_t size) {
    struct stack_memory *memory = ((struct live_source *)context)->memory;
    struct stack_piece *window = &memory->window;
    if (read_from(memory->copy, address - memory->copy_address, into, size))
        return true;
    if (!memory->stands_still && memory->copy_address - address <= RED_ZONE_BYTES)
        return false; /* that is the first to be overwritten */
    memory->ran_out = true;
    memory->has_doubts |= !memory->stands_still;
    if (memory->earlier)
        return read_piece(memory->earlier, address, into, size);
    if (read_piece(window, address, into, size))
        return true;
    uint64_t step = address + size - (window->address + window->bytes.size);
    if (window->bytes.size && step <= LARGEST_STEP)
        extend(window, memory->tid, step + MIN(window->bytes.size, LARGEST_STEP));
    else
        fill(window, memory->tid, address, FIRST_PIECE);
    return read_piece(window, address, into, size);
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
    buffer_free(&memory->own_copy.bytes);
    buffer_free(&memory->window.bytes);
}
