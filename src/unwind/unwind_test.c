/* The processes here are synthetic: a few words of stack, and code that has no rules. */
#include "unwind/unwind.h"

#include <elf.h>
#include <endian.h>
#include <inttypes.h>

#include "testing/support.h"
#include "unwind/arm.h"

enum { CODE = 0x1000, TRAMPOLINE = 0x2000, STACK = 0x3000, MEMORY_BYTES = 0x4000, DEEP = 100 };

static const struct architecture *const with_records[] = {&architecture_x86_64,
                                                          &architecture_aarch64};

static struct {
    struct unwind_source source;
    struct registers registers;
    char memory[MEMORY_BYTES];
} process;

static bool read_memory(void *context, uint64_t address, void *into, size_t size) {
    (void)context;
    return address >= CODE && address <= MEMORY_BYTES - size &&
           memcpy(into, process.memory + address, size);
}

static const struct unwind_code *find_code(void *context, uint64_t address, bool is_certain) {
    static const struct unwind_code without_rules;
    (void)context;
    (void)is_certain;
    return address >= CODE && address < TRAMPOLINE ? &without_rules : NULL;
}

static void start(const struct architecture *architecture) {
    memset(&process, 0, sizeof process);
    process.source = (struct unwind_source){architecture, NULL, read_memory, read_memory,
                                            .find_code = find_code};
    process.registers = registers_in_system_call(architecture, CODE + 0x100, STACK, NULL);
}

static void put(uint64_t address, uint64_t value, size_t size) {
    value = htole64(value);
    memcpy(process.memory + address, &value, size);
}

static void put_record(uint64_t address, uint64_t next_record, uint64_t return_address) {
    put(address, next_record, 8);
    put(address + 8, return_address, 8);
}

static void start_with_two_records(const struct architecture *architecture) {
    start(architecture);
    registers_set(&process.registers, architecture->fp, STACK + 0x20);
    put_record(STACK + 0x20, STACK + 0x60, CODE + 0x200);
    put_record(STACK + 0x60, 0, CODE + 0x300);
}

/* A signal's frame is marked with "!". */
static void check(size_t deepest, const char *expected, enum stack_end end) {
    unwound_stack stack = {0};
    struct buffer seen = {0};
    struct unwinding unwinding = unwind(&process.source, &process.registers, deepest, &stack);
    VECTOR_EACH (frame, &stack)
        buffer_printf(&seen, "%s%" PRIx64 "%s", seen.size ? " " : "", frame->address,
                      frame->kind == UNWOUND_SIGNAL_FRAME ? "!" : "");
    assert_string_equal(buffer_text(&seen), expected);
    assert_int_equal(unwinding.end, end);
    buffer_free(&seen);
    VECTOR_FREE(&stack);
}

TEST(a_row_is_found_by_machine_class_and_byte_order) {
    assert_ptr_equal(architecture_find(EM_X86_64, ELFCLASS64, ELFDATA2LSB), &architecture_x86_64);
    assert_ptr_equal(architecture_find(EM_AARCH64, ELFCLASS64, ELFDATA2LSB), &architecture_aarch64);
    assert_ptr_equal(architecture_find(EM_ARM, ELFCLASS32, ELFDATA2LSB), &architecture_arm);
    assert_null(architecture_find(EM_X86_64, ELFCLASS32, ELFDATA2LSB));
    assert_null(architecture_find(EM_ARM, ELFCLASS32, ELFDATA2MSB));
    assert_null(architecture_find(EM_RISCV, ELFCLASS64, ELFDATA2LSB));
}

TEST(registers_that_are_cut_off_stay_unknown) {
    struct registers registers = registers_from_user(&architecture_arm, BYTES("\1\2\3\4\5\6\7"));
    assert_int_equal(registers.known, 1);
    assert_int_equal(registers.values[0], 0x04030201);
}

TEST(a_stack_says_how_it_ends) {
    for (size_t i = 0; i < COUNT_OF(with_records); i++) {
        start_with_two_records(with_records[i]);
        check(DEEP, "1100 1200 1300", STACK_IS_WHOLE);
        check(3, "1100 1200 1300", STACK_IS_WHOLE);
        check(2, "1100 1200", STACK_IS_TOO_DEEP);
        start(with_records[i]);
        check(DEEP, "1100", STACK_NEEDS_REGISTERS);
    }
}

