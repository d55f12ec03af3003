"""Threads, processes, values and inputs, on traces written through the public API."""

import json

from tests.support import DATA, Case, of_type

GAPS = DATA / "itt/gaps.itt"
MS = 10**6


def steady(function, hz, seconds=1, thread="tid=1"):
    rate = f"period={10**9 // hz} count={hz * seconds}"
    return f"sample time=0 {rate} {thread} frame function={function}\n"


class Threads(Case):
    def setUp(self):
        super().setUp()
        self.trace = self.write_trace(
            "a.tmill",
            "sample time=0 pid=1 tid=2 thread=launch frame function=a\n"
            "sample time=1 pid=1 tid=2 thread=worker frame function=b\n"
            "sample time=1 pid=1 tid=3 thread=other frame function=c\n",
        )

    def test_a_renamed_thread_stays_one(self):
        for command in "info", "report":
            threads = self.json(command, self.trace)["threads"]
            self.assertEqual([row["thread"] for row in threads], ["worker", "other"])
        self.assertEqual(
            self.text("convert", self.trace, "--threads", "--to", "folded", "-o", "-"),
            "other (3);c 1\nworker (2);a 1\nworker (2);b 1\n",
        )
        for name in "launch", "worker":
            self.assertEqual(self.self_weights(self.trace, "--thread", name), {"a": 1, "b": 1})
        self.assertEqual([event["thread"] for event in self.dump(self.trace)][0], "launch")

    def test_another_input_with_the_same_ids_is_another_thread(self):
        other = self.write_trace("b.tmill", "sample pid=1 tid=2 thread=stranger frame function=d\n")
        threads = self.json("info", self.trace, other, self.trace)["threads"]
        self.assertEqual(
            [(row["thread"], row["samples"]) for row in threads],
            [("worker", 4), ("other", 2), ("stranger", 1)],
        )


class Weights(Case):
    def test_inputs_of_different_rates_add_up_by_time(self):
        slow = self.write_trace("slow.tmill", steady("slow", 20))
        fast = self.write_trace("fast.tmill", steady("fast", 200))
        self.run_program("convert", slow, fast, "-o", "both.tmill")
        for inputs in [slow, fast], ["both.tmill"]:
            self.assertEqual(self.self_weights(*inputs), {"slow": 10**9, "fast": 10**9})
            self.assertEqual(
                self.self_weights(*inputs, "--value", "samples"), {"slow": 20, "fast": 200}
            )
            self.assert_holds(
                self.json("info", *inputs)["inputs"],
                [{"input": slow, "period_ns": 50 * MS}, {"input": fast, "period_ns": 5 * MS}],
            )
        self.assertIn("50.0%  50.0%     1.000 s  slow", self.text("report", "both.tmill"))
        self.assertFalse(self.json("diff", "both.tmill", "both.tmill")["different"])

    def test_a_rate_that_is_unknown_is_not_made_up(self):
        timed = self.write_trace("a.tmill", steady("timed", 20))
        self.assertEqual(self.json("report", timed, DATA / "gdb/pmp.txt")["total"], 68)
        self.assertIn("only some samples have a known period", self.said)

    def test_samples_weigh_by_their_first_value_unless_another_is_asked_for(self):
        trace = self.write_trace(
            "a.tmill",
            "sample count=3 measure=cycles::10 measure=heap:bytes:1 frame function=a\n"
            "sample measure=cycles::70 measure=heap:bytes:-2 frame function=b\n"
            "sample measure=cycles::5 measure=heap:bytes:0 frame function=a\n",
        )
        self.assertEqual(self.self_weights(trace), {"a": 35, "b": 70})
        self.assertIn("samples, cycles, heap", self.said)
        self.assert_holds(
            self.json("report", trace, "--value", "heap"),
            {"unit": "bytes", "value": "heap", "total": 3, "samples": 5},
        )
        self.assertIn("1 stack whose heap is below 0", self.said)
        self.assertEqual(self.text("convert", trace, "--to", "folded", "-o", "-"), "a 35\nb 70\n")
        self.assertIn(
            '"cycles=70, heap=-2 bytes"', self.text("convert", trace, "--to", "csv", "-o", "-")
        )
        self.refused(
            "report", trace, "--value", "joules", saying="choose from samples, cycles, heap"
        )

    def test_diff_does_not_take_a_large_value_for_many_samples(self):
        def trace(name, first, second):
            lines = ["a"] * first + ["b"] * second
            script = "".join(f"sample measure=cycles::1000000 frame function={f}\n" for f in lines)
            return self.write_trace(name, script)

        self.json("diff", trace("a.tmill", 6, 4), trace("b.tmill", 4, 6))
        self.json("diff", trace("a.tmill", 600, 400), trace("b.tmill", 400, 600), status=1)

    def test_a_backtrace_does_not_hide_the_steps(self):
        steps = DATA / "logs/arm-steps.txt"
        log = self.write("log", steps.read_text() + "#0  0x8004 in main () at a.c:1\n")
        self.assertEqual(self.self_weights(log), self.self_weights(steps))
        self.assertEqual(self.self_weights(log, "--value", "samples"), {"main": 1})


