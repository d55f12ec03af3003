#include "symbols/table.h"

#include "testing/support.h"

/* Functions of all sizes, with gaps, and a few far below and far above the rest. */
static struct symbol_table synthetic_table(size_t count) {
    struct symbol_table table = {0};
    uint64_t seed = count;
    uint64_t at = 1;
    for (size_t i = 0; i < count; i++) {
        at += i == 2 || i + 2 == count ? UINT64_C(1) << 62 : random_below(&seed, 2);
        uint64_t size = 1 + random_below(&seed, UINT64_C(1) << random_below(&seed, 14));
        VECTOR_PUSH(&table.ranges, (struct function_range){at, at + size, at, .name = "f"});
        at += size;
    }
    table_index(&table);
    return table;
}

TEST(each_range_is_found_up_to_its_bounds_and_no_further) {
    for (size_t count = 0; count < 20000; count += 1 + count / 2) {
        struct symbol_table table = synthetic_table(count);
        const struct function_range *before = NULL;
        VECTOR_EACH (range, &table.ranges) {
            assert_ptr_equal(table_find(&table, range->from), range);
            assert_ptr_equal(table_find(&table, range->to - 1), range);
            assert_ptr_equal(table_find(&table, range->from - 1),
                             before && before->to == range->from ? before : NULL);
            before = range;
        }
        assert_null(table_find(&table, before ? before->to : 0));
        assert_null(table_find(&table, UINT64_MAX));
        table_free(&table);
    }
}

RUN_TESTS(cmocka_unit_test(each_range_is_found_up_to_its_bounds_and_no_further))
