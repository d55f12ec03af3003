"""The native engine's stacks are GDB's, in optimised programs without frame pointers."""

import os
import re
import signal
import subprocess
import time

from tests.record.support import RecorderCase, functions, status_of, wait_until
from tests.support import DATA, tool


class Languages(RecorderCase):
    def setUp(self):
        super().setUp()
        self.sources = DATA / "programs"

    def start_nest(self):
        process = self.start(self.program, stdout=subprocess.PIPE)
        process.stdout.readline()
        time.sleep(0.3)
        return process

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
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: status_of(process.pid, "State") == "T")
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
            env=os.environ | cache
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
        self.record_enough("--pid", self.start_nest().pid, samples=300)
        self.assertGreater(self.totals("--symbols", "kept")["main.outer"], 5)
