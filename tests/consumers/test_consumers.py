"""Each export, in the real analyzer, has the totals of `report --json`."""

import glob
import html
import json
import os
import re
import shutil
from collections import Counter

from tests.commands.test_profiles import written_profile
from tests.support import DATA, PROGRAM, ROOT, SDK, Case, address_of, build_id, tool

WEB = ROOT / "tools/web"
TRACES = {
    "ITT": [DATA / "itt/v1.10.itt", "--symbols", SDK],
    "capture": [DATA / "pi/itt-2.01.dat", "--symbols", SDK, "--guess-callers"],
    "two CPUs": [DATA / "pi/two-cpus.dat", "--symbols", SDK],
    "GDB dump": [DATA / "gdb/pmp.txt"],
    "MI log": [DATA / "gdb/wcGDBLog.txt"],
}
CALLS = DATA / "logs/uftrace-dump.txt"


def find(pattern):
    paths = glob.glob(str(pattern), recursive=True)
    assert paths, f"{pattern} is missing; run tools/bootstrap consumers"
    return paths[0]


def perfetto(trace, sql):
    folder = os.path.dirname(find(ROOT / "build/perfetto/**/trace_processor.wasm"))
    return [
        json.loads(row)
        for row in tool("node", WEB / "perfetto-sql.mjs", folder, trace, sql).splitlines()
    ]


def summed(pairs):
    totals = Counter()
    for name, weight in pairs:
        totals[name] += round(float(str(weight).replace(",", "")))
    return +totals


