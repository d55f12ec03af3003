"""Folders of traces, and the ways that they are packed."""

import bz2
import gzip
import json
import lzma
import os
import pty
import random
import struct
import subprocess
import time

from tests.support import DATA, PROGRAM, SDK, Case, leaves

GAPS, SOUND, CUT = (DATA / "itt" / name for name in ("gaps.itt", "v1.10.itt", "cut-short.itt"))


def zstd(data, *options):
    return subprocess.run(["zstd", *options], input=data, capture_output=True, check=True).stdout


class Archives(Case):
    def archive(self):
        for name, source in ("a.itt", SOUND), ("b/gaps.itt", GAPS), ("b/z.itt", CUT):
            self.write(f"old/{name}", source.read_bytes())
        self.write("old/.listing", "hidden")
        self.write("old/b/notes.txt", "nothing ran\n")

    def test_a_folder_is_its_files_in_order_of_name(self):
        for name in "b", "a/z", "c":
            self.write(f"runs/{name}", f"main;{name} 1\n")
        self.assertEqual(leaves(self.dump("runs")), ["a/z", "b", "c"])
        self.assertEqual(self.json("diff", "runs", "runs/")["different"], False)
        self.write("runs/d", "nothing ran\n")
        self.refused("validate", "runs", saying="--each` goes on past")

    def test_validate_goes_on_past_a_bad_file_and_puts_the_worst_first(self):
        self.archive()
        rows = self.text("validate", "--each", "old", "missing", status=2).splitlines()[1:]
        order = ["old/b/notes.txt", "missing", "old/b/z.itt", "old/b/gaps.itt", "old/a.itt"]
        self.assertEqual([row[37:].split(":")[0] for row in rows[:-1]], order)
        self.assertRegex(rows[3], r"23.3% +211 +694 .*3 gaps")
        self.assertIn("5 files: 1 sound, 2 with faults, 2 failed", rows[-1])
        self.run_program("validate", "--each", "old/a.itt", "old/b/gaps.itt", status=1)
        self.run_program("validate", "--each", "old/a.itt")

    def test_json_has_a_line_for_each_file_in_their_order(self):
        self.archive()
        text = self.text("validate", "--each", "--json", "old", status=2)
        lines = [json.loads(line) for line in text.splitlines()]
        self.assertEqual(
            lines[1], {"input": "old/b/gaps.itt", **self.json("validate", GAPS, status=1)}
        )
        self.assertEqual(set(lines[2]), {"input", "error"})
        names = [f"many/{number:04}" for number in range(600)]
        for number, name in enumerate(names):
            self.write(name, f"main;work {number + 1}\n")
        lines = map(json.loads, self.text("validate", "--each", "--json", "many").splitlines())
        found = [(line["input"], line["samples"]) for line in lines]
        self.assertEqual(found, [(name, number + 1) for number, name in enumerate(names)])

    def test_max_loss_lets_only_small_gaps_pass(self):
        self.run_program("validate", GAPS, "--max-loss", "23.4")
        self.run_program("validate", GAPS, "--max-loss", "23.3", status=1)
        self.run_program("validate", CUT, "--max-loss", "100", status=1)
        self.run_program("validate", GAPS, SOUND, "--max-loss", "20")
        self.run_program("validate", GAPS, SOUND, "--max-loss", "20", "--each", status=1)
        unmeasured = (
            b"1.0 5: [entry] f(1) depth: 0\n1.1 5: [lost ] 3\n1.2 5: [exit ] f(1) depth: 0\n"
        )
        self.run_program("validate", "-", "--max-loss", "50", stdin=unmeasured, status=1)
        self.refused("validate", GAPS, "--max-loss", "101", saying="from 0 to 100")

    def test_convert_writes_a_file_for_each_input_and_overwrites_none(self):
        self.archive()
        self.write("old/a.dat.gz", gzip.compress(GAPS.read_bytes()))
        for _ in range(2):
            self.run_program("convert", "--each", "old", "-s", SDK, "-o", "old/new", status=2)
        new = self.folder / "old/new"
        made = sorted(str(path.relative_to(new)) for path in new.rglob("*") if path.is_file())
        self.assertEqual(made, ["a.dat.gz.tmill", "a.itt.tmill", "b/gaps.tmill", "b/z.tmill"])
        self.assertEqual(self.dump(new / "a.itt.tmill"), self.dump(SOUND, "-s", SDK))
        self.run_program("convert", "--each", GAPS, "old/b/gaps.itt", "--to", "folded", "-o", "f")
        self.assertEqual(
            sorted(os.listdir(self.folder / "f")), ["gaps.itt-2.folded", "gaps.itt.folded"]
        )
        before = (new / "b/z.tmill").read_bytes()
        self.assertIn(
            "is an input", self.text("convert", "--each", new / "b", "-o", new / "b", status=2)
        )
        self.assertEqual((new / "b/z.tmill").read_bytes(), before)
        self.refused("convert", "--each", GAPS, "-o", "old/a.itt", saying="must be a folder")

    def test_a_terminal_shows_progress(self):
        os.mkfifo(self.folder / "slow")
        outer, inner = pty.openpty()
        command = [PROGRAM, "validate", "--each", "slow", SOUND]
        with subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=inner
        ) as run:
            with open(self.folder / "slow", "w") as slow:
                time.sleep(1.2)
                slow.write("main;work 1\n")
            self.assertIn(b"2 sound", run.stdout.read())
        # A terminal hands over its text in pieces, so read up to a mark that was written last.
        os.write(inner, b"\n")
        with open(outer, "rb") as terminal:
            self.assertIn(b" of 2 files", terminal.readline())
        os.close(inner)

    def test_each_packing_reads_as_the_plain_file_and_tells_of_damage(self):
        chance = random.Random(1)
        text = "".join(f"main;f{chance.getrandbits(64):x} 1\n" for _ in range(120_000)).encode()
        for pack in gzip.compress, lzma.compress, bz2.compress, zstd:
            with self.subTest(pack.__module__):
                self.assertEqual(self.dump("-", stdin=pack(SOUND.read_bytes())), self.dump(SOUND))
                whole = pack(text)
                self.assertEqual(
                    self.json("validate", "-", stdin=whole + pack(b"a;b 5\n"))["samples"], 120_005
                )
                cut = self.json("validate", "-", stdin=whole[: len(whole) * 3 // 4], status=1)
                self.assertEqual(cut["findings"][-1]["kind"], "truncated")
                self.assertGreater(cut["samples"], 60_000)
                at = len(whole) * 3 // 4
                self.run_program(
                    "validate", "-", stdin=whole[:at] + b"damage" + whole[at + 6 :], status=1
                )
                self.refused("validate", "-", stdin=pack(b""), saying="is empty")

    def test_bytes_after_sound_gzip_data_are_a_note(self):
        path = self.write("a.gz", gzip.compress(SOUND.read_bytes()) + b"signed off\n")
        self.assertRegex(self.text("validate", path), "sound(.|\n)*Note: .*bytes after it")
        self.run_program("convert", path, "-o", "a.tmill")
        self.assertIn("note: the compressed data is whole", self.said)
        self.assertEqual(self.json("validate", "a.tmill"), self.json("validate", path))

    def test_a_stream_whose_start_is_damaged_is_never_passed_over_in_silence(self):
        for pack in gzip.compress, lzma.compress, bz2.compress, zstd:
            with self.subTest(pack.__module__):
                first, second = pack(b"a;b 1\n" * 200_000), pack(b"a;c 1\n")
                whole = self.json("validate", self.write("a", first + second))
                self.assertEqual(whole, {"samples": 200_001, "missing": 0, "findings": []})
                verdict = self.run_any(
                    "validate", "--json", self.write("a", first + b"x" + second[1:])
                )
                self.assertTrue(verdict["findings"] or "bytes after it" in verdict["notes"][0])

    def test_what_each_job_prints_waits_in_tmpdir(self):
        nowhere = {**os.environ, "TMPDIR": "/nonexistent"}
        self.refused("validate", "--each", "--json", SOUND, saying="/nonexistent", env=nowhere)

    def test_zstd_may_have_a_long_window_and_any_skippable_frame(self):
        data, expected = SOUND.read_bytes(), self.dump(SOUND)
        for bits in 28, 31:
            self.assertEqual(self.dump("-", stdin=zstd(data, f"--long={bits}")), expected)
        for magic in range(0x184D2A50, 0x184D2A60):
            skipped = struct.pack("<II", magic, 3) + b"abc"
            packed = skipped + zstd(data[:99]) + skipped + zstd(data[99:]) + skipped
            self.assertEqual(self.dump("-", stdin=packed), expected)
            self.assertEqual(self.said, "")

    def test_lz4_as_systemd_writes_it(self):
        text = b"main;f 3\n"
        block = (len(text) | 1 << 31).to_bytes(4, "little") + text
        self.write("a", b"\x04\x22\x4d\x18\x60\x40\x82" + block + bytes(4))
        self.assertEqual(self.self_weights("a"), {"f": 3})
