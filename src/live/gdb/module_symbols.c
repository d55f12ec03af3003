#include "live/gdb/module_symbols.h"

#include "symbols/debug_file.h"
#include "unwind/frame_rules.h"

struct module_file {
    const char *path;
    struct symbol_file symbols;
    struct elf_file elf;
    bool is_read;
};

static struct module_file *read_file(struct module_symbols *symbols, const char *name) {
    const char *path = pool_add_text(&symbols->paths, span_of(name));
    struct module_file *file = POOL_ENTRY(&symbols->by_path, struct module_file, path);
    tracemill_error ignored = {0}; /* many files are stripped of every name */
    if (!path || !file || file->is_read)
        return path ? file : NULL;
    file->elf = elf_file_open(path);
    if (file->elf.elf)
        symbol_file_load(&file->symbols, path, &ignored);
    file->is_read = true;
    return file;
}

/* Of a remote program, GDB tells only where .text is. Firmware also runs code outside that. */
static bool place_module(const struct module_file *file, const struct mapped_code *code,
                         struct loaded_module *module) {
    struct symbol_table *table = file->symbols.tables.count ? file->symbols.tables.items : NULL;
    *module = (struct loaded_module){file->path, table, .file_start = code->address - code->offset,
                                     .code = {code->address, code->address + code->size}};
    if (code->offset != UNKNOWN)
        return elf_mapping_bias(file->elf.elf, code->address, code->size, code->offset,
                                &module->bias);
    if (!table || !table->ranges.count || table->text_start == UNKNOWN)
        return false;
    module->file_start = module->bias = code->address - table->text_start;
    module->code = (struct interval){table->code_start + module->bias,
                                     VECTOR_LAST(&table->ranges)->to + module->bias};
    return true;
}

void module_symbols_list(struct module_symbols *symbols, struct target *target,
                         module_list *modules) {
    modules->count = 0;
    target_describe(target);
    VECTOR_EACH (known, &target->modules.known) {
        const struct module_file *file = read_file(symbols, known->code.path);
        struct loaded_module module;
        bool is_same_build = file && file->elf.elf &&
                             (!known->build_id.text[0] ||
                              !strcmp(build_id_of_elf(file->elf.elf).text, known->build_id.text));
        if (is_same_build && place_module(file, &known->code, &module))
            VECTOR_PUSH(modules, module);
    }
}

void module_symbols_free(struct module_symbols *symbols) {
    for (size_t id = 1; id <= pool_count(&symbols->by_path); id++) {
        struct module_file *file = pool_at(&symbols->by_path, id);
        symbol_file_free(&file->symbols);
        if (file->is_read)
            elf_file_close(file->elf);
    }
    pool_free(&symbols->by_path);
    pool_free(&symbols->paths);
}

bool target_find_place(struct target *target, const char *text, uint64_t *address) {
    struct place place = place_of_text(text);
    struct module_symbols symbols = {0};
    struct place_cache cache = {0};
    module_list modules = {0};
    address_list addresses = {0};
    module_symbols_list(&symbols, target, &modules);
    place_find(&place, &modules, &cache, &addresses);
    *address = addresses.count ? addresses.items[0] : 0;
    bool is_loaded = false;
    VECTOR_EACH (module, &modules)
        is_loaded |= addresses.count && module_has(module, *address);
    VECTOR_FREE(&addresses);
    VECTOR_FREE(&modules);
    place_cache_free(&cache);
    module_symbols_free(&symbols);
    return is_loaded;
}
