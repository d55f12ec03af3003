"""Core files: real ones against GDB, and synthetic ones for what is rare or damaged."""

import json
import os
import resource
import struct
import subprocess
import sys
from pathlib import Path

import make_core
from make_core import AARCH64, ARM, MIPS, PID, POWERPC, X86_64, Core, Segment

from tests.support import PROGRAM, ROOT, SANITIZED, Case, build_id, extended, of_type, tool

MOST_FRAMES = 1 << 18
SIGNAL_FRAME = "<signal handler called>"
OURS = {"main", "prepare", "fail", "compare", "on_fault", "work", "park", SIGNAL_FRAME}

# For each way to die: its signal, and our own functions on the stack that it leaves.
DEATHS = {
    "store": ("SIGSEGV", ["fail", "prepare", "main"]),
    "call": ("SIGSEGV", ["fail", "prepare", "main"]),
    "abort": ("SIGABRT", ["fail", "prepare", "main"]),
    "assert": ("SIGABRT", ["fail", "prepare", "main"]),
    "sort": ("SIGSEGV", ["compare", "fail", "prepare", "main"]),
    "thread store": ("SIGSEGV", ["fail", "prepare"]),
    "handled store": ("SIGABRT", ["on_fault", SIGNAL_FRAME, "fail", "prepare", "main"]),
    "handled call": ("SIGABRT", ["on_fault", SIGNAL_FRAME, "fail", "prepare", "main"]),
}

GDB = ["gdb-multiarch", "-nx", "-batch", "-iex", "set debuginfod enabled off"]
LIST_STACKS = """
import json
gdb.execute("set backtrace past-main on")
stacks = {}
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frame, stack = gdb.newest_frame(), stacks.setdefault(thread.ptid[1], [])
    while frame and len(stack) < 100:
        if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
            stack.append(frame.pc())
        frame = frame.older()
print(json.dumps(stacks))
"""


def addresses(sample):
    return [int(frame["address"], 16) for frame in sample["frames"] if not frame.get("inlined")]


def functions(sample):
    return [frame.get("function") for frame in sample["frames"]]


def own_functions(sample):
    names = (name.removesuffix(".cold") for name in functions(sample) if name)
    return [name for name in names if name in OURS]


def crashed(events):
    (sample,) = (each for each in events if each.get("crashed"))
    return sample


def allow_cores():
    resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)
    resource.setrlimit(resource.RLIMIT_STACK, (8 << 20, 8 << 20))


@extended
class RealCores(Case):
    def die(self, *command, leaves):
        subprocess.run(
            command, cwd=self.folder, preexec_fn=allow_cores, capture_output=True, timeout=120
        )
        (core,) = self.folder.glob(leaves)
        return core.rename(self.folder / "dumped")

    def by_qemu(self, qemu, how):
        """QEMU then dies of the signal too, and the filter keeps its own core small."""
        shell = "sh", "-c", 'echo 0 > /proc/self/coredump_filter; exec "$@"', "sh"
        return self.die(*shell, *qemu, "./program", how, leaves="qemu_program_*.core")

    def by_gdb(self, *command, before=()):
        steps = [word for step in (*before, "run", "gcore made") for word in ("-ex", step)]
        return self.die(*GDB, *steps, "--args", *command, leaves="made")

    def assert_equals_gdb(self, events, core, program="program", root="/", may_go_further=False):
        script = self.write("list_stacks.py", LIST_STACKS)
        listing = tool(
            *GDB,
            "-iex",
            f"set sysroot {root}",
            "-x",
            script,
            self.folder / program,
            core,
            timeout=120,
        )
        expected = json.loads(listing.splitlines()[-1])
        actual = {str(each["tid"]): addresses(each) for each in of_type(events, "sample")}
        # On ARM, GDB gives the outermost frame of a thread twice.
        for stack in expected.values():
            while len(stack) > 1 and stack[-1] == stack[-2]:
                stack.pop()
        if may_go_further:
            actual = {tid: stack[: len(expected[tid])] for tid, stack in actual.items()}
        self.assertEqual(actual, expected)

    def check_death(self, events, how):
        name, expected = DEATHS[how]
        samples = of_type(events, "sample")
        self.assertEqual(own_functions(crashed(events)), expected)
        self.assertEqual(crashed(events)["tid"] == crashed(events)["pid"], "thread" not in how)
        self.assertEqual(len(samples), 5 if "thread" in how else 4)
        self.assertEqual({each["process"] for each in samples}, {"program"})
        self.assertEqual([functions(each) for each in samples if each.get("partial")], [])
        signals = [(each["name"], each["tid"]) for each in of_type(events, "signal")]
        self.assertEqual(signals, [(name, crashed(events)["tid"])])


