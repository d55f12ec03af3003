"""Fault injection, on a synthetic program whose faults have known effects."""

import csv
import json
import os
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path

from tests.record.support import RecorderCase, has_ended, ignore_hangups, limit_files, wait_until
from tests.support import DATA, PROGRAM, address_of, tool

COLUMNS = "run outcome site model thread function address instruction register before after ended"
BOARD = (
    "| qemu-system-arm -M mps2-an386 -display none -serial none -monitor none -semihosting"
    " -kernel {} -S -gdb stdio"
)


def flipped(row):
    return int(row["before"], 16) ^ int(row["after"], 16)


class InjectCase(RecorderCase):
    source = "solver.c", "-O2"

    @property
    def target(self):
        return "--", self.program

    def table(self):
        with open(self.folder / "faults.csv", newline="") as table:
            rows = csv.DictReader(table)
            self.assertEqual(rows.fieldnames, COLUMNS.split())
            return sorted(rows, key=lambda row: int(row["run"]))

    def inject(self, *options, target=None, hangs=False, **more):
        """An exact fault that is not meant to hang gets time to end on any machine."""
        timeout = ("--timeout", 60) if "--at" in options and not hangs else ()
        arguments = *self.engine, *options, *timeout, *(target or self.target)
        self.summary = self.json("inject", "-o", "faults.csv", *arguments, **more)
        return self.table()

    def campaign(self, runs, *options):
        """The rows of the runs that had a fault."""
        rows = self.inject("--runs", runs, "--seed", 1, "--jobs", 2, *options)
        self.assertEqual([int(row["run"]) for row in rows], list(range(1, runs + 1)))
        rows = [row for row in rows if row["register"]]
        self.assertGreater(len(rows), runs / 2)
        return rows

    def exactly(self, place, register, bit, *options, **more):
        (row,) = self.inject("--at", place, "--register", register, "--bit", bit, *options, **more)
        return row

    def refuses(self, *arguments, **options):
        self.refused("inject", "-o", "faults.csv", *self.engine, *arguments, **options)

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
        command = PROGRAM, "inject", "-o", "faults.csv", "--json", *self.engine, *arguments
        return self.start(*command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, **options)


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
        for row in self.campaign(self.runs, "--site", "address", "--function", "mix"):
            self.assertRegex(row["instruction"], rf"[\[(][^\])]*\b{row['register']}\b")

    def test_a_result_fault_is_in_what_was_written_vectors_too(self):
        rows = self.campaign(3 * self.runs, "--site", "result", "--function", "blend")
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

    def record_steps(self, name, *fault, status=0):
        arguments = *self.engine, "--break", "scale", "--steps", 12, *fault, *self.target
        self.run_program("record", "-o", name, *arguments, status=status)

    def test_a_recording_takes_the_same_fault_and_diff_shows_it(self):
        self.record_steps("golden.tmill")
        self.record_steps("bit.tmill", "--at", "scale:2", "--register", self.value, "--bit", 5)
        self.assertIn("0x2b", self.text("diff", "golden.tmill", "bit.tmill", status=1))
        late = "--at", "scale:4", "--register", self.pointer, "--bit", self.top_bit
        self.record_steps("late.tmill", *late, status=self.crash_status)
        self.assertIn("after the last step", self.said)
        self.assertIn(self.crash, self.text("diff", "golden.tmill", "late.tmill", status=1))
        wait_until(lambda: not self.survivors())


class UnderGdb(OnEveryTarget, InjectCase):
    engine = "--gdb", "gdb"
    source = "solver.c", "-O2", "-DROUNDS=10000000"


