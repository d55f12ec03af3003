"""Lines, inlined calls and firmware, from real compilers."""

import re

from tests.support import Case, address_of, extended, of_type, tool

ARM = "arm-linux-gnueabihf-gcc"
FIRMWARE = """\
volatile int port;
void discarded(void) {
    port = 1;
    port = 2;
    port = 3;
}
__attribute__((section(".ramfunc"), long_call)) void erase_page(void) {
    port = 4;
}
void reset(void) {
    port = 5;
    erase_page();
}
#ifdef VECTORS
__attribute__((section(".vectors"), used)) void (*const vectors[48])(void) = {reset};
#endif
"""
LAYOUT = """
MEMORY { FLASH : ORIGIN = %#x, LENGTH = 64K  RAM : ORIGIN = %#x, LENGTH = 16K }
ENTRY(reset)
SECTIONS {
  .vectors : { KEEP(*(.vectors)) } > FLASH
  .text : { *(.text*) } > FLASH
  .ramfunc : { *(.ramfunc) } > RAM AT > FLASH
  .bss : { *(.bss*) } > RAM
}
"""


class DwarfCase(Case):
    def compile(self, sources, *flags, compiler="cc", name="program"):
        for path, text in sources.items():
            self.write(path, text)
        tool(compiler, "-g", *sources, *flags, "-o", name, cwd=self.folder)
        return self.folder / name

    def resolve(self, symbols, *addresses, lines=False):
        words = ["--lines"] * lines + [hex(address) for address in addresses]
        return [row.split("\t") for row in self.text("resolve", "-s", symbols, *words).splitlines()]


class Lines(DwarfCase):
    def chain(self, depth, *flags, **options):
        """The rows for the innermost code of a chain of inlined calls."""
        head = "static inline __attribute__((always_inline)) void"
        source = f"#include <stdio.h>\nFILE *f; int v; {head} f0(void) {{ v = 77; }}\n" + "".join(
            f"{head} f{i}(void) {{ f{i - 1}(); }}\n" for i in range(1, depth)
        )
        source += f"int main(void) {{ f{depth - 1}(); }}\n"
        program = self.compile({"chain.c": source}, "-O1", *flags, **options)
        store = re.search(r"(\w+):.*\$0x4d,", tool("objdump", "-d", "--disassemble=main", program))
        self.address = int(store[1], 16)
        return self.positions()

    def positions(self):
        rows = self.resolve("program", self.address, lines=True)[1:]
        return [(name, place.split("/")[-1]) for _, name, place in rows]

    def test_a_long_chain_of_inlined_calls_is_whole(self):
        expected = [(f"f{i}", f"chain.c:{i + 2}") for i in range(400)] + [("main", "chain.c:402")]
        self.assertEqual(self.chain(400), expected)

    def test_split_dwarf(self):
        for version in "-gdwarf-4", "-gdwarf-5":
            self.assertEqual(self.chain(3, "-gsplit-dwarf", version), self.chain(3))
        self.chain(3, "-gsplit-dwarf")
        next(self.folder.glob("*.dwo")).unlink()
        self.assertEqual(len(self.positions()), 1)
        self.assertIn(".dwo", self.said)

    def test_compressed_sections(self):
        expected = self.chain(30)
        for kind in "zlib", "zlib-gnu", "zstd":
            self.chain(30)
            tool("objcopy", f"--compress-debug-sections={kind}", "program", cwd=self.folder)
            self.assertEqual((self.positions(), self.said), (expected, ""), kind)

    def test_a_damaged_compressed_section_costs_only_the_lines(self):
        for place in 8, 14, 24:  # the size, a size too large to be true, and the stream
            self.chain(30, "-gz")
            program = self.folder / "program"
            row = re.search(r"\.debug_info +PROGBITS +\w+ (\w+)", tool("readelf", "-SW", program))
            data = bytearray(program.read_bytes())
            data[int(row[1], 16) + place] ^= 1
            program.write_bytes(data)
            [row] = self.resolve("program", self.address, lines=True)
            self.assertIn("main", row[1])
            self.assertIn("cannot be decompressed", self.said)

    def test_a_debug_file_serves_code_that_was_moved_since(self):
        expected = self.chain(3, "-no-pie")
        tool("objcopy", "--only-keep-debug", "program", "lines", cwd=self.folder)
        moving = "--strip-debug", "--add-gnu-debuglink=lines", "--change-addresses=0x100000"
        tool("objcopy", *moving, "program", cwd=self.folder)
        self.address += 0x100000
        self.assertEqual(self.positions(), expected)

    @extended
    def test_what_dwz_moved_is_found_by_its_build_id(self):
        expected = self.chain(3)
        for flags in [], ["-5"]:
            self.chain(3)
            tool("cp", "program", "twin", cwd=self.folder)
            tool(
                "dwz",
                *flags,
                "-m",
                "shared",
                "-M",
                "/nowhere/shared",
                "program",
                "twin",
                cwd=self.folder,
            )
            self.assertEqual(self.positions(), [])
            self.assertIn("shared debug file", self.said)
            (self.folder / "package/.dwz").mkdir(parents=True, exist_ok=True)
            (self.folder / "shared").rename(self.folder / "package/.dwz/shared.debug")
            text = self.text(
                "resolve", "-s", "program", "-s", "package", "--lines", hex(self.address)
            )
            self.assertEqual(re.findall(r"^\t(\w+)\t.*/(.*)", text, re.M), expected)

    def test_static_functions_of_one_name_stay_two(self):
        body = "static void step(void) {} void %s(void) { step(); }\n"
        sources = {"a.c": body % "first" + "int main(void) {}", "b.c": body % "second"}
        program = self.compile(sources, "-no-pie")
        first, second = re.findall(r"^(\w+) t step$", tool("nm", "-n", program), re.M)
        dump = self.write("a.folded", f"0x{first} 3\n0x{second} 1\n")
        tool("strip", "--strip-debug", "--keep-file-symbols", program, "-o", self.folder / "plain")
        self.write("listing", tool("nm", program))
        by_gdb = self.write(
            "bt", "#0  step () at a.c:1\n" * 2 + "#0  step () at ../a.c:1\n#0  step () at b.c:1\n"
        )
        for arguments, labels in [
            ([dump, "-s", program], ["a.c", "b.c"]),
            ([dump, "-s", "plain"], ["a.c", "b.c"]),
            ([dump, "-s", "listing"], ["1", "2"]),
            ([by_gdb], ["a.c", "b.c"]),
        ]:
            self.run_program("convert", *arguments, "-o", "a.tmill")
            rows = self.json("report", "a.tmill")["functions"]
            self.assertEqual(
                [(row["function"], row["self"]) for row in rows], [("step", 3), ("step", 1)]
            )
            text = self.text("report", "a.tmill", "--show", "functions")
            self.assertEqual(re.findall(r"step \[(.*)\]", text), labels)
            self.assertEqual(len(self.json("diff", "a.tmill", "a.tmill")["functions"]), 2)

    def test_the_c_librarys_own_objects_cause_no_warning(self):
        source = {"a.c": "int main(void) {}"}
        self.compile(source, "-static", "-ffunction-sections", "-Wl,-Map=program.map")
        self.resolve("program.map", 0)
        self.assertEqual(self.said, "")


