"""What makes one input: the streams of a capture, and the members of zip and tar files."""

import gzip
import io
import json
import os
import random
import shutil
import signal
import subprocess
import tarfile
import time
import zipfile

from tests import captures as c
from tests.support import DATA, PROGRAM, SDK, Case, leaves, tool

SOUND = (DATA / "itt/v1.10.itt").read_bytes()
UNMEASURED = "1.0 5: [entry] f(1) depth: 0\n1.1 5: [lost ] 3\n1.2 5: [exit ] f(1) depth: 0\n"


def addresses(seed):
    """Every capture starts at the same one."""
    return [0x8000, *random.Random(seed).sample(range(0x8002, 0x9000, 2), 299)]


def loads(module, tick=1):
    return c.segments((module, 0x8000, 0x1000, tick))


class Inputs(Case):
    def capture(self, pattern, seed, kinds=("GFC", "GPP", "ITT")):
        pcs = addresses(seed)
        streams = {"GPP": c.gpp(pcs), "GFC": c.gfc(pcs), "ITT": loads(f"{seed}.dll")}
        return [self.write(pattern.format(kind), streams[kind]).name for kind in kinds]

    def each(self, *arguments, **options):
        lines = self.text("validate", "--each", "--json", *arguments, **options).splitlines()
        return [json.loads(line) for line in lines]

    def groups(self, *arguments, **options):
        return [line.get("files", [line["input"]]) for line in self.each(*arguments, **options)]


class Captures(Inputs):
    def test_streams_are_joined_only_within_their_folder(self):
        self.capture("old/a/{}.dat", "a", ("GPP", "ITT"))
        self.capture("old/b/{}.dat", "b")
        named = sorted(path.relative_to(self.folder) for path in self.folder.glob("old/*/*"))
        for operands in ["old"], ["old/a", "old/b"], named:
            verdict = self.json("validate", *operands)
            self.assertEqual(verdict, {"samples": 600, "missing": 0, "findings": []})
            events = self.dump(*operands)
            self.assertEqual(leaves(events, "module"), ["a.dll"] * 300 + ["b.dll"] * 300)
            self.assertEqual(sum("link" in event for event in events), 300)
        inputs = self.json("info", "old")["inputs"]
        self.assertEqual([each["input"] for each in inputs], ["old/a/GPP.dat", "old/b/GPP.dat"])

    def test_streams_of_two_folders_are_joined_if_the_user_names_them(self):
        self.capture("old/{}/run", "a", ("GPP", "ITT"))
        self.assertEqual(set(leaves(self.dump("old"), "module")), {None})
        self.assertEqual(set(leaves(self.dump("old/GPP/run", "old/ITT/run"), "module")), {"a.dll"})

    def test_each_finds_the_damage_of_a_split_capture(self):
        self.capture("old/{}.dat", "a")
        pcs = addresses("a")
        self.write("old/GPP.dat", c.gpp(pcs[:100] + pcs[103:]))
        row, total = self.text("validate", "--each", "old", status=1).splitlines()[1:]
        self.assertRegex(row, r"^ +\? +\? +297  old/GPP.dat \+ GFC.dat \+ ITT.dat: 1 mismatch")
        self.assertIn("197 doubtful samples", row)
        self.assertIn("1 input: 0 sound, 1 with faults", total)
        self.assertEqual(self.each("old", status=1)[0]["doubtful"], 197)

    def test_convert_and_diff_go_by_capture(self):
        for run in "ab":
            self.capture(f"old/{run}/{{}}.dat", run)
        self.run_program("convert", "--each", "old", "-o", "new")
        self.assertEqual(os.listdir(self.folder / "new/b"), ["GPP.tmill"])
        self.assertEqual(self.dump("new/b/GPP.tmill"), self.dump("old/b"))
        self.assertEqual(self.json("diff", "old", "new"), self.json("diff", "new", "new"))

    def test_streams_that_conflict_are_read_apart_with_a_note(self):
        pcs = addresses("a")
        self.write("GPP", c.gpp(pcs))
        other_cpu = c.string("Bappea_GPP_V2.01#CPU#1") + b"\0\0\0\1" + c.varint(0x8000, True)
        for stream, cause in (
            (c.gfc(addresses("b")), "their addresses differ from the start"),
            (c.itt(c.itt_sample(900), c.itt_sample(901)), "they have no time in common"),
            (loads("a.dll", 60_000), "they have no time in common"),
            (other_cpu, "their versions or periods differ"),
        ):
            self.write("other", stream)
            self.assertEqual(self.groups("GPP", "other"), [["GPP"], ["other"]])
            notes = self.json("validate", "GPP", "other")["notes"]
            self.assertEqual(notes, [f"other is not joined to GPP: {cause}"])

    def test_a_cut_stream_may_have_gone_on_to_any_time(self):
        self.write("GPP", c.gpp(addresses("a")) + b"\x01")
        self.write("ITT", loads("a.dll", 60_000))
        self.assertEqual(self.groups("GPP", "ITT", status=1), [["GPP", "ITT"]])

    def test_addresses_tell_captures_in_one_folder_apart(self):
        self.capture("old/{}-1", "a", ["GPP"])
        self.capture("old/{}-2", "b", ["GPP"])
        self.capture("old/{}-1", "b", ["GFC"])
        self.assertEqual(self.groups("old"), [["old/GFC-1", "old/GPP-2"], ["old/GPP-1"]])
        self.assertEqual(self.said, "")

    def test_a_choice_by_name_is_called_a_guess(self):
        for run in "ab":
            self.capture(f"old/{run}_{{}}.dat", run, ("GPP", "ITT"))
        self.assertEqual(leaves(self.dump("old"), "module"), ["a.dll"] * 300 + ["b.dll"] * 300)
        self.assertIn("old/b_ITT.dat is joined to old/b_GPP.dat: others fit as well", self.said)

    def test_an_ambiguous_stream_names_nothing(self):
        self.capture("old/one", "a", ["GPP"])
        self.capture("old/two", "b", ["GPP"])
        self.capture("old/{}", "a", ["ITT"])
        self.assertEqual(set(leaves(self.dump("old"), "module")), {None})
        self.assertIn("it is ambiguous", self.said)

    def test_a_loss_of_unknown_size_is_not_shown_as_none(self):
        self.write("old/calls", UNMEASURED)
        self.write("old/gaps", (DATA / "itt/gaps.itt").read_bytes())
        rows = self.text("validate", "--each", "old", status=1).splitlines()
        self.assertRegex(rows[1], r"^ +\? +\? +0  old/calls: 1 gap of unknown size")
        self.assertRegex(rows[3], r"^ 23.3%\+ +211\+ +694  total")
        self.assertIn("missing is not known", self.text("validate", "old/calls", status=1))
        self.assertIn("At least 211 of 905", self.text("validate", "old", status=1))
        self.assertEqual(self.json("validate", "old", status=1)["unmeasured_gaps"], 1)
        self.assertIn("Missing samples: at least 211", self.text("report", "old"))

    def test_symbol_files_in_a_folder_are_not_traces(self):
        shutil.copytree(SDK, self.folder / "old")
        self.build_mill("old/build")
        self.write("old/mill.nm", tool("nm", self.folder / "old/build/mill"))
        self.write("old/run.itt", SOUND)
        self.assertEqual(self.groups("old"), [["old/run.itt"]])
        self.assertIn("12 symbol files left out", self.text("validate", "--each", "old"))
        self.refused("validate", "old/build", saying="old/build: holds no trace, only symbol files")
        self.refused("validate", "old/build/mill", saying="not a trace")


