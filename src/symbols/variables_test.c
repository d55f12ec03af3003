/* The maps here are synthetic. */
#include "symbols/variables.h"

#include <inttypes.h>

#include "symbols/file.h"
#include "testing/support.h"

static const variable_list *load(struct symbol_file *file, const char *map) {
    struct scratch scratch = scratch_open(span_of(map));
    tracemill_error error = {0};
    symbol_file_load(file, scratch.path, &error);
    assert_string_equal(error.message, "");
    scratch_close(&scratch);
    return &file->tables.items->variables;
}

/* What covers each address from 0x2000 on, as "name@from-to ". */
static void check(const char *map, const char *expected) {
    struct symbol_file file = {0};
    const variable_list *variables = load(&file, map);
    struct buffer seen = {0};
    const struct variable *last = NULL;
    for (uint64_t address = 0x2000; address < 0x2200; address++) {
        const struct variable *variable = variable_at(variables, address);
        if (last && variable != last)
            buffer_printf(&seen, "-%" PRIx64 " ", address);
        if (variable && variable != last)
            buffer_printf(&seen, "%s@%" PRIx64, variable->name, address);
        assert_null(table_find(file.tables.items, address));
        last = variable;
    }
    assert_string_equal(buffer_text(&seen), expected);
    buffer_free(&seen);
    symbol_file_free(&file);
}

TEST(a_gnu_map_gives_a_size_only_where_no_static_variable_can_hide) {
    check("Linker script and memory map\n"
          ".text           0x00001000       0x10\n"
          " .text.main     0x00001000       0x10 a.o\n"
          ".data           0x00002000      0x100\n"
          " .rodata.main   0x00002000        0x8 a.o\n"
          " .rodata.f.str1.4 0x00002008      0x8 a.o\n"
          " .data.rel.ro   0x00002010       0x10 a.o\n"
          " .data.hidden   0x00002020       0x10 a.o\n"
          " .data.shown    0x00002030       0x10 a.o\n"
          "                0x00002030                shown\n"
          " .data.dma      0x00002040       0x10 a.o\n"
          "                0x00002044                ring\n"
          " .bss           0x00002050       0x10 a.o\n"
          "                0x00002050                plain\n"
          " COMMON         0x00002060       0x10 a.o\n"
          "                0x00002068                second\n"
          "                0x00002060                first\n"
          " .tbss.own      0x00002070       0x10 a.o\n"
          "                0x00002070                own\n",
          "hidden@2020-2030 shown@2030-2040 ring@2044-2045 plain@2050-2051 first@2060-2068 "
          "second@2068-2070 ");
}

TEST(a_listing_without_sizes_runs_to_the_next_symbol) {
    check("00001000 T main\n00001010 T _etext\n00002000 R text\n00002010 D _sdata\n"
          "00002010 d first\n00002020 B second\n00002030 B _end\n00002100 B last\n",
          "text@2000-2001 first@2010-2020 second@2020-2030 _end@2030-2031 last@2100-2101 ");
}

TEST(the_innermost_variable_wins_and_a_label_does_not) {
    check("00001000 00000010 T main\n00002000 00000040 B outer\n00002000 00000040 B __outer\n"
          "00002010 00000004 b inner\n00002020 b label\n00002050 b alone\n00002060 b other\n",
          "outer@2000-2010 inner@2010-2014 outer@2014-2040 alone@2050-2051 other@2060-2061 ");
}

TEST(other_linkers_give_sizes) {
    check("     VMA      LMA     Size Align Out     In      Symbol\n"
          "    1000     1000       40     4 .text\n"
          "    1000     1000       40     2         a.o:(.text.main)\n"
          "    2000     2000       40     4 .bss\n"
          "    2000     2000       40     4         a.o:(.bss)\n"
          "    2000     2000       40     1                 .L_MergedGlobals\n"
          "    2004     2004        8     1                 count\n",
          "count@2004-200c ");
    check("Image Symbol Table\n"
          "    main     0x00001001   Thumb Code     8  a.o(.text)\n"
          "    count    0x00002005   Data           8  a.o(.bss)\n",
          "count@2005-200d ");
    check("*** ENTRY LIST\n"
          "main      0x1001   0x10  Code  Gb  main.o [1]\n"
          "count     0x2004    0x8  Data  Lc  main.o [1]\n"
          "SIZE      0x2020          --   Gb  - Linker created -\n",
          "count@2004-200c ");
}

TEST(a_name_finds_each_variable_that_has_it) {
    struct symbol_file file = {0};
    const variable_list *variables =
        load(&file, "1000 10 T main\n2000 04 b count.0\n2004 04 b f.count\n2008 04 B recount\n"
                    "200c 04 b _ZZ1fvE5count\n2010 08 B _ZN4mill5countE\n2018 04 B counts\n");
    const struct variable *found = NULL;
    static const uint64_t expected[] = {0x2000, 0x2004, 0x200c};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        found = variable_named(variables, "count", found);
        assert_int_equal(found->address, expected[i]);
    }
    assert_null(variable_named(variables, "count", found));
    assert_int_equal(variable_named(variables, "mill::count", NULL)->size, 8);
    assert_null(variable_named(variables, "main", NULL));
    symbol_file_free(&file);
}

RUN_TESTS(cmocka_unit_test(a_gnu_map_gives_a_size_only_where_no_static_variable_can_hide),
          cmocka_unit_test(a_listing_without_sizes_runs_to_the_next_symbol),
          cmocka_unit_test(the_innermost_variable_wins_and_a_label_does_not),
          cmocka_unit_test(other_linkers_give_sizes),
          cmocka_unit_test(a_name_finds_each_variable_that_has_it))
