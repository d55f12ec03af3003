#include "symbols/fit.h"

enum {
    PAGE_BYTES = 4 * KIB,
    LARGEST_PAGE_BYTES = 64 * KIB,
    SIZE_SLACK = 256,
    USUAL_LINK_BASE = 4 * MIB, /* of x86-64 and AArch64 programs that are not moved */
};

static struct placed_table placed_with(struct symbol_library *library, struct symbol_table *table,
                                       uint64_t bias) {
    if (table->hides_statics)
        warn(library->warnings,
             "%s: built without -ffunction-sections, so static functions do not show and "
             "their time goes to the function before them; give the ELF file if you have it",
             table->path);
    return (struct placed_table){.table = table, .bias = bias};
}

struct placed_table fit_at(struct symbol_library *library, struct symbol_table *table,
                           struct placement placement) {
    uint64_t start = placement.of == PLACE_IMAGE ? table->stored.from : table->code_start;
    struct placed_table placed = placed_with(
        library, table, placement.of == PLACE_AS_LINKED ? 0 : placement.address - start);
    placed.only_stored_moves = placement.of == PLACE_IMAGE;
    return placed;
}

static uint64_t link_address_of(struct placed_table placed, uint64_t address) {
    struct interval stored = placed.table->stored;
    uint64_t moved = address - placed.bias;
    if (!placed.only_stored_moves || (moved >= stored.from && moved < stored.to))
        return moved;
    return address >= stored.from && address < stored.to ? UNKNOWN : address;
}

struct location fit_locate(struct placed_table placed, uint64_t address) {
    struct location location = {.table = placed.table};
    if (placed.table) {
        location.link_address = link_address_of(placed, address);
        location.function = table_find(placed.table, location.link_address);
    }
    return location;
}

struct variable_location fit_locate_variable(struct placed_table placed, uint64_t address) {
    uint64_t link_address = link_address_of(placed, address);
    const struct variable *variable = variable_at(&placed.table->variables, link_address);
    /* Only a loader that maps an ELF image is known to move the variables along with the code. */
    bool is_placed =
        !placed.bias || placed.only_stored_moves ||
        (link_address >= placed.table->stored.from && link_address < placed.table->stored.to) ||
        placed.table->is_position_independent;
    return variable && is_placed ? (struct variable_location){placed.table, variable,
                                                              link_address - variable->address}
                                 : (struct variable_location){0};
}

/* The link address that offsets in a module count from. */
static uint64_t image_base(const struct symbol_table *table) {
    if (table->image_start != UNKNOWN)
        return table->image_start / PAGE_BYTES * PAGE_BYTES;
    /* A map does not list the headers, but its first section follows them. */
    return table->stored.from < USUAL_LINK_BASE
               ? 0
               : table->stored.from / LARGEST_PAGE_BYTES * LARGEST_PAGE_BYTES;
}

static bool pages_agree(uint64_t link_address, uint64_t address) {
    return link_address != UNKNOWN && (address - link_address) % PAGE_BYTES == 0;
}

static const char *path_of(const struct mapping *mapping) {
    return mapping->module ? mapping->module->path : "";
}

/* Symbian names its modules with a drive or backslashes, and reports where their code starts. */
static bool is_symbian(const struct mapping *mapping) {
    const char *path = path_of(mapping);
    return strchr(path, '\\') || (path[0] && path[1] == ':');
}

/* A debug file has lost its offsets, but a segment's offset and address agree modulo its alignment.
 */
static uint64_t anchor_in_segments(const struct symbol_table *table,
                                   const struct mapping *mapping) {
    VECTOR_EACH (code, &table->code_segments) {
        if (table->has_true_offsets && mapping->offset < code->offset + code->size &&
            mapping->offset + MAX(mapping->size, PAGE_BYTES) > code->offset)
            return code->address - code->offset + mapping->offset;
        uint64_t before = (code->address - mapping->offset) % MAX(code->alignment, PAGE_BYTES);
        if (!table->has_true_offsets && before < LARGEST_PAGE_BYTES &&
            mapping->size - before - code->size < LARGEST_PAGE_BYTES)
            return code->address - before;
    }
    return UNKNOWN;
}

/* Of a mapping that says which part of its file it holds. */
static uint64_t anchor_by_offset(const struct symbol_table *table, const struct mapping *mapping) {
    bool is_elf = table->image_start != UNKNOWN;
    if (is_elf)
        return mapping->flags & MAPPING_IS_IMAGE ? image_base(table)
                                                 : anchor_in_segments(table, mapping);
    if (table->code_start - mapping->address < MAX(mapping->size, USUAL_LINK_BASE))
        return mapping->address; /* it was not moved */
    /* GNU ld makes addresses equal to offsets. With lld they are higher, by pages. */
    bool is_as_in_file =
        mapping->flags & MAPPING_IS_IMAGE || (table->code_start >= mapping->offset &&
                                              table->code_end - mapping->offset <= mapping->size);
    return is_as_in_file ? mapping->offset : table->code_start / PAGE_BYTES * PAGE_BYTES;
}

