/*
 * Holds each architecture's row to GDB's backtrace, at every instruction of a synthetic program
 * that GDB steps through. It needs gdb-multiarch, qemu-user, clang, lld and GCC for ARM.
 */
#include <gelf.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "testing/support.h"
#include "unwind/unwind.h"

#define CLANG "clang -fuse-ld=lld -fasynchronous-unwind-tables --target="
#define X86_64_REGISTERS "r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi - rip - - rsp"
#define AARCH64_REGISTERS "$(seq -f x%g 0 30) sp pc"
#define OLDER_AARCH64 "qemu-aarch64 -cpu cortex-a57"
#define ARM_REGISTERS "$(seq -f r%g 0 12) sp lr pc"

enum { MOST_PIECES = 8, DEEPEST = 100, FEWEST_STEPS = 200, SIGNALS = 2 };

struct build {
    const char *compiler, *qemu, *registers;
};

/* The program's file, and what tests/record/step_under_gdb.py wrote of its run. */
struct run {
    struct buffer program, steps;
};

struct memory_piece {
    uint64_t address;
    struct span hex;
};

/* The program at one instruction. Its first piece of memory is its stack. */
struct snapshot {
    struct unwind_code code;
    struct frame_rules *file;
    struct registers registers;
    struct memory_piece pieces[MOST_PIECES];
    size_t piece_count;
    struct span backtrace;
};

static bool shell(const char *command) {
    const char *const arguments[] = {"sh", "-c", command, NULL};
    pid_t pid = 0;
    int status = 0;
    return !posix_spawnp(&pid, "sh", NULL, NULL, (char *const *)arguments, environ) &&
           waitpid(pid, &status, 0) == pid && !status;
}

static struct run run_under_gdb(struct build build) {
    struct run run = {0};
    struct scratch program = scratch_open(span_of(""));
    struct scratch steps = scratch_open(span_of(""));
    struct buffer command = {0};
    buffer_printf(
        &command,
        "root=$PWD; folder=$(mktemp -d) && cd \"$folder\" || exit; trap 'rm -r \"$folder\"' EXIT; "
        "%s -g -O1 -static -nostdlib -ffreestanding -fno-stack-protector "
        "-fno-optimize-sibling-calls \"$root/testdata/programs/descent.c\" -o program && "
        "QEMU='%s' REGISTERS=\"%s\" timeout 300 gdb-multiarch -nx -batch program "
        "-x \"$root/tests/record/step_under_gdb.py\" >/dev/null && "
        "cat program >/proc/%d/fd/%d && cat steps >/proc/%d/fd/%d",
        build.compiler, build.qemu, build.registers, getpid(), program.fd, getpid(), steps.fd);
    assert_true(shell(buffer_text(&command)));
    scratch_read(&program, &run.program);
    scratch_read(&steps, &run.steps);
    scratch_close(&program);
    scratch_close(&steps);
    buffer_free(&command);
    return run;
}

static void run_free(struct run *run) {
    buffer_free(&run->program);
    buffer_free(&run->steps);
}

static void decode(struct span hex, char *into) {
    for (size_t i = 0; i < hex.size / 2; i++)
        into[i] = (char)(digit_value(hex.data[2 * i]) << 4 | digit_value(hex.data[2 * i + 1]));
}

static bool take_snapshot(struct span *steps, struct snapshot *snapshot) {
    snapshot->piece_count = 0;
    for (struct span line; span_split(*steps, "\n", &line, steps);) {
        char bytes[MOST_REGISTERS * sizeof(uint64_t)];
        if (span_take(&line, "registers ")) {
            assert_in_range(line.size / 2, 1, sizeof bytes);
            decode(line, bytes);
            snapshot->registers = registers_from_user(snapshot->file->architecture,
                                                      (struct span){bytes, line.size / 2});
        } else if (span_take(&line, "memory ")) {
            assert_true(snapshot->piece_count < MOST_PIECES);
            struct memory_piece *piece = &snapshot->pieces[snapshot->piece_count++];
            assert_true(span_to_hex(span_take_word(&line), &piece->address));
            piece->hex = line;
        } else {
            assert_true(span_take(&line, "backtrace "));
            snapshot->backtrace = line;
            return true;
        }
    }
    return false;
}

