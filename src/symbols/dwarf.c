/* Source lines and inlined calls. */
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <unistd.h>

#include "symbols/debug_file.h"
#include "symbols/dwarf_index.h"
#include "symbols/elf.h"

enum trouble { NO_TROUBLE, UNREADABLE_COMPRESSION, NO_SHARED_FILE };

struct debug_info {
    Dwfl *session;
    Dwfl_Module *module;
    const struct symbol_file *file;
    Dwarf_Addr bias;
    Dwarf *shared; /* what dwz moved out of several files, or NULL */
    int shared_fd;
    struct build_id shared_id;
    enum trouble trouble;
    struct dwarf_index index;
    VECTOR(struct source_position) positions;
    struct arena paths;
};

struct debug_info *debug_info_new(Dwfl *session, Dwfl_Module *module,
                                  const struct symbol_file *file) {
    struct debug_info *info = memory_new(1, sizeof *info);
    if (info)
        *info = (struct debug_info){
            .session = session, .module = module, .file = file, .shared_fd = -1};
    return info;
}

static const char *dwarf_path(const struct debug_info *info) {
    const char *debug_file = NULL;
    dwfl_module_info(info->module, NULL, NULL, NULL, NULL, NULL, NULL, &debug_file);
    return debug_file ? debug_file : info->file->path;
}

/* libdw would take any file at the right path, and so read names from another build. */
static bool open_shared(struct debug_info *info, Dwarf *dwarf) {
    struct debug_link link = {.from = dwarf_path(info)};
    const void *bytes = NULL;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &link.name, &bytes);
    if (size <= 0 || info->shared_fd >= 0)
        return size <= 0 || info->shared;
    struct buffer path = {0};
    info->shared_id = link.id = build_id_of_bytes(bytes, size);
    info->shared_fd = debug_file_open(&link, info->file->finder, &path);
    buffer_free(&path);
    info->shared = info->shared_fd >= 0 ? dwarf_begin(info->shared_fd, DWARF_C_READ) : NULL;
    if (info->shared)
        dwarf_setalt(dwarf, info->shared);
    return info->shared;
}

static void open_dwarf(struct debug_info *info, const struct function_range *at_zero) {
    Dwarf *dwarf = dwfl_module_getdwarf(info->module, &info->bias);
    info->trouble = dwarf && !open_shared(info, dwarf) ? NO_SHARED_FILE : NO_TROUBLE;
    dwarf_index_build(&info->index, info->trouble ? NULL : dwarf, at_zero);
    if (!info->index.units.count && debug_file_is_unreadable(dwarf_path(info)))
        info->trouble = UNREADABLE_COMPRESSION;
}

static void warn_of_trouble(const struct debug_info *info, struct warnings *warnings) {
    if (info->trouble == UNREADABLE_COMPRESSION)
        warn(warnings,
             "%s: its debug sections are compressed with zstd, which this libelf cannot read, so "
             "lines and inlined calls are lacking; objcopy can decompress them",
             dwarf_path(info));
    else if (info->trouble == NO_SHARED_FILE && info->shared_fd >= 0)
        warn(warnings,
             "%s: lines and inlined calls are lacking, since libdw cannot read its shared debug "
             "file",
             dwarf_path(info));
    else if (info->trouble == NO_SHARED_FILE)
        warn(warnings,
             "%s: lines and inlined calls need the shared debug file with the build ID %s, which "
             "a debug package keeps under .dwz; give the folder that has it",
             dwarf_path(info), info->shared_id.text);
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

static const char *full_path(struct debug_info *info, struct dwarf_unit *unit, const char *file) {
    Dwarf_Attribute attribute;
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
    Dwarf_Files *files = NULL;
    if (caller && !dwarf_getsrcfiles(&unit->die, &files, NULL)) {
        size_t file = (size_t)number_attribute(call, DW_AT_call_file);
        caller->file = full_path(info, unit, dwarf_filesrc(files, file, NULL, NULL));
        caller->line = (uint32_t)number_attribute(call, DW_AT_call_line);
    }
    const char *name = die_name(call);
    VECTOR_PUSH(&info->positions, (struct source_position){.function = name ? name : ""});
}

/* Returns the innermost function, inlined or not. */
static Dwarf_Die descend(struct debug_info *info, struct dwarf_unit *unit, Dwarf_Die scope,
                         uint64_t address) {
    Dwarf_Die function = scope;
    while (!dwarf_child(&scope, &scope)) {
        while (dwarf_haspc(&scope, address) != 1)
            if (dwarf_siblingof(&scope, &scope))
                return function;
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) {
            enter_inlined(info, unit, &scope);
            function = scope;
        }
    }
    return function;
}

