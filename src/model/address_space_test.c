#include "model/address_space.h"

#include "testing/support.h"

static struct tables mappings;

static void add(struct address_space *space, const char *path, uint64_t address, uint64_t size,
                uint64_t from, uint64_t to) {
    struct mapping mapping = {address, size, 0,
                              tables_module(&mappings, span_of(path), span_of("")),
                              MAPPING_HAS_ADDRESS | MAPPING_HAS_SIZE};
    struct segment *segment = address_space_segment(space, tables_mapping(&mappings, mapping));
    address_space_load(space, segment, from);
    address_space_unload(space, segment, to);
}

static const char *owner(struct address_space *space, uint64_t address, uint64_t time_ns) {
    const struct segment *segment = address_space_find(space, address, time_ns, NULL, &ALL_TIME);
    return segment ? segment_name(segment) : "none";
}

TEST(an_address_follows_time) {
    struct address_space space = {0};
    add(&space, "first", 100, 50, 10, 20);
    add(&space, "second", 100, 80, 30, 40);
    add(&space, "first", 100, 50, 50, UNKNOWN);
    assert_string_equal(owner(&space, 120, 5), "first"); /* reported late */
    assert_string_equal(owner(&space, 120, 19), "first");
    assert_string_equal(owner(&space, 120, 20), "none");
    assert_string_equal(owner(&space, 120, 30), "second");
    assert_string_equal(owner(&space, 120, 60), "first");
    assert_string_equal(owner(&space, 170, 60), "second"); /* the only one that ever held it */
    assert_string_equal(owner(&space, 180, 35), "none");

    struct interval valid = ALL_TIME;
    address_space_find(&space, 120, 35, NULL, &valid);
    assert_true(valid.from == 30 && valid.to == 40);
    address_space_free(&space);
}

TEST(overlapping_segments_name_nothing) {
    struct address_space space = {0};
    add(&space, "wide", 0, 1000, UNKNOWN, UNKNOWN);
    add(&space, "inner", 100, 10, UNKNOWN, UNKNOWN);
    assert_string_equal(owner(&space, 105, 1), "none");
    assert_string_equal(owner(&space, 500, 1), "wide");
    assert_string_equal(segment_name(address_space_find(&space, 105, 1, "inner", &ALL_TIME)),
                        "inner");
    address_space_free(&space);
}

enum { ADDRESSES = 300, TIMES = 200 };

static const struct segment *sole_holder_by_search(const struct address_space *space,
                                                   uint64_t address, uint64_t time_ns) {
    const struct segment *found = NULL;
    size_t count = 0;
    for (size_t id = 1; id <= pool_count(&space->segments); id++) {
        const struct segment *segment = pool_at(&space->segments, id);
        VECTOR_EACH (life, &segment->lifetimes) {
            bool holds = address >= segment->from && address < segment->to &&
                         time_ns >= life->from && time_ns < life->to;
            found = holds ? segment : found;
            count += holds;
        }
    }
    return count == 1 ? found : NULL;
}

TEST(the_indexes_agree_with_a_search_of_all_segments) {
    struct address_space space = {.is_exact = true};
    uint64_t seed = 1;
    for (size_t round = 0; round < 400; round++) {
        uint64_t start = random_below(&seed, ADDRESSES);
        uint64_t size = random_below(&seed, round % 8 ? 8 : 100);
        uint64_t from = random_below(&seed, TIMES);
        add(&space, "any", start, size, from, round % 7 ? from + random_below(&seed, 30) : UNKNOWN);
        for (uint64_t address = 0; round % 10 == 0 && address < ADDRESSES; address++) {
            uint64_t time_ns = random_below(&seed, TIMES);
            struct interval valid = ALL_TIME;
            const struct segment *found =
                address_space_find(&space, address, time_ns, NULL, &valid);
            assert_ptr_equal(found, sole_holder_by_search(&space, address, time_ns));
            assert_ptr_equal(found, sole_holder_by_search(&space, address, valid.from));
            assert_ptr_equal(found, sole_holder_by_search(&space, address, valid.to - 1));
            assert_ptr_equal(address_space_sole_holder(&space, address),
                             sole_holder_by_search(&space, address, UNKNOWN - 1));
        }
    }
    address_space_free(&space);
}

RUN_TESTS(cmocka_unit_test(the_indexes_agree_with_a_search_of_all_segments),
          cmocka_unit_test(an_address_follows_time),
          cmocka_unit_test(overlapping_segments_name_nothing))
