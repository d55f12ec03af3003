/* Source lines and inlined calls. */
#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "symbols/dwarf_entries.h"
#include "symbols/dwarf_file.h"
#include "symbols/dwarf_index.h"
#include "symbols/elf.h"

struct debug_info {
    struct debug_source source;
    struct dwarf_file own, shared; /* the second is what dwz moved out of several files */
    struct elf_file shared_elf;
    struct build_id shared_id;
    bool lacks_shared;
    struct dwarf_index index;
    VECTOR(struct source_position) positions;
    struct arena paths;
    struct pool callees;
};

struct debug_info *debug_info_new(struct debug_source source) {
    struct debug_info *info = memory_new(1, sizeof *info);
    if (info)
        *info = (struct debug_info){.source = source, .shared_elf.fd = -1};
    else
        elf_file_close(source.file);
    return info;
}

/* libdw would take any file at the right path, and so read names from another build. */
static bool open_shared(struct debug_info *info) {
    struct debug_link link = {.from = info->source.path};
    const void *bytes = NULL;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(info->own.dwarf, &link.name, &bytes);
    link.id = size > 0 ? build_id_of_bytes(bytes, size)
                       : elf_supplement(info->source.file.elf, &link.name);
    if (!link.name || info->shared_elf.elf)
        return !link.name || info->shared.dwarf;
    struct buffer path = {0};
    info->shared_id = link.id;
    info->shared_elf = debug_file_open(&link, info->source.finder, &path);
    buffer_free(&path);
    elf_file_drop_fd(&info->shared_elf);
    dwarf_file_open(&info->shared, info->shared_elf.elf, DWARF_FOR_NAMES);
    if (info->shared.dwarf)
        dwarf_setalt(info->own.dwarf, info->shared.dwarf);
    return info->shared.dwarf;
}

static void open_dwarf(struct debug_info *info) {
    if (!info->own.dwarf)
        dwarf_file_open(&info->own, info->source.file.elf, DWARF_FOR_NAMES);
    elf_file_drop_fd(&info->source.file); /* libdw has noted its folder, for .dwo files */
    info->lacks_shared = info->own.dwarf && !open_shared(info);
    dwarf_index_build(&info->index, info->lacks_shared ? NULL : info->own.dwarf);
}

static void warn_of_trouble(const struct debug_info *info, struct warnings *warnings) {
    if (info->own.has_bad_section)
        warn(warnings,
             "%s: lines and inlined calls are lacking, since a debug section cannot be "
             "decompressed; is the file damaged?",
             info->source.path);
    else if (info->lacks_shared && info->shared_elf.elf)
        warn(warnings,
             "%s: lines and inlined calls are lacking, since libdw cannot read its shared debug "
             "file",
             info->source.path);
    else if (info->lacks_shared)
        warn(warnings,
             "%s: lines and inlined calls need the shared debug file with the build ID %s, which "
             "a debug package keeps under .dwz; give the folder that has it",
             info->source.path, info->shared_id.text);
}

static const char *full_path(struct debug_info *info, struct dwarf_unit *unit, uint64_t number) {
    Dwarf_Attribute attribute;
    Dwarf_Files *files = NULL;
    const char *file = dwarf_getsrcfiles(&unit->die, &files, NULL)
                           ? NULL
                           : dwarf_filesrc(files, (size_t)number, NULL, NULL);
    const char *folder = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
    if (!file || !folder || file[0] == '/' || span_starts(span_of(file), folder))
        return file;
    char *path = arena_alloc(&info->paths, strlen(folder) + strlen(file) + 2);
    if (path)
        stpcpy(stpcpy(stpcpy(path, folder), "/"), file);
    return path;
}

/* The latest position is where `call` was inlined; the next one is inside it. */
static void enter_inlined(struct debug_info *info, struct dwarf_unit *unit, Dwarf_Die *call) {
    struct source_position *caller = VECTOR_LAST(&info->positions);
    if (caller) {
        caller->file = dwarf_hasattr(call, DW_AT_call_file)
                           ? full_path(info, unit, die_number(call, DW_AT_call_file))
                           : NULL;
        caller->line = (uint32_t)die_number(call, DW_AT_call_line);
    }
    const char *name = die_name(call);
    VECTOR_PUSH(&info->positions, (struct source_position){.function = name ? name : ""});
}

/* A function that is defined inside another is no part of it, and may have been discarded. */
static bool is_block_with(Dwarf_Die *die, uint64_t address) {
    int tag = dwarf_tag(die);
    return tag != DW_TAG_subprogram && tag != DW_TAG_variable && tag != DW_TAG_formal_parameter &&
           tag != DW_TAG_call_site && dwarf_haspc(die, address) == 1;
}

static void descend(struct debug_info *info, struct dwarf_unit *unit, Dwarf_Die scope,
                    uint64_t address) {
    while (!dwarf_child(&scope, &scope)) {
        while (!is_block_with(&scope, address))
            if (dwarf_siblingof(&scope, &scope))
                return;
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            enter_inlined(info, unit, &scope);
    }
}

static void reverse(struct source_position *items, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        struct source_position outer = items[i];
        items[i] = items[count - 1 - i];
        items[count - 1 - i] = outer;
    }
}

