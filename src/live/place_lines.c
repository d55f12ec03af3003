/* From a source line to its code, by the module's DWARF. */
#include <elfutils/libdw.h>
#include <xxhash.h>

#include "live/place.h"
#include "symbols/elf.h"

/* A line has a copy in each function that it is in, and for each call that was inlined. */
struct line_copy {
    uint64_t key, first_address;
};

static bool is_wanted_file(const struct place *place, const char *file) {
    struct span path = span_of(file);
    struct span wanted = {place->text, place->name_size};
    span_take(&wanted, "./");
    struct span longer = path.size > wanted.size ? path : wanted;
    struct span shorter = path.size > wanted.size ? wanted : path;
    size_t extra = longer.size - shorter.size;
    return span_equal(span_after(longer, extra), shorter) &&
           (!extra || longer.data[extra - 1] == '/');
}

static bool has_wanted_file(const struct place *place, Dwarf_Die *unit) {
    Dwarf_Files *files = NULL;
    size_t count = 0;
    for (size_t i = dwarf_getsrcfiles(unit, &files, &count) ? count : 0; i < count; i++)
        if (is_wanted_file(place, dwarf_filesrc(files, i, NULL, NULL)))
            return true;
    return false;
}

static bool starts_wanted_line(const struct place *place, Dwarf_Line *row) {
    int line = 0;
    bool is_statement = false;
    bool ends = false;
    return !dwarf_lineno(row, &line) && (uint64_t)line == place->number &&
           !dwarf_linebeginstatement(row, &is_statement) && is_statement &&
           !dwarf_lineendsequence(row, &ends) && !ends &&
           is_wanted_file(place, dwarf_linesrc(row, NULL, NULL));
}

static void add_copy(const struct symbol_table *table, uint64_t address, struct pool *copies) {
    const struct function_range *function = table_find(table, address);
    if (!function)
        return;
    struct warnings ignored = {0};
    struct source_positions positions = debug_info_find(table, address, &ignored);
    warnings_free(&ignored);
    uint64_t key = function->start;
    for (size_t i = 1; i < positions.count; i++)
        key = XXH64(&positions.items[i].line, sizeof positions.items[i].line, key);
    struct line_copy *copy = POOL_ENTRY(copies, struct line_copy, key);
    if (copy && !copy->first_address) /* rows come in the order of their addresses */
        copy->first_address = address;
}

void place_find_line(const struct place *place, const struct loaded_module *module,
                     address_list *addresses) {
    uint64_t bias = 0;
    Dwarf *dwarf = debug_info_dwarf(module->table->debug_info, &bias);
    struct pool copies = {0};
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf && !dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL);) {
        Dwarf_Lines *rows = NULL;
        size_t count = 0;
        if (!has_wanted_file(place, &unit) || dwarf_getsrclines(&unit, &rows, &count))
            continue;
        for (size_t i = 0; i < count; i++) {
            Dwarf_Line *row = dwarf_onesrcline(rows, i);
            Dwarf_Addr address = 0;
            /* What the linker discarded has its lines at address 0, where other code may be. */
            if (starts_wanted_line(place, row) && !dwarf_lineaddr(row, &address) &&
                dwarf_haspc(&unit, address) == 1)
                add_copy(module->table, address + bias, &copies);
        }
    }
    for (size_t id = 1; id <= pool_count(&copies); id++)
        VECTOR_PUSH(addresses, ((const struct line_copy *)pool_at(&copies, id))->first_address);
    pool_free(&copies);
}