@extended
class Firmware(DwarfCase):
    def link(self, flash, ram, *flags):
        self.write("layout.ld", LAYOUT % (flash, ram))
        flags = ["-mcpu=cortex-m3", "-mfloat-abi=soft", "-fno-pic", "-nostdlib", "-static", *flags]
        flags += [
            "-ffunction-sections",
            "-Wl,-Tlayout.ld,--gc-sections,--build-id=none,-Map=fw.map",
        ]
        return self.compile({"fw.c": FIRMWARE}, *flags, compiler=ARM, name="fw")

    def test_a_function_at_address_0_has_its_own_lines(self):
        firmware = self.link(0, 0x20000000)
        size = int(re.search(r"(\w+) T reset", tool("nm", "-S", firmware))[1], 16)
        rows = self.resolve(firmware, *range(0, size, 2), lines=True)
        self.assertEqual({row[1] for row in rows}, {"reset"})
        lines = [int(row[2].split(":")[-1]) for row in rows[1::2]]
        self.assertEqual((lines, set(lines)), (sorted(lines), {10, 11, 12, 13}))

    def test_an_image_in_another_slot_leaves_ram_where_it_is(self):
        flash, slot = 0x8000000, 0x8040000
        for ram in 0x20000000, 0x7FFC000:
            firmware = self.link(flash, ram, "-DVECTORS")
            reset, erase = (address_of(firmware, name) & ~1 for name in ("reset", "erase_page"))
            self.write("fw.nm", tool("nm", "-S", firmware))
            for symbols in ["fw", "fw.map"] + ["fw.nm"] * (ram > flash):
                with self.subTest(ram=ram, symbols=symbols):
                    addresses = (
                        reset - flash + slot + 2,
                        erase + 2,
                        reset + 2,
                        erase + slot - flash + 2,
                    )
                    rows = self.resolve(f"{symbols}@base={slot:#x}", *addresses)
                    self.assertEqual([row[1] for row in rows], ["reset", "erase_page", "??", "??"])
        both = self.text(
            "resolve", "-s", "fw", "-s", f"fw@base={slot:#x}", *map(hex, addresses[:3])
        )
        self.assertEqual(re.findall(r"\t([a-z_]+)\t0x", both), ["reset", "erase_page", "reset"])


class Stripped(DwarfCase):
    def test_a_file_with_no_functions_still_unwinds_a_core(self):
        source = "volatile int *volatile p; __attribute__((noinline)) void f(void) { *p = 1; }\n"
        source += (
            "__attribute__((noinline)) void g(void) { f(); *p = 2; } int main() { g(); *p = 3; }"
        )
        program = self.compile({"a.c": source}, "-O2", "-s", "-Wl,--build-id")
        tool("gdb", "-nx", "-batch", "-ex", "run", "-ex", "gcore core", program, cwd=self.folder)

        def depth(*options):
            events = self.dump("core", *options, status=(0, 1))
            return len(of_type(events, "sample")[0]["frames"])

        whole = depth()
        program.rename(self.folder / "moved")
        self.assertLess(depth(), whole)
        self.assertEqual(depth("-s", "moved"), whole)
        self.assertIn("serves only to unwind", self.said)
        self.refused("resolve", "-s", "moved", "0x1000", saying="has no functions")
