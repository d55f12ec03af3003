"""perf.data, on synthetic recordings. test_perf.py holds real ones to what perf says."""

import gzip
import os
import platform
import re
import resource
import struct

import make_perf_data as perf
from make_perf_data import CHAIN, DEFERRED, IN_KERNEL, IN_USER, KERNEL, Recording

from tests.support import Case, address_of, build_id, extended, of_type, tool

BASE = 0x550000000000
TEXT = 0xFFFFFFFF81000000


def recording(fields=CHAIN, name="cycles", **options):
    made = Recording()
    made.event(name, fields, **options)
    return made


def column(sample, key):
    return [frame.get(key) for frame in sample["frames"]]


class Synthetic(Case):
    def samples(self, made, *options, status=0, **more):
        data = made if isinstance(made, bytes) else made.file()
        return of_type(self.dump(self.write("a", data), *options, status=status, **more), "sample")

    def verdict(self, data):
        return self.run_any("validate", "--json", self.write("a", data))


class Layouts(Synthetic):
    def test_every_form_reads_alike(self):
        made = perf.varied()
        expected = self.samples(made, status=(0, 1))
        self.assertEqual(
            [(each["time_ns"], each["tid"], column(each, "module")) for each in expected],
            [
                (15, 8, ["mill", "perf-7.map", "mill"]),
                (14, 7, ["[kernel.kallsyms]", "mill"]),
                (17, 7, ["mill"]),
            ],
        )
        self.assertEqual(expected[2]["values"], {"faults": 9, "cycles": 4})
        stream = perf.stored_frame(b"".join(made.records))
        pieces = [stream[at : at + 50] for at in range(0, len(stream), 50)]
        aligned = [made.words([len(piece)]) + perf.padded(piece) for piece in pieces]
        for form, data in {
            "piped": made.piped(),
            "gzip": gzip.compress(made.file()),
            "-z": made.file(records=[made.framed(81, piece) for piece in pieces]),
            "-z, aligned": made.file(records=[made.framed(83, piece) for piece in aligned]),
        }.items():
            with self.subTest(form):
                self.assertEqual(self.samples(data, status=(0, 1)), expected)
                piped = self.dump("-", stdin=data, status=(0, 1))
                self.assertEqual(of_type(piped, "sample"), expected)
        self.assertEqual(self.samples(perf.varied(">"), status=(0, 1))[:2], expected[:2])

    def test_attributes_of_any_size(self):
        for size in 64, 80, 136, 400:
            made = Recording(attribute_bytes=size)
            made.event("cycles")
            made.event("faults")
            made.sample(5, 0x10, event=2, period=3)
            for data in made.file(), made.piped():
                self.assertEqual(self.samples(data)[0]["values"], {"faults": 3})

    def test_records_are_sorted_across_rounds(self):
        made = recording(0)
        made.sample(20, 0x1000)
        made.add(68)
        made.mapping(10, "/opt/old", (0x1000, 0x1000, 0))
        made.sample(40, 0x1000)
        made.add(68)
        made.mapping(30, "/opt/new", (0x1000, 0x1000, 0))
        self.assertEqual(
            [column(each, "module") for each in self.samples(made)], [["old"], ["new"]]
        )

    def test_a_folder_is_merged_by_time(self):
        made = recording(0)
        made.features[24] = made.words([1])
        self.write("run/data", made.file(records=[made.framed(82, b"")]))
        self.refused("report", "run/data", saying="give the whole folder")
        made.sample(20, 0x1000)
        made.mapping(10, "/opt/mill", (0x1000, 0x1000, 0))
        self.write("run/data.0", made.records[0])
        self.write("run/data.1", made.records[1] + made.records[0][:20])
        self.assertEqual(self.self_weights("run", status=1), {"[mill]": 1})
        [cut] = self.json("validate", "run", status=1)["findings"]
        self.assert_holds(cut, {"kind": "truncated", "input": "data.1"})

    def test_a_hardware_trace_is_skipped_with_a_note(self):
        made = recording(0)
        made.records.append(made.framed(71, made.words([24, 0, 0, 0, 0])) + b"\x09" * 24)
        made.sample(5, 0x10)
        verdict = self.verdict(made.file())
        self.assertEqual((verdict["samples"], verdict["findings"]), (1, []))
        self.assertIn("not decoded", verdict["notes"][0])


