#include "readers/modules/loaded_code.h"

void loaded_code_change(struct loaded_code *loaded, struct batch *batch, struct detail change,
                        uint64_t pid, uint64_t time_ns) {
    change.thread = tables_thread(batch->tables, &(struct thread){.pid = pid, .tid = UNKNOWN});
    processes_announce(&loaded->processes, batch, &change, time_ns);
}

static struct recorded_code *announce(struct loaded_code *loaded, struct batch *batch,
                                      struct code_load load) {
    struct detail change = {.type = TRACEMILL_LOAD,
                            .mapping = tables_mapping(batch->tables, load.mapping)};
    loaded_code_change(loaded, batch, change, load.pid, load.time_ns);
    const struct mapping *own = tables_import_mapping(&loaded->processes.mappings, change.mapping);
    struct recorded_code **code =
        own ? MEMO(&loaded->by_mapping, struct recorded_code *, own) : NULL;
    if (!code)
        return NULL;
    /* A program that is not moved has the same mapping after it is built anew. */
    if (*code && (*code)->inode == load.inode && (*code)->generation == load.generation)
        return *code;
    if ((*code = arena_alloc(&loaded->arena, sizeof **code)))
        **code = (struct recorded_code){
            .mapping = own, .kind = load.kind, .inode = load.inode, .generation = load.generation};
    return *code;
}

static void announce_part(struct loaded_code *loaded, struct batch *batch, struct code_load load,
                          const struct recorded_code *whole, struct interval part) {
    const struct mapping *old = whole->mapping;
    load.mapping =
        (struct mapping){part.from, part.to - part.from, old->offset + (part.from - old->address),
                         tables_import_module(batch->tables, old->module), old->flags};
    load.kind = whole->kind;
    load.inode = whole->inode;
    load.generation = whole->generation;
    announce(loaded, batch, load);
}

struct recorded_code *loaded_code_add(struct loaded_code *loaded, struct batch *batch,
                                      struct code_load load) {
    uint64_t from = load.mapping.address;
    uint64_t to = saturating_add(from, load.mapping.size);
    if (!load.mapping.module || from == to)
        return NULL;
    load.mapping.size = to - from;
    struct recorded_code *first = loaded_code_find(loaded, load.pid, from);
    struct recorded_code *last = loaded_code_find(loaded, load.pid, to - 1);
    /* A compiler may change the protection of its pages all the time. */
    if (load.kind == CODE_OF_JIT && first && first == last && first->kind == CODE_OF_JIT &&
        !strcmp(first->mapping->module->path, load.mapping.module->path))
        return first;
    struct recorded_code *added = announce(loaded, batch, load);
    if (first && first->mapping->address < from)
        announce_part(loaded, batch, load, first, (struct interval){first->mapping->address, from});
    uint64_t last_end = last ? last->mapping->address + last->mapping->size : 0;
    if (last_end > to)
        announce_part(loaded, batch, load, last, (struct interval){to, last_end});
    return added;
}

struct recorded_code *loaded_code_find(struct loaded_code *loaded, uint64_t pid, uint64_t address) {
    size_t last = COUNT_OF(loaded->recent) - 1;
    struct recent_code *recent = &loaded->recent[pid == UNKNOWN ? last : pid % last];
    if (recent->pid != pid || recent->changes != loaded->processes.changes)
        *recent = (struct recent_code){pid, loaded->processes.changes,
                                       .space = processes_space(&loaded->processes, pid)};
    for (size_t i = 0; i < COUNT_OF(recent->found); i++)
        if (address - recent->found[i].address < recent->found[i].size)
            return recent->found[i].code;
    const struct segment *segment =
        recent->space ? address_space_holder(recent->space, address, NULL) : NULL;
    if (!segment)
        return NULL;
    const struct mapping *own = segment->mapping;
    struct recorded_code **known = MEMO(&loaded->by_mapping, struct recorded_code *, own);
    struct recorded_code *code = known ? *known : NULL;
    if (code)
        recent->found[recent->count++ % COUNT_OF(recent->found)] =
            (struct found_code){own->address, own->size, code};
    return code;
}

