"""Costs must grow about as the input does, in each of its dimensions. All inputs are synthetic."""

import os
import shutil
import struct
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Callable, Iterable, NamedTuple

from .harness import DATA, Bench

# A quadratic cost grows 100-fold. A linear one passes 10 by a logarithm, and by leaving the caches.
MOST_GROWTH = 25

# Starting the program costs a part of this, so a shorter time says nothing of the input.
SHORTEST_SECONDS = 0.005

BASE = 0x10000000


def exports(formats: str) -> list[str]:
    return [f"convert in --to {name} -o -" for name in formats.split()]


# The other formats spell each stack out, so their size is the sum of the depths.
SHARING_STACKS = exports("html callgrind chrome") + ["report in", "report in --json", "diff in in"]
EVERY_OUTPUT = SHARING_STACKS + exports("tmill folded pprof speedscope perfetto csv jsonl sqlite")


def write(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(lines))


def stamp(tick: int) -> str:
    return f"{1 + tick / 1000:.6f}"


def record(tick: int, text: str) -> str:
    return f"app 1/1 {stamp(tick)}: PERF_RECORD_{text}\n"


def load(tick: int, library: int, address: int, pid: int = 1) -> str:
    place = f"[{address:#x}(0x1000) @ 0 fe:00 1 0]"
    return record(tick, f"MMAP2 {pid}/{pid}: {place}: r-xp /lib/lib{library}.so")


def sample(tick: int, frame: str, pid: int = 1, tid: int = 1, name: str = "app") -> str:
    return f"{name} {pid}/{tid} {stamp(tick)}: 1000 cycles:\n\t{frame}\n\t500000 main (/app)\n\n"


def call(tick: int, kind: str, name: str, depth: int, tid: int = 1) -> str:
    return f"{stamp(tick)}000  {tid}: [{kind:5}] {name}(400000) depth: {depth}\n"


def string(data: bytes) -> bytes:
    return bytes([len(data)]) + data


def chunk(stream: int, data: bytes) -> bytes:
    return struct.pack("<I", len(data) | stream << 24) + data


def field(number: int, value: "int | bytes") -> bytes:
    """Of protobuf."""
    payload = value if isinstance(value, bytes) else b""
    rest = len(payload) if isinstance(value, bytes) else value
    head = [number << 3 | 2 * isinstance(value, bytes)]
    while rest > 127:
        head.append(rest & 127 | 128)
        rest >>= 7
    return bytes([*head, rest]) + payload


def write_map(path: Path, address: int) -> None:
    write(path, (f"{address + 16 * i:08x} 00000010 T f{address:x}_{i}\n" for i in range(4)))


def libraries_in_turn(folder: Path, count: int) -> None:
    """With a fork and an exec after each, which meet all the dead ones."""
    write(
        folder / "in",
        (
            load(i, i, BASE)
            + sample(i, f"{BASE + 8:x} [unknown] (/lib/lib{i}.so)")
            + record(i, "FORK(2:2):(1:1)")
            + record(i, "COMM exec: child:2/2")
            for i in range(count)
        ),
    )
    write_map(folder / "lib0.so.nm", 0)


def libraries_falling(folder: Path, count: int) -> None:
    write(folder / "in", (load(i, i, BASE + 0x1000 * (count - i)) for i in range(count)))
    write_map(folder / "lib0.so.nm", 0)


def libraries_unloaded(folder: Path, count: int) -> None:
    """GDB names a library that goes only by its path."""
    paths = [f'id="/lib{i}.so",target-name="/lib{i}.so"' for i in range(count)]
    starts = range(BASE, BASE + 0x1000 * count, 0x1000)
    loads = [
        f'=library-loaded,{path},ranges=[{{from="{start:#x}",to="{start + 16:#x}"}}]\n'
        for path, start in zip(paths, starts)
    ]
    unloads = [f"=library-unloaded,{path}\n" for path in paths]
    write(folder / "in", ['^done,stack=[frame={func="main"}]\n', *loads, *unloads])