/* Where the offsets are lost, code that starts on a page shows GNU ld, which keeps them in step. */
uint64_t fit_offset(const struct symbol_table *table, const struct mapping *mapping,
                    uint64_t offset) {
    if (mapping->flags & (MAPPING_HAS_ADDRESS | MAPPING_IS_IMAGE) ||
        !(mapping->flags & MAPPING_HAS_OFFSET))
        return image_base(table) + offset;
    struct mapping part = mapping->size ? *mapping : (struct mapping){.offset = offset};
    if (!mapping->size && !table->has_true_offsets)
        return table->code_start % PAGE_BYTES ? UNKNOWN : image_base(table) + offset;
    uint64_t start = anchor_by_offset(table, &part);
    return start == UNKNOWN ? UNKNOWN : start + offset - part.offset;
}

/* GDB reports where .text is, and GDB 18 the whole image. A loader moves by pages. */
static bool is_whole_image(const struct symbol_table *table, const struct mapping *mapping) {
    uint64_t start = table->image_start == UNKNOWN ? 0 : table->image_start;
    if (mapping->flags & MAPPING_HAS_OFFSET)
        return mapping->flags & MAPPING_IS_IMAGE;
    return path_of(mapping)[0] == '/' && pages_agree(start, mapping->address) &&
           start < table->code_start && mapping->size >= table->code_end - start;
}

/* The link address that a mapping's start stands for, or UNKNOWN. */
static uint64_t anchor(const struct symbol_table *table, const struct mapping *mapping) {
    if (table->is_of_jit)
        return mapping->address;
    if (mapping->flags & MAPPING_HAS_OFFSET)
        return anchor_by_offset(table, mapping);
    if (is_symbian(mapping))
        return table->code_start;
    if (is_whole_image(table, mapping))
        return table->image_start == UNKNOWN ? 0 : table->image_start;
    if (pages_agree(table->text_start, mapping->address))
        return table->text_start;
    if (table->text_start == UNKNOWN && path_of(mapping)[0] == '/') {
        VECTOR_EACH (range, &table->ranges) { /* nm does not say where .text starts */
            if (pages_agree(range->start, mapping->address))
                return range->start;
        }
    }
    /* A Linux loader cannot have put this file's code there. */
    bool is_impossible = path_of(mapping)[0] == '/' && table->text_start != UNKNOWN &&
                         !pages_agree(table->code_start, mapping->address);
    return is_impossible ? UNKNOWN : table->code_start;
}

bool fit_is_plausible(const struct symbol_table *table, const struct mapping *mapping) {
    uint64_t start = anchor(table, mapping);
    uint64_t slack = is_symbian(mapping) ? 0 : PAGE_BYTES; /* .fini, and the rest of a page */
    uint64_t end = is_whole_image(table, mapping) ? table->whole_end : table->image_end;
    if (start == UNKNOWN || !mapping->size || table->is_of_jit)
        return start != UNKNOWN;
    return table->code_end - start <= saturating_add(mapping->size, slack) &&
           mapping->size / 2 <= saturating_add(end - start, MAX(slack, SIZE_SLACK));
}

bool fit_is_too_large(const struct symbol_table *table, const struct mapping *mapping) {
    return is_symbian(mapping) && mapping->size && !(mapping->flags & MAPPING_HAS_OFFSET) &&
           table->code_end - table->code_start > mapping->size;
}

struct placed_table fit_mapping(struct symbol_library *library, struct symbol_table *table,
                                const struct mapping *mapping) {
    uint64_t start = anchor(table, mapping);
    const char *name = mapping->module->name;
    bool is_same_build = table->build_id && mapping->module->build_id;
    if (start == UNKNOWN) {
        warn(library->warnings,
             is_same_build ? "%s is not used, since it does not say where the mapped part of %s "
                             "lies; give the program or the library itself too"
                           : "%s is not used, since its code cannot lie where that of %s did; it "
                             "must be of another build",
             table->path, name);
        return (struct placed_table){0};
    }
    if (!is_same_build && !fit_is_plausible(table, mapping))
        warn(library->warnings,
             "%s does not fit the size of %s: it has %s of code and the module has %s; if it is "
             "from another build, its names are wrong",
             table->path, name, say_count(table->code_end - start, "byte").text,
             say_number(mapping->size).text);
    return placed_with(library, table, mapping->address - start);
}
