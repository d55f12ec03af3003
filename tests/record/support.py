"""What the tests of the recorder share. They attach only to processes that they start."""

import ctypes
import functools
import os
import resource
import shutil
import signal
import struct
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from tests.support import PROGRAM, Case, of_type

NOBODY = 65534

# GDB runs a remote's pipe in this shell, and Bash would take it for a login and read ~/.bashrc.
os.environ["SHELL"] = "/bin/sh"


PTRACE = "--engine", "ptrace"


@functools.cache
def kernel_gives_samples(plain_user=False, of_itself=False):
    """Whether perf_event_open works here: for a plain user, or also for the kernel's own code."""
    call, software, task_clock, exclude_kernel, exclude_hypervisor = 298, 1, 1, 1 << 5, 1 << 6
    flags = exclude_hypervisor | (0 if of_itself else exclude_kernel)
    attributes = struct.pack("IIQ24xQ16x", software, 64, task_clock, flags)
    child = os.fork()
    if not child:
        if plain_user and os.getuid() == 0:
            os.setuid(NOBODY)
        os._exit(ctypes.CDLL(None).syscall(call, attributes, 0, -1, -1, 0) < 0)
    return os.waitpid(child, 0)[1] == 0


def say_loudly(text):
    print(f"\nNOT TESTED: {text}", file=sys.stderr)


def usual_engine(plain_user=False):
    """For the tests that need some recording, and not the native engine's."""
    if kernel_gives_samples(plain_user):
        return ()
    say_loudly("the native engine, since perf_event_open is refused; ptrace stands in for it")
    return PTRACE


def wait_until(condition, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(pause)


def status_of(pid, key):
    return Path(f"/proc/{pid}/status").read_text().split(f"{key}:\t")[1].split()[0]


def threads_of(pid):
    return [int(name) for name in os.listdir(f"/proc/{pid}/task")]


def is_in_system_call(tid):
    return Path(f"/proc/{tid}/syscall").read_text()[0].isdigit()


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


def is_in_kernel(sample):
    """All that is known of it, without privilege."""
    return functions(sample) == ["[kernel]"]


class RecorderCase(Case):
    recorder = PROGRAM
    engine = ()
    source = ("workload.c",)
    counts_queued = True  # when it waits for samples
    watched = ()  # a filter for counting, where all samples would come faster than they are read

    def setUp(self):
        super().setUp()
        self.program = self.build(*self.source)

    def start(self, *command, **options):
        process = subprocess.Popen([str(word) for word in command], cwd=self.folder, **options)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def record(self, *arguments, **options):
        arguments = "record", "-o", "run.tmill", *self.engine, *arguments
        return self.run_program(*arguments, executable=self.recorder, **options)

    def skip_loudly(self, reason):
        say_loudly(f"{self.id()}: {reason}")
        self.skipTest(reason)

    def need_native_engine(self, plain_user=False):
        if not kernel_gives_samples(plain_user):
            self.skip_loudly("perf_event_open is refused; see kernel.perf_event_paranoid")

    def give_up_root(self):
        """Returns the options that start a process as a plain user, who may record here."""
        self.recorder = shutil.copy(PROGRAM, self.folder)
        self.folder.chmod(0o777)
        self.engine = self.engine or usual_engine(plain_user=True)
        (self.folder / "run.tmill").unlink(missing_ok=True)
        return {"user": NOBODY} if os.getuid() == 0 else {}

    def start_recording(self, *arguments, samples=5, within="", **options):
        """Returns once that many samples are on disk, of those within a function if it is named."""
        output = self.folder / "run.tmill"
        output.unlink(missing_ok=True)
        with open(self.folder / "said", "w") as said:
            command = self.recorder, "record", "-o", output, *self.engine, *arguments
            recorder = self.start(*command, stderr=said, **options)
        wait_until(lambda: recorder.poll() is not None or self.count_saved(within) >= samples)
        self.assertIsNone(recorder.poll(), (self.folder / "said").read_text())
        return recorder

    def count_saved(self, within):
        command = PROGRAM, "dump", "--json", "run.tmill", *self.watched
        lines = subprocess.run(command, cwd=self.folder, capture_output=True, text=True).stdout
        saved = [line for line in lines.splitlines() if '"sample"' in line and within in line]
        return sum(self.counts_queued or '"queued":true' not in line for line in saved)

    def record_enough(self, *arguments, samples=50, rate=("--rate", 100), **options):
        """Goes by samples, since how many a --duration yields depends on the machine."""
        recorder = self.start_recording(*rate, *arguments, samples=samples, **options)
        recorder.terminate()
        self.finish(recorder, 128 + signal.SIGTERM if "--" in arguments else 0)

    def finish(self, recorder, status):
        self.assertEqual(recorder.wait(60), status, (self.folder / "said").read_text())
        self.said = (self.folder / "said").read_text()

    def child_of(self, recorder, name):
        return next(pid for pid in children_of(recorder.pid) if status_of(pid, "Name") == name)

    def samples(self, *options):
        return of_type(self.dump("run.tmill", *options), "sample")

    def share(self, function):
        samples = [each for each in self.samples() if not is_in_kernel(each)]
        return sum(function in functions(sample) for sample in samples) / len(samples)

    def gaps(self):
        return of_type(self.dump("run.tmill", "--findings"), "finding")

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

    def assert_the_wait_for_gdb_is_no_gap(self):
        """That would be ten seconds, and so a thousand samples."""
        self.assertLess(self.json("validate", "run.tmill", "--max-loss", 100)["missing"], 500)

    def assert_runs_free(self, process):
        wait_until(lambda: status_of(process.pid, "TracerPid") == "0")
        time.sleep(0.3)
        self.assertIn(status_of(process.pid, "State"), "RS")