def segments(folder: Path, count: int, version: bytes) -> None:
    """Each lies over all the others, and GPP has a sample there at each tick."""
    records = (
        string(b"%d.dll" % i + struct.pack("<III", 2, 1000 + i, i)[: 12 if version > b"2" else 8])
        for i in range(count)
    )
    up_and_down = b"\x82" + b"\x82\xfe" * (count // 2)
    (folder / "in").write_bytes(
        chunk(1, string(b"Bappea_GPP_V1.10#Prof#1.10#Samp#1.10") + up_and_down)
        + chunk(3, string(b"Bappea_ITT_V" + version) + b"".join(records))
    )
    write_map(folder / "lib0.so.nm", 0)


def nested_calls(folder: Path, count: int, functions: int = 0) -> None:
    names = [f"f{i % (functions or count)}" for i in range(count)]
    entries = [call(i, "entry", name, i) for i, name in enumerate(names)]
    exits = [call(2 * count - i, "exit", name, i) for i, name in enumerate(names)]
    write(folder / "in", ["reading 1.dat\n", *entries, *reversed(exits)])


def unnamed_callers(folder: Path, count: int) -> None:
    frames = (f"#{i}  0x{BASE + 16 * i:016x} in ?? ()\n" for i in range(count))
    write(folder / "in", ["Thread 1 (LWP 1):\n", *frames])


def deepening_samples(folder: Path, count: int) -> None:
    """Only a .tmill file holds these in linear room, so they are converted to one beforehand."""
    parts = [field(1, field(1, 1)), field(4, field(1, 1) + field(3, BASE + 8))]
    parts += [field(2, field(1, b"\x01" * (i + 1)) + field(2, 1)) for i in range(count)]
    (folder / "source").write_bytes(b"".join(parts + [field(6, b""), field(6, b"samples")]))
    write_map(folder / "app.nm", BASE)


def threads(folder: Path, count: int) -> None:
    write(folder / "in", (sample(i, "600000 work (/app)", tid=i + 1) for i in range(count)))


def renamings(folder: Path, count: int) -> None:
    write(folder / "in", (sample(i, "600000 work (/app)", name=f"job{i}x") for i in range(count)))


def processes(folder: Path, count: int) -> None:
    frame = f"{BASE + 8:x} [unknown] (/lib/lib0.so)"
    write(
        folder / "in",
        (load(i, 0, BASE, i + 1) + sample(i, frame, i + 1, i + 1) for i in range(count)),
    )
    write_map(folder / "lib0.so.nm", 0)


def inputs(folder: Path, count: int) -> None:
    for i in range(count):
        lines = (call(i, "entry", "main", 0, 8 * i + tid) for tid in range(1, 9))
        write(folder / f"in/{i}", ["reading 1.dat\n", *lines])


def functions(folder: Path, count: int) -> None:
    write(folder / "in", (f"main;f{i % 50};g{i} {1 + i % 7}\n" for i in range(count)))


def namesakes(folder: Path, count: int) -> None:
    frames = (f"#0  0x{BASE + i:016x} in init () at dir{i}/unit.c:1\n" for i in range(count))
    write(folder / "in", (f"Thread 1 (LWP 1):\n{frame}\n" for frame in frames))


def labelled_profile(folder: Path, count: int) -> None:
    """As pprof has it, where a value says how many samples a record stands for."""
    parts = [field(1, field(1, 1) + field(2, 2))]
    for i in range(1, count + 1):
        parts += [
            field(2, field(1, i) + field(2, 3) + field(3, field(1, 2) + field(2, 2 + i))),
            field(4, field(1, i) + field(4, field(1, i))),
            field(5, field(1, i) + field(2, 2 + i)),
        ]
    texts = [b"", b"samples", b"count", *(b"f%d" % i for i in range(count))]
    (folder / "in").write_bytes(b"".join(parts + [field(6, text) for text in texts]))


def inlined_lines(folder: Path, count: int) -> None:
    """Many samples share one location, in which many calls are inlined."""
    lines = field(4, field(1, 1)) * count
    parts = [
        field(1, field(1, 1)),
        field(4, field(1, 1) + lines),
        field(5, field(1, 1) + field(2, 1)),
    ]
    parts += [field(2, field(1, 1) + field(2, 1))] * (count // 10)
    (folder / "in").write_bytes(b"".join(parts + [field(6, b""), field(6, b"samples")]))


def runs(folder: Path, count: int) -> None:
    for i in range(count):
        write(
            folder / f"in/{i}", (sample(tick, f"600000 f{tick % 7} (/app)") for tick in range(20))
        )


def overloads(folder: Path, count: int) -> None:
    write(folder / "in", (f"main;Box<T{i % 50}, U{i}>::get(int) 1\n" for i in range(count)))


def counters(folder: Path, count: int) -> None:
    items = [b"Bappea_V2.02_MEM", struct.pack("<I", 1), b"\xaa"]
    items += [b"C_chunk%d" % i + struct.pack("<I", i) for i in range(count)]
    items += [b"", struct.pack("<I", 2), b"\xdd"]
    items += [struct.pack("<5I", i, 0, 0, i, 0) for i in range(count)]
    samples = string(b"Bappea_GPP_V1.10#Prof#1.10#Samp#1.10") + b"\x82\x82\x82"
    (folder / "in").write_bytes(chunk(1, samples) + chunk(4, b"".join(map(string, items))))


def findings(folder: Path, count: int) -> None:
    write(
        folder / "in",
        (sample(i, "600000 work (/app)") + record(i, "LOST lost 3") for i in range(count)),
    )


def long_name(folder: Path, count: int) -> None:
    write(folder / "in", ["main;f", "<a>[abi:" * count, " 1\n"])


def registers(folder: Path, count: int) -> None:
    lines = []
    for step in range(20):
        lines.append(f"=> {BASE + 4 * step:#x} <main+{4 * step}>:\tnop\n")
        lines += [f"r{i:<13} {step:#x}                 {step}\n" for i in range(count)]
    write(folder / "in", lines)


def symbol_files(folder: Path, count: int) -> None:
    for i in range(count):
        write_map(folder / f"maps/{i}.nm", BASE + 64 * i)
    write(folder / "in", (f"{BASE + 16 * i:#x}\n" for i in range(4 * count)))


def maps_of_one_name(folder: Path, count: int) -> None:
    (folder / "maps").mkdir()
    for i in range(count):
        write_map(folder / f"maps/{i}/lib0.so.map", 0)
    frame = f"{BASE + 8:x} [unknown] (/lib/lib0.so)"
    write(folder / "in", (load(i, 0, BASE) + sample(i, frame) for i in range(count)))


def copies_of_a_build(folder: Path, count: int) -> None:
    (folder / "maps").mkdir()
    build = "cc", "-shared", "-s", "-Wl,--build-id", DATA / "programs/stone.c", "-o", "stone.so"
    subprocess.run(build, cwd=folder, check=True)
    for i in range(count):
        shutil.copy(folder / "stone.so", folder / f"maps/lib{i}.so")
    write(folder / "in", [load(0, 0, BASE), sample(0, f"{BASE + 8:x} [unknown] (/lib/lib0.so)")])


class Dimension(NamedTuple):
    name: str
    size: int
    write_input: Callable[[Path, int], None]
    commands: list[str]


NAMING = ["dump in", "report in -s lib0.so.nm"]
IN_DEPTH = SHARING_STACKS + [
    "diff in in -o page.html",
    "report in --callers f*",
    "report in --json --show paths",
    "report in --exclude f1",
]
DIMENSIONS = [
    Dimension("Libraries in turn at one address", 3000, libraries_in_turn, NAMING),
    Dimension("Libraries at falling addresses", 6000, libraries_falling, NAMING),
    Dimension("Libraries unloaded in an MI log", 6000, libraries_unloaded, ["report in"]),
    Dimension("Overlapping segments, timed", 3000, partial(segments, version=b"2.01"), NAMING),
    Dimension("Overlapping segments, untimed", 3000, partial(segments, version=b"1.22"), NAMING),
    Dimension("Depth of calls", 3000, nested_calls, IN_DEPTH),
    Dimension("Depth of recursion", 3000, partial(nested_calls, functions=2), IN_DEPTH),
    Dimension("Depth of one stack", 5000, unnamed_callers, EVERY_OUTPUT + ["report in -n 0"]),
    Dimension(
        "Depth of samples",
        600,
        deepening_samples,
        SHARING_STACKS + ["report in --threads", "report in -s app.nm"],
    ),
    Dimension("Threads", 4000, threads, EVERY_OUTPUT + ["report in --threads"]),
    Dimension("Names of a thread", 3000, renamings, EVERY_OUTPUT + ["report in --thread no*"]),
    Dimension("Processes", 3000, processes, EVERY_OUTPUT + NAMING),
    Dimension("Inputs", 300, inputs, EVERY_OUTPUT + ["report in --thread 1"]),
    Dimension("Functions", 5000, functions, EVERY_OUTPUT),
    Dimension("Functions of one name", 3000, namesakes, EVERY_OUTPUT),
    Dimension("Labelled functions in a pprof profile", 3000, labelled_profile, EVERY_OUTPUT),
    Dimension("Overloads of one function", 3000, overloads, SHARING_STACKS),
    Dimension("Inlined lines, and their samples", 20000, inlined_lines, SHARING_STACKS),
    Dimension("Runs in a folder", 300, runs, ["diff in in"]),
    Dimension("Counters", 5000, counters, EVERY_OUTPUT),
    Dimension("Findings", 5000, findings, EVERY_OUTPUT),
    Dimension("Length of a name", 10000, long_name, EVERY_OUTPUT),
    Dimension("Registers that a step changes", 400, registers, ["diff in in"]),
    Dimension("Symbol files named directly", 1000, symbol_files, ["report in EACH_MAP"]),
    Dimension("Symbol files of one name", 500, maps_of_one_name, ["report in -s maps"]),
    Dimension("Stripped copies of one build", 200, copies_of_a_build, ["report in EACH_MAP"]),
]


class Cost(NamedTuple):
    seconds: float
    output_bytes: int
    memory_kib: int


def cost_of(bench: Bench, folder: Path, command: str) -> Cost:
    words = command.split()
    if words[-1] == "EACH_MAP":
        words[-1:] = [f"-smaps/{name}" for name in sorted(os.listdir(folder / "maps"))]
    # A child's peak memory starts at its parent's, so a small program has to stand between.
    timed = ["/usr/bin/time", "-o", "peak", "-f", "%M", "tracemill", *words]
    with open(folder / "said", "wb") as said:
        child = subprocess.Popen(
            timed, cwd=folder, env=bench.env, stdout=subprocess.PIPE, stderr=said
        )
    with child:
        size = 0
        while child.stdout and (piece := child.stdout.read(1 << 20)):
            size += len(piece)
        _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) > 1:
        sys.exit(f"`tracemill {command}` failed in {folder}\n{(folder / 'said').read_text()}")
    peak = int((folder / "peak").read_text().split()[-1])
    return Cost(max(usage.ru_utime + usage.ru_stime, SHORTEST_SECONDS), max(size, 1024), peak)


def costs_at(bench: Bench, dimension: Dimension, count: int) -> list[Cost]:
    folder = bench.folder / "growth"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    dimension.write_input(folder, count)
    if (folder / "source").exists():
        bench.run("tracemill convert growth/source --to tmill -o growth/in")
    return [cost_of(bench, folder, command) for command in dimension.commands]


def growth(bench: Bench) -> None:
    """A row for each dimension, with the command whose time grows most."""
    for dimension in DIMENSIONS:
        small, large = (costs_at(bench, dimension, n * dimension.size) for n in (1, 10))
        ratios = [[b / a for a, b in zip(*pair)] for pair in zip(small, large)]
        time, output, memory = (max(row[i] for row in ratios) for i in range(3))
        worst = ratios.index(max(ratios))
        bench.row(
            f"{dimension.name}: `{dimension.commands[worst]}`",
            f"{10 * dimension.size:,}: {large[worst].seconds:.3f} s",
            f"{dimension.size:,}: {small[worst].seconds:.3f} s",
            f"{time:.1f}× the CPU time, {output:.1f}× the output, {memory:.1f}× the memory",
            f"at most {MOST_GROWTH}×",
            max(time, output, memory) <= MOST_GROWTH,
        )
