#include "model/processes.h"

#include "testing/support.h"

static struct tables tables;

static const struct thread *process(uint64_t pid) {
    return tables_thread(&tables, &(struct thread){.pid = pid, .tid = UNKNOWN});
}

static void load(struct process_table *table, uint64_t pid, const char *path, uint64_t address,
                 uint64_t time_ns) {
    struct mapping mapping = {address, 100, 0, tables_module(&tables, span_of(path), span_of("")),
                              MAPPING_HAS_ADDRESS | MAPPING_HAS_SIZE};
    processes_take(table,
                   &(struct detail){.type = TRACEMILL_LOAD,
                                    .thread = process(pid),
                                    .mapping = tables_mapping(&tables, mapping)},
                   time_ns);
}

static const char *owner(struct process_table *table, uint64_t pid, uint64_t address,
                         uint64_t time_ns) {
    const struct mapping *mapping = processes_find(table, pid, address, time_ns, NULL, &ALL_TIME);
    return mapping ? mapping->module->name : "none";
}

TEST(a_fork_copies_and_an_exec_replaces) {
    struct process_table table = {0};
    load(&table, 1, "sh", 1000, 0);
    load(&table, 1, "libc", 2000, 0);
    processes_take(&table,
                   &(struct detail){.type = TRACEMILL_FORK, .thread = process(2), .parent_pid = 1},
                   10);
    load(&table, 1, "plugin", 3000, 15);
    processes_take(&table, &(struct detail){.type = TRACEMILL_EXEC, .thread = process(2)}, 20);
    load(&table, 2, "ls", 1000, 20);
    assert_string_equal(owner(&table, 2, 1050, 19), "sh");
    assert_string_equal(owner(&table, 2, 3050, 19), "none");
    assert_string_equal(owner(&table, 2, 1050, 20), "ls");
    assert_string_equal(owner(&table, 2, 2050, 20), "none");
    assert_string_equal(owner(&table, 1, 1050, 20), "sh");
    assert_string_equal(owner(&table, 3, 1050, 20), "none");
    assert_string_equal(owner(&table, UNKNOWN, 1050, 20), "none");
    processes_free(&table);
}

TEST(a_load_replaces_what_it_covers_and_one_with_no_pid_holds_for_all) {
    struct process_table table = {0};
    load(&table, UNKNOWN, "kernel", 9000, 0);
    load(&table, 1, "old", 1000, 0);
    load(&table, 1, "new", 1050, 10);
    assert_string_equal(owner(&table, 1, 1060, 9), "old");
    assert_string_equal(owner(&table, 1, 1060, 10), "new");
    assert_string_equal(owner(&table, 1, 9001, 10), "kernel");
    assert_string_equal(owner(&table, 7, 9001, 10), "kernel");
    processes_free(&table);
}

TEST(a_process_may_load_any_number_of_libraries) {
    struct process_table table = {0};
    for (uint64_t i = 0; i < MAX_SEGMENTS; i++)
        load(&table, 1, "old", 1000 + i, i);
    load(&table, 1, "new", 1000 + MAX_SEGMENTS, MAX_SEGMENTS);
    assert_string_equal(owner(&table, 1, 1000 + MAX_SEGMENTS, MAX_SEGMENTS - 1), "old");
    assert_string_equal(owner(&table, 1, 1000 + MAX_SEGMENTS, MAX_SEGMENTS), "new");
    processes_free(&table);
}

RUN_TESTS(cmocka_unit_test(a_process_may_load_any_number_of_libraries),
          cmocka_unit_test(a_fork_copies_and_an_exec_replaces),
          cmocka_unit_test(a_load_replaces_what_it_covers_and_one_with_no_pid_holds_for_all))