TEST(a_damaged_record_ends_the_stack) {
    static const uint64_t next_records[] = {STACK + 0x20, STACK, STACK + 0x61, MEMORY_BYTES,
                                            UINT64_MAX - 7};
    for (size_t i = 0; i < COUNT_OF(with_records); i++) {
        for (size_t k = 0; k < COUNT_OF(next_records); k++) {
            start_with_two_records(with_records[i]);
            put(STACK + 0x20, next_records[k], 8);
            check(DEEP, "1100 1200", STACK_IS_BROKEN);
        }
        start_with_two_records(with_records[i]);
        put_record(STACK + 0x60, 0, STACK); /* where there is no code */
        check(DEEP, "1100 1200", STACK_IS_BROKEN);
    }
}

TEST(arm_guesses_nothing_without_rules) {
    start(&architecture_arm);
    for (unsigned number = 0; number < architecture_arm.sp; number++)
        registers_set(&process.registers, number, STACK);
    registers_set(&process.registers, architecture_arm.return_address, CODE + 0x201);
    put(STACK + 4, CODE + 0x301, 4);
    check(DEEP, "1100", STACK_IS_BROKEN);
}

TEST(an_x86_64_leaf_returns_only_to_what_follows_a_call) {
    start_with_two_records(&architecture_x86_64);
    put(STACK, CODE + 0x400, 8);
    check(DEEP, "1100 1200 1300", STACK_IS_WHOLE);
    put(CODE + 0x400 - 5, 0xe8, 1);
    check(DEEP, "1100 1400 1200 1300", STACK_IS_WHOLE);
}

TEST(an_aarch64_link_register_counts_only_in_a_leaf) {
    start_with_two_records(&architecture_aarch64);
    registers_set(&process.registers, architecture_aarch64.return_address, CODE + 0x404);
    check(DEEP, "1100 1200 1300", STACK_IS_WHOLE);
    put(CODE + 0x400, 0x97ffff3c, 4); /* bl 0x10f0 */
    check(DEEP, "1100 1404 1200 1300", STACK_IS_WHOLE);
    put(CODE + 0xf8, 0x910003fd, 4); /* mov x29, sp */
    check(DEEP, "1100 1200 1300", STACK_IS_WHOLE);
}

TEST(a_signature_is_taken_off_as_the_process_has_it) {
    start_with_two_records(&architecture_aarch64);
    put(STACK + 0x28, UINT64_C(0x002a) << 48 | (CODE + 0x200), 8);
    put(STACK + 0x68, UINT64_C(0x002a80) << 32 | (CODE + 0x300), 8);
    check(DEEP, "1100 1200", STACK_IS_BROKEN);
    process.source.signature_bits = UINT64_C(0x007fff80) << 32;
    check(DEEP, "1100 1200 1300", STACK_IS_WHOLE);
}

/* GDB does not know these, so backtrace_test.c cannot check them. */
TEST(the_trampolines_of_an_arm_kernel_are_known_outside_any_file) {
    static const struct {
        uint64_t code, is_thumb, pc_offset;
    } cases[] = {{0xef900077e3a07077, 0, 92},
                 {0xef9000ade3a070ad, 0, 220},
                 {0xdf002777, 1, 92},
                 {0xdf0027ad, 1, 220}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start(&architecture_arm);
        registers_set(&process.registers, architecture_arm.pc, TRAMPOLINE + cases[i].is_thumb);
        put(TRAMPOLINE, cases[i].code, 8);
        put(STACK + cases[i].pc_offset, CODE + 0x200, 4);
        check(DEEP, "2000! 1200", STACK_IS_BROKEN);
    }
}

TEST(signal_frames_that_lead_to_each_other_end_at_the_limit) {
    enum { SAVED_SP = 560, SAVED_PC = 568 };
    start(&architecture_aarch64);
    registers_set(&process.registers, architecture_aarch64.pc, TRAMPOLINE);
    put(TRAMPOLINE, 0xd4000001d2801168, 8);
    put(STACK + SAVED_SP, STACK, 8);
    put(STACK + SAVED_PC, TRAMPOLINE, 8);
    check(3, "2000! 2000! 2000!", STACK_IS_TOO_DEEP);
}

