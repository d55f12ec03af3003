"""The profiles from before pprof's protobuf, and other layouts of gmon.out.

Those in testdata/older-profiles that Go wrote are real. All that is built here is synthetic.
"""

import struct
from collections import Counter

from tests.support import DATA, Case, leaves, of_type

FIXTURES = DATA / "older-profiles"
MAP = """\
build=/opt/my app
00001000-00002000 r--p 00000000 08:01 12   $build/server
00002000-00003000 r-xp 00001000 08:01 12   $build/server
00005000-00006000 r-xp 00000000 00:00 0
  7000-8000: /lib/libz.so (@3000) 4f2a
"""
RECORDS = [(3, 0x2010, 0x7020), (1, 0x2014, 0x2014, 0x5001)]


def cpu_profile(order="<", word="Q", records=RECORDS, version=0):
    words = [0, 3, version, 10000, 0]
    for count, *addresses in [*records, (0, 0)]:
        words += [count, len(addresses), *addresses]
    return struct.pack(f"{order}{len(words)}{word}", *words) + MAP.encode()


def bsd_gmon(order, address, bins, arcs=b""):
    header = struct.Struct(f"{order}2{address}3I12x")
    fields = 0x8000, 0x8000 + 4 * len(bins), header.size + 2 * len(bins), 0x51879, 100
    return header.pack(*fields) + struct.pack(f"{order}{len(bins)}H", *bins) + arcs


def places(sample):
    return [(frame["address"], frame.get("module")) for frame in sample["frames"]]


class Profiles(Case):
    def samples(self, profile, **options):
        return of_type(self.dump(self.write("a", profile), **options), "sample")


class Gperftools(Profiles):
    def test_either_byte_order_and_word_size(self):
        for order in "<>":
            for word in "IQ":
                first, second = self.samples(cpu_profile(order, word))
                self.assertEqual(first["values"], {"samples": 3, "cpu": 30_000_000})
                self.assertEqual(places(first), [("0x2010", "server"), ("0x701f", "libz.so")])
                self.assertEqual(places(second), [("0x2014", "server"), ("0x5000", None)])
                self.assertEqual(self.json("report", "a")["total"], 40_000_000)

    def test_code_in_the_map_is_loaded(self):
        self.assert_holds(
            of_type(self.dump(self.write("a", cpu_profile())), "load"),
            [
                {"path": "/opt/my app/server", "address": "0x2000"},
                {"path": "/lib/libz.so", "address": "0x7000", "build_id": "4f2a"},
            ],
        )

    def test_a_cut_keeps_the_whole_records(self):
        for size in range(20, 68):
            whole = (size >= 36) + (size >= 56)
            self.assertEqual(len(self.samples(cpu_profile(word="I")[:size], status=1)), whole)
            self.assertEqual(self.faults("a"), [("truncated", [20, 36, 56][whole])])

    def test_an_impossible_depth_is_damage(self):
        profile = bytearray(cpu_profile(word="I"))
        profile[43] = 0x7F
        self.assertEqual(len(self.samples(profile, status=1)), 1)
        self.assertEqual(self.faults("a"), [("corrupt", 36)])

    def test_what_is_not_read_is_refused_with_its_cause(self):
        self.refused("dump", self.write("a", cpu_profile(version=1)), saying="form for Java")
        self.refused("dump", "--from", "gperftools", self.write("a", "x"), saying="offset 0")
        rows = "".join(f"{i:x}0-{i:x}8: a\n" for i in range(1 << 16))
        self.refused("dump", self.write("a", cpu_profile() + rows.encode()), saying="mappings")

    def test_the_fuzzer_s_seeds_are_these(self):
        self.assertEqual((FIXTURES / "cpu.prof").read_bytes(), cpu_profile())
        self.assertEqual((FIXTURES / "bsd.gmon").read_bytes(), bsd_gmon("<", "I", [0, 3, 0, 1]))