static bool read_memory(void *context, uint64_t address, void *into, size_t size) {
    const struct snapshot *snapshot = context;
    for (size_t i = 0; i < snapshot->piece_count; i++) {
        const struct memory_piece *piece = &snapshot->pieces[i];
        uint64_t offset = address - piece->address;
        if (offset < piece->hex.size / 2 && size <= piece->hex.size / 2 - offset) {
            decode(span_first(span_after(piece->hex, 2 * (size_t)offset), 2 * size), into);
            return true;
        }
    }
    struct span bytes = elf_bytes_at(snapshot->file->elf, address);
    return bytes.size >= size && memcpy(into, bytes.data, size);
}

static const struct unwind_code *find_code(void *context, uint64_t address, bool is_certain) {
    const struct snapshot *snapshot = context;
    (void)is_certain;
    return elf_bytes_at(snapshot->file->elf, address).size ? &snapshot->code : NULL;
}

struct result {
    char backtrace[DEEPEST * sizeof "0123456789abcdef"];
    enum stack_end end;
    size_t signal_frames;
};

static struct result unwind_snapshot(struct snapshot *snapshot) {
    struct unwind_source source = {snapshot->file->architecture, snapshot, read_memory, read_memory,
                                   .find_code = find_code};
    unwound_stack stack = {0};
    struct result result = {.end = unwind(&source, &snapshot->registers, DEEPEST, &stack).end};
    char *at = result.backtrace;
    VECTOR_EACH (frame, &stack) {
        at += sprintf(at, "%s%" PRIx64, at > result.backtrace ? " " : "", frame->address);
        result.signal_frames += frame->kind == UNWOUND_SIGNAL_FRAME;
    }
    VECTOR_FREE(&stack);
    return result;
}

/* As a sampler's copy may be. It must lose frames, and never make one up or seem whole. */
static void check_half_of_the_stack(struct snapshot snapshot, const struct result *whole) {
    snapshot.pieces[0].hex.size /= 2;
    struct result part = unwind_snapshot(&snapshot);
    assert_memory_equal(part.backtrace, whole->backtrace, strlen(part.backtrace));
    assert_int_equal(part.end == STACK_IS_WHOLE, !strcmp(part.backtrace, whole->backtrace));
}

/* Returns whether the stack counts among those that are checked in full. */
typedef bool check_function(struct snapshot *snapshot, struct span expected);

static bool check_with_rules(struct snapshot *snapshot, struct span expected) {
    const struct architecture *architecture = snapshot->file->architecture;
    struct result result = unwind_snapshot(snapshot);
    bool enters_handler = architecture->is_entering_handler &&
                          architecture->is_entering_handler(&snapshot->registers);
    if (enters_handler) {
        span_take_word(&expected); /* the handler, and its trampoline */
        span_take_word(&expected);
    }
    assert_span(expected, result.backtrace);
    assert_int_equal(result.end, STACK_IS_WHOLE);
    if (!enters_handler)
        check_half_of_the_stack(*snapshot, &result);
    return result.signal_frames == SIGNALS;
}

/*
 * Before version 15, clang writes rules for aarch64 that are wrong within prologues and epilogues.
 * Where they keep GDB from reaching the entry point, there is nothing to compare with.
 */
static bool check_where_gdb_succeeds(struct snapshot *snapshot, struct span expected) {
    enum { ENTRY_BYTES = 16 };
    GElf_Ehdr header;
    struct span last = expected;
    uint64_t root = 0;
    span_split_last(expected, " ", NULL, &last);
    assert_true(gelf_getehdr(snapshot->file->elf, &header) && span_to_hex(last, &root));
    return root - header.e_entry < ENTRY_BYTES && check_with_rules(snapshot, expected);
}

/* In a prologue the caller may be missed, but no frame may be made up. */
static bool check_without_rules(struct snapshot *snapshot, struct span expected) {
    if (snapshot->piece_count > 1) /* the stack pointer that a signal's frame needs may be lost */
        return false;
    snapshot->code.rules = NULL;
    struct result result = unwind_snapshot(snapshot);
    bool is_same = span_is(expected, result.backtrace);
    for (struct span found = span_of(result.backtrace); found.size;) {
        struct span address = span_take_word(&found);
        do
            assert_true(expected.size);
        while (!span_equal(span_take_word(&expected), address));
    }
    return is_same && result.end == STACK_IS_WHOLE;
}

