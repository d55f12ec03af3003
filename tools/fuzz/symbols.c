/* Every parser of symbol files, and the reading of E32 executables. */
#include "io/spool.h"
#include "symbols/code_match.h"
#include "symbols/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_ranges(const struct symbol_table *table) {
    uint64_t reached = 0;
    VECTOR_EACH (range, &table->ranges) {
        if (range->from < reached || range->from >= range->to || range->start > range->from ||
            (range->name && table_find(table, range->to - 1) != range))
            abort();
        reached = range->to;
    }
}

static void match_against_itself(struct span code) {
    struct code_matcher matcher = {0};
    struct code_site site = {0};
    for (; site.pc + CODE_BYTES <= code.size; site.pc += 14) {
        memcpy(site.code, code.data + site.pc, CODE_BYTES);
        matcher_add_site(&matcher, &site);
    }
    matcher_offer(&matcher, code, NULL, 0);
    matcher_decide(&matcher);
    matcher_find(&matcher, &site);
    matcher_free(&matcher);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct spool spool = {0};
    spool_add(&spool, data, size);
    struct input *input = spool_input(&spool, "fuzz.map");
    struct symbol_file file = {0};
    tracemill_error error;
    symbol_file_read(&file, input, &error);
    VECTOR_EACH (table, &file.tables)
        check_ranges(table);
    symbol_file_free(&file);
    input_close(input);
    spool_free(&spool);

    struct span code = e32_code((struct span){(const char *)data, size});
    if (code.size)
        match_against_itself(code);
    return 0;
}
