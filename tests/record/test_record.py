"""The recorder with the real GDB. These attach only to processes that they start."""

import os
import pty
import signal
import socket
import subprocess
import time
from collections import Counter
from pathlib import Path

from tests.support import PROGRAM, Case, of_type, tool


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)


def status_of(pid, key):
    return Path(f"/proc/{pid}/status").read_text().split(f"{key}:\t")[1].split()[0]


class RecorderCase(Case):
    def setUp(self):
        super().setUp()
        self.program = self.build("workload.c")

    def start(self, *command, **options):
        process = subprocess.Popen([str(word) for word in command], cwd=self.folder, **options)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def record(self, *arguments, **options):
        return self.run_program("record", "-o", "run.tmill", *arguments, **options)

    def totals(self, *options, status=0):
        report = self.json("report", "run.tmill", *options, status=status)
        return Counter({row["function"]: row["total"] for row in report["functions"]})

    def assert_valid(self):
        """It may have gaps, since the machine may be busy, but nothing else."""
        kinds = {
            event["kind"] for event in of_type(self.dump("run.tmill", "--findings"), "finding")
        }
        self.assertLessEqual(kinds, {"gap"})
        self.assertGreater(self.totals()["main"], 0)

    def assert_runs_free(self, process):
        wait_until(lambda: status_of(process.pid, "TracerPid") == "0")
        time.sleep(0.3)
        self.assertIn(status_of(process.pid, "State"), "RS")


class Sampling(RecorderCase):
    def test_waiting_and_computing_get_their_halves(self):
        self.record("--", self.program, "alternate", 1, 3)
        self.assertRegex(
            self.said, r"took \d+ of \d+ samples asked for .* paused [\d.]+% of the time"
        )
        totals = self.totals()
        self.assertAlmostEqual(totals["compute"] / totals["main"], 0.5, delta=0.1)
        self.assertAlmostEqual(totals["rest"] / totals["main"], 0.5, delta=0.1)
        self.assertAlmostEqual(totals["sleeper"], totals["main"], delta=5)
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
        verdict = self.json("validate", "run.tmill", status=1)
        self.assertEqual(verdict["samples"] + verdict["missing"], 2500)

    def test_a_command_keeps_its_arguments_streams_and_status(self):
        words = ["a b", "", '"; $HOME `x` *', "--rate", "two\nlines"]
        output = self.record(
            "--", "sh", "-c", 'printf "[%s]" "$@"; cat; exit 7', "sh", *words, stdin=b"in", status=7
        )
        self.assertEqual(output.decode(), "".join(f"[{word}]" for word in words) + "in")

    def test_its_own_signals_are_delivered_and_stored(self):
        self.record("--", self.program, "signals", status=4)
        names = [event["name"] for event in of_type(self.dump("run.tmill"), "signal")]
        self.assertEqual(names, ["SIGUSR1", "SIGINT", "SIGTRAP", "SIGTERM"])

    def test_a_program_that_blocks_signals_behind_a_wrapper_is_sampled(self):
        self.record("--", "env", self.program, "deaf", 0, 0.5)
        self.assertGreater(self.totals()["compute"], 0)

    def test_attaching_and_detaching(self):
        target = self.start(self.program, "alternate", 2)
        self.record("--pid", target.pid, "--duration", 0.6)
        self.assert_valid()
        self.assertEqual(len(self.json("report", "run.tmill")["threads"]), 3)
        self.assert_runs_free(target)

    def test_gdbserver_through_a_pipe(self):
        self.record(
            "--remote", f"| gdbserver - {self.program} alternate 1 1", "--exe", self.program
        )
        self.assert_valid()
        self.assertGreater(self.totals()["sleeper"], 0)

    def test_a_stripped_arm_program_under_qemu_is_named_from_its_map(self):
        flags = "-static", "-ffunction-sections", "-Wl,-Map=arm.map"
        program = self.build("workload.c", *flags, compiler="arm-linux-gnueabihf-gcc", name="arm")
        tool("arm-linux-gnueabihf-strip", program)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        qemu = self.start("qemu-arm", "-g", port, program)
        self.record(
            "--gdb",
            "gdb-multiarch",
            "--remote",
            f"127.0.0.1:{port}",
            "--exe",
            program,
            "--duration",
            1,
        )
        self.assertEqual(self.totals()["compute"], 0)
        self.assertGreater(self.totals("--symbols", "arm.map")["compute"], 5)
        self.assertIsNone(qemu.poll())


