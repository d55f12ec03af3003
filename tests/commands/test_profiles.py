"""pprof, gmon.out and lists of addresses. What is not made by a real tool here is synthetic."""

import gzip
import json
import os
import re
import struct

from tests.support import DATA, SDK, Case, address_of, extended, leaves, tool


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    return b"".join(
        varint(key << 3) + varint(value)
        if isinstance(value, int)
        else varint(key << 3 | 2) + varint(len(value)) + value
        for key, value in fields
    )


def written_profile():
    """Its numbers are not packed, and its samples come before what they refer to."""
    strings = b"", b"objects", b"count", b"space", b"bytes", b"inner", b"outer", b"size"
    lines = [(4, message((1, function), (2, 10 * function))) for function in (1, 2)]
    return message(
        (1, message((1, 1), (2, 2))),
        (1, message((1, 3), (2, 4))),
        (2, message((1, 9), (2, 2), (2, 640), (3, message((1, 7), (3, 320), (4, 4))))),
        (2, message((2, -1), (2, -8))),
        (4, message((1, 9), (3, 0x1234), *lines)),
        *[(5, message((1, function), (2, 4 + function))) for function in (1, 2)],
        *[(6, text) for text in strings],
    )


class Pprof(Case):
    def test_values_labels_and_inlined_lines(self):
        first, second = self.dump(self.write("a", written_profile()))
        frames = [
            {"function": "inner", "inlined": True, "line": 10},
            {"function": "outer", "inlined": None},
        ]
        self.assert_holds(
            first,
            {
                "values": {"objects": 2, "space": 640},
                "labels": {"size": "320 bytes"},
                "frames": frames,
            },
        )
        self.assertEqual(second["values"], {"objects": -1, "space": -8})
        self.assert_holds(
            self.json("report", "a"), {"value": "space", "unit": "bytes", "total": 640}
        )

    def deep_profile(self, samples):
        """Location 1 has 250,000 inlined lines. Each sample is a list of locations."""
        lines = [(4, message((1, 1), (2, line))) for line in range(250_000)]
        others = {number for sample in samples for number in sample} - {1}
        return self.write(
            "a",
            message(
                (1, message((1, 1))),
                *[(2, message(*[(1, number) for number in sample], (2, 1))) for sample in samples],
                (4, message((1, 1), *lines)),
                *[(4, message((1, number), (3, number))) for number in others],
                (5, message((1, 1), (2, 2))),
                *[(6, text) for text in (b"", b"samples", b"f")],
            ),
        )

    def test_a_location_is_worked_out_once(self):
        """Were it once for each sample, these would be over the limit that the next test meets."""
        for samples in [[1]] * 2000, [[leaf, 1] for leaf in range(2, 2002)]:
            rows = self.json("report", self.deep_profile(samples), "--show", "functions")[
                "functions"
            ]
            self.assertEqual([row["total"] for row in rows if row["function"] == "f"], [2000])

    def test_a_location_under_endless_callers_meets_a_limit(self):
        profile = self.deep_profile([[1, caller] for caller in range(2, 2002)])
        self.refused("validate", profile, saying="inlined frames in a profile of this size")

    def test_negative_values_are_netted_alike_in_every_grouping(self):
        script = "".join(
            f"sample tid={tid} measure=bytes::{value} frame function={name} file=a.c line={tid}\n"
            for tid, value, name in ((1, 10, "f"), (2, -4, "f"), (3, -5, "g"))
        )
        self.assertEqual(self.self_weights(self.write_trace("a", script)), {"f": 6})
        self.assertIn("leave out 1 stack", self.said)
        self.assertEqual(self.text("convert", "a", "--to", "folded", "-o", "-"), "f 6\n")

    def test_a_cut_profile_is_never_sound(self):
        whole = written_profile()
        for size in range(35, len(whole)):
            self.run_program("validate", self.write("a", whole[:size]), status=1)

    def test_an_export_reads_back_with_every_total(self):
        sources = [
            [DATA / "pi/itt-2.01.dat", "--symbols", SDK],
            [DATA / "itt/gaps.itt"],
            [DATA / "gdb/pmp.txt"],
            [DATA / "logs/uftrace-dump.txt"],
            [DATA / "profiles/perf-dwarf.txt.gz"],
            [self.write("a", written_profile())],
        ]
        for source in sources:
            with self.subTest(source):
                self.run_program("convert", *source, "-o", "a.pb.gz")
                before, after = self.json("report", *source), self.json("report", "a.pb.gz")
                for key in "total", "unit", "missing":
                    self.assertEqual(after[key], before[key], key)
                for section in "functions", "threads", "modules":
                    keys = "function", "module", "tid", "thread", "self", "total"
                    rows = [
                        sorted(
                            str([row.get(key) for key in keys])
                            for row in each[section]
                            if row["self"] or row.get("total")
                        )
                        for each in (before, after)
                    ]
                    self.assertEqual(*rows)
        self.assertEqual(self.dump("a.pb.gz")[0]["labels"], {"size": "320 bytes"})

    @extended
    def test_shares_equal_those_of_go_tool_pprof(self):
        env = os.environ | {"GOCACHE": str(self.folder / "cache")}
        tool("go", "run", DATA / "programs/profiled.go", cwd=self.folder, env=env)
        for name, value, unit in ("cpu.pb.gz", "cpu", "ns"), ("heap.pb.gz", "alloc_space", "B"):
            options = (
                "-top",
                "-nodefraction=0",
                f"-unit={unit}",
                f"-sample_index={value}",
                "-symbolize=none",
            )
            table = tool("go", "tool", "pprof", *options, name, cwd=self.folder, env=env)
            rows = re.findall(r"^ *(\d+)\w* .*% +(\d+)\w* +[\d.]+% +(\S+)", table, re.M)
            ours = self.json("report", name, "--value", value)["functions"]
            self.assertEqual(
                {row["function"]: (row["self"], row["total"]) for row in ours},
                {function: (int(own), int(total)) for own, total, function in rows},
            )
        self.assertIn({"job": "crunching"}, [each.get("labels") for each in self.dump("cpu.pb.gz")])
        self.assertEqual(self.json("report", "heap.pb.gz")["value"], "inuse_space")

    def test_each_export_carries_the_values_or_says_which_it_took(self):
        self.write("a", written_profile())

        def export(form):
            return self.run_program("convert", "a", "--to", form, "-o", "-").decode(
                errors="replace"
            )

        self.assertIn("events: Space Objects\nsummary: 640 2\n", export("callgrind"))
        counters = [
            each["args"]
            for each in json.loads(export("chrome"))["traceEvents"]
            if each["ph"] == "C"
        ]
        self.assertEqual(counters[-2:], [{"value": 1}, {"bytes": 632}])
        self.assertIn("objects so far", export("perfetto"))
        self.assertIn("space=640 bytes", export("csv"))
        for form in "folded", "speedscope", "html":
            export(form)
            self.assertIn("shares are by space", self.said)


