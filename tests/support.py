"""What the tests of the program share."""

import gzip
import json
import os
import re
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT / "testdata"
SDK = DATA / "pi/symbols"
PROGRAM = os.environ.get("TRACEMILL", str(ROOT / "build/tracemill"))
SANITIZED = b"__asan_init" in Path(PROGRAM).read_bytes()

# A sanitizer's usual status of 1 would pass for "done, with findings".
os.environ["ASAN_OPTIONS"] = os.environ["UBSAN_OPTIONS"] = "exitcode=99"


def extended(test):
    """Marks a test or a class that is slow, or needs more than `tools/bootstrap test` installs."""
    test.is_extended = True
    return test


def tool(*command, **options):
    """The output of another program, which must succeed."""
    done = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


def build_id(path):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", path))[1]


def address_of(path, symbol):
    return int(re.search(rf"^(\w+) \w {symbol}$", tool("nm", path), re.M)[1], 16)


def expected_events(path):
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def leaves(events, key="function"):
    return [sample["frames"][0].get(key) for sample in of_type(events, "sample")]


class Case(unittest.TestCase):
    """Each test runs in a folder of its own."""

    maxDiff = 2000

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, data):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    def run_program(self, *arguments, status=0, stdin=b"", **options):
        """Returns standard output, and leaves standard error in `self.said`."""
        command = [PROGRAM, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=self.folder, input=stdin, capture_output=True, timeout=300, **options
        )
        self.said = done.stderr.decode()
        self.assertIn(done.returncode, status if isinstance(status, tuple) else [status], self.said)
        return done.stdout

    def text(self, *arguments, **options):
        return self.run_program(*arguments, **options).decode()

    def json(self, command, *arguments, **options):
        return json.loads(self.run_program(command, "--json", *arguments, **options))

    def run_any(self, *arguments):
        """The JSON of a command that may have findings or not."""
        return json.loads(self.run_program(*arguments, status=(0, 1)))

    def dump(self, *arguments, **options):
        output = self.run_program("dump", "--json", *arguments, **options)
        return [json.loads(line) for line in output.splitlines()]

    def faults(self, *arguments):
        """Each finding of an input that has some, as its kind and its place."""
        findings = self.json("validate", *arguments, status=1)["findings"]
        return [(each["kind"], each.get("offset", each.get("line"))) for each in findings]

    def refused(self, *arguments, saying, **options):
        self.run_program(*arguments, status=2, **options)
        self.assertIn(saying, self.said)

    def build(self, source, *flags, compiler="cc", name="program"):
        tool(
            compiler,
            "-D_GNU_SOURCE",
            "-g",
            "-pthread",
            DATA / "programs" / source,
            *flags,
            "-o",
            name,
            cwd=self.folder,
        )
        return self.folder / name

    def build_mill(self, folder, *flags):
        """A PIE and its library, in FOLDER with symbols and in FOLDER-stripped without."""
        for path in folder, f"{folder}-stripped":
            (self.folder / path).mkdir()
        library = ["-shared", "-fPIC", "-Wl,-soname,libstone.so"]
        self.build("stone.c", *library, *flags, name=f"{folder}/libstone.so")
        linking = ["-pie", f"-L{folder}", "-lstone", "-Wl,-rpath,$ORIGIN"]
        self.build("mill.c", *linking, f"-Wl,-Map={folder}/mill.map", *flags, name=f"{folder}/mill")
        for name in "mill", "libstone.so":
            tool("strip", f"{folder}/{name}", "-o", f"{folder}-stripped/{name}", cwd=self.folder)
        return self.folder / f"{folder}-stripped/mill"

    def write_trace(self, name, script):
        """See write_trace.c for the script."""
        written = name if Path(name).suffix else f"{name}.tmill"
        tool(Path(PROGRAM).parent / "write-trace", written, input=script, cwd=self.folder)
        (self.folder / written).rename(self.folder / name)
        return name

    def self_weights(self, *arguments, **options):
        weights = Counter()
        for row in self.json("report", *arguments, **options)["functions"]:
            weights[row["function"]] += row["self"]
        return +weights

    def assert_holds(self, actual, expected, where=""):
        """All that `expected` states is so in `actual`. None means absent."""
        if isinstance(expected, dict) and not where.endswith("changed"):
            for key, value in expected.items():
                self.assert_holds(actual.get(key), value, f"{where}.{key}")
        elif isinstance(expected, list):
            self.assertEqual(len(actual), len(expected), where)
            for index, pair in enumerate(zip(actual, expected)):
                self.assert_holds(*pair, f"{where}[{index}]")
        elif where.endswith("module") and expected:
            self.assertEqual(actual.lower(), expected.lower(), where)
        else:
            self.assertEqual(actual, expected, where)
