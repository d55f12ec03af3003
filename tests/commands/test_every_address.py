"""Every address of real programs, against llvm-symbolizer, nm and objdump.

Near address 0, llvm-symbolizer gives real code the lines of code that the linker discarded. So it
is asked about a copy that was linked from the same objects at a high address, and must then agree.
"""

import itertools
import os
import re
from collections import Counter, defaultdict

from tests.support import DATA, ROOT, Case, address_of, extended, tool

LINKERS = "bfd", "gold", "lld"
SOURCES = [DATA / "programs/census.cpp"] + [
    ROOT / f"src/base/{name}.c" for name in ("span", "text", "buffer", "memory", "error")
]
ELSEWHERE = 0x8000000
SECTIONS = "-ffunction-sections", "-fdata-sections"
FIRMWARE_LAYOUT = """
ENTRY(reset)
SECTIONS {
  . = %#x;
  %s
  .text : { *(.text*) }
  .ARM.exidx : { *(.ARM.exidx*) }
  . = 0x20000000;
  .bss : { *(.bss*) }
}
"""
VECTORS_FIRST = ".vectors : { KEEP(*(.vectors)) }"
VECTORS_IN_CODE = ".boot : { KEEP(*(.vectors)) *(.text.reset) }"
CODE_FIRST = ".boot : { *(.text.reset) } .vectors : { KEEP(*(.vectors)) }"


def place(text):
    path, line = text.rsplit(":", 1)
    return (os.path.normpath(path), int(line)) if int(line) else None


def symbols_of(program, types):
    """For each (start, size), its names as nm demangles them."""
    symbols = defaultdict(set)
    for start, size, name in re.findall(
        rf"^(\w+) (\w+) [{types}] ([^@\n]*)", tool("nm", "-SC", program), re.M
    ):
        symbols[int(start, 16), int(size, 16)].add(name)
    return symbols


def code_of(program):
    rows = re.findall(r"\] \S+ +\w+ +(\w+) \w+ (\w+) \w+ +AX", tool("readelf", "-SW", program))
    return [
        at for start, size in rows for at in range(int(start, 16), int(start, 16) + int(size, 16))
    ]


def by_llvm(program, addresses):
    """For each address: its inlined functions and its places, innermost first."""
    text = tool(
        "llvm-symbolizer", "--no-demangle", "-e", program, input="\n".join(map(hex, addresses))
    )
    frames = [
        block.split("\n") for block in tool("c++filt", "-i", input=text).strip().split("\n\n")
    ]
    return [(rows[:-2:2], [place(row.rsplit(":", 1)[0]) for row in rows[1::2]]) for rows in frames]


class Comparison(Case):
    def resolve(self, program, addresses):
        """For each address: its function, its offset, its inlined functions and its places."""
        text = self.text(
            "resolve", "--lines", "-s", program, stdin="\n".join(map(hex, addresses)).encode()
        )
        self.assertEqual(self.said, "")
        answers = []
        for block in re.split(r"\n(?=0x)", text.strip()):
            (_, name, offset, _), *rows = (row.split("\t") for row in block.split("\n"))
            places = [place(row[2]) for row in rows] or [None]
            answers.append((name, offset, [row[1] for row in rows[:-1]], places))
        return answers

    def stubs_of(self, program):
        listing = tool("objdump", "-dC", "-j", ".plt", "-j", ".plt.got", "-j", ".plt.sec", program)
        return {int(at, 16): name for at, name in re.findall(r"^(\w+) <(.*@plt)>:", listing, re.M)}