static struct module_file *file_of(struct loaded_code *loaded, struct recorded_code *code) {
    const struct mapping *mapping = code->mapping;
    if (code->has_sought_file || code->kind != CODE_OF_FILE)
        return code->file;
    code->has_sought_file = true;
    struct module_file *file = module_file_find(
        &loaded->files, (struct file_identity){mapping->module, code->inode, code->generation});
    if (file && file->elf &&
        elf_mapping_bias(file->elf, mapping->address, mapping->size, mapping->offset,
                         &code->unwind.bias))
        code->file = file;
    else if (mapping->module->path[0] == '/')
        pool_add_text(&loaded->lacking, pool_span(mapping->module->name));
    return code->file;
}

const struct unwind_code *loaded_code_find_rules(struct loaded_code *loaded, uint64_t pid,
                                                 uint64_t address) {
    struct recorded_code *code = loaded_code_find(loaded, pid, address);
    struct module_file *file = code && !code->unwind.rules ? file_of(loaded, code) : NULL;
    if (file && !file->rules.elf)
        frame_rules_open(&file->rules, file->elf);
    if (file)
        code->unwind.rules = &file->rules;
    return code ? &code->unwind : NULL;
}

static struct placed_table file_symbols(struct loaded_code *loaded, struct recorded_code *code) {
    struct symbol_library *library = loaded->files.library;
    struct module_file *file = file_of(loaded, code);
    if (library)
        library_enter(library, loaded->files.warnings);
    struct placed_table placed = {file ? module_file_symbols(file) : NULL, code->unwind.bias,
                                  false};
    if (library)
        library_leave(library);
    return placed;
}

struct placed_table recorded_code_symbols(struct loaded_code *loaded, struct recorded_code *code) {
    const struct module *module = code->mapping->module;
    if (code->has_sought_symbols)
        return code->symbols;
    code->has_sought_symbols = true;
    if (code->kind == CODE_OF_FILE)
        code->symbols = file_symbols(loaded, code);
    else if (code->kind == CODE_OF_JIT)
        code->symbols.table = jit_symbols(&loaded->jit_maps, module, &loaded->files);
    else if (code->kind == CODE_OF_KERNEL)
        code->symbols = kernel_symbols_for(&loaded->kernel, code->mapping);
    if (code->kind == CODE_OF_KERNEL && !code->symbols.table)
        pool_add_text(&loaded->lacking, pool_span(module->name));
    return code->symbols;
}

void loaded_code_warn(const struct loaded_code *loaded, const char *input) {
    enum { MOST_LISTED = 4 };
    size_t count = loaded->files.library ? 0 : pool_count(&loaded->lacking);
    struct buffer names = {0};
    for (size_t id = 1; id <= MIN(count, MOST_LISTED); id++)
        buffer_printf(&names, "%s%s", id > 1 ? ", " : "",
                      (const char *)pool_at(&loaded->lacking, id));
    if (count > MOST_LISTED)
        buffer_printf(&names, " and %zu more", count - MOST_LISTED);
    if (count)
        warn(loaded->files.warnings,
             "%s: no names in %s, since nothing on this machine is known to be what ran; give the "
             "files with --symbols",
             input, buffer_text(&names));
    buffer_free(&names);
}

void loaded_code_free(struct loaded_code *loaded) {
    module_files_free(&loaded->files);
    kernel_symbols_free(&loaded->kernel);
    jit_maps_free(&loaded->jit_maps);
    processes_free(&loaded->processes);
    memo_free(&loaded->by_mapping);
    arena_free(&loaded->arena);
    pool_free(&loaded->lacking);
    cache_free(&loaded->names);
    cache_free(&loaded->frames);
}
