"""`diff` and `--no-idle` on real recordings."""

import subprocess
import time

from tests.ci_job import run_job
from tests.record.support import RecorderCase, functions
from tests.support import DATA, extended, tool


@extended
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

    def test_the_manuals_job_fails_a_branch_that_crashes(self):
        done = run_job(self.folder, "sleep 0.05", "ulimit -c 0; kill -SEGV $$")
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn("1.tmill has exit 0 before, and signal SIGSEGV after", done.stdout)

    def test_another_exit_status_is_other_work(self):
        for name, status in ("a", 0), ("b", 3):
            self.run_program("record", "-o", name, "sh", "-c", f"exit {status}", status=status)
        self.assertIn("exit 0 before, and exit 3 after", self.text("diff", "a", "b", status=1))

    def test_a_longer_sleep_fails_although_it_is_idle(self):
        """The second sleep goes by how long the first run took, however the machine stalled."""
        start = time.monotonic()
        self.run_program("record", "-o", "a", "sleep", 0.3)
        self.run_program("record", "-o", "b", "sleep", 2 * (time.monotonic() - start) + 0.5)
        self.assertRegex(
            self.text("diff", "a", "b", "--slower", 10, "--no-idle", status=1),
            r"Elapsed time changed by \+\S+, which is over the limit of 10%\.",
        )

    def test_a_run_that_had_not_ended_is_not_as_fast_as_one_that_had(self):
        self.run_program("record", "-o", "a", "sleep", 0.3)
        self.record_enough("--pid", self.start("sleep", 600).pid, samples=5)
        text = self.text("diff", "a", "run.tmill", "--slower", 10, status=1)
        self.assertIn("exit 0 before, and no recorded end after", text)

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