class Values(Synthetic):
    def test_types_of_core_are_one_value_and_scopes_are_two(self):
        for names, values in {
            ("cpu_atom/cycles/P", "cpu_core/cycles/P"): ["cycles", "cycles"],
            ("cpu_atom/cycles:u/", "cpu_core/cycles/u"): ["cycles", "cycles"],
            ("armv8_cortex_a53/cycles/", "armv8_cortex_a72/cycles/"): ["cycles", "cycles"],
            ("cpu-clock:u", "cpu-clock"): ["cpu-clock:u", "cpu-clock"],
            ("cycles:upp", "cycles:kpp"): ["cycles:u", "cycles:k"],
            ("cycles:u", "faults:u"): ["cycles", "faults"],
        }.items():
            made = Recording()
            for number, name in enumerate(names, 1):
                made.event(name)
                made.sample(number, 0x10, event=number)
            text = "".join(f"m 7 1.{i}: 1 {name}: 1 f (/m)\n" for i, name in enumerate(names))
            for data in made.file(), text.encode():
                self.assertEqual([[*each["values"]][0] for each in self.samples(data)], values)

    def test_a_scope_that_comes_late_in_a_text_is_not_added_to_the_first(self):
        text = "m 7 1.1: 1 cpu-clock:u: 1 f (/m)\n" * 40000 + "m 7 1.2: 1 cpu-clock: 1 g (/m)\n"
        self.assertEqual(self.self_weights(self.write("a", text)), {"f": 40000})
        self.assertEqual(self.self_weights("a", "--value", "cpu-clock:ukh"), {"g": 1})

    def test_the_default_is_the_first_event_of_the_recording(self):
        made = Recording()
        made.event("dummy", kind=(1, 9))
        made.event("cycles")
        made.event("faults")
        made.sample(1, 0x10, event=3, period=5)
        made.sample(2, 0x20, event=2, period=9)
        self.assertEqual(self.self_weights(self.write("a", made.file())), {"0x20": 9})

    def test_a_group_gives_what_each_counter_grew_by(self):
        made = recording(perf.READ, read_format=12)
        made.event("faults", perf.READ, read_format=12)
        for time, counts in enumerate([(100, 3), (250, 3)], 1):
            made.sample(time, 0x10, made.words([2, counts[0], 1, counts[1], 2]))
        self.assertEqual(
            [each["values"] for each in self.samples(made)],
            [{"cycles": 100, "faults": 3}, {"cycles": 150, "faults": 0}],
        )

    def test_time_off_the_cpu_comes_as_raw_data(self):
        made = recording(perf.RAW, "offcpu-time", kind=(1, 10))
        raw = made.pack("IIQ", 3, 4, 500) + made.chain([IN_USER, 0x10, 0x20]) + bytes(12)
        made.sample(5, 0, made.pack("I", len(raw)) + raw)
        [sample] = self.samples(made)
        self.assert_holds(sample, {"tid": 4, "state": "waiting", "values": {"offcpu-time": 500}})
        self.assertEqual(column(sample, "address"), ["0x10", "0x20"])


