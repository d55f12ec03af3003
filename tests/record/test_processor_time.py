"""Where a thread that is ready to run spends its time: in the kernel, or in the queue."""

import signal
from pathlib import Path

from tests.record.support import (
    PTRACE,
    RecorderCase,
    functions,
    is_in_kernel,
    kernel_gives_samples,
    usual_engine,
)
from tests.support import extended


class Kernel(RecorderCase):
    source = "habits.c", "-O1"

    def test_with_privilege_samples_have_kernel_frames(self):
        if not kernel_gives_samples(of_itself=True):
            self.skip_loudly("it needs root, or kernel.perf_event_paranoid below 2")
        self.record_enough("--", self.program, "system_work", within="system_work")
        stacks = [each for each in self.samples() if "system_work" in functions(each)]
        inside = [each for each in stacks if each["frames"][0]["module"] == "[kernel.kallsyms]"]
        self.assertGreater(len(inside), 0.8 * len(stacks))
        self.assertEqual({functions(each)[-1] for each in inside}, {"_start"})
        with open("/proc/kallsyms") as symbols:
            if not any(line.strip("0")[0] != " " for line in symbols):
                self.skip_loudly("kernel.kptr_restrict hides the kernel's names")
        self.assertIn("read", " ".join(map(str, functions(inside[len(inside) // 2])[:8])))

    def record_without_privilege(self, habit):
        self.need_native_engine(plain_user=True)
        if kernel_gives_samples(plain_user=True, of_itself=True):
            self.skip_loudly("it needs kernel.perf_event_paranoid at 2")
        running = {"within": '"running"', "samples": 100}
        self.record_enough("--", self.program, habit, **running, **self.give_up_root())
        return [each for each in self.samples() if each["state"] == "running"]

    def test_without_privilege_that_time_is_one_partial_frame(self):
        samples = self.record_without_privilege("system_work")
        inside = [each for each in samples if is_in_kernel(each)]
        self.assertGreater(len(inside), 0.8 * len(samples))
        self.assertEqual({each.get("partial") for each in inside}, {True})

    def test_and_the_programs_own_time_is_not(self):
        samples = self.record_without_privilege("one_processor")
        self.assertLess(sum(map(is_in_kernel, samples)), 0.3 * len(samples))


class Queue(RecorderCase):
    engine = usual_engine()
    source = "habits.c", "-O1"

    def test_four_threads_on_one_processor_are_queued_for_most_of_the_time(self):
        self.record_enough("--", self.program, "one_processor", samples=400, within="work_on")
        working = [each for each in self.samples() if "work_on" in functions(each)]
        self.assertEqual({each["state"] for each in working}, {"running"})
        self.assertGreater(sum("queued" in each for each in working), 0.6 * len(working))

    def test_the_rest_is_the_processor_time_that_the_kernel_counted(self):
        recorder = self.start_recording("--", self.build("crowd.c"), 0, 600, samples=100)
        command = self.child_of(recorder, "program")
        ticks = int(Path(f"/proc/{command}/schedstat").read_text().split()[0]) / 10e6
        recorder.terminate()
        self.finish(recorder, 128 + signal.SIGTERM)
        on_processor = [each for each in self.samples() if "queued" not in each]
        missing = self.json("validate", "run.tmill", "--max-loss", 100)["missing"]
        self.assertGreater(len(on_processor) + missing, 0.5 * ticks - 10)


@extended
class QueueWithPtrace(Queue):
    engine = PTRACE
