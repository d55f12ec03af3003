"""The recorder neither changes what a program does, nor is misled about where its time goes."""

import os
import signal
import subprocess
from pathlib import Path

from tests.record.support import (
    PTRACE,
    RecorderCase,
    functions,
    is_in_system_call,
    status_of,
    threads_of,
    wait_until,
)
from tests.support import extended, of_type


class BothEngines:
    source = "habits.c", "-O1"

    def test_a_trivial_handler_gets_few_samples(self):
        self.record("--rate", 200, "--", self.program, "timer")
        self.assertLess(self.share("on_tick"), 0.03)

    def test_a_long_handler_is_unwound_through_the_vdso_and_its_own_stack(self):
        self.record("--rate", 100, "--", self.program, "handler")
        stacks = [
            functions(each)
            for each in self.samples()
            if each["frames"][0].get("module") == "[vdso]"
        ]
        self.assertTrue(stacks)
        for stack in stacks:
            self.assertLessEqual(
                {"on_request", "<signal handler called>", "handler", "main"}, set(stack)
            )

    def test_sigstop_holds_until_sigcont(self):
        arguments = "--rate", 100, "--", self.program, "stop"
        recorder = self.start_recording(
            *arguments, samples=30, within='"stop"', stdout=subprocess.PIPE
        )
        os.kill(self.child_of(recorder, "program"), signal.SIGCONT)
        self.finish(recorder, 0)
        self.assertEqual(recorder.stdout.read(), b"continued\n")

    def test_a_stopped_process_is_left_stopped(self):
        target = self.start(self.program, "stop")
        wait_until(lambda: status_of(target.pid, "State") == "T")
        self.record_enough("--pid", target.pid, samples=10)
        self.assertEqual(self.share("stop"), 1)
        wait_until(lambda: status_of(target.pid, "State") == "T")

    def test_a_stack_past_the_limit_is_partial(self):
        target = self.start(self.program, "deep")
        wait_until(lambda: status_of(target.pid, "State") == "T")
        self.record("--pid", target.pid, "--rate", 1, "--duration", 1)
        [sample] = self.samples()
        self.assertTrue(sample["partial"])
        self.assertAlmostEqual(len(sample["frames"]), 10000, delta=5)

    def test_an_endless_wait_does_not_fail(self):
        """Else all three would at each stop. One stop that comes late under GDB may slip by."""
        output = self.record("--rate", 50, "--", self.build("crowd.c"), 3, 1)
        self.assertLessEqual(int(output.split()[1]), 3)


class LocalEngines(BothEngines):
    def test_a_storm_of_signals_leaves_the_program_its_time(self):
        self.record("--rate", 500, "--", self.program, "fast_timer")
        self.assertGreater(self.share("work"), 0.9)

    def test_loading_libraries_is_not_inflated(self):
        self.record("--rate", 500, "--", self.program, "plugins")
        self.assertGreater(self.share("usleep"), 0.6)
        self.assertLess(self.share("_dl_debug_state"), 0.02)

    def test_short_bursts_get_their_share(self):
        share = float(self.record("--rate", 1000, "--", self.program, "bursts"))
        verdict = self.json("validate", "run.tmill", "--max-loss", 100)
        lost = verdict["missing"] / (verdict["samples"] + verdict["missing"])  # from either part
        self.assertAlmostEqual(
            self.share("read_clock") * (1 - lost) + lost / 2, share, delta=0.25 + lost / 2
        )

    def test_a_running_stack_is_whole_past_the_part_that_is_copied(self):
        arguments = "--", self.program, "deep_work"
        self.record_enough(*arguments, rate=("--rate", 25), samples=20, within='"work_for"')
        stacks = [functions(each) for each in self.samples() if "work_for" in functions(each)]
        self.assertEqual(
            {(each.count("work_in_depth"), each[-1]) for each in stacks[:20]}, {(301, "_start")}
        )

    def test_generated_code_has_the_names_of_its_map(self):
        for habit in "named_code", "code_named_at_exit":
            recorder = self.start_recording("--", self.program, habit, within='"work_for"')
            names = Path(f"/tmp/perf-{self.child_of(recorder, 'program')}.map")
            self.addCleanup(names.unlink, missing_ok=True)
            recorder.terminate()
            self.finish(recorder, 0)
            stacks = [functions(each) for each in self.samples() if "work_for" in functions(each)]
            callers = {each[each.index("work_for") + 1] for each in stacks[:5]}
            self.assertEqual(callers, {"made by me"}, habit)
            self.assertEqual({each[-1] for each in stacks[:5]}, {"_start"})