class Losses(Synthetic):
    def missing(self, read_format, *losses):
        made = recording(0, read_format=read_format)
        made.sample(1, 0x10)
        for kind, time, count, misc in losses:
            made.add_timed(kind, made.words([1, count] if kind == 2 else [count]), time, misc)
        return self.verdict(made.file())["missing"]

    def test_each_is_counted_once(self):
        in_buffer, total, in_hardware = (2, 5, 30, 0), (13, 0, 100, 0), (13, 6, 2, 0)
        self.assertEqual(self.missing(16, total), 100)
        self.assertEqual(self.missing(16, in_buffer, total), 100)
        self.assertEqual(self.missing(16, in_buffer, in_hardware, total), 102)
        self.assertEqual(self.missing(0, in_buffer, in_hardware), 32)
        self.assertEqual(self.missing(16, (13, 0, 9, 1 << 15)), 0)

    def test_throttling_is_a_note(self):
        made = recording(0)
        made.sample(1, 0x10)
        for kind, time in (5, 1000), (6, 3001000):
            made.add_timed(kind, made.words([time, 1, 1]), time)
        verdict = self.verdict(made.file())
        self.assertEqual(verdict["findings"], [])
        self.assertIn("for 3.000 ms", verdict["notes"][0])

    def test_a_cut_is_never_sound_and_keeps_the_whole_samples(self):
        made = recording(0)
        for time in range(1, 4):
            made.sample(time, 0x10)
        for data in made.file(), made.file(is_finished=False):
            start = data.index(made.records[0])
            for size in range(8, start, 13):
                self.refused("validate", self.write("a", data[:size]), saying="offset")
            for size in [*range(start, len(data), 7), len(data) - 1]:
                verdict = self.verdict(data[:size])
                self.assertEqual([each["kind"] for each in verdict["findings"]], ["truncated"])
                self.assertEqual(verdict["samples"], min((size - start) // 48, 3))
        self.assertEqual(self.faults(self.write("a", made.file(False)))[0][0], "truncated")

    def test_damage_costs_only_its_own_records(self):
        made = recording(0)
        made.event("faults")
        made.sample(1, 0x10)
        made.records.append(struct.pack("<IHH", 9, 0, 0) + b"\xff" * 40)
        made.sample(2, 0x10, event=99)
        made.add(9, made.words([1, 0x10]))
        made.sample(3, 0x10)
        data = made.file()
        verdict = self.verdict(data)
        self.assertEqual((verdict["samples"], verdict["missing"]), (2, 2))
        self.assertEqual(
            sorted((each["offset"], each["kind"]) for each in verdict["findings"]),
            [(data.index(record), "corrupt") for record in made.records[1:4]],
        )


class Stacks(Synthetic):
    def test_markers_are_no_frames_and_a_full_chain_is_partial(self):
        for deepest, frames, partial in (
            (0, 126, None),
            (0, 127, True),
            (200, 127, None),
            (9, 9, True),
        ):
            made = recording(deepest=deepest)
            chain = [IN_KERNEL, TEXT, IN_USER, *[0x10] * (frames - 1)]
            made.sample(1, TEXT, made.chain(chain), mode=KERNEL)
            [sample] = self.samples(made)
            self.assertEqual((len(sample["frames"]), sample.get("partial")), (frames, partial))

    def test_callers_in_no_code_are_one_function_and_keep_their_addresses(self):
        made = recording()
        made.mapping(1, "/opt/mill", (0x1000, 0x3000, 0))
        for time, chain in enumerate(([0x1010, 0], [0x1010, 0x9000], [0x8000, 0x9000]), 2):
            made.sample(time, chain[0], made.chain([IN_USER, *chain]), period=1)
        samples = self.samples(made)
        self.assertIn("without frame pointers", self.said)
        self.assertEqual(
            [(each["frames"][1]["address"], column(each, "stray")) for each in samples],
            [("0x0", [None, True]), ("0x9000", [None, True]), ("0x9000", [None, None])],
        )
        text = "m 7 cycles:\n\t{}\n\t{} [unknown] ([unknown])\n\n"
        in_code, in_none = "401010 [unknown] (/opt/mill)", "8000 [unknown] ([unknown])"
        pairs = (in_code, 0), (in_code, 9000), (in_none, 9000)
        self.write("text", "".join(text.format(*pair) for pair in pairs))
        for name in "a.tmill", "a.pb.gz":
            self.run_program("convert", "a", "-o", name)
        self.assertEqual(of_type(self.dump("a.tmill"), "sample"), samples)
        for name in "a", "text", "a.tmill", "a.pb.gz":
            folded = self.text("convert", name, "--to", "folded", "-o", "-")
            self.assertEqual(folded, "0x9000;0x8000 1\n[unknown];[mill] 2\n", name)
            rows = self.json("report", name, "--function", "[unknown]")["functions"]
            self.assertEqual([row["total"] for row in rows], [2, 2], name)

    def test_user_frames_may_come_later_or_never(self):
        made = recording()
        for time, cookie in (1, 5), (2, 5), (4, 6):
            made.sample(time, TEXT, made.chain([IN_KERNEL, TEXT, DEFERRED, cookie]), mode=KERNEL)
        made.add_timed(22, made.words([5]) + made.chain([0x10, 0x20]), 3)
        self.assertEqual(
            [(column(each, "address")[1:], each.get("partial")) for each in self.samples(made)],
            [(["0x10", "0x20"], None), (["0x10", "0x20"], None), ([], True)],
        )

    def test_branches_stand_for_the_callers(self):
        made = recording(CHAIN | perf.BRANCHES, branch_type=1 << 11 | 1 << 17)
        branches = made.words([2, 0, 0x20, 0x10, 0, 0x30, 0x20, 0])
        made.sample(1, 0x14, made.chain([IN_USER, 0x14, 0x999]) + branches)
        self.assertEqual(column(self.samples(made)[0], "address"), ["0x14", "0x20", "0x30"])

    def test_mappings_follow_forks_execs_and_overlaps(self):
        made = recording()
        made.mapping(1, "/opt/mill", (0x1000, 0x3000, 0))
        made.mapping(2, "/opt/patch", (0x2000, 0x1000, 0))
        made.fork(3, 8)
        made.name(5, "other", tid=8, is_exec=True)
        for time in 4, 6:
            made.sample(time, 0x1010, made.chain([IN_USER, 0x1010, 0x2010, 0x3010]), tid=8)
        before, after = self.samples(made)
        self.assertEqual(column(before, "module"), ["mill", "patch", "mill"])
        self.assertEqual((column(after, "module"), after["thread"]), ([None] * 3, "other"))
        report = self.json("report", "a", "--show", "offsets")
        self.assertIn("mill+0x2010", [row["function"] for row in report["offsets"]])

    @extended
    def test_aarch64_is_unwound_from_a_copy_of_its_stack(self):
        source = "void leaf(void) {}\nvoid middle(void) { leaf(); }\n"
        source += 'void top(void) { __asm__(".cfi_undefined x30"); middle(); }\n'
        options = "--target=aarch64-linux-gnu -nostdlib -static -fuse-ld=lld -Wl,--build-id,-e,top"
        program = self.folder / "program"
        tool("clang", *options.split(), self.write("a.c", source), "-o", program)
        leaf, middle, top = (address_of(program, name) for name in ("leaf", "middle", "top"))
        offset, address = (
            int(word, 16)
            for word in re.search(
                r"LOAD +(\w+) (\w+) .* R E", tool("readelf", "-lW", program)
            ).groups()
        )
        made = recording(perf.REGISTERS | perf.STACK, register_mask=2**33 - 1)
        made.mapping(1, str(program), (address, 0x1000, offset), build_id=build_id(program))
        registers = [0] * 29 + [0x8000, middle + 12, 0x8000, leaf]
        stack = [32, 0x8010, top + 12, 0, 0, 32]
        made.sample(2, leaf, made.words([2, *registers, *stack]))
        made.sample(3, leaf, made.words([2, *registers, *stack[:-1], 8]))
        whole, cut = self.samples(made)
        self.assertEqual(column(whole, "function"), ["leaf", "middle", "top"])
        self.assertEqual((whole.get("partial"), cut.get("partial")), (None, True))
        self.assertEqual(column(cut, "function"), ["leaf", "middle"])


class Names(Synthetic):
    def setUp(self):
        super().setUp()
        self.env = {**os.environ, "HOME": str(self.folder)}

    def name_of(self, made, *options):
        return column(self.samples(made, *options, env=self.env)[0], "function")[0]

    def of_program(self, program, path, **identity):
        made = recording(0)
        made.mapping(1, str(path), (BASE, 0x10000, 0), **identity)
        made.sample(2, BASE + address_of(program, "heavy") + 4)
        return made

    def test_only_the_recorded_build_gives_names(self):
        program = self.build("shares.c", "-pie", "-fPIE", "-Wl,--build-id=md5")
        other = self.build("shares.c", "-O1", name="other")
        build = build_id(program)
        self.assertEqual(self.name_of(self.of_program(program, program, build_id=build)), "heavy")
        made = self.of_program(program, other)
        made.list_builds({str(other): build})
        self.assertIsNone(self.name_of(made))
        self.assertIn("no names in other", self.said)
        self.assertEqual(self.name_of(made, "-s", program), "heavy")
        self.write(f".debug/.build-id/{build[:2]}/{build[2:]}/elf", program.read_bytes())
        self.assertEqual(self.name_of(made), "heavy")

    def test_more_files_are_named_than_may_be_open(self):
        program = self.build("shares.c", "-pie", "-fPIE")
        paths = [str(self.write(f"copy{number}", program.read_bytes())) for number in range(100)]
        made, heavy = recording(0), BASE + address_of(program, "heavy") + 4
        for number, path in enumerate(paths):
            made.mapping(2 * number + 1, path, (BASE, 0x10000, 0))
            made.sample(2 * number + 2, heavy)
        made.list_builds(dict.fromkeys(paths, build_id(program)))
        few = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))}
        frames = [each["frames"][-1] for each in self.samples(made, env=self.env, **few)]
        self.assertEqual(
            [(each["module"], each["function"], "line" in each) for each in frames],
            [(f"copy{number}", "heavy", True) for number in range(100)],
        )

    def test_each_address_has_its_own_inlined_call_wherever_the_dwarf_is(self):
        source = "volatile int v;\n"
        for name, value in ("one", 77), ("two", 78):
            source += f"static inline __attribute__((always_inline)) void {name}(void)"
            source += f" {{ v = {value}; }}\n"
        self.write("a.c", source + "int main(void) { one(); two(); }\n")
        for change in [
            ["--compress-debug-sections=zlib-gnu"],
            ["--strip-debug", "--add-gnu-debuglink=lines"],
            ["--strip-all", "--add-gnu-debuglink=lines"],
        ]:
            program = self.folder / "program"
            tool("cc", "-g", "-O1", "-pie", "-fPIE", "a.c", "-o", program, cwd=self.folder)
            code = tool("objdump", "-d", "--disassemble=main", program)
            tool("objcopy", "--only-keep-debug", program, "lines", cwd=self.folder)
            tool("objcopy", *change, program, cwd=self.folder)
            made = recording(0)
            made.mapping(1, str(program), (BASE, 0x10000, 0), build_id=build_id(program))
            for time, store in enumerate(re.findall(r"(\w+):.*\$0x4[de],", code), 2):
                made.sample(time, BASE + int(store, 16))
            stacks = [column(sample, "function") for sample in self.samples(made, env=self.env)]
            self.assertEqual(stacks, [["one", "main"], ["two", "main"]], change)
            rows = self.json("report", "a", env=self.env)["functions"]
            self.assertEqual({row["function"] for row in rows if row["self"]}, {"one", "two"})

    def test_with_no_build_id_the_host_and_the_inode_must_match(self):
        program = self.build("shares.c", "-pie", "-fPIE")
        inode = program.stat().st_ino
        for host, recorded, name in (
            (platform.node(), inode, "heavy"),
            (platform.node(), inode + 1, None),
            (platform.node() + "x", inode, None),
        ):
            made = self.of_program(program, program, inode=recorded)
            made.features[perf.HOST] = made.string(host)
            self.assertEqual(self.name_of(made), name)
        made.features.clear()
        os.utime(program, (0, program.stat().st_mtime + 3600))
        self.assertIsNone(self.name_of(made))

    def test_the_kernel_is_named_only_by_its_own_build_at_its_own_place(self):
        made = recording(0)
        made.mapping(0, "[kernel.kallsyms]_text", (TEXT, 0x1000, TEXT), pid=-1)
        made.sample(1, TEXT + 0x110, mode=KERNEL)
        self.assertIsNone(self.name_of(made))
        made.list_builds({"[kernel.kallsyms]": "12" * 20})
        self.assertIsNone(self.name_of(made))
        moved = TEXT + 0x200000
        rows = (0, "_text"), (0x100, "schedule"), (0x200, "_etext")
        listing = "".join(f"{moved + at:x} T {name}\n" for at, name in rows)
        self.write(f".debug/.build-id/12/{'12' * 19}/kallsyms", listing)
        self.assertEqual(self.name_of(made), "schedule")

    def test_a_jit_map_names_its_own_process(self):
        pid = 5000000 + os.getpid()  # higher than any process's
        made = recording(0)
        for each in pid, pid + 1:
            made.mapping(1, "//anon", (0x7F000000, 0x1000, 0x7F000000), pid=each)
            for address in 0x7F000010, 0x7F000090, 0x7F000110:
                made.sample(2, address, tid=each)
        rows = "7f000000 100 gone\n0x7f000100 0x20 JS:*f a.js:1\n7f000080 20 new\n"
        expected = [[None], ["new"], ["JS:*f a.js:1"]] + [[None]] * 3

        def names(*options):
            return [column(each, "function") for each in self.samples(made, *options)]

        given = self.write(f"maps/perf-{pid}.map", rows)
        for symbols in given, given.parent:
            self.assertEqual(names("-s", symbols), expected)
        path = f"/tmp/perf-{pid}.map"
        self.addCleanup(os.unlink, path)
        os.symlink(given, path)
        self.assertEqual(names(), [[None]] * 6)
        os.unlink(path)
        with open(path, "x") as out:
            out.write(rows)
        self.assertEqual(names(), expected)
        made.features[perf.HOST] = made.string(platform.node() + "x")
        self.assertEqual(names(), [[None]] * 6)
