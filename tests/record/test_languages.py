"""The native engine's stacks are GDB's, in optimised programs without frame pointers."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from tests.record.support import (
    RecorderCase,
    children_of,
    functions,
    status_of,
    threads_of,
    usual_engine,
    wait_until,
)
from tests.support import DATA, extended, tool

# pause, nanosleep, restart_syscall, futex and clock_nanosleep
WAITS = "34", "35", "219", "202", "230"


@extended
class Languages(RecorderCase):
    engine = usual_engine()

    def setUp(self):
        super().setUp()
        self.sources = DATA / "programs"

    def start_nest(self):
        """GDB cannot unwind through the signals by which Go preempts, so there are none."""
        quiet = os.environ | {"GODEBUG": "asyncpreemptoff=1"}
        process = self.start(self.program, stdout=subprocess.PIPE, env=quiet)
        process.stdout.readline()
        return process

    def stop_at_rest(self, process):
        """With one thread in its loop and the others in a wait, where GDB's stacks are sound."""

        def is_at_rest():
            process.send_signal(signal.SIGCONT)
            wait_until(lambda: "T" not in states(), pause=0.01)
            process.send_signal(signal.SIGSTOP)
            wait_until(lambda: states() == {"T"}, pause=0.01)
            calls = [
                Path(f"/proc/{tid}/syscall").read_text().split()[0]
                for tid in threads_of(process.pid)
            ]
            return [call for call in calls if call not in WAITS] == ["-1"]

        def states():
            return {status_of(tid, "State") for tid in threads_of(process.pid)}

        wait_until(is_at_rest)

    def addresses_from_gdb(self, pid):
        """For each thread, those of the frames that are really on its stack."""
        script = self.write(
            "frames.py",
            """
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frame, addresses = gdb.newest_frame(), []
    while frame:
        if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
            addresses.append(frame.pc())
        frame = frame.older()
    print("stack", thread.ptid[1], *addresses)
""",
        )
        settings = "-ex", "set backtrace past-main", "-ex", "set backtrace past-entry"
        text = tool("gdb", "-nx", "-batch", "-p", pid, *settings, "-x", script)
        rows = [
            [int(word) for word in row.split()] for row in re.findall("^stack (.*)", text, re.M)
        ]
        return {row[0]: row[1:] for row in rows}

    def compare(self):
        """Returns our addresses and GDB's for each thread, once the names have been checked."""
        process = self.start_nest()
        self.record_enough("--pid", process.pid, samples=10, within="inner")
        busy = [
            " ".join(map(str, functions(each)))
            for each in self.samples()
            if each["state"] == "running"
        ]
        self.assertGreater(
            sum(bool(re.search("(?i)inner.*middle.*outer.*main", each)) for each in busy), 5
        )
        self.stop_at_rest(process)
        self.record_enough("--pid", process.pid)
        samples = {sample["tid"]: sample for sample in self.samples()}
        theirs = self.addresses_from_gdb(process.pid)
        self.assertEqual(set(samples), set(theirs))
        self.assertGreater(len(samples), 1)
        return [
            (
                [int(each["address"], 16) for each in sample["frames"] if not each.get("inlined")],
                theirs[tid],
                sample,
            )
            for tid, sample in samples.items()
        ]

    def assert_agrees(self):
        for ours, theirs, sample in self.compare():
            self.assertEqual(ours, theirs, functions(sample))
            self.assertNotIn("partial", sample)

    def test_c(self):
        self.build("nest.c", "-O2")
        self.assert_agrees()

    def test_static_c_from_clang(self):
        self.build("nest.c", "-O2", "-static", compiler="clang")
        self.assert_agrees()

    def test_cpp(self):
        self.build("nest.cpp", "-O2", compiler="c++")
        self.assert_agrees()

    def test_rust(self):
        tool("rustc", "-O", "-g", self.sources / "nest.rs", "-o", self.program)
        self.assert_agrees()

    def build_go(self, *flags):
        self.program.unlink()
        cache = {"GOCACHE": str(self.folder / "cache")}
        tool(
            "go",
            "build",
            *flags,
            "-o",
            self.program,
            self.sources / "nest.go",
            env=os.environ | cache,
        )

    def test_go(self):
        """GDB goes on past the end of the runtime's stacks, into frames that do not exist."""
        self.build_go()
        for ours, theirs, sample in self.compare():
            self.assertEqual(ours, theirs[: len(ours)], functions(sample))
            self.assertGreater(len(ours), 3)

    def test_stripped_go_is_unwound_by_its_frame_pointers(self):
        self.build_go()
        tool("cp", self.program, "kept", cwd=self.folder)
        tool("strip", self.program)
        self.record_enough("--pid", self.start_nest().pid, samples=20, within='"running"')
        self.assertGreater(self.totals("--symbols", "kept")["main.outer"], 5)


@extended
class Compilers(RecorderCase):
    """Programs that compile themselves as they run, and list the code in /tmp/perf-PID.map."""

    engine = usual_engine()
    sources = DATA / "programs"

    def record_until(self, text, *command):
        recorder = self.start_recording("--", *command, samples=20, within=text)
        for pid in children_of(recorder.pid):
            self.addCleanup(Path(f"/tmp/perf-{pid}.map").unlink, missing_ok=True)
        return recorder

    def finish_with(self, recorder, pattern):
        recorder.terminate()
        self.finish(recorder, 128 + signal.SIGTERM)
        whole = [each for each in self.samples() if "partial" not in each]
        stacks = [" < ".join(map(str, functions(each))) for each in whole]
        self.assertGreaterEqual(sum(bool(re.search(pattern, each)) for each in stacks), 10)

    def test_node(self):
        flags = "--perf-basic-prof", "--interpreted-frames-native-stack", "--no-turbo-inlining"
        recorder = self.record_until("middle", "node", *flags, self.sources / "nest.js")
        self.finish_with(recorder, r"inner .*nest.js.* < .*middle .* < .*outer .* < _start")

    def test_java_which_writes_its_map_as_it_exits(self):
        tool("javac", "-d", self.folder, self.sources / "Nest.java")
        flags = "+UnlockDiagnosticVMOptions", "+DumpPerfMapAtExit", "+PreserveFramePointer"
        command = "java", *(f"-XX:{flag}" for flag in flags), "-Xbatch", "Nest"
        self.watched = "--thread", "rival", "--thread", "java"
        recorder = self.record_until("Java monitor", *command)
        enough = self.count_saved("Java monitor") + 100
        wait_until(lambda: self.count_saved("Java monitor") > enough)
        self.finish_with(recorder, r"Nest\.(inner|middle|outer)\(\).* < JavaCalls::call_helper")
        waits = [each["wait"] for each in self.samples() if "Java monitor" in str(each)]
        self.assertEqual({each["kind"] for each in waits}, {"lock"})

    def test_python(self):
        check = "import sys; sys.activate_stack_trampoline"
        names = os.environ.get("NEW_PYTHON", "python3"), "python3.12", "python3.13", "python3.14"
        for python in filter(shutil.which, names):
            if subprocess.run([python, "-c", check], capture_output=True).returncode == 0:
                break
        else:
            self.skip_loudly("it needs Python 3.12 or later, on the PATH or as $NEW_PYTHON")
        recorder = self.record_until("py::inner", python, "-X", "perf", self.sources / "nest.py")
        self.finish_with(recorder, "py::inner.* < py::middle.* < py::outer")
