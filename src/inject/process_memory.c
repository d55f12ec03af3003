#include "inject/process_memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/demangle.h"
#include "io/lines.h"
#include "live/process.h"

enum { DEEPEST_REMOTE_STACK = 8 * MIB, MOST_PAGES_TRIED = 100000 };

/* "55d0c000-55d0d000 rw-p 00001000 fe:01 1234   /usr/bin/true". What is shared has a file. */
static bool parse_region(struct span line, struct memory_region *region, bool *is_writable) {
    if (!span_take_hex(&line, &region->from) || !span_take(&line, "-") ||
        !span_take_hex(&line, &region->to))
        return false;
    struct span rights = span_take_word(&line);
    for (int skipped = 0; skipped < 3; skipped++)
        span_take_word(&line);
    *is_writable =
        span_starts(rights, "rw") && (span_ends(rights, "p") || span_starts(line, "/dev/zero"));
    struct span name = line.size ? span_base_name(line) : span_of("anonymous");
    snprintf(region->label, LABEL_BYTES, span_starts(line, "[") ? "%.*s" : "[%.*s]",
             SPAN_FORMAT(name));
    return true;
}

/* Only "smaps" tells what is in use, and it takes the kernel longer than "maps". */
static void list_mappings(pid_t tid, const char *file, region_list *regions) {
    tracemill_error ignored;
    struct lines lines = {.input = input_open(thread_path(tid, file).text, &ignored)};
    bool is_writable = false;
    for (struct span line; lines.input && lines_next(&lines, &line);) {
        struct memory_region region = {0};
        uint64_t kib = 0;
        if (parse_region(line, &region, &is_writable) && is_writable)
            VECTOR_PUSH(regions, region);
        else if (is_writable && regions->count && span_take(&line, "Rss:") &&
                 span_to_decimal(span_take_word(&line), &kib))
            VECTOR_LAST(regions)->bytes_in_use = kib * KIB;
    }
    input_close(lines.input);
    lines_free(&lines);
}

static void list_remote_memory(struct debuggee *debuggee, region_list *regions) {
    debuggee->ops->list_sections(debuggee, regions);
    uint64_t sp = debuggee_get(debuggee, "sp");
    uint64_t depth = debuggee->remote_stack_start - sp;
    bool is_listed = false;
    VECTOR_EACH (region, regions)
        is_listed |= sp >= region->from && sp < region->to;
    if (!is_listed && depth < DEEPEST_REMOTE_STACK)
        VECTOR_PUSH(regions, (struct memory_region){sp, sp + depth, depth, "[stack]"});
}

struct interval first_data_of(struct debuggee *debuggee) {
    region_list regions = {0};
    pid_t tid = debuggee->ops->tid(debuggee);
    if (tid)
        list_mappings(tid, "maps", &regions);
    else
        debuggee->ops->list_sections(debuggee, &regions);
    struct interval data = {0};
    if (regions.count)
        data = (struct interval){regions.items->from, regions.items->to};
    VECTOR_FREE(&regions);
    return data;
}

uint64_t stack_start_of(struct debuggee *debuggee) {
    pid_t tid = debuggee->ops->tid(debuggee);
    return tid ? thread_stat(tid, STAT_STACK_START) : debuggee->remote_stack_start;
}

/* A library's variable counts only if the program has none of that name. */
static void list_variables(struct debuggee *debuggee, region_list *regions) {
    const module_list *modules = debuggee->ops->modules(debuggee);
    for (size_t i = 0; i < modules->count && !regions->count; i++) {
        const struct loaded_module *module = &modules->items[i];
        for (const struct variable *each = NULL;
             module->table &&
             (each = variable_named(&module->table->variables, debuggee->plan->variable, each));) {
            uint64_t from = each->address + module->bias;
            if (each->size)
                VECTOR_PUSH(regions,
                            (struct memory_region){from, from + each->size, each->size, ""});
        }
    }
}

static struct word word_at(struct debuggee *debuggee, const struct memory_region *region,
                           uint64_t offset) {
    uint64_t address = region->from + offset - offset % debuggee->word_bytes;
    struct word word = {address, (size_t)MIN(debuggee->word_bytes, region->to - address), ""};
    memcpy(word.label, region->label, LABEL_BYTES);
    return word;
}

