#include "base/demangle.h"

#include "testing/support.h"

static void check(const char *symbol, const char *expected) {
    struct buffer out = {0};
    demangle(&out, span_of(symbol));
    assert_string_equal(buffer_text(&out), expected);
    assert_true(may_be_mangled(span_of(symbol)) || !strcmp(symbol, expected));
    buffer_free(&out);
}

TEST(only_symbols_are_demangled) {
    check("_Z5scalePi@plt", "scale(int*)@plt");
    check("_Z5scalePi.cold", "scale(int*) [clone .cold]");
    check("_Zebra", "_Zebra");
    check("_Reset", "_Reset");
    check("i", "i");
}

TEST(rust_loses_its_hashes_in_both_schemes) {
    check("_ZN4mill5grind17h0f3a9c21be77d450E", "mill::grind");
    check("_ZN4mill5grind17h0f3a9c21be77d450E.llvm.1234", "mill::grind");
    check("_RNvCs1234_4mill5grind", "mill::grind");
    check("mill::grind::h0f3a9c21be77d450", "mill::grind");
    check("mill::Bin$LT$T$GT$::fill::h0f3a9c21be77d450", "mill::Bin<T>::fill");
    check("<mill::Bin as core::Drop>::drop::h0f3a9c21be77d450", "<mill::Bin as core::Drop>::drop");
}

TEST(a_name_that_doubles_at_each_step_stays_mangled) {
    struct buffer symbol = {0};
    buffer_add_text(&symbol, "_Z1f1AIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVW"; *digit; digit++)
        buffer_printf(&symbol, "S_IS%c_S%c_E", *digit, *digit);
    check(buffer_text(&symbol), buffer_text(&symbol));
    symbol.size = strlen("_Z1f1AIiiES_IS0_S0_E");
    check(buffer_text(&symbol), "f(A<int, int>, A<A<int, int>, A<int, int> >)");
    buffer_free(&symbol);
}

TEST(a_long_name_is_demangled_and_a_deep_one_is_safe) {
    struct buffer symbol = {0};
    struct buffer expected = {0};
    buffer_add_text(&symbol, "_Z1f");
    for (int i = 0; i < 900; i++) {
        buffer_printf(&symbol, "RK8Type%04d", i);
        buffer_printf(&expected, "%sType%04d const&", i ? ", " : "f(", i);
    }
    buffer_add_byte(&expected, ')');
    check(buffer_text(&symbol), buffer_text(&expected));
    static const char *const nestings[] = {"P", "1AI", "F", "Z"};
    for (size_t i = 0; i < COUNT_OF(nestings); i++) {
        for (symbol.size = strlen("_Z1f"); symbol.size < 65000;)
            buffer_add_text(&symbol, nestings[i]);
        buffer_add_byte(&symbol, 'i');
        check(buffer_text(&symbol), buffer_text(&symbol));
    }
    buffer_free(&symbol);
    buffer_free(&expected);
}

RUN_TESTS(cmocka_unit_test(a_long_name_is_demangled_and_a_deep_one_is_safe),
          cmocka_unit_test(only_symbols_are_demangled),
          cmocka_unit_test(rust_loses_its_hashes_in_both_schemes),
          cmocka_unit_test(a_name_that_doubles_at_each_step_stays_mangled))
