"""uftrace's folder: recorded ones against `uftrace dump`, and synthetic ones for the rest."""

import os
import resource
import shutil
import struct
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from tests.support import DATA, Case, build_id, extended, of_type, tool

FIXTURE = DATA / "uftrace/errands.data"
COMPARED = "type", "time_ns", "tid", "address", "function", "depth", "args", "retval"
ENTRY, EXIT, LOST, EVENT = range(4)
BASE = 0x40000
MAIN, LEAF = BASE + 0x104, BASE + 0x204


def calls_and_marks(events):
    return [
        {key: event.get(key) for key in COMPARED}
        for event in events
        if event["type"] in ("entry", "exit", "mark")
    ]


def values_of(events, function):
    """Each entry's arguments, and each exit's result."""
    return [
        event.get("args", event.get("retval"))
        for event in events
        if event.get("function") == function
    ]


class FolderCase(Case):
    def findings(self, folder, source=None):
        found = self.json("validate", source or folder, status=1)["findings"]
        return [
            (os.path.basename(each["input"]), each["kind"], each.get("offset", each.get("line")))
            for each in found
        ]


@extended
class Recorded(FolderCase):
    @classmethod
    def setUpClass(cls):
        cls.program = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "values"
        tool("c++", "-g", "-pg", "-pthread", DATA / "programs/values.cpp", "-o", cls.program)

    def setUp(self):
        super().setUp()
        shutil.copy(self.program, self.folder)
        self.build("plugin.c", "-pg", "-shared", "-fPIC", name="plugin.so")

    def record(self, *options, command=("./values", "./plugin.so"), **environment):
        folder = self.folder / "run.data"
        shutil.rmtree(folder, ignore_errors=True)
        subprocess.run(
            ["uftrace", "record", "-d", folder, *options, *command],
            cwd=self.folder,
            env={**os.environ, **environment},
            capture_output=True,
        )
        return folder

    def compare(self, *options, **more):
        """Returns the folder's events, which equal those of its text."""
        folder = self.record(*options, **more)
        text = tool("uftrace", "dump", "-d", folder, errors="replace", cwd=self.folder)
        expected = calls_and_marks(self.dump(self.write("dump.txt", text)))
        events = self.dump(folder)
        self.assertGreater(len(expected), 4)
        self.assertEqual(len(calls_and_marks(events)), len(expected))
        for ours, theirs in zip(calls_and_marks(events), expected):
            if "(" in ours["function"] and ours["type"] != "mark":  # uftrace shortens C++ names
                theirs["function"] = ours["function"]
            self.assertEqual(ours, theirs)
        self.assertEqual(self.json("validate", folder)["findings"], [])
        return events

    def test_calls_and_cpp_names_equal_those_of_the_dump(self):
        folder = self.record()
        text = tool("uftrace", "dump", "--demangle=no", "-d", folder, cwd=self.folder)
        events = self.dump(folder)
        expected = self.dump(self.write("dump.txt", text))
        self.assertEqual(calls_and_marks(events), calls_and_marks(expected))
        names = {event["function"] for event in of_type(events, "entry")}
        self.assertLessEqual(
            {"shop::basket<int>::add(int)", "shop::basket<int>::add(int, int)", "twice"}, names
        )

    def test_automatic_values_of_every_kind(self):
        events = self.compare("-a")
        self.assertEqual(
            values_of(events, "reals")[:2],
            [["0x3fc00000", "0xc002000000000000"], "0xbfe8000000000000"],
        )
        self.assertIn(["NULL", "after null"], values_of(events, "strings"))
        self.assertEqual(values_of(events, "enums")[0], ["BLUE (6)", "RUN|READ (9)"])
        self.assertIn("(&integers)", values_of(events, "pointers")[0][0])
        self.assertEqual(values_of(events, "structs")[0][1], b"twenty letters long.\0".hex(" "))

    def test_values_chosen_by_options(self):
        for options, function, count in [
            (["-A", "integers@arg1/c,arg2/i16,arg3/x32,arg4/u8"], "integers", 4),
            (["-A", "^str@arg1/s", "-A", "strings@arg2/s", "-R", "s$@retval/d16"], "strings", 2),
            (["-A", "strings@arg1/s", "-A", "strin.s@arg1/x32,arg2/x32"], "strings", 2),
            (["--match=glob", "-A", "re?l*@fparg1/32,fparg2", "-R", "r*s@retval/f"], "reals", 2),
            (["-A", "integers@arg1%rsi,arg2%RSI,arg3/x16%stack+1"], "integers", 2),
            (["-A", "enums", "-R", "enums", "-A", "mmap"], "enums", 2),
            (["-a", "-A", "integers@arg2/i16"], "integers", 1),
            (["-T", "integers@arg1,retval"], "integers", 1),
            (["-A", "open@plt,arg1/s", "-A", "open@libz,arg2"], "open", 1),
            (["-A", "integers@arg1/x24", "-A", "integers@values,arg2,arg3"], "integers", 2),
        ]:
            with self.subTest(options):
                self.assertEqual(len(values_of(self.compare(*options), function)[0]), count)

    def test_patterns_see_cpp_names_as_uftrace_shortens_them(self):
        tool("strip", "--strip-debug", "values", cwd=self.folder)
        rules = [
            "shop::label@arg1/S",
            "^shop::basket::add$@arg2/i32",
            "shop::basket::~basket@arg1/p",
            "shop::basket::operator<@arg1/p",
            "shop::_GLOBAL__N_1::hidden@arg1/i32",
            "std::__cxx11::basic_string::size@arg1",
            "operator new@arg1",
        ]
        events = self.compare(*(word for rule in rules for word in ("-A", rule)))
        with_values = [event for event in of_type(events, "entry") if "args" in event]
        self.assertEqual(len({event["function"] for event in with_values}), len(rules) + 1)
        self.assertIn(["short"], [event["args"] for event in with_values])

    def test_a_long_double_has_all_its_digits(self):
        events = self.dump(self.record("-a", EXTENDED="1"))
        arguments, result = values_of(events, "extended")[:2]
        self.assertEqual((arguments[0], int(arguments[1], 16)), ("0x4000c000000000000000", 2))
        self.assertEqual(len(result), len(arguments[0]))

    def test_events_have_their_data(self):
        events = self.compare("-T", "integers@read=proc/statm,read=page-fault", "-W", "cpu")
        self.assertRegex(values_of(events, "read:page-fault")[0][0], r"^major=\d+ minor=\d+$")
        self.assertRegex(values_of(events, "watch:cpu")[0][0], r"^cpu=\d+$")

    def test_processes_and_modules(self):
        folder = self.record()
        events = self.dump(folder)
        [fork], [start] = of_type(events, "fork"), of_type(events, "exec")
        mains = [event for event in of_type(events, "entry") if event["function"] == "main"]
        self.assertEqual([main["pid"] for main in mains], [fork["parent"], start["pid"]])
        modules = {event["function"]: event["module"] for event in of_type(events, "entry")}
        self.assertEqual((modules["main"], modules["twice"]), ("values", "plugin.so"))
        builds = {load["path"]: load.get("build_id") for load in of_type(events, "load")}
        self.assertEqual(builds["./plugin.so"], build_id(self.folder / "plugin.so"))
        self.assertEqual(self.json("info", folder)["ended"], "exit 3")
        self.run_program("convert", folder, "-o", "run.tmill")
        self.assertEqual(self.dump("run.tmill"), events)

    def test_a_program_at_a_fixed_address(self):
        self.build("errands.c", "-pg", "-no-pie", name="errands")
        events = self.compare("-a", command=["./errands"])
        self.assertIn(["bread", "WALK (0)", "0x3fe0000000000000"], values_of(events, "fetch"))

    def test_a_linked_library(self):
        self.build_mill("mill", "-pg")
        events = self.compare(command=["mill/mill"])
        self.assertIn("libstone.so", {event["module"] for event in of_type(events, "entry")})

    def test_a_program_that_was_not_built_for_it(self):
        events = self.compare("--force", "-a", command=["/bin/ls", "-d", "/"])
        self.assertIn("args", {key for event in of_type(events, "entry") for key in event})

    def test_what_a_killed_uftrace_leaves_is_named_by_symbols(self):
        folder = self.record()
        whole = calls_and_marks(self.dump(folder))
        for path in [folder / "info", *folder.glob("*.sym")]:
            path.unlink()
        found = self.findings(folder, folder / "task.txt")
        self.assertEqual(found[0], ("info", "truncated", None))
        events = self.dump(folder / "task.txt", "--symbols", "values", status=1)
        self.assertEqual(len(calls_and_marks(events)), len(whole))
        self.assertEqual(len(values_of(events, "integers")), 10)


