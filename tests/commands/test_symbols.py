import os
import re
import select
import shutil
import subprocess
from unittest import mock

from tests.support import DATA, PROGRAM, SDK, Case, extended, leaves, tool

CAPTURE = DATA / "pi/itt-2.01.dat"
CODEC = "epoc32/release/armv5/urel/Codec.dll.map"


@extended
class Linkers(Case):
    def link(self, linker, *flags, compiler="c++"):
        flags = ["-O2", "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,-Map=program.map", *flags]
        return self.build("shapes.cpp", *flags, compiler=compiler)

    def functions(self, program):
        """Each function of the program's own, by nm: its address, its size and its name."""
        rows = re.findall(
            r"^(\w+) (\w+) [TtW] (main|hidden.*|.*shapes::.*)$", tool("nm", "-SC", program), re.M
        )
        self.assertEqual(len(rows), 6)
        return [(int(address, 16), int(size, 16), name) for address, size, name in rows]

    def resolve(self, symbols, addresses, *options):
        text = self.text(
            "resolve",
            "--symbols",
            symbols,
            *options,
            stdin="".join(f"{a:#x}\n" for a in addresses).encode(),
        )
        return [line.split("\t") for line in text.splitlines()]

    def test_every_function_resolves_alike_from_every_source(self):
        for linker, compiler in (
            ("bfd", "c++"),
            ("lld", "c++"),
            ("gold", "c++"),
            ("bfd", "arm-linux-gnueabihf-g++"),
        ):
            program = self.link(linker, compiler=compiler)
            self.write("sized.nm", tool("nm", "-S", program))
            self.write("plain.nm", tool("nm", "-C", program))
            low_bit = compiler.startswith("arm")
            probes = [
                (start & ~low_bit, offset, name)
                for start, size, name in self.functions(program)
                for offset in (0, size - 1)
            ]
            expected = [[hex(start + offset), name, hex(offset)] for start, offset, name in probes]
            for symbols in ["program", "program.map"] + (
                [] if low_bit else ["sized.nm", "plain.nm"]
            ):
                with self.subTest(linker=linker, compiler=compiler, symbols=symbols):
                    rows = self.resolve(symbols, [start + offset for start, offset, _ in probes])
                    self.assertEqual([row[:3] for row in rows], expected)

    def test_lines_and_inlined_frames_agree_with_addr2line(self):
        for linker in "bfd", "lld":
            program = self.link(linker)
            addresses = [
                at
                for start, size, _ in self.functions(program)
                for at in range(start, start + size)
            ]
            theirs = tool("addr2line", "-ifC", "-e", program, *map(hex, addresses))
            expected = re.sub(r" \(discriminator \d+\)", "", theirs).splitlines()
            rows = self.resolve(program, addresses, "--lines")
            self.assertEqual([part for row in rows if not row[0] for part in row[1:]], expected)
            self.assertIn("square(int)", expected)

    def test_a_separate_debug_file_is_found(self):
        program = self.link("bfd")
        start, _, name = self.functions(program)[0]
        tool("objcopy", "--only-keep-debug", "program", "program.debug", cwd=self.folder)
        tool(
            "objcopy",
            "--strip-all",
            "--add-gnu-debuglink=program.debug",
            "program",
            cwd=self.folder,
        )
        rows = self.resolve(program, [start], "--lines")
        self.assertEqual(rows[0][1], name)
        self.assertIn("shapes.cpp", rows[1][2])

    def test_a_dump_gets_inlined_frames_once_and_returns_belong_to_their_calls(self):
        program = self.link("bfd")
        start, size, name = next(
            row for row in self.functions(program) if "(shapes::Point)" in row[2]
        )
        inner = next(
            at
            for at in range(start, start + size)
            if len(self.resolve(program, [at], "--lines")) == 4
        )
        dump = self.write("bt", f"#0  {inner:#x} in ?? ()\n#1  {start + size:#x} in ?? ()\n")
        self.run_program("convert", dump, "--symbols", program, "-o", "named.tmill")
        events = self.dump("named.tmill")
        self.assertEqual(
            [frame["function"] for frame in events[0]["frames"]],
            ["square(int)", "norm(int, int)", name, name],
        )
        self.assertEqual(self.dump("named.tmill", "--symbols", program), events)

    def test_a_library_is_placed_by_where_gdb_saw_its_text(self):
        library = self.link("bfd", "-shared", "-fPIC")
        start, _, name = self.functions(library)[1]
        size, text = (
            int(word, 16)
            for word in re.search(r"\.text +(\w+) +(\w+)", tool("objdump", "-h", library)).groups()
        )
        base = 0x7F1234560000
        self.write("program.nm", tool("nm", library))
        log = self.write(
            "log",
            f'=library-loaded,id="/lib/program",'
            f'ranges=[{{from="{base + text:#x}",to="{base + text + size:#x}"}}]\n'
            f'^done,stack=[frame={{addr="{base + start:#x}"}}]\n',
        )
        for symbols in "program", "program.map", "program.nm", ".":
            self.assertEqual(
                self.dump(log, "--symbols", symbols)[1]["frames"][-1]["function"], name
            )
            self.assertNotIn("warning", self.said)

    def test_a_map_in_any_language_reads_as_the_english_one(self):
        for linker in "bfd", "gold":
            functions = self.functions(self.link(linker))
            addresses = [address for address, _, _ in functions]
            english = (self.folder / "program.map").read_text()
            names = [row[1] for row in self.resolve("program.map", addresses)]
            self.assertNotIn("??", names)
            for language in "fr", "ja", "uk":
                with mock.patch.dict(os.environ, LC_ALL="C.UTF-8", LANGUAGE=language):
                    self.link(linker)
                self.assertTrue(
                    linker == "gold" or english != (self.folder / "program.map").read_text()
                )
                self.assertEqual([row[1] for row in self.resolve("program.map", addresses)], names)

    def test_code_after_the_vectors_is_named_and_a_marker_gives_way(self):
        rows = [
            "LOAD start.o",
            ".text 0x100 0x60",
            " .vectors 0x100 0x20 start.o",
            "       0x100   table",
            " .after_vectors 0x120 0x20 start.o",
            "       0x120   __boot_start__",
            "       0x120   on_reset",
            " .ramfunc 0x140 0x20 start.o",
            "       0x140   _sramfunc",
            "       0x140   _setup",
        ]
        path = self.write("a.map", "\n".join(rows) + "\n")
        names = [row[1] for row in self.resolve(path, [0x104, 0x124, 0x144])]
        self.assertEqual(names, ["??", "on_reset", "_setup"])

    def test_a_map_that_hides_statics_is_warned_of(self):
        self.build("workload.c", "-Wl,-Map=program.map")
        self.resolve("program.map", [0])
        self.assertIn("-ffunction-sections", self.said)


