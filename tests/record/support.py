"""What the tests of the recorder share. They attach only to processes that they start."""

import os
import resource
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

from tests.support import PROGRAM, Case, of_type, tool

NOBODY = 65534


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)


def status_of(pid, key):
    return Path(f"/proc/{pid}/status").read_text().split(f"{key}:\t")[1].split()[0]


def children_of(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for path in lists for child in path.read_text().split()]


def has_ended(pid):
    try:
        return status_of(pid, "State") == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def ignore_hangups():
    signal.signal(signal.SIGHUP, signal.SIG_IGN)


def limit_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))


def functions(sample):
    return [frame.get("function") for frame in sample["frames"]]


class RecorderCase(Case):
    engine = ()
    source = ("workload.c",)

    def setUp(self):
        super().setUp()
        self.program = self.build(*self.source)

    def start(self, *command, **options):
        process = subprocess.Popen([str(word) for word in command], cwd=self.folder, **options)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def record(self, *arguments, **options):
        return self.run_program("record", "-o", "run.tmill", *self.engine, *arguments, **options)

    def record_without_root(self, *arguments):
        program = shutil.copy(PROGRAM, self.folder)
        self.folder.chmod(0o777)
        tool(
            program,
            "record",
            "-o",
            "run.tmill",
            *self.engine,
            *arguments,
            cwd=self.folder,
            **self.plain_user,
        )

    @property
    def plain_user(self):
        return {"user": NOBODY} if os.getuid() == 0 else {}

    def start_recording(self, *arguments, **options):
        """Returns once some of the trace is on disk."""
        output = self.folder / "run.tmill"
        output.unlink(missing_ok=True)
        with open(self.folder / "said", "w") as said:
            command = PROGRAM, "record", "-o", output, *self.engine, *arguments
            recorder = self.start(*command, stderr=said, **options)
        wait_until(lambda: recorder.poll() is not None or self.has_begun())
        self.assertIsNone(recorder.poll(), (self.folder / "said").read_text())
        return recorder

    def has_begun(self):
        done = subprocess.run(
            [PROGRAM, "dump", "--json", self.folder / "run.tmill"], capture_output=True
        )
        return b'"sample"' in done.stdout or b'"entry"' in done.stdout

    def finish(self, recorder, status):
        self.assertEqual(recorder.wait(60), status, (self.folder / "said").read_text())
        self.said = (self.folder / "said").read_text()

    def child_of(self, recorder, name):
        return next(pid for pid in children_of(recorder.pid) if status_of(pid, "Name") == name)

    def samples(self, *options):
        return of_type(self.dump("run.tmill", *options), "sample")

    def share(self, function):
        samples = self.samples()
        return sum(function in functions(sample) for sample in samples) / len(samples)

    def calls(self):
        events = self.dump("run.tmill")
        return [
            (each["type"], each["function"], each["depth"]) for each in events if "depth" in each
        ]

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
