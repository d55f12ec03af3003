#include "readers/stacks/dialect.h"

#include "readers/formats.h"
#include "testing/support.h"

/* As in a stack that nothing introduces. */
static const struct dialect *choose(struct span text, struct parsed_frame *frame) {
    struct dialect_list all = dialect_list_all();
    return dialect_choose(&all, gdb_reader.dialect, false, text, frame);
}

static struct parsed_frame parsed(struct span text) {
    struct parsed_frame frame;
    choose(text, &frame);
    return frame;
}

TEST(names_are_kept_whole) {
    static const char *const names[] = {
        "std::function<void ()>::operator()() const",
        "std::_Handler<void (int), main::{lambda(int)#1}>::_M_invoke(_Any_data const&, int&&)",
        "(anonymous namespace)::operator<",
        "operator()",
        "operator=",
        "Matrix::operator<< <int>",
        "void apply<void (*)()>(void (*)()) [clone .isra.0]",
        "operator new(unsigned long)",
        "pthread_cond_wait@@GLIBC_2.3.2",
        "<alloc::boxed::Box<F,A> as core::ops::function::FnOnce<Args>>::call_once",
        "main.(*Server).Run",
    };
    static const char *const endings[] = {" ()", " () from /lib/a b.so", " (...) at a.c:1",
                                          " (this=0x1, __args#0=...) at a.c:1",
                                          " (n=n@entry=3) at C:\\a.c:1"};
    struct buffer line = {0};
    for (size_t name = 0; name < COUNT_OF(names); name++) {
        for (size_t ending = 0; ending < COUNT_OF(endings); ending++) {
            line.size = 0;
            buffer_printf(&line, "0x10 in %s%s", names[name], endings[ending]);
            struct parsed_frame frame = parsed(buffer_span(&line));
            assert_int_equal(frame.form, ending ? FRAME_WHOLE : FRAME_NO_PLACE);
            assert_span(frame.text.function, names[name]);
            assert_int_equal(frame.text.line, ending > 1);
        }
    }
    buffer_free(&line);
}

TEST(arguments_cannot_pose_as_the_place) {
    static const char *const lines[] = {
        "f () at real.c:7 and the program's output: 12",
        "f (s=0x1 \"x) at fake.c:9\", c=34 '\"') at real.c:7",
        "f (s=0x1 \"\\\") at fake.c:9\", c=39 '\\'', d=40 '(') at real.c:7",
        "f (a=<error reading variable: can't compute (it)>, p=0x1 <g(int)>) at real.c:7",
        "f (a=(<Tray(label='nor...(truncated), b={}) at real.c:7",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct parsed_frame frame = parsed(span_of(lines[i]));
        assert_int_equal(frame.form, FRAME_WHOLE);
        assert_span(frame.text.file, "real.c");
    }
}

TEST(each_dialect_gives_its_parts) {
    static const struct {
        const char *line, *function, *file, *library;
        unsigned number;
        const struct reader_format *format;
    } cases[] = {
        {"#1 0x1 in scale<float><<<(30,1,1),(256,1,1)>>> (p=0x7) at s.cu:13", "scale<float>",
         "s.cu", "", 13, &gdb_reader},
        {"#1 0x1 in  () at /lib/libm.so.6", "", "", "/lib/libm.so.6", 0, &gdb_reader},
        {"#1 0x1 in ??? () at /usr/bin/mill", "", "", "/usr/bin/mill", 0, &gdb_reader},
        {"#1 0x1 in A::f(int) at a.cc:5:3", "A::f(int)", "a.cc", "", 5, &gdb_reader},
        {"#1 0x1 in _start from /bin/mill", "_start", "", "/bin/mill", 0, &gdb_reader},
        {"#1 0x1 - 1 f(int, char) - /my lib/a.so", "f(int, char)", "", "/my lib/a.so", 0,
         &eu_stack_reader},
        {"#1 0x1 f - /lib/a.so /src/a.c:5:3", "f", "/src/a.c", "/lib/a.so", 5, &eu_stack_reader},
        {"#1 0x1 - /lib/a.so", "", "", "/lib/a.so", 0, &eu_stack_reader},
        {"#1 0x1 operator+ + 0x2c", "operator+", "", "", 0, &eu_stack_reader},
        {"#1 0x1 A::f() [../a.cc:5:3]", "A::f()", "../a.cc", "", 5, &chromium_reader},
        {"#1 0x10 f (libstdc++.so.6 + 0x1)", "f", "", "libstdc++.so.6", 0, &coredump_reader},
        {"#1 0x1 n/a (/bin/mill)", "", "", "/bin/mill", 0, &coredump_reader},
        {"#1 0x1 n/a (n/a + 0x0)", "", "", "", 0, &coredump_reader},
        {"#1 0x1 in f(int) const /my src/a.cc:5:3", "f(int) const", "/my src/a.cc", "", 5,
         &sanitizer_reader},
        {"#1 0x9 in operator new(unsigned long) (/a.so+0x1) (BuildId: ab)",
         "operator new(unsigned long)", "", "/a.so", 0, &sanitizer_reader},
        {"#1 0x9 in start+0x1c (dyld:arm64e+0x1)", "start", "", "dyld", 0, &sanitizer_reader},
        {"#1 0x9  (<unknown module>)", "", "", "", 0, &sanitizer_reader},
        {"#1 f a.c:5 (mill+0x1)", "f", "a.c", "mill", 5, &sanitizer_reader},
        {"#1 <null> <null> (libtsan.so.2+0x1)", "", "", "libtsan.so.2", 0, &sanitizer_reader},
        {"* frame #1: 0x1 a`A::operator()(this=0x1, s=\"a at b\") const at a.cc:5:3 [opt]",
         "A::operator()", "a.cc", "a", 5, &lldb_reader},
        {"frame #1: 0x1 a`outer [inlined] inner(n=1) at a.h:5", "inner", "a.h", "a", 5,
         &lldb_reader},
        {"frame #1: 0x1 a`A::f(int) + 33", "A::f(int)", "", "a", 0, &lldb_reader},
        {"frame #1: 0x1 a`___lldb_unnamed_symbol7 + 33", "", "", "a", 0, &lldb_reader},
        {"#01 pc 0001a2b4  /lib/a.so (A::f(int)+164) (BuildId: ab)", "A::f(int)", "", "/lib/a.so",
         0, &tombstone_reader},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct span line = span_of(cases[i].line);
        uint64_t level = 0;
        assert_true(frame_take_level(&line, &level));
        assert_int_equal(level, 1);
        struct parsed_frame frame;
        assert_ptr_equal(choose(line, &frame), cases[i].format->dialect);
        assert_span(frame.text.function, cases[i].function);
        assert_span(frame.text.file, cases[i].file);
        assert_span(frame.text.library, cases[i].library);
        assert_int_equal(frame.text.line, cases[i].number);
    }
}

RUN_TESTS(cmocka_unit_test(names_are_kept_whole),
          cmocka_unit_test(arguments_cannot_pose_as_the_place),
          cmocka_unit_test(each_dialect_gives_its_parts))
