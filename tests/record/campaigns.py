"""What the tests of fault injection share."""

import csv
import functools
import math
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from tests.record.support import RecorderCase, has_ended, wait_until
from tests.support import DATA, PROGRAM

COLUMNS = (
    "run outcome site model thread function address instruction register before after ended"
    " word word_bytes variable seed golden_ns timeout_ns coverage campaign moment"
)


@functools.cache
def can_confine():
    """Asks the system, and not the program under test."""
    command = "unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc", "true"
    if subprocess.run(command, capture_output=True).returncode == 0:
        return True
    print(
        "\nSKIPPING the tests of confinement: this system has no user namespaces", file=sys.stderr
    )
    return False


def confinement():
    return () if can_confine() else ("--unconfined",)


def flipped(row):
    return int(row["before"], 16) ^ int(row["after"], 16)


class InjectCase(RecorderCase):
    source = "solver.c", "-O2"

    @property
    def target(self):
        return "--", self.program

    def table(self, name="faults.csv"):
        with open(self.folder / name, newline="") as table:
            rows = csv.DictReader(table)
            self.assertEqual(rows.fieldnames, COLUMNS.split())
            return sorted(rows, key=lambda row: int(row["run"]))

    def inject(self, *options, target=None, hangs=False, **more):
        """An exact fault that is not meant to hang gets time to end on any machine."""
        timeout = ("--timeout", 60) if "--at" in options and not hangs else ()
        arguments = *self.engine, *confinement(), *options, *timeout, *(target or self.target)
        self.summary = self.json("inject", "-o", "faults.csv", *arguments, **more)
        return self.table()

    def campaign(self, runs, *options):
        """The rows of the runs that had a fault."""
        rows = self.inject("--runs", runs, "--seed", 1, "--jobs", 2, *options)
        self.assertEqual([int(row["run"]) for row in rows], list(range(1, runs + 1)))
        rows = [row for row in rows if row["address"]]
        self.assertGreater(len(rows), runs / 2)
        return rows

    def exactly(self, place, register, bit, *options, **more):
        (row,) = self.inject("--at", place, "--register", register, "--bit", bit, *options, **more)
        return row

    def replay(self, run, *options, target=None, **more):
        arguments = *self.engine, *confinement(), *options, *(target or self.target)
        replayed = "--replay", f"faults.csv:{run}"
        self.run_program("inject", "-o", "again.csv", *replayed, *arguments, **more)
        (row,) = self.table("again.csv")
        return row

    def assert_replays(self, rows, *options, **more):
        for row in rows:
            self.assertEqual(self.replay(row["run"], *options, **more), row)

    def assert_rate(self, hits, count, truth):
        """An interval like the summary's, but so wide that it misses once in 100,000 times."""
        reach = 4.5 * math.sqrt(truth * (1 - truth) / count)
        self.assertAlmostEqual(hits / count, truth, delta=reach)

    def assert_corruption(self, rows, truth):
        """Of the faults in `work`, whose instructions were counted."""
        outcomes = [row["outcome"] for row in rows if row["function"] == "work"]
        self.assertFalse(self.summary["clustered"])
        self.assert_rate(outcomes.count("sdc"), len(outcomes), truth)

    def refuses(self, *arguments, **options):
        self.refused(
            "inject", "-o", "faults.csv", *self.engine, *confinement(), *arguments, **options
        )

    def survivors(self):
        """All that a campaign starts has its working folder."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if Path(os.readlink(process / "cwd")) == self.folder.resolve():
                    found.append(int(process.name))
            except OSError:
                continue
        return [pid for pid in found if not has_ended(pid)]

    def start_campaign(self, *arguments, **options):
        command = PROGRAM, "inject", "-o", "faults.csv", "--json", *self.engine, *confinement()
        return self.start(
            *command, *arguments, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, **options
        )


class OnEveryTarget:
    value, pointer, spare, vector, top_bit = "rdi", "rsi", "rdx", "xmm0", 62
    crash, crash_status, runs = "signal SIGSEGV", 128 + signal.SIGSEGV, 6

    def test_each_outcome_comes_of_a_fault_whose_effect_is_known(self):
        expected = {"outcome": "sdc", "function": "scale", "before": "0xc", "after": "0x2c"}
        self.assert_holds(self.exactly("scale:3", self.value, 5), expected)
        self.assertEqual(self.exactly("scale", self.spare, 1)["outcome"], "masked")
        row = self.exactly("scale", self.pointer, self.top_bit)
        self.assertEqual((row["outcome"], row["ended"]), ("crash", self.crash))
        row = self.exactly("count_down", self.value, self.top_bit, hangs=True)
        self.assertEqual((row["outcome"], row["ended"]), ("hang", "timeout"))
        self.assertEqual(self.exactly("scale:5", self.value, 0)["outcome"], "missed")
        self.assertEqual((self.summary["missed"], self.summary["faults"]), (1, 0))
        self.assertEqual(self.survivors(), [])

    def test_a_float_is_changed_bit_for_bit(self):
        row = self.exactly("halve", self.vector, 22)
        self.assertEqual((row["outcome"], flipped(row)), ("sdc", 1 << 22))
        self.assertTrue(row["before"].endswith("42c80000"), row)

    def test_what_is_not_there_is_refused_and_the_older_table_stands(self):
        table = self.write("faults.csv", "older")
        for place, register, bit, saying in (
            ("absent", self.value, 1, "no function absent"),
            ("scale", "absent", 1, "no register absent"),
            ("scale", self.value, 64, "only the bits 0 to"),
        ):
            fault = "--at", place, "--register", register, "--bit", bit
            self.refuses(*fault, *self.target, saying=saying)
        self.assertEqual(table.read_text(), "older")

    def test_each_model_changes_what_it_says(self):
        rules = {
            "bit": lambda row: flipped(row).bit_count() == 1,
            "two-bits": lambda row: flipped(row).bit_count() == 2,
            "random": lambda row: flipped(row).bit_count() > 2,
            "zero": lambda row: row["after"] == "0x0"
            and (row["outcome"] == "missed") == (row["before"] == "0x0"),
            "low16": lambda row: flipped(row).bit_count() == 1 and flipped(row) < 1 << 16,
            "low8": lambda row: flipped(row).bit_count() == 1 and flipped(row) < 1 << 8,
        }
        for model, rule in rules.items():
            for row in self.campaign(self.runs // 2, "--model", model, "--timeout", 2):
                is_fixed_in_hardware = row["register"] == "sp" and row["outcome"] == "missed"
                self.assertTrue(rule(row) or is_fixed_in_hardware, row)

    def test_an_address_fault_is_in_a_register_of_the_next_access(self):
        for row in self.campaign(self.runs // 2, "--site", "address", "--function", "mix"):
            self.assertRegex(row["instruction"], rf"[\[(][^\])]*\b{row['register']}\b")

    def test_a_result_fault_is_in_what_was_written_vectors_too(self):
        rows = self.campaign(18, "--site", "result", "--function", "blend")
        self.assertEqual({row["function"] for row in rows}, {"blend"})
        self.assertTrue(any(re.match(r"xmm|s\d", row["register"]) for row in rows), rows)
        for row in rows:
            self.assertNotRegex(row["instruction"], "^(cmp|test|j|b)")
            self.assertIn(re.sub(r"^r(?=\D)", "", row["register"]), row["instruction"])

    def test_a_function_too_brief_to_sample_is_hit_in_its_calls(self):
        rows = self.campaign(self.runs, "--function", "scale")
        self.assertEqual({row["function"] for row in rows}, {"scale"})

    def test_no_process_outlives_a_campaign_that_is_killed(self):
        fault = "--at", "count_down", "--register", self.value, "--bit", self.top_bit
        process = self.start_campaign(
            *fault, "--runs", 99, "--timeout", 2, "--jobs", 2, *self.target
        )
        wait_until(lambda: (self.folder / "faults.csv").exists() and len(self.survivors()) > 6)
        process.kill()
        wait_until(lambda: not self.survivors())
        self.assertEqual({row["outcome"] for row in self.table()}, {"hang"})

    def test_an_exact_fault_goes_by_its_line_and_by_its_address(self):
        lines = (DATA / "programs/solver.c").read_text().splitlines()
        line = 1 + next(i for i, text in enumerate(lines) if "return value * *weight" in text)
        row = self.exactly(f"solver.c:{line}:3", self.value, 5)
        self.assert_holds(row, {"function": "scale", "before": "0xc"})
        self.assertEqual(self.exactly(f"{row['address']}:3", self.value, 5)["before"], "0xc")

    def test_a_fault_goes_into_a_variable_or_any_memory(self):
        (row,) = self.inject("--at", "blend", "--variable", "offsets", "--bit", 66)
        expected = {"outcome": "sdc", "variable": "offsets", "after": "0x4", "register": ""}
        self.assert_holds(row, expected)
        self.assertEqual(self.summary["variables"][0]["variable"], "offsets")
        for row in self.campaign(2, "--site", "memory"):
            self.assertEqual(flipped(row).bit_count(), 1)
            self.assertTrue(row["word"] and row["variable"], row)

    def record_steps(self, name, *fault, status=0):
        unconfined = confinement() if fault else ()
        arguments = (
            *self.engine,
            *unconfined,
            "--break",
            "scale",
            "--steps",
            12,
            *fault,
            *self.target,
        )
        self.run_program("record", "-o", name, *arguments, status=status)

    def test_a_recording_takes_the_same_fault_and_diff_shows_it(self):
        self.record_steps("golden.tmill")
        self.record_steps("bit.tmill", "--at", "scale:2", "--register", self.value, "--bit", 5)
        self.assertIn("0x2b", self.text("diff", "golden.tmill", "bit.tmill", status=1))
        self.exactly("scale:2", self.value, 5)
        self.record_steps("again.tmill", "--replay", "faults.csv:1")
        self.run_program("diff", "bit.tmill", "again.tmill")
        late = "--at", "scale:4", "--register", self.pointer, "--bit", self.top_bit
        self.record_steps("late.tmill", *late, status=self.crash_status)
        self.assertIn("after the last step", self.said)
        self.assertIn(self.crash, self.text("diff", "golden.tmill", "late.tmill", status=1))
        wait_until(lambda: not self.survivors())
