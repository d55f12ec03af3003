/* The maps here are synthetic: a few rows in the layout of each linker, with its traps. */
#include "symbols/file.h"

#include <inttypes.h>

#include "testing/support.h"

/* The ranges of all tables, as "name@from-to ". */
static void check(const char *map, const char *expected) {
    struct scratch scratch = scratch_open(span_of(map));
    struct symbol_file file = {0};
    tracemill_error error = {0};
    symbol_file_load(&file, scratch.path, &error);
    assert_string_equal(error.message, "");
    struct buffer seen = {0};
    VECTOR_EACH (table, &file.tables) {
        VECTOR_EACH (range, &table->ranges)
            buffer_printf(&seen, "%s@%" PRIx64 "-%" PRIx64 " ", range->name ? range->name : "?",
                          range->from, range->to);
    }
    assert_string_equal(buffer_text(&seen), expected);
    buffer_free(&seen);
    symbol_file_free(&file);
    scratch_close(&scratch);
}

TEST(gnu_ld) {
    check(
        "\nDiscarded input sections\n"
        " .text.gone     0x00000000       0x40 a.o\n"
        "Linker script and memory map\n"
        "LOAD a.o\n"
        ".text           0x00001000      0x100\n"
        " *(.text .text.*)\n"
        " .isr_vector    0x00001000       0x10 a.o\n"
        "                0x00001000                vectors\n"
        " .text          0x00001010       0x21 a.o\n"
        "                0x00001021                Vec::operator+=(int)\n"
        "                0x00001010                operator=(A const&)\n"
        "                0x00001018                etext=.\n"
        "                0x00001019                PROVIDE (edge = .)\n"
        " *fill*         0x00001031        0xf \n"
        " .text.unlikely.a_static_function\n"
        "                0x00001040        0x8 a.o\n"
        "                                 0x10 (size before relaxing)\n"
        " .text.startup  0x00001048        0x8 a.o\n"
        " .text.data_in  0x00001050        0x8 a.o\n"
        "                0x00001050                alias_wins\n"
        "                0x00001058        0x4 LONG 0xffffffff\n"
        " .rodata.text   0x00001060        0x8 a.o\n"
        "                0x00001060                message\n"
        ".data           0x00002000       0x20 load address 0x00001100\n"
        " .ramfunc       0x00002000       0x10 a.o\n"
        "                0x00002000                fast\n"
        " .data          0x00002010       0x10 a.o\n"
        "                0x00002010                counter\n"
        ".debug_frame$$$.text 0x00000000  0x80\n"
        " .text.odd      0x00000000       0x80 a.o\n",
        "operator=(A const&)@1010-1021 Vec::operator+=(int)@1021-1031 a_static_function@1040-1048 "
        "alias_wins@1050-1058 fast@2000-2010 ");
}

TEST(armlink) {
    check("Component: ARM Compiler 5.06 Tool: armlink [4d35ed]\n"
          "    Local Symbols\n"
          "    a.c              0x00000000   Number         0  a.o ABSOLUTE\n"
          "    .text            0x00000000   Section       48  a.o(.text)\n"
          "    label            0x00000005   Thumb Code     0  a.o(.text)\n"
          "    local_twin       0x00000011   Thumb Code     8  a.o(.text)\n"
          "    Global Symbols\n"
          "    alias            0x00000001   Thumb Code     0  a.o(.text)\n"
          "    A<(int) 0x10>::f(int, char) const (EXPORTED) 0x00000001   Thumb Code    12  "
          "a.o(.text)\n"
          "    global_twin      0x00000011   Thumb Code     8  a.o(.text)\n"
          "    stub             0x00000020   ARM Code       0  a.o(.text)\n"
          "    table            0x00000040   Data           8  a.o(.constdata)\n",
          "A<(int) 0x10>::f(int, char) const@0-c global_twin@10-18 stub@20-30 ");
}

TEST(lld) {
    check("     VMA      LMA     Size Align Out     In      Symbol\n"
          "    1000     9000       40     4 .text\n"
          "    1000     9000        0     1         _text = .\n"
          "    1000     9000       40     2         lib.a(a.o):(.text)\n"
          "    1000     9000        0     1                 $t\n"
          "    1001     9001        0     1                 unsized\n"
          "    1010     9010        0     1                 $d\n"
          "    1018     9018        0     1                 $t.1\n"
          "    1021     9021       10     1                 sized(int, int)\n"
          "       0        0       80     1 .debug_info\n"
          "       0        0       80     1         a.o:(.debug_info)\n"
          "       0        0       10     1                 marker\n",
          "unsized@1000-1010 unsized@1018-1020 sized(int, int)@1020-1030 ");
}