class Endings(RecorderCase):
    def start_recording(self, *arguments, **options):
        """Returns once some samples are on disk."""
        recorder = self.start(
            PROGRAM, "record", "-o", "run.tmill", *arguments, stderr=subprocess.DEVNULL, **options
        )
        output = self.folder / "run.tmill"
        wait_until(lambda: output.exists() and output.stat().st_size > 1500)
        return recorder

    def child_of(self, recorder, name):
        children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split()
        return next(int(pid) for pid in children if status_of(pid, "Name") == name)

    def test_ctrl_c_at_a_terminal(self):
        terminal, slave = pty.openpty()
        self.addCleanup(os.close, terminal)
        self.addCleanup(os.close, slave)

        def take_terminal():
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.close(os.open(os.ttyname(slave), os.O_RDWR))

        recorder = self.start_recording(
            "--", self.program, start_new_session=True, preexec_fn=take_terminal
        )
        os.write(terminal, b"\x03")
        self.assertEqual(recorder.wait(30), 128 + signal.SIGINT)
        self.assert_valid()

    def test_sigterm_is_passed_on_to_a_command(self):
        recorder = self.start_recording("--", self.program)
        recorder.terminate()
        self.assertEqual(recorder.wait(30), 128 + signal.SIGTERM)
        self.assert_valid()

    def test_a_killed_command(self):
        recorder = self.start_recording("--rate", 500, "--", self.program, "alternate", 3)
        os.kill(self.child_of(recorder, "program"), signal.SIGKILL)
        self.assertEqual(recorder.wait(30), 128 + signal.SIGKILL)
        self.assert_valid()

    def test_a_crash(self):
        self.record("--", self.program, "crash", status=128 + signal.SIGABRT)
        self.assert_valid()
        self.assertEqual(self.json("info", "run.tmill")["ended"], "signal SIGABRT")

    def test_an_attached_process_outlives_sigint(self):
        target = self.start(self.program)
        recorder = self.start_recording("--pid", target.pid)
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(30), 0)
        self.assert_valid()
        self.assert_runs_free(target)

    def test_an_attached_process_outlives_gdb(self):
        target = self.start(self.program, "alternate", 3)
        recorder = self.start_recording("--pid", target.pid)
        os.kill(self.child_of(recorder, "gdb"), signal.SIGKILL)
        self.assertEqual(recorder.wait(30), 1)
        self.assert_valid()
        self.assert_runs_free(target)

    def test_a_killed_recorder_leaves_a_salvageable_trace(self):
        target = self.start(self.program, "alternate", 3)
        recorder = self.start_recording("--pid", target.pid)
        time.sleep(1.5)
        recorder.kill()
        self.assertEqual(self.faults("run.tmill")[-1][0], "truncated")
        self.assertGreater(self.json("info", "run.tmill", status=1)["duration_ns"], 1e9)
        self.assert_runs_free(target)

    def test_a_recorder_killed_with_a_stop_on_its_way_leaves_the_process_running(self):
        target = self.start(self.program, "alternate", 3)
        for _ in range(4):
            self.start_recording("--pid", target.pid, "--rate", 2000).kill()
            self.assert_runs_free(target)
            (self.folder / "run.tmill").unlink()

    def test_refusals_say_what_to_do(self):
        ended = self.start("true")
        ended.wait()
        for arguments, advice in [
            (["--gdb", "no-such-gdb", "--", self.program], "install GDB"),
            (["--gdb", "true", "--", self.program], "must name a GDB"),
            (["--pid", ended.pid], "there is no process"),
            (["--", "no-such-program"], "cannot run"),
            (["--remote", "x\nshell touch hit"], "one short line"),
        ]:
            self.refused("record", "-o", "run.tmill", *arguments, saying=advice)
        self.assertEqual(os.listdir(self.folder), ["program"])

    def test_no_permission_to_attach(self):
        # A process that its owner may not read cannot be traced, except with root's capabilities.
        unprivileged = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
        self.program.chmod(0o111)
        target = self.start(self.program)
        done = subprocess.run(
            [
                *unprivileged,
                PROGRAM,
                "record",
                "-o",
                self.folder / "a.tmill",
                "--pid",
                str(target.pid),
                "--duration",
                "1",
            ],
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertIn("no permission to attach", done.stderr)


class Breakpoints(RecorderCase):
    def test_calls_are_counted_through_recursion_and_threads(self):
        self.record(
            "--break",
            "fibonacci",
            "--break",
            "rest",
            "--break",
            'no such"\nshell touch hit',
            "--",
            self.program,
            "calls",
        )
        self.assertIn("no function no such", self.said)
        self.assertFalse((self.folder / "hit").exists())
        self.run_program("validate", "run.tmill")
        calls = {row["function"]: row for row in self.json("report", "run.tmill")["calls"]}
        self.assertEqual((calls["fibonacci"]["count"], calls["rest"]["count"]), (40, 1))
        self.assertGreater(calls["rest"]["total_ns"], 0.19e9)
        events = self.dump("run.tmill")
        self.assertEqual(len(of_type(events, "exit")), 41)
        self.assertEqual(max(event.get("depth", 0) for event in events), 5)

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
        self.record("--pid", target.pid, "--break", "rest", "--duration", 0.8)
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