class Doubts(Case):
    """These listings and traces are synthetic."""

    def listing(self, name, *functions):
        rows = (f"{0x1000 + 16 * i:08x} 00000010 T {each}\n" for i, each in enumerate(functions))
        return self.write(name, "".join(rows))

    def test_two_programs_whose_functions_start_alike_name_nothing(self):
        boot, app = self.listing("boot.nm", "reset", "load"), self.listing("app.nm", "main", "run")
        self.assertIn("??\t??", self.text("resolve", "-s", boot, "-s", app, "0x1004"))
        self.assertIn("different functions at the same addresses", self.said)

    def test_two_files_of_one_program_may_differ_in_an_alias(self):
        first = self.listing("a.nm", "memcpy", "_Z3runv", "main")
        second = self.listing("b.nm", "__memcpy", "run(void)", "main")
        rows = self.text("resolve", "-s", first, "-s", second, "0x1004", "0x1014").splitlines()
        self.assertEqual([row.split("\t")[1] for row in rows], ["memcpy", "run()"])

    def test_a_caller_is_named_by_what_was_loaded_at_its_own_time(self):
        frames = "frame address=0x{:x} frame address=0x71008"
        times = ["", "time=15", "time=25", "time=35"]
        script = "".join(f"sample pid=1 {t} {frames.format(i)}\n" for i, t in enumerate(times))
        script += """load pid=1 time=10 text=old address=0x71000 size=16
            load pid=1 time=20 text=new address=0x71000 size=16
            unload pid=1 time=30 text=new address=0x71000 size=16"""
        symbols = ["-s", self.listing("old.nm", "first"), "-s", self.listing("new.nm", "second")]
        events = self.dump(self.write_trace("a.tmill", script), *symbols)
        self.assertEqual(
            [event["frames"][1].get("function") for event in events[:4]],
            [None, "first", "second", None],
        )


