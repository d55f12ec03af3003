"""usage: measure_diff.py BUILD

Measures how often `diff` is wrong on real recordings, and prints that as a Markdown table.
Each workload is recorded twice as it is, and once with twice the work in one part, many times over.
The waiting shell is left out. The recordings stay in BUILD/pairs, so that a second
call only compares them.
"""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAIRS = 20
RUNS_IN_A_FOLDER = 5
RATE = 500
CRITERIA: dict[str, list[str]] = {
    "Plain": [],
    "`--threshold 5`": ["--threshold", "5"],
    "`--slower 20`": ["--slower", "20"],
}

# Shell commands, in which $N is 1, or 2 for the slower run.
WORKLOADS = {
    "gzip, then xz": "for i in $(seq $N); do gzip -9 < text; done; xz -1 < text",
    "sort and sha256sum": "for i in $(seq $((N * 8))); do sort -r text; done; "
    "sha256sum $(yes text | head -20)",
    "python3": '/usr/bin/python3 -c \'import json, re, sys; text = open("text").read()\n'
    'for part in range(0, len(text), 20000): words = re.findall("[a-z]+", text[part:][:90000]); '
    "[json.loads(json.dumps(words)) for _ in range(int(sys.argv[1]) * 4)]' $N",
    "sqlite3": 'sqlite3 :memory: "create table t as select value, random() r '
    "from generate_series(1, 900000); $(yes 'select max(hex(r)) from t;' | head -$((N * 3)))\"",
    "perl": "perl -e 'for (1..25) { my %h = map { $_, 1 } 1..20000; "
    "for (1..4 * $ARGV[0]) { @a = sort keys %h } }' $N",
    "16 threads in step": "exec ./lockstep 16 $((N * 10)) 15",
}


def record_all(program: Path, folder: Path) -> None:
    source = ROOT / "testdata/programs/lockstep.c"
    subprocess.run(["cc", "-O2", "-g", "-pthread", source, "-o", folder / "lockstep"], check=True)
    sources = b"".join(path.read_bytes() for path in sorted(ROOT.glob("src/**/*.c")))
    (folder / "text").write_bytes(sources * 3)
    for pair in range(PAIRS):
        for number, script in enumerate(WORKLOADS.values()):
            for side, work in ("before", 1), ("same", 1), ("slower", 2):
                output = folder / f"{number}-{side}-{pair // RUNS_IN_A_FOLDER}/{pair}.tmill"
                output.parent.mkdir(exist_ok=True)
                subprocess.run(
                    [
                        str(program),
                        "record",
                        "-o",
                        str(output),
                        f"--rate={RATE}",
                        "sh",
                        "-c",
                        f"N={work}; {script}",
                    ],
                    cwd=folder,
                    capture_output=True,
                    check=True,
                )


def count_wrong(program: Path, befores: list[Path], side: str, options: list[str]) -> int:
    wrong = 0
    for before in befores:
        after = str(before).replace("-before-", f"-{side}-")
        status = subprocess.run(
            [str(program), "diff", str(before), after, "--exclude=wait4", *options],
            capture_output=True,
        ).returncode
        assert status < 2, f"cannot compare {before} with {after}"
        wrong += status != (side == "slower")
    return wrong


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    build = Path(sys.argv[1]).resolve()
    program, folder = build / "tracemill", build / "pairs"
    if not (folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        record_all(program, folder)
        (folder / "done").touch()
    rows = {name: f"{number}-before-*/*" for number, name in enumerate(WORKLOADS)}
    rows |= {"**All**": "*-before-*/*", f"All, in folders of {RUNS_IN_A_FOLDER} runs": "*-before-*"}
    print(f"| False alarms, misses | Pairs of each kind | {' | '.join(CRITERIA)} |")
    print("|---|---|---|---|---|")
    for name, pattern in rows.items():
        befores = sorted(folder.glob(pattern))
        cells = (
            ", ".join(
                str(count_wrong(program, befores, side, options)) for side in ("same", "slower")
            )
            for options in CRITERIA.values()
        )
        print(f"| {name} | {len(befores)} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
