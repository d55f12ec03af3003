#include "base/text_sort.h"

#include "testing/support.h"

/* Few letters and long shared starts, so that ties reach past many words. */
static void add_texts(struct pool *pool, uint64_t seed, size_t count) {
    struct buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        text.size = 0;
        for (size_t shared = 7 * random_below(&seed, 5); shared; shared--)
            buffer_add_byte(&text, 'm');
        for (size_t own = random_below(&seed, 12); own; own--)
            buffer_add_byte(&text, (uint8_t) "\x01;m\xff"[random_below(&seed, 4)]);
        pool_add_text(pool, buffer_span(&text));
    }
    buffer_free(&text);
}

TEST(texts_come_in_the_order_of_strcmp) {
    for (size_t count = 0; count < 100000; count = 3 * count + 1) {
        struct pool pool = {0};
        add_texts(&pool, count, count);
        struct sorted_text *texts = memory_new(pool_count(&pool), sizeof *texts);
        for (size_t i = 0; i < pool_count(&pool); i++)
            texts[i].text = pool_at(&pool, i + 1);
        text_sort(texts, pool_count(&pool));
        for (size_t i = 1; i < pool_count(&pool); i++)
            assert_true(strcmp(texts[i - 1].text, texts[i].text) < 0);
        free(texts);
        pool_free(&pool);
    }
}

RUN_TESTS(cmocka_unit_test(texts_come_in_the_order_of_strcmp))
