"""What was written against a release still works. testdata/released holds what each one did."""

import gzip
import json
import subprocess
from pathlib import Path

from freeze_release import observe
from tests.support import DATA, PROGRAM, Case, tool

RELEASES = sorted(DATA.glob("released/*"))
CLIENT_ARGUMENTS = """pi/symbols pi/itt-1.22.dat itt/gaps.itt tmill/version-1.tmill gdb/pmp.txt
    logs/uftrace-dump.txt logs/arm-steps.txt itt/unknown-version.itt missing""".split()

# Text for people, and what depends on the source files at hand.
FREE_KEYS = {"message", "description", "source"}

# Runs whose result in 1.0.0 was wrong, with the keys that were corrected.
CORRECTED = {
    # A segment's second record may be another process mapping it, and is no unload by itself.
    "dump --json pi/cut-short.dat": {"output"},
    "info --json pi/cut-short.dat": {"unload"},
    # Samples of one long wait are not independent, so 48 of them show less than was claimed.
    "diff --json gdb/pmp.txt gdb/wcGDBLog.txt --threshold 5": {"real", "fails"},
}

# These tell of a crash, for which the releases gave no signal event, nor so its thread in `info`.
NEW_SIGNALS = {f"dumps/{name}.txt" for name in ("core", "esp-idf", "sanitizer")}


def without_signal(observed):
    command, output = observed["arguments"][0], observed["output"]
    if command == "dump":
        output.remove(next(each for each in output if each["type"] == "signal"))
    elif command == "info":
        output["events"]["signal"] -= 1
    return observed


def without(value, keys):
    if isinstance(value, dict):
        return {key: without(item, keys) for key, item in value.items() if key not in keys}
    return [without(item, keys) for item in value] if isinstance(value, list) else value


class Promises(Case):
    def check_commands(self, release):
        runs = json.loads(gzip.decompress((release / "commands.json.gz").read_bytes()))
        corrected = CORRECTED if release.name == "1.0.0" else {}
        self.assertGreater(len(runs), 150)
        for released in runs:
            line = " ".join(released["arguments"])
            with self.subTest(line, release=release.name):
                expected = without(released, FREE_KEYS | corrected.get(line, set()))
                observed = observe(PROGRAM, released["arguments"])
                if NEW_SIGNALS & set(released["arguments"]):
                    observed = without_signal(observed)
                    expected = without(expected, {"threads"} if "info" in line else set())
                self.assert_holds(observed, expected)

    def check_client(self, release):
        build, client = Path(PROGRAM).parent, self.folder / "client"
        source = Path(__file__).parent / "client.c"
        tool("cc", "-I", release, source, "-L", build, "-l:libtracemill.so.1", "-o", client)
        done = subprocess.run(
            [client, *CLIENT_ARGUMENTS],
            cwd=DATA,
            env={"LD_LIBRARY_PATH": build},
            capture_output=True,
        )
        self.assertEqual(done.returncode, 0)
        expected = gzip.decompress((release / "client.txt.gz").read_bytes())
        self.assertEqual((done.stdout + done.stderr).splitlines(), expected.splitlines())

    def test_exit_statuses_and_json_keys_are_kept(self):
        self.assertTrue(RELEASES)
        for release in RELEASES:
            self.check_commands(release)

    def test_a_client_of_each_released_header_runs_on_this_library(self):
        self.assertTrue(RELEASES)
        for release in RELEASES:
            with self.subTest(release.name):
                self.check_client(release)
