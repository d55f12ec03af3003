"""Calls and steps, which GDB records."""

from tests.record.support import RecorderCase
from tests.support import extended, of_type, tool


class Breakpoints(RecorderCase):
    def test_calls_are_counted_through_recursion_and_threads(self):
        self.record(
            "--break",
            "fibonacci",
            "--break",
            "rest",
            "--",
            self.program,
            "calls",
        )
        self.run_program("validate", "run.tmill")
        calls = {row["function"]: row for row in self.json("report", "run.tmill")["calls"]}
        self.assertEqual((calls["fibonacci"]["count"], calls["rest"]["count"]), (40, 1))
        self.assertGreater(calls["rest"]["total_ns"], 0.19e9)
        events = self.dump("run.tmill")
        self.assertEqual(len(of_type(events, "exit")), 41)
        self.assertEqual(max(event.get("depth", 0) for event in events), 5)

    def test_a_function_that_is_never_found_fails_and_keeps_an_older_trace(self):
        older = self.write("run.tmill", "older")
        breaks = "--break", "rest", "--break", 'no such"\nshell touch hit'
        self.record(*breaks, "--", self.program, "alternate", 0, 0, status=2)
        self.assertIn("no function no such", self.said)
        self.assertFalse((self.folder / "hit").exists())
        self.assertEqual(older.read_text(), "older")

    def test_count_stops_after_that_many_calls(self):
        self.record("--break", "rest", "--count", 2, "--", self.program)
        self.assertEqual(self.calls(), [("entry", "rest", 0), ("exit", "rest", 0)] * 2)

    def test_symbols_find_a_function_of_a_stripped_program(self):
        tool("strip", "program", "-o", "bare", cwd=self.folder)
        self.record("--break", "fibonacci", "--symbols", "program", "--", "./bare", "calls")
        self.assertEqual(self.json("report", "run.tmill")["calls"][0]["count"], 40)
        self.run_program("validate", "run.tmill")

    def test_a_tail_call_returns_with_its_caller(self):
        self.build("workload.c", "-O2")
        breaks = "--break", "first_of_chain", "--break", "last_of_chain"
        self.record(*breaks, "--", self.program, "tail", 2, status=5)
        calls = [
            (event["type"], event["depth"]) for event in self.dump("run.tmill") if "depth" in event
        ]
        self.assertEqual(calls, [("entry", 0), ("entry", 1), ("exit", 1), ("exit", 0)])

    def test_breakpoints_are_gone_after_detaching(self):
        target = self.start(self.program)
        self.record("--pid", target.pid, "--break", "rest", "--duration", 1.5)
        self.assertGreater(self.json("report", "run.tmill")["calls"][0]["count"], 0)
        self.assert_runs_free(target)

    def test_steps_show_the_register_where_two_runs_part(self):
        for name, number in ("a", 4), ("b", 4), ("c", 6):
            arguments = "--break", "scale", "--steps", 5, "--", self.program, "scale", number
            self.run_program("record", "-o", f"{name}.tmill", *arguments, status=3 * number + 1)
        steps = of_type(self.dump("a.tmill"), "step")
        self.assertEqual([step["function"] for step in steps], ["scale"] * 5)
        self.assertTrue(any("0xd" in step["changed"].values() for step in steps))
        self.run_program("diff", "a.tmill", "b.tmill")
        result = self.json("diff", "a.tmill", "c.tmill", status=1)
        self.assert_holds(
            result,
            {
                "before": {"ended": "exit 13"},
                "after": {"ended": "exit 19"},
                "divergence": {"registers": [{"before": "0x4", "after": "0x6", "bits": [1]}]},
            },
        )

    def test_steps_have_vector_and_floating_point_registers_too(self):
        source = """
            void mix(void) {
                __asm__("mov $-2, %rax; movq %rax, %xmm3; fld1; fstp %st(0); xor %eax, %eax; nop");
            }
            int main(void) { mix(); }
        """
        tool("cc", "-g", "-O1", "-fno-inline", self.write("mix.c", source), "-o", self.program)
        self.record("--break", "mix", "--steps", 6, "--", self.program)
        changes = [each["changed"] for each in of_type(self.dump("run.tmill"), "step")]
        self.assertEqual(changes[0].keys(), {"rax", "rip"})
        self.assertEqual(changes[0]["rax"], "0xfffffffffffffffe")
        [vector] = [name for name in changes[1] if name.endswith("mm3")]
        self.assertIn("0xfffffffffffffffe", changes[1][vector])
        self.assertEqual(changes[2]["st0"], "0x3fff8000000000000000")
        self.assertEqual((changes[4]["rax"], list(changes[5])), ("0x0", ["rip"]))


