/*
 * A trampoline for x86-64. A jump has five bytes, and other jumps may lead to the instruction after
 * a shorter one. So the bytes that follow stay as they are and serve as the top of the jump's
 * distance, and the room is mapped wherever that leads.
 */
#include "inject/trampoline.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "inject/native/instruction.h"
#include "live/process.h"

#define LOWEST_ROOM UINT64_C(0x10000)
#define LIBRARIES_FROM UINT64_C(0x7ff000000000)

enum {
    JUMP = 0xe9,
    NOP = 0x90,
    JUMP_BYTES = 5,
    TEST_BYTES = 38, /* of what add_test() adds */
    PAGE = 4 * KIB,
    FAR = 1 << 29, /* from the code, so that no heap or mapping of the program's gets there */
    RCX = 1,
    RSP = 4,
};

/* The numbers that instructions have for the registers of read_general(). */
static const uint8_t register_numbers[] = {0, 3, 1, 2, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15};

/* Returns 0 if the bytes that must stay lead nowhere useful. */
static uint64_t target_of_jump(const struct trampoline *trampoline, size_t size) {
    uint64_t next = trampoline->address + JUMP_BYTES;
    if (size >= JUMP_BYTES)
        return next > UINT32_MAX ? next - 2 * FAR : next + 3 * FAR;
    uint8_t bytes[JUMP_BYTES] = {0};
    int32_t distance = 0;
    memcpy(bytes + size, trampoline->code + size, JUMP_BYTES - size);
    memcpy(&distance, bytes + 1, sizeof distance);
    uint64_t target = next + (uint64_t)(int64_t)distance;
    bool is_free = distance < 0 ? distance <= -FAR && target < next && target >= LOWEST_ROOM
                                : distance >= FAR && target < LIBRARIES_FROM;
    return is_free ? target : 0;
}

static size_t measure(struct debuggee *debuggee, const struct trampoline *trampoline) {
    (void)debuggee;
    size_t size = instruction_movable_size(trampoline->code, sizeof trampoline->code);
    return size && target_of_jump(trampoline, size) ? size : 0;
}

static uint64_t entry_point(pid_t tid) {
    int fd = open(thread_path(tid, "auxv").text, O_RDONLY | O_CLOEXEC);
    Elf64_auxv_t item = {0};
    while (read(fd, &item, sizeof item) == sizeof item && item.a_type != AT_ENTRY)
        continue;
    close(fd);
    return item.a_type == AT_ENTRY ? item.a_un.a_val : 0;
}

/* The thread makes the call itself, from the entry point, which no other thread can be at. */
static uint64_t find_room(struct debuggee *debuggee, const struct trampoline *trampoline) {
    static const char *const names[] = {"pc",  "rax", "rdi", "rsi", "rdx",
                                        "r10", "r8",  "r9",  "rcx", "r11"};
    const struct debuggee_ops *ops = debuggee->ops;
    uint64_t room = target_of_jump(trampoline, trampoline->size);
    uint64_t page = room - room % PAGE;
    uint64_t entry = entry_point(ops->tid(debuggee));
    const uint64_t values[COUNT_OF(names)] = {entry,
                                              SYS_mmap,
                                              page,
                                              2 * PAGE,
                                              PROT_READ | PROT_EXEC,
                                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
                                              UINT64_MAX};
    uint64_t saved[COUNT_OF(names)];
    char code[2];
    if (ops->read_memory(debuggee, entry, code, sizeof code) != sizeof code ||
        !ops->write_memory(debuggee, entry, span_of("\x0f\x05")))
        return 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        saved[i] = debuggee_get(debuggee, names[i]);
        debuggee_set(debuggee, names[i], values[i]);
    }
    bool is_held = ops->step(debuggee, 1);
    /* A signal's handler may come first, and returns to the call. */
    while (is_held && ops->address(debuggee) != entry + sizeof code)
        is_held = ops->step(debuggee, 1);
    if (!is_held)
        return 0;
    bool is_mapped = debuggee_get(debuggee, "rax") == page;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        debuggee_set(debuggee, names[i], saved[i]);
    ops->write_memory(debuggee, entry, (struct span){code, sizeof code});
    return is_mapped ? room : 0;
}

/* `start` is the address of the buffer's first byte. */
static void add_jump(struct buffer *out, uint64_t start, uint64_t target) {
    buffer_add_byte(out, JUMP);
    buffer_add_little_endian(out, target - (start + out->size + 4), 4);
}

/* xchg rcx, REGISTER */
static void add_exchange(struct buffer *out, unsigned number) {
    buffer_add_byte(out, 0x48 | number >> 3);
    buffer_add_byte(out, 0x87);
    buffer_add_byte(out, 0xc0 | RCX << 3 | (number & 7));
}

/* lea rcx, [rcx + AMOUNT] */
static void add_addition(struct buffer *out, uint32_t amount) {
    buffer_add_text(out, "\x48\x8d\x89");
    buffer_add_little_endian(out, amount, 4);
}

/* None of these instructions changes the flags or the stack. */
static void add_test(struct buffer *out, uint64_t start, unsigned number, uint32_t value,
                     uint64_t otherwise) {
    add_exchange(out, number);
    add_addition(out, 0 - value);
    buffer_add_text(out, "\x67\xe3\x0f"); /* jecxz, over the next three */
    add_addition(out, value);
    add_exchange(out, number);
    add_jump(out, start, otherwise);
    add_addition(out, value);
    add_exchange(out, number);
}

/* A signal needs the stack pointer at all times, and one amount has no negative. */
static bool is_tested(const struct register_test *test, size_t i) {
    return test->compared >> i & 1 && register_numbers[i] != RSP &&
           (uint32_t)test->values[i] != (uint32_t)INT32_MIN;
}

static bool write_code(struct debuggee *debuggee, struct trampoline *trampoline,
                       const struct register_test *test, struct buffer *jump) {
    uint64_t room = trampoline->room;
    struct buffer code = {0};
    trampoline->match_address = room;
    for (size_t i = 0; i < COUNT_OF(register_numbers); i++)
        trampoline->match_address += is_tested(test, i) ? TEST_BYTES : 0;
    for (size_t i = 0; i < COUNT_OF(register_numbers); i++)
        if (is_tested(test, i))
            add_test(&code, room, register_numbers[i], (uint32_t)test->values[i],
                     trampoline->match_address + 1);
    buffer_add_byte(&code, NOP);
    buffer_add(&code, trampoline->code, trampoline->size);
    add_jump(&code, room, trampoline->address + trampoline->size);
    add_jump(jump, trampoline->address, room);
    bool is_written = debuggee->ops->write_memory(debuggee, room, buffer_span(&code));
    buffer_free(&code);
    return is_written;
}

const struct trampoline_kind x86_64_trampoline = {measure, find_room, write_code};