class Native(RealCores):
    def setUp(self):
        super().setUp()
        self.program = self.build("crash.c", "-O2")

    def test_the_cores_of_gdb(self):
        for how in DEATHS:
            with self.subTest(how):
                passing = ["handle SIGSEGV nostop"] if "handled" in how else []
                core = self.by_gdb(self.program, how, before=passing)
                events = self.dump(core)
                self.check_death(events, how)
                self.assert_equals_gdb(events, core)

    def test_unwinding_rules_may_be_in_a_compressed_debug_section(self):
        for kind in "zlib", "zlib-gnu", "zstd":
            with self.subTest(kind):
                self.build("crash.c", "-O2", "-fno-asynchronous-unwind-tables")
                core = self.by_gdb(self.program, "store")
                tool("objcopy", f"--compress-debug-sections={kind}", self.program)
                self.check_death(self.dump(core), "store")

    def test_the_cores_of_the_kernel(self):
        pattern = Path("/proc/sys/kernel/core_pattern").read_text()
        if not pattern.startswith("core") or "/" in pattern:
            reason = f"this kernel sends its cores to {pattern.strip()}"
            print(f"\nSKIPPED {self.id()}: {reason}", file=sys.stderr)
            self.skipTest(reason)
        for how in DEATHS:
            with self.subTest(how):
                core = self.die(self.program, how, leaves="core*")
                events = self.dump(core)
                self.check_death(events, how)
                self.assert_equals_gdb(events, core)

    def test_the_vdso_is_unwound_from_the_core(self):
        core = self.by_gdb(self.program, "vdso")
        events = self.dump(core)
        self.assertEqual(crashed(events)["frames"][0]["module"], "[vdso]")
        self.assert_equals_gdb(events, core)

    def test_a_stack_overflow_is_cut_at_the_limit(self):
        core = self.by_gdb(self.program, "overflow")
        sample = crashed(self.dump(core))
        self.assertEqual(functions(sample), ["descend"] * MOST_FRAMES)
        self.assertTrue(sample["partial"])
        self.run_program("convert", core, "-o", "stored.tmill")
        self.assertEqual(crashed(self.dump("stored.tmill")), sample)

    def test_a_process_at_a_breakpoint_has_not_crashed(self):
        core = self.by_gdb(self.program, before=["break fail"])
        events = self.dump(core)
        self.assertEqual({each["type"] for each in events}, {"load", "sample"})
        self.assertEqual([each for each in events if "crashed" in each], [])
        self.assertIsNone(self.json("info", core).get("ended"))
        self.assert_equals_gdb(events, core)

    def test_a_program_of_the_system(self):
        python = os.path.realpath(sys.executable)
        core = self.by_gdb(python, "-c", "import ctypes; ctypes.string_at(1)")
        events = self.dump(core)
        self.assertIn("ffi_call", functions(crashed(events)))
        self.assert_equals_gdb(events, core, python)

    def test_only_the_build_that_ran_is_used(self):
        core = self.by_gdb(self.program, "store")
        recorded = build_id(self.program)
        self.program.rename(self.folder / "renamed")
        self.build("crash.c", "-O1")
        for symbols in [], ["--symbols", "program"]:
            events = self.dump(core, *symbols)
            self.assertEqual(of_type(events, "load")[0]["build_id"], recorded)
            self.assertEqual(own_functions(crashed(events)), [])
            self.assertTrue(crashed(events)["partial"])
        self.check_death(self.dump(core, "--symbols", "renamed"), "store")

    def test_a_program_with_no_build_id_must_be_given(self):
        self.build("crash.c", "-O2", "-Wl,--build-id=none")
        core = self.by_gdb(self.program, "store")
        self.assertEqual(own_functions(crashed(self.dump(core))), [])
        self.assertIn("--symbols", self.said)
        self.check_death(self.dump(core, "--symbols", "program"), "store")

    def test_no_argument_or_variable_reaches_the_trace(self):
        core = self.by_gdb(self.program, "store", "sesame", before=["set environment KEY=sesame"])
        self.assertIn(b"KEY=sesame", core.read_bytes())
        self.run_program("convert", core, "-o", "stored.tmill")
        for command in "dump", "info":
            self.assertNotIn("sesame", self.text(command, "--json", "stored.tmill"))


