"""`perf script` text and perf.data. The written examples are synthetic."""

import gzip
import os
import re
import subprocess
import sys
from collections import Counter

from tests.support import DATA, Case, build_id, extended, of_type, tool

SHOWN = "--show-lost-events", "--show-mmap-events", "--show-task-events"
CHAIN = "\t    55d000001190 grind+0x20 (/opt/mill)\n\t    55d000001220 main+0x40 (/opt/mill)\n\n"


class Layouts(Case):
    def sample(self, text):
        [sample] = of_type(self.dump(self.write("a", text)), "sample")
        return sample

    def test_first_lines(self):
        for line, expected in {
            "mill 502 cycles:": {"tid": 502, "pid": None, "time_ns": None, "values": {"cycles": 1}},
            "pool 1 502 cpu-clock:": {"thread": "pool 1", "tid": 502, "values": {"cpu-clock": 1}},
            "pool 1        502 cpu-clock:": {"thread": "pool", "values": {"cpu-clock": 502}},
            "  io 2 x: 5/6 [003] 1.000000007:   9 cycles:ppp: ": {
                "thread": "io 2 x:",
                "pid": 5,
                "cpu": 3,
                "time_ns": 10**9 + 7,
                "values": {"cycles": 9},
            },
            "cc1 7 U 1.5:  9 cpu_core/cycles/u:": {
                "thread": "cc1",
                "values": {"cycles": 9},
            },
            ":-1 -1/-1 [000] 1.5: 9 r01c2:": {"tid": None, "state": "running"},
            "mill 1.500000: 9 cycles:": {"tid": None, "thread": "mill"},
            "mill 7 1.500000:": {"tid": 7, "values": None},
            "mill 7 [000] 1.5: sched:sched_switch: prev_pid=7 ==> next": {
                "values": {"sched:sched_switch": 1},
                "state": None,
            },
        }.items():
            with self.subTest(line):
                frames = [{"function": "grind", "module": "mill"}, {"function": "main"}]
                self.assert_holds(self.sample(f"{line}\n{CHAIN}"), expected | {"frames": frames})

    def test_frames(self):
        for line, expected in {
            "7f0000001000 f(int, (anonymous namespace)::T) const+0x1 (/a (b)/c.so (deleted))": {
                "function": "f(int, (anonymous namespace)::T) const",
                "module": "c.so",
            },
            "7f0000001000 [unknown] ([unknown])": {
                "function": None,
                "module": None,
                "address": "0x7f0000001000",
            },
            "\t1190 [unknown] (/lib/c.so)": {"offset": "0x1190", "address": None},
            "\t401190 _Z4millv (/opt/mill)": {"function": "mill()", "address": "0x401190"},
            "\tc6d78 LazyCompile:~f a.js:1 (/tmp/perf-7.map)": {
                "function": "LazyCompile:~f a.js:1",
                "address": "0xc6d78",
            },
            "\t401190 grind": {"function": "grind", "module": None},
            "\t401190 f (/opt/mill)\n  mill.c:12": {"file": "mill.c", "line": 12},
        }.items():
            with self.subTest(line):
                self.assert_holds(self.sample(f"mill 7 cycles:\n{line}\n\n")["frames"], [expected])
        flat = self.sample("    mill 7 1.5:  9 cycles:   55d000001190 grind+0x20 (/opt/mill)\n")
        self.assert_holds(flat["frames"], [{"function": "grind"}])

    def test_an_offset_that_is_also_an_address_in_its_program_stays_an_offset(self):
        head = (
            "cc1 7 1.5: PERF_RECORD_MMAP2 7/7: [0x631000(0x13c4000) @ 0x231000 <ab>]: r-xp /cc1\n"
        )
        for outer, expected in ("405807", "offset"), ("1700000", "address"):
            chain = f"\t8ce1f5 visit+0x115 (/cc1)\n\t{outer} count+0x17 (/cc1)\n\n"
            samples = of_type(
                self.dump(self.write("a", head + f"cc1 7 cycles:\n{chain}" * 2)), "sample"
            )
            self.assertEqual(samples[1]["frames"][0].get(expected), "0x8ce1f5")

    def test_a_padded_address_of_any_length(self):
        for digits in "fedcba9876543210", "9ABCDEF012345678":
            for length in range(1, 17):
                place = digits[:length]
                sample = self.sample(f"m 7 1.5: 9 cycles:\n\t{place:>16} [unknown] ([unknown])\n\n")
                self.assertEqual(sample["frames"], [{"address": f"0x{place.lower()}"}])

    def test_an_inlined_frame_is_in_its_callers_module(self):
        frames = self.sample(f"mill 7 cycles:\n\t55d000001190 step (inlined)\n{CHAIN}")["frames"]
        self.assert_holds(frames[0], {"inlined": True, "module": "mill"})

    def test_the_first_event_is_added_up_by_its_periods(self):
        lines = "m 7 1.1: 30 cycles: 1 f (/m)\nm 7 1.2: 500 faults: 2 g (/m)\n"
        lines += "m 7 1.3: 10 cycles: 2 g (/m)\n"
        self.assertEqual(self.self_weights(self.write("a", lines)), {"f": 30, "g": 10})
        self.assertIn("cycles, faults", self.said)
        self.assertEqual(self.self_weights("a", "--value", "faults"), {"g": 500})
        self.assertEqual(self.self_weights("a", "--since", "1.15"), {"g": 10})

    def test_lost_records_are_gaps(self):
        verdict = self.json("validate", DATA / "profiles/perf-lost.txt", status=1)
        self.assert_holds(
            verdict, {"samples": 2, "missing": 5, "findings": [{"kind": "gap", "line": 5}]}
        )

    def test_a_cut_is_never_sound_and_silent(self):
        text = f"mill 7 1.5: 9 cycles:\n{CHAIN}" * 2
        for size in range(len(text) // 2 + 1, len(text)):
            done = self.run_any("validate", "--json", self.write("a", text[:size]))
            self.assertTrue(done["findings"] or done.get("notes"), repr(text[:size]))
        self.assertEqual(self.faults(self.write("a", CHAIN + text)), [("gap", 1)])


def stored_recording(name):
    report = (DATA / f"profiles/perf-{name}-report.txt").read_text()
    return [DATA / f"profiles/perf-{name}.txt.gz"], report


@extended
class RealPerf(Case):
    def can_record(self):
        done = subprocess.run(["perf", "record", "-o", "-", "true"], capture_output=True)
        if done.returncode:
            print(
                f"\nPERF CANNOT RECORD HERE, so {self.id()} uses a stored recording",
                file=sys.stderr,
            )
        return not done.returncode

    def perf(self, *arguments):
        return tool("perf", *arguments, cwd=self.folder)

    def record(self, stored, *options):
        """Returns the inputs that hold the recording, and perf's report on it."""
        if not self.can_record():
            return stored_recording(stored)
        tool("rm", "-rf", "perf.data", cwd=self.folder)
        self.perf("record", "-q", "-o", "perf.data", *options)
        self.write("script", self.perf("script", "-i", "perf.data", *SHOWN))
        inputs = ["perf.data", "script"]
        if "--threads" not in options:
            packed = gzip.compress((self.folder / "perf.data").read_bytes(), 1)
            inputs.append(self.write("packed", packed))
        fields = "--children", "--no-inline", "--sort", "symbol", "-g", "none"
        return inputs, self.perf("report", "-i", "perf.data", "--stdio", *fields)

    def assert_shares_agree(self, inputs, report):
        theirs = re.findall(
            r"^ +([\d.]+)% +([\d.]+)% +\[\.\] (light|medium|heavy|both|main) ", report, re.M
        )
        self.assertEqual(len(theirs), 5, report)
        for source in inputs:
            ours = self.json("report", source)
            rows = {row["function"]: row for row in ours["functions"]}
            for total, own, name in theirs:
                for key, share in ("total", total), ("self", own):
                    self.assertAlmostEqual(
                        100 * rows[name][key] / ours["total"], float(share), delta=0.006
                    )

    def test_shares_with_frame_pointers(self):
        self.assert_shares_agree(
            *self.record("frame-pointers", "-g", "-F", 500, self.build("shares.c"))
        )

    def test_shares_with_dwarf(self):
        program = self.build("shares.c", "-O1")
        self.assert_shares_agree(*self.record("dwarf", "--call-graph", "dwarf", "-F", 300, program))

    def test_shares_in_every_form(self):
        program = self.build("shares.c")
        for options in ["-z"], ["--threads"], ["--buildid-mmap", "--sample-cpu", "-d"]:
            with self.subTest(options):
                self.assert_shares_agree(
                    *self.record("frame-pointers", "-g", *options, "-F", 500, program)
                )

    def test_the_stored_recordings_agree_too(self):
        for name in "frame-pointers", "dwarf":
            self.assert_shares_agree(*stored_recording(name))

    def test_losses_are_those_that_perf_states(self):
        """Its text has only those that a record tells of, and so lacks any at the very end."""
        # The recorder is held up, so that even a fast one falls behind.
        script = (
            f"kill -STOP $PPID; {self.build('shares.c')}; kill -CONT $PPID; sleep 0.2; ./program"
        )
        one_cpu = "taskset", "-c", min(os.sched_getaffinity(0))
        options = "-m", 1, "-g", "-F", 200
        inputs, report = self.record("losses", *options, *one_cpu, "sh", "-c", script)
        lost = int(re.search(r"Total Lost Samples: (\d+)", report)[1])
        for source in inputs:
            told = re.findall(rb"PERF_RECORD_LOST lost (\d+)", (self.folder / source).read_bytes())
            expected = sum(map(int, told)) if told else lost
            self.assertEqual(self.json("validate", source, status=1)["missing"], expected)

    def test_a_loss_at_the_end_counts(self):
        """No record tells of it, since the buffer never has room again. Only perf's totals do."""
        script = f"kill -STOP $PPID; {self.build('shares.c')}; (sleep 0.2; kill -CONT $PPID) &"
        inputs, report = self.record("losses", "-m", 1, "-g", "-F", 200, "sh", "-c", script)
        lost = int(re.search(r"Total Lost Samples: (\d+)", report)[1])
        self.assertEqual(self.json("validate", inputs[0], status=1)["missing"], lost)

    def test_a_stripped_program_is_named_later_and_only_by_its_own_build(self):
        for linker in "bfd", "lld":
            program = self.build("shares.c", f"-fuse-ld={linker}", "-Wl,--build-id", name=linker)
            self.build("shares.c", "-O1", name="other")
            tool("objcopy", "--only-keep-debug", linker, "debug", cwd=self.folder)
            segment = re.search(
                r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", tool("readelf", "-lW", program)
            )
            offset, address, size = (int(number, 16) for number in segment.groups())
            heavy = (
                int(re.search(r"(\w+) T heavy", tool("nm", program))[1], 16) - address + offset + 4
            )
            start = offset // 4096 * 4096
            length = (offset + size + 4095) // 4096 * 4096 - start
            load = f"m 7 1.1: PERF_RECORD_MMAP2 7/7: [0x55d000001000({length:#x}) "
            load += f"@ {start:#x} <{build_id(program)}>]: r-xp /opt/m\n"
            fork = "m 7 1.2: PERF_RECORD_FORK(8:8):(7:7)\n"
            samples = "".join(
                f"m 8 1.3: 1 cycles:\n\t{place:x} [unknown] (/opt/m)\n\n"
                for place in (heavy, 0x55D000001000 + heavy - start)
            )
            self.run_program("convert", self.write("a", load + fork + samples), "-o", "a.tmill")
            for symbols, name in (linker, "heavy"), ("debug", "heavy"), ("other", "[m]"):
                self.assertEqual(
                    self.self_weights("a.tmill", "-s", symbols), Counter({name: 2}), symbols
                )
