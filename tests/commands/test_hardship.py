"""Bad input, bad outputs, limits, and files that are large or damaged."""

import gzip
import io
import lzma
import os
import pty
import resource
import signal
import subprocess
import time

from make_itt import write_trace
from tests import captures as c
from tests.support import DATA, PROGRAM, SANITIZED, Case

TRACE = DATA / "itt/v1.10.itt"
MIB = 1 << 20


def cap_memory(limit):
    """A sanitizer reserves terabytes of address space, so under one the cap is left off."""
    return (
        {}
        if SANITIZED
        else {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))}
    )


class Refusals(Case):
    def test_each_says_why_and_leaves_the_old_output(self):
        old = self.write("out/a.tmill", "old")
        for source, cause in [
            (self.write("empty", ""), "is empty"),
            (self.write("hollow/.hidden", "").parent, "is a folder with no files"),
            ("missing", "No such file"),
            (self.write("xz", lzma.compress(b"x")), "not a trace"),
            (self.write("wide", "#0  a ()\n".encode("utf-16-le")), "UTF-16"),
            (DATA / "itt/unknown-version.itt", "3.07"),
            ("/dev/zero", "not a trace"),
        ]:
            self.refused("convert", source, "-o", old, saying=cause)
            self.assertIn(str(source), self.said)
        self.refused(
            "convert",
            "--from",
            "gdb",
            DATA / "logs/uftrace-dump.txt",
            "-o",
            old,
            saying="holds no record",
        )
        self.assertEqual([path.read_text() for path in old.parent.iterdir()], ["old"])

    def test_an_output_may_not_be_an_input(self):
        source = self.write("a.tmill", TRACE.read_bytes())
        os.link(source, self.folder / "link.tmill")
        self.refused("convert", source, "-o", "link.tmill", saying="both an input and the output")
        self.assertEqual(source.read_bytes(), TRACE.read_bytes())

    def test_a_full_disk(self):
        for form in "tmill", "jsonl", "html":
            self.refused("convert", TRACE, "--to", form, "-o", "/dev/full", saying="No space left")
        small = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))}
        self.refused("convert", TRACE, "-o", "a.tmill", saying="too large", **small)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_closed_pipe_ends_it_quietly(self):
        with subprocess.Popen(
            [PROGRAM, "dump", DATA / "itt/long-idle.itt"],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as run:
            run.stdout.close()
            self.assertEqual((run.stderr.read(), run.wait()), (b"", -signal.SIGPIPE))

    def test_binary_is_kept_from_a_terminal(self):
        ends = pty.openpty()
        done = subprocess.run(
            [PROGRAM, "convert", TRACE, "--to", "tmill", "-o", "-"],
            stdout=ends[1],
            stderr=subprocess.PIPE,
        )
        for end in ends:
            os.close(end)
        self.assertEqual((done.returncode, b"terminal" in done.stderr), (2, True))

    def test_bad_usage(self):
        self.refused(saying="expected a command")
        self.refused("convert", TRACE, saying="-o FILE")
        self.refused("convert", TRACE, "-o", "a.xyz", saying="--to")
        self.refused("report", TRACE, "--since", "soon", saying="not 'soon'")
        self.refused("info", TRACE, "--depth", "1", saying="unknown option --depth")

    def test_limits_are_refused_under_a_memory_cap(self):
        frames = "".join(f"#{i} 0x{i:x} in f () at a.c:1\n" for i in range(263000))
        for name, text, limit in [
            ("line", "#0  a ()\n" + "x" * (17 * MIB), "16 MiB"),
            ("stack", frames, "262,144 frames"),
            ("folded", "a;" * 263000 + "a 1\n", "262,144 frames"),
            ("nesting", "^done,stack=" + "[" * 1000 + "\n", "128 levels"),
            ("values", "^done,stack=[" + '"",' * (3 * MIB) + "]\n", "2,097,152 values"),
            ("count", f"a;b {2**60}\na;c 1\n", "events"),
        ]:
            self.refused(
                "validate",
                self.write(name, gzip.compress(text.encode(), 1)),
                saying=limit,
                **cap_memory(256 * MIB),
            )


class Salvage(Case):
    def test_a_cut_gzip_file_keeps_its_start(self):
        packed = gzip.compress((DATA / "gdb/pmp.txt").read_bytes())
        path = self.write("cut.gz", packed[: len(packed) * 2 // 3])
        self.assertGreater(len(self.dump(path, status=1)), 3)
        self.assertEqual([kind for kind, _ in self.faults(path)], ["truncated"])

    def test_billions_of_repeats_cost_nothing(self):
        path = self.write("idle", c.gpp([0x8000]) + c.gpp_repeat(5 * 10**9 - 1))
        self.run_program("convert", path, "-o", "a.tmill")
        for command in "validate", "info", "report":
            self.assertEqual(self.json(command, "a.tmill")["samples"], 5 * 10**9)
        for form in "folded", "pprof", "speedscope", "chrome", "callgrind", "html":
            self.assertLess(
                len(self.run_program("convert", "a.tmill", "--to", form, "-o", "-")), 100000
            )
        self.assertEqual(
            len(self.dump("a.tmill", "--since", "4000000", "--until", "4000000.01")), 10
        )

    def test_streams_that_lag_are_joined_in_bounded_memory(self):
        lap = b"\x81\x81\x01\x02\x00" b"\x01\x81\x01\x02\x00"
        gfc = c.gfc([0x8000]) + lap * 4_000_000
        gpp = c.gpp([0x8000]) + (c.varint(2, True) + c.varint(-2, True)) * 4_000_000
        capture = b"".join(c.chunks(c.GFC, gfc, MIB) + c.chunks(c.GPP, gpp, MIB))
        verdict = self.json("validate", "-", stdin=capture, **cap_memory(24 * MIB))
        self.assertEqual(verdict, {"samples": 8_000_001, "missing": 0, "findings": []})


class LargeTrace(Case):
    @classmethod
    def setUpClass(cls):
        out = io.BytesIO()
        write_trace(out, 2_400_000)
        cls.trace = out.getvalue()

    def convert(self, **options):
        return self.run_program(
            "convert", "-", "--to", "tmill", "-o", "-", stdin=self.trace, **options
        )

    def test_the_bytes_do_not_depend_on_the_cores(self):
        one_core = lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # noqa: E731
        self.assertTrue(self.convert(preexec_fn=one_core) == self.convert(**cap_memory(64 * MIB)))

    def test_damage_costs_only_its_segment_and_is_recorded(self):
        stored = bytearray(self.convert())
        total = self.json("validate", "-", stdin=self.trace)["samples"]
        stored[len(stored) * 2 // 3] ^= 1
        self.run_program("convert", self.write("bad.tmill", stored), "-o", "saved.tmill", status=1)
        verdict = self.json("validate", "saved.tmill", status=1)
        self.assertEqual([finding["kind"] for finding in verdict["findings"]], ["corrupt"])
        self.assertEqual(verdict["samples"] + verdict["missing"], total)
        self.assertLess(verdict["missing"], total // 4)
        tail = ["--since", str((total - 1000) / 1000)]
        self.assertEqual(self.dump("saved.tmill", *tail), self.dump("-", *tail, stdin=self.trace))

    def test_a_time_range_skips_segments_by_the_index(self):
        stored = bytearray(self.convert())
        stored[len(stored) // 4] ^= 1  # it shows only if the first segment is read
        self.write("a.tmill", stored)
        window = ["--since", "3000", "--until", "3000.5"]
        self.assertEqual(self.dump("a.tmill", *window), self.dump("-", *window, stdin=self.trace))
        self.dump("-", *window, stdin=bytes(stored), status=1)

    def test_a_killed_writer_leaves_its_finished_blocks(self):
        with open(self.folder / "a.tmill", "wb") as out:
            with subprocess.Popen(
                [PROGRAM, "convert", "-", "--to", "tmill", "-o", "-"],
                stdin=subprocess.PIPE,
                stdout=out,
            ) as run:
                run.stdin.write(self.trace[: 28 * 1_000_000])
                run.kill()
        verdict = self.json("validate", "a.tmill", status=1)
        self.assertEqual([finding["kind"] for finding in verdict["findings"]], ["truncated"])
        self.assertGreater(verdict["samples"], 1.4 * 720_000)

    def test_an_interrupted_writer_leaves_no_file(self):
        with subprocess.Popen(
            [PROGRAM, "convert", "-", "-o", self.folder / "a.tmill"], stdin=subprocess.PIPE
        ) as run:
            run.stdin.write(self.trace[: 4 * MIB])
            run.terminate()
            while run.poll() is None:
                time.sleep(0.01)
            self.assertEqual(list(self.folder.iterdir()), [])
            run.stdin.raw.close()
