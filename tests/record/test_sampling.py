"""Samples of one process, in each engine."""

import os
import shutil
import signal
from collections import Counter

from tests.record.support import (
    PTRACE,
    RecorderCase,
    functions,
    status_of,
    usual_engine,
    wait_until,
)
from tests.support import PROGRAM, extended, of_type


class Sampling(RecorderCase):
    engine = usual_engine()
    pauses = r"paused [\d.]+% of the time" if engine else "never paused"
    stored_signals = []

    def test_waiting_and_computing_get_their_halves(self):
        self.record("--rate", 100, "--", self.program, "alternate", 1, 3)
        self.assertRegex(self.said, rf"took \d+ of \d+ samples asked for .* {self.pauses}")
        totals = self.totals()
        verdict = self.json("validate", "run.tmill", "--max-loss", 100)
        lost = verdict["missing"] / (totals["main"] + verdict["missing"])  # from either half
        for half in "compute", "rest":
            self.assertAlmostEqual(totals[half] / totals["main"], 0.5, delta=0.1 + lost)
        # A thread that sleeps through a missed tick loses nothing, so each has its own gaps.
        ticks = Counter(each["tid"] for each in self.samples())
        for gap in self.gaps():
            ticks[gap.get("tid")] += gap["missing"]
        sleeper = next(each for each in self.samples() if "sleeper" in functions(each))
        self.assertAlmostEqual(ticks[sleeper["tid"]] / ticks[sleeper["pid"]], 1, delta=0.05)
        self.assertGreater(totals["sleeper"], 0.95 * totals["main"] - verdict["missing"])
        info = self.json("info", "run.tmill")
        self.assertLessEqual(
            {"program", "sleeper"}, {thread["thread"] for thread in info["threads"]}
        )
        self.assertLessEqual(
            {"program", "libc.so.6"}, {module["module"] for module in info["modules"]}
        )
        self.assertEqual(info["ended"], "exit 0")

    def test_every_tick_is_a_sample_or_a_gap(self):
        self.record("--rate", 5000, "--duration", 0.5, "--", self.program)
        verdict = self.json("validate", "run.tmill", "--max-loss", 100)
        self.assertEqual(verdict["samples"] + verdict["missing"], 2500)

    def test_a_command_keeps_its_arguments_streams_and_status(self):
        words = ["a b", "", '"; $HOME `x` *', "--rate", "two\nlines"]
        output = self.record(
            "--", "sh", "-c", 'printf "[%s]" "$@"; cat; exit 7', "sh", *words, stdin=b"in", status=7
        )
        self.assertEqual(output.decode(), "".join(f"[{word}]" for word in words) + "in")

    def test_its_own_signals_are_delivered(self):
        self.record("--", self.program, "signals", status=4)
        names = [event["name"] for event in of_type(self.dump("run.tmill"), "signal")]
        self.assertEqual(names, self.stored_signals)

    def test_a_program_that_blocks_signals_behind_a_wrapper_is_sampled(self):
        recorder = self.start_recording("--", "env", self.program, "deaf", within="compute")
        os.kill(self.child_of(recorder, "program"), signal.SIGKILL)
        self.finish(recorder, 128 + signal.SIGKILL)
        self.assertGreater(self.totals()["compute"], 0)

    def test_attaching_and_detaching(self):
        target = self.start(self.program, "alternate", 2)
        wait_until(lambda: status_of(target.pid, "Threads") == "3")
        self.record("--pid", target.pid, "--duration", 0.6)
        self.assert_valid()
        self.assertEqual(len(self.json("report", "run.tmill")["threads"]), 3)
        self.assert_runs_free(target)

    def test_pc_only_takes_one_frame(self):
        self.record_enough("--pc-only", "--", self.program, samples=5, within="compute")
        self.assertEqual(
            {len(sample["frames"]) for sample in self.samples() if "inlined" not in str(sample)},
            {1},
        )
        self.assertGreater(self.totals()["compute"], 0)

    def test_symbols_name_a_stripped_program_as_it_is_recorded(self):
        self.record_enough(
            "--symbols", "old", "--", self.build_mill("old"), 60, within="grind", samples=1
        )
        self.assertGreater(self.totals()["grind"], 0)

    def test_arguments_are_stored_only_on_request(self):
        command = "--", self.program, "alternate", 0, 60, "secret"
        self.record_enough(*command, samples=3)
        self.assertEqual(self.json("info", "run.tmill")["command"], str(self.program))
        self.assertNotIn("secret", self.text("dump", "--json", "run.tmill"))
        self.record_enough("--arguments", *command, samples=3)
        self.assertRegex(self.json("info", "run.tmill")["command"], " 0 60 secret$")

    def test_the_output_never_replaces_the_program(self):
        script = self.write("bin/script", "#!/bin/sh\n")
        script.chmod(0o755)
        target = self.start(self.program)
        before = self.program.read_bytes()
        path = {"PATH": f"{self.folder}:{script.parent}:{os.environ['PATH']}"}
        for output, *arguments in [
            ("program", "--", "program"),
            ("program", "--", "env", "./program"),
            ("program", "--pid", target.pid),
            (script, "--", "script"),
        ]:
            self.refused("record", "-o", output, *arguments, env=path, saying="the program itself")
        self.assertEqual(self.program.read_bytes(), before)


