"""What threads wait for, on synthetic traces: how it is stored, filtered and reported."""

import json
import sqlite3
import sys
from contextlib import closing

from tests.support import DATA, ROOT, Case, tool

MS = 10**6
KINDS = "lock condition sleep poll read write disk child other".split()


def sample(tid, stack, state, at=0, ticks=1, name=None, pid=1):
    """A tick is 10 ms. The stack is innermost first, and FUNCTION@MODULE names a module."""
    frames = (f"frame function={each.replace('@', ' module=')}" for each in stack.split())
    when = "" if at is None else f"time={at * 10 * MS} period={10 * MS} count={ticks}"
    thread = f"pid={pid} tid={tid} thread={name or f't{tid}'}"
    return f"sample {when} {thread} {state} {' '.join(frames)}\n"


class Storage(Case):
    def setUp(self):
        super().setUp()
        self.trace = self.write_trace(
            "a.tmill",
            sample(1, "a", "wait=lock object=mutex~0x40 holder=2")
            + sample(2, "b", "running queued")
            + "".join(sample(3, "c", f"wait={kind}") for kind in KINDS),
        )

    def test_waits_survive_conversion_and_the_second_reader_agrees(self):
        self.run_program("convert", self.trace, "-o", "b.tmill")
        events = self.dump("b.tmill")
        self.assert_holds(
            events[:2],
            [
                {"state": "waiting", "queued": None},
                {"state": "running", "queued": True, "wait": None},
            ],
        )
        self.assertEqual(events[0]["wait"], {"kind": "lock", "object": "mutex 0x40", "holder": 2})
        self.assertEqual([each["wait"] for each in events[2:]], [{"kind": kind} for kind in KINDS])
        lines = tool(sys.executable, ROOT / "tools/read_tmill.py", self.folder / "b.tmill")
        self.assertEqual([json.loads(line) for line in lines.splitlines()], events)

    def test_the_listing_and_sqlite_have_them(self):
        listing = self.text("dump", self.trace)
        self.assertIn("a  (waiting: lock, mutex 0x40, held by 2)\n", listing)
        self.assertIn("b  (running)  (queued)\n", listing)
        self.run_program("convert", self.trace, "-o", "a.sqlite")
        with closing(sqlite3.connect(self.folder / "a.sqlite")) as database:
            rows = database.execute("SELECT wait, wait_object, holder, queued FROM samples")
            self.assertEqual(
                rows.fetchall()[:2], [("lock", "mutex 0x40", 2, 0), (None, None, None, 1)]
            )

    def test_the_writer_refuses_a_contradiction(self):
        for words, saying in {
            "sample running wait=lock": "can neither run",
            "sample waiting queued": "must be running",
            "sample holder=3": "no known kind",
            "sample wait=magic": "no known kind",
            "mark wait=lock": "must be a sample",
        }.items():
            with self.subTest(words), self.assertRaisesRegex(AssertionError, saying):
                self.write_trace("bad.tmill", words + "\n")


class ProcessorTime(Case):
    def setUp(self):
        super().setUp()
        self.trace = self.write_trace(
            "a.tmill",
            sample(1, "work", "running", ticks=3)
            + sample(1, "work", "running queued", at=3, ticks=7)
            + sample(2, "nap", "wait=sleep", ticks=10),
        )

    def test_only_samples_on_a_processor_count(self):
        report = self.json("report", self.trace, "--value", "cpu")
        self.assert_holds(report, {"unit": "nanoseconds", "value": "cpu", "total": 30 * MS})
        folded = self.text("convert", self.trace, "--value", "cpu", "--to", "folded", "-o", "-")
        self.assertEqual(folded, f"work {30 * MS}\n")
        self.run_program("convert", self.trace, "--value", "cpu", "-o", "a.sqlite")
        with closing(sqlite3.connect(self.folder / "a.sqlite")) as database:
            total = database.execute("SELECT sum(weight) FROM samples").fetchone()
            self.assertEqual(total, (30 * MS,))

    def test_a_thread_that_only_waits_used_none(self):
        self.assertEqual(self.json("report", self.trace, "--value=cpu", "--thread=2")["total"], 0)

    def test_a_clock_of_perf_or_pprof_serves(self):
        for name in "cpu-clock", "task-clock", "cpu":
            values = f"measure=faults::9 measure={name}:nanoseconds:250"
            trace = self.write_trace("b.tmill", f"sample count=2 {values} frame function=f\n")
            self.assertEqual(self.self_weights(trace, "--value", "cpu"), {"f": 500})

    def test_it_is_refused_where_it_is_not_known(self):
        cycles = self.write_trace("b.tmill", "sample running measure=cycles::9 frame function=f\n")
        clock = self.write_trace("c.tmill", "sample measure=cpu:ns:9 frame function=f\n")
        for inputs, saying in (
            ([DATA / "gdb/pmp.txt"], "whether their thread ran"),
            ([cycles], "how long they stand for; choose from samples, cycles"),
            ([clock, self.trace], "only some samples measure it"),
        ):
            self.refused("report", *inputs, "--value", "cpu", saying=saying)
