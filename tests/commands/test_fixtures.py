"""Each fixture reads as its expected events, however it is saved, and survives conversion."""

import gzip
import json
import sys

from make_itt import write_trace
from tests.support import DATA, ROOT, SDK, Case, expected_events, tool

NAMED = ["--symbols", SDK]
PLACED = [
    "--symbols",
    SDK / "rom.symbol",
    "--symbols",
    f"{SDK}/epoc32/release/gcce/urel/Racer.exe.map@0x70011000",
]

# The input, its expected events, the exit status and any options.
BINARY = [
    ("itt/v1.10.itt", "itt/v1.10", 0),
    ("itt/v1.10.itt", "itt/v1.10-named", 0, *PLACED),
    ("itt/v1.10.itt", "pi/v1.10-by-code", 0, *NAMED),
    ("itt/pre-1.0.itt", "itt/pre-1.0", 0),
    ("itt/cut-short.itt", "itt/cut-short", 1),
    ("itt/marker-as-code.itt", "itt/marker-as-code", 0),
    *((f"itt/v{version}.itt", f"itt/v{version}", 0) for version in ("1.22", "2.00", "2.01")),
    ("pi/itt-1.22.dat", "pi/itt-1.22", 0, *NAMED),
    ("pi/itt-2.01.dat", "pi/itt-2.01", 0),
    ("pi/itt-2.01.dat", "pi/itt-2.01-named", 0, *NAMED),
    ("pi/itt-2.01.dat", "pi/guess-callers", 0, *NAMED, "--guess-callers"),
    ("pi/unrelated-code.itt", "pi/unrelated-code", 0, *NAMED),
    ("pi/gfc-gap.dat", "pi/gfc-gap", 0),
    ("pi/two-cpus.dat", "pi/two-cpus", 0),
]
FORMS = "bt-full inlined mi-escapes no-thread-header overloads wrapped".split()
LOGS = "arm-steps cuda-steps eu-stack wallclock-report".split()
TEXT = [
    ("gdb/pmp.txt", "gdb/poor-mans-profiler", 0),
    ("gdb/wcGDBLog.txt", "gdb/wallclock-log", 0),
    ("gdb/forms/mi-cut-short.txt", "gdb/mi-cut-short", 1),
    *((f"gdb/forms/{name}.txt", f"gdb/{name}", 0) for name in FORMS),
    *((f"logs/{name}.txt", f"logs/{name}", 0) for name in LOGS),
    *((f"logs/{name}", f"logs/{name}", 0) for name in ("uftrace-dump.txt", "uftrace-script.txt")),
    ("pi/debug.log", "pi/itt-2.01", 0),
]

WAYS_TO_SAVE = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "colours": lambda text: text.replace("0x", "\x1b[34m0x\x1b[m")
    .replace("\n", "\x1b[0m\n")
    .encode(),
    "from a web page": lambda text: text.replace(" ", "\u00a0").encode(),
    "indented": lambda text: ("    " + text.replace("\n", "\n    ")).encode(),
    "titled": lambda text: f"Profile of the nightly run\n\n{text}".encode(),
    "far into a log": lambda text: ("12:00:00 heartbeat number 7\n" * 90000 + text).encode(),
}


def lanes(events):
    result = {}
    for event in events:
        result.setdefault(f"{event['type']} {event.get('cpu') or 0}", []).append(event)
    return result


