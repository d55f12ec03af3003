"""Fault injection, on synthetic programs whose faults have known effects."""

import json
import resource
import signal
import subprocess
from collections import Counter

from tests.record.campaigns import InjectCase, OnEveryTarget, confinement, flipped
from tests.record.support import ignore_hangups, wait_until
from tests.support import PROGRAM, address_of, extended, tool


def limit_table():
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))


class OnThisMachine(OnEveryTarget):
    def test_a_function_goes_by_its_qualified_name(self):
        self.build("twin.c", "-O1", "-c", "-DSECOND", name="b.o")
        self.build("twin.c", "-O1", "b.o")
        second = self.exactly("helper [b.c]", "rdi", 0)
        self.assertEqual(second["before"], "0x2")
        for row in self.campaign(self.runs // 3, "--function", "helper [b.c]", "--model", "low8"):
            self.assertGreaterEqual(int(row["address"], 16), int(second["address"], 16))

    def test_after_its_fault_a_program_waits_as_it_does_untraced(self):
        self.build("patient.c", "-O2")
        self.exactly("work", "rdi", 1, "--keep", "kept", target=(*self.target, "late"))
        self.assertIn("waits 0 0", (self.folder / "kept/1.out").read_text())


@extended
class UnderGdb(OnThisMachine, InjectCase):
    engine = "--gdb", "gdb"
    source = "solver.c", "-O2", "-DROUNDS=10000000"


@extended
class Native(OnThisMachine, InjectCase):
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

    def test_an_unconfined_fault_that_damages_the_input_is_warned_of(self):
        fault = "--at", "scale", "--register", "rdi", "--bit", 0, "--runs", 2
        self.write("input", "grain")
        for mishap, warns in ("echo chaff", False), ("rm input", True):
            script = f'cat input; test "$(./program)" = {tool(self.program).strip()} || {mishap}'
            self.inject(*fault, "--unconfined", target=self.shell(script))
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
        command = PROGRAM, "inject", "-o", "faults.csv", "--runs", 2, *confinement(), *self.target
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
        self.refuses("--runs", 99, *self.target, saying="File too large", preexec_fn=limit_table)
        self.assertTrue(self.table())
        self.assertRegex((self.folder / "faults.csv").read_text(), r"\n\Z")
        self.assertEqual(self.survivors(), [])

    def test_an_exact_fault_goes_by_an_offset_or_an_address_as_it_was_linked(self):
        entry = self.exactly(hex(address_of(self.program, "blend")), "rdx", 0)
        later = self.campaign(1, "--function", "blend")[0]["address"]
        offset = int(later, 16) - int(entry["address"], 16)
        self.assertEqual(self.exactly(f"blend+{offset:#x}", "rdx", 0)["address"], later)

    def test_a_place_or_a_variable_that_is_not_there_is_refused(self):
        for place in "solver.c:1", "0x10":
            fault = "--at", place, "--register", "rdi", "--bit", 0
            self.refuses(*fault, *self.target, saying="no code")
        self.refuses("--variable", "absent", *self.target, saying="variable absent")

    def test_before_its_fault_too_a_program_waits_as_it_does_untraced(self):
        self.build("patient.c", "-O2")
        self.exactly("work", "rdi", 1, "--keep", "kept")
        self.assertIn("waits 0 0", (self.folder / "kept/1.out").read_text())
        for options in (), ("--function", "work"):
            check = "--check", 'grep "waits 0 0"'
            rows = self.campaign(6, "--variable", "spare", "--timeout", 60, *check, *options)
            self.assertEqual({row["outcome"] for row in rows}, {"masked"})

    def test_the_first_process_of_a_namespace_crashes_and_does_not_hang(self):
        if confinement():
            self.skipTest("no user namespaces")
        target = "--", "unshare", "-Urpf", "--mount-proc", self.program
        self.assertEqual(self.exactly("scale", "rsi", 62, target=target)["outcome"], "crash")

    def test_options_that_cannot_work_are_refused(self):
        self.refuses("--at", "scale", *self.target, saying="go together")
        self.refuses("--site", "cache", *self.target, saying="--site must be")
        self.refuses("--", "./absent", saying="cannot run")
        self.refuses(*self.shell("kill -SEGV $$"), saying="ended with signal SIGSEGV")


@extended
class KnownRates(InjectCase):
    source = "known_rate.c", "-O2"

    def test_a_fault_in_a_register(self):
        for options in (), ("--function", "work"):
            rows = self.campaign(120, "--model", "low8", *options)
            self.assert_corruption(rows, (8 * 32 / 43 + 1) / 16)

    def test_a_fault_in_a_result(self):
        rows = self.campaign(120, "--model", "low8", "--site", "result")
        self.assert_corruption(rows, 16 / 41)

    def test_a_fault_in_a_variable(self):
        rows = self.campaign(100, "--variable", "table")
        self.assert_corruption(rows, 1 / 4)
        for row in self.campaign(4, "--variable", "flag"):
            self.assertEqual((row["word_bytes"], flipped(row) < 256), ("1", True))

    def test_the_first_load_after_a_long_stretch_gets_only_its_share(self):
        options = "--runs", 40, "--site", "address", "--model", "low8", "--jobs", 2
        rows = self.inject(*options, target=(*self.target, "loads"))
        loads = [row["instruction"] for row in rows if row["function"] == "load"]
        self.assert_rate(sum(load.startswith("mov r8") for load in loads), len(loads), 1 / 4)

    def test_a_long_call_gets_its_larger_share(self):
        rows = self.campaign(60, "--function", "brief", "--model", "low8")
        self.assert_rate(sum(row["instruction"] == "nop" for row in rows), len(rows), 60 / 72)

    def test_moments_that_cluster_give_no_interval(self):
        self.campaign(12, "--model", "low8")
        table = self.folder / "faults.csv"
        rows = [line.split(",") for line in table.read_text().splitlines()]
        for row in rows[1:]:
            row[6] = "0x1000"
        table.write_text("".join(",".join(row) + "\n" for row in rows))
        again = "--resume", "--runs", 12, "--model", "low8"
        self.inject(*again)
        self.assertTrue(self.summary["clustered"])
        self.assertEqual(self.summary["outcomes"]["sdc"].keys(), {"count", "rate"})
        text = self.text("inject", "-o", table, *confinement(), *again, *self.target)
        self.assertIn("fell on one instruction", text)
        self.assertNotIn("95%", text)
