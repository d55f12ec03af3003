"""Each way that a recording can end, in each engine."""

import os
import pty
import signal
import subprocess

from tests.record.support import (
    PTRACE,
    RecorderCase,
    has_ended,
    ignore_hangups,
    limit_files,
    status_of,
    usual_engine,
    wait_until,
)
from tests.support import PROGRAM, extended


class BothEngines:
    def test_duration_ends_a_command_even_if_it_ignores_sigterm(self):
        self.record("--duration", 1, "--", self.program, "deaf")
        self.assert_valid()
        self.assertTrue(has_ended(self.samples()[0]["pid"]))

    def test_an_attached_process_that_ends(self):
        target = self.start(self.program)
        recorder = self.start_recording("--pid", target.pid)
        target.terminate()
        self.finish(recorder, 0)
        self.assert_valid()
        self.assertEqual(target.wait(30), -signal.SIGTERM)
        self.assertEqual(self.json("info", "run.tmill")["ended"], "signal SIGTERM")

    def test_a_command_outlives_a_killed_recorder(self):
        recorder = self.start_recording("--", self.program, "alternate", 2)
        command = self.child_of(recorder, "program")
        self.addCleanup(os.kill, command, signal.SIGKILL)
        recorder.kill()
        wait_until(
            lambda: status_of(command, "TracerPid") == "0" and status_of(command, "State") in "RS"
        )

    def test_a_trace_that_cannot_be_written_lets_the_process_go(self):
        target = self.start(self.program)
        self.record("--pid", target.pid, status=2, preexec_fn=limit_files)
        self.assertIn("File too large", self.said)
        self.assert_runs_free(target)

    def test_a_trace_that_cannot_be_written_ends_a_command(self):
        self.record("--", self.program, "alternate", 0, 999, status=2, preexec_fn=limit_files)
        self.assertIn("File too large", self.said)

    def test_under_nohup_it_outlives_its_terminal(self):
        target = self.start(self.program)
        recorder = self.start_recording("--pid", target.pid, preexec_fn=ignore_hangups)
        recorder.send_signal(signal.SIGHUP)
        target.terminate()
        self.finish(recorder, 0)
        self.assertEqual(self.json("info", "run.tmill")["ended"], "signal SIGTERM")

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

    def test_a_killed_recorder_leaves_a_salvageable_trace(self):
        target = self.start(self.program, "alternate", 3)
        recorder = self.start_recording("--pid", target.pid, "--rate", 100, samples=200)
        recorder.kill()
        recorder.wait()
        self.assertEqual(self.faults("run.tmill")[-1][0], "truncated")
        self.assertGreaterEqual(self.json("validate", "run.tmill", status=1)["samples"], 200)
        self.assert_runs_free(target)

    def test_a_recorder_killed_with_a_stop_on_its_way_leaves_the_process_running(self):
        target = self.start(self.program, "alternate", 3)
        for _ in range(4):
            self.start_recording("--pid", target.pid, "--rate", 2000).kill()
            self.assert_runs_free(target)

    def test_refusals_say_what_to_do(self):
        ended = self.start("true")
        ended.wait()
        for arguments, advice in [
            (["--gdb", "no-such-gdb", "--", self.program], "install GDB"),
            (["--gdb", "true", "--", self.program], "must name a GDB"),
            (["--pid", ended.pid], "there is no process"),
            (["--", "no-such-program"], "cannot run"),
            (["--rate", 0, "--", self.program], "--rate must be"),
            (["--remote", "x\nshell touch hit"], "one short line"),
        ]:
            engine = () if arguments[0] in ("--gdb", "--remote") else self.engine
            self.refused("record", "-o", "run.tmill", *engine, *arguments, saying=advice)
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
                *self.engine,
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


class Native(BothEngines, RecorderCase):
    engine = usual_engine()

    def test_ctrl_z_suspends_the_recorder_and_not_an_attached_process(self):
        target = self.start(self.program, "alternate", 2)
        recorder = self.start_recording("--pid", target.pid, process_group=0)
        recorder.send_signal(signal.SIGTSTP)
        wait_until(lambda: status_of(recorder.pid, "State") == "T")
        self.assert_runs_free(target)
        saved = self.count_saved("compute")
        recorder.send_signal(signal.SIGCONT)
        wait_until(lambda: self.count_saved("compute") > saved)
        recorder.terminate()
        self.finish(recorder, 0)
        self.assertIn("the recorder was suspended", str(self.dump("run.tmill", "--findings")))


@extended
class Ptrace(Native):
    engine = PTRACE


@extended
class Gdb(BothEngines, RecorderCase):
    engine = "--engine", "gdb"

    def test_an_attached_process_outlives_gdb(self):
        target = self.start(self.program, "alternate", 3)
        recorder = self.start_recording("--pid", target.pid)
        os.kill(self.child_of(recorder, "gdb"), signal.SIGKILL)
        self.assertEqual(recorder.wait(30), 1)
        self.assert_valid()
        self.assert_runs_free(target)

    def test_a_gdb_that_never_reports_the_exit(self):
        recorder = self.start_recording("--", self.program)
        os.kill(self.child_of(recorder, "gdb"), signal.SIGSTOP)
        os.kill(self.child_of(recorder, "program"), signal.SIGKILL)
        self.finish(recorder, 128 + signal.SIGKILL)
        self.assert_valid()
        self.assert_the_wait_for_gdb_is_no_gap()