/* The line where a function starts, if it is in that file, and otherwise 0. */
static int start_in(Dwarf_Die *function, const char *file) {
    int line = 0;
    return span_is(span_of(dwarf_decl_file(function)), file) && !dwarf_decl_line(function, &line)
               ? line
               : 0;
}

static bool is_row_of(struct dwarf_unit *unit, Dwarf_Die *function, Dwarf_Line *row) {
    const char *file = dwarf_linesrc(row, NULL, NULL);
    int line = 0;
    bool ends = false;
    int start = file ? start_in(function, file) : 0;
    if (!start || dwarf_lineno(row, &line) || line < start || dwarf_lineendsequence(row, &ends) ||
        ends)
        return false;
    VECTOR_EACH (rival, &unit->discarded) {
        if (start_in(rival, file) > start && start_in(rival, file) <= line)
            return false;
    }
    return true;
}

/* libdw sorts all rows by address, so here only their lines tell whose they are. */
static Dwarf_Line *row_among_discarded(struct dwarf_unit *unit, Dwarf_Die *function,
                                       struct interval code) {
    Dwarf_Lines *rows = NULL;
    size_t count = 0;
    Dwarf_Line *found = NULL;
    for (size_t i = dwarf_getsrclines(&unit->die, &rows, &count) ? count : 0; i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        Dwarf_Addr address = 0;
        if (dwarf_lineaddr(row, &address) || address >= code.to)
            break;
        if (address >= code.from && is_row_of(unit, function, row))
            found = row;
    }
    return found;
}

static void reverse(struct source_position *items, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        struct source_position outer = items[i];
        items[i] = items[count - 1 - i];
        items[count - 1 - i] = outer;
    }
}

static void find_positions(struct debug_info *info, struct dwarf_unit *unit,
                           const struct die_range *function, uint64_t address) {
    VECTOR_PUSH(&info->positions, (struct source_position){0});
    Dwarf_Die innermost = function ? descend(info, unit, function->die, address) : unit->die;
    reverse(info->positions.items, info->positions.count);
    Dwarf_Line *row =
        function && function->from <= unit->discarded_end && unit->discarded.count
            ? row_among_discarded(unit, &innermost, (struct interval){function->from, address + 1})
            : dwarf_getsrc_die(&unit->die, address);
    int line = 0;
    if (info->positions.count && row && !dwarf_lineno(row, &line)) {
        info->positions.items[0].file = full_path(info, unit, dwarf_linesrc(row, NULL, NULL));
        info->positions.items[0].line = (uint32_t)line;
    }
}

struct source_positions debug_info_find(const struct symbol_table *table, uint64_t address,
                                        struct warnings *warnings) {
    struct debug_info *info = table->debug_info;
    if (!info)
        return (struct source_positions){0};
    const struct function_range *at_zero = table->code_start ? NULL : table_find(table, 0);
    if (!info->index.by_address.built)
        open_dwarf(info, at_zero);
    warn_of_trouble(info, warnings);
    info->positions.count = 0;
    arena_free(&info->paths);
    const struct die_range *function = NULL;
    struct dwarf_unit *unit =
        dwarf_index_find(&info->index, address - info->bias, at_zero, &function);
    if (unit && unit->lacks_entries)
        warn(warnings,
             "%s: inlined calls are lacking, since its .dwo files are not where the compiler left "
             "them, or are of another build",
             table->path);
    if (unit)
        find_positions(info, unit, function, address - info->bias);
    return (struct source_positions){info->positions.items, info->positions.count};
}

void debug_info_free(struct debug_info *info) {
    if (!info)
        return;
    dwarf_index_free(&info->index);
    VECTOR_FREE(&info->positions);
    arena_free(&info->paths);
    dwfl_end(info->session);
    dwarf_end(info->shared);
    if (info->shared_fd >= 0)
        close(info->shared_fd);
    free(info);
}
