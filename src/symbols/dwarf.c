/* Source lines and inlined calls. Each unit is indexed when an address first falls in it. */
#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "symbols/elf.h"

enum { MAX_NESTING = 256 };

struct die_range {
    uint64_t from, to;
    Dwarf_Die die;
    size_t unit; /* its place in `units` */
};

struct die_index {
    VECTOR(struct die_range) ranges;
    bool built;
};

struct debug_info {
    Dwfl *session;
    Dwfl_Module *module;
    Dwarf_Addr bias;
    struct die_index unit_index;    /* clang writes no .debug_aranges, so this is our own */
    VECTOR(struct die_index) units; /* the functions of each */
    VECTOR(struct source_position) positions;
    struct arena paths;
};

struct debug_info *debug_info_new(Dwfl *session, Dwfl_Module *module) {
    struct debug_info *info = memory_new(1, sizeof *info);
    if (info)
        *info = (struct debug_info){.session = session, .module = module};
    return info;
}

static void index_add(struct die_index *index, Dwarf_Die *die, size_t unit) {
    Dwarf_Addr base = 0;
    Dwarf_Addr from = 0;
    Dwarf_Addr to = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &from, &to)) > 0;)
        if (from && from < to) /* the linker moves what it discards to 0 */
            VECTOR_PUSH(&index->ranges, (struct die_range){from, to, *die, unit});
}

static int compare_ranges(const void *left, const void *right) {
    const struct die_range *a = left;
    const struct die_range *b = right;
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(b->unit, a->unit);
}

static struct die_range *index_find(struct die_index *index, uint64_t address) {
    if (!index->built)
        VECTOR_SORT(&index->ranges, compare_ranges);
    index->built = true;
    size_t low = VECTOR_COUNT_UP_TO(&index->ranges, address);
    return low && address < index->ranges.items[low - 1].to ? &index->ranges.items[low - 1] : NULL;
}

static void index_units(struct debug_info *info) {
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(info->module, unit, &info->bias));) {
        if (!VECTOR_RESERVE(&info->units, info->units.count + 1))
            return;
        index_add(&info->unit_index, unit, info->units.count);
        info->units.items[info->units.count++] = (struct die_index){0};
    }
}

/* Functions lie at any depth: in namespaces, in classes, and as lambdas in other functions. */
static void index_functions(struct die_index *index, Dwarf_Die *parent, unsigned depth) {
    Dwarf_Die child;
    if (depth == MAX_NESTING || dwarf_child(parent, &child))
        return;
    do {
        if (dwarf_tag(&child) == DW_TAG_subprogram)
            index_add(index, &child, 0);
        index_functions(index, &child, depth + 1);
    } while (!dwarf_siblingof(&child, &child));
}

static const char *text_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

static const char *full_path(struct debug_info *info, Dwarf_Die *unit, const char *file) {
    const char *folder = text_attribute(unit, DW_AT_comp_dir);
    if (!file || !folder || file[0] == '/' || span_starts(span_of(file), folder))
        return file;
    char *path = arena_alloc(&info->paths, strlen(folder) + strlen(file) + 2);
    if (path)
        stpcpy(stpcpy(stpcpy(path, folder), "/"), file);
    return path;
}

/* The latest position is where `call` was inlined; the next one is inside it. */
static void enter_inlined(struct debug_info *info, Dwarf_Die *unit, Dwarf_Die *call) {
    struct source_position *caller = VECTOR_LAST(&info->positions);
    Dwarf_Files *files = NULL;
    if (caller && !dwarf_getsrcfiles(unit, &files, NULL)) {
        size_t file = (size_t)number_attribute(call, DW_AT_call_file);
        caller->file = full_path(info, unit, dwarf_filesrc(files, file, NULL, NULL));
        caller->line = (uint32_t)number_attribute(call, DW_AT_call_line);
    }
    const char *name = text_attribute(call, DW_AT_linkage_name);
    if (!name)
        name = text_attribute(call, DW_AT_MIPS_linkage_name);
    if (!name)
        name = text_attribute(call, DW_AT_name);
    VECTOR_PUSH(&info->positions, (struct source_position){.function = name ? name : ""});
}

static void descend(struct debug_info *info, Dwarf_Die *unit, Dwarf_Die scope, uint64_t address) {
    for (unsigned depth = 0; depth < MAX_NESTING && !dwarf_child(&scope, &scope); depth++) {
        while (dwarf_haspc(&scope, address) != 1)
            if (dwarf_siblingof(&scope, &scope))
                return;
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            enter_inlined(info, unit, &scope);
    }
}

struct source_positions debug_info_find(struct debug_info *info, uint64_t address) {
    if (!info->unit_index.built)
        index_units(info);
    address -= info->bias;
    info->positions.count = 0;
    arena_free(&info->paths);
    struct die_range *unit = index_find(&info->unit_index, address);
    if (!unit)
        return (struct source_positions){0};
    struct die_index *functions = &info->units.items[unit->unit];
    if (!functions->built)
        index_functions(functions, &unit->die, 0);
    VECTOR_PUSH(&info->positions, (struct source_position){0});
    const struct die_range *function = index_find(functions, address);
    if (function)
        descend(info, &unit->die, function->die, address);

    struct source_position *items = info->positions.items;
    size_t count = info->positions.count;
    for (size_t i = 0; i < count / 2; i++) {
        struct source_position outer = items[i];
        items[i] = items[count - 1 - i];
        items[count - 1 - i] = outer;
    }
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line = 0;
    if (count && row && !dwarf_lineno(row, &line)) {
        items[0].file = full_path(info, &unit->die, dwarf_linesrc(row, NULL, NULL));
        items[0].line = (uint32_t)line;
    }
    return (struct source_positions){items, count};
}

void debug_info_free(struct debug_info *info) {
    if (!info)
        return;
    VECTOR_EACH (unit, &info->units)
        VECTOR_FREE(&unit->ranges);
    VECTOR_FREE(&info->units);
    VECTOR_FREE(&info->unit_index.ranges);
    VECTOR_FREE(&info->positions);
    arena_free(&info->paths);
    dwfl_end(info->session);
    free(info);
}
