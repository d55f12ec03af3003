#include "model/address_space.h"

#include "testing/support.h"

static struct tables mappings;

static void add(struct address_space *space, const char *path, uint64_t address, uint64_t size,
                uint64_t from, uint64_t to) {
    struct mapping mapping = {address, size, 0,
                              tables_module(&mappings, span_of(path), span_of("")),
                              MAPPING_HAS_ADDRESS | MAPPING_HAS_SIZE};
    struct segment *segment = address_space_segment(space, tables_mapping(&mappings, mapping));
    segment_load(segment, from);
    segment_unload(segment, to);
}

static const char *owner(const struct address_space *space, uint64_t address, uint64_t time_ns) {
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

RUN_TESTS(cmocka_unit_test(an_address_follows_time),
          cmocka_unit_test(overlapping_segments_name_nothing))