def gmon(order, address, low, high, bins, arcs=()):
    histogram = struct.pack(
        f"{order}B2{address}II15sc{len(bins)}H",
        0,
        low,
        high,
        len(bins),
        100,
        b"seconds",
        b"s",
        *bins,
    )
    calls = b"".join(struct.pack(f"{order}B2{address}I", 1, *arc) for arc in arcs)
    return b"gmon" + struct.pack(f"{order}I12x", 1) + histogram + calls


class Gmon(Case):
    def test_either_byte_order_and_address_size(self):
        for order in "<>":
            for address in "IQ":
                self.write(
                    "a", gmon(order, address, 0x8000, 0x8010, [0, 3, 0, 1], [(0x8004, 0x800C, 7)])
                )
                self.assertEqual(leaves(self.dump("a"), "address"), ["0x8006"] * 3 + ["0x800e"])
                self.assertEqual(self.json("report", "a", "--value", "time")["total"], 40e6)
                self.assertEqual(self.text("extract", "a", "arcs", "-o", "-"), "0x8004 0x800c 7\n")

    def test_a_coarse_bin_that_spans_two_functions_stays_unnamed(self):
        self.write("a.map", "00008000 T first\n00008060 T second\n000080c0 T third\n")
        self.write("a", gmon("<", "I", 0x8000, 0x80C0, [1, 2, 4]))
        self.assertEqual(
            self.self_weights("a", "-s", "a.map"), {"first": 1, "0x8060": 2, "second": 4}
        )
        self.assertIn("too coarse", self.said)

    def test_a_cut_keeps_the_bins_before_it(self):
        self.write("a", gmon("<", "I", 0x8000, 0x8010, [5, 3, 0, 1])[:-3])
        self.assert_holds(
            self.json("validate", "a", status=1),
            {"samples": 8, "findings": [{"kind": "truncated", "offset": 57}]},
        )

    def test_shares_equal_those_of_gprof(self):
        program = self.build("shares.c", "-pg", "-O1")
        tool(program, cwd=self.folder)
        table = tool("gprof", "-b", "-p", program, cwd=self.folder)
        theirs = {
            name: float(share)
            for share, name in re.findall(r"^ *([\d.]+) .* (\w+)$", table, re.M)
            if float(share)
        }
        ours = self.self_weights("gmon.out", "--symbols", program)
        self.assertEqual(set(ours), set(theirs))
        for name, weight in ours.items():
            self.assertAlmostEqual(100 * weight / sum(ours.values()), theirs[name], delta=0.25)