class Consumers(Case):
    def exports(self, name, traces=TRACES):
        """Yields each trace's export, its report, and its self and total weights by name."""
        for arguments in traces.values():
            report = self.json("report", *arguments)
            self.run_program("convert", *arguments, "-o", name)
            own, total = (
                summed((row["function"], row[key]) for row in report["functions"])
                for key in ("self", "total")
            )
            yield self.folder / name, report, own, total

    def test_pprof(self):
        for path, report, own, total in self.exports("a.pb.gz", {**TRACES, "calls": [CALLS]}):
            unit = ["-unit=ns"] if report["calls"] else []
            text = tool(
                "go",
                "tool",
                "pprof",
                "-top",
                "-symbolize=none",
                "-nodefraction=0",
                "-nodecount=0",
                *unit,
                path,
            )
            text = re.sub(r" \((partial-)?inline\)$", "", text, flags=re.M)
            rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.*)$", text, re.M)
            self.assertEqual(summed((name, flat) for flat, _, name in rows), own)
            self.assertEqual(summed((name, cumulative) for _, cumulative, name in rows), total)

    def test_pprof_has_mappings_values_and_inlined_lines(self):
        program = self.build("shapes.cpp", "-O2", "-no-pie", compiler="c++")
        start = address_of(program, "main") & ~0xFFF
        rows = self.text(
            "resolve", "-s", program, "--lines", *map(hex, range(start, start + 0x400))
        )
        inner = re.search(r"^(0x\w+)\t.*\n\tsquare.*\n\tnorm", rows, re.M)[1]
        trace = self.write_trace(
            "a.tmill",
            f"load text=/opt/shapes build={build_id(program)} "
            f"address={start} size=4096 offset=4096\n"
            f"sample count=2 measure=heap:bytes:-8 frame address={inner}\n",
        )
        self.run_program("convert", trace, "-s", program, "-o", "a.pb.gz")
        raw = tool("go", "tool", "pprof", "-raw", "-symbolize=none", self.folder / "a.pb.gz")
        self.assertRegex(raw, r"samples/count heap/bytes\[dflt\]\n +2 +-16: 1 \n")
        self.assertRegex(
            raw, rf"1: {inner} M=1 square\(int\) .*\n +norm\(int, int\) .*\n +\S*shapes::"
        )
        self.assertIn(
            f"1: {start:#x}/{start + 4096:#x}/0x1000 /opt/shapes {build_id(program)}", raw
        )

    def test_pprof_has_numeric_labels(self):
        self.run_program("convert", self.write("a.pb", written_profile()), "-o", "a.tmill")
        self.run_program("convert", "a.tmill", "-o", "a.pb.gz")
        path = self.folder / "a.pb.gz"
        for kept, total in ("size=:1kb", "640B"), ("size=1kb:", "0"):
            text = tool("go", "tool", "pprof", "-top", f"-tagfocus={kept}", path)
            self.assertIn(f"Showing nodes accounting for {total},", text)

    def test_perfetto_has_mappings_and_counters(self):
        self.run_program("convert", DATA / "tmill/version-2.tmill", "-o", "a.pftrace")
        path = self.folder / "a.pftrace"
        self.assertIn(
            ["/opt/mill", "00112233445566778899aabbccddeeff00112233", 0x55000000, 0x1000, 0x1010],
            perfetto(
                path,
                "select json_array(m.name, build_id, start, exact_offset, rel_pc) "
                "from stack_profile_frame f join stack_profile_mapping m on m.id = f.mapping",
            ),
        )
        self.assertIn(
            ["level of hopper", -3],
            perfetto(
                path,
                "select json_array(name, value) "
                "from counter join counter_track t on t.id = track_id",
            ),
        )

    def test_speedscope(self):
        for path, report, own, total in self.exports("a.speedscope.json"):
            rows = json.loads(
                tool("node", WEB / "speedscope-table.mjs", path, len(report["threads"]))
            )
            per_sample = report.get("period_ns", 1e6) / 1e6

            def samples(cell):
                number, unit = re.match(r"([\d.,]+)(ms|s|ns)?", cell).groups()
                return float(number.replace(",", "")) * (1000 if unit == "s" else 1) / per_sample

            self.assertEqual(summed((name, samples(cell)) for name, _, cell in rows), own)
            self.assertEqual(summed((name, samples(cell)) for name, cell, _ in rows), total)

    def test_perfetto_samples(self):
        sql = """
            with recursive walk(sample, site, is_leaf) as (
                select id, callsite_id, 1 from perf_sample
                union all
                select sample, parent_id, 0 from walk join stack_profile_callsite c on c.id = site
                where parent_id is not null)
            select json_array(f.name, sum(is_leaf), count(distinct sample))
            from walk join stack_profile_callsite c on c.id = site
            join stack_profile_frame f on f.id = c.frame_id group by f.name"""
        for path, _, own, total in self.exports("a.pftrace"):
            rows = perfetto(path, sql)
            self.assertEqual(summed((name, leaf) for name, leaf, _ in rows), own)
            self.assertEqual(summed((name, stacks) for name, _, stacks in rows), total)
            self.assertEqual(
                perfetto(
                    path, "select json_array(name) from stats where value and severity = 'error'"
                ),
                [],
            )

    def test_perfetto_has_threads_and_lines(self):
        self.run_program("convert", *TRACES["GDB dump"], "-o", "a.pftrace")
        path = self.folder / "a.pftrace"
        threads = perfetto(
            path,
            "select json_array(tid, name, count(*)) "
            "from perf_sample join thread using (utid) group by tid",
        )
        self.assertEqual(threads, [[23991, "phases", 24], [23993, "idle worker", 24]])
        lines = perfetto(
            path, "select json_array(name, source_file, line_number) from stack_profile_symbol"
        )
        self.assertIn(["idle_worker", "./phases.cpp", 25], lines)

    def test_chrome_slices_of_samples(self):
        sql = """
            select json_array(name, sum(dur - coalesce(
                (select sum(dur) from slice c where c.parent_id = s.id), 0)))
            from slice s where dur > 0 group by name"""
        for path, report, own, _ in self.exports("a.json"):
            self.assertEqual(
                summed(
                    (name, ns / report.get("period_ns", 1e6)) for name, ns in perfetto(path, sql)
                ),
                own,
            )

    def test_calls_load_as_slices(self):
        for name in "a.pftrace", "a.json":
            for path, report, _, _ in self.exports(name, {name: [CALLS]}):
                rows = perfetto(
                    path,
                    "select json_array(name, count(*), max(dur)) "
                    "from slice where dur > 0 group by name",
                )
                self.assertEqual(
                    sorted(rows),
                    sorted(
                        [row["function"], row["count"], row["longest_ns"]]
                        for row in report["calls"]
                    ),
                )

    def test_callgrind_annotate(self):
        for path, _, own, total in self.exports("a.callgrind", {**TRACES, "calls": [CALLS]}):
            for inclusive, expected in ("no", own), ("yes", total):
                text = tool(
                    "callgrind_annotate",
                    "--auto=no",
                    "--threshold=100",
                    f"--inclusive={inclusive}",
                    path,
                )
                rows = re.findall(
                    r"^ *([\d,]+) \( ?[\d.]+%\) +[^ :]+:(.*?)(?: \[[^ ]+\])?$", text, re.M
                )
                self.assertEqual(
                    summed((name, cost) for cost, name in rows if name != "[root]"), expected
                )

    def test_flamegraph(self):
        script = shutil.which("flamegraph.pl") or find(
            "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
        )
        for path, report, _, _ in self.exports("a.folded"):
            titles = re.findall(
                r"<title>(.*) \(([\d,]+) samples", tool("perl", script, "--minwidth=0", path)
            )
            nodes, pending = [("all", report["total"])], list(report["tree"])
            while pending:
                name = pending[-1]["function"].translate(
                    str.maketrans("<>", "()")
                )  # as the script does
                nodes.append((name, pending[-1]["total"]))
                pending += pending.pop()["children"]
            self.assertEqual(
                summed((html.unescape(name), count) for name, count in titles), summed(nodes)
            )

    def test_sqlite(self):
        queries = {
            "a.csv": (
                ".import --csv {} t",
                "select function, count(*) as n from t where type = 'sample' group by 1",
            ),
            "a.jsonl": (
                "create table t as select value from json_each("
                "'[' || replace(rtrim(readfile('{}'), char(10)), char(10), ',') || ']')",
                "select coalesce(value ->> '$.frames[0].function', "
                "value ->> '$.frames[0].address') "
                "as function, count(*) as n "
                "from t where value ->> 'type' = 'sample' group by 1",
            ),
        }
        for name, (load, query) in queries.items():
            for path, _, own, _ in self.exports(name):
                rows = json.loads(tool("sqlite3", "-json", ":memory:", load.format(path), query))
                self.assertEqual(summed((row["function"], row["n"]) for row in rows), own)

    def assert_page_works(self, browser):
        env = {**os.environ, "TRACEMILL": PROGRAM, "BROWSER": browser}
        text = tool("node", "--test-reporter=tap", WEB / "page.test.mjs", env=env)
        self.assertRegex(text, r"# pass [1-9]\d*\n# fail 0\n")

    def test_the_page_in_chromium(self):
        self.assert_page_works("chromium")

    def test_the_page_in_firefox(self):
        self.assert_page_works("firefox")
