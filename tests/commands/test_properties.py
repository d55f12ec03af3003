"""Seeded properties of every text format."""

import itertools
import random
import re

from tests.support import DATA, Case, of_type

NUMBERED = r"^\W*(frame )?#\d"
# Each dump, and what its lines with frames look like.
DUMPS = {
    "dumps/core.txt": NUMBERED,
    "dumps/coredump.txt": NUMBERED,
    "dumps/lldb.txt": NUMBERED,
    "dumps/sanitizer.txt": NUMBERED,
    "dumps/gfortran.txt": NUMBERED,
    "dumps/tombstone.txt": NUMBERED,
    "dumps/chromium.txt": NUMBERED,
    "dumps/apple.txt": r"^\d+ ",
    "dumps/backtrace-symbols.txt": r"^/",
    "dumps/glog.txt": r"^ +@",
    "dumps/forrtl.txt": r" 0000",
    "dumps/goroutines.txt": r"^(main|sync)\.",
    "dumps/java.txt": r"^\tat ",
    "dumps/info-threads.txt": r"LWP",
    "dumps/esp-idf.txt": r"^Backtrace",
    "dumps/esp-decoded.txt": r"^0x",
    "dumps/cortex-m.txt": r"^PC",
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
# A folded stack reads as it stands with these, so they are part of its first name.
COULD_BE_NAMES = "ticks", "compose", "IDE"


def lines_of(name):
    return (DATA / name).read_text().splitlines(True)


def level(line):
    match = re.match(r"\W*(?:frame )?#(\d+)|\s+(\d+): |(\d+)   ", line)
    return int(match[match.lastindex]) if match else None


class Properties(Case):
    def is_doubted(self, text):
        """A refusal is a failure here, since something in each of these texts can be read."""
        verdict = self.json("validate", "-", stdin=text.encode(), status=(0, 1))
        return verdict["findings"] or "notes" in verdict

    def whole_stacks(self, text):
        samples = of_type(self.dump("-", stdin=text.encode()), "sample")
        return {str(each["frames"]) for each in samples if "partial" not in each}

    def stacks(self, text):
        samples = of_type(self.dump("-", stdin=text.encode()), "sample")
        return [([f.get("function") for f in s["frames"]], s.get("crashed")) for s in samples]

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
                    read = self.dump("-", stdin=text.encode())
                    if name.endswith("folded") and kind in COULD_BE_NAMES:
                        self.assertEqual(len(read), len(events))
                        self.assertIn(prefix(0, chance)[1:], read[0]["frames"][-1]["function"])
                    else:
                        self.assertTrue(read == events)

    def test_any_two_dumps_read_together_as_they_do_apart(self):
        names = [each for each in DUMPS if each.startswith("dumps/") and "folded" not in each]
        texts = {name: "".join(lines_of(name)) for name in names}
        apart = {name: self.stacks(text) for name, text in texts.items()}
        for first, second in itertools.permutations(names, 2):
            with self.subTest(first=first, second=second):
                together = self.stacks(
                    f"{texts[first]}\nAnd on another machine:\n\n{texts[second]}"
                )
                self.assertEqual(together, apart[first] + apart[second])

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
            whole = "".join(lines) if name.startswith("dumps/") or "steps" in name else ""
            for index in chosen * 2:
                line = lines[index].rstrip()
                kept = chance.randrange(len(line) - len(line.lstrip()) + 1, len(line))
                with self.subTest(name=name, line=line[:kept]):
                    self.assertTrue(self.is_doubted(whole + "".join(lines[:index]) + line[:kept]))

    def test_a_deleted_frame_shows_wherever_something_counts_on_it(self):
        """Only numbers do, and none counts on an outermost frame. lldb skips some itself."""
        for name in DUMPS:
            lines, places, chosen = self.frame_lines(name, random.Random(name))
            whole = self.whole_stacks("".join(lines))
            for index in chosen:
                following = [level(lines[i]) for i in places if i > index][:1]
                own = level(lines[index])
                is_counted = own is not None and following == [own + 1]
                if (is_counted and not ("lldb" in name and own)) or "uftrace" in name:
                    with self.subTest(name=name, line=index + 1):
                        text = "".join(lines[:index] + lines[index + 1 :])
                        if not self.is_doubted(text):
                            self.assertTrue(own == 0 and self.whole_stacks(text) <= whole)


def test_a_line_cut_inside_a_name_never_gives_half_of_it(self):
    """In lldb's layout, a name may be all that there is after the address."""
    for name in "dumps/core.txt", "dumps/coredump.txt", "gdb/pmp.txt", "logs/eu-stack.txt":
        lines, _, chosen = self.frame_lines(name, random.Random(name))
        whole = {f.get("function") for e in self.dump(DATA / name) for f in e.get("frames", [])}
        for index in (each for each in chosen if "[Current" not in "".join(lines[each + 1 :][:1])):
            start = re.match(r"#\d+ +(0x\w+ (in )?)?[^ ]{2}", lines[index])[0]
            text = "".join(lines[:index] + [start + "\n"] + lines[index + 1 :]).encode()
            with self.subTest(name=name, line=index + 1):
                events = self.dump("-", stdin=text, status=1)
                found = {f.get("function") for e in events for f in e.get("frames", [])}
                self.assertLessEqual(found, whole | {None})
