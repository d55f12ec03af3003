"""Results stay right in synthetic traces that are deep or wide. The benchmark has their speed."""

import re

from bench import growth
from tests.commands.test_hardship import MIB, cap_memory
from tests.support import SANITIZED, Case, leaves

MS = 1_000_000


class Depth(Case):
    def test_recursion_counts_once_in_every_total(self):
        growth.nested_calls(self.folder, 3000, 2)
        outer, inner = 6000 * MS, 5998 * MS
        report = self.json("report", "in", "--show", "functions", "--callers", "f1")
        self.assertEqual({row["total"] for row in report["functions"]}, {outer, inner})
        self.assert_holds(report["callers"], [{"function": "f0", "total": inner}])
        self.assert_holds(report["callees"], [{"function": "f0", "total": 5996 * MS}])
        changes = self.json("diff", "in", "in")["functions"]
        self.assertEqual([row["total"]["before"] for row in changes], [outer, inner])
        graph = self.text("convert", "in", "--to", "callgrind", "-o", "-")
        self.assertEqual(
            re.findall(r"calls=(\d+) 0\n0 (\d+)", graph),
            [("1500", str(inner)), ("1499", "0"), ("1", str(outer))],
        )

    def test_json_says_how_many_frames_it_omits(self):
        growth.nested_calls(self.folder, 1200)
        for section, key in ("stacks", "frames"), ("paths", "functions"):
            whole = self.json("report", "in", "--show", section, "--full-names")[section]
            bounded = self.json("report", "in", "--show", section)[section]
            self.assertEqual(sorted(len(row[key]) for row in whole), list(range(1, 1201)))
            self.assertEqual(bounded[0], whole[0])
            self.assertLess(sum(len(row[key]) for row in bounded), 262_144 + (64 + 100) * 1200)
            for row, full in zip(bounded, whole, strict=True):
                self.assertEqual(row[key], full[key][: max(len(row[key]), 100)])
                self.assertEqual(len(row[key]) + row.get("omitted_frames", 0), len(full[key]))

    def test_an_export_that_outgrows_memory_is_not_done(self):
        if SANITIZED:
            self.skipTest("a sanitizer cannot run under a cap on memory")
        growth.nested_calls(self.folder, 30_000)
        self.refused("convert", "in", "-o", "a.folded", saying="of memory", **cap_memory(64 * MIB))
        self.assertFalse((self.folder / "a.folded").exists())


class Width(Case):
    def test_each_of_many_namesakes_stays_a_function(self):
        growth.namesakes(self.folder, 1200)
        rows = self.json("report", "in", "in", "--show", "functions")["functions"]
        self.assertEqual(
            {row["file"]: row["self"] for row in rows}, {f"dir{i}/unit.c": 2 for i in range(1200)}
        )

    def test_the_page_counts_the_files_of_namesakes_in_its_bound(self):
        lines = (
            f"sample frame function=init module=app file={'<' * 1000}{i}.c\n" for i in range(900)
        )
        trace = self.write_trace("a.tmill", "".join(lines))
        self.assertLess(len(self.run_program("convert", trace, "--to", "html", "-o", "-")), 5e6)

    def test_each_of_many_files_names_its_own_addresses(self):
        growth.symbol_files(self.folder, 100)
        files = [f"-smaps/{i}.nm" for i in range(100)]
        self.assertEqual(
            leaves(self.dump("in", *files)),
            [f"f{growth.BASE + 64 * (i // 4):x}_{i % 4}" for i in range(400)],
        )

    def test_forks_past_the_limit_are_told_of(self):
        loads = [growth.load(i, i, growth.BASE + 0x1000 * i) for i in range(1024)]
        forks = [growth.record(2000, f"FORK({pid}:{pid}):(1:1)") for pid in range(2, 1027)]
        growth.write(self.folder / "in", loads + forks)
        growth.write_map(self.folder / "lib0.so.nm", 0)
        self.run_program("report", "in", "--symbols", "lib0.so.nm")
        self.assertIn("1,048,576 inherited mappings", self.said)
