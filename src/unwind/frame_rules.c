/* Reads the rules of a file. frame_step.c applies them. */
#include "unwind/frame_rules.h"

#include <dwarf.h>
#include <gelf.h>

#include "symbols/debug_file.h"

struct known_rule {
    uint64_t key; /* twice the address, and 1 more for a return */
    struct frame_rule rule;
    bool is_read;
};

static void open_debug_frame(struct frame_rules *rules) {
    Elf *elf = rules->elf;
    if (elf_section_named(elf, ".debug_frame") || elf_section_named(elf, ".zdebug_frame"))
        dwarf_file_open(&rules->debug_frame, elf, DWARF_FOR_UNWINDING);
    rules->has_opened_debug_frame = true;
}

void frame_rules_open(struct frame_rules *rules, Elf *elf) {
    GElf_Ehdr header = {0};
    gelf_getehdr(elf, &header);
    *rules = (struct frame_rules){
        elf, architecture_find(header.e_machine, header.e_ident[EI_CLASS], header.e_ident[EI_DATA]),
        .eh_frame = dwarf_getcfi_elf(elf)};
    if (!rules->eh_frame)
        open_debug_frame(rules);
}

static Dwarf_Frame *find_row(struct frame_rules *rules, uint64_t address) {
    Dwarf_Frame *row = NULL;
    if (rules->eh_frame && !dwarf_cfi_addrframe(rules->eh_frame, address, &row))
        return row;
    if (!rules->has_opened_debug_frame)
        open_debug_frame(rules);
    Dwarf_CFI *table = dwarf_getcfi(rules->debug_frame.dwarf);
    return table && !dwarf_cfi_addrframe(table, address, &row) ? row : NULL;
}

static void add_expression(struct program_draft *program, const Dwarf_Op *operations,
                           size_t count) {
    for (size_t i = 0; i < count; i++)
        program_add(program, operations[i].atom, operations[i].number, operations[i].number2);
}

/* libdw says where the register is, and the program is to give its value. */
static void add_register(struct program_draft *program, Dwarf_Op *place, size_t count,
                         unsigned number) {
    uint8_t last = place[count - 1].atom;
    if (last == DW_OP_regx) {
        program_add(program, DW_OP_bregx, place[count - 1].number, 0);
    } else if (last == DW_OP_stack_value) {
        add_expression(program, place, count - 1);
    } else {
        add_expression(program, place, count);
        program_add(program, DW_OP_deref, 0, 0);
    }
    program_add(program, OP_STORE, number, 0);
}

static struct frame_rule translate(const struct architecture *architecture, Dwarf_Frame *row,
                                   uint64_t address, struct program_draft *program) {
    struct frame_rule rule = {0};
    Dwarf_Addr start = 0;
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    unsigned column = (unsigned)dwarf_frame_info(row, &start, NULL, &rule.is_signal_frame);
    if (column >= architecture->register_count || dwarf_frame_cfa(row, &operations, &count))
        return (struct frame_rule){0};
    rule.return_address = (uint8_t)column;
    rule.starts_here = start == address;
    add_expression(program, operations, count);
    program_add(program, OP_STORE, FRAME_ADDRESS, 0);
    for (unsigned number = 0; number < architecture->register_count; number++) {
        Dwarf_Op room[3];
        if (dwarf_frame_register(row, (int)number, room, &operations, &count))
            continue;
        if (count)
            add_register(program, operations, count, number);
        else if (number == architecture->return_address && number == column && operations)
            rule.is_outermost = true; /* "undefined", as opposed to "the same" */
        else if (number == column)
            rule.keeps_return_address = number != architecture->pc;
    }
    return rule;
}

bool elf_mapping_bias(Elf *elf, uint64_t address, uint64_t size, uint64_t offset, uint64_t *bias) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) ||
            segment.p_offset >= offset + size || segment.p_offset + segment.p_filesz <= offset)
            continue;
        *bias = address - offset - (segment.p_vaddr - segment.p_offset);
        return true;
    }
    return false;
}

struct span elf_bytes_at(Elf *elf, uint64_t address) {
    struct span file = {0};
    file.data = elf_rawfile(elf, &file.size);
    GElf_Phdr segment;
    for (int i = 0; file.data && gelf_getphdr(elf, i, &segment); i++) {
        uint64_t into = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && into < segment.p_filesz)
            return span_first(span_after(file, (size_t)(segment.p_offset + into)),
                              (size_t)(segment.p_filesz - into));
    }
    return span_of("");
}

