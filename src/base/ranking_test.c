#include "base/ranking.h"

#include "testing/support.h"

struct keyed {
    uint64_t key, rest;
};

static int compare_keyed(const void *left, const void *right) {
    const struct keyed *a = left;
    const struct keyed *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->rest, b->rest);
}

TEST(sorting_by_key_gives_the_order_of_qsort) {
    for (size_t count = 1; count < 100000; count = 2 * count + 1) {
        uint64_t seed = count;
        bool keys_are_in_order = count % 3 == 0;
        VECTOR(struct keyed) ours = {0}, theirs = {0};
        for (size_t i = 0; i < count; i++) {
            uint64_t key = random_below(&seed, count) << random_below(&seed, 3) * 23;
            struct keyed item = {keys_are_in_order ? i / 3 : key, random_below(&seed, 1000)};
            VECTOR_PUSH(&ours, item);
            VECTOR_PUSH(&theirs, item);
        }
        VECTOR_SORT_BY_KEY(&ours, compare_keyed);
        VECTOR_SORT(&theirs, compare_keyed);
        assert_memory_equal(ours.items, theirs.items, count * sizeof *ours.items);
        VECTOR_FREE(&ours);
        VECTOR_FREE(&theirs);
    }
}

RUN_TESTS(cmocka_unit_test(sorting_by_key_gives_the_order_of_qsort))