@extended
class Programs(Comparison):
    def compare(self, program, moved):
        """Counts the addresses that agree, and each kind of difference. Any other kind fails."""
        addresses = code_of(program)
        functions = symbols_of(program, "TtWw")
        cover = {start + at: (start, size) for start, size in functions for at in range(size)}
        starts = re.findall(r"^(\w+) [TtWw] (.*)", tool("nm", "-C", program), re.M)
        labels = {(int(start, 16), name) for start, name in starts} | set(
            self.stubs_of(program).items()
        )
        shift = address_of(moved, "main") - address_of(program, "main")
        by_them = by_llvm(moved, [address + shift for address in addresses])
        seen = Counter()
        for address, (name, offset, *lines), theirs in zip(
            addresses, self.resolve(program, addresses), by_them, strict=True
        ):
            where = f"{address:#x} in {name}"
            if address in cover:
                self.assertIn(name, functions[cover[address]], where)
                self.assertEqual(int(offset, 16), address - cover[address][0], where)
                self.assertEqual(tuple(lines), theirs, where)
                seen["inlined" if lines[0] else "line" if lines[1] != [None] else "no line"] += 1
            elif name == "??":
                # llvm-symbolizer gives padding the line before it.
                seen["padding"] += 1
            else:
                # nm gives no size to a stub or to the C runtime's assembly, so only starts compare.
                self.assertIn((address - int(offset, 16), name), labels, where)
                seen[name if name.endswith("@plt") else "unsized"] += 1
        self.assertLessEqual(set(self.stubs_of(program).values()), set(seen))
        return seen

    def compare_variables(self, program):
        variables = symbols_of(program, "BbDdRrVu")
        ends = [
            (start + at, at, names)
            for (start, size), names in variables.items()
            for at in {0, size - 1}
        ]
        ends = [end for end in ends if end[0] >= 0x1000 and "charged" not in end[2]]  # thread-local
        text = "".join(f"{address:#x}\n" for address, _, _ in ends)
        rows = self.text("resolve", "--annotate", "-s", program, stdin=text.encode()).splitlines()
        self.assertGreater(len(ends), 2)
        for row, (address, at, names) in zip(rows, ends, strict=True):
            offset = f"+{at:#x}" if at else ""
            self.assertIn(row, [f"{address:#x} <{name}{offset}>" for name in names])

    def check(self, c, cplus, version):
        flags = (
            "-O2",
            f"-gdwarf-{version}",
            *SECTIONS,
            "-D_GNU_SOURCE",
            f"-I{ROOT}/src",
            f"-I{ROOT}/include",
        )
        tool(cplus, *flags, "-c", SOURCES[0], cwd=self.folder)
        tool(c, *flags, "-c", *SOURCES[1:], cwd=self.folder)
        objects = [source.with_suffix(".o").name for source in SOURCES]
        for linker in LINKERS:
            with self.subTest(linker=linker):
                base = "--image-base" if linker == "lld" else "-Ttext-segment"
                link = cplus, *objects, f"-fuse-ld={linker}", "-Wl,--gc-sections"
                tool(*link, "-o", linker, cwd=self.folder)
                tool(*link, f"-Wl,{base}={ELSEWHERE:#x}", "-o", "moved", cwd=self.folder)
                seen = self.compare(self.folder / linker, self.folder / "moved")
                self.assertGreater(min(seen["inlined"], seen["line"]), 1000, seen)
                self.compare_variables(self.folder / linker)

    def test_gcc_with_dwarf_4(self):
        self.check("gcc", "g++", 4)

    def test_gcc_with_dwarf_5(self):
        self.check("gcc", "g++", 5)

    def test_clang_with_dwarf_4(self):
        self.check("clang", "clang++", 4)

    def test_clang_with_dwarf_5(self):
        self.check("clang", "clang++", 5)