static int by_start(const void *left, const void *right) {
    return COMPARE(((const struct function_extent *)left)->start,
                   ((const struct function_extent *)right)->start);
}

static void list_functions(struct frame_rules *rules) {
    Elf_Scn *section = elf_section_named(rules->elf, ".symtab");
    section = section ? section : elf_section_named(rules->elf, ".dynsym");
    Elf_Data *table = elf_getdata(section, NULL);
    GElf_Shdr header = {0};
    gelf_getshdr(section, &header);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
        uint64_t mode = symbol.st_value & rules->architecture->mode_bits;
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx && symbol.st_size)
            VECTOR_PUSH(
                &rules->functions,
                (struct function_extent){symbol.st_value - mode, symbol.st_size, mode,
                                         elf_strptr(rules->elf, header.sh_link, symbol.st_name)});
    }
    VECTOR_SORT(&rules->functions, by_start);
    rules->has_listed_functions = true;
}

const struct function_extent *frame_rules_function_at(struct frame_rules *rules, uint64_t address) {
    if (!rules->has_listed_functions)
        list_functions(rules);
    size_t count = VECTOR_COUNT_UP_TO(&rules->functions, address);
    const struct function_extent *last = count ? &rules->functions.items[count - 1] : NULL;
    return last && address - last->start < last->size ? last : NULL;
}

struct frame_rule frame_rule_of_trampoline(const struct architecture *architecture,
                                           struct span code) {
    for (size_t i = 0; i < architecture->trampoline_count; i++) {
        const struct signal_trampoline *trampoline = &architecture->trampolines[i];
        if (span_equal(span_first(code, trampoline->code.size), trampoline->code))
            return (struct frame_rule){.trampoline = trampoline, .is_signal_frame = true};
    }
    return (struct frame_rule){0};
}

/* The dynamic loader's has no rule to say that nothing calls it. */
static bool is_entry_stub(struct frame_rules *rules, uint64_t address) {
    enum { STUB_BYTES = 64 };
    GElf_Ehdr header;
    if (!gelf_getehdr(rules->elf, &header) || !header.e_entry)
        return false;
    uint64_t entry = header.e_entry & ~rules->architecture->mode_bits;
    if (address - entry >= STUB_BYTES)
        return false;
    const struct function_extent *function = frame_rules_function_at(rules, address - 1);
    return !function || function->start <= entry;
}

static struct frame_rule read_rule(struct frame_rules *rules, uint64_t address, bool is_return) {
    const struct architecture *architecture = rules->architecture;
    struct frame_rule rule =
        frame_rule_of_trampoline(architecture, elf_bytes_at(rules->elf, address));
    if (rule.trampoline)
        return rule;
    Dwarf_Frame *row = find_row(rules, address - (is_return ? architecture->shortest_call : 0));
    struct program_draft program = {0};
    if (row)
        rule = translate(architecture, row, address, &program);
    else if (architecture->find_own_rule)
        rule = architecture->find_own_rule(rules, address, is_return, &program);
    size_t size = program.operations.count * sizeof(struct operation);
    if (size)
        rule.program = pool_add(&rules->programs, program.operations.items, size, 0);
    if (!row && (!size || rule.is_inferred) && is_entry_stub(rules, address))
        rule = (struct frame_rule){.is_outermost = true};
    free(row);
    VECTOR_FREE(&program.operations);
    return rule;
}

struct frame_rule frame_rule_at(struct frame_rules *rules, uint64_t address, bool is_return) {
    uint64_t key = 2 * address + is_return;
    struct known_rule *known = POOL_ENTRY(&rules->by_address, struct known_rule, key);
    if (known && !known->is_read)
        *known = (struct known_rule){key, read_rule(rules, address, is_return), true};
    return known ? known->rule : (struct frame_rule){0};
}

void frame_rules_free(struct frame_rules *rules) {
    dwarf_cfi_end(rules->eh_frame);
    dwarf_file_close(&rules->debug_frame);
    pool_free(&rules->by_address);
    pool_free(&rules->programs);
    VECTOR_FREE(&rules->described);
    pool_free(&rules->calls);
    pool_free(&rules->shapes);
    VECTOR_FREE(&rules->functions);
}