class Fixture(FolderCase):
    def copy(self):
        shutil.rmtree(self.folder / "copy", ignore_errors=True)
        return shutil.copytree(FIXTURE, self.folder / "copy")

    def test_it_equals_its_dump_with_the_scheduler(self):
        text = DATA / "uftrace/errands.txt"
        events = self.dump(FIXTURE)
        self.assertEqual(calls_and_marks(events), calls_and_marks(self.dump(text)))
        self.assertEqual(events[-1]["process"], "errands")
        ours, theirs = (self.json("report", each)["calls"] for each in (FIXTURE, text))
        self.assert_holds(ours, [{**row, "module": "errands"} for row in theirs])
        self.assertGreater(sum(row["off_cpu_ns"] for row in ours), 0)

    def test_a_pipe_is_refused(self):
        self.refused("dump", "-", stdin=(FIXTURE / "info").read_bytes(), saying="name the folder")

    def test_each_cut_file_is_a_finding_and_keeps_the_rest(self):
        whole = calls_and_marks(self.dump(FIXTURE))
        for name in sorted(os.listdir(FIXTURE)):
            with self.subTest(name):
                path = self.copy() / name
                path.write_bytes(path.read_bytes()[:-3])
                self.assertIn((name, "truncated"), [f[:2] for f in self.findings(path.parent)])
                events = self.dump(path.parent, status=1)
                self.assertGreaterEqual(len(calls_and_marks(events)), len(whole) - 1)

    def test_values_of_unknown_size_are_left_out_and_no_call_is(self):
        folder = self.copy()
        (folder / "errands.dbg").unlink()
        self.assertEqual({kind for _, kind, _ in self.findings(folder)}, {"corrupt"})
        self.assertIn("the arguments of fetch", self.text("validate", folder, status=1))
        expected = calls_and_marks(self.dump(FIXTURE))
        for event in expected:
            if event["function"] in ("main", "helper", "fetch"):
                event.update(args=None, retval=None)
        self.assertEqual(calls_and_marks(self.dump(folder, status=1)), expected)

    def test_only_regular_files_are_read(self):
        for replace in os.mkfifo, os.mkdir, lambda path: path.symlink_to(FIXTURE / path.name):
            path = self.copy() / "errands.sym"
            path.unlink()
            replace(path)
            events = self.dump(path.parent, status=1)
            self.assertIn("no errands.sym", self.said)
            self.assertEqual({event.get("function") for event in of_type(events, "entry")}, {None})


