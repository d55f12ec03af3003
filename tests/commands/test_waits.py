"""What threads wait for, on synthetic traces: how it is stored, filtered and reported."""

import json
import random
import sqlite3
import sys
from contextlib import closing

from tests.support import DATA, ROOT, Case, tool

MS = 10**6
KINDS = "lock condition sleep poll read write disk child other".split()


def sample(tid, stack, state, at=0, ticks=1, name=None, pid=1):
    """A tick is 10 ms. The stack is innermost first, and FUNCTION@MODULE names a module."""
    frames = (f"frame function={each.replace('@', ' module=')}" for each in stack.split())
    when = "" if at is None else f"time={at * 10 * MS} period={10 * MS} count={ticks}"
    thread = f"pid={pid} tid={tid} thread={name or f't{tid}'}"
    return f"sample {when} {thread} {state} {' '.join(frames)}\n"


class Storage(Case):
    def setUp(self):
        super().setUp()
        self.trace = self.write_trace(
            "a.tmill",
            sample(1, "a", "wait=lock object=mutex~0x40 holder=2")
            + sample(2, "b", "running queued")
            + "".join(sample(3, "c", f"wait={kind}") for kind in KINDS),
        )

    def test_waits_survive_conversion_and_the_second_reader_agrees(self):
        self.run_program("convert", self.trace, "-o", "b.tmill")
        events = self.dump("b.tmill")
        self.assert_holds(
            events[:2],
            [
                {"state": "waiting", "queued": None},
                {"state": "running", "queued": True, "wait": None},
            ],
        )
        self.assertEqual(events[0]["wait"], {"kind": "lock", "object": "mutex 0x40", "holder": 2})
        self.assertEqual([each["wait"] for each in events[2:]], [{"kind": kind} for kind in KINDS])
        lines = tool(sys.executable, ROOT / "tools/read_tmill.py", self.folder / "b.tmill")
        self.assertEqual([json.loads(line) for line in lines.splitlines()], events)

    def test_the_listing_and_sqlite_have_them(self):
        listing = self.text("dump", self.trace)
        self.assertIn("a  (waiting: lock, mutex 0x40, held by 2)\n", listing)
        self.assertIn("b  (running)  (queued)\n", listing)
        self.run_program("convert", self.trace, "-o", "a.sqlite")
        with closing(sqlite3.connect(self.folder / "a.sqlite")) as database:
            rows = database.execute("SELECT wait, wait_object, holder, queued FROM samples")
            self.assertEqual(
                rows.fetchall()[:2], [("lock", "mutex 0x40", 2, 0), (None, None, None, 1)]
            )

    def test_the_writer_refuses_a_contradiction(self):
        for words, saying in {
            "sample running wait=lock": "can neither run",
            "sample waiting queued": "must be running",
            "sample holder=3": "no known kind",
            "sample wait=magic": "no known kind",
            "mark wait=lock": "must be a sample",
        }.items():
            with self.subTest(words), self.assertRaisesRegex(AssertionError, saying):
                self.write_trace("bad.tmill", words + "\n")


class ProcessorTime(Case):
    def setUp(self):
        super().setUp()
        self.trace = self.write_trace(
            "a.tmill",
            sample(1, "work", "running", ticks=3)
            + sample(1, "work", "running queued", at=3, ticks=7)
            + sample(2, "nap", "wait=sleep", ticks=10),
        )

    def test_only_samples_on_a_processor_count(self):
        report = self.json("report", self.trace, "--value", "cpu")
        self.assert_holds(report, {"unit": "nanoseconds", "value": "cpu", "total": 30 * MS})
        folded = self.text("convert", self.trace, "--value", "cpu", "--to", "folded", "-o", "-")
        self.assertEqual(folded, f"work {30 * MS}\n")
        self.run_program("convert", self.trace, "--value", "cpu", "-o", "a.sqlite")
        with closing(sqlite3.connect(self.folder / "a.sqlite")) as database:
            total = database.execute("SELECT sum(weight) FROM samples").fetchone()
            self.assertEqual(total, (30 * MS,))

    def test_a_thread_that_only_waits_used_none(self):
        self.assertEqual(self.json("report", self.trace, "--value=cpu", "--thread=2")["total"], 0)

    def test_a_clock_of_perf_or_pprof_serves(self):
        for name in "cpu-clock", "task-clock", "cpu":
            values = f"measure=faults::9 measure={name}:nanoseconds:250"
            trace = self.write_trace("b.tmill", f"sample count=2 {values} frame function=f\n")
            self.assertEqual(self.self_weights(trace, "--value", "cpu"), {"f": 500})

    def test_it_is_refused_where_it_is_not_known(self):
        cycles = self.write_trace("b.tmill", "sample running measure=cycles::9 frame function=f\n")
        clock = self.write_trace("c.tmill", "sample measure=cpu:ns:9 frame function=f\n")
        for inputs, saying in (
            ([DATA / "gdb/pmp.txt"], "whether their thread ran"),
            ([cycles], "how long they stand for; choose from samples, cycles"),
            ([clock, self.trace], "only some samples measure it"),
        ):
            self.refused("report", *inputs, "--value", "cpu", saying=saying)