@extended
class Firmware(Comparison):
    COMPILERS = ["arm-none-eabi-gcc"], ["clang", "--target=arm-none-eabi"]

    def link(self, linker, base, start):
        self.write("layout.ld", FIRMWARE_LAYOUT % (base, start))
        tool(
            linker, "-Tlayout.ld", "--gc-sections", "vectors.o", "-o", f"at-{base}", cwd=self.folder
        )
        return self.folder / f"at-{base}"

    def compare(self, linker, start):
        moved = self.link(linker, ELSEWHERE, start)
        functions = symbols_of(moved, "Tt")
        names = {
            (first & ~1) + at: name
            for (first, size), (name,) in functions.items()
            for at in range(0, size, 2)
            if name != "vectors"
        }
        ours = self.resolve(self.link(linker, 0, start), [at - ELSEWHERE for at in names])
        for address, (name, _, *lines), theirs in zip(
            names, ours, by_llvm(moved, names), strict=True
        ):
            self.assertEqual((name, *lines), (names[address], *theirs), hex(address))
        self.assertIn(["note"], [answer[2] for answer in ours])

    def test_code_at_address_0_has_its_own_lines_and_inlined_calls(self):
        linkers = "arm-none-eabi-ld", "arm-linux-gnueabihf-ld.gold", "ld.lld"
        for compiler, version in itertools.product(self.COMPILERS, (4, 5)):
            flags = "-mcpu=cortex-m3", "-mthumb", "-O1", f"-gdwarf-{version}", *SECTIONS
            tool(*compiler, *flags, "-c", DATA / "programs/vectors.c", cwd=self.folder)
            for linker, start in itertools.product(
                linkers, (VECTORS_FIRST, VECTORS_IN_CODE, CODE_FIRST)
            ):
                with self.subTest(
                    compiler=compiler[0], version=version, linker=linker, start=start
                ):
                    self.compare(linker, start)


@extended
class Stubs(Comparison):
    SOURCE = "int first(void), second(void); int both(void) { return first() + second(); }"

    def called(self, program, disassembler):
        """The names of what `both` calls."""
        listing = tool(disassembler, "-d", "--no-show-raw-insn", program)
        body = listing.split("<both>:")[1].split("\n\n")[0]
        targets = re.findall(r"\t(?:call[lq]?|blx?|jal)\s+(?:0x)?(\w+) <", body)
        answers = self.resolve(program, [int(target, 16) + 4 for target in targets])
        return [answer[0] for answer in answers if "both" not in answer[0]]

    def test_each_kind_of_stub(self):
        self.write("a.c", self.SOURCE)
        kinds = [("x86_64", f"ld.{linker}", "-znow") for linker in LINKERS]
        kinds += [("x86_64", "ld.bfd", "-zibtplt"), ("x86_64", "ld.lld", "-zforce-ibt")]
        kinds += [("i386", f"ld.{linker}", "-melf_i386") for linker in LINKERS]
        kinds += [("aarch64", "ld.lld", flag) for flag in ("-znow", "-zforce-bti", "-zpac-plt")]
        kinds += [("armv7a", f"arm-linux-gnueabihf-ld.{linker}", "-znow") for linker in LINKERS[:2]]
        kinds += [("armv7a", "ld.lld", "-znow")]
        for target, linker, flag in kinds:
            with self.subTest(target=target, linker=linker, flag=flag):
                tool(
                    "clang",
                    f"--target={target}-linux-gnueabihf",
                    "-fPIC",
                    "-c",
                    "a.c",
                    cwd=self.folder,
                )
                tool(linker, flag, "-shared", "a.o", "-o", "a.so", cwd=self.folder)
                self.assertEqual(
                    self.called(self.folder / "a.so", "llvm-objdump"), ["first@plt", "second@plt"]
                )

    def test_a_stub_of_an_indirect_function(self):
        source = """static int real(void) { return 1; } static void *choose(void) { return real; }
            static int picked(void) __attribute__((ifunc("choose")));
            int both(void) { return picked() + 1; }"""
        self.write("a.c", source)
        for linker in LINKERS:
            with self.subTest(linker=linker):
                tool(
                    "cc",
                    "-shared",
                    "-fPIC",
                    f"-fuse-ld={linker}",
                    "a.c",
                    "-o",
                    "a.so",
                    cwd=self.folder,
                )
                self.assertEqual(self.called(self.folder / "a.so", "llvm-objdump"), ["picked@plt"])