TEST(iar) {
    const char *body = "*** PLACEMENT SUMMARY\n"
                       "  .text            ro code  0x800'0100    0x30  main.o [1]\n"
                       "*** ENTRY LIST\n"
                       "a_name_so_long_that_it_wraps\n"
                       "                        0x800'0121         Code  Wk  caf\xe9.o [1]\n"
                       "counter                0x2000'0018    0x4  Data  Gb  main.o [1]\n"
                       "f(int, char)            0x800'0101   0x10  Code  Gb  main.o [1]\n";
    struct buffer map = {0};
    buffer_printf(&map, "# IAR ELF Linker V8.40 for ARM\n%s", body);
    check(buffer_text(&map),
          "f(int, char)@8000100-8000110 a_name_so_long_that_it_wraps@8000120-8000130 ");
    map.size = 0;
    buffer_printf(&map, "# IAR ELF Linker V3.11 for STM8\n%s", body);
    check(buffer_text(&map),
          "f(int, char)@8000101-8000111 a_name_so_long_that_it_wraps@8000121-8000130 ");
    buffer_free(&map);
}

TEST(nm) {
    check("         U printf\n"
          "00001041 t odd\n"
          "00001000 00000020 T outer\n"
          "00001008 00000004 t inner\n"
          "00001010 t label\n"
          "00001048 A constant\n"
          "00001050 T _etext\n"
          "00002000 W data_start\n"
          "00002000 D __data_start\n"
          "00002010 B end\n",
          "outer@1000-1008 inner@1008-100c outer@100c-1020 odd@1041-1050 ");
}

TEST(a_weak_alias_does_not_win) {
    check("Linker script and memory map\n"
          ".text           0x00001000      0x100\n"
          " .text.unhandled 0x00001000       0x2 a.o\n"
          "                0x00001000                HardFault_Handler\n"
          "                0x00001000                unhandled\n"
          " .text          0x00001002        0x2 b.o\n"
          "                0x00001002                NMI_Handler\n"
          "                0x00001002                Default_Handler\n"
          " .text.spin     0x00001004        0x2 c.o\n"
          "                0x00001004                TIM1_IRQ\n"
          "                0x00001004                TIM2_IRQ\n",
          "unhandled@1000-1002 Default_Handler@1002-1004 TIM1_IRQ or TIM2_IRQ or spin@1004-1006 ");
    check(
        "1000 02 W HardFault_Handler\n1000 02 t spin\n1010 02 W accept\n1010 02 t __libc_accept\n",
        "spin@1000-1002 accept@1010-1012 ");
}

TEST(different_functions_at_one_address_are_all_named) {
    check("1000 10 T never\n1000 10 T busy\n1000 10 t busy.localalias\n1000 10 T __busy\n"
          "1010 10 W _ZN1AC1Ei\n1010 10 W _ZN1AC2Ei\n"
          "1020 10 W _Z1fIiEvv\n1020 10 T _Z1gv\n",
          "busy or never@1000-1010 _ZN1AC1Ei@1010-1020 g() or void f<int>()@1020-1030 ");
}

TEST(symbian_rom_and_rofs) {
    check("From    \\epoc32\\release\\euser.dll\r\r\n\r\r\n"
          "80000001    0010    Log(char const*, ...) euser.o(.text)\r\r\n"
          "80000011    0000    Stub(...)\r\n"
          "80000020    0008    KName                 euser.o(.constdata)\n"
          "c8000000    0004    state\n"
          "From    \\epoc32\\data\\a.rsc\n"
          "80001000    0000    a.rsc\n"
          "From    \\epoc32\\release\\nomap.dll\n"
          "80002000    0100    nomap.dll\n"
          "From    \\epoc32\\release\\rofs.dll\n"
          "00000000    0010    Entry()\n"
          "003f8000    0004    state\n",
          "Log(char const*, ...)@80000000-80000010 Stub(...)@80000010-80000020 ?@80002000-80002100 "
          "Entry()@0-10 ");
}

RUN_TESTS(cmocka_unit_test(a_weak_alias_does_not_win),
          cmocka_unit_test(different_functions_at_one_address_are_all_named),
          cmocka_unit_test(gnu_ld), cmocka_unit_test(armlink), cmocka_unit_test(lld),
          cmocka_unit_test(iar), cmocka_unit_test(nm), cmocka_unit_test(symbian_rom_and_rofs))
