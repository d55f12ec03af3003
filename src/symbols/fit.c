#include "symbols/fit.h"

enum { PAGE_BYTES = 4 * KIB, SIZE_SLACK = 256 };

bool same_folder(const char *a, const char *b) {
    struct span first = span_of(a);
    struct span second = span_of(b);
    first.size -= span_base_name(first).size;
    second.size -= span_base_name(second).size;
    return span_equal(first, second);
}

struct placed_table fit_at(struct symbol_library *library, const struct symbol_table *table,
                           uint64_t address) {
    if (table->hides_statics)
        library_warn(
            library,
            "%s: built without -ffunction-sections, so static functions do not show and "
            "their time goes to the function before them; give the ELF file if you have it",
            table->path);
    return (struct placed_table){table, address == UNKNOWN ? 0 : address - table->code_start};
}

static bool pages_agree(uint64_t link_address, uint64_t address) {
    return link_address != UNKNOWN && (address - link_address) % PAGE_BYTES == 0;
}

/* Symbian names its modules with a drive or backslashes, and reports where their code starts. */
static bool is_symbian(const struct segment *segment) {
    return strchr(segment->path, '\\') || (segment->path[0] && segment->path[1] == ':');
}

/*
 * The link address that a segment's start stands for. GDB reports the start of .text, or in later
 * versions of the whole image. Either way a Unix loader moves code by whole pages.
 */
static uint64_t anchor(const struct symbol_table *table, const struct segment *segment) {
    uint64_t address = segment->key.address;
    if (is_symbian(segment))
        return table->code_start;
    uint64_t image_start = table->image_start == UNKNOWN ? 0 : table->image_start;
    if (segment->path[0] == '/' && pages_agree(image_start, address) &&
        image_start < table->code_start && segment->key.size >= table->code_end - image_start)
        return image_start;
    if (pages_agree(table->text_start, address))
        return table->text_start;
    if (table->text_start == UNKNOWN && segment->path[0] == '/') {
        VECTOR_EACH (range, &table->ranges) { /* nm does not say where .text starts */
            if (pages_agree(range->start, address))
                return range->start;
        }
    }
    return table->code_start;
}

static bool fits(const struct symbol_table *table, const struct segment *segment) {
    uint64_t start = anchor(table, segment);
    uint64_t size = segment->key.size;
    bool unix_text = !is_symbian(segment); /* .fini and the like lie beyond what GDB reports */
    return table->code_end - start <= saturating_add(size, unix_text ? PAGE_BYTES : 0) &&
           size / 2 <= saturating_add(table->image_end - start, SIZE_SLACK);
}

static unsigned rank(const struct candidate *candidate, const struct segment *segment) {
    bool is_debug_build = strcasestr(candidate->path, "udeb");
    return 4U * candidate->direct + 2U * fits(candidate->table, segment) + !is_debug_build;
}

static bool is_better(const struct candidate *a, const struct candidate *b,
                      const struct segment *segment) {
    if (rank(a, segment) != rank(b, segment))
        return rank(a, segment) > rank(b, segment);
    /* A program and its own map: the ELF file has lines too, unless it is stripped. */
    size_t a_count = a->table->ranges.count * (a->table->debug_info ? 2 : 1);
    size_t b_count = b->table->ranges.count * (b->table->debug_info ? 2 : 1);
    return same_folder(a->path, b->path) && a_count > b_count;
}

struct placed_table fit_segment(struct symbol_library *library, const struct segment *segment) {
    struct candidate *first = library_candidates(library, segment->module);
    const struct candidate *best = NULL;
    for (struct candidate *candidate = first; candidate; candidate = candidate->next) {
        library_table(library, candidate);
        if (candidate->table && (!best || is_better(candidate, best, segment)))
            best = candidate;
    }
    if (!best)
        return (struct placed_table){0};
    for (const struct candidate *rival = first; rival; rival = rival->next)
        if (rival->table && rival->direct == best->direct && !same_folder(rival->path, best->path))
            library_warn(
                library,
                "two files claim %.*s: using %s, not %s; name one with --symbols to choose",
                SPAN_FORMAT(segment->module), best->path, rival->path);
    uint64_t start = anchor(best->table, segment);
    if (!fits(best->table, segment))
        library_warn(
            library,
            "%s does not fit the size of %.*s: it has %s of code and the module has %s; if it "
            "is from another build, its names are wrong",
            best->path, SPAN_FORMAT(segment->module),
            say_count(best->table->code_end - start, "byte").text,
            say_number(segment->key.size).text);
    return fit_at(library, best->table, segment->key.address - (start - best->table->code_start));
}
