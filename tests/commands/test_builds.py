"""Which file names which module: build IDs, load addresses in dumps, and debug files."""

import functools
import http.server
import os
import re
import shutil
import subprocess
import threading
import time
from pathlib import Path

from tests.support import Case, address_of, build_id, extended, leaves, of_type, tool

BASE = 0x555555554000


def executable_mapping(path):
    """As a loader would map it, with pages of 4 KiB: its link address, size and file offset."""
    row = re.search(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R E", tool("readelf", "-lW", path))
    offset, address, size = (int(number, 16) for number in row.groups())
    return address & ~0xFFF, (address % 0x1000 + size + 0xFFF) & ~0xFFF, offset & ~0xFFF


class BuildCase(Case):
    def setUp(self):
        super().setUp()
        self.mill = self.build_mill("old")
        self.build_mill("new", "-DNEXT_BUILD")

    def trace_of(self, folder="old", base=BASE, build=True):
        program = self.folder / folder / "mill"
        address, size, offset = executable_mapping(program)
        return self.write_trace(
            "a.tmill",
            f"load pid=1 text=/opt/mill address={base + address} size={size} offset={offset} "
            + (f"build={build_id(program)}\n" if build else "\n")
            + f"sample pid=1 frame address={base + address_of(program, 'grind') + 9}\n",
        )

    def frame(self, trace, *symbols, **options):
        arguments = [word for path in symbols for word in ("--symbols", path)]
        return of_type(self.dump(trace, *arguments, **options), "sample")[0]["frames"][0]

    def debug_file(self, folder, path):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        tool("objcopy", "--only-keep-debug", f"{folder}/mill", path, cwd=self.folder)
        return path


class BuildIds(BuildCase):
    @extended
    def test_every_kind_of_file_is_placed_by_a_mapping_of_every_linker(self):
        for number, (base, *flags) in enumerate(
            [
                (BASE, "-fuse-ld=bfd"),
                (BASE, "-fuse-ld=bfd", "-Wl,-z,noseparate-code"),
                (BASE, "-fuse-ld=lld"),
                (BASE, "-fuse-ld=gold"),
            ]
        ):
            folder = f"linked-{number}"
            self.build_mill(folder, "-ffunction-sections", *flags)
            self.write(f"{folder}/mill.nm", tool("nm", self.folder / folder / "mill"))
            self.debug_file(folder, f"{folder}/only.debug")
            for name in "mill", "mill.map", "mill.nm", "only.debug":
                with self.subTest(flags=flags, name=name):
                    frame = self.frame(self.trace_of(folder, base), f"{folder}/{name}")
                    self.assertEqual((frame["function"], frame["module"]), ("grind", "mill"))
                    self.assertNotIn("warning", self.said)

    def test_a_debug_file_is_found_by_its_build_id(self):
        trace, wanted = self.trace_of(), build_id(self.mill)
        self.debug_file("old", f"tree/usr/lib/debug/.build-id/{wanted[:2]}/{wanted[2:]}.debug")
        self.debug_file("old", "heap/any/name")
        self.debug_file("new", "heap/mill.debug")
        for folder in "tree", "heap":
            for symbols in [folder], ["old-stripped", folder], ["old-stripped/mill", folder]:
                self.assert_holds(self.frame(trace, *symbols), {"function": "grind", "line": 21})

    def test_a_file_of_another_build_is_not_used_at_its_link_addresses_either(self):
        for folder, flags in ("fixed", []), ("fixed-next", ["-DNEXT_BUILD"]):
            (self.folder / folder).mkdir()
            self.build("mill.c", "-no-pie", "-Lold", "-lstone", *flags, name=f"{folder}/mill")
        trace = self.trace_of("fixed", base=0)
        self.assertEqual(
            self.frame(trace, self.debug_file("fixed", "1.debug"))["function"], "grind"
        )
        self.assertNotIn("function", self.frame(trace, self.debug_file("fixed-next", "2.debug")))
        self.assertIn(f"needs the build {build_id(self.folder / 'fixed/mill')}", self.said)
        self.assertNotIn("ROM", self.said)

    def test_a_file_filed_under_the_wrong_id_is_not_used(self):
        wanted = build_id(self.mill)
        self.debug_file("new", f"tree/.build-id/{wanted[:2]}/{wanted[2:]}.debug")
        self.assertNotIn("function", self.frame(self.trace_of(), "tree"))
        self.assertIn(wanted, self.said)

    def test_a_map_that_cannot_be_checked_is_warned_of(self):
        shutil.copy(self.folder / "old/mill.map", self.folder)
        self.assertEqual(self.frame(self.trace_of(), "mill.map")["function"], "grind")
        self.assertIn("has no build ID", self.said)

    def test_a_frame_with_only_a_module_and_an_offset(self):
        offset = address_of(self.folder / "old/mill", "grind")
        trace = self.write_trace(
            "a.tmill",
            f"sample frame module=/x/renamed build={build_id(self.mill)} offset={offset}\n",
        )
        self.assert_holds(
            self.frame(trace, "new", "old"),
            {"function": "grind", "module": "renamed", "offset": hex(offset), "address": None},
        )

    def test_advice_about_roms_is_for_symbian(self):
        self.frame(self.write("bt", "#0  0x7f0010 in ?? ()\n"), "old")
        self.assertIn("in no known module", self.said)
        self.assertNotIn("ROM", self.said)


class Debuginfod(BuildCase):
    def test_the_network_is_reached_only_when_asked(self):
        requests = []

        class Handler(http.server.SimpleHTTPRequestHandler):
            def log_message(self, *_):
                requests.append(self.path)

        self.debug_file("old", f"served/buildid/{build_id(self.mill)}/debuginfo")
        handler = functools.partial(Handler, directory=self.folder / "served")
        server = http.server.HTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        env = {
            **{key: value for key, value in os.environ.items() if "proxy" not in key.lower()},
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
            "DEBUGINFOD_CACHE_PATH": self.folder / "cache",
        }
        trace, address = self.trace_of(), hex(address_of(self.folder / "old/mill", "grind"))
        self.run_program("resolve", "-s", "old-stripped/libstone.so", "--lines", "0x1100", env=env)
        self.assertNotIn("function", self.frame(trace, "old-stripped", env=env))
        self.assertEqual(requests, [])
        self.assertEqual(leaves(self.dump(trace, "--debuginfod", env=env)), ["grind"])
        self.assertEqual(len(requests), 1)
        self.assertIn(
            "grind", self.text("resolve", "--debuginfod", "-s", self.mill, address, env=env)
        )
        self.refused(
            "dump",
            trace,
            "--debuginfod",
            saying="DEBUGINFOD_URLS",
            env={**env, "DEBUGINFOD_URLS": ""},
        )


class LoadAddressesInDumps(BuildCase):
    def gdb(self, *commands, program="old-stripped/mill"):
        words = [word for command in commands for word in ("-ex", command)]
        return self.write("dump", tool("gdb", "-nx", "-batch", *words, program, cwd=self.folder))

    def functions(self, dump, *options):
        frames = of_type(self.dump(dump, *options), "sample")[-1]["frames"]
        return [frame.get("function") for frame in frames[:2]]

    def test_info_proc_mappings_before_or_after_the_backtrace(self):
        start = ["set breakpoint pending on", "break stone_turn", "run"]
        for commands in ["bt", "info proc mappings"], ["info proc mappings", "bt"]:
            dump = self.gdb(*start, *commands)
            self.assertEqual(self.functions(dump), ["stone_turn", None])
            self.assertEqual(self.functions(dump, "-s", "old"), ["stone_turn", "main"])
            self.assertNotIn("warning", self.said)
        self.gdb(*start, "gcore core")
        dump = self.gdb("core-file core", "bt", "info proc mappings")
        self.assertEqual(self.functions(dump, "-s", "old"), ["stone_turn", "main"])

    def test_info_sharedlibrary(self):
        dump = self.gdb("set breakpoint pending on", "break stone_turn", "run", "bt", "info shared")
        self.write("dump", dump.read_text().replace("in stone_turn", "in ??"))
        self.assertEqual(self.functions(dump, "-s", "old"), ["stone_turn", None])

    @extended
    def test_eu_stack_with_build_ids(self):
        with subprocess.Popen([self.mill]) as process:
            schedule = Path(f"/proc/{process.pid}/schedstat")
            while int(schedule.read_text().split()[0]) < 10**8:  # until it has left the loader
                time.sleep(0.05)
            for flags in ["-m", "-b"], ["-b"]:
                done = subprocess.run(
                    ["eu-stack", *flags, "-p", str(process.pid)], capture_output=True
                )
                self.write("".join(flags), done.stdout)
            process.kill()
        for dump in "./-m-b", "./-b":
            frames = of_type(self.dump(dump, "-s", "new", "-s", "old"), "sample")[0]["frames"]
            names = [frame.get("function") for frame in frames]
            self.assertIn("main", names)
            self.assertNotIn("never_runs", names)
            self.assertNotIn("main", self.text("dump", dump, "-s", "new").replace("_main", ""))

    def test_a_library_that_gdb_18_reports_whole_fits(self):
        library = self.folder / "old/libstone.so"
        inside = BASE + address_of(library, "stone_turn")
        log = self.write(
            "log",
            f'=library-loaded,id="/lib/libstone.so",'
            f'ranges=[{{from="{BASE:#x}",to="{BASE + 0x85000:#x}"}}]\n'
            f'^done,stack=[frame={{addr="{inside:#x}"}}]\n',
        )
        self.write("big.c", "char hopper[0x80000];")
        self.build("stone.c", "big.c", "-shared", "-fPIC", name=library)
        self.assertEqual(self.frame(log, library)["function"], "stone_turn")
        self.assertNotIn("warning", self.said)