@extended
class Ptrace(LocalEngines, RecorderCase):
    engine = PTRACE

    def test_a_thread_that_waits_is_not_traced(self):
        target = self.start(self.build("crowd.c"), 8, 60)
        wait_until(lambda: sum(map(is_in_system_call, threads_of(target.pid))) == 8)
        waiters = [tid for tid in threads_of(target.pid) if tid != target.pid]
        switches = [status_of(tid, "\nvoluntary_ctxt_switches") for tid in waiters]
        recorder = self.start_recording("--pid", target.pid, within="compute")
        self.assertEqual({status_of(tid, "TracerPid") for tid in waiters}, {"0"})
        recorder.terminate()
        self.finish(recorder, 0)
        self.assertEqual([status_of(tid, "\nvoluntary_ctxt_switches") for tid in waiters], switches)


@extended
class Native(LocalEngines, RecorderCase):
    def setUp(self):
        self.need_native_engine()
        super().setUp()

    def test_a_blocking_write_comes_back_whole(self):
        for habit in "slow_pipe", "slow_socket":
            self.assertEqual(
                self.record("--rate", 5000, "--", self.program, habit), b"1048576 whole\n"
            )

    def record_timed_wait(self):
        """Returns the samples of the wait."""
        result, switches = self.record("--rate", 1000, "--", self.program, "timed_wait").split()
        self.assertEqual(result, b"0")
        self.assertLess(int(switches), 5)
        return [each for each in self.samples() if "timed_wait" in functions(each)]

    def test_a_timed_wait_is_not_woken(self):
        self.assertGreater(len(self.record_timed_wait()), 10)

    def test_a_wait_that_needs_a_frame_pointer_is_whole_and_still_not_woken(self):
        self.build("habits.c", "-O0")
        waits = [each for each in self.record_timed_wait() if each["state"] == "waiting"]
        self.assertEqual({functions(each)[-1] for each in waits}, {"_start"})

    def test_an_ignored_signal_neither_ends_a_wait_nor_keeps_it_going(self):
        self.assertEqual(self.record("--", self.program, "ignored_signals").split()[0], b"0")

    def test_no_byte_is_lost_or_repeated_as_recorders_come_and_go(self):
        target = self.start(self.program, "slow_pipes", stdout=subprocess.PIPE)
        for _ in range(5):
            self.record("--pid", target.pid, "--rate", 5000, "--duration", 0.2)
        self.assertEqual({target.stdout.readline() for _ in range(3)}, {b"1048576 whole\n"})


@extended
class Gdb(BothEngines, RecorderCase):
    engine = "--engine", "gdb"

    def assert_warned(self, text):
        """At the time, and whenever the trace is read."""
        self.assertIn(text, self.said)
        self.assertIn(text, self.text("info", "run.tmill") + self.said)

    def test_a_storm_of_signals_is_warned_of(self):
        self.record("--duration", 2, "--", self.program, "fast_timer")
        self.assert_warned("SIGALRM comes too often")

    def test_its_own_breakpoint_gets_no_samples(self):
        self.record("--rate", 100, "--", self.program, "plugins")
        self.assertEqual(self.share("_dl_debug_state"), 0)
        self.assertTrue(of_type(self.dump("run.tmill", "--findings"), "finding"))
        self.assert_warned("GDB holds the program while it reads each library")

    def test_a_short_write_is_warned_of(self):
        self.assertTrue(self.record("--", self.program, "slow_pipe").endswith(b"lost\n"))
        self.assert_warned("made a blocking write come back short")

    def test_a_failed_wait_is_warned_of(self):
        self.assertTrue(self.record("--", self.program, "timed_wait").startswith(b"-1"))
        self.assert_warned("fail with EINTR")
