/* What processes and the kernel have mapped. */
#include <stdio.h>
#include <sys/mman.h>

#include "readers/perf_data/decoder.h"
#include "symbols/debug_file.h"

enum { MISC_HAS_BUILD_ID = 1 << 14, BUILD_ID_ROOM = 20, MOST_READ_AHEAD = 64 };

struct build {
    const char *path;
    const char *id;
    bool is_ambiguous;
};

void perf_decoder_add_build(struct perf_decoder *decoder, struct span path, struct span build_id) {
    const char *key = pool_add_text(&decoder->texts, path);
    const char *id = pool_add_text(
        &decoder->texts, span_of(build_id_of_bytes(build_id.data, (ssize_t)build_id.size).text));
    struct build *build = key ? POOL_ENTRY(&decoder->builds, struct build, key) : NULL;
    if (!build)
        return;
    build->is_ambiguous |= build->id && build->id != id; /* as between containers */
    build->id = id;
}

/* As a rule perf lists just the files that have samples, in the order that they were mapped. */
void perf_decoder_read_ahead(struct perf_decoder *decoder) {
    struct loaded_code *code = &decoder->code;
    for (size_t id = 1; id <= MIN(pool_count(&decoder->builds), MOST_READ_AHEAD); id++) {
        const struct build *build = pool_at(&decoder->builds, id);
        if (build->path[0] == '/' && !build->is_ambiguous)
            module_files_expect(&code->files,
                                tables_module(&code->processes.mappings, pool_span(build->path),
                                              pool_span(build->id)));
    }
    module_files_read_ahead(&code->files);
}

static struct span listed_build(const struct perf_decoder *decoder, struct span path) {
    const char *key = pool_find(&decoder->texts, path.data, path.size);
    const struct build *build = pool_find(&decoder->builds, (const void *)&key, sizeof key);
    return pool_span(build && !build->is_ambiguous ? build->id : NULL);
}

/* The part that only MMAP2 has. Returns whether the mapping may be run. */
static bool read_identity(struct fields *body, unsigned misc, struct code_load *load,
                          struct build_id *id) {
    if (misc & MISC_HAS_BUILD_ID) {
        size_t size = cursor_byte(&body->cursor);
        cursor_bytes(&body->cursor, 3);
        struct span bytes = span_first(cursor_bytes(&body->cursor, BUILD_ID_ROOM), size);
        *id = build_id_of_bytes(bytes.data, (ssize_t)bytes.size);
    } else {
        fields_u64(body); /* the device, whose number may change at each boot */
        load->inode = fields_u64(body);
        load->generation = fields_u64(body);
    }
    uint32_t protection = fields_u32(body);
    fields_u32(body);
    return protection & PROT_EXEC || !protection; /* older releases of perf leave it 0 */
}

static bool is_anonymous(struct span path) {
    static const char *const starts[] = {"//anon", "/dev/zero", "/anon_hugepage",
                                         "/SYSV",  "/memfd:",   "[heap]",
                                         "[stack", "[anon",     NULL};
    return span_starts_any(path, starts);
}

/*
 * The image's name ends in a symbol, and its offset is that symbol's address, or 0 if that was kept
 * secret. Older releases of perf have it start at 0.
 */
static void add_kernel_image(struct perf_decoder *decoder, struct code_load load,
                             struct span anchor) {
    struct kernel_symbols *kernel = &decoder->code.kernel;
    uint64_t anchor_address = load.mapping.offset;
    if (!load.mapping.address) {
        load.mapping.size -= MIN(load.mapping.size, anchor_address);
        load.mapping.address = anchor_address;
    }
    const struct recorded_code *code =
        load.mapping.address ? loaded_code_add(&decoder->code, decoder->batch, load) : NULL;
    if (!code || kernel->image)
        return;
    kernel->image = code->mapping;
    kernel->anchor_address = anchor_address;
    snprintf(kernel->anchor, sizeof kernel->anchor, "%.*s", SPAN_FORMAT(anchor));
}

bool perf_take_mapping(struct perf_decoder *decoder, const struct perf_record *record,
                       uint64_t time_ns) {
    struct tables *tables = decoder->batch->tables;
    struct fields body = record->body;
    struct code_load load = {.pid = fields_id(&body), .time_ns = time_ns};
    struct build_id id = {{0}};
    fields_id(&body);
    load.mapping.address = fields_u64(&body);
    load.mapping.size = fields_u64(&body);
    load.mapping.offset = fields_u64(&body);
    load.mapping.flags = MAPPING_HAS_ADDRESS | MAPPING_HAS_SIZE;
    bool is_code =
        record->type == PERF_RECORD_MMAP || read_identity(&body, record->misc, &load, &id);
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    bool is_kernels = mode == PERF_RECORD_MISC_KERNEL || load.pid == UNKNOWN;
    if (body.cursor.failed || mode >= PERF_RECORD_MISC_GUEST_KERNEL ||
        (!is_kernels && (!is_code || record->misc & PERF_RECORD_MISC_MMAP_DATA)))
        return !body.cursor.failed;
    struct span path = fields_text(&body);
    struct span anchor = path;
    bool is_image = is_kernels && span_take(&anchor, KERNEL_MODULE);
    path = is_image ? span_of(KERNEL_MODULE) : path;
    struct span build_id = id.text[0] ? span_of(id.text) : listed_build(decoder, path);
    span_take_suffix(&path, " (deleted)");
    load.pid = is_kernels ? UNKNOWN : load.pid;
    load.kind = is_kernels                             ? CODE_OF_KERNEL
                : is_anonymous(path) && !build_id.size ? CODE_OF_JIT
                                                       : CODE_OF_FILE;
    load.mapping.flags |= load.kind == CODE_OF_FILE ? MAPPING_HAS_OFFSET : 0;
    load.mapping.module = load.kind == CODE_OF_JIT ? jit_module(tables, load.pid)
                                                   : tables_module(tables, path, build_id);
    if (is_image)
        add_kernel_image(decoder, load, anchor);
    else if (load.mapping.address || !is_kernels)
        loaded_code_add(&decoder->code, decoder->batch, load);
    return true;
}

bool perf_take_kernel_symbol(struct perf_decoder *decoder, const struct perf_record *record,
                             uint64_t time_ns) {
    enum { IS_REMOVED = 1 };
    struct fields body = record->body;
    struct code_load load = {.pid = UNKNOWN, .time_ns = time_ns, .kind = CODE_OF_ONE_FUNCTION};
    load.mapping.address = fields_u64(&body);
    load.mapping.size = fields_u32(&body);
    load.mapping.flags = MAPPING_HAS_ADDRESS | MAPPING_HAS_SIZE;
    fields_u16(&body);
    if (fields_u16(&body) & IS_REMOVED || body.cursor.failed)
        return !body.cursor.failed;
    load.mapping.module = tables_module(decoder->batch->tables, fields_text(&body), span_of(""));
    loaded_code_add(&decoder->code, decoder->batch, load);
    return true;
}
