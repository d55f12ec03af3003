#include "readers/gdb/frame_line.h"

#include "testing/support.h"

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
            struct frame_text frame;
            assert_int_equal(frame_line_parse(buffer_span(&line), &frame),
                             ending ? FRAME_WHOLE : FRAME_NO_PLACE);
            assert_span(frame.function, names[name]);
            assert_int_equal(frame.line, ending > 1);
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
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct frame_text frame;
        assert_int_equal(frame_line_parse(span_of(lines[i]), &frame), FRAME_WHOLE);
        assert_span(frame.file, "real.c");
    }
}

TEST(a_launch_configuration_is_not_part_of_the_name) {
    struct frame_text frame;
    frame_line_parse(span_of("0x1 in scale<float><<<(30,1,1),(256,1,1)>>> (data=0x7) at s.cu:13"),
                     &frame);
    assert_span(frame.function, "scale<float>");
}

RUN_TESTS(cmocka_unit_test(names_are_kept_whole),
          cmocka_unit_test(arguments_cannot_pose_as_the_place),
          cmocka_unit_test(a_launch_configuration_is_not_part_of_the_name))