class Inputs(Case):
    def test_each_keeps_its_format_and_attachments(self):
        capture = DATA / "pi/itt-2.01.dat"
        power = self.run_program("extract", capture, "power", "-o", "-")
        copy = self.write("copy.dat", capture.read_bytes())
        self.run_program("convert", capture, DATA / "gdb/pmp.txt", "-o", "first.tmill")
        self.run_program("convert", "first.tmill", copy, "-o", "all.tmill")
        info = self.json("info", "all.tmill")
        self.assertEqual([each["format"] for each in info["inputs"]], ["pi", "gdb", "pi"])
        self.assert_holds(
            info["attachments"],
            [{"input": str(path), "bytes": len(power)} for path in (capture, copy)],
        )
        self.refused("extract", "all.tmill", "power", "-o", "a", saying="--input")
        for which in "1", "copy.dat":
            self.assertEqual(
                self.run_program("extract", "all.tmill", "power", "--input", which, "-o", "-"),
                power,
            )

    def test_each_is_named_by_its_own_loads_also_after_merging(self):
        for name in "ab":
            self.write(f"maps/{name}.dll.map", f"00000000 00000100 T in_{name}\n")
            self.write_trace(
                f"{name}.tmill",
                "sample time=5 frame address=0x1010\n"
                f"load time=0 text=C:\\{name}.dll address=0x1000 size=0x100\n",
            )
        self.run_program("convert", "a.tmill", "b.tmill", "-o", "both.tmill")
        self.assertEqual(self.self_weights("both.tmill", "-s", "maps"), {"in_a": 1, "in_b": 1})

    def test_a_relative_time_counts_from_the_start_of_each(self):
        late = self.write_trace(
            "late.tmill", steady("late", 10).replace("time=0", f"time={9 * 10**9}")
        )
        self.run_program(
            "convert", self.write_trace("a.tmill", steady("early", 10)), late, "-o", "both.tmill"
        )
        self.assertEqual(
            self.self_weights("both.tmill", "--until", "+0.3"), {"early": 3, "late": 3}
        )

    def test_counters_become_rows_and_tracks(self):
        stored = DATA / "tmill/version-2.tmill"
        self.assertEqual(len(of_type(self.dump(stored, "--function", "none"), "counter")), 2)
        self.assertEqual(len(of_type(self.dump(stored, "--since", "4550ns"), "counter")), 1)
        events = json.loads(self.text("convert", stored, "--to", "chrome", "-o", "-"))[
            "traceEvents"
        ]
        tracks = [(event["name"], event["args"]) for event in events if event["ph"] == "C"]
        self.assertIn(("cycles so far in miller (10)", {"value": 2800}), tracks)
        self.assertEqual(
            [track for track in tracks if " so far " not in track[0]],
            [("level of hopper", {"kg": -3}), ("priority of thread 10", {"value": 17})],
        )


class FilteredFindings(Case):
    def verdict(self, source, *options, status=0):
        self.run_program("convert", source, *options, "-o", "cut.tmill", status=status)
        events = self.dump("cut.tmill", "--findings")
        return len(of_type(events, "sample")), of_type(events, "finding")

    def test_samples_and_gaps_fill_any_window(self):
        self.run_program("convert", GAPS, "-o", "whole.tmill")
        for source in GAPS, "whole.tmill":
            self.assertEqual(self.verdict(source, "--until", "50ms"), (49, []))
            self.assertEqual(self.verdict(source, "--until", "+50ms"), (50, []))
            for since in range(1, 800, 37):
                samples, gaps = self.verdict(
                    source, "--since", f"{since}ms", "--until", f"{since + 100}ms"
                )
                self.assertEqual(samples + sum(gap["missing"] for gap in gaps), 100)

    def test_a_cut_at_the_end_does_not_concern_the_start(self):
        source = DATA / "itt/cut-short.itt"
        self.assertEqual(self.verdict(source, "--until", "5ms", status=1)[1], [])
        self.dump(source, "--until", "5ms", status=1)
        self.assertIn("truncated", self.said)
        self.assertEqual(len(self.verdict(source, "--since", "5ms", status=1)[1]), 1)

    def test_a_fault_of_one_thread_goes_with_it(self):
        log = (DATA / "logs/uftrace-lost-exit.txt").read_text()
        tid = self.dump("-", stdin=log.encode())[0]["tid"]
        self.assertEqual(len(self.verdict(self.write("log", log), "--thread", tid)[1]), 1)
        self.assertEqual(self.verdict("log", "--thread", tid + 1)[1], [])
