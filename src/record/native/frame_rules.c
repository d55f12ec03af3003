/* Reads the rules of a file. frame_step.c applies them. */
#include "record/native/frame_rules.h"

#include <dwarf.h>
#include <gelf.h>
#include <sys/ucontext.h>

#include "symbols/debug_file.h"

typedef VECTOR(struct operation) program_draft;

struct known_rule {
    uint64_t place; /* twice the address, and 1 more for a return */
    struct frame_rule rule;
    bool is_read;
};

/* libdw would unpack every debug section at once, so it is shown only the one that is needed. */
static void open_debug_frame(struct frame_rules *rules, Elf *elf) {
    Elf_Scn *wanted = elf_section_named(elf, ".debug_frame");
    wanted = wanted ? wanted : elf_section_named(elf, ".zdebug_frame");
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; wanted && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (section == wanted || !gelf_getshdr(section, &header) ||
            !span_contains(span_of(elf_strptr(elf, names, header.sh_name)), "debug_"))
            continue;
        header.sh_type = SHT_NOBITS;
        gelf_update_shdr(section, &header);
    }
    rules->debug_frame = wanted ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    rules->has_opened_debug_frame = true;
}

void frame_rules_open(struct frame_rules *rules, Elf *elf) {
    rules->eh_frame = dwarf_getcfi_elf(elf);
    if (!rules->eh_frame)
        open_debug_frame(rules, elf);
}

static Dwarf_Frame *find_row(struct frame_rules *rules, Elf *elf, uint64_t address) {
    Dwarf_Frame *row = NULL;
    if (rules->eh_frame && !dwarf_cfi_addrframe(rules->eh_frame, address, &row))
        return row;
    if (!rules->has_opened_debug_frame)
        open_debug_frame(rules, elf);
    Dwarf_CFI *table = dwarf_getcfi(rules->debug_frame);
    return table && !dwarf_cfi_addrframe(table, address, &row) ? row : NULL;
}

static void add(program_draft *program, uint64_t code, uint64_t first, uint64_t second) {
    VECTOR_PUSH(program, (struct operation){code, first, second});
}

static void add_expression(program_draft *program, const Dwarf_Op *operations, size_t count) {
    for (size_t i = 0; i < count; i++)
        add(program, operations[i].atom, operations[i].number, operations[i].number2);
}

/* libdw says where the register is, and the program is to give its value. */
static void add_register(program_draft *program, Dwarf_Op *place, size_t count, unsigned number) {
    uint8_t last = place[count - 1].atom;
    if (last == DW_OP_regx) {
        add(program, DW_OP_bregx, place[count - 1].number, 0);
    } else if (last == DW_OP_stack_value) {
        add_expression(program, place, count - 1);
    } else {
        add_expression(program, place, count);
        add(program, DW_OP_deref, 0, 0);
    }
    add(program, OP_STORE, number, 0);
}

static struct frame_rule translate(Dwarf_Frame *row, uint64_t address, program_draft *program) {
    struct frame_rule rule = {0};
    Dwarf_Addr start = 0;
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    if (dwarf_frame_info(row, &start, NULL, &rule.is_signal_frame) != RIP ||
        dwarf_frame_cfa(row, &operations, &count))
        return (struct frame_rule){0};
    rule.starts_here = start == address;
    add_expression(program, operations, count);
    add(program, OP_STORE, FRAME_ADDRESS, 0);
    for (unsigned number = 0; number < REGISTERS; number++) {
        Dwarf_Op room[3];
        if (dwarf_frame_register(row, (int)number, room, &operations, &count))
            continue;
        if (count)
            add_register(program, operations, count, number);
        else if (number == RIP)
            rule.is_outermost = operations; /* "undefined", as opposed to "the same" */
    }
    return rule;
}

/* "mov $15, %rax; syscall", for which musl and Go have no rule that says what it is. */
static bool is_return_from_signal(Elf *elf, uint64_t address) {
    static const char code[] = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05";
    struct span file = {0};
    file.data = elf_rawfile(elf, &file.size);
    GElf_Phdr segment;
    for (int i = 0; file.data && gelf_getphdr(elf, i, &segment); i++) {
        uint64_t into = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && into < segment.p_filesz)
            return span_equal(
                span_first(span_after(file, segment.p_offset + into), sizeof code - 1),
                (struct span){code, sizeof code - 1});
    }
    return false;
}

/* The dynamic loader's has no rule to say that nothing calls it. */
static bool is_entry_stub(Elf *elf, uint64_t address) {
    enum { STUB_BYTES = 64 };
    GElf_Ehdr header;
    return gelf_getehdr(elf, &header) && header.e_entry && address - header.e_entry < STUB_BYTES;
}

static struct frame_rule signal_frame(program_draft *program) {
    static const size_t slots[REGISTERS] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                            REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                            REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    add(program, DW_OP_bregx, RSP, 0);
    add(program, OP_STORE, FRAME_ADDRESS, 0);
    for (unsigned number = 0; number < REGISTERS; number++) {
        add(program, DW_OP_bregx, RSP,
            offsetof(ucontext_t, uc_mcontext.gregs) + slots[number] * WORD_BYTES);
        add(program, DW_OP_deref, 0, 0);
        add(program, OP_STORE, number, 0);
    }
    return (struct frame_rule){.is_signal_frame = true};
}

static struct frame_rule read_rule(struct frame_rules *rules, Elf *elf, uint64_t address,
                                   bool is_return) {
    program_draft program = {0};
    struct frame_rule rule = {0};
    Dwarf_Frame *row = NULL;
    if (is_return_from_signal(elf, address))
        rule = signal_frame(&program);
    else if ((row = find_row(rules, elf, address - is_return)))
        rule = translate(row, address, &program);
    else
        rule.is_outermost = is_entry_stub(elf, address);
    if (program.count)
        rule.program =
            pool_add(&rules->programs, program.items, program.count * sizeof *program.items, 0);
    free(row);
    VECTOR_FREE(&program);
    return rule;
}

struct frame_rule frame_rule_at(struct frame_rules *rules, Elf *elf, uint64_t address,
                                bool is_return) {
    uint64_t place = 2 * address + is_return;
    struct known_rule *known = POOL_ENTRY(&rules->by_place, struct known_rule, place);
    if (known && !known->is_read)
        *known = (struct known_rule){place, read_rule(rules, elf, address, is_return), true};
    return known ? known->rule : (struct frame_rule){0};
}

void frame_rules_free(struct frame_rules *rules) {
    dwarf_cfi_end(rules->eh_frame);
    dwarf_end(rules->debug_frame);
    pool_free(&rules->by_place);
    pool_free(&rules->programs);
}
