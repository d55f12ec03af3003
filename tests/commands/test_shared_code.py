"""Several names at one address: folded functions, and aliases."""

import re

from tests.support import DATA, Case, address_of, extended, tool

FOLDING = "-O1", "-ffunction-sections", "-no-pie", "-Wl,--icf=all,-Map=program.map"
FIRST_LINES = {"never": 6, "busy": 11, "own_never": 16, "own_busy": 21}
BUILDS = [
    (compiler, f"-fuse-ld={linker}", f"-gdwarf-{version}")
    for compiler in ("gcc", "clang")
    for linker in ("gold", "lld")
    for version in (4, 5)
]


@extended
class SharedCode(Case):
    def name_at(self, symbols, address, *options):
        return self.text("resolve", "-s", symbols, *options, hex(address)).split("\t")[1]

    def calls(self, program):
        """The return address and the target of each direct call in main; then the indirect one."""
        listing = tool("objdump", "-d", "--no-show-raw-insn", "--disassemble=main", program)
        found = re.findall(r"\tcall +(\w+|\*).*\n +(\w+):", listing)
        return [(int(back, 16), None if to == "*" else int(to, 16)) for to, back in found]

    def callers_trace(self, program):
        calls = self.calls(program)
        rows = [f"{back:#x};{(to or address_of(program, 'busy')) + 2:#x} 1\n" for back, to in calls]
        return self.write("calls.folded", "".join(rows))

    def test_folded_functions_are_all_named_unless_the_caller_settles_it(self):
        for compiler, *flags in BUILDS:
            with self.subTest(compiler=compiler, flags=flags):
                program = self.build("twins.c", *FOLDING, *flags, compiler=compiler)
                targets = {to for _, to in self.calls(program) if to}
                self.assertEqual(
                    {self.name_at(program, to) for to in targets},
                    {"busy or never", "own_busy or own_never"},
                )
                self.assertNotIn(
                    "twins.c", self.text("resolve", "--lines", "-s", program, *map(hex, targets))
                )
                samples = [
                    e
                    for e in self.dump(self.callers_trace(program), "-s", program)
                    if e["type"] == "sample"
                ]
                leaves = {
                    sample["frames"][0]["function"]: sample["frames"][0] for sample in samples
                }
                self.assertEqual(
                    set(leaves), {"busy", "never", "own_busy", "own_never", "busy or never"}
                )
                lines = {name: leaf["line"] for name, leaf in leaves.items() if "line" in leaf}
                # lld keeps the debug information of only one of each pair.
                self.assertEqual(len(lines), 2 if "-fuse-ld=lld" in flags else 4)
                for name, line in lines.items():
                    self.assertIn(line - FIRST_LINES[name], range(4), name)

    def test_maps_and_listings_say_so_too(self):
        program = self.build("twins.c", *FOLDING, "-fuse-ld=lld")
        listings = self.write("sized", tool("nm", "-S", program)), self.write(
            "plain", tool("nm", program)
        )
        for symbols in "program.map", *listings:
            self.assertEqual(self.name_at(symbols, address_of(program, "busy")), "busy or never")

    def test_what_the_compiler_folded(self):
        program = self.build("twins.c", "-O2", "-no-pie", compiler="gcc")
        self.assertEqual(
            self.name_at(program, address_of(program, "own_busy")), "own_busy or own_never"
        )
        self.assertIn("own_busy", self.self_weights(self.callers_trace(program), "-s", program))

    def test_each_name_selects_the_shared_code(self):
        trace = self.write("a.folded", "main;busy(int) or ns::never(int) 3\nmain;other 1\n")
        self.assertIn("busy or ns::never", self.text("report", trace))
        for name in (
            "busy",
            "busy(int)",
            "ns::never",
            "busy or ns::never",
            "busy(int) or ns::never(int)",
        ):
            self.assertEqual(
                self.self_weights(trace, "--function", name), {"busy(int) or ns::never(int)": 3}
            )

    def test_the_aliases_of_the_c_library_are_one_function(self):
        self.write("a.c", '#include <stdio.h>\nint main(void) { return !fopen("a", "r"); }')
        for linker in "bfd", "lld":
            tool("cc", "-static", f"-fuse-ld={linker}", "a.c", "-o", "a", cwd=self.folder)
            for name in "fopen", "malloc", "free", "read":
                found = self.name_at("a", address_of(self.folder / "a", name))
                self.assertRegex(found, rf"^\w*{name}\w*$")

    def test_the_default_handler_wins_over_its_weak_aliases(self):
        for sections in [], ["-ffunction-sections"]:
            tool(
                "arm-none-eabi-gcc",
                "-mcpu=cortex-m3",
                *sections,
                "-c",
                DATA / "programs/vectors.c",
                cwd=self.folder,
            )
            for linker in "arm-none-eabi-ld", "ld.lld":
                tool(linker, "-ereset", "-Map=fw.map", "vectors.o", "-o", "fw", cwd=self.folder)
                self.write("fw.nm", tool("nm", self.folder / "fw"))
                address = address_of(self.folder / "fw", "HardFault_Handler") + 2
                for symbols in "fw", "fw.map", "fw.nm":
                    self.assertEqual(self.name_at(symbols, address), "Default_Handler")

    def test_the_caller_settles_it_in_a_core(self):
        for linker in "gold", "lld":
            program = self.build("twins.c", *FOLDING, f"-fuse-ld={linker}", compiler="gcc")
            script = "break *busy", "run", "gcore direct", "continue", "gcore indirect"
            tool(
                "gdb",
                "-nx",
                "-batch",
                *(f"-ex={line}" for line in script),
                program,
                cwd=self.folder,
            )
            self.assertEqual(self.self_weights("direct"), {"busy": 1})
            self.assertEqual(self.self_weights("indirect"), {"busy or never": 1})
