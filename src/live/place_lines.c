/* From a source line to its code, by the module's DWARF. */
#include <elfutils/libdw.h>
#include <unistd.h>
#include <xxhash.h>

#include "live/place.h"
#include "symbols/debug_file.h"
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

/* What the linker discarded has its lines at address 0, where other code may be. */
static void add_copy(const struct symbol_table *table, Dwarf_Die *unit, uint64_t address,
                     struct pool *copies) {
    const struct function_range *function = table_find(table, address);
    if (!function || dwarf_haspc(unit, address) != 1)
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

static Dwarf *open_dwarf(const struct loaded_module *module, int *fd) {
    struct elf_file file = elf_file_open(module->path);
    struct debug_link link = {.from = module->path, .id = build_id_of_elf(file.elf)};
    struct buffer path = {0};
    *fd = file.elf && elf_section_named(file.elf, ".debug_info")
              ? dup(file.fd)
              : debug_file_open(&link, (struct build_finder){0}, &path);
    buffer_free(&path);
    elf_file_close(file);
    return *fd >= 0 ? dwarf_begin(*fd, DWARF_C_READ) : NULL;
}

void place_find_line(const struct place *place, const struct loaded_module *module,
                     address_list *addresses) {
    int fd = -1;
    Dwarf *dwarf = open_dwarf(module, &fd);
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
            if (starts_wanted_line(place, row) && !dwarf_lineaddr(row, &address))
                add_copy(module->table, &unit, address, &copies);
        }
    }
    for (size_t id = 1; id <= pool_count(&copies); id++)
        VECTOR_PUSH(addresses, ((const struct line_copy *)pool_at(&copies, id))->first_address);
    pool_free(&copies);
    dwarf_end(dwarf);
    if (fd >= 0)
        close(fd);
}