class Texts(Profiles):
    def totals(self, name):
        """By value, stack and labels. Go's text does not name the runtime's innermost frames."""
        totals = Counter()
        for sample in of_type(self.dump(FIXTURES / name), "sample"):
            stack = tuple(
                (frame["function"], frame["file"], frame["line"])
                for frame in sample["frames"]
                if not frame.get("function", "runtime.").startswith("runtime.")
            )
            if not any("runtime/pprof" in function for function, *_ in stack):
                for value, amount in sample["values"].items():
                    totals[value, stack, str(sample.get("labels"))] += amount
        return +totals

    def test_go_s_text_reads_as_its_protobuf_does(self):
        for name in "heap", "goroutine", "mutex":
            text, protobuf = self.totals(f"{name}.txt"), self.totals(f"{name}.pb.gz")
            self.assertTrue(text)
            self.assertEqual(text.keys(), protobuf.keys())
            for key, amount in text.items():  # Go rounds a delay before it scales it
                self.assertAlmostEqual(amount, protobuf[key], delta=int(key[0] == "delay"))

    def test_a_heap_has_the_stacks_of_its_protobuf(self):
        self.assertEqual(
            self.self_weights(FIXTURES / "heap.txt"), self.self_weights(FIXTURES / "heap.pb.gz")
        )

    def test_only_a_sampled_heap_is_scaled(self):
        scaled = {"objects": 3, "space": 3163}  # by 1 / (1 - 1/e)
        plain = {"objects": 2, "space": 2000}
        variants = dict.fromkeys(["heap/2000", "heap_v2/1000", "heapz_v2/1000"], scaled)
        variants |= dict.fromkeys(["heapprofile", "growth", "fragmentationz", "heap_v2/0"], plain)
        for variant, values in variants.items():
            text = f"heap profile: 2: 2000 [ 2: 2000] @ {variant}\n 2: 2000 [ 2: 2000] @ 0x2011\n"
            (sample,) = self.samples(f"%warn\n{text}\nMAPPED_LIBRARIES:\n{MAP}")
            self.assertEqual((sample["values"], sample["labels"]), (values, {"bytes": "1000"}))
            self.assertEqual(places(sample), [("0x2010", "server")])

    def test_a_delay_is_a_time_only_if_the_rate_is_stated(self):
        record = "sampling period = 5\n4000 3 @ 0x11\n"
        (sample,) = self.samples(f"--- contentionz 1 ---\ncycles/second = 2000000000\n{record}")
        self.assertEqual(sample["values"], {"contentions": 15, "delay": 10000})
        self.write("a", f"--- mutex:\n{record}")
        self.assert_holds(self.json("report", "a"), {"total": 20000, "unit": "cycles"})

    def test_names_may_hold_blanks_and_frames_may_share_an_address(self):
        (sample,) = self.samples(
            "goroutine profile: total 1\n1 @ 0x11 0x21 0x31\n"
            "#\t0x20\tmain.f[go.shape.struct { a int }]+0x1\tC:/my code/a.go:7\n"
            "#\t0x20\tmain.g+0x1\t\ta.go:9\n"
        )
        self.assertIn("--symbols", self.said)
        self.assert_holds(
            sample["frames"],
            [
                {"address": "0x10", "function": None},
                {"function": "main.f[go.shape.struct { a int }]", "file": "C:/my code/a.go"},
                {"address": "0x20", "function": "main.g", "line": 9},
            ],
        )

    def test_damage_and_cuts_are_findings(self):
        start = "threadcreate profile: total 5\n2 @ 0x11\n"
        for rest, kept, finding in (
            ("1 @ 0x2g\n2 @ 0x31\n", 2, ("corrupt", 3)),
            ("3 @ 0x2", 1, ("truncated", 3)),
            ("", 1, ("truncated", 2)),
        ):
            self.assertEqual(len(self.samples(start + rest, status=1)), kept)
            self.assertEqual(self.faults("a"), [finding])

    def test_line_endings_and_a_byte_order_mark_change_nothing(self):
        text = (FIXTURES / "goroutine.txt").read_text()
        self.assertEqual(self.samples("\ufeff" + text.replace("\n", "\r\n")), self.samples(text))

    def test_a_stack_over_the_limit_is_refused(self):
        self.write("a", "goroutine profile: total 1\n1 @" + " 0x2" * ((1 << 18) + 1) + "\n")
        self.refused("dump", "a", saying="frames in a stack")


class Gmon(Case):
    def test_bsd_s_layout(self):
        for order, address, arc in (
            ("<", "I", struct.pack("<3I", 0x8004, 0x800C, 7)),
            ("<", "Q", struct.pack("<2QI4s", 0x8004, 0x800C, 7, b"junk")),
            (">", "I", struct.pack(">3I", 0x8004, 0x800C, 7)),
            (">", "Q", struct.pack(">3Q", 0x8004, 0x800C, 7)),
        ):
            self.write("a", bsd_gmon(order, address, [0, 3, 0, 1], arc))
            self.assertEqual(leaves(self.dump("a"), "address"), ["0x8006"] * 3 + ["0x800e"])
            self.assertEqual(self.json("report", "a", "--value", "time")["total"], 40e6)
            self.assertEqual(self.text("extract", "a", "arcs", "-o", "-"), "0x8004 0x800c 7\n")

    def test_a_cut_in_bsd_s_bins_keeps_those_before_it(self):
        self.write("a", bsd_gmon("<", "I", [5, 3, 0, 1])[:-3])
        self.assert_holds(
            self.json("validate", "a", status=1),
            {"samples": 8, "findings": [{"kind": "truncated", "offset": 36}]},
        )

    def test_openocd_s_bins_are_little_endian_for_a_big_endian_target(self):
        header = b"gmon" + struct.pack(">I13x4I15sc", 1, 0x8000, 0x8008, 2, 100, b"seconds", b"s")
        for order in "<>":
            self.write("a", header + struct.pack(f"{order}2H", 3, 300))
            self.assertEqual(self.self_weights("a"), {"0x8002": 3, "0x8006": 300})
            self.assertEqual("OpenOCD" in self.said, order == "<")