def lock(name, holder):
    return f"wait=lock object=mutex~{name} holder={holder}"


NAP = "nanosleep refresh start_thread"


class Idle(Case):
    def kept(self, script, *options):
        """The thread and the tick of each sample that is not idle."""
        self.write_trace("a.tmill", script)
        samples = self.dump("a.tmill", "--no-idle", *options)
        return sorted((each["tid"], each.get("time_ns", 0) // (10 * MS)) for each in samples)

    def test_the_kind_of_a_wait_decides(self):
        script = "".join(sample(n, "f", f"wait={kind}") for n, kind in enumerate(KINDS))
        kept = [KINDS[tid] for tid, _ in self.kept(script)]
        self.assertEqual(kept, ["lock", "write", "disk", "other"])

    def test_what_runs_is_not_idle_whatever_its_name(self):
        script = (
            sample(1, "spin", "running", name="idle")
            + sample(2, "do_idle main", "running")
            + sample(3, "poll@libc.so.6 main", "running queued")
            + sample(0, "native_halt@[kernel.kallsyms]", "running", name="swapper/1")
        )
        self.assertEqual(self.kept(script), [(1, 0), (2, 0), (3, 0)])

    def test_a_lock_a_write_or_a_sleep_that_is_built_on_poll_is_not_idle(self):
        stacks = [
            "epoll_wait WaitEventSetWait WaitLatch ProcSleep LockAcquireExtended main",
            "epoll_wait WaitEventSetWait secure_write CopySendEndOfRow main",
            "epoll_wait WaitLatch pg_sleep evaluate scan execute run query PostgresMain main",
            "epoll_wait WaitEventSetWait WaitLatch WalWriterMain main",
            "epoll_wait WaitEventSetWait secure_read pq_getbyte PostgresMain main",
        ]
        script = "".join(sample(n, stack, "wait=poll") for n, stack in enumerate(stacks))
        self.assertEqual(self.kept(script), [(0, 0), (1, 0), (2, 0)])

    def test_guesses_by_name_are_for_the_systems_own_functions(self):
        libc = "#2  0x3 in start_thread () from /lib/libc.so.6\n"
        threads = {
            ("parser", False): "#0  accept (p=0x1) at parser.c:12\n#1  0x2 in parse () at p.c:3\n",
            ("bare", False): "#0  0x1 in accept ()\n#1  0x2 in parse ()\n" + libc,
            ("plugin", False): "#0  0x1 in poll () from /opt/libdevice.so\n#1  0x2 in run ()\n",
            ("idle", False): "#0  0x1 in spin ()\n#1  0x2 in run ()\n" + libc,
            ("game", False): "#0  0x1 in do_idle ()\n#1  0x2 in main ()\n",
            ("server", True): "#0  0x1 in accept () from /lib/libc.so.6\n#1  0x2 in run ()\n",
            ("static", True): "#0  0x1 in accept ()\n#1  0x2 in main ()\n",
            ("musl", True): "#0  __syscall_cp_c () at cp.c:1\n#1  0x2 in accept () at accept.c:6\n",
            ("IDLE", True): "#0  0x1 in wfi ()\n",
        }
        dump = "".join(
            f'Thread {tid} (LWP {tid} "{name}"):\n{frames}\n'
            for tid, ((name, _), frames) in enumerate(threads.items(), 1)
        )
        kept = [each["thread"] for each in self.dump(self.write("a", dump), "--no-idle")]
        self.assertEqual(kept, [name for name, is_idle in threads if not is_idle])

    def test_a_holder_is_busy_only_while_it_is_waited_for_in_any_order(self):
        lines = [sample(1, NAP, "wait=sleep", at=tick) for tick in range(3000)]
        lines += [sample(2, "f", lock("a", 1), at=tick) for tick in range(1, 3000, 2)]
        expected = sorted((tid, tick) for tid in (1, 2) for tick in range(1, 3000, 2))
        for order in lines, lines[::-1], random.Random(1).sample(lines, len(lines)):
            self.assertEqual(self.kept("".join(order)), expected)
            paths = self.json("report", "a.tmill", "--show", "paths")["paths"]
            busy = [path["self"] for path in paths if not path.get("idle")]
            self.assertEqual(busy, [1500, 1500])

    def test_a_repeated_sample_is_cut_where_the_wait_is(self):
        script = sample(1, NAP, "wait=sleep", ticks=9) + sample(2, "f", lock("a", 1), at=3, ticks=2)
        self.assertEqual(self.kept(script, "--thread", 1), [(1, 3), (1, 4)])
        self.assertEqual(self.kept(script, "--function=refresh", "--since=40ms"), [(1, 4)])
        self.assertEqual(self.kept(script, "--idle", "refresh"), [(2, 3), (2, 4)])
        for options in [], ["--thread", 1]:
            paths = self.json("report", "a.tmill", "--show", "paths", *options)["paths"]
            naps = {each.get("idle"): each["self"] for each in paths if "refresh" in str(each)}
            self.assertEqual(naps, {None: 2, True: 7})

    def test_each_dump_and_each_input_is_a_moment_of_its_own(self):
        holder = sample(1, NAP, "wait=sleep", at=None)
        script = holder + sample(2, "f", lock("a", 1), at=None) + holder
        self.assertEqual(self.kept(script), [(1, 0), (2, 0)])
        self.write_trace("b.tmill", holder)
        self.assertEqual(len(self.dump("b.tmill", "a.tmill", "b.tmill", "--no-idle")), 2)
        piped = self.dump("-", "--no-idle", stdin=(self.folder / "a.tmill").read_bytes())
        self.assertEqual(len(piped), 2)


class Report(Case):
    def waits(self, script):
        """The sentences of the overview, and the items of the JSON."""
        text = self.text("report", self.write_trace("a.tmill", script))
        section = text.split("\nWaits\n")[1].split("\n\n")[0]
        return [line[9:] for line in section.splitlines()], self.json("report", "a.tmill")["waits"]

    def test_it_names_the_holder_and_what_it_does(self):
        script = sample(1, NAP, "wait=sleep", ticks=9, name="refresher")
        script += sample(9, "epoll_wait@libc.so.6 loop", "wait=poll", ticks=50)
        for tid in range(2, 6):
            script += sample(tid, "pthread_mutex_lock serve", lock("0x40", 1), ticks=9)
        lines, items = self.waits(script.replace("nanosleep", "nanosleep module=libc.so.6"))
        self.assertEqual(
            lines,
            [
                "4 threads wait in serve for mutex 0x40 that refresher (1) holds, "
                "which sleeps in refresh"
            ],
        )
        first = {"kind": "lock", "object": "mutex 0x40", "self": 36, "threads": 4, "holder": 1}
        first |= {"deadlock": False, "meanwhile": {"function": "refresh", "kind": "sleep"}}
        self.assert_holds(items, [first, {"kind": "sleep", "idle": None}, {"idle": True}])
        self.assertIn("Idle: t9 (9) waits in loop", self.text("report", "a.tmill", "--show=waits"))
        self.assertIn("that thread 1 holds\n", self.text("report", "a.tmill", "--thread=2"))

    def test_the_holders_place_is_that_of_the_same_moment(self):
        script = sample(1, "elsewhere", "running", ticks=90)
        script += sample(1, "inside", "running", at=90, ticks=10)
        lines, _ = self.waits(script + sample(2, "f", lock("a", 1), at=90, ticks=10))
        self.assertEqual(
            lines, ["t2 (2) waits in f for mutex a that t1 (1) holds, which runs in inside"]
        )

    def test_a_holder_that_has_no_processor_is_told(self):
        script = sample(1, "inside", "running") + sample(1, "inside", "running queued", 1, 3)
        [line], _ = self.waits(script + sample(2, "f", lock("a", 1), ticks=4))
        self.assertIn("which for 75% of that time waits in inside for a processor", line)

    def test_a_lock_that_changes_hands_is_one_wait_and_no_deadlock(self):
        script = "".join(
            sample(1 + tick % 2, "f", lock("a", 2 - tick % 2), at=tick)
            + sample(2 - tick % 2, "work", "running", at=tick)
            for tick in range(9)
        )
        lines, items = self.waits(script)
        self.assertEqual(
            lines,
            ["2 threads wait in f for mutex a that 2 threads hold in turn, which run in work"],
        )
        self.assert_holds(items, [{"holder": 2, "holders": 2, "deadlock": False}])

    def test_it_follows_a_chain_to_its_end(self):
        def chain(length):
            script = "".join(
                sample(n, f"f{n}", lock(n, n + 1), ticks=5) for n in range(1, length + 1)
            )
            return self.waits(script + sample(length + 1, "save", "wait=disk object=/db", ticks=5))

        self.assertEqual(
            chain(2)[0],
            [
                "t1 (1) waits in f1 for mutex 1 that t2 (2) holds, which waits in f2 for mutex 2 "
                "that t3 (3) holds, which waits in save for the disk, on /db"
            ],
        )
        [line] = chain(40)[0]
        self.assertRegex(line, r"and so on; link 40 .* t41 \(41\) holds, which waits in save")

    def test_it_names_a_deadlock_first(self):
        for at in 5, None:
            script = sample(1, "f", lock("a", 2), at, 3) + sample(2, "g", lock("b", 1), at, 3)
            script += sample(3, "h", lock("c", 1), at, 3) + sample(4, "h", lock("c", 1), at, 3)
            lines, items = self.waits(script)
            self.assertEqual(
                lines,
                [
                    "Deadlock: t1 (1) waits in f for mutex a that t2 (2) holds, "
                    "which waits in g for mutex b that t1 (1) holds",
                    "2 threads wait in h for mutex c that t1 (1) holds, "
                    "which waits in f for mutex a that t2 (2) holds, which is in a deadlock",
                ],
            )
            self.assertEqual([each["deadlock"] for each in items], [True, True, False])

    def test_long_cycles_and_a_thread_that_waits_for_itself(self):
        for count in 1, 300:
            script = "".join(
                sample(n + 1, "f", lock(n, (n + 1) % count + 1), ticks=2) for n in range(count)
            )
            [line], items = self.waits(script)
            self.assertIn("around 300 threads" if count > 1 else "that t1 (1) holds", line)
            self.assertEqual([each["deadlock"] for each in items], [True] * count)

    def test_a_cycle_must_be_of_one_moment_and_outlast_a_tick(self):
        apart = sample(1, "f", lock("a", 2), ticks=5) + sample(2, "g", lock("b", 1), 5, 5)
        brief = sample(1, "f", lock("a", 2), ticks=5) + sample(2, "g", lock("b", 1), 4, 5)
        dumps = "".join(
            sample(1, "f", first, None) + sample(2, "g", second, None)
            for first, second in ((lock("a", 2), "running"), ("running", lock("b", 1)))
        )
        for script in apart, brief, dumps:
            lines, items = self.waits(script)
            self.assertNotIn("eadlock", "".join(lines))
            self.assertEqual([each["deadlock"] for each in items], [False, False])

    def test_one_address_in_two_processes_is_two_locks_but_a_file_is_one(self):
        script = "".join(
            sample(pid, "f", lock("0x40", 9), pid=pid)
            + sample(pid + 2, "g", "wait=lock object=/spool holder=8", pid=pid)
            for pid in (1, 2)
        )
        self.assertEqual([each["threads"] for each in self.waits(script)[1]], [2, 1, 1])

    def test_text_from_the_trace_stays_text(self):
        lines, _ = self.waits(sample(1, "f", "wait=write object=\x1b[2J", name="\x1b[1m"))
        self.assertEqual(lines, [r"\x1b[1m (1) waits in f to write to \x1b[2J"])

    def test_queued_time_is_told_when_it_matters(self):
        for queued, is_told in (70, True), (2, False):
            script = sample(1, "f", "running", ticks=100 - queued)
            self.write_trace("a.tmill", script + sample(1, "f", "running queued", 99, queued))
            text = self.text("report", "a.tmill")
            self.assertEqual(f"Queued: for {queued}.0% of their running time" in text, is_told)
            self.assert_holds(self.json("report", "a.tmill"), {"running": 100, "queued": queued})

    def test_the_overview_stays_within_60_lines(self):
        rng = random.Random(1)
        names = [f"space::{'long' * rng.randint(1, 12)}{n}" for n in range(300)]
        states = ["running queued", "crashed", *(lock(n, n + 1) for n in range(9))]
        script = "".join(
            sample(n, " ".join(rng.choices(names, k=12)), rng.choice(states), pid=n % 7, name=name)
            for n, name in enumerate(names)
        ).replace("frame ", "frame file=f.c line=3 ")
        text = self.text("report", *(self.write_trace(f"{n}.tmill", script) for n in range(2)))
        self.assertRegex(text, r"(?s)Queued.*\nCrashes.*\nWaits\n.*\nPaths")
        self.assertLessEqual(len(text.splitlines()), 60)
