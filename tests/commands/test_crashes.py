"""Grouping crashes: on cores of a real program, and on synthetic stacks."""

from tests.commands.test_waits import sample
from tests.support import DATA, Case, of_type, tool

OWN = "parse serve loop"
AFTERMATHS = [
    "__pthread_kill_implementation raise abort __assert_fail_base __assert_fail",
    "@libc.so.6 gsignal@libc.so.6 abort@libc.so.6 @libc.so.6 @libc.so.6 cfree@libc.so.6",
    "raise abort __libc_message malloc_printerr _int_free free",
    "__memmove_avx_unaligned_erms",
    "raise abort log_and_die __cxxabiv1::__terminate std::terminate() __cxa_throw",
    "raise write_report on_fatal_signal <signal~handler~called>",
    "waitpid start_debugger on_fatal_signal __restore_rt strlen",
    "raise abort on_fatal_signal <signal~handler~called> raise abort",
    "abort __sanitizer::Die() __asan::ReportGenericError() __asan_report_load4",
    "memcpy@libasan.so.8",
    "abort my_hook std::panicking::rust_panic_with_hook rust_begin_unwind "
    "core::panicking::panic_fmt core::option::unwrap_failed",
    "runtime.raise runtime.fatalpanic runtime.gopanic runtime.panicmem runtime.sigpanic",
]


class Groups(Case):
    def crash(self, stack, signal="SIGSEGV", words=""):
        script = f"signal pid=1 tid=2 text={signal}\n" if signal else ""
        script += sample(1, "churn start_thread", "", at=None)
        return script + sample(2, stack, f"crashed {words}", at=None)

    def groups(self, *scripts):
        self.names = [self.write_trace(f"{n}.tmill", each) for n, each in enumerate(scripts)]
        return self.json("report", *self.names)["crashes"]

    def functions(self, *stacks):
        return [each["functions"] for each in self.groups(*map(self.crash, stacks))]

    def test_the_way_out_is_no_part_of_the_cause(self):
        [group] = self.groups(*(self.crash(f"{top} {OWN} main") for top in AFTERMATHS))
        expected = {"signal": "SIGSEGV", "functions": OWN.split(), "inputs": self.names}
        self.assert_holds(group, expected)

    def test_a_library_that_calls_the_program_back_hides_nothing(self):
        stack = "compare qsort@libasan.so.8 sort std::panicking::try main __libc_start_main"
        self.assertEqual(self.functions(stack), [["compare", "sort", "main"]])

    def test_a_crash_in_a_handler_of_another_signal_is_in_that_handler(self):
        stack = "raise on_crash <signal~handler~called> tick <signal~handler~called> any main"
        self.assertEqual(self.functions(stack)[0][0], "tick")

    def test_spelling_and_recursion_part_no_group_but_a_caller_does(self):
        self.assertEqual(
            self.functions(
                "Tree::walk load main",
                "Tree::walk(int) Tree::walk(int) load.constprop.0 main _start",
                "Tree::walk save main",
            ),
            [["Tree::walk", "load", "main"], ["Tree::walk", "save", "main"]],
        )

    def test_a_stack_overflow_is_one_group_wherever_it_ends(self):
        stacks = [f"{top} {'b c a ' * 40} main" for top in ("", "a", "c a", "malloc grow a")]
        self.assertEqual(self.functions(*stacks), [["a", "b", "c"]])

    def test_unnamed_code_goes_by_its_offset(self):
        stacks = [f"abort @app~~offset={offset}" for offset in (16, 16, 32)]
        scripts = [self.crash(stack).replace("~~", " ") for stack in stacks]
        groups = [(each["functions"], each["count"]) for each in self.groups(*scripts)]
        self.assertEqual(groups, [(["app+0x10"], 2), (["app+0x20"], 1)])

    def test_a_cut_stack_joins_the_only_group_that_it_fits(self):
        cut = self.crash("parse", words="partial")
        self.assertEqual([each["count"] for each in self.groups(cut, self.crash(OWN))], [2])
        self.assertEqual(len(self.groups(cut, self.crash(OWN), self.crash("parse other"))), 3)

    def test_signals_are_counted_and_one_crash_printed_twice_is_one(self):
        twice = self.crash(OWN) + self.crash(OWN, signal=None)
        late = self.crash(OWN, signal=None) + "signal text=heap-buffer-overflow\n"
        log = self.crash(OWN) + self.crash("other", "SIGBUS")
        first, second = self.groups(late, twice, log, sample(1, "f", ""))
        self.assertEqual(first["signals"], {"SIGSEGV": 2, "heap-buffer-overflow": 1})
        self.assert_holds(first, {"count": 3, "signal": "SIGSEGV", "inputs": self.names[:3]})
        self.assert_holds(second, {"signal": "SIGBUS", "inputs": ["2.tmill"]})
        text = self.text("report", *self.names)
        self.assertIn("crashed in 1 other input\n      3  SIGSEGV (2), heap-buffer-overflow", text)

    def test_a_trace_with_no_crash_says_so_only_if_asked(self):
        self.assertNotIn("Crashes", self.text("report", DATA / "gdb/pmp.txt"))
        self.run_program("report", DATA / "gdb/pmp.txt", "--show", "crashes")
        self.assertIn("no thread is known to have crashed", self.said)
        self.assertEqual(self.dump(DATA / "gdb/pmp.txt", "--crashed"), [])
        self.assertIn("--crashed matches no thread", self.said)


class Cores(Case):
    def test_three_bugs_among_busy_bystanders(self):
        program = self.build("bugs.c", "-O0")
        (self.folder / "cores").mkdir()
        for name in "null.1", "null.2", "null.3", "assert.1", "assert.2", "free.1":
            commands = ["-ex", f"run {name.split('.')[0]}", "-ex", f"gcore cores/{name}"]
            limit = 'ulimit -s 256; exec "$@"'  # which keeps the threads' stacks small
            gdb = ["gdb", "-nx", "-batch", "-readnever", *commands, program]
            tool("sh", "-c", limit, "sh", *gdb, cwd=self.folder)
        self.run_program("convert", "cores", "-o", "all.tmill")
        for source in "cores", "all.tmill":
            self.assertEqual(
                [
                    (each["signal"], each["functions"], len(each["inputs"]))
                    for each in self.json("report", source)["crashes"]
                ],
                [
                    ("SIGSEGV", ["measure_name", "serve", "main"], 3),
                    ("SIGABRT", ["check_balance", "serve", "main"], 2),
                    ("SIGABRT", ["release_twice", "serve", "main"], 1),
                ],
            )
        self.assertRegex(
            self.text("report", "cores").split("\n\n")[1],
            r"^Crashes.*\n +3  SIGSEGV in measure_name \(bugs.c:\d+\) < serve < main\n"
            r" +cores/null.1, cores/null.2, cores/null.3\n",
        )
        events = self.dump("cores", "--crashed")
        self.assertEqual([each["crashed"] for each in of_type(events, "sample")], [True] * 6)
        self.assertEqual(len(of_type(events, "signal")), 6)
