"""Any name that tracemill prints works in every option, and means that function."""

import re

from tests.commands.test_analysis import CALLS
from tests.support import DATA, SDK, Case

NAMES = DATA / "dumps/names.txt"
FIXTURES = [
    *([path] for path in sorted(DATA.glob("dumps/*"))),
    *([path] for path in sorted(DATA.glob("gdb/*.txt*"))),
    *([path] for path in sorted(DATA.glob("gdb/forms/*")) if path.stem != "not-a-trace"),
    *([path] for path in sorted(DATA.glob("logs/*.txt"))),
    *([path] for path in sorted(DATA.glob("profiles/*")) if "report" not in path.name),
    *([path, "--symbols", SDK] for path in [*DATA.glob("pi/*.dat"), DATA / "itt/v1.10.itt"]),
    *([path] for path in sorted(DATA.glob("tmill/version-?.tmill"))),
    [DATA / "pi/itt-2.01.dat", "--threads"],
]
SHARE = r" *<?[\d.]+%"
THREADS = r"(?:[\d,]+ threads|[^<]*?\(\d+\)|thread \d+)"
WHOSE = rf"(?:{THREADS}(?:, idle|, waiting)?: |idle: |waiting: )?"


class Printed(Case):
    def output(self, *arguments):
        """Of a command that may have findings or not."""
        return self.run_program(*arguments, status=(0, 1)).decode()

    def section(self, source, name, *options):
        lines = self.output("report", *source, "--show", name, "--top", 0, *options).split("\n\n")
        return re.sub(r"\n +< ", " < ", "".join(lines[1:2])).splitlines()[1:]

    def table(self, source):
        """Each function's label, and its total as a share."""
        rows = (
            re.match(rf"{SHARE}({SHARE}) .{{11,}}?  (.*)", row)
            for row in self.section(source, "functions")
        )
        return [(row[2].split("  ")[0], row[1].strip()) for row in rows]

    def printed_functions(self, source):
        names = {label for label, _ in self.table(source)}
        for row in self.section(source, "paths"):
            names.update(re.sub(rf"^{SHARE}  {WHOSE}", "", row).split(" < "))
        for options in [], ["--depth", 0]:
            for row in self.section(source, "tree", *options):
                names.update(re.split(r" > (?![>(:,])", re.sub(rf"^{SHARE}{SHARE} +", "", row)))
        for line in self.output("convert", *source, "--to", "folded", "-o", "-").splitlines():
            names.update(line.rsplit(" ", 1)[0].split(";"))
        for row in self.run_any("diff", "--json", source[0], *source)["functions"]:
            names.add(row.get("label", row["function"]))
        return names - {"..."}

    def test_every_printed_function_is_matched_by_every_option(self):
        checked = 0
        for source in FIXTURES:
            with self.subTest(source[0].name):
                names = self.printed_functions(source)
                options = ["--exclude"] + ["--idle", "--busy"] * (
                    "--threads" not in source and self.has_samples(source)
                )
                every = [f"{option}={name}" for option in options for name in names]
                self.assertEqual(
                    self.run_any("report", "--json", *source, "--no-idle", *every)["total"], 0
                )
                self.assertNotIn("matches no", self.said)
                checked += len(names)
        self.assertGreater(checked, 500)

    def has_samples(self, source):
        return self.run_any("report", "--json", *source)["unit"] not in ("steps",) and all(
            not self.run_any("info", "--json", source[0])["events"][kind]
            for kind in ("entry", "step")
        )

    def test_a_label_selects_the_total_that_stands_beside_it(self):
        for source in [NAMES], [DATA / "pi/itt-2.01.dat", "--symbols", SDK], [DATA / "gdb/pmp.txt"]:
            whole = self.json("report", *source)["total"]
            for label, share in self.table(source):
                if "..." in label.replace(", ...)", "") or label == "message":
                    continue  # these stand for several, and are checked below
                with self.subTest(label):
                    kept = self.json("report", *source, "--function", label)["total"]
                    self.assertEqual(f"{100 * kept / whole:.1f}%", share)
                    self.assertIn(
                        f"Total {share},", self.text("report", *source, "--callers", label)
                    )

    def test_no_two_functions_are_printed_alike(self):
        leaves = [row.split(": ", 1)[1].split(" < ")[0] for row in self.section([NAMES], "paths")]
        self.assertEqual(len(set(leaves)), len(leaves))
        self.assertLessEqual(
            {
                "helper [a.c]",
                "helper [b.c]",
                "helper [?]",
                "setup [disk/unit.c]",
                "init [libx.so]",
                "Mutex::wait",
                "poll",
                "message",
                "__libc_message",
                "Queue::push(int)",
                "Box<long>::get() const",
                "store::Index<...long...>::insert(...)",
                "sort",
                "HashMap.<init>",
                "HashMap.<clinit>",
            },
            set(leaves),
        )

    def threads_kept(self, *options):
        return [row["tid"] for row in self.json("report", NAMES, *options)["threads"]]

    def test_a_short_name_stands_for_all_that_have_it(self):
        for pattern, threads in {
            "message": [1, 2],
            "message [app]": [2],
            "helper": [5, 6, 7, 8],
            "helper [src/a.c]": [5, 6],
            "Queue::push": [14, 15],
            "copy(*)": [19, 20],
            "sort<int>": [18],
            "store::Index<...>::insert(...)": [24, 25],
            "store::Index<...long...>::insert(...)": [25],
            "store::Index<std::map<std::ba\u2026": [24, 25],
            "sync.*.Lock": [30, 31],
            "grind": [32],
            "[libz.so]": [33],
        }.items():
            self.assertEqual(self.threads_kept("--function", pattern), threads, pattern)

    def test_only_the_c_library_has_aliases(self):
        self.write("a", "main;__schedule 1\nmain;schedule 2\n")
        self.assertEqual(self.json("report", "a", "--function", "schedule")["total"], 2)

    def test_a_range_of_unnamed_code_is_a_name(self):
        self.write_trace(
            "a",
            "".join(
                f"sample frame module=libz.so offset={at}\n" for at in (0x1000, 0x1010, 0x9000)
            ),
        )
        for pattern, total in ("libz.so+0x1000-0x1010", 2), ("libz.so+0x9000", 1), ("[libz.so]", 3):
            self.assertEqual(self.json("report", "a", "--function", pattern)["total"], total)
            self.assertIn(
                f"Total {100 * total / 3:.1f}%", self.text("report", "a", "--callers", pattern)
            )

    def test_threads_go_by_their_labels(self):
        self.write("a", NAMES.read_text().replace("worker-35", "timer"))
        self.assertIn("worker*: 34 threads", self.text("report", "a"))
        self.assertEqual(len(self.threads_kept("--thread", "worker*")), 35)
        self.assertEqual(self.threads_kept("--thread", "worker-7 (7)"), [7])

    def test_the_order_of_samples_decides_no_identity(self):
        stacks = NAMES.read_text().split("\n\n")
        self.write("backwards", "\n\n".join(reversed(stacks)) + "\n")
        self.assertEqual(sorted(self.table(["backwards"])), sorted(self.table([NAMES])))

    def test_self_is_by_the_wall_clock_everywhere(self):
        switches = (
            "1.000003200 7: [event] linux:sched-out(0)\n1.000003900 7: [event] linux:sched-in(0)\n"
        )
        self.write("a", CALLS + switches)
        self.run_program("convert", "a", "-o", "a.tmill")
        for source in "a", "a.tmill":
            self.assertRegex(
                self.text("report", source), r" 1 +1.000 us +1.000 us +0.300 us .* g\n"
            )
            self.assertRegex(self.text("report", source, "--show", "functions"), r"1.000 us  g\n")
            self.assertIn("self 10.0%: g", self.text("report", source, "--callers", "g"))

    def test_a_released_file_keeps_its_time_off_the_cpu(self):
        old, new = (
            {
                row["function"]: row["off_cpu_ns"]
                for row in self.json("report", DATA / name, "--value", "calls")["calls"]
                if row["off_cpu_ns"]
            }
            for name in ("tmill/version-1.tmill", "logs/uftrace-dump.txt")
        )
        self.assertTrue(new)
        self.assertEqual(old, new)
