"""What a waiting thread waits for, who holds that, and its whole stack."""

import re
import signal
import subprocess

from tests.record.support import (
    PTRACE,
    RecorderCase,
    children_of,
    functions,
    is_in_system_call,
    status_of,
    threads_of,
    usual_engine,
    wait_until,
)
from tests.support import extended

# The thread, and then its wait's kind, a pattern for its object, and the thread that holds that.
WAITS = {
    "owner": ("sleep", None, None),
    "plain": ("lock", "mutex 0x", "owner"),
    "recursive": ("lock", "mutex 0x", "owner"),
    "robust": ("lock", "mutex 0x", "owner"),
    "inheriting": ("lock", "mutex 0x", "owner"),
    "timed": ("lock", "mutex 0x", "owner"),
    "reader": ("lock", "read-write lock 0x", "owner"),
    "writer": ("lock", "read-write lock 0x", "owner"),
    "decoy": ("other", "futex 0x", None),
    "condition": ("condition", "futex 0x", None),
    "join": ("child", r"thread \d", None),
    "empty pipe": ("read", r"pipe:\[", None),
    "full pipe": ("write", r"pipe:\[", None),
    "poll out": ("write", r"socket:\[", None),
    "epoll out": ("write", r"socket:\[", None),
    "event loop": ("poll", None, None),
    "flock": ("lock", "file lock /.*/locked$", "locker"),
    "fcntl": ("lock", "file lock /.*/locked$", "locker"),
    "child": ("child", None, None),
}


def wait_until_all_sleep(pid, count):
    def all_sleep():
        threads = threads_of(pid)
        return len(threads) == count and all(
            is_in_system_call(tid) and status_of(tid, "State") == "S" for tid in threads
        )

    wait_until(all_sleep)


class Waits(RecorderCase):
    engine = usual_engine()
    source = "stalls.c", "-O1"

    def start_stalls(self, *wrapper, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.target = self.start(*wrapper, self.program, **pipes, **options)
        self.mutex = self.target.stdout.readline().decode().strip()
        pid = children_of(self.target.pid)[0] if wrapper else self.target.pid
        wait_until_all_sleep(pid, len(WAITS) + 2)
        return pid

    def assert_waits(self, *wrapper, rate=100, **options):
        pid = self.start_stalls(*wrapper, **options)
        self.record_enough("--pid", pid, rate=("--rate", rate), **options)
        samples = {each["thread"]: each for each in self.samples()}
        names = {each["tid"]: name for name, each in samples.items()}
        for name, (kind, pattern, holder) in WAITS.items():
            wait = samples[name]["wait"]
            self.assertEqual((wait["kind"], names.get(wait.get("holder"))), (kind, holder), name)
            self.assertEqual("holder" in wait, bool(holder), name)
            self.assertRegex(wait.get("object", ""), f"^{pattern or '$'}", name)
        self.assertEqual(samples["plain"]["wait"]["object"], f"mutex {self.mutex}")

    def test_each_kind(self):
        self.assert_waits()

    def test_as_a_plain_user(self):
        self.assert_waits(**self.give_up_root())

    def test_with_ptrace(self):
        self.engine = PTRACE
        self.assert_waits()

    def test_in_a_container_whose_threads_have_other_ids(self):
        container = "unshare", "--map-root-user", "--pid", "--fork", "--kill-child"
        if subprocess.run([*container, "true"], capture_output=True).returncode:
            self.skip_loudly("it needs user namespaces")
        self.assert_waits(*container)

    def test_a_lock_that_changes_hands_while_its_waiter_sleeps(self):
        """At this rate, the threads are too many to be looked at in each tick."""
        pid = self.start_stalls()
        self.watched = "--thread", "relay"
        recorder = self.start_recording("--rate", 1000, "--pid", pid, within='"relay"')
        self.target.stdin.write(b"\n")
        self.target.stdin.flush()
        wait_until(lambda: self.count_saved(f'"holder":{pid}}}'))
        recorder.terminate()
        self.finish(recorder, 0)
        owner = next(tid for tid in threads_of(pid) if status_of(tid, "Name") == "owner")
        holders = [each["wait"]["holder"] for each in self.samples(*self.watched)]
        self.assertEqual((holders[0], holders[-1], set(holders)), (owner, pid, {owner, pid}))


class Crowd(RecorderCase):
    def test_a_sleeper_that_wakes_is_noticed_among_many(self):
        self.need_native_engine()
        self.write("late.c", LATE_RISER)
        target = self.start(self.build(self.folder / "late.c"), stdin=subprocess.PIPE)
        wait_until_all_sleep(target.pid, 51)
        self.watched = "--thread", "riser"
        recorder = self.start_recording("--rate", 500, "--pid", target.pid, within='"read"')
        target.stdin.close()
        wait_until(lambda: self.count_saved('"after"'))
        recorder.send_signal(signal.SIGINT)
        self.finish(recorder, 0)
        kinds = [each["wait"]["kind"] for each in self.samples(*self.watched) if "wait" in each]
        self.assertEqual((kinds[0], kinds[-1]), ("read", "sleep"))


LATE_RISER = """
#include <pthread.h>
#include <unistd.h>
static void *after(void *unused) { pause(); return unused; }
static void *rest(void *unused) { pause(); return unused; }
int main(void) {
    pthread_t thread;
    for (int i = 0; i < 50; i++)
        pthread_create(&thread, 0, rest, 0);
    pthread_setname_np(pthread_self(), "riser");
    read(0, &thread, 1);
    after(0);
}
"""

STACKS = [
    "grown_over_own_calls main",
    "grown run",
    "grown_over_own_calls run",
    "aligned run",
    "aligned_and_grown run",
    "large run",
    "recursive recursive recursive recursive run",
    "grown( by_tail_call)? run",
    "grown run",
    "in_handler <signal handler called> .* run",
]
THROUGH_A_POINTER = 8


@extended
class WholeStacks(RecorderCase):
    engine = usual_engine()

    def assert_stacks(self, *flags, compiler="cc"):
        """A call through a pointer cannot always be told from the remains of a direct one."""
        target = self.start(self.build("frames.c", *flags, compiler=compiler))
        wait_until_all_sleep(target.pid, len(STACKS))
        self.record_enough("--pid", target.pid, samples=len(STACKS))
        samples = {each["tid"]: each for each in self.samples()}
        for number, (tid, expected) in enumerate(zip(threads_of(target.pid), STACKS)):
            stack = " ".join(map(str, functions(samples[tid])))
            if number == THROUGH_A_POINTER and "partial" in samples[tid]:
                self.assertRegex(stack, r"pause grown$")
                continue
            self.assertNotIn("partial", samples[tid], stack)
            self.assertTrue(re.search(rf"pause {expected}( \S+){{2,3}}$", stack), stack)

    def test_unoptimised(self):
        self.assert_stacks("-O0")

    def test_optimised(self):
        self.assert_stacks("-O2")

    def test_with_frame_pointers_and_probes(self):
        self.assert_stacks("-O2", "-fno-omit-frame-pointer", "-fstack-clash-protection")

    def test_static_from_clang(self):
        self.assert_stacks("-O2", "-static", compiler="clang")
