#include "record/native/stack_memory.h"

#include "base/limits.h"
#include "live/inspect.h"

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

static bool holds(const struct stack_memory *memory, uint64_t address) {
    size_t size = memory->bytes.size;
    return size >= sizeof(uint64_t) && address - memory->address <= size - sizeof(uint64_t);
}

bool stack_memory_read(struct stack_memory *memory, uint64_t address, uint64_t *word) {
    if (!holds(memory, address) && memory->is_live)
        fill(memory, address, MIN(MAX(2 * memory->bytes.size, FIRST_PIECE), LARGEST_PIECE));
    if (!holds(memory, address)) {
        memory->ran_out |= !memory->is_live;
        return false;
    }
    memcpy(word, memory->bytes.data + (address - memory->address), sizeof *word);
    return true;
}