static void name_word(struct debuggee *debuggee, struct word *word) {
    struct buffer name = {0};
    const module_list *modules = debuggee->ops->modules(debuggee);
    VECTOR_EACH (module, modules) {
        const struct variable *variable =
            module->table ? variable_at(&module->table->variables, word->address - module->bias)
                          : NULL;
        if (variable && variable->size && !name.size)
            demangle(&name, span_of(variable->name));
    }
    if (name.size)
        snprintf(word->label, LABEL_BYTES, "%s", buffer_text(&name));
    buffer_free(&name);
}

/* A page that was never touched is in no memory chip, and a thread's stack is mostly such pages. */
static uint64_t draw_present_offset(pid_t tid, const struct memory_region *region,
                                    struct random_stream *random) {
    enum { PRESENT_BIT = 63 };
    int pages = open(thread_path(tid, "pagemap").text, O_RDONLY | O_CLOEXEC);
    uint64_t offset = 0;
    uint64_t entry = 0;
    for (int tries = 0; tries < MOST_PAGES_TRIED && !(entry >> PRESENT_BIT); tries++) {
        offset = random_below(random, region->to - region->from);
        uint64_t page = (region->from + offset) / (uint64_t)getpagesize();
        if (pread(pages, &entry, sizeof entry, (off_t)(page * sizeof entry)) != sizeof entry)
            break;
    }
    close(pages);
    return offset;
}

bool word_draw(struct debuggee *debuggee, struct random_stream *random, struct word *word) {
    region_list regions = {0};
    pid_t tid = debuggee->ops->tid(debuggee);
    if (debuggee->plan->variable)
        list_variables(debuggee, &regions);
    else if (tid)
        list_mappings(tid, "smaps", &regions);
    else
        list_remote_memory(debuggee, &regions);
    uint64_t total = 0;
    VECTOR_EACH (region, &regions)
        total += region->bytes_in_use;
    uint64_t offset = random_below(random, total);
    const struct memory_region *region = regions.items;
    for (; total && offset >= region->bytes_in_use; region++)
        offset -= region->bytes_in_use;
    if (total && region->bytes_in_use < region->to - region->from)
        offset = draw_present_offset(tid, region, random);
    if (total) {
        *word = word_at(debuggee, region, offset);
        name_word(debuggee, word);
    }
    VECTOR_FREE(&regions);
    return total;
}

bool run_has_variable(struct debuggee *debuggee, uint64_t spent_ns) {
    enum { LOOKS = 100 };
    region_list regions = {0};
    do
        list_variables(debuggee, &regions);
    while (!regions.count &&
           debuggee->ops->run_for(debuggee, MAX(spent_ns / LOOKS, debuggee->ops->finest_ns)));
    bool is_met = regions.count;
    VECTOR_FREE(&regions);
    return is_met;
}

bool fail_for_variable(tracemill_error *error, const char *variable) {
    return fail(error, TRACEMILL_USAGE,
                "no global or static variable %s was found in the program or its libraries; check "
                "its name and size with nm -S",
                variable);
}

bool word_of_bit(struct debuggee *debuggee, uint64_t bit, struct word *word) {
    const char *variable = debuggee->plan->variable;
    region_list regions = {0};
    list_variables(debuggee, &regions);
    if (!regions.count)
        fail_for_variable(debuggee->error, variable);
    else if (regions.count > 1)
        error_set(debuggee->error, TRACEMILL_USAGE,
                  "%zu variables are named %s, and an exact fault needs one", regions.count,
                  variable);
    else if (bit / CHAR_BIT >= regions.items->bytes_in_use)
        error_set(debuggee->error, TRACEMILL_USAGE, "%s has only the bits 0 to %" PRIu64, variable,
                  regions.items->bytes_in_use * CHAR_BIT - 1);
    else
        *word = word_at(debuggee, regions.items, bit / CHAR_BIT);
    VECTOR_FREE(&regions);
    name_word(debuggee, word);
    return word->size;
}

static struct register_value in_other_order(const struct debuggee *debuggee,
                                            struct register_value value) {
    struct register_value result = value;
    for (size_t i = 0; debuggee->is_big_endian && i < value.size; i++)
        result.bytes[i] = value.bytes[value.size - 1 - i];
    return result;
}

struct register_value word_read(struct debuggee *debuggee, const struct word *word) {
    struct register_value value = {0};
    if (debuggee->ops->read_memory(debuggee, word->address, value.bytes, word->size) == word->size)
        value.size = word->size;
    return in_other_order(debuggee, value);
}

void word_write(struct debuggee *debuggee, const struct word *word,
                const struct register_value *value) {
    struct register_value stored = in_other_order(debuggee, *value);
    debuggee->ops->write_memory(debuggee, word->address,
                                (struct span){(const char *)stored.bytes, stored.size});
}