class OnCortexM(OnEveryTarget, InjectCase):
    engine = "--gdb", "gdb-multiarch"
    value, pointer, spare, vector, top_bit = "r0", "r1", "r2", "s0", 31
    crash, crash_status = "fault HardFault", 0

    def build(self, *_, rounds=10):
        chip = "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -nostdlib".split()
        layout = "-Wl,--section-start=.vectors=0,-Ttext=0x100,-Tdata=0x20000000,-e,reset_handler"
        image = self.folder / "solver.elf"
        source = DATA / "programs/solver.c"
        tool(
            "arm-none-eabi-gcc",
            "-O2",
            "-g",
            f"-DROUNDS={rounds}",
            *chip,
            layout,
            source,
            "-o",
            image,
        )
        return image

    @property
    def target(self):
        return "--remote", BOARD.format(self.program), "--exe", self.program, "--until", "finish"

    def test_what_it_prints_and_what_it_ends_with_are_its_output(self):
        row = self.exactly("scale", "r0", 0, "--keep", "kept")
        thumb_bit = 1  # which the symbol has, and the program counter has not
        self.assertEqual(int(row["address"], 16), address_of(self.program, "scale") & ~thumb_bit)
        self.assertRegex((self.folder / "kept/1.out").read_text(), r"\A(odd|even)\n\Z")
        self.assertRegex((self.folder / "kept/1.err").read_text(), r"\Aresult = \d+\n\Z")

    def test_a_server_may_be_slow_to_start(self):
        slow = BOARD.format(self.program).replace("|", "| sleep 3; exec")
        target = "--remote", slow, *self.target[2:]
        self.assertEqual(self.exactly("scale", "r2", 1, target=target)["outcome"], "masked")

    def test_a_seed_fixes_the_instructions_of_a_short_run(self):
        self.assertEqual(*([row["address"] for row in self.campaign(4)] for _ in range(2)))

    def test_a_long_run_is_stopped_by_the_clock(self):
        self.build(rounds=2000000)
        self.assertIn("mix", {row["function"] for row in self.campaign(6)})


