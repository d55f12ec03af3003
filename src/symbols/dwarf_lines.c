/* The line number program is in section 6.2 of DWARF 5, and differs little from version 2 on. */
#include "symbols/dwarf_lines.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "symbols/debug_file.h"
#include "symbols/dwarf_entries.h"

enum { NEWEST_VERSION = 5, LAST_OPCODE = 255 };

struct line_program {
    struct line_table *table;
    struct cursor code;
    bool is_big_endian;
    uint8_t instruction_size, line_range, first_special;
    int8_t line_base;
    struct span operand_counts; /* of the standard opcodes */
    struct line_row row;
    size_t first_row; /* of the sequence under way */
};

static uint64_t take_number(const struct line_program *program, struct cursor *cursor,
                            size_t width) {
    uint64_t value = cursor_little_endian(cursor, width);
    return program->is_big_endian && width ? __builtin_bswap64(value) >> (64 - 8 * width) : value;
}

static uint64_t take_signed(struct cursor *cursor) {
    size_t before = cursor->rest.size;
    uint64_t value = cursor_varint(cursor);
    size_t bits = 7 * (before - cursor->rest.size);
    return bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

/* The names of files are left to libdw. */
static bool read_header(struct line_program *program, struct cursor section) {
    uint64_t length = take_number(program, &section, 4);
    size_t offset_size = length == UINT32_MAX ? 8 : 4;
    if (offset_size == 8)
        length = take_number(program, &section, 8);
    struct cursor unit = cursor_over(cursor_bytes(&section, length));
    uint64_t version = take_number(program, &unit, 2);
    cursor_bytes(&unit, version >= 5 ? 2 : 0); /* the sizes of addresses and segments */
    struct cursor header =
        cursor_over(cursor_bytes(&unit, take_number(program, &unit, offset_size)));
    program->instruction_size = cursor_byte(&header);
    bool is_vliw = version >= 4 && cursor_byte(&header) > 1;
    cursor_byte(&header); /* whether rows start as statements */
    program->line_base = (int8_t)cursor_byte(&header);
    program->line_range = cursor_byte(&header);
    program->first_special = cursor_byte(&header);
    program->operand_counts = cursor_bytes(&header, program->first_special - UINT64_C(1));
    program->code = unit;
    return !header.failed && version <= NEWEST_VERSION && !is_vliw && program->line_range;
}

static void start_sequence(struct line_program *program) {
    program->row = (struct line_row){.file = 1, .line = 1};
    program->first_row = program->table->rows.count;
}

static void end_sequence(struct line_program *program) {
    struct line_table *table = program->table;
    size_t count = table->rows.count - program->first_row;
    if (count && table->rows.items[program->first_row].address < program->row.address)
        VECTOR_PUSH(&table->sequences,
                    (struct line_sequence){table->rows.items[program->first_row].address,
                                           program->row.address, program->first_row, count});
    start_sequence(program);
}

static void run_extended(struct line_program *program) {
    struct cursor operands = cursor_over(cursor_sized(&program->code));
    uint8_t opcode = cursor_byte(&operands);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(program);
    else if (opcode == DW_LNE_set_address)
        program->row.address = take_number(program, &operands, MIN(operands.rest.size, 8));
}

static void advance(struct line_program *program, uint64_t instructions) {
    program->row.address += instructions * program->instruction_size;
}

static void run_standard(struct line_program *program, uint8_t opcode) {
    switch (opcode) {
    case DW_LNS_copy:
        VECTOR_PUSH(&program->table->rows, program->row);
        break;
    case DW_LNS_advance_pc:
        advance(program, cursor_varint(&program->code));
        break;
    case DW_LNS_advance_line:
        program->row.line += (uint32_t)take_signed(&program->code);
        break;
    case DW_LNS_set_file:
        program->row.file = (uint32_t)cursor_varint(&program->code);
        break;
    case DW_LNS_const_add_pc:
        advance(program, (unsigned)(LAST_OPCODE - program->first_special) / program->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        program->row.address += take_number(program, &program->code, 2);
        break;
    default:
        for (uint8_t left = (uint8_t)program->operand_counts.data[opcode - 1]; left; left--)
            cursor_varint(&program->code);
    }
}

static void run(struct line_program *program) {
    start_sequence(program);
    while (program->code.rest.size && !program->code.failed) {
        uint8_t opcode = cursor_byte(&program->code);
        if (opcode >= program->first_special) {
            int special = opcode - program->first_special;
            advance(program, (unsigned)special / program->line_range);
            program->row.line += (uint32_t)(program->line_base + special % program->line_range);
            VECTOR_PUSH(&program->table->rows, program->row);
        } else if (opcode) {
            run_standard(program, opcode);
        } else {
            run_extended(program);
        }
    }
}

static int compare_sequences(const void *left, const void *right) {
    const struct line_sequence *a = left;
    const struct line_sequence *b = right;
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->first_row, b->first_row);
}

/* libdw has decompressed the section in place. */
void line_table_read(struct line_table *table, Dwarf_Die *unit) {
    Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(unit->cu));
    struct span bytes = elf_section_bytes(elf, ".debug_line");
    struct cursor section =
        cursor_over(bytes.size ? bytes : elf_section_bytes(elf, ".zdebug_line"));
    struct line_program program = {table, .is_big_endian = elf_is_big_endian(elf)};
    table->rows.count = table->sequences.count = 0;
    cursor_bytes(&section, die_number(unit, DW_AT_stmt_list));
    if (dwarf_hasattr(unit, DW_AT_stmt_list) && read_header(&program, section))
        run(&program);
    VECTOR_SORT(&table->sequences, compare_sequences);
    table->is_read = !memory_has_failed();
}

/* The address must be in the sequence. */
static const struct line_row *row_at(const struct line_table *table,
                                     const struct line_sequence *sequence, uint64_t address) {
    const struct line_row *rows = table->rows.items + sequence->first_row;
    return rows + MAX(vector_count_up_to(rows, sequence->row_count, sizeof *rows, address), 1) - 1;
}

/* A function's own sequence mostly ends with it, and starts it at or soon after its declaration. */
static uint64_t misfit(const struct line_table *table, const struct line_sequence *sequence,
                       struct line_query query) {
    if (query.from < sequence->from || query.to > sequence->to)
        return UINT64_MAX;
    const struct line_row *row = row_at(table, sequence, query.from);
    while (row > table->rows.items + sequence->first_row && row[-1].address == row->address)
        row--;
    return (uint64_t)(row->address != query.from) << 33 |
           (uint64_t)(sequence->to != query.to) << 32 | (uint32_t)(row->line - query.line);
}

const struct line_row *line_table_find(const struct line_table *table, struct line_query query) {
    size_t end = VECTOR_COUNT_UP_TO(&table->sequences, query.starts_at_zero ? 0 : query.address);
    uint64_t from = end ? table->sequences.items[end - 1].from : 0;
    const struct line_sequence *best = NULL;
    if (!table->rows.items || (!from && !query.starts_at_zero))
        return NULL;
    for (size_t i = end; i && table->sequences.items[i - 1].from == from; i--) {
        const struct line_sequence *sequence = &table->sequences.items[i - 1];
        if (query.address < sequence->to &&
            (!best || misfit(table, sequence, query) <= misfit(table, best, query)))
            best = sequence;
    }
    return best ? row_at(table, best, query.address) : NULL;
}

void line_table_free(struct line_table *table) {
    VECTOR_FREE(&table->rows);
    VECTOR_FREE(&table->sequences);
}
