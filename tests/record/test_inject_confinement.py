"""A fault damages no file and signals no process. A synthetic program does the damage."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.record.campaigns import InjectCase, can_confine
from tests.record.support import NOBODY
from tests.support import PROGRAM, extended

FAULT = "--at", "decide", "--register", "rdi", "--bit", 0


def contents(folder):
    return {
        path: (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


class AsAnOrdinaryUser(InjectCase):
    source = "mishap.c", "-O1"
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}

    def setUp(self):
        if not can_confine():
            self.skipTest("no user namespaces")
        super().setUp()
        self.tracemill = shutil.copy(PROGRAM, self.folder)
        self.folder.chmod(0o777)
        self.data = self.folder / "data"
        for name in "deleted", "cut", "renamed", "locked", "deep/file":
            self.write(f"data/{name}", name)
        for path in self.data, *self.data.rglob("*"):
            self.give(path)

    def give(self, path):
        if self.user:
            os.chown(path, NOBODY, NOBODY)

    def run_as_user(self, *arguments, before=(), status=0, **options):
        command = [str(word) for word in (*before, self.tracemill, *arguments)]
        options = {"input": "", "cwd": self.folder, **self.user, **options}
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        self.said = done.stderr
        return done.stdout

    def mishaps(self, script, *options, runs=2, **more):
        """What each faulty run printed."""
        options = *self.engine, *FAULT, "--runs", runs, "--timeout", 60, "--keep", "kept", *options
        self.run_as_user("inject", "-o", "faults.csv", *options, *self.target, script, **more)
        return [(self.folder / f"kept/{run + 1}.out").read_text() for run in range(runs)]

    def assert_each_prints(self, text, script, *options, **more):
        self.assertEqual(set(self.mishaps(script, *options, **more)), {f"{text}mishap\ndone\n"})

    def test_a_fault_that_deletes_truncates_or_renames_leaves_the_file_whole(self):
        before = contents(self.data)
        script = (
            "cd data && cat cut && rm -r deleted deep && : >cut && mv renamed other"
            " && chmod 0 locked && mkdir new && ls"
        )
        self.assert_each_prints("cutcut\nlocked\nnew\nother\n", script, "--jobs", 2, runs=4)
        self.assertEqual(contents(self.data), before)

    def test_files_elsewhere_stay_whole_too(self):
        for parent in None, "/var/tmp", "/dev/shm":
            folder = Path(self.enterContext(tempfile.TemporaryDirectory(dir=parent)))
            (folder / "notes").write_text("kept")
            self.give(folder)
            self.assert_each_prints("kept", f"cat {folder}/notes; rm {folder}/notes")
            self.assertEqual((folder / "notes").read_text(), "kept")

    def test_files_that_the_program_inherits_open_stay_whole(self):
        before = contents(self.data)
        with open(self.data / "cut") as read, open(self.data / "locked", "a") as log:
            folder = os.open(self.data, os.O_RDONLY)
            self.addCleanup(os.close, folder)
            fds = read.fileno(), log.fileno(), folder
            # Other shells know only the descriptors up to 9.
            script = (
                "bash -c 'cat <&{0}; echo more >&{1}; cat data/locked; : >/dev/fd/{0};"
                "rm /dev/fd/{2}/deleted; cat; echo spoilt >/dev/stdin'"
            ).format(*fds)
            self.assert_each_prints("cutlockedmore\ninput", script, pass_fds=fds, input="input")
        self.assertEqual(contents(self.data), before)

    def test_a_fault_signals_no_other_process(self):
        bystander = self.start("sleep", "999", **self.user)
        self.assert_each_prints("", f"kill -KILL {bystander.pid} 2>/dev/null")
        self.assertIsNone(bystander.poll())

    def test_a_check_reads_the_results_of_its_own_run_and_can_keep_them(self):
        target = "--", "sh", "-c", "exec ./program 'echo wrong' >>result"
        check = 'cp result "$TRACEMILL_KEEP/$TRACEMILL_RUN.result"; test "$(cat result)" = done'
        options = *self.engine, "--check", check, "--keep", "kept", "--jobs", 2, "--runs", 3
        for register, outcome in ("rsi", "masked"), ("rdi", "sdc"):
            fault = "--at", "decide", "--register", register, "--bit", 0, "--timeout", 60
            summary = self.run_as_user("inject", "-o", "t.csv", "--json", *options, *fault, *target)
            self.assertEqual(json.loads(summary)["outcomes"][outcome]["count"], 3)
        self.assertEqual((self.folder / "kept/3.result").read_text(), "wrong\nmishap\ndone\n")
        self.assertFalse((self.folder / "result").exists())

    def test_a_recording_with_a_fault_is_confined(self):
        before = contents(self.data)
        steps = "record", "-o", "run.tmill", "--break", "decide", "--steps", 3, *FAULT
        script = "rm -r data && echo gone"
        self.assertIn("gone", self.run_as_user(*steps, *self.target, script))
        self.assertEqual(contents(self.data), before)
        self.assertEqual(self.json("info", "run.tmill")["format"], "tmill")


@extended
class UnderGdb(AsAnOrdinaryUser):
    engine = "--gdb", "gdb"
    test_a_recording_with_a_fault_is_confined = test_files_elsewhere_stay_whole_too = None
    test_a_check_reads_the_results_of_its_own_run_and_can_keep_them = None


@extended
class AsWhoeverRunsTheTests(AsAnOrdinaryUser):
    """In a container that is often root."""

    user = {}

    def test_root_cannot_take_the_overlay_away_and_has_no_disk(self):
        """The mounts that it tries are those of a namespace that this test has made."""
        script = "mount -o remount,rw / 2>&-; umount -l /tmp 2>&-; rm -r data; find /dev -type b"
        self.assert_each_prints("", script, before=("unshare", "-Urm"))
        self.assertTrue(self.data.exists())

    def test_a_folder_with_a_mount_in_it_can_be_written_to(self):
        mount = "unshare", "-Urm", "sh", "-c", 'mount -t tmpfs none data/deep && exec "$@"', "sh"
        before = contents(self.data)
        script = "cd data && cat cut && rm deleted && : >cut && : >new && : >deep/new && ls deep"
        self.assert_each_prints("cutnew\n", script, before=mount)
        self.assertEqual(contents(self.data), before)

    def test_where_runs_cannot_be_confined_it_refuses_unless_told(self):
        unmapped = "unshare", "--user"  # from which no further namespace can be made
        options = "inject", "-o", "faults.csv", *FAULT
        self.run_as_user(*options, *self.target, "rm data/deleted", before=unmapped, status=2)
        self.assertIn("--unconfined", self.said)
        self.assertTrue((self.data / "deleted").exists())
        self.run_as_user(*options, "--unconfined", *self.target, "rm data/deleted", before=unmapped)
        self.assertFalse((self.data / "deleted").exists())