@extended
class Detours(RecorderCase):
    source = "detours.c", "-O1", "-fno-builtin"

    def assert_three_calls(self, function):
        self.assertEqual(self.calls(), [("entry", function, 0), ("exit", function, 0)] * 3)
        self.run_program("validate", "run.tmill")

    def causes(self):
        return [
            each["message"] for each in self.json("validate", "run.tmill", status=1)["findings"]
        ]

    def test_a_function_that_starts_with_a_loop(self):
        self.record("--break", "start_with_loop", "--", self.program, "loop")
        self.assert_three_calls("start_with_loop")

    def test_an_ifunc(self):
        for binding in "-Wl,-z,lazy", "-Wl,-z,now", "-static":
            self.build(*self.source, binding)
            self.record("--break", "strspn", "--", self.program, "ifunc")
            self.assert_three_calls("strspn")

    def test_a_function_in_a_library_that_comes_and_goes(self):
        self.record("--break", "cbrt", "--", self.program, "plugin")
        self.assertEqual([kind for kind, _, _ in self.calls()], ["entry", "exit"] * 3)

    def test_longjmp_is_no_return(self):
        breaks = [
            word for name in ("land", "pass_through", "jump_out") for word in ("--break", name)
        ]
        self.record(*breaks, "--", self.program, "longjmp")
        self.assertEqual([name for kind, name, _ in self.calls() if kind == "exit"], ["land"] * 3)
        self.assertEqual(sum("by longjmp" in cause for cause in self.causes()), 6)

    def test_an_exception_is_no_return(self):
        self.build("nest.cpp", "-O2", compiler="c++")
        self.record(
            "--break", "nest::outer", "--break", "nest::Middle::run", "--", self.program, "throw"
        )
        exits = of_type(self.dump("run.tmill"), "exit")
        self.assertEqual([(each["depth"], each["retval"]) for each in exits], [(0, "1")] * 2)
        self.assertEqual(sum("by an exception" in cause for cause in self.causes()), 2)

    def test_coroutines_are_no_recursion(self):
        self.record("--break", "yield", "--", self.program, "tasks")
        self.assertEqual(
            sorted(self.calls()), [("entry", "yield", 0)] * 4 + [("exit", "yield", 0)] * 4
        )
        self.run_program("validate", "run.tmill")

    def test_exec_ends_or_keeps_the_breakpoints(self):
        arguments = "--break", "start_with_loop", "--", self.program, "exec"
        self.assertEqual(self.record(*arguments, "echo", "next"), b"next\n")
        self.assert_three_calls("start_with_loop")
        self.record(*arguments, self.program, "loop")
        self.assertEqual(len(self.calls()), 12)

    def test_arguments_and_results_are_recorded_and_compared(self):
        arguments = "--break", "halve", "--break", "name_of", "--", self.program, "values"
        self.run_program("record", "-o", "other.tmill", *arguments, "more")
        self.record(*arguments)
        halve, half, name_of, name = [each for each in self.dump("run.tmill") if "depth" in each]
        self.assertEqual((halve["args"][0], half["retval"], name_of["args"]), ("2", "1", ["-2"]))
        self.assertIn('"values"', halve["args"][1])
        self.assertIn('"negative"', name["retval"])
        self.run_program("diff", "run.tmill", "other.tmill", status=1)
