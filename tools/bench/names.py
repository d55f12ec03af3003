"""Symbol files: loading them, and looking addresses up."""

import random
import re
import shutil
import subprocess
from pathlib import Path

from .harness import DATA, Bench


def write_rom_symbols(path: Path) -> None:
    rng, address = random.Random(1), 0x80000001
    with open(path, "w") as out:
        for module in range(2000):
            out.write(f"\nFrom    \\epoc32\\release\\armv5\\urel\\lib{module}.dll\n\n")
            for _ in range(500):
                size, name = (
                    2 * rng.randint(2, 200),
                    f"CClass{rng.getrandbits(16)}::Method{rng.getrandbits(12)}"
                    "(int, TDesC16 const&)",
                )
                out.write(f"{address:08x}    {size:04x}    {name:40} part{module}.o(.text)\n")
                address += size


def symbols(bench: Bench) -> None:
    write_rom_symbols(bench.folder / "rom.symbol")
    bench.race(
        "Load a `.symbol` file of 1 million rows",
        "tracemill resolve -s rom.symbol 0x80000100",
        "`sort`",
        "sort rom.symbol",
        0.5,
        5,
    )

    program = shutil.which("tracemill", path=bench.env["PATH"])
    listing = subprocess.run(["nm", "-S", str(program)], capture_output=True, text=True).stdout
    functions = re.findall(r"^(\w+) (\w+) [Tt] ", listing, re.M)
    rng = random.Random(1)
    lines = (
        f"{int(start, 16) + rng.randrange(int(size, 16)):#x}\n"
        for start, size in rng.choices(functions, k=1_000_000)
    )
    (bench.folder / "addresses").write_text("".join(lines))
    bench.race(
        "1 million ELF function lookups",
        f"tracemill resolve -s {program} < addresses",
        "`llvm-symbolizer`",
        f"llvm-symbolizer --no-inlines --obj={program} < addresses",
        1,
        3,
    )

    for name in "few", "many":
        shutil.copytree(DATA / "pi/symbols", bench.folder / name, dirs_exist_ok=True)
    text = (DATA / "pi/symbols/epoc32/release/gcce/urel/Racer.exe.map").read_bytes()
    for index in range(5000):
        (bench.folder / f"many/epoc32/release/armv5/urel/other{index}.dll.map").write_bytes(text)
    convert = f"tracemill convert {DATA}/pi/itt-2.01.dat -o /dev/null --to tmill -s"
    bench.race(
        "Name a capture from a folder of 5,000 maps",
        f"{convert} many",
        "only those that match",
        f"{convert} few",
        None,
    )
