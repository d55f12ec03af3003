import csv
import io
import json
import random
import re
from collections import Counter

from tests.support import DATA, SDK, Case, extended, leaves, of_type, tool

CAPTURE = [DATA / "pi/itt-2.01.dat", "--symbols", SDK]
CALLS = """\
1.000000000 7: [entry] main(10) depth: 0
1.000001000 7: [entry] f(20) depth: 1
1.000002000 7: [entry] f(20) depth: 2
1.000003000 7: [entry] g(30) depth: 3
1.000004000 7: [exit ] g(30) depth: 3
1.000005000 7: [exit ] f(20) depth: 2
1.000007000 7: [exit ] f(20) depth: 1
1.000010000 7: [exit ] main(10) depth: 0
"""


def by_name(rows, *keys):
    return {row["function"]: tuple(row[key] for key in keys) for row in rows}


class Report(Case):
    def test_recursion_counts_once(self):
        report = self.json("report", self.write("a", "m;f;f;f 3\nm;f;g 1\nm 1\n"))
        self.assertEqual(
            by_name(report["functions"], "self", "total"), {"f": (3, 4), "m": (1, 5), "g": (1, 1)}
        )
        tree = self.json("report", "a", "--depth", "2", "--show", "tree")["tree"]
        self.assert_holds(
            tree, [{"function": "m", "children": [{"function": "f", "total": 4, "children": []}]}]
        )

    def test_calls_have_counts_and_times(self):
        rows = self.json("report", self.write("a", CALLS))["calls"]
        self.assertEqual(
            by_name(rows, "count", "total_ns", "self_ns", "mean_ns", "longest_ns")["f"],
            (2, 6000, 5000, 4500, 6000),
        )

    def test_an_mi_log_agrees_with_the_report_of_the_same_run(self):
        def stacks(source):
            totals = Counter()
            for row in self.json("report", DATA / source)["stacks"]:
                # wallClockProfiler cuts a name at its first comma or space.
                frames = [
                    (re.split("[, ]", f.get("function", ""))[0], f.get("file"), f.get("line"))
                    for f in row["frames"]
                ]
                totals[tuple(frames)] += row["self"]
            return totals

        self.assertEqual(stacks("gdb/wcGDBLog.txt"), stacks("logs/wallclock-report.txt"))
        self.assertIn(
            "Table<int, long>::operator()",
            by_name(self.json("report", DATA / "gdb/wcGDBLog.txt")["functions"]),
        )

    def test_the_text_is_short_and_states_losses_first(self):
        lines = self.text("report", DATA / "gdb/wcGDBLog.txt").splitlines()
        self.assertLessEqual(len(lines), 60)
        self.assertIn("std::__unguarded_linear_insert<...>", "".join(lines))
        self.assertIn(
            "Missing samples: 211. Unnamed: 694",
            self.text("report", DATA / "itt/gaps.itt").splitlines()[1],
        )

    def test_source_text_is_shown_when_the_file_is_at_hand(self):
        self.write("a.c", "one\n  the hot line\n")
        self.assertIn(
            "| the hot line",
            self.text("report", self.write("a", "#0  f () at a.c:2\n#1  0x1 in g ()\n")),
        )

    def test_every_breakdown_adds_up(self):
        report = self.json("report", *CAPTURE)
        for section in "functions", "threads", "processes", "modules", "stacks":
            self.assertEqual(sum(row["self"] for row in report[section]), 1002)


class Filters(Case):
    def test_each_keeps_what_it_says_in_every_command(self):
        samples = of_type(self.dump(*CAPTURE), "sample")
        for options, wanted in [
            (["--thread", "412", "--thread", "Audio mixer [2]"], lambda s: s["tid"] != 0),
            (["--thread", "ekern*"], lambda s: s["pid"] == 1),
            (["--no-idle"], lambda s: s["thread"] != "Null"),
            (["--since", "100ms", "--until", "0.25"], lambda s: 100e6 <= s["time_ns"] < 250e6),
            (["--since", "+990ms"], lambda s: s["time_ns"] >= 991e6),
            (
                ["--function", "Mem::Copy"],
                lambda s: s["frames"][0]["function"].startswith("Mem::Copy("),
            ),
        ]:
            with self.subTest(options):
                expected = [sample for sample in samples if wanted(sample)]
                self.assertEqual(of_type(self.dump(*CAPTURE, *options), "sample"), expected)
                self.assertEqual(self.json("report", *CAPTURE, *options)["samples"], len(expected))
                self.run_program("convert", *CAPTURE, *options, "-o", "a.tmill")
                self.assertEqual(of_type(self.dump("a.tmill"), "sample"), expected)

    def test_waiting_threads_are_idle(self):
        self.assertNotIn(
            "__GI___clock_nanosleep", leaves(self.dump(DATA / "gdb/pmp.txt", "--no-idle"))
        )

    def test_threads_become_roots(self):
        self.assertIn(
            "Null (0);NKern::Idle() 189\n",
            self.text("convert", *CAPTURE, "--threads", "--to", "folded", "-o", "-"),
        )

    def test_calls_are_clipped_to_the_range(self):
        options = [
            "--since",
            "+2500ns",
            "--until",
            "+6us",
            "--threads",
            "--to",
            "folded",
            "-o",
            "-",
        ]
        folded = self.text("convert", self.write("a", CALLS), *options)
        self.assertEqual(
            folded, "thread 7;main;f 1000\nthread 7;main;f;f 1500\nthread 7;main;f;f;g 1000\n"
        )
        self.assertEqual(
            [event["function"] for event in self.dump("a", "--function", "f")], list("ffggff")
        )

    def test_a_range_needs_a_clock(self):
        self.refused("report", DATA / "gdb/pmp.txt", "--since", "1", saying="has no clock")