class Fixtures(Case):
    def test_events_are_as_expected_and_survive_conversion(self):
        for source, expected, status, *options in BINARY + TEXT:
            with self.subTest(expected):
                events = self.dump(DATA / source, *options, status=status)
                group, name = expected.split("/")
                self.assert_holds(
                    lanes(events),
                    lanes(expected_events(DATA / group / f"expected/{name}.jsonl.gz")),
                )
                self.run_program("convert", DATA / source, *options, "-o", "a.tmill", status=status)
                self.assertEqual(self.dump("a.tmill"), events)
                packed = gzip.compress((DATA / source).read_bytes())
                self.assertEqual(self.dump("-", *options, stdin=packed, status=status), events)

    def test_text_reads_alike_however_it_is_saved(self):
        for source, _, status in TEXT:
            events = self.dump(DATA / source, status=status)
            for way, save in WAYS_TO_SAVE.items():
                with self.subTest(source=source, way=way):
                    saved = self.write("saved", save((DATA / source).read_text()))
                    self.assertEqual(self.dump(saved, status=status), events)

    def test_findings_have_their_places_and_survive_conversion(self):
        for source, status, faults in [
            ("itt/gaps.itt", 0, [("gap", 2825), ("gap", 8061), ("gap", 15085)]),
            ("itt/backwards.itt", 0, [("backwards", 577)]),
            ("itt/cut-short.itt", 1, [("truncated", 1109)]),
            ("itt/orphan-repeat.itt", 1, [("orphan-repeat", 17)]),
            ("itt/overlap.itt", 0, [("overlap", 50)]),
            ("pi/cut-short.dat", 1, [("truncated", 7108)]),
            ("pi/lost-line.log", 1, [("corrupt", 16)]),
            ("logs/uftrace-lost-exit.txt", 0, [("unbalanced", 3)]),
        ]:
            with self.subTest(source):
                self.assertEqual(self.faults(DATA / source), faults)
                self.run_program("convert", DATA / source, "-o", "a.tmill", status=status)
                self.assertEqual(
                    self.json("validate", "a.tmill", status=1),
                    self.json("validate", DATA / source, status=1),
                )

    def test_the_reader_written_from_the_specification_agrees(self):
        sources = [DATA / source for source, *_ in BINARY + TEXT] + [
            DATA / "pi/gpp-lost-samples.dat"
        ]
        with open(self.folder / "long.itt", "wb") as out:
            write_trace(out, 140000, long_tail=True)
        self.run_program(
            "convert", *sources, "long.itt", *NAMED, "--guess-callers", "-o", "all.tmill", status=1
        )
        lines = tool(sys.executable, ROOT / "tools/read_tmill.py", self.folder / "all.tmill")
        self.assertTrue([json.loads(line) for line in lines.splitlines()] == self.dump("all.tmill"))

    def test_that_reader_reads_the_fixture_of_each_version(self):
        for stored in sorted(DATA.glob("tmill/*.tmill")):
            lines = tool(sys.executable, ROOT / "tools/read_tmill.py", stored).splitlines()
            events = self.dump(stored)
            if stored.stem == "version-1-counters":  # which tracemill decodes from its attachments
                events = [event for event in events if event["type"] not in ("counter", "mark")]
            self.assertTrue([json.loads(line) for line in lines] == events, stored.name)

    def test_version_2_stays_readable(self):
        stored = DATA / "tmill/version-2.tmill"
        events = self.dump(stored, "--findings")
        self.assertTrue(events == expected_events(DATA / "tmill/version-2.jsonl.gz"))
        self.assertEqual(len({event["type"] for event in events}), 12)
        formats = [each["format"] for each in self.json("info", stored)["inputs"]]
        self.assertEqual(formats, ["library", "merged"])

    def test_version_1_is_whole_in_version_2(self):
        old = DATA / "tmill/version-1.tmill"
        self.run_program("convert", old, "-o", "new.tmill")
        self.assertEqual(self.dump("new.tmill"), self.dump(old))
        for command, status in ("validate", 1), ("report", 0):
            self.assertEqual(
                *(self.json(command, path, status=status) for path in (old, "new.tmill"))
            )
        self.assertEqual(self.json("info", "new.tmill"), {**self.json("info", old), "version": "2"})

    def test_version_1_stays_readable(self):
        stored = DATA / "tmill/version-1.tmill"
        events = self.dump(stored, "--findings")
        self.assertTrue(events == expected_events(DATA / "tmill/version-1.jsonl.gz"))
        self.assertEqual(len({event["type"] for event in events}), 9)
        self.assert_holds(
            self.json("info", stored),
            {"version": "1", "ended": "exit 11", "attachments": [{"bytes": 317}]},
        )