def tar_of(*members):
    """Each member is a name with bytes, or with the fields of its header."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, content in members:
            header, data = tarfile.TarInfo(name), content if isinstance(content, bytes) else b""
            header.size = len(data)
            for field, value in content.items() if isinstance(content, dict) else ():
                setattr(header, field, value)
            archive.addfile(header, io.BytesIO(data))
    return packed.getvalue()


def zip_of(*members, method=zipfile.ZIP_STORED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, data in members:
            archive.writestr(name, data)
    return packed.getvalue()


class Members(Inputs):
    """Every run must leave its TMPDIR empty, and never speak of it."""

    def setUp(self):
        super().setUp()
        self.private = self.folder / "private"
        self.private.mkdir()
        self.environment = {**os.environ, "TMPDIR": str(self.private), "LC_ALL": "C"}

    def run_program(self, *arguments, **options):
        output = super().run_program(*arguments, **{"env": self.environment, **options})
        self.assertEqual(os.listdir(self.private), [])
        self.assertNotIn(str(self.private), self.said + output.decode(errors="replace"))
        return output

    def test_an_archive_reads_as_its_folder(self):
        self.capture("old/a/{}.dat", "a", ("GPP", "ITT"))
        self.capture("old/b/{}.dat", "b")
        self.write("old/müller.itt.gz", gzip.compress(SOUND))
        for hidden in "old/.DS_Store", "old/__MACOSX/b/GPP.dat", "old/b/._GPP.dat":
            self.write(hidden, "no trace")
        shutil.copytree(SDK, self.folder / "old/sdk")
        names = [f"x.tar{ending}" for ending in ("", ".gz", ".xz", ".zst", ".bz2")]
        for name in names:
            tool("tar", "caf", name, "./old", cwd=self.folder)
        tool("zip", "-qr", "x.zip", "old", cwd=self.folder)
        shutil.make_archive(self.folder / "python", "zip", self.folder, "old")
        expected, groups = self.dump("old"), self.groups("old")
        for name in *names, "x.zip", "python.zip":
            with self.subTest(name):
                self.assertEqual(self.dump(name), expected)
                data = (self.folder / name).read_bytes()
                self.assertEqual(self.dump("-", stdin=data), expected)
                self.assertEqual(self.said, "")
                members = [[f"{name}/{file}" for file in files] for files in groups]
                self.assertEqual(self.groups(name), members)
        self.assertEqual(self.groups("-", stdin=data)[2], ["standard input/old/müller.itt.gz"])

    def test_messages_and_outputs_name_the_member(self):
        self.write("a.zip", zip_of(("runs/cut.itt", SOUND[:-5])))
        self.run_program("convert", "a.zip", "-o", "a.tmill", status=1)
        self.assertIn("a.zip/runs/cut.itt: offset", self.said)
        self.write("old/b.tar", tar_of(("c.zip", zip_of(("x.itt", SOUND))), ("notes", b"none")))
        self.refused("validate", "old", saying="old/b.tar/notes: not a trace")
        self.run_program("convert", "--each", "old", "a.zip", "-o", "new", status=2)
        made = [str(path.relative_to(self.folder)) for path in self.folder.glob("new/**/*.tmill")]
        self.assertEqual(sorted(made), ["new/b.tar/c.zip/x.tmill", "new/runs/cut.tmill"])
        self.refused("convert", "a.zip", "--to", "csv", "-o", "a.zip", saying="both an input")

    def test_no_member_lands_outside(self):
        kept = self.write("kept", "main;kept 1\n")
        archive = tar_of(
            ("../../escaped", SOUND),
            ("a/../../../escaped", SOUND),
            (str(kept), b"main;absolute 1\n"),
            ("link", {"type": tarfile.SYMTYPE, "linkname": str(self.folder)}),
            ("link/kept", b"main;linked 1\n"),
            ("hard", {"type": tarfile.LNKTYPE, "linkname": "../../kept"}),
            ("pipe", {"type": tarfile.FIFOTYPE}),
            ("same", {"type": tarfile.LNKTYPE, "linkname": "link/kept"}),
            ("link/kept", b"main;replaced 1\n"),
        )
        self.assertCountEqual(
            leaves(self.dump("-", stdin=archive)), ["replaced", "linked", "absolute"]
        )
        self.assertIn("the member ../../escaped and 4 more are left out", self.said)
        self.assertEqual(kept.read_text(), "main;kept 1\n")
        self.assertCountEqual(os.listdir(self.folder), ["kept", "private"])

    def test_a_link_in_a_piped_zip_file_is_no_trace(self):
        self.write("a.itt", SOUND)
        os.symlink("a.itt", self.folder / "latest")
        tool("zip", "-qy", "a.zip", "a.itt", "latest", cwd=self.folder)
        verdict = self.json("validate", "-", stdin=(self.folder / "a.zip").read_bytes())
        self.assertIn("latest is left out", verdict["notes"][0])

    def test_a_cut_archive_keeps_what_was_readable(self):
        members = [(name, SOUND) for name in "abc"]
        tar = tar_of(*members)
        second = tar.index(b"ustar", 512) - 257
        zips = zip_of(*members), zip_of(*members, method=zipfile.ZIP_DEFLATED)
        cuts = [tar[: second + more] for more in (0, 100, 512, 515, 5000)]
        cuts += [whole[: len(whole) // 2] for whole in zips]
        cuts.append(gzip.compress(tar)[:-4])
        for number, data in enumerate(cuts):
            with self.subTest(number):
                verdict = self.json("validate", self.write("cut", data).name, status=1)
                self.assertGreaterEqual(verdict["samples"], 905)
                self.assert_holds(verdict["findings"][-1], {"kind": "truncated", "input": "cut"})
                self.run_program("validate", "--each", "cut", status=1)
                self.run_program("convert", "cut", "-o", "a.tmill", status=1)
                self.assertIn("ends early", self.said)
        self.refused("validate", "-", stdin=tar[:515], saying="the archive ends early in a")

    def test_damage_is_told_of_where_it_is(self):
        members = [(name, f"main;in_{name} 1\n".encode()) for name in "abc"]
        self.write("a.zip", zip_of(*members).replace(b"in_b", b"in_x"))
        self.assertEqual(
            [len(line["findings"]) for line in self.each("a.zip", status=1)], [0, 1, 0]
        )
        tar = tar_of(*members)
        self.write("a.tar", tar[:1024] + b"x" + tar[1025:])
        self.assertEqual(leaves(self.dump("a.tar", status=1)), ["in_a", "in_c"])
        self.assertIn("a.tar: corrupt: the archive cannot be read after a", self.said)
        self.write("a.tgz", gzip.compress(tar, 0).replace(b"in_b", b"in_x"))
        self.assertEqual(
            [len(line["findings"]) for line in self.each("a.tgz", status=1)], [1, 1, 1]
        )

    def test_a_damaged_member_that_its_reader_refuses_costs_no_other(self):
        itt = c.itt(c.itt_sample(1))
        self.write("a.zip", zip_of(("a", itt), ("b", b"main;b 1\n")).replace(b"V1.10", b"V1.19"))
        for options in [], ["-s", SDK]:
            self.assertEqual(leaves(self.dump("a.zip", *options, status=1)), ["b"])
            self.assertIn("warning: a.zip/a: ITT version 1.19", self.said)
            self.assertIn("a.zip: corrupt: the archive cannot be read in a", self.said)
        self.assertRegex(self.each("a.zip", status=2)[0]["error"], "1.19.*; the archive cannot")

    def test_limits_and_other_refusals(self):
        huge = tarfile.TarInfo("huge")
        huge.size = 33 << 30
        self.refused("dump", "-", stdin=huge.tobuf(tarfile.GNU_FORMAT), saying="limit of 32 GiB")
        many = tarfile.TarInfo(".hidden").tobuf() * (2**18 + 1)
        self.refused("dump", "-", stdin=many, saying="limit of 262,144 members")
        nested = SOUND
        for _ in range(5):
            nested = zip_of(("a", nested))
        self.refused("dump", "-", stdin=nested, saying="limit of 4 archives")
        blocked = [("a", SOUND)] + [(f"a/{number}", b"") for number in range(1001)]
        self.refused("dump", "-", stdin=tar_of(*blocked), saying="1,000 unreadable members")
        self.refused("dump", "-", stdin=zip_of(), saying="holds no trace")
        self.write("a.itt", SOUND)
        tool("zip", "-qP", "secret", "a.zip", "a.itt", cwd=self.folder)
        self.refused("dump", "a.zip", saying="cannot be read in a.itt (")
        nowhere = {**os.environ, "TMPDIR": "/nonexistent"}
        self.refused("dump", "a.zip", saying="TMPDIR moves it", env=nowhere)

    def test_a_signal_removes_what_was_unpacked(self):
        for number in signal.SIGTERM, signal.SIGUSR1:
            with subprocess.Popen(
                [PROGRAM, "validate", "-"], stdin=subprocess.PIPE, env=self.environment
            ) as run:
                run.stdin.write(tar_of(("a/b/c", SOUND * 40))[:-20000])
                run.stdin.flush()
                while not list(self.private.glob("*/a/b/c")):
                    self.assertIsNone(run.poll())
                    time.sleep(0.005)
                run.send_signal(number)
                self.assertEqual(run.wait(60), -number)
            self.assertEqual(os.listdir(self.private), [])

    def test_a_signal_cleans_up_after_the_workers_of_each_too(self):
        command = [PROGRAM, "convert", "--each", "-", "-o", self.folder / "new"]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=self.environment
        ) as run:
            run.stdin.write(b"main;work 1\n" * 1000)
            run.stdin.flush()
            while all(f"-{run.pid}-" in path.name for path in self.folder.glob("new/.*")):
                self.assertIsNone(run.poll())
                time.sleep(0.005)
            run.terminate()
            run.stdout.read()  # it ends when the worker has
        self.assertEqual(os.listdir(self.folder / "new"), [])

    def test_symbols_may_come_in_an_archive(self):
        capture = DATA / "pi/itt-2.01.dat"
        shutil.copytree(SDK, self.folder / "all")
        shutil.copy(capture, self.folder / "all")
        tool("zip", "-qr", "all.zip", "all", cwd=self.folder)
        self.assertEqual(self.dump("all.zip", "-s", "all.zip"), self.dump(capture, "-s", SDK))
        shutil.copytree(SDK / "epoc32", self.folder / "all/again")
        with open(self.folder / "all/again/release/armv5/urel/Codec.dll.map", "a") as listing:
            listing.write("\n")
        tool("zip", "-qr", "all.zip", "all", cwd=self.folder)
        self.dump(capture, "-s", "all.zip")
        self.assertIn("all.zip/all/again/", self.said)