class Exports(Case):
    def test_csv_is_quoted_and_holds_no_formula(self):
        text = self.text("convert", self.write("a", 'm;=cmd("x",1) 2\n'), "--to", "csv", "-o", "-")
        self.assertEqual(
            [row["function"] for row in csv.DictReader(io.StringIO(text))], ['\'=cmd("x",1)'] * 2
        )

    def test_steps_beside_timed_samples_are_counted(self):
        script = "sample time=0 period=1000 frame function=f\n" + "step frame function=g\n" * 3
        trace = self.write_trace("a.tmill", script)
        text = self.text("convert", trace, "--value", "steps", "--to", "speedscope", "-o", "-")
        self.assert_holds(json.loads(text)["profiles"], [{"unit": "none", "weights": [3]}])

    def test_perfetto_gets_no_line_for_an_address_that_has_two(self):
        def export(*files):
            lines = (f"sample frame function=init file={name} line=7\n" for name in files)
            trace = self.write_trace("a.tmill", "".join(lines))
            return self.run_program("convert", trace, "--to", "perfetto", "-o", "-")

        self.assertIn(b"codec.c", export("codec.c"))
        self.assertNotIn(b"codec.c", export("codec.c", "radio.c"))

    def test_gaps_are_carried(self):
        def export(form, *options):
            return self.text("convert", DATA / "itt/gaps.itt", "--to", form, "-o", "-", *options)

        rows = of_type(csv.DictReader(io.StringIO(export("csv", "--findings"))), "finding")
        self.assertEqual(
            [(row["size"], row["text"][:6], row["arguments"]) for row in rows],
            [(n, "offset", "") for n in ("1", "10", "200")],
        )
        self.assertEqual(
            [e["ts"] for e in json.loads(export("chrome"))["traceEvents"] if e["name"] == "gap"],
            [108000, 307000, 600000],
        )
        for form in "speedscope", "callgrind":
            self.assertIn("211 samples missing", export(form))

    def test_chrome_slices_nest_even_when_calls_do_not(self):
        for source in (
            "logs/uftrace-lost-exit.txt",
            "pi/two-cpus.dat",
            "itt/backwards.itt",
            "gdb/pmp.txt",
        ):
            tracks, now = {}, {}
            for event in json.loads(
                self.text("convert", DATA / source, "--to", "chrome", "-o", "-")
            )["traceEvents"]:
                track = event["pid"], event["tid"]
                if event["ph"] == "B":
                    tracks.setdefault(track, []).append(event["name"])
                elif event["ph"] == "E":
                    self.assertEqual(tracks[track].pop(), event["name"])
                if event["ph"] in "BE":
                    self.assertGreaterEqual(event["ts"], now.get(track, 0))
                    now[track] = event["ts"]
            self.assertTrue(tracks and not any(tracks.values()))

    def test_an_axis_with_no_clock_says_so(self):
        for form in "chrome", "speedscope", "perfetto":
            self.assertIn(
                b"sample order",
                self.run_program("convert", DATA / "gdb/pmp.txt", "--to", form, "-o", "-"),
            )

    def test_a_page_stays_small_whatever_the_trace(self):
        rng = random.Random(1)
        names = [f"{rng.getrandbits(256):x}<{i}>" for i in range(40000)]
        stacks = "".join(
            f"{';'.join(rng.choices(names, k=3))} {rng.randint(1, 200)}\n" for _ in range(100000)
        )
        self.assertLess(
            len(self.run_program("convert", self.write("a", stacks), "--to", "html", "-o", "-")),
            5_000_000,
        )


class Uftrace(Case):
    @extended
    def test_counts_and_times_equal_those_of_uftrace_report(self):
        program = self.build("workload.c", "-pg")
        tool("uftrace", "record", "-a", program, "calls", cwd=self.folder)
        self.write("dump", tool("uftrace", "dump", cwd=self.folder))
        text = self.text("report", "dump", "--show", "calls", "--top", "0")
        ours = {row["function"]: row for row in self.json("report", "dump")["calls"]}
        self.assertEqual(ours["fibonacci"]["count"], 40)
        rows = re.findall(
            r"([\d.]+) +(\w?s) +([\d.]+) +(\w?s) +(\d+) +(\w+)$",
            tool("uftrace", "report", cwd=self.folder),
            re.M,
        )
        self.assertEqual({row[-1] for row in rows}, set(ours), text)
        for total, total_unit, own, own_unit, count, name in rows:
            self.assertEqual(ours[name]["count"], int(count))
            for key, shown, unit in ("total_ns", total, total_unit), ("self_ns", own, own_unit):
                last_digit = {"us": 1, "ms": 10**3, "s": 10**6}[unit]
                self.assertEqual(
                    ours[name][key] // last_digit, int(shown.replace(".", "")), f"{name} {key}"
                )
