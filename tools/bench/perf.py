"""What perf records: its text, its file, and totals of them."""

from .harness import MEMORY_LIMIT_MIB, ROOT, Bench


def perf(bench: Bench) -> None:
    """A compiler's profile has a long tail of addresses, in hundreds of processes."""
    if not (bench.folder / "build.data").exists():
        build = f"env -u MAKEFLAGS make -s -j2 -C {ROOT} BUILD={bench.folder}/profiled"
        bench.run(f"rm -rf profiled; perf record -q -g -F 5000 -o partial -- {build}")
        bench.run("perf script -i partial > build.txt && mv partial build.data")
    bench.race(
        f"`perf script` of this project's build, {bench.size('build.txt') / 1e6:.0f} MB, to folded",
        "tracemill convert build.txt --to folded -o -",
        "`zstd -3 -T1`",
        "zstd -3 -T1 -c build.txt",
        1,
    )
    bench.shrink("Size of its `.tmill`, against perf.data", "build.txt", 0.6, "build.data")
    bench.shrink("The same from perf.data: with nanoseconds and mappings", "build.data", None)
    bench.run("for to in tmill pb.gz; do tracemill convert build.txt -o build.$to; done", status=1)
    bench.race(
        "`report` of its pprof export",
        "tracemill report build.pb.gz",
        "`go tool pprof -top`",
        "go tool pprof -top -symbolize=none build.pb.gz",
        10,
        5,
    )
    bench.memory("Memory of `report` on its `.tmill`", "report build.tmill", 100)
    bench.memory("Memory of `diff` of that with itself", "diff build.tmill build.tmill", 160)
    bench.race(
        "`report` of its perf.data",
        "tracemill report build.data",
        "`perf report --no-children -g none`",
        "perf report -i build.data --stdio --no-children -g none",
        2,
        5,
    )
    bench.memory("Memory of `validate` on it", "validate build.data", MEMORY_LIMIT_MIB)


# Python's own tests would be harder, but Debian does not ship them with it.
PYTHON_WORK = """
import ast, glob, json, os, re, zlib
for _ in range(4):
    for path in sorted(glob.glob(os.path.dirname(os.__file__) + "/*.py")):
        text = open(path, errors="replace").read()
        compile(text, path, "exec")
        words = re.findall("[a-z]+", ast.dump(ast.parse(text)))
        zlib.compress(json.dumps(sorted(words)).encode())
"""


def dwarf(bench: Bench) -> None:
    """An interpreter's stacks are deep, and it has no frame pointers."""
    if not (bench.folder / "python.data").exists():
        (bench.folder / "work.py").write_text(PYTHON_WORK)
        record = "perf record -q --call-graph dwarf -F 4000 -o partial"
        bench.run(f"{record} /usr/bin/python3 work.py && mv partial python.data")
    bench.race(
        f"DWARF stacks of Debian's python3, {bench.size('python.data') / 1e6:.0f} MB, to folded",
        "tracemill convert python.data --to folded -o -",
        "`perf script`",
        "perf script -i python.data",
        5,
        3,
    )
    bench.memory("Memory of `validate` on it", "validate python.data", MEMORY_LIMIT_MIB)
    bench.memory(
        "Memory of converting it", "convert python.data --to tmill -o -", 2 * MEMORY_LIMIT_MIB
    )
