"""Replaying a campaign's faults, and resuming a campaign, on synthetic programs."""

import os
import signal

from tests.record.campaigns import InjectCase, confinement
from tests.record.support import wait_until
from tests.support import extended


class ReplayCase(InjectCase):
    def inject(self, *options, **more):
        """A replay takes its row's timeout, which no stall of the machine is to reach."""
        return super().inject(*options, "--timeout", 60, **more)


@extended
class Replaying(ReplayCase):
    def test_twenty_of_twenty_replays_give_their_row_again(self):
        """The loader reads the clock, so only the program's own code is deterministic."""
        rows = self.campaign(36, "--model", "low8")
        rows = [row for row in rows if row["function"] in ("mix", "blend")][:20]
        self.assertEqual(len(rows), 20)
        self.assert_replays(rows)

    def test_every_site_is_replayed(self):
        for site in ("--site", "result"), ("--site", "address"), ("--variable", "offsets"):
            self.assert_replays(self.campaign(2, *site, "--function", "mix", "--model", "low8"))

    def test_a_brief_program_is_replayed_from_its_first_instruction(self):
        self.build("countable.S", "-nostdlib", "-static")
        rows = self.inject("--runs", 4, "--seed", 1, "--function", "_start", "--model", "low8")
        self.assert_replays(rows)

    def test_a_fault_in_a_child_is_replayed(self):
        target = "--", "sh", "-c", "./program | cat"
        rows = self.inject("--runs", 3, "--function", "mix", "--model", "low8", target=target)
        self.assert_replays(rows, target=target)

    def test_a_larger_environment_moves_the_stack_but_not_the_moment(self):
        for row in self.campaign(3, "--function", "mix", "--model", "low8"):
            again = self.replay(row["run"], env={**os.environ, "PADDING": "x" * 999})
            for column in "address", "register", "outcome":
                self.assertEqual(again[column], row[column])

    def test_a_recording_starts_deep_in_a_loop_with_the_faulty_value(self):
        (row,) = self.campaign(1, "--function", "minor", "--model", "low8", "--site", "address")
        arguments = "--replay", "faults.csv:1", "--steps", 3, *confinement(), *self.target
        self.run_program("record", "-o", "golden.tmill", "--golden", *arguments)
        self.run_program("record", "-o", "faulty.tmill", *arguments, status=(0, 139))
        difference = self.text("diff", "golden.tmill", "faulty.tmill", status=1)
        self.assertIn(f"step {row['address']} mix", difference)

    def test_what_cannot_be_replayed_is_refused(self):
        self.exactly("scale:3", "rdi", 5)
        table = (self.folder / "faults.csv").read_text()
        self.write("cut.csv", table.replace(",0xc,", ",twelve,"))
        self.write("other.csv", "a,b\n1,2\n")
        for output, replayed, saying in (
            ("again.csv", "faults.csv", "TABLE:RUN"),
            ("again.csv", "faults.csv:2", "has no run 2"),
            ("again.csv", "cut.csv:1", "cut.csv:2: not a row"),
            ("again.csv", "other.csv:1", "lacks the column run"),
            ("faults.csv", "faults.csv:1", "the table that --replay reads"),
        ):
            arguments = "-o", output, "--replay", replayed, *confinement(), *self.target
            self.refused("inject", *arguments, saying=saying)
        arguments = "-o", "again.csv", "--replay", "faults.csv:1", *confinement(), "--", "true"
        self.refused("inject", *arguments, saying="does not come to the fault's moment")
        self.assertEqual((self.folder / "faults.csv").read_text(), table)


@extended
class ReplayingUnderGdb(ReplayCase):
    engine = "--gdb", "gdb"
    source = "solver.c", "-O2", "-DROUNDS=10000000"

    def test_a_fault_deep_in_a_loop_is_replayed(self):
        self.assert_replays(self.campaign(1, "--function", "mix", "--model", "low8"))


class Resuming(InjectCase):
    options = "--model", "low8", "--function", "scale"

    def choices(self):
        return [(row["run"], row["address"], row["register"]) for row in self.table()]

    def test_a_stopped_campaign_ends_as_one_that_was_not(self):
        process = self.start_campaign("--runs", 10**6, "--jobs", 2, *self.options, *self.target)
        wait_until(lambda: (self.folder / "faults.csv").exists())
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
        stopped = self.table()
        runs = int(stopped[-1]["run"]) + 4
        resumed = self.inject("--resume", "--runs", runs, *self.options)
        self.assertEqual([row for row in resumed if row in stopped], stopped)
        self.assertEqual(self.summary["runs"], runs)
        choices = self.choices()
        self.inject("--runs", runs, "--seed", self.summary["seed"], *self.options)
        self.assertEqual(self.choices(), choices)

    def test_holes_and_a_cut_row_are_made_again(self):
        self.inject("--resume", "--runs", 5, *self.options)
        choices = self.choices()
        lines = (self.folder / "faults.csv").read_text().splitlines(keepends=True)
        self.write("faults.csv", "".join(lines[:2] + lines[3:])[:-50])
        self.inject("--resume", "--runs", 5, *self.options)
        self.assertEqual(self.choices(), choices)

    def test_with_nothing_left_it_prints_the_summary_again(self):
        arguments = "inject", "-o", "faults.csv", "--runs", 6, *confinement(), *self.options
        summary = self.text(*arguments, *self.target)
        before = (self.folder / "faults.csv").stat()
        self.assertEqual(self.text(*arguments, "--resume", *self.target), summary)
        self.assertEqual((self.folder / "faults.csv").stat().st_ino, before.st_ino)

    def test_another_campaign_is_refused_and_the_table_holds_no_argument(self):
        notes = self.write("notes", "one")
        target = "--", "sh", "-c", "cat notes; ./program", "secret-word"
        self.inject("--runs", 2, "--seed", 1, *self.options, target=target)
        table = (self.folder / "faults.csv").read_text()
        self.assertNotIn("secret", table)
        again = "--resume", "--runs", 4, *self.options
        self.refuses(*again, *target, "more", saying="the command or its program differs")
        self.refuses(*again, "--site", "result", *target, saying="the options differ")
        self.refuses(*again, "--seed", 2, *target, saying="another seed")
        notes.write_text("two")
        self.refuses(*again, *target, saying="another result")
        self.assertEqual((self.folder / "faults.csv").read_text(), table)
