"""`diff` as a gate, on folders of runs. These are synthetic, so that their noise is known."""

import gzip
import random
import re

from tests.ci_job import run_job
from tests.support import DATA, PROGRAM, Case

RECIPE = "--slower", 10, "--no-idle"
PASS, FAIL, UNDECIDED = 0, 1, 3
MS = 10**6

STATES = {
    "sleep": "waiting wait=sleep frame function=nanosleep",
    "queued": "running queued frame function=parse",
}


class Gate(Case):
    def run_of(self, name, ending="SIGILL", **milliseconds):
        """One thread, sampled each millisecond. A trace can be written to end only by a signal."""
        rounds = 20
        ticks, lines = 0, []
        for part in range(rounds):
            for what, length in milliseconds.items():
                count = round(length * (part + 1) / rounds) - round(length * part / rounds)
                stack = STATES.get(what, f"running frame function={what}")
                lines += [
                    f"sample time={ticks * MS} period={MS} count={count} pid=1 tid=1 {stack} "
                    "frame function=main"
                ] * (count > 0)
                ticks += count
        (self.folder / name).parent.mkdir(exist_ok=True)
        lines += [f"signal text={ending}"] * bool(ending)
        return self.write_trace(name, "\n".join(lines) + "\n")

    def side(self, name, loads=(1,) * 5, first=1, ending="SIGILL", **milliseconds):
        """A run for each load, which slows all of it by that factor."""
        for number, load in enumerate(loads, first):
            lengths = {what: length * load for what, length in milliseconds.items()}
            self.run_of(f"{name}/{number}.tmill", ending, **lengths)
        return name

    def judge(self, before, after, *options, status):
        """Returns the text, once the JSON is seen to agree with it."""
        verdict = {PASS: "pass", FAIL: "fail", UNDECIDED: "undecided"}[status]
        self.result = self.json("diff", before, after, *options, status=status)
        self.assert_holds(self.result, {"verdict": verdict, "different": status == FAIL})
        text = self.text("diff", before, after, *options, status=status)
        self.assertIn(f"\nVerdict: {verdict}.", text)
        return text

    def with_verdict(self, verdict):
        return {row["function"] for row in self.result["functions"] if row["verdict"] == verdict}


