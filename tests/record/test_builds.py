"""Names are right or absent, whatever has happened to the files of a recorded program."""

import os
import shutil
import time
from collections import Counter
from pathlib import Path

from tests.record.support import RecorderCase, is_in_kernel, usual_engine, wait_until
from tests.support import build_id, extended


class BothEngines:
    counts_queued = False  # a run of such samples has one stack, and so says little of shares

    def setUp(self):
        super().setUp()
        self.mill = self.build_mill("old")
        self.build_mill("new", "-DNEXT_BUILD")

    def record(self, *arguments, **options):
        """A busy machine would slow GDB's default rate, and leave too few samples for shares."""
        return super().record("--rate", 100, *arguments, **options)

    def names(self, *options):
        """Those that have a real part of the samples."""
        weights = Counter()
        for row in self.json("report", "run.tmill", *options)["functions"]:
            if row["function"] != "[kernel]" and row.get("module") != "[kernel.kallsyms]":
                weights[row["function"]] += row["self"]
        weights = +weights
        self.assertFalse({"never_runs", "only_in_the_new_file"} & set(weights))
        return {name for name, weight in weights.items() if weight > sum(weights.values()) / 10}

    def start_mill(self, path, **options):
        process = self.start(path, **options)
        wait_until(lambda: "libstone" in Path(f"/proc/{process.pid}/maps").read_text())
        time.sleep(0.1)
        return process

    def replace(self, name, folder="old-stripped"):
        shutil.copy(self.folder / "new" / name, self.folder / "next")
        os.rename(self.folder / "next", self.folder / folder / name)

    def test_a_rebuilt_program_does_not_name_the_old_one(self):
        self.record("--", self.mill, 0.6)
        self.assertEqual(self.names("--symbols", "old"), {"grind", "stone_turn"})
        self.assertNotIn("warning", self.said)
        self.assertEqual(self.names("-s", "new", "-s", "old"), {"grind", "stone_turn"})
        for symbols in "new", "new/mill", "new/mill.map":
            self.assertEqual(self.names("--symbols", symbols), {"[mill]", "stone_turn"})
            self.assertIn(f"needs the build {build_id(self.mill)}", self.said)

    def test_a_library_that_was_replaced_on_disk(self):
        process = self.start_mill(self.folder / "old/mill")
        old_id = build_id(self.folder / "old/libstone.so")
        shutil.copy(self.folder / "old/libstone.so", self.folder / "kept.so")
        self.replace("libstone.so", "old")
        self.record_enough("--pid", process.pid)
        self.assertEqual(self.names("--symbols", "kept.so"), {"grind", "stone_turn"})
        self.assertIn(old_id, [load.get("build_id") for load in self.dump("run.tmill")])
        self.assert_runs_free(process)

    def record_replaced_library_without_root(self):
        plain_user = self.give_up_root()
        process = self.start_mill(self.mill, **plain_user)
        self.replace("libstone.so")
        self.record_enough("--pid", process.pid, **plain_user)
        self.assertEqual(self.names("--symbols", "old"), {"grind", "stone_turn"})

    def test_a_library_whose_link_was_moved_on(self):
        old = self.folder / "old"
        (old / "libstone.so").rename(old / "libstone.so.1")
        (old / "libstone.so").symlink_to("libstone.so.1")
        process = self.start_mill(old / "mill")
        (old / "libstone.so").unlink()
        (old / "libstone.so").symlink_to("../new/libstone.so")
        self.record_enough("--pid", process.pid)
        self.assertEqual(self.names("--symbols", old), {"grind", "stone_turn"})

    def test_a_program_that_was_deleted_or_replaced(self):
        for change in self.replace, lambda name, folder: (self.folder / folder / name).unlink():
            folder = shutil.copytree(self.folder / "old", self.folder / "live", dirs_exist_ok=True)
            process = self.start_mill(folder / "mill")
            change("mill", "live")
            self.record_enough("--pid", process.pid)
            process.kill()
            self.assertEqual(self.names(), {"grind", "stone_turn"})
            modules = {row["module"] for row in self.json("info", "run.tmill")["modules"]}
            self.assertLessEqual({"mill", "libstone.so", "libc.so.6"}, modules)

    def test_exec_unloads_the_old_program(self):
        second = self.folder / "new-stripped/mill"
        self.record("--", "setarch", "-R", self.mill, 0.8, second, 1.2)
        changes = [
            (event["type"], event.get("build_id"))
            for event in self.dump("run.tmill")
            if event.get("path", "").endswith("/mill") or event["type"] == "exec"
        ]
        old, new = build_id(self.mill), build_id(second)
        self.assertEqual(
            changes[-4:], [("load", old), ("unload", old), ("exec", None), ("load", new)]
        )
        self.assertEqual(self.names("-s", "old", "-s", "new"), {"grind", "stone_turn"})
        self.assertEqual(self.names("-s", "old"), {"grind", "[mill]", "stone_turn"})


class Native(BothEngines, RecorderCase):
    engine = usual_engine()

    def test_without_root_a_replaced_library_is_read_from_memory(self):
        self.record_replaced_library_without_root()
        self.assertFalse(
            [each for each in self.samples() if "partial" in each and not is_in_kernel(each)]
        )


@extended
class Gdb(BothEngines, RecorderCase):
    engine = "--engine", "gdb"

    def test_a_remote_program_has_its_build_id_too(self):
        self.record("--remote", f"| gdbserver - {self.mill} 0.6", "--exe", self.mill)
        self.assertEqual(self.names("--symbols", "new"), {"[mill]", "stone_turn"})
        self.assertEqual(self.names("--symbols", "old"), {"grind", "stone_turn"})

    def test_without_root_stacks_end_in_a_replaced_library(self):
        self.record_replaced_library_without_root()
        self.assertEqual(self.names(), {"[mill]", "[libstone.so]"})
        for sample in self.samples():
            in_library = sample["frames"][0].get("module") == "libstone.so"
            self.assertEqual(sample.get("partial", False), in_library)
