"""A program runs under the native engine as it does unrecorded, or does not run at all."""

import os
import subprocess

from tests.record.support import PTRACE, RecorderCase, functions
from tests.support import PROGRAM

MODES = (
    "signal_timeout",
    "socket_timeout",
    "registers",
    "threads",
    "whole_message",
    "whole_copy",
    "whole_read",
    "sandbox",
    "own_tracer",
)


class Unchanged(RecorderCase):
    source = "unseen.c", "-O2"

    def assert_all_unchanged(self, **options):
        """Each mode fails the shell with its name."""
        script = "".join(f"./program {mode} || echo {mode}; " for mode in MODES)
        self.assertEqual(self.record("--rate", 1000, "--", "sh", "-c", script, **options), b"")
        self.assertLessEqual({"program"}, {each["process"] for each in self.samples()})

    def test_with_our_own_rights(self):
        self.need_native_engine()
        self.assert_all_unchanged()

    def test_as_a_plain_user(self):
        self.need_native_engine(plain_user=True)
        self.assert_all_unchanged(**self.give_up_root())

    def test_a_sandbox_that_is_recorded_by_its_pid(self):
        self.need_native_engine()
        shell = self.start("sh", "-c", "read go; exec ./program sandbox", stdin=subprocess.PIPE)
        recorder = self.start_recording("--rate", 1000, "--pid", shell.pid)
        shell.stdin.close()
        self.finish(recorder, 0)
        self.assertEqual(shell.wait(), 0)

    def test_a_build_with_address_sanitizer(self):
        """Its check for leaks, at its exit, traces the program's threads."""
        self.need_native_engine()
        self.record("--", self.build("workload.c", "-fsanitize=address"), "alternate", 1, 0.2)
        self.assertNotIn("Sanitizer", self.said)


class Refusal(RecorderCase):
    def run_forbidden(self, *arguments):
        forbid = self.build("forbid.c", name="forbid")
        command = map(str, [forbid, PROGRAM, "record", "-o", "run.tmill", *arguments])
        return subprocess.run(list(command), cwd=self.folder, capture_output=True, text=True)

    def test_the_program_is_not_started_and_the_remedies_are_said(self):
        done = self.run_forbidden("--", "touch", "started")
        self.assertEqual(done.returncode, 2)
        self.assertRegex(done.stderr, "refuses perf_event_open.*--cap-add=PERFMON.*--engine ptrace")
        self.assertEqual(sorted(os.listdir(self.folder)), ["forbid", "program"])

    def test_the_ptrace_engine_does_without(self):
        done = self.run_forbidden(*PTRACE, "--", self.program, "alternate", 0, 1)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertTrue([each for each in self.samples() if "compute" in functions(each)])