static bool has_signed_return(struct snapshot *snapshot, struct span expected) {
    const struct architecture *architecture = snapshot->file->architecture;
    (void)expected;
    return snapshot->registers.values[architecture->return_address] & architecture->signature_bits;
}

/* The backtraces are those of `reference`, which ran the same instructions. */
static size_t check_each_step(const struct run *run, const struct run *reference,
                              check_function *check) {
    struct scratch file = scratch_open(buffer_span(&run->program));
    struct frame_rules rules;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file.fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    frame_rules_open(&rules, elf);
    assert_non_null(rules.architecture);
    struct snapshot snapshot = {.code.rules = &rules, .file = &rules};
    struct snapshot expected = snapshot;
    struct span steps = buffer_span(&run->steps);
    struct span expected_steps = buffer_span(&reference->steps);
    size_t count = 0;
    size_t counted = 0;
    for (; take_snapshot(&steps, &snapshot); count++) {
        assert_true(take_snapshot(&expected_steps, &expected));
        counted += check(&snapshot, expected.backtrace);
    }
    assert_in_range(count, FEWEST_STEPS, SIZE_MAX);
    frame_rules_free(&rules);
    elf_end(elf);
    scratch_close(&file);
    return counted;
}

static void check_build(struct build build) {
    struct run run = run_under_gdb(build);
    assert_in_range(check_each_step(&run, &run, check_with_rules), FEWEST_STEPS / 4, SIZE_MAX);
    run_free(&run);
}

/* GDB knows no signal frames under qemu-x86_64, so this row is checked on the real processor. */
static const char *no_emulator(void) {
#ifndef __x86_64__
    print_error("NOT CHECKED: this needs an x86-64 machine\n");
    skip();
#endif
    return "";
}

TEST(x86_64) {
    check_build((struct build){CLANG "x86_64-linux-gnu", no_emulator(), X86_64_REGISTERS});
}

TEST(x86_64_by_frame_records) {
    struct run run = run_under_gdb((struct build){CLANG "x86_64-linux-gnu -fno-omit-frame-pointer",
                                                  no_emulator(), X86_64_REGISTERS});
    assert_in_range(check_each_step(&run, &run, check_without_rules), FEWEST_STEPS / 2, SIZE_MAX);
    run_free(&run);
}

TEST(aarch64) {
    struct run run =
        run_under_gdb((struct build){CLANG "aarch64-linux-gnu", OLDER_AARCH64, AARCH64_REGISTERS});
    assert_in_range(check_each_step(&run, &run, check_where_gdb_succeeds), FEWEST_STEPS / 4,
                    SIZE_MAX);
    assert_in_range(check_each_step(&run, &run, check_without_rules), FEWEST_STEPS / 2, SIZE_MAX);
    run_free(&run);
}

/* QEMU may not tell GDB of signatures, so GDB's stacks are from a processor that makes none. */
TEST(aarch64_with_signed_returns) {
    struct build build = {CLANG "aarch64-linux-gnu -mbranch-protection=pac-ret", OLDER_AARCH64,
                          AARCH64_REGISTERS};
    struct run plain = run_under_gdb(build);
    build.qemu = "qemu-aarch64 -cpu max,sve=off,sme=off";
    struct run run = run_under_gdb(build);
    assert_in_range(check_each_step(&run, &plain, has_signed_return), FEWEST_STEPS / 10, SIZE_MAX);
    assert_in_range(check_each_step(&run, &plain, check_where_gdb_succeeds), FEWEST_STEPS / 4,
                    SIZE_MAX);
    run_free(&plain);
    run_free(&run);
}

TEST(arm) {
    check_build((struct build){"arm-linux-gnueabihf-gcc -marm", "qemu-arm", ARM_REGISTERS});
}

TEST(thumb) {
    check_build((struct build){"arm-linux-gnueabihf-gcc -mthumb", "qemu-arm", ARM_REGISTERS});
}

RUN_TESTS(cmocka_unit_test(x86_64), cmocka_unit_test(x86_64_by_frame_records),
          cmocka_unit_test(aarch64), cmocka_unit_test(aarch64_with_signed_returns),
          cmocka_unit_test(arm), cmocka_unit_test(thumb))
