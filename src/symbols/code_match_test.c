#include "symbols/code_match.h"

#include "testing/support.h"

enum { CODE_SIZE = 4096, BASE = 0x50001000 };

struct image {
    char bytes[CODE_SIZE];
};

static struct image random_image(uint64_t seed) {
    struct image image;
    for (size_t i = 0; i < CODE_SIZE; i++)
        image.bytes[i] = (char)random_below(&seed, 256);
    return image;
}

static struct code_site site_in(const struct image *memory, uint32_t offset) {
    struct code_site site = {.pc = BASE + offset};
    memcpy(site.code, memory->bytes + offset, CODE_BYTES);
    return site;
}

static void sample(struct code_matcher *matcher, const struct image *memory, uint32_t from,
                   uint32_t to, uint32_t step) {
    for (; from < to; from += step) {
        struct code_site site = site_in(memory, from);
        matcher_add_site(matcher, &site);
    }
}

static void offer(struct code_matcher *matcher, const struct image *file, size_t module) {
    matcher_offer(matcher, (struct span){file->bytes, CODE_SIZE}, file, module);
}

static const void *owner(const struct code_matcher *matcher, const struct image *memory,
                         uint32_t offset) {
    struct code_site site = site_in(memory, offset);
    const struct code_placement *placement = matcher_find(matcher, &site);
    return placement && placement->base == BASE ? placement->owner : NULL;
}

TEST(relocated_words_do_not_hide_a_file) {
    struct image file = random_image(1);
    struct image memory = file;
    for (size_t at = 0; at < CODE_SIZE; at += 20)
        memset(memory.bytes + at, 0x77, 4);
    struct code_matcher matcher = {0};
    sample(&matcher, &memory, 2, 3000, 94);
    offer(&matcher, &file, 1);
    matcher_decide(&matcher);
    for (uint32_t offset = 2; offset < 3000; offset += 94)
        assert_ptr_equal(owner(&matcher, &memory, offset), &file);
    matcher_free(&matcher);
}

TEST(shared_library_code_does_not_place_another_file) {
    struct image memory = random_image(1);
    struct image stranger = random_image(2);
    memcpy(stranger.bytes, memory.bytes, 400);
    struct code_matcher matcher = {0};
    sample(&matcher, &memory, 0, 2000, 50);
    offer(&matcher, &stranger, 1);
    matcher_decide(&matcher);
    assert_null(owner(&matcher, &memory, 100));
    matcher_free(&matcher);
}

TEST(one_tight_loop_is_not_enough) {
    struct image file = random_image(1);
    struct code_matcher matcher = {0};
    sample(&matcher, &file, 100, 106, 2);
    offer(&matcher, &file, 1);
    matcher_decide(&matcher);
    assert_null(owner(&matcher, &file, 100));
    matcher_free(&matcher);
}

TEST(twins_under_two_names_are_ambiguous) {
    struct image file = random_image(1);
    struct image twin = file;
    struct code_matcher matcher = {0};
    sample(&matcher, &file, 0, 2000, 50);
    offer(&matcher, &file, 1);
    offer(&matcher, &twin, 2);
    matcher_decide(&matcher);
    assert_null(owner(&matcher, &file, 100));
    matcher_free(&matcher);
}

TEST(two_files_may_take_turns_at_one_address) {
    struct image first = random_image(1);
    struct image second = random_image(2);
    struct code_matcher matcher = {0};
    sample(&matcher, &first, 0, 2000, 50);
    sample(&matcher, &second, 0, 1000, 50);
    offer(&matcher, &first, 1);
    offer(&matcher, &second, 2);
    matcher_decide(&matcher);
    assert_ptr_equal(owner(&matcher, &first, 100), &first);
    assert_ptr_equal(owner(&matcher, &second, 100), &second);
    matcher_free(&matcher);
}

RUN_TESTS(cmocka_unit_test(relocated_words_do_not_hide_a_file),
          cmocka_unit_test(shared_library_code_does_not_place_another_file),
          cmocka_unit_test(one_tight_loop_is_not_enough),
          cmocka_unit_test(twins_under_two_names_are_ambiguous),
          cmocka_unit_test(two_files_may_take_turns_at_one_address))