TEST(a_dump_returns_from_a_call_of_no_code) {
    start_with_two_records(&architecture_aarch64);
    registers_set(&process.registers, architecture_aarch64.pc, 0);
    registers_set(&process.registers, architecture_aarch64.return_address, CODE + 0x404);
    check(DEEP, "0 1200 1300", STACK_IS_WHOLE);
    process.source.is_dump = true;
    check(DEEP, "0 1404 1200 1300", STACK_IS_WHOLE);
}

static void check_arm_frame(const struct arm_frame *frame, unsigned base, uint64_t size,
                            uint64_t link_place) {
    assert_int_equal(frame->base, base);
    assert_int_equal(frame->size, size);
    assert_true(frame->saved & REGISTER_BIT(ARM_LR));
    assert_int_equal(frame->saved_at[ARM_LR], link_place);
}

TEST(the_instructions_of_an_arm_index_describe_a_frame) {
    struct arm_frame frame;
    assert_true(arm_frame_of_instructions(BYTES("\x02\xaa\xb0\xff"), &frame)); /* r4-r6, lr */
    check_arm_frame(&frame, ARM_SP, 28, 24);
    assert_true(arm_frame_of_instructions(BYTES("\x97\x40\x84\x08\xb1\x0c"), &frame));
    check_arm_frame(&frame, 7, 12, 0); /* from r7 - 4: r7, lr, and then r2, r3 */
    assert_true(arm_frame_of_instructions(BYTES("\xb2\x81\x01\xc9\x81\xb8\xd0\x84\x00"), &frame));
    check_arm_frame(&frame, ARM_SP, 1032 + 16 + 12 + 8 + 4, 1032 + 16 + 12 + 8);
    assert_false(arm_frame_of_instructions(BYTES("\x80\x00"), &frame)); /* it refuses */
    assert_false(arm_frame_of_instructions(BYTES("\xb4"), &frame));     /* spare */
    assert_false(arm_frame_of_instructions(BYTES("\x84"), &frame));
}

TEST(a_thumb_prologue_counts_as_far_as_it_has_run) {
    /* bx lr; then push {r1-r3}; push {r4, lr}; sub.w sp, sp, #1024; bl */
    struct span code = BYTES("\x70\x47\x0e\xb4\x10\xb5\xad\xf5\x80\x6d\x00\xf0\x00\xf8");
    struct span function = span_after(code, 2);
    struct arm_frame frame;
    assert_int_equal(arm_find_thumb_prologue(code), function.size);
    assert_int_equal(arm_frame_of_prologue(function, 4, true, &frame), PROLOGUE_MAY_GO_ON);
    check_arm_frame(&frame, ARM_SP, 20, 4);
    assert_int_equal(arm_frame_of_prologue(function, 12, true, &frame), PROLOGUE_IS_OVER);
    check_arm_frame(&frame, ARM_SP, 1044, 1028);
}

RUN_TESTS(cmocka_unit_test(a_dump_returns_from_a_call_of_no_code),
          cmocka_unit_test(the_instructions_of_an_arm_index_describe_a_frame),
          cmocka_unit_test(a_thumb_prologue_counts_as_far_as_it_has_run),
          cmocka_unit_test(a_row_is_found_by_machine_class_and_byte_order),
          cmocka_unit_test(registers_that_are_cut_off_stay_unknown),
          cmocka_unit_test(a_stack_says_how_it_ends),
          cmocka_unit_test(a_damaged_record_ends_the_stack),
          cmocka_unit_test(arm_guesses_nothing_without_rules),
          cmocka_unit_test(an_x86_64_leaf_returns_only_to_what_follows_a_call),
          cmocka_unit_test(an_aarch64_link_register_counts_only_in_a_leaf),
          cmocka_unit_test(a_signature_is_taken_off_as_the_process_has_it),
          cmocka_unit_test(the_trampolines_of_an_arm_kernel_are_known_outside_any_file),
          cmocka_unit_test(signal_frames_that_lead_to_each_other_end_at_the_limit))