class Addresses(Case):
    def test_lists_and_tables(self):
        for text, times in {
            "0x08001A2c\n0x08001a2c\n0x8000400\n": None,
            "PC sampling started\n08001a2c\n08001A2C\n\n08000400\n": None,
            "pc (/32): 0x08001a2c\nPC=08001a2c\npc: 0x08000400\n": None,
            "08001a2c 2\n08000400 1\n": None,
            "Count;Address\n2;0x08001a2c\n1;0x08000400\n": None,
            "10:00:01.100 -> 08001a2c\n10:00:01.200 -> 08001a2c\n10:00:01.300 -> 08000400\n": None,
            '"time","pc","note"\n0.5,0x08001a2c,"a, b"\n1,8001a2c,\n1.25,8000400,c\n': [
                500,
                1000,
                1250,
            ],
            "# Time (ms)   PC\n500   8001a2c\n1000  8001a2c\n1250  8000400\n": [500, 1000, 1250],
            "# PC samples\n08001a2c\n08001a2c\n08000400\n": None,
            "PC trace\nt (sec),pc\n0.5,8001a2c\n1,8001a2c\n1.25,8000400\n": [500, 1000, 1250],
            "time_usec,pc\n5e5,8001a2c\n1e6,8001a2c\n1250000,8000400\n": [500, 1000, 1250],
            "time_s,pc\n0.5,8001a2c\n1,8001a2c\npc,time_ms\n8000400,1250\n": [500, 1000, 1250],
            "time_s;pc\n5e-01;8001a2c\n1,0;8001a2c\n1,25;8000400\n": [500, 1000, 1250],
        }.items():
            with self.subTest(text):
                samples = self.dump(self.write("a", text))
                self.assertEqual(leaves(samples, "address"), ["0x8001a2c"] * 2 + ["0x8000400"])
                self.assertEqual(leaves(samples), [None] * 3)
                self.assertEqual(
                    [each["time_ns"] // 10**6 for each in samples if "time_ns" in each],
                    times or [],
                )

    def test_a_date_in_milliseconds_keeps_its_decimals(self):
        self.write("a", "time_ms,pc\n1700000000000.25,8001a2c\n1700000000000.75,8000400\n")
        for options, index in (["--until", "1700000000000.5ms"], 0), (["--since", "+1ns"], 1):
            self.assertEqual(
                [each["time_ns"] for each in self.dump("a", *options)],
                [1700000000000_250000 + index * 500000],
            )

    def test_ts_names_no_unit(self):
        self.assertEqual(
            self.dump(self.write("a", "ts,pc\n2,8001a2c\n"))[0]["time_ns"], 2 * 10**9
        )
        self.assertIn("times are read as seconds", self.said)

    def test_a_map_names_them(self):
        program = self.build("shares.c", "-no-pie", "-Wl,-Map=a.map")
        self.write(
            "a",
            "".join(
                f"{address_of(program, name) + 8:08x}\n" for name in ("light", "heavy", "heavy")
            ),
        )
        self.assertEqual(self.self_weights("a", "--symbols", "a.map"), {"heavy": 2, "light": 1})

    def test_what_is_no_sample_is_a_finding(self):
        self.write("a", "08001a2c\nffffffff\n08001a2c\n0800?a2c\n08001a2c\n08001a2c\n08001a")
        self.assertEqual(self.faults("a"), [("gap", 2), ("corrupt", 4), ("truncated", 7)])
        self.assertEqual(
            self.faults(self.write("a", "t,pc\nn/a,8d40\n2,8d40\n3,8d42\n")), [("corrupt", 2)]
        )

    def test_other_tables_and_numbers_are_not_taken_for_one(self):
        self.run_program("convert", DATA / "itt/gaps.itt", "-o", "own.csv")
        for text in (
            "1\n2\n3\n1000\n",
            "address,size,name\n8001a2c,4,f\n",
            (self.folder / "own.csv").read_text(),
        ):
            self.refused("validate", self.write("a", text), saying="not a trace")
        for text in "add 5\nface 3\n", "0x8d40 12\n":
            self.assertEqual(
                self.json("info", self.write("a", gzip.compress(text.encode())))["format"], "folded"
            )