class Noise(Gate):
    def test_pairs_cancel_a_drifting_load(self):
        loads = 1, 2.2, 1.3, 3, 1.1
        self.side("main", loads, parse=450, render=550)
        self.side("branch", [1.04, 2.1, 1.36, 2.9, 1.1], parse=900, render=550)
        text = self.judge("main", "branch", *RECIPE, status=FAIL)
        self.assert_holds(self.result, {"paired": True, "slower": True})
        self.assertEqual(self.with_verdict("fail"), {"parse", "main"})
        self.assertIn("The whole time changed by +43.3%, which is over the limit of 10%.", text)
        self.assertIn("2 functions got slower by 10% of the whole or more.", text)
        self.assertRegex(text, r"774\.000 ms +1\.530 s +\+44\.0%\* .* parse\n")
        self.judge("main", self.side("same", loads, parse=450, render=550), *RECIPE, status=PASS)

    def test_runs_of_other_names_are_not_paired(self):
        loads = 1, 2.2, 1.3, 3, 1.1
        self.side("main", loads, parse=1000)
        self.side("branch", loads, first=6, parse=1450)
        self.assertIn("not paired", self.judge("main", "branch", *RECIPE, status=UNDECIDED))
        self.assertFalse(self.result["paired"])

    def test_one_pair_far_over_the_limit_is_no_doubt_of_the_others(self):
        self.side("main", parse=1000)
        self.side("branch", [1.15, 1.2, 1.25, 4, 1.2], parse=1000)
        self.judge("main", "branch", *RECIPE, status=FAIL)

    def test_noisy_runs_over_the_limit_are_undecided_until_there_are_enough(self):
        before, after = [1, 1.5, 0.9, 1.2, 1.4], [1.7, 1.2, 1.4, 1.1, 1.8]
        self.side("main", before, parse=200)
        text = self.judge("main", self.side("branch", after, parse=200), *RECIPE, status=UNDECIDED)
        self.assertIn("+20.0%, which is over the limit of 10%, but noise could explain that", text)
        self.assertNotIn("No function", text)
        self.assertEqual(self.with_verdict("undecided"), {"parse", "main"})
        needed = self.result["runs_to_decide"]
        self.assertIn(f"About {needed} runs a side would decide.", text)
        self.assertLess(needed, 60)
        for name, loads in ("more", before), ("more-after", after):
            self.side(name, loads * -(-needed // 5), parse=200)
        self.judge("more", "more-after", *RECIPE, status=FAIL)

    def test_a_share_over_its_threshold_can_be_undecided_too(self):
        self.write("a", "main;f 12\nmain;g 28\n")
        self.write("b", "main;f 18\nmain;g 22\n")
        text = self.judge("a", "b", "--threshold", 5, status=UNDECIDED)
        self.assertIn("1 function grew by 5 points or more, but noise could explain that.", text)
        self.judge("a", "b", "--threshold", 20, status=PASS)
        self.judge("a", "b", "--threshold", 0, status=PASS)
        self.judge("a", "b", status=PASS)

    def test_a_pass_says_what_noise_could_hide(self):
        self.side("main", [1, 1.5, 0.9, 1.2, 1.4], parse=200)
        self.side("branch", [1.4, 1, 1.3, 1, 1.3], parse=200)
        self.assertRegex(
            self.judge("main", "branch", *RECIPE, status=PASS), r"Noise could hide up to \+\d+%"
        )
        self.assertNotIn("could hide", self.judge("main", "main", *RECIPE, status=PASS))

    def test_a_figure_is_not_rounded_over_its_limit(self):
        self.write("a", "f 100000\n")
        text = self.judge("a", self.write("b", "f 109996\n"), "--slower", 10, status=PASS)
        self.assertIn("The whole amount changed by +9.996%.", text)
        text = self.judge("a", self.write("b", "f 110000\n"), "--slower", 10, status=FAIL)
        self.assertIn("+10.0%, which is at the limit of 10%.", text)

    def test_rates_of_wrong_verdicts_under_a_drifting_load(self):
        """The load drifts by up to three times between pairs, and by a tenth within one."""
        draw = random.Random(1)
        statuses = {1: [], 2: []}
        for _ in range(100):
            loads = [draw.uniform(1, 3) for _ in range(5)]
            for name, work in ("main", 1), ("1", 1), ("2", 2):
                for number, load in enumerate(loads):
                    speed = load * draw.lognormvariate(0, 0.07)
                    counts = [
                        round(draw.gauss(n * speed, n**0.5)) for n in (300 * work, 500, 200)
                    ]
                    self.write(f"{name}/{number}", "m;f {}\nm;g {}\nm;h {}\n".format(*counts))
            for work, found in statuses.items():
                arguments = "--json", "main", work, "--slower", 10
                text = self.text("diff", *arguments, status=(PASS, FAIL, UNDECIDED))
                found.append(re.search(r'"verdict": ?"(\w+)"', text)[1])
        self.assertLessEqual(statuses[1].count("fail"), 1)
        self.assertNotIn("pass", statuses[2])
        for found in statuses.values():
            self.assertLessEqual(found.count("undecided"), 10)


class Endings(Gate):
    def test_a_crash_is_no_speed_up(self):
        self.side("main", parse=1000)
        self.side("branch", ending="SIGSEGV", parse=130)
        for options in RECIPE, ("--threshold", 5), ():
            text = self.judge("main", "branch", *options, status=FAIL)
            self.assertIn("1.tmill has signal SIGILL before, and signal SIGSEGV after", text)
            self.assertNotIn("No function", text)
        self.assert_holds(
            self.result,
            {
                "ended_differently": True,
                "after": {"endings": [{"ended": "signal SIGSEGV", "runs": 5}]},
            },
        )

    def test_one_crash_is_enough_with_or_without_pairs(self):
        self.side("main", parse=300)
        self.side("branch", parse=300)
        for crash in "branch/4.tmill", "branch/6.tmill":
            self.side("branch", parse=300)
            self.run_of(crash, "SIGSEGV", parse=300)
            text = self.judge("main", "branch", *RECIPE, status=FAIL)
            self.assertIn("signal SIGSEGV (1 run)", text)
            self.judge("branch", "branch", *RECIPE, status=PASS)

    def test_a_crash_before_the_first_sample(self):
        self.side("main", parse=300)
        self.side("branch", ending="SIGSEGV")
        for options in RECIPE, (*RECIPE, "--value", "cpu"):
            self.judge("main", "branch", *options, "-o", "a.html", status=FAIL)

    def test_a_crash_differs_from_an_end_that_is_not_recorded(self):
        self.side("main", [1] * 3, ending=None, parse=300)
        self.judge("main", self.side("branch", parse=300), status=FAIL)
        self.judge("main", self.side("same", ending=None, parse=300), status=PASS)


class Elapsed(Gate):
    def test_a_longer_sleep_fails(self):
        self.side("main", parse=500, sleep=100)
        self.side("branch", parse=500, sleep=1100)
        text = self.judge("main", "branch", *RECIPE, status=FAIL)
        self.assertIn("The whole time changed by +0.0%.", text)
        self.assertIn("Elapsed time changed by +166.7%, which is over the limit of 10%.", text)
        self.assert_holds(self.result, {"slower": True, "after": {"elapsed_ns": 1600 * MS}})
        self.judge("branch", "main", *RECIPE, status=PASS)
        piped = (self.folder / "branch/1.tmill").read_bytes()
        self.run_program("diff", "main/1.tmill", "-", *RECIPE, stdin=piped, status=FAIL)

    def test_a_program_that_only_sleeps(self):
        self.side("main", sleep=1000)
        self.judge("main", self.side("branch", sleep=2000), *RECIPE, status=FAIL)
        self.judge("main", "main", *RECIPE, status=PASS)

    def test_it_does_not_count_for_a_part_of_a_run_and_the_verdict_says_so(self):
        self.side("main", parse=500, sleep=100)
        self.side("branch", parse=500, sleep=1100)
        text = self.judge("main", "branch", *RECIPE, "--function", "parse", status=PASS)
        self.assertIn("Elapsed time is not judged", text)
        self.refused("diff", "main", "branch", *RECIPE, "--function", "typo", saying="no samples")

    def test_a_busy_machine_fails_no_branch_and_hides_no_regression(self):
        self.side("main", parse=500)
        self.side("busy", parse=500, queued=800)
        text = self.judge("main", "busy", *RECIPE, status=PASS)
        self.assertIn("left out. A run had none before, and 800.000 ms after.", text)
        self.assertIn("The whole time changed by +0.0%.", text)
        self.assertIn("+160.0%, but by less than the limit without that waiting.", text)
        self.assert_holds(self.result["after"], {"time_ns": 500 * MS, "queued_ns": 800 * MS})
        self.judge("main", "busy", *RECIPE, "--value", "time", status=FAIL)
        self.judge("busy", self.side("doubled", parse=1000), *RECIPE, status=FAIL)
        self.side("sleepy", parse=500, queued=800, sleep=300)
        self.judge("main", "sleepy", *RECIPE, status=FAIL)
        self.judge("main", self.side("starved", queued=500), *RECIPE, status=PASS)

    def test_a_steady_wait_for_a_processor_does_not_make_a_noisy_growth_real(self):
        self.side("main", parse=500)
        for number, parse in enumerate([450, 800, 480, 700, 500], 1):
            self.run_of(f"busy/{number}.tmill", parse=parse, queued=800)
        text = self.judge("main", "busy", *RECIPE, status=UNDECIDED)
        self.assertRegex(text, r"Elapsed time changed by \+177.2%, .* noise could explain that")

    def test_processor_time_leaves_out_the_queue_and_sleep(self):
        self.side("main", parse=500)
        for number, queued in enumerate([0, 900, 20, 600, 10], 1):
            self.run_of(f"busy/{number}.tmill", parse=500, queued=queued, sleep=300)
        text = self.judge("main", "busy", *RECIPE, "--value", "cpu", status=PASS)
        self.assertIn("The whole processor time changed by +0.0%.", text)
        self.judge("busy", self.side("more", parse=700), *RECIPE, "--value", "cpu", status=FAIL)


class Losses(Gate):
    def test_a_threads_lost_samples_are_taken_to_be_like_its_others(self):
        """Of two threads that run for a second, the one in `copy` lacks a fifth of its samples."""
        trace = DATA / "page/thread-gap.tmill"
        for options, milliseconds in [
            ((), 2000),
            (("--function", "copy"), 1000),
            (("--exclude", "copy"), 1000),
            (("--thread", "stalled"), 1000),
        ]:
            result = self.json("diff", "-", trace, *options, stdin=trace.read_bytes())
            self.assertEqual(result["before"]["time_ns"], milliseconds * MS, options)


class Job(Gate):
    """So that the noise is known, `record` here only copies the run that a benchmark names."""

    def run_with(self, loads):
        self.side("main", [1] * 20, parse=200)
        self.side("branch", loads, parse=200)
        self.write(
            "bin/tracemill",
            f'#!/bin/sh\n[ "$1" = record ] || exec "{PROGRAM}" "$@"\n'
            f'cp "{self.folder}/$("$5")/$(basename "$3")" "$3"\n',
        ).chmod(0o755)
        done = run_job(self.folder, "echo main", "echo branch", self.folder / "bin")
        return done.returncode, re.findall(r"Verdict: (\w+)", done.stdout)

    def test_it_stops_at_a_pass(self):
        self.assertEqual(self.run_with([1] * 5), (PASS, ["pass"]))

    def test_it_records_more_while_the_verdict_is_undecided(self):
        self.assertEqual(self.run_with([1.9] + [1] * 9), (PASS, ["undecided", "pass"]))

    def test_it_does_not_pass_what_stays_undecided(self):
        self.assertEqual(self.run_with([4] + [1] * 19), (UNDECIDED, ["undecided"] * 3))


class Notes(Gate):
    def test_each_is_told_once_for_a_folder(self):
        self.side("main", parse=500, sleep=100)
        self.run_program("diff", "main", self.side("branch", parse=500, sleep=100), *RECIPE)
        self.assertEqual(
            re.findall(r"note: (\w+): --no-idle dropped (\S+) of (\S+)", self.said),
            [("main", "500", "3,000"), ("branch", "500", "3,000")],
        )
        self.assertEqual(len(self.said.splitlines()), 2)

    def test_losses_and_remarks_too(self):
        for number in range(4):
            trailing = gzip.compress((DATA / "itt/gaps.itt").read_bytes()) + b"more"
            self.write(f"runs/{number}", trailing)
        self.run_program("diff", "runs", "runs")
        self.assertEqual(self.said.count("runs: 844 samples missing"), 2)
        self.assertEqual(self.said.count("runs/0 and 3 more runs: note: the compressed data"), 2)
        self.assertEqual(len(self.said.splitlines()), 4)

    def test_a_merged_file_is_one_run(self):
        self.side("parts", [1, 1], parse=100)
        (self.folder / "runs").mkdir()
        for name in "ab":
            self.run_program("convert", "parts", "-o", f"runs/{name}.tmill")
        self.assert_holds(self.json("diff", "runs", "runs")["after"], {"runs": 2, "samples": 400})
