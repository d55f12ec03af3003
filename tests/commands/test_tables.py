"""SQLite, CSV and packed text. What is not a fixture here is synthetic."""

import csv
import gzip
import io
import resource
import sqlite3
from collections import Counter
from contextlib import closing

from tests.commands.test_analysis import CALLS
from tests.commands.test_profiles import written_profile
from tests.support import DATA, SDK, Case, of_type, tool

CAPTURE = [DATA / "pi/itt-2.01.dat", "--symbols", SDK]


class Database(Case):
    def export(self, *source):
        self.run_program("convert", *source, "-o", "a.sqlite")

    def query(self, sql):
        with closing(sqlite3.connect(self.folder / "a.sqlite")) as database:
            return database.execute(sql).fetchall()

    def test_totals_equal_those_of_report_and_folded(self):
        rates = "sample time=0 period=10 count=3 frame function=f\n"
        rates += "sample time=30 period=70 frame function=g\n"
        for source in (
            CAPTURE,
            [DATA / "gdb/pmp.txt", "--threads"],
            [DATA / "profiles/perf-dwarf.txt.gz"],
            [DATA / "dumps/names.txt"],
            [self.write("big", "m;f 1000000000000\nm 1\n")],
            [self.write_trace("rates", rates)],
        ):
            with self.subTest(source):
                self.export(*source)
                self.assertEqual(self.query("pragma integrity_check"), [("ok",)])
                self.assertEqual(
                    dict(self.query("select function, sum(weight) from samples group by 1")),
                    self.self_weights(*source),
                )
                folded = self.text("convert", *source, "--to", "folded", "-o", "-")
                rows = self.query("select stack, sum(weight) from samples group by 1")
                self.assertEqual(
                    sorted(f"{stack} {weight}" for stack, weight in rows),
                    sorted(folded.splitlines()),
                )

    def test_numbers_are_numbers(self):
        self.export(*CAPTURE)
        times = [each["time_ns"] for each in of_type(self.dump(*CAPTURE), "sample")]
        self.assertEqual(
            self.query("select max(time_ns), count(*), typeof(tid) from samples"),
            [(max(times), len(times), "integer")],
        )

    def test_counters_and_findings_are_typed(self):
        power, gaps = DATA / "counters/power-1.58.dat", DATA / "itt/gaps.itt"
        self.export(power)
        self.assertEqual(
            self.query("select time_ns, name, value, unit from counters"),
            [
                (e["time_ns"], e["name"], e["value"], e.get("unit"))
                for e in of_type(self.dump(power), "counter")
            ],
        )
        self.export(gaps)
        self.assertEqual(
            self.query("select input, kind, missing, time_ns from findings limit 1"),
            [(str(gaps), "gap", 1, 108_000_000)],
        )
        self.assertEqual(self.query("select samples, missing from inputs"), [(694, 211)])

    def test_calls_have_their_times_and_arguments(self):
        source = DATA / "logs/uftrace-dump.txt"
        self.export(source)
        report = self.json("report", source)
        self.assertEqual(
            sorted(
                self.query(
                    "select function, count(*), max(duration_ns), sum(self_ns) "
                    "from calls group by 1"
                )
            ),
            sorted(
                (r["function"], r["count"], r["longest_ns"], r["self_ns"] + r["off_cpu_ns"])
                for r in report["calls"]
            ),
        )
        self.assertEqual(
            [
                value
                for (value,) in self.query(
                    "select value from call_arguments order by call_id, position"
                )
            ],
            [
                value
                for entry in of_type(self.dump(source), "entry")
                for value in entry.get("args", [])
            ],
        )

    def test_a_numeric_label_stays_a_number(self):
        self.write("a", written_profile())
        self.run_program("convert", "a", "-o", "a.tmill")
        self.run_program("convert", "a.tmill", "-o", "b.pb.gz")
        for source in "a", "a.tmill", "b.pb.gz":
            self.export(source)
            self.assertEqual(
                self.query("select key, value, unit from sample_labels"), [("size", 320, "bytes")]
            )
        self.export(self.write_trace("text", "sample label=size:320 frame function=f\n"))
        self.assertEqual(self.query("select value from sample_labels"), [("320",)])

    def test_text_from_a_trace_stays_text(self):
        name = "x'); DROP TABLE stacks --"
        self.export(self.write(name, f"#0  0x1 in {name.replace(' ', '_')} ()\n").name)
        self.assertEqual(
            self.query("select input, function from samples"), [(name, name.replace(" ", "_"))]
        )

    def test_it_may_go_to_a_pipe(self):
        self.write(
            "a.sqlite",
            self.run_program("convert", self.write("a", CALLS), "--to", "sqlite", "-o", "-"),
        )
        self.assertEqual(self.query("select count(*) from calls"), [(4,)])

    def test_a_full_disk_at_any_point_leaves_the_old_file(self):
        self.write("a", "".join(f"main;f{n} 1\n" for n in range(40_000)))
        self.export("a")
        good = (self.folder / "a.sqlite").read_bytes()
        for size in range(0, len(good), len(good) // 12):
            self.refused(
                "convert",
                "a",
                "-o",
                "a.sqlite",
                saying="File too large",
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
            )
            self.assertTrue((self.folder / "a.sqlite").read_bytes() == good)


class Text(Case):
    def inputs(self, *source):
        text = self.text("convert", *source, "--to", "csv", "--findings", "-o", "-")
        self.assertTrue(text.split("\r\n")[0].endswith(",arguments,input"))
        return Counter(row["input"] for row in csv.DictReader(io.StringIO(text)))

    def test_csv_tells_its_inputs_apart(self):
        self.write("a", "m;f 2\n")
        self.write("b", "m;f 3\n")
        self.run_program("convert", "a", "b", "a", "-o", "all.tmill")
        self.assertEqual(self.inputs("a"), {"a": 2})
        for source in ["a", "b", "a"], ["all.tmill"]:
            self.assertEqual(self.inputs(*source), {"a": 2, "b": 3, "a (2)": 2})
        self.assertEqual(list(self.inputs(DATA / "itt/gaps.itt")), [str(DATA / "itt/gaps.itt")])

    def test_csv_passes_no_terminal_controls(self):
        self.write_trace("a", "sample frame function=a\x1b[2J\x07\u009bb\n")
        self.assertIn(r'"a\x1b[2J\x07\u009bb"', self.text("convert", "a", "--to", "csv", "-o", "-"))

    def test_a_text_format_is_packed_by_its_name(self):
        for extension in "csv", "jsonl", "folded", "json", "speedscope.json", "callgrind", "html":
            for name in "", ".gz", ".zst":
                self.run_program("convert", *CAPTURE, "-o", f"a.{extension}{name}")
            plain = self.folder / f"a.{extension}"
            self.assertTrue(
                gzip.decompress((self.folder / f"{plain}.gz").read_bytes()) == plain.read_bytes(),
                extension,
            )
            self.assertTrue(tool("zstd", "-dc", f"{plain}.zst") == plain.read_text(), extension)
        self.assertEqual(self.self_weights("a.folded.zst"), self.self_weights(*CAPTURE))
        self.refused("convert", *CAPTURE, "-o", "a.tmill.gz", saying="gives no format")

    def test_no_format_is_done_on_a_full_device(self):
        self.write("a", "main;f 100000\n")
        for (
            form
        ) in (
            "tmill html folded pprof speedscope perfetto chrome callgrind csv jsonl sqlite".split()
        ):
            self.refused("convert", "a", "--to", form, "-o", "/dev/full", saying="No space left")
