#include "record/native/runtimes.h"

#include "model/tables.h"
#include "testing/support.h"

/* The kernel's frames are words, innermost first. */
static size_t skipped_of(const char *functions) {
    struct tables tables = {0};
    const struct frame *frames[8];
    size_t count = 0;
    for (struct span rest = span_of(functions); rest.size;) {
        struct frame frame = {.function = tables_string(&tables, span_take_word(&rest))};
        frames[count++] = tables_frame(&tables, &frame);
    }
    size_t skipped = frames_of_rescheduling(frames, count);
    tables_free(&tables);
    return skipped;
}

TEST(a_preempted_thread_is_in_the_code_that_was_interrupted) {
    assert_int_equal(skipped_of("__schedule schedule irqentry_exit asm_sysvec_reschedule_ipi"), 4);
    assert_int_equal(skipped_of("irqentry_exit asm_sysvec_reschedule_ipi"), 2);
    assert_int_equal(skipped_of("__schedule __cond_resched read_zero vfs_read"), 2);
}

TEST(work_in_the_kernel_keeps_its_frames) {
    assert_int_equal(skipped_of("handle_softirqs asm_sysvec_apic_timer_interrupt"), 0);
    assert_int_equal(skipped_of("irqentry_exit asm_exc_page_fault"), 0);
    assert_int_equal(skipped_of(""), 0);
}

RUN_TESTS(cmocka_unit_test(a_preempted_thread_is_in_the_code_that_was_interrupted),
          cmocka_unit_test(work_in_the_kernel_keeps_its_frames))