class Emulated(RealCores):
    ARM_ROOT, AARCH64_ROOT = "/usr/arm-linux-gnueabihf", "/usr/aarch64-linux-gnu"

    def build_arm(self, *flags):
        return self.build("crash.c", *flags, compiler="arm-linux-gnueabihf-gcc")

    def check(self, qemu, root, *symbols, deaths=DEATHS, has_oracle=True, **options):
        for how in deaths:
            with self.subTest(how):
                core = self.by_qemu([qemu, "-L", root], how)
                events = self.dump(core, "--symbols", f"{root}/lib", *symbols)
                self.check_death(events, how)
                # In these cores GDB 13 misreads a signal's frame, or never gets past it.
                if has_oracle and "handled" not in how:
                    self.assert_equals_gdb(events, core, root=root, **options)

    def test_x86_64_needs_no_symbols(self):
        for linking in "-pie", "-no-pie", "-static", "-static-pie":
            with self.subTest(linking):
                self.build("crash.c", "-O2", linking)
                self.check_death(self.dump(self.by_qemu(["qemu-x86_64"], "abort")), "abort")

    def test_aarch64(self):
        for linking, deaths in ("-static", ["abort"]), ("-pie", DEATHS):
            target = "--target=aarch64-linux-gnu", "-fuse-ld=lld"
            self.build("crash.c", "-O2", *target, linking, compiler="clang")
            self.check("qemu-aarch64", self.AARCH64_ROOT, deaths=deaths)

    def test_arm(self):
        self.build_arm("-O2", "-static")
        self.check("qemu-arm", self.ARM_ROOT, "--symbols", "program")

    def test_arm_with_a_stripped_library(self):
        """GDB stops at a function that has neither a symbol nor an entry in the index."""
        self.build_arm("-O2", "-no-pie")
        self.check("qemu-arm", self.ARM_ROOT, "--symbols", "program", may_go_further=True)

    def test_arm_that_is_position_independent(self):
        """GDB cannot place such a program without its headers."""
        self.build_arm("-O2", "-pie")
        self.check("qemu-arm", self.ARM_ROOT, "--symbols", "program", has_oracle=False)
        loads = of_type(self.dump("dumped", "--symbols", "program"), "load")
        self.assertIn("/lib/ld-linux-armhf.so.3", [each["path"] for each in loads])

    def test_arm_without_dwarf(self):
        """By the index, and by prologues. GDB has the DWARF."""
        (self.folder / "bare").mkdir()
        for flags in ["-marm", "-O0"], ["-marm", "-O2"], ["-mthumb", "-O0"], ["-mthumb", "-O2"]:
            for tables in "-funwind-tables", "-fno-unwind-tables":
                self.build_arm("-static", tables, *flags)
                strip = "arm-linux-gnueabihf-strip", "--strip-debug", "program"
                tool(*strip, "-o", "bare/program", cwd=self.folder)
                self.check("qemu-arm", self.ARM_ROOT, "--symbols=bare", deaths=["sort"])

    def test_another_build_is_told_by_its_layout(self):
        self.build_arm("-O2", "-static")
        core = self.by_qemu(["qemu-arm"], "abort")
        self.assertEqual(len(crashed(self.dump(core))["frames"]), 1)
        self.build_arm("-O0", "-static")
        self.refused("dump", core, "--symbols", "program", saying="is not the build that ran")