static void find_positions(struct debug_info *info, struct dwarf_code code, uint64_t address) {
    struct line_query query = {address, .starts_at_zero = code.starts_at_zero};
    VECTOR_PUSH(&info->positions, (struct source_position){0});
    if (code.function) {
        Dwarf_Die function = code.function->die;
        query.from = code.function->from;
        query.to = code.function->to;
        query.line = die_line(&function);
        descend(info, code.unit, function, address);
        reverse(info->positions.items, info->positions.count);
    }
    if (!code.unit->lines.is_read)
        line_table_read(&code.unit->lines, &code.unit->die);
    const struct line_row *row = line_table_find(&code.unit->lines, query);
    if (info->positions.count && row) {
        info->positions.items[0].file = full_path(info, code.unit, row->file);
        info->positions.items[0].line = row->line;
    }
}

Dwarf *debug_info_dwarf(struct debug_info *info, uint64_t *bias) {
    if (!info)
        return NULL;
    if (!info->index.by_address.built)
        open_dwarf(info);
    *bias = info->source.bias;
    return info->lacks_shared ? NULL : info->own.dwarf;
}

static struct dwarf_index *search(const struct symbol_table *table, uint64_t address,
                                  bool wants_all) {
    struct debug_info *info = table->debug_info;
    if (!info->index.by_address.built)
        open_dwarf(info);
    dwarf_index_find(&info->index, table, address, info->source.bias, wants_all);
    return &info->index;
}

static const char *name_of(const struct dwarf_code *code) {
    Dwarf_Die die = code->function ? code->function->die : (Dwarf_Die){0};
    return code->function ? die_name(&die) : NULL;
}

/* An assembler writes an entry for each alias too. */
static void add_compiled(struct sharers *functions, const struct dwarf_index *index) {
    VECTOR_EACH (code, &index->found) {
        const char *name = name_of(code);
        if (name && dwarf_srclang(&code->unit->die) != DW_LANG_Mips_Assembler)
            sharers_add(functions, name);
    }
}

/* Returns whether DWARF added any to those of the symbols. */
static bool gather_sharers(struct sharers *all, const struct symbol_table *table,
                           const struct function_range *function, const struct sharers *in_dwarf) {
    const struct sharers *known = table_sharers(table, function);
    size_t known_count = known ? known->symbols.count : 1;
    for (size_t i = 0; i < known_count; i++)
        sharers_add(all, known ? known->symbols.items[i] : function->name);
    VECTOR_EACH (name, &in_dwarf->symbols) {
        if (known ? !sharers_find(known, *name) : !symbol_is_of(function->name, *name))
            sharers_add(all, *name);
    }
    return all->symbols.count > known_count;
}

void debug_info_find_sharers(struct symbol_table *table, const struct function_range *function) {
    if (!table->may_hide_folded || !table->debug_info || function->is_checked)
        return;
    struct function_range *range = &table->ranges.items[function - table->ranges.items];
    struct sharers in_dwarf = {0};
    struct sharers all = {.start = range->start};
    const struct dwarf_index *index = search(table, range->from, true);
    if (index->found.count > 1)
        add_compiled(&in_dwarf, index);
    if (in_dwarf.symbols.count > 1 && gather_sharers(&all, table, range, &in_dwarf)) {
        const char *name = table_add_sharers(table, &all);
        range->is_shared |= name != NULL;
        range->name = name ? name : range->name;
    } else {
        sharers_free(&all);
    }
    sharers_free(&in_dwarf);
    range->is_checked = !memory_has_failed();
}

struct source_positions debug_info_find_as(const struct symbol_table *table, uint64_t address,
                                           const char *symbol, struct warnings *warnings) {
    struct debug_info *info = table->debug_info;
    if (!info)
        return (struct source_positions){0};
    const struct dwarf_index *index = search(table, address, symbol);
    warn_of_trouble(info, warnings);
    info->positions.count = 0;
    arena_free(&info->paths);
    VECTOR_EACH (code, &index->found) {
        if (symbol && !symbol_is_of(symbol, name_of(code)))
            continue;
        if (code->unit->lacks_entries)
            warn(warnings,
                 "%s: inlined calls are lacking, since its .dwo files are not where the compiler "
                 ""
                 "left them, or are of another build",
                 table->path);
        find_positions(info, *code, address - info->source.bias);
        break;
    }
    return (struct source_positions){info->positions.items, info->positions.count};
}

struct source_positions debug_info_find(const struct symbol_table *table, uint64_t address,
                                        struct warnings *warnings) {
    const struct function_range *function =
        pool_count(&table->sharers) ? table_find(table, address) : NULL;
    return function && function->is_shared ? (struct source_positions){0}
                                           : debug_info_find_as(table, address, NULL, warnings);
}

const char *debug_info_callee(const struct symbol_table *table, uint64_t address) {
    struct known_callee {
        uint64_t address;
        const char *name;
        bool is_known;
    } *known = table->debug_info
                   ? POOL_ENTRY(&table->debug_info->callees, struct known_callee, address)
                   : NULL;
    if (!known || known->is_known)
        return known ? known->name : NULL;
    const struct dwarf_index *index = search(table, address, false);
    if (index->found.count && index->found.items->function) {
        Dwarf_Die caller = index->found.items->function->die;
        known->name = die_callee(&caller, address + 1 - table->debug_info->source.bias);
    }
    known->is_known = !memory_has_failed();
    return known->name;
}

void debug_info_free(struct debug_info *info) {
    if (!info)
        return;
    dwarf_index_free(&info->index);
    VECTOR_FREE(&info->positions);
    pool_free(&info->callees);
    arena_free(&info->paths);
    dwarf_file_close(&info->own);
    dwarf_file_close(&info->shared);
    elf_file_close(info->shared_elf);
    elf_file_close(info->source.file);
    free(info);
}