class Folders(Case):
    def setUp(self):
        super().setUp()
        self.sdk = shutil.copytree(SDK, self.folder / "sdk")
        self.named = self.dump(CAPTURE, "--symbols", SDK)

    def test_a_stored_trace_can_be_named_later_and_again(self):
        self.run_program("convert", CAPTURE, "-o", "raw.tmill")
        self.run_program("convert", "raw.tmill", "--symbols", SDK, "-o", "named.tmill")
        self.assertEqual(self.dump("named.tmill"), self.named)
        better = self.write("codec.dll.map", (SDK / CODEC).read_text().replace("Idct", "Dct4"))
        renamed = [name.replace("Idct", "Dct4") for name in leaves(self.named)]
        self.assertEqual(leaves(self.dump("named.tmill", "--symbols", better)), renamed)

    def test_modules_without_symbols_are_listed_most_samples_first(self):
        self.dump(CAPTURE, "--symbols", SDK / "rom.symbol")
        self.assertIn("52.3% of samples have names", self.said)
        self.assertEqual(
            re.findall(r"looked for (\S+)", self.said),
            ["racer.exe.map", "codec.dll.map", "crypto.dll.map"],
        )

    def test_an_executable_named_directly_is_matched_by_code(self):
        folder, trace = SDK / "epoc32/release/gcce/urel", DATA / "itt/v1.10.itt"
        named = leaves(self.dump(trace, "-s", folder / "Racer.exe"))
        self.assertEqual(sum(name is not None for name in named), 313)
        both = "-s", folder / "Racer.exe.map", "-s", folder / "Racer.exe"
        self.assertEqual(leaves(self.dump(trace, *both)), named)
        alone = self.write("alone/Racer.exe", (folder / "Racer.exe").read_bytes())
        self.refused("dump", trace, "-s", alone, saying="put its map, Racer.exe.map, beside it")

    def test_urel_wins_over_udeb_with_a_warning(self):
        self.write(
            "sdk/" + CODEC.replace("urel", "udeb"),
            (SDK / CODEC).read_text().replace("CDecoder", "CWrong"),
        )
        self.assertEqual(self.dump(CAPTURE, "--symbols", "sdk"), self.named)
        self.assertRegex(self.said, "two files claim codec.dll: using .*urel.*, not .*udeb")

    def test_a_map_with_more_code_than_its_module_is_used_only_if_it_is_named(self):
        self.write("sdk/" + CODEC, (SDK / CODEC).read_text().replace("Code    32", "Code  3200"))
        self.assertNotIn("CDecoder", str(self.dump(CAPTURE, "--symbols", "sdk")))
        self.assertRegex(self.said, r"not used, since it has more code than the .* of codec.dll")
        self.assertIn("CDecoder", str(self.dump(CAPTURE, "--symbols", "sdk/" + CODEC)))
        self.assertIn("does not fit the size of codec.dll", self.said)

    def test_junk_pipes_and_link_loops_are_passed_over(self):
        self.write("sdk/a/racer.exe.map", "not a map\n")
        self.write("sdk/a/junk.symbol", os.urandom(999))
        self.write("sdk/a/other.map", "70011000 00001000 T wrong\n")
        os.mkfifo(self.sdk / "codec.dll.map")
        os.symlink("..", self.sdk / "a/loop")
        os.symlink("self", self.sdk / "self")
        self.assertEqual(self.dump(CAPTURE, "--symbols", "sdk"), self.named)
        self.assertNotIn("warning", self.said)

    def test_a_file_named_directly_must_have_functions(self):
        self.refused(
            "dump", CAPTURE, "--symbols", self.write("a", "prose\n"), saying="not a symbol file"
        )
        self.refused(
            "dump",
            CAPTURE,
            "--symbols",
            self.write("a", "00001000 D data\n"),
            saying="has no functions",
        )
        self.refused(
            "dump", CAPTURE, "--symbols", f"{SDK / CODEC}@here", saying="expected an address"
        )

    def test_resolve_answers_each_line_as_it_comes(self):
        command = [PROGRAM, "resolve", "--symbols", SDK]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        ) as run:
            run.stdin.write(b"80092019\n")
            self.assertTrue(select.select([run.stdout], [], [], 30)[0])
            self.assertEqual(run.stdout.readline(), b"0x80092019\tNKern::Idle()\t0x1\tekern.exe\n")

    def test_two_files_at_one_address_name_nothing(self):
        first, second = self.write("a.nm", "00001000 00000020 T a\n"), self.write(
            "b.nm", "00001008 00000020 T b\n"
        )
        rows = self.text("resolve", "-s", first, "-s", second, "0x1000", "0x1010")
        self.assertEqual(rows, "0x1000\ta\t0x0\ta\n0x1010\t??\t??\t??\n")
        self.assertIn("different functions at the same addresses", self.said)


@extended
class Stubs(Case):
    def assert_named_as_by_objdump(self, program, objdump):
        stubs = re.findall(r"^(\w+) <(\w+@plt)>:", tool(objdump, "-d", program), re.M)
        self.assertGreater(len(stubs), 1)
        rows = self.text("resolve", "-s", program, *(f"0x{address}" for address, _ in stubs))
        self.assertEqual(re.findall(r"\w+@plt", rows), [name for _, name in stubs])

    def test_x86_64(self):
        for flags in [], ["-fuse-ld=lld"], ["-fcf-protection", "-Wl,-z,ibtplt,-z,now"]:
            self.assert_named_as_by_objdump(self.build("crowd.c", *flags), "objdump")

    def test_aarch64(self):
        source = self.write("a.c", "void f(void), g(void);\nvoid h(void) { f(); g(); }\n")
        options = "--target=aarch64-linux-gnu -nostdlib -shared -fPIC -fuse-ld=lld"
        tool("clang", *options.split(), source, "-o", self.folder / "a.so")
        sections = tool("readelf", "-SW", self.folder / "a.so")
        start = int(re.search(r"\] \.plt +PROGBITS +(\w+)", sections)[1], 16)
        rows = self.text("resolve", "-s", "a.so", hex(start + 32), hex(start + 52))
        self.assertEqual(re.findall(r"\w+@plt", rows), ["f@plt", "g@plt"])