class Synthetic(Case):
    STACK = [make_core.LIBRARY + 0x100, make_core.PROGRAM + 0x200, make_core.PROGRAM + 0x300]

    def samples(self, data, **options):
        return of_type(self.dump(self.write("core", data), **options), "sample")

    def test_modules_come_from_either_list(self):
        for machine in X86_64, AARCH64, ARM, POWERPC:
            for lists_files in True, False:
                events = self.dump(
                    self.write("core", Core(machine, lists_files=lists_files).build())
                )
                loads = [(each["path"], each["build_id"]) for each in of_type(events, "load")]
                paths = "/synthetic/program", "/synthetic/library.so", "[vdso]"
                self.assertEqual(loads, [(path, make_core.BUILD_ID.hex()) for path in paths])

    def test_the_crash_is_shown_and_stored(self):
        core = self.write("core", Core().build())
        self.assertEqual(self.text("dump", core).count("crashed"), 1)
        self.assert_holds(self.json("info", core), {"format": "core", "ended": "signal SIGSEGV"})
        self.run_program("convert", core, "-o", "stored.tmill")
        self.assertEqual(self.dump("stored.tmill"), self.dump(core))
        listing = tool(sys.executable, ROOT / "tools/read_tmill.py", self.folder / "stored.tmill")
        self.assertEqual(crashed(map(json.loads, listing.splitlines()))["tid"], PID)

    def test_packed_and_piped(self):
        zeros = Segment(1 << 30, make_core.READABLE, bytes(1 << 20), 1 << 20)
        core = self.write("core", Core(more_segments=[zeros]).build())
        expected = self.dump(core)
        self.assertEqual(addresses(crashed(expected)), self.STACK)
        self.assertEqual(self.dump("-", stdin=core.read_bytes()), expected)
        for packer, extension in ("zstd", "zst"), ("xz", "xz"), ("gzip", "gz"):
            tool(packer, "-k", core)
            self.assertEqual(self.dump(f"core.{extension}"), expected)
        self.refused(
            "dump", "core.zst", env={"TMPDIR": str(self.folder / "absent")}, saying="TMPDIR"
        )

    def test_a_huge_core_is_not_read_whole(self):
        data = bytearray(Core().build())
        last_header = 64 + 56 * (struct.unpack_from("<H", data, 56)[0] - 1)
        (offset,) = struct.unpack_from("<Q", data, last_header + 8)
        struct.pack_into("<Q", data, last_header + 8, 6 << 30)
        with open(self.folder / "core", "wb") as core:
            core.write(data[:offset])
            core.seek(6 << 30)
            core.write(data[offset:])

        def limit_memory():
            if not SANITIZED:
                resource.setrlimit(resource.RLIMIT_DATA, (256 << 20,) * 2)

        self.assertEqual(addresses(crashed(self.dump("core", preexec_fn=limit_memory))), self.STACK)

    def test_more_segments_than_the_header_can_count(self):
        pages = [Segment((1 << 30) + 0x2000 * n, make_core.READABLE) for n in range(70000)]
        data = Core(more_segments=pages).build()
        self.assertEqual(addresses(self.samples(data)[0]), self.STACK)
        self.assertEqual(addresses(self.samples(data[:-64], status=1)[0]), self.STACK)

    def test_threads_of_many_batches(self):
        samples = self.samples(Core(thread_count=3000).build())
        self.assertEqual([each["tid"] for each in samples], list(range(PID, PID + 3000)))

    def test_a_core_that_is_cut_gives_what_it_holds(self):
        data = Core().build()
        for size in [*range(18, len(data), 37), len(data) - 1]:
            self.assertEqual(self.faults(self.write("core", data[:size])), [("truncated", size)])
        first, second = self.samples(data[: data.rindex(b"\x7fELF")], status=1)
        self.assertEqual((addresses(first), first["partial"]), (self.STACK[:1], True))
        self.assertEqual(second["tid"], PID + 1)

    def test_a_damaged_note_is_found_and_those_before_it_are_kept(self):
        data = Core().build()
        place = data.index(Core().thread(PID + 1))
        damaged = data[: place + 4] + b"\xff\xff" + data[place + 6 :]
        self.assertEqual([each["tid"] for each in self.samples(damaged, status=1)], [PID])
        self.assertEqual(self.faults("core"), [("corrupt", place)])

    def test_a_damaged_list_of_files_gives_way_to_the_link_map(self):
        data = Core().build()
        place = data.index(b"ELIFCORE") + 12
        damaged = data[:place] + b"\xff" * 8 + data[place + 8 :]
        self.assertEqual(addresses(self.samples(damaged, status=1)[0]), self.STACK)
        self.assertEqual(self.faults("core"), [("corrupt", place)])

    def test_a_link_map_that_loops_ends(self):
        core = self.write("core", Core(lists_files=False, has_cyclic_link_map=True).build())
        self.assertEqual(len(of_type(self.dump(core), "load")), 3)
        self.assertIn("loader's list is missing or damaged", self.said)

    def test_other_architectures_give_what_can_be_known(self):
        first, _ = self.samples(Core(POWERPC).build())
        self.assert_holds(first, {"tid": PID, "process": "synthetic", "partial": True})
        self.assertEqual(addresses(first), self.STACK[:1])
        self.assertIn("ELF machine 20", self.said)
        events = self.dump(self.write("core", Core(MIPS, signal=7).build()))
        self.assertEqual(of_type(events, "signal")[0]["name"], "SIG7")
        self.assertFalse(crashed(events).get("frames"))

    def test_what_is_no_core_of_linux_is_refused(self):
        self.refused("dump", self.write("core", Core(thread_count=0).build()), saying="no thread")
        self.refused("dump", "--from", "core", PROGRAM, saying="not an ELF core file")
