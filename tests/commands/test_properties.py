"""Seeded properties of every text format."""

import json
import random
import re
import subprocess

from tests.support import DATA, PROGRAM, Case

NUMBERED = r"^\W*(frame )?#\d"
# Each dump, and what its lines with frames look like.
DUMPS = {
    "dumps/core.txt": NUMBERED,
    "dumps/coredump.txt": NUMBERED,
    "dumps/lldb.txt": NUMBERED,
    "dumps/sanitizer.txt": NUMBERED,
    "dumps/gfortran.txt": NUMBERED,
    "dumps/tombstone.txt": NUMBERED,
    "dumps/esp-idf.txt": r"^Backtrace",
    "dumps/stacks.folded": r".",
    "gdb/pmp.txt": NUMBERED,
    "gdb/wcGDBLog.txt": r"^\^done,stack",
    "logs/eu-stack.txt": NUMBERED,
    "logs/arm-steps.txt": r"^=> ",
    "logs/cuda-steps.txt": r"^=> ",
    "logs/uftrace-dump.txt": r"\[e(ntry|xit )\]",
    "logs/wallclock-report.txt": r"^\s+\d+: ",
    "pi/debug.log": r"<PIPROF>",
    "profiles/perf-lost.txt": r"^\t",
}


def clock(n):
    return f"{9 + n // 3600:02}:{n // 60 % 60:02}:{n % 60:02}"


PREFIXES = {
    "journal": lambda n, r: f"Mar {9 + n // 40:2} {clock(n // 7)} mill-3 loom.sh[{99 + n // 50}]: ",
    "syslog": lambda n, r: f"Mar 19 {clock(n)} mill {r.choice(['kernel', 'loom[7]'])}: ",
    "dmesg": lambda n, r: f"[{9990 + n * 0.7:12.6f}] ",
    "CI": lambda n, r: f"2026-03-09T{clock(n // 3)}.{r.randrange(10**7):07}Z ",
    "serial": lambda n, r: f"{clock(n)}.{r.randrange(1000):03} -> ",
    "ticks": lambda n, r: f"{r.choice('IWE')} ({n * 13}) loom: ",
    "mail": lambda n, r: "> > ",
    "rank": lambda n, r: "[1,0]<stdout>:",
    "compose": lambda n, r: "loom_1  | ",
    "IDE": lambda n, r: f"1: ({800 + n // 2}) ",
    "logcat": lambda n, r: f"03-09 {clock(n)}.{r.randrange(1000):03}  600  612 F DEBUG   : ",
}


def lines_of(name):
    return (DATA / name).read_text().splitlines(True)


def level(line):
    match = re.match(r"\W*(?:frame )?#(\d+)|\s+(\d+): ", line)
    return int(match[1] or match[2]) if match else None


class Properties(Case):
    def is_doubted(self, text):
        done = subprocess.run(
            [PROGRAM, "validate", "--json", "-"], input=text.encode(), capture_output=True
        )
        self.assertIn(done.returncode, (0, 1, 2), done.stderr)
        return done.returncode or "notes" in json.loads(done.stdout)

    def frame_lines(self, name, chance, count=12):
        lines = lines_of(name)
        start = next((i for i, line in enumerate(lines) if line.startswith("Full stacks")), 0)
        places = [i for i in range(start, len(lines)) if re.search(DUMPS[name], lines[i])]
        self.assertTrue(places)
        return lines, places, chance.sample(places, min(count, len(places)))

    def test_any_prefix_leaves_the_events_unchanged(self):
        for name in DUMPS:
            events = self.dump(DATA / name)
            for kind, prefix in PREFIXES.items():
                chance = random.Random(f"{name} {kind}")
                text = "".join(prefix(n, chance) + line for n, line in enumerate(lines_of(name)))
                with self.subTest(name=name, prefix=kind):
                    self.assertTrue(self.dump("-", stdin=text.encode()) == events)

    def test_interleaved_ranks_read_as_their_own_files_would(self):
        for name in "dumps/core.txt", "dumps/coredump.txt", "gdb/pmp.txt", "logs/uftrace-dump.txt":
            chance, lines = random.Random(name), lines_of(name)
            order = [rank for rank in range(3) for _ in lines]
            chance.shuffle(order)
            pending = [iter(lines) for _ in range(3)]
            text = "".join(f"{rank}: {next(pending[rank])}" for rank in order)
            events = self.dump("-", stdin=text.encode())
            for rank in range(3):
                own = [each for each in events if each["process"] == f"rank {rank}"]
                self.assert_holds(own, self.dump(DATA / name))

    def test_a_file_that_ends_inside_a_frames_line_is_never_plainly_sound(self):
        for name in DUMPS.keys() - {"pi/debug.log"}:
            chance = random.Random(name)
            lines, _, chosen = self.frame_lines(name, chance)
            for index in chosen * 2:
                line = lines[index].rstrip()
                kept = chance.randrange(len(line) - len(line.lstrip()) + 1, len(line))
                with self.subTest(name=name, line=line[:kept]):
                    self.assertTrue(self.is_doubted("".join(lines[:index]) + line[:kept]))

    def test_a_deleted_frame_shows_wherever_something_counts_on_it(self):
        """Nothing does on an outermost or a shown frame, or on a line that is a whole stack."""
        standalone = {"dumps/esp-idf.txt", "dumps/stacks.folded", "pi/debug.log"}
        standalone.add("profiles/perf-lost.txt")  # its frames have no numbers
        for name in (each for each in DUMPS if each not in standalone and "steps" not in each):
            lines, places, chosen = self.frame_lines(name, random.Random(name))
            for index in chosen:
                following = [level(lines[i]) for i in places if i > index][:1]
                own = level(lines[index])
                if own is None or following == [own + 1]:
                    with self.subTest(name=name, line=index + 1):
                        self.assertTrue(
                            self.is_doubted("".join(lines[:index] + lines[index + 1 :]))
                        )

    def test_a_line_cut_inside_a_name_never_gives_half_of_it(self):
        """In lldb's layout, a name may be all that there is after the address."""
        for name in "dumps/core.txt", "dumps/coredump.txt", "gdb/pmp.txt", "logs/eu-stack.txt":
            lines, _, chosen = self.frame_lines(name, random.Random(name))
            whole = {f.get("function") for e in self.dump(DATA / name) for f in e.get("frames", [])}
            for index in (
                each for each in chosen if "[Current" not in "".join(lines[each + 1 :][:1])
            ):
                start = re.match(r"#\d+ +(0x\w+ (in )?)?[^ ]{2}", lines[index])[0]
                text = "".join(lines[:index] + [start + "\n"] + lines[index + 1 :]).encode()
                with self.subTest(name=name, line=index + 1):
                    events = self.dump("-", stdin=text, status=1)
                    found = {f.get("function") for e in events for f in e.get("frames", [])}
                    self.assertLessEqual(found, whole | {None})
