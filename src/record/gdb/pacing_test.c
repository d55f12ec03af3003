#include "record/gdb/pacing.h"

#include "base/units.h"
#include "testing/support.h"

struct trial {
    struct pacing pacing;
    uint64_t period_ns, elapsed_ns;
};

static struct trial start(void) {
    return (struct trial){.pacing.shortest_ns = 10 * NS_PER_MS, .period_ns = 10 * NS_PER_MS};
}

/* Returns the period after that many samples, in milliseconds. */
static uint64_t pause_for(struct trial *trial, uint64_t pause_ms, unsigned samples) {
    while (samples--) {
        pacing_add(&trial->pacing, pause_ms * NS_PER_MS);
        trial->elapsed_ns += trial->period_ns;
        trial->period_ns = pacing_period(&trial->pacing, trial->period_ns, trial->elapsed_ns);
    }
    return trial->period_ns / NS_PER_MS;
}

TEST(a_slowed_rate_recovers_as_far_as_the_pauses_allow) {
    struct trial trial = start();
    assert_int_equal(pause_for(&trial, 100, 2), 640);
    assert_int_equal(pause_for(&trial, 5, 2), 40);
    assert_int_equal(pause_for(&trial, 1, 2), 10);
    assert_int_equal(pause_for(&trial, 0, 9), 10);
}

TEST(one_odd_pause_changes_nothing) {
    struct trial trial = start();
    pause_for(&trial, 1, 9);
    assert_int_equal(pause_for(&trial, 500, 1), 10);
    assert_int_equal(pause_for(&trial, 100, 3), 640);
    assert_int_equal(pause_for(&trial, 1, 1), 640);
}

TEST(steady_pauses_keep_one_period_and_take_under_a_fifth) {
    for (uint64_t pause_ms = 1; pause_ms < 300; pause_ms++) {
        struct trial trial = start();
        uint64_t period_ms = pause_for(&trial, pause_ms, 2);
        assert_true(5 * pause_ms <= period_ms);
        for (int i = 0; i < 9; i++)
            assert_int_equal(pause_for(&trial, pause_ms, 1), period_ms);
    }
}

RUN_TESTS(cmocka_unit_test(a_slowed_rate_recovers_as_far_as_the_pauses_allow),
          cmocka_unit_test(one_odd_pause_changes_nothing),
          cmocka_unit_test(steady_pauses_keep_one_period_and_take_under_a_fifth))