class Native(OnEveryTarget, InjectCase):
    runs = 40

    def shell(self, script):
        return "--", "sh", "-c", script

    def test_moments_follow_where_the_time_goes(self):
        self.build("uneven.c", "-O2")
        rows = self.campaign(400, "--model", "low8")
        hits = Counter(row["function"] for row in rows)
        both = hits["heavy"] + hits["light"]
        self.assertGreater(both, 250, hits)
        self.assertAlmostEqual(hits["heavy"] / both, 0.75, delta=0.15, msg=hits)  # 6 sigma
        self.assertGreater(len({row["register"] for row in rows}), 14)

    def test_a_function_counts_with_all_that_it_calls(self):
        rows = self.campaign(20, "--function", "minor")
        self.assertLessEqual({row["function"] for row in rows}, {"mix", "minor"})
        self.refuses("--function", "absent", *self.target, saying="no function absent")

    def test_a_seed_fixes_registers_and_bits_whatever_the_jobs(self):
        def choices(*options):
            rows = self.inject("--runs", 20, "--timeout", 0.5, *options)
            return [(row["register"], flipped(row)) for row in rows]

        first = choices("--seed", 7)
        self.assertEqual(choices("--seed", 7, "--jobs", 2), first)
        self.assertNotEqual(choices("--seed", 8), first)

    def test_the_summary_adds_up_the_table_with_wilsons_intervals(self):
        rows = self.campaign(40)
        counts = {name: each["count"] for name, each in self.summary["outcomes"].items()}
        self.assertEqual(+Counter(counts), Counter(row["outcome"] for row in rows))
        for grouping in "functions", "registers", "bits":
            self.assertEqual(sum(each["faults"] for each in self.summary[grouping]), len(rows))
        self.inject("--at", "scale", "--register", "rdi", "--bit", 0, "--runs", 10)
        self.assertAlmostEqual(self.summary["outcomes"]["sdc"]["low"], 0.7225, 4)
        self.assertAlmostEqual(self.summary["outcomes"]["hang"]["high"], 0.2775, 4)

    def test_golden_runs_that_differ_need_a_check(self):
        noisy = self.shell("./program; date +%N")
        self.refuses(*noisy, saying="--check")
        self.refuses("--check", "false", *noisy, saying="fails on the golden run")
        check = "--check", 'test "$(head -1)" = "$(head -1 "$TRACEMILL_GOLDEN")"'
        self.assertEqual(self.exactly("scale", "rdx", 1, *check, target=noisy)["outcome"], "masked")
        self.assertEqual(self.exactly("scale", "rdi", 1, *check, target=noisy)["outcome"], "sdc")

    def test_a_check_never_gets_one_file_as_both_its_input_and_the_golden_output(self):
        check = '! test "$TRACEMILL_GOLDEN" -ef /dev/stdin && cmp "$TRACEMILL_GOLDEN"'
        self.assertEqual(self.exactly("scale", "rdx", 1, "--check", check)["outcome"], "masked")

    def test_a_fault_that_damages_the_input_is_warned_of(self):
        fault = "--at", "scale", "--register", "rdi", "--bit", 0, "--runs", 2
        self.write("input", "grain")
        for mishap, warns in ("echo chaff", False), ("rm input", True):
            script = f'cat input; test "$(./program)" = {tool(self.program).strip()} || {mishap}'
            self.inject(*fault, target=self.shell(script))
            self.assertEqual("damaged" in self.said, warns, self.said)

    def test_standard_error_is_compared_unless_it_varies(self):
        self.assertEqual(
            self.exactly("scale", "rdi", 1, target=self.shell("./program >&2"))["outcome"], "sdc"
        )
        row = self.exactly("scale", "rdx", 1, target=self.shell("./program; date +%N >&2"))
        self.assertEqual(row["outcome"], "masked")
        self.assertIn("standard error", self.said)

    def test_every_run_gets_the_same_input_and_its_output_is_kept(self):
        reader = self.shell("cat; ./program")
        self.inject(
            *("--at", "scale", "--register", "rdi", "--bit", 0, "--runs", 3, "--keep", "kept"),
            target=reader,
            stdin=b"grain\n",
        )
        right = int(tool(self.program))
        kept = [path.read_text() for path in (self.folder / "kept").iterdir()]
        self.assertEqual(kept, [f"grain\n{right + 3}\n"] * 3)

    def test_an_input_that_stays_silent_is_not_waited_for(self):
        command = PROGRAM, "inject", "-o", "faults.csv", "--runs", 2, *self.target
        process = self.start(*command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        self.assertEqual(process.wait(60), 0)

    def test_endless_output_is_capped_and_daemons_are_ended(self):
        script = f'setsid sleep 999 & test "$(./program)" = {tool(self.program).strip()} || yes'
        row = self.exactly(
            "scale", "rdi", 0, "--keep", "kept", target=self.shell(script), hangs=True
        )
        self.assertEqual(row["outcome"], "hang")
        self.assertEqual((self.folder / "kept/1.out").stat().st_size, 1 << 20)
        self.assertEqual(self.survivors(), [])

    def test_faults_reach_a_pipeline_and_a_stop_alone_breaks_nothing(self):
        script = "head -c 30000000 /dev/zero | gzip -1 | gzip -d | cksum"
        rows = self.inject("--runs", 12, "--model", "zero", "--seed", 1, target=self.shell(script))
        unchanged = [row for row in rows if row["register"] and row["outcome"] == "missed"]
        self.assertEqual({row["ended"] for row in unchanged} - {"exit 0"}, set())
        self.assertGreater(max(int(row["thread"] or 0) for row in rows), 1)

    def test_ctrl_c_leaves_a_table_and_a_summary(self):
        process = self.start_campaign("--runs", 10**6, "--jobs", 2, *self.target)
        wait_until(lambda: (self.folder / "faults.csv").exists())
        process.send_signal(signal.SIGINT)
        summary = json.loads(process.communicate(timeout=60)[0])
        self.assertEqual((process.returncode, summary["interrupted"]), (1, True))
        self.assertEqual(len(self.table()), summary["runs"])
        self.assertEqual(self.survivors(), [])

    def test_under_nohup_it_outlives_its_terminal(self):
        process = self.start_campaign("--runs", 40, *self.target, preexec_fn=ignore_hangups)
        wait_until(lambda: (self.folder / "faults.csv").exists())
        process.send_signal(signal.SIGHUP)
        self.assertEqual(json.loads(process.communicate(timeout=120)[0])["runs"], 40)

    def test_a_table_that_cannot_grow_keeps_its_whole_rows(self):
        self.refuses("--runs", 99, *self.target, saying="File too large", preexec_fn=limit_files)
        self.assertTrue(self.table())
        self.assertRegex((self.folder / "faults.csv").read_text(), r"\n\Z")
        self.assertEqual(self.survivors(), [])

    def test_options_that_cannot_work_are_refused(self):
        self.refuses("--at", "scale", *self.target, saying="go together")
        self.refuses("--site", "memory", *self.target, saying="--site must be")
        self.refuses("--", "./absent", saying="cannot run")
        self.refuses(*self.shell("kill -SEGV $$"), saying="ended with signal SIGSEGV")
