/*
 * A trampoline for the Thumb-2 of a Cortex-M. Its room is the empty memory after the firmware's
 * image, which an emulator lets a debugger write. A board's flash does not.
 */
#include <gelf.h>

#include "inject/trampoline.h"
#include "symbols/debug_file.h"

enum {
    JUMP_BYTES = 4,
    JUMP_REACH = 16 * MIB,
    /* QEMU is slow on a page that has a breakpoint, so the match is on a page of its own. */
    PAGE = 4 * KIB,
    START_OF_RAM = 0x20000000,
    IT_BITS = 0x0600fc00, /* of the status register: the next instruction is conditional */
    SAVED = 3,            /* r0 to r2 hold a value, a saved register and the flags */
    SP = 13,
    PC = 15,
};

static unsigned halfword(const uint8_t *code, size_t index) {
    return code[2 * index] | (unsigned)code[2 * index + 1] << CHAR_BIT;
}

/* Arithmetic on low registers, and loads and stores that do not go by the program counter. */
static bool is_movable_narrow(unsigned first) {
    return first < 0x4400 || (first >= 0x5000 && first < 0xa000);
}

static bool is_movable_wide(unsigned first, unsigned second) {
    bool names_pc = (first & 0xf) == PC;
    if ((first & 0xf800) == 0xf000) /* with a constant; of these only ADR reads the pc */
        return !(second & 0x8000) && !(first & 0x200 && names_pc);
    if ((first & 0xfe00) == 0xf800) /* one load or store */
        return !names_pc && second >> 12 != PC;
    return (first & 0xfe00) == 0xea00 || (first & 0xfe00) == 0xfa00; /* on registers */
}

static size_t measure(struct debuggee *debuggee, const struct trampoline *trampoline) {
    unsigned first = halfword(trampoline->code, 0);
    unsigned second = halfword(trampoline->code, 1);
    bool is_movable =
        is_movable_wide(first, second) || (is_movable_narrow(first) && is_movable_narrow(second));
    return is_movable && !(debuggee_get(debuggee, "xpsr") & IT_BITS) ? JUMP_BYTES : 0;
}

static uint64_t end_of_image(const char *path) {
    struct elf_file file = elf_file_open(path);
    uint64_t end = 0;
    GElf_Phdr segment;
    for (int i = 0; file.elf && gelf_getphdr(file.elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_paddr < START_OF_RAM)
            end = MAX(end, segment.p_paddr + segment.p_filesz);
        if (segment.p_type == PT_LOAD && segment.p_vaddr < START_OF_RAM)
            end = MAX(end, segment.p_vaddr + segment.p_memsz);
    }
    elf_file_close(file);
    return end;
}

static uint64_t find_room(struct debuggee *debuggee, const struct trampoline *trampoline) {
    const char *exe = debuggee->plan->program.exe;
    uint64_t end = exe ? end_of_image(exe) : 0;
    uint64_t room = (end + PAGE - 1) / PAGE * PAGE;
    uint8_t bytes[PAGE + JUMP_BYTES];
    bool is_empty =
        end && room - trampoline->address < JUMP_REACH - sizeof bytes &&
        debuggee->ops->read_memory(debuggee, room, bytes, sizeof bytes) == sizeof bytes &&
        !memcmp(bytes, bytes + 1, sizeof bytes - 1);
    return is_empty ? room : 0;
}

static void add_narrow(struct buffer *out, uint64_t instruction) {
    buffer_add_little_endian(out, instruction, 2);
}

static void add_wide(struct buffer *out, uint64_t first, uint64_t second) {
    add_narrow(out, first);
    add_narrow(out, second);
}

/* b.w. `start` is the address of the buffer's first byte. */
static void add_jump(struct buffer *out, uint64_t start, uint64_t target) {
    uint64_t distance = target - (start + out->size + JUMP_BYTES);
    uint64_t sign = distance >> 24 & 1;
    uint64_t j1 = (~distance >> 23 & 1) ^ sign;
    uint64_t j2 = (~distance >> 22 & 1) ^ sign;
    add_wide(out, 0xf000 | sign << 10 | (distance >> 12 & 0x3ff),
             0x9000 | j1 << 13 | j2 << 11 | (distance >> 1 & 0x7ff));
}

/* movw or movt, into r0 */
static void add_move(struct buffer *out, unsigned opcode, uint64_t half) {
    add_wide(out, opcode | (half >> 11 & 1) << 10 | (half >> 12 & 0xf),
             (half >> 8 & 7) << 12 | (half & 0xff));
}

/* Goes back to the start of the buffer if the register differs. */
static void add_test(struct buffer *out, unsigned number, uint64_t value) {
    add_move(out, 0xf240, value);
    add_move(out, 0xf2c0, value >> 16);
    if (number < SAVED)
        add_narrow(out, 0x9900 | number); /* ldr r1, [sp, #4 * NUMBER] */
    number = number < SAVED ? 1 : number;
    add_narrow(out, (number < 8 ? 0x4280 : 0x4500) | number << 3); /* cmp r0, REGISTER */
    add_narrow(out, 0xd100 | ((0 - (out->size + 4)) >> 1 & 0xff)); /* bne */
}

static void add_restore(struct buffer *out) {
    add_wide(out, 0xf382, 0x8800); /* msr apsr_nzcvq, r2 */
    add_narrow(out, 0xbc07);       /* pop {r0-r2} */
}

static bool write_checked(struct debuggee *debuggee, uint64_t address, const struct buffer *code) {
    char kept[PAGE];
    return debuggee->ops->write_memory(debuggee, address, buffer_span(code)) &&
           debuggee->ops->read_memory(debuggee, address, kept, code->size) == code->size &&
           span_equal((struct span){kept, code->size}, buffer_span(code));
}

static bool write_code(struct debuggee *debuggee, struct trampoline *trampoline,
                       const struct register_test *test, struct buffer *jump) {
    uint64_t room = trampoline->room;
    struct buffer code = {0};
    struct buffer match = {0};
    trampoline->match_address = room + PAGE;
    add_restore(&code);
    add_jump(&match, trampoline->match_address, room + code.size);
    buffer_add(&code, trampoline->code, trampoline->size);
    add_jump(&code, room, trampoline->address + trampoline->size);
    add_jump(jump, trampoline->address, room + code.size);
    add_narrow(&code, 0xb407);       /* push {r0-r2} */
    add_wide(&code, 0xf3ef, 0x8200); /* mrs r2, apsr */
    for (unsigned number = 0; number < PC; number++)
        if (test->compared >> number & 1 && number != SP)
            add_test(&code, number, test->values[number]);
    add_restore(&code);
    add_jump(&code, room, trampoline->match_address);
    bool is_written = write_checked(debuggee, room, &code) &&
                      write_checked(debuggee, trampoline->match_address, &match);
    buffer_free(&code);
    buffer_free(&match);
    return is_written;
}

const struct trampoline_kind thumb_2_trampoline = {measure, find_room, write_code};