class Synthetic(FolderCase):
    order = "<"

    def record(self, kind, time_ns, address, depth=0, values=b""):
        word = kind | bool(values) << 2 | 5 << 3 | depth << 6 | address << 16
        return struct.pack(f"{self.order}QQ", time_ns, word) + values + bytes(-len(values) % 8)

    def call(self, time_ns, values=b""):
        return self.record(ENTRY, time_ns, LEAF, 0, values) + self.record(EXIT, time_ns + 1, LEAF)

    def make(self, records, info="", bits=64, version=4, features=0x22, files=None):
        order, size = 1 + (self.order == ">"), bits // 32
        header = struct.pack(f"{self.order}IHBBQQ8x", version, 40, order, size, features, 0)
        contents = {
            "info": b"Ftrace!\0" + header + info.encode(),
            "task.txt": 'SESS timestamp=0.000000001 pid=7 sid=ab exename="/bin/app"\n',
            "sid-ab.map": f"{BASE:x}-{BASE + 4096:x} r-xp 00000000 00:00 0 /bin/app\n",
            "app.sym": "100 T main\n200 T leaf\n300 ? __sym_end\n",
            "7.dat": records,
            **(files or {}),
        }
        for name, data in contents.items():
            if data is not None:
                self.write(f"run.data/{name}", data)
        return self.folder / "run.data"

    def test_each_byte_order_and_word_size(self):
        for self.order, bits, word in ("<", 32, "I"), (">", 32, "I"), (">", 64, "Q"):
            with self.subTest(order=self.order, bits=bits):
                values = struct.pack(f"{self.order}{word}H3s3xH2x", 0x1234, 3, b"abc", 0x56)
                info = "argspec:leaf@arg1,arg2/s,arg3/x16\n"
                events = self.dump(self.make(self.call(10, values), info, bits))
                self.assertEqual(
                    values_of(events, "leaf"),
                    [[f"0x{0x1234:0{bits // 4}x}", "abc", "0x0056"], None],
                )
                self.assertEqual([each["time_ns"] for each in calls_and_marks(events)], [10, 11])

    def test_version_3_has_binary_tasks_whole_maps_and_absolute_symbols(self):
        session = struct.pack(
            "<HHIQii16sii16s", 0xFACE, 6, 0, 1, 7, 7, b"0" * 16, 0, 9, b"/bin/app2"
        )
        fork = struct.pack("<HHIQii", 0xFACE, 5, 16, 5, 7, 8)
        files = {
            "task.txt": None,
            "task": session + fork,
            f"sid-{'0' * 16}.map": "40000-40100 r--p 0 08:01 5 /bin/app2\n"
            "40100-41000 r-xp 100 08:01 5 /bin/app2\n50000-51000 rw-p 0 00:00 0\n",
            "app2.sym": "40200 T leaf\n40300 T __sym_end\n",
            "8.dat": self.call(20),
        }
        events = self.dump(self.make(self.call(10), version=3, features=2, files=files))
        self.assertEqual([load["size"] for load in of_type(events, "load")], [4096])
        self.assert_holds(of_type(events, "entry"), [{"pid": 7}, {"pid": 8, "function": "leaf"}])

    def test_symbols_with_sizes_and_modules_of_one_name(self):
        files = {
            "sid-ab.map": "40000-41000 r-xp 0 00:00 0 /new dir/app build-id:beef01\n",
            "app.sym": "# path name: /old/app\n# build-id: f00d01\n200 T wrong\n300 ? __sym_end\n",
            "app-beef.sym": "0000000000000100 00000002 T main\n0000000000000200 00000010 T leaf\n",
        }
        records = self.record(ENTRY, 5, MAIN) + self.record(EXIT, 6, MAIN) + self.call(10)
        entries = of_type(self.dump(self.make(records, files=files)), "entry")
        self.assertEqual([entry.get("function") for entry in entries], [None, "leaf"])

    def test_a_later_version_is_refused(self):
        self.refused("dump", self.make(b"", version=5), saying="version 5")

    def test_lost_records_are_a_gap(self):
        folder = self.make(self.call(10) + self.record(LOST, 0, 12) + self.call(90))
        self.assertEqual(self.findings(folder), [("7.dat", "gap", 32)])
        self.assertIn("lost 12 records", self.text("validate", folder, status=1))

    def test_damage_is_skipped_up_to_the_next_record(self):
        folder = self.make(self.call(10) + b"\xff" * 21 + self.call(20))
        self.assertEqual(self.findings(folder), [("7.dat", "corrupt", 32)])
        self.assertEqual(len(values_of(self.dump(folder, status=1), "leaf")), 4)

    def test_a_specification_that_does_not_fit_gives_no_values(self):
        records = self.call(10, struct.pack("<3Q", 1, 2, 3)) + self.call(20)
        folder = self.make(records, "argspec:leaf@arg1\n")
        self.assertEqual(self.findings(folder), [("7.dat", "corrupt", 0)])
        self.assertEqual(values_of(self.dump(folder, status=1), "leaf"), [None] * 4)

    def test_without_a_map_records_are_found_by_their_time(self):
        records = self.call(10**10, bytes(24)) + self.call(10**10 + 5)
        folder = self.make(records, files={"sid-ab.map": None})
        self.assertEqual(len(calls_and_marks(self.dump(folder, status=1))), 4)

    def test_damage_behind_undecoded_values_is_not_hidden(self):
        folder = self.make(self.call(10, bytes(8)) + self.call(20, bytes(2048)))
        self.assertEqual(self.findings(folder), [("7.dat", "corrupt", 0), ("7.dat", "corrupt", 40)])

    def test_calls_that_do_not_nest(self):
        records = self.record(ENTRY, 9, MAIN) + self.record(EXIT, 8, LEAF, 1)
        kinds = [
            ("7.dat", "backwards", 16),
            ("7.dat", "unbalanced", 16),
            ("7.dat", "unbalanced", 0),
        ]
        self.assertCountEqual(self.findings(self.make(records)), kinds)

    def test_the_programs_own_events(self):
        records = self.record(EVENT, 5, 1000000) + self.record(EVENT, 6, 1000001, 0, b"\2\0hi")
        folder = self.make(records, files={"events.txt": "EVENT: 1000000 shop:opened\n"})
        self.assert_holds(
            of_type(self.dump(folder), "mark"),
            [{"function": "shop:opened"}, {"function": "user_event:1000001", "args": ["6869"]}],
        )

    def test_the_kernel_names_threads_and_tells_of_its_losses(self):
        def kernel(kind, time_ns, body, flags=0):
            header = struct.pack("<IHH", kind, flags, 24 + len(body))
            return header + body + struct.pack("<IIQ", 7, 7, time_ns)

        files = {
            "perf-cpu0.dat": kernel(3, 30, struct.pack("<II8s", 7, 7, b"later")),
            "perf-cpu1.dat": kernel(3, 20, struct.pack("<II8s", 7, 7, b"earlier"))
            + kernel(2, 40, struct.pack("<QQ", 0, 5))
            + kernel(14, 50, b"", 0x6000),
        }
        folder = self.make(self.call(10), files=files)
        self.assertEqual(self.findings(folder), [("perf-cpu1.dat", "gap", 40)])
        self.assert_holds(
            self.dump(folder)[-1],
            {"function": "linux:sched-out (pre-empted)", "thread": "later"},
        )

    def test_thousands_of_threads_need_few_descriptors(self):
        files = {f"{tid}.dat": self.call(tid) for tid in range(100, 3100)}
        folder = self.make(self.call(10), files=files)
        events = self.dump(
            folder, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
        )
        self.assertEqual(
            Counter(each["function"] for each in of_type(events, "exit")), {"leaf": 3001}
        )

    def test_calls_keep_their_values_when_the_tables_restart(self):
        count = 100_000
        records = b"".join(self.call(2 * i + 2, struct.pack("<Q", i)) for i in range(count))
        folder = self.make(records, "argspec:leaf@arg1\n")
        values = values_of(self.dump(folder), "leaf")
        self.assertEqual([int(value[0], 16) for value in values[::2]], list(range(count)))