@extended
class SamplingWithPtrace(Sampling):
    engine = PTRACE
    pauses = r"running threads were paused [\d.]+% of the time"


@extended
class SamplingWithGdb(Sampling):
    engine = "--engine", "gdb"
    pauses = r"paused [\d.]+% of the time"
    stored_signals = ["SIGUSR1", "SIGINT", "SIGTRAP", "SIGTERM"]

    def test_it_slows_down_unless_it_has_a_rate(self):
        crowd = "--", self.program, "alternate", 64
        self.record_enough(*crowd, rate=(), samples=5 * 64, within="sleeper")
        self.assertIn("the rate is slowed", self.said)
        *_, earlier, later = sorted({sample["time_ns"] for sample in self.samples()})
        self.assertGreater(later - earlier, 10e6)
        self.record("--duration", 0.5, "--rate", 100, *crowd)
        self.assertEqual(self.json("info", "run.tmill")["period_ns"], 10e6)

    def test_a_second_pid_is_refused(self):
        pids = [word for _ in range(2) for word in ("--pid", self.start(self.program).pid)]
        self.refused(
            "record", "-o", "run.tmill", *self.engine, *pids, saying="one process at a time"
        )


class NativeSampling(RecorderCase):
    engine = usual_engine()

    def test_it_needs_neither_gdb_nor_root(self):
        self.record("--", self.program, "alternate", 0, 0.4, env={"PATH": "/none"})
        self.assert_valid()
        self.record_enough("--", self.program, "alternate", 1, **self.give_up_root())
        self.assert_valid()

    def test_each_sample_has_its_state(self):
        self.record_enough("--", self.program, "alternate", 1, samples=60, within="compute")
        for function, state in ("compute", "running"), ("sleeper", "waiting"), ("rest", "waiting"):
            samples = [each for each in self.samples() if function in functions(each)]
            states = [
                each["state"] for each in samples if state == "running" or "queued" not in each
            ]
            self.assertGreater(states.count(state), 0.8 * len(states), function)

    def test_a_crowd_is_never_woken(self):
        self.need_native_engine()
        crowd = self.build("crowd.c", "-O2")
        output = self.record("--rate", 1000, "--", crowd, 64, 1)
        self.assertEqual(output.split()[1], b"0")
        whole = [each for each in self.samples() if not each.get("partial")]
        waiters = {each["tid"] for each in whole if "await_events" in functions(each)}
        self.assertEqual(len(waiters), 64)

    def test_gdb_takes_over_for_another_architecture(self):
        self.write("spin.c", "void _start(void) { for (;;) {} }")
        program = self.build(self.folder / "spin.c", "-m32", "-nostdlib", "-static", name="spin")
        self.engine = ()
        self.record_enough("--", program, samples=1)
        self.assertIn("so GDB takes over", self.said)
        self.assertGreater(self.totals()["_start"], 0)
        for engine in "native", "ptrace":
            self.refused("record", "-o", "a", "--engine", engine, "--", program, saying="x86-64")

    def test_files_are_read_in_the_programs_own_mount_namespace(self):
        (self.folder / "private").mkdir()
        script = "mount -t tmpfs none private && mv program private && "
        script += "exec private/program alternate 0 0.5"
        shutil.copy(PROGRAM, self.folder / "private/program")  # what the path leads to outside
        self.record("--", "unshare", "--map-root-user", "--mount", "sh", "-c", script)
        self.assertGreater(self.totals()["compute"], 0)
