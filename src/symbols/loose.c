#include "symbols/loose.h"

#include "base/demangle.h"
#include "symbols/choice.h"

/* On whether a table may name addresses in a module. */
struct verdict {
    struct verdict_key {
        const struct symbol_table *table;
        const struct module *module;
    } key;
    bool is_known, may_name;
};

void loose_add(struct loose_tables *loose, struct placed_table placed) {
    const struct symbol_table *table = placed.table;
    struct mapping extent = {.address = table->code_start + placed.bias,
                             .size = table->code_end - table->code_start,
                             .offset = loose->count};
    if (placed.only_stored_moves || extent.size > UNKNOWN - extent.address) { /* in two parts */
        extent.address = 0;
        extent.size = UNKNOWN;
    }
    VECTOR_PUSH(loose, (struct loose_table){placed, extent});
}

/* From the last, since a space gives the latest of those at one address first. */
static void index_extents(struct loose_tables *loose) {
    while (loose->indexed < loose->count) {
        const struct loose_table *table = &loose->items[loose->count - ++loose->indexed];
        struct segment *segment = address_space_segment(&loose->extents, &table->extent);
        if (segment)
            address_space_load(&loose->extents, segment, 0);
    }
}

static bool may_name(struct loose_tables *loose, struct symbol_library *library,
                     struct verdict_key key) {
    if (!key.module || !key.module->build_id)
        return true;
    struct verdict *verdict = POOL_ENTRY(&loose->verdicts, struct verdict, key);
    if (verdict && !verdict->is_known)
        *verdict = (struct verdict){key, true, table_may_name(library, key.table, key.module)};
    return verdict && verdict->may_name;
}

/* One file may have a name mangled, and another spell its parameters its own way. */
static bool are_one_name(const char *a, const char *b) {
    if (!strcmp(a, b))
        return true;
    struct buffer names[2] = {{0}};
    struct span heads[2];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        demangle(&names[i], span_of(i ? b : a));
        heads[i] = buffer_span(&names[i]);
        span_split(heads[i], "(", &heads[i], NULL);
    }
    bool are_equal = span_equal(heads[0], heads[1]);
    buffer_free(&names[0]);
    buffer_free(&names[1]);
    return are_equal;
}

static bool have_one_name(struct location a, struct location b) {
    return are_one_name(a.function->name, b.function->name);
}

static uint64_t offset_of(struct location location) {
    return location.link_address - location.function->start;
}

/* Two files of one program may each prefer another alias of a function, but seldom do. */
static bool are_of_one_program(struct location a, struct location b) {
    enum { PROBES = 16 };
    uint64_t shift = b.link_address - a.link_address;
    size_t count = a.table->ranges.count;
    int balance = 0;
    for (size_t i = 0; i < count; i += count / PROBES + 1) {
        const struct function_range *function = &a.table->ranges.items[i];
        a.function = function->name ? function : NULL;
        b.function = table_find(b.table, function->from + shift);
        if (a.function && b.function && b.function->start == function->start + shift)
            balance += have_one_name(a, b) ? 1 : -1;
    }
    return balance > 0;
}

static bool agree(struct location a, struct location b) {
    return offset_of(a) == offset_of(b) && (have_one_name(a, b) || are_of_one_program(a, b));
}

/* One that has lines is the best, and then the first that was named. */
static uint64_t rank_of(const struct loose_tables *loose, size_t place) {
    return place + (loose->items[place].placed.table->is_elf ? 0 : loose->count);
}

struct location loose_find(struct loose_tables *loose, struct symbol_library *library,
                           uint64_t address, const struct module *module) {
    struct location found = {0};
    size_t found_place = 0;
    index_extents(loose);
    for (const struct segment *segment = NULL;
         (segment = address_space_holder(&loose->extents, address, segment));) {
        size_t place = (size_t)segment->mapping->offset;
        struct location location = fit_locate(loose->items[place].placed, address);
        if (!location.function ||
            !may_name(loose, library, (struct verdict_key){location.table, module}))
            continue;
        if (found.function && !agree(found, location)) {
            warn(library->warnings,
                 "%s and %s have different functions at the same addresses, which stay unnamed; "
                 "say where the code of each was",
                 (found_place < place ? found : location).table->path,
                 (found_place < place ? location : found).table->path);
            return (struct location){0};
        }
        if (!found.function || rank_of(loose, place) < rank_of(loose, found_place)) {
            found = location;
            found_place = place;
        }
    }
    return found;
}

struct variable_location loose_find_variable(const struct loose_tables *loose, uint64_t address) {
    struct variable_location found = {0};
    VECTOR_EACH (each, loose) {
        struct variable_location other = fit_locate_variable(each->placed, address);
        if (found.variable && other.variable &&
            (found.offset != other.offset ||
             !are_one_name(found.variable->name, other.variable->name)))
            return (struct variable_location){0};
        found = found.variable ? found : other;
    }
    return found;
}

void loose_free(struct loose_tables *loose) {
    address_space_free(&loose->extents);
    VECTOR_FREE(loose);
    pool_free(&loose->verdicts);
}
