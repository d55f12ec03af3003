"""The native and ptrace engines follow threads, forks and execs."""

import os
import signal
import subprocess

from tests.record.support import (
    PTRACE,
    RecorderCase,
    children_of,
    functions,
    has_ended,
    is_in_kernel,
    status_of,
    threads_of,
    usual_engine,
    wait_until,
)
from tests.support import extended, of_type

# As a compiler's driver does it: the child shares its parent's memory until its exec.
SPAWN = """
#include <unistd.h>
int main(void) {
    if (!vfork()) {
        usleep(50000);
        execl("./program", "called", "alternate", (char *)0);
    }
    pause();
}
"""


class Family(RecorderCase):
    engine = usual_engine()

    def processes(self):
        return {sample["process"] for sample in self.samples()}

    def test_a_pipeline_shows_its_members(self):
        pipeline = "./program alternate 0 0.5 | cat"
        self.record("--", "sh", "-c", pipeline)
        self.assertLessEqual({"program", "cat"}, self.processes())
        self.assertGreater(self.totals()["compute"], 0)
        forks = of_type(self.dump("run.tmill"), "fork")
        self.assertEqual(len({fork["pid"] for fork in forks}), 2)
        self.record("--no-children", "--", "sh", "-c", pipeline)
        self.assertEqual(len({sample["pid"] for sample in self.samples()}), 1)

    def test_hundreds_of_short_children_all_run(self):
        script = "for i in $(seq 200); do /bin/echo $i; done"
        output = self.record("--rate", 2000, "--", "sh", "-c", script)
        self.assertEqual(output.split(), [b"%d" % number for number in range(1, 201)])
        samples = [each for each in self.samples() if not is_in_kernel(each)]
        self.assertLess(sum("partial" in each for each in samples), len(samples) / 10)

    def test_each_process_is_called_by_its_own_program(self):
        self.write("spawn.c", SPAWN)
        spawn = self.build(self.folder / "spawn.c", name="spawn")
        for option, name in ((), "program"), (("--arguments",), "called alternate"):
            self.record_enough(*option, "--", spawn, samples=3, within="compute")
            working = [each for each in self.samples() if "compute" in functions(each)]
            self.assertEqual({each["process"] for each in working}, {name})

    def test_pid_may_be_repeated(self):
        targets = [self.start(self.program) for _ in range(2)]
        self.record("--pid", targets[0].pid, "--pid", targets[1].pid, "--duration", 0.4)
        self.assertEqual({each["pid"] for each in self.samples()}, {each.pid for each in targets})
        for target in targets:
            self.assert_runs_free(target)

    def test_attaching_finds_the_children_that_are_there(self):
        shell = self.start("sh", "-c", "./program alternate 0 2; true")
        wait_until(lambda: children_of(shell.pid))
        self.record("--pid", shell.pid)
        self.assertGreater(self.totals()["compute"], 0)

    def test_children_end_with_a_command_that_is_ended(self):
        self.record("--duration", 1.5, "--", "sh", "-c", "./program | ./program deaf")
        pids = {sample["pid"] for sample in self.samples()}
        self.assertEqual([has_ended(pid) for pid in pids], [True] * 3)

    def test_a_daemon_outlives_its_command(self):
        script = "setsid ./program >/dev/null 2>&1 & echo $!; "
        script += "until grep -q program /proc/$!/comm; do :; done; sleep 1"
        daemon = int(self.record("--", "sh", "-c", script))
        self.addCleanup(os.kill, daemon, signal.SIGKILL)
        self.assertIn("program", self.processes())
        self.assertEqual(status_of(daemon, "TracerPid"), "0")
        self.assertIn(status_of(daemon, "State"), "RS")


@extended
class FamilyWithPtrace(Family):
    engine = PTRACE


class NativeFamily(RecorderCase):
    def follow_an_orphan(self, **options):
        script = "(./program >/dev/null 2>&1 & echo $!); exec sleep 60"
        options |= {"stdout": subprocess.PIPE, "within": "compute"}
        recorder = self.start_recording("--rate", 5, "--", "sh", "-c", script, samples=1, **options)
        os.kill(int(recorder.stdout.readline()), signal.SIGKILL)
        recorder.terminate()
        self.finish(recorder, 128 + signal.SIGTERM)

    def test_a_process_whose_parent_was_never_seen_is_followed(self):
        self.need_native_engine()
        self.follow_an_orphan()
        self.need_native_engine(plain_user=True)
        self.follow_an_orphan(**self.give_up_root())

    def test_each_short_thread_has_samples_or_a_gap(self):
        self.need_native_engine()
        self.record("--rate", 1000, "--", self.build("habits.c", "-O1"), "short_threads")
        self.assertEqual(len({each["tid"] for each in self.samples() + self.gaps()}), 101)

    def test_what_ran_while_the_recorder_was_held_up_until_the_end_is_gaps(self):
        self.need_native_engine()
        command = "sh", "-c", "read go; exec ./program short_threads"
        self.build("habits.c", "-O1")
        recorder = self.start_recording("--rate", 1000, "--", *command, stdin=subprocess.PIPE)
        [pid] = children_of(recorder.pid)
        recorder.send_signal(signal.SIGSTOP)
        wait_until(lambda: {status_of(tid, "State") for tid in threads_of(recorder.pid)} == {"T"})
        recorder.stdin.close()
        wait_until(lambda: has_ended(pid))
        recorder.send_signal(signal.SIGCONT)
        self.finish(recorder, 0)
        gaps = [each for each in self.gaps() if each["tid"] != pid]
        self.assertEqual(len({each["tid"] for each in gaps}), 100)
        # The threads ran one after the other, so each tick is missing from at most one.
        self.assertEqual(len({each["time_ns"] for each in gaps}), len(gaps))


class Threads(RecorderCase):
    engine = usual_engine()
    source = "habits.c", "-O1"

    def test_short_threads_are_sampled(self):
        self.record("--rate", 1000, "--", self.program, "short_threads")
        seen = {each["tid"] for each in self.samples() if "run_briefly" in functions(each)}
        verdict = self.json("validate", "run.tmill", "--max-loss", 100)
        # A thread lasts five ticks, so it takes that many to be missing for one to be.
        self.assertGreater(len(seen) + verdict["missing"] // 5, 60)
        self.assertTrue(seen)

    def test_a_thread_outlives_the_first(self):
        self.record("--", self.program, "main_leaves")
        self.assertGreater(self.share("outlive_main"), 0.5)
        self.assertEqual(self.json("info", "run.tmill")["ended"], "exit 0")

    def test_an_exec_that_is_not_plain_is_followed(self):
        for habit in "exec_in_thread", "fast_timer_and_exec":
            self.record("--", self.program, habit)
            late = [each for each in self.samples() if each["process"] == "sleep"]
            self.assertEqual({each["tid"] for each in late}, {late[0]["pid"]})
            self.assertIn(
                "sleep", [frame.get("module") for each in late for frame in each["frames"]]
            )


@extended
class ThreadsWithPtrace(Threads):
    engine = PTRACE
