"""`diff` and `--no-idle` on real recordings."""

import subprocess
import time

from tests.record.support import RecorderCase, functions
from tests.support import DATA, tool


class Verdicts(RecorderCase):
    def test_calls_recorded_for_a_fixed_time_are_the_same_as_far_as_both_go(self):
        for name, seconds in ("a", 1.5), ("b", 2.5):
            self.run_program(
                "record", "-o", name, "--break", "rest", "--duration", seconds, self.program
            )
        self.assertIn("the same events as far as both go", self.text("diff", "a", "b"))

    def test_a_program_that_ends_early_differs(self):
        self.run_program("record", "-o", "a", "--break", "rest", self.program, "alternate", 0, 0.1)
        self.run_program("record", "-o", "b", "--break", "rest", "--count", 3, self.program)
        self.assertEqual(self.json("diff", "a", "b", status=1)["divergence"]["cause"], "length")

    def test_both_engines_name_functions_alike(self):
        self.build("nest.cpp", "-O2", compiler="c++")
        self.assert_same(self.program, self.program, "gdb")

    def test_one_rust_source_built_twice(self):
        for name in "one", "two":
            tool(
                "rustc",
                "-O",
                "-C",
                f"metadata={name}",
                DATA / "programs/nest.rs",
                "-o",
                name,
                cwd=self.folder,
            )
        self.assert_same("./one", "./two", "native")

    def assert_same(self, first, second, engine):
        for name, program, way in ("a", first, "native"), ("b", second, engine):
            process = self.start(program, stdout=subprocess.PIPE)
            process.stdout.readline()
            time.sleep(0.2)
            self.run_program(
                "record", "-o", name, "--engine", way, "--pid", process.pid, "--duration", 1
            )
            process.kill()
        rows = self.json("diff", "a", "b", "--function", "*outer*")["functions"]
        [outer] = [row["total"] for row in rows if "outer" in row["function"]]
        self.assertTrue(outer["before"] and outer["after"])

    def test_rusts_parked_thread_is_idle(self):
        tool("rustc", "-O", "-g", DATA / "programs/nest.rs", "-o", self.program)
        self.record_enough("--", self.program, within="nest::inner")
        times = [each["time_ns"] for each in self.samples("--function", "nest::inner")]
        tick = times[len(times) // 2]
        busy = self.samples("--no-idle", "--since", f"{tick}ns", "--until", f"{tick + 1}ns")
        self.assertEqual(["nest::inner" in functions(each) for each in busy], [True])
        self.assertIn("nest::main::", self.said)
