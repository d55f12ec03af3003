"""The report for people, and what the filters tell them. The stacks here are synthetic."""

import os
import random

from tests.commands.test_analysis import CALLS
from tests.support import DATA, SDK, Case

QUERY = (
    "clone3;start_thread;handle_one_connection;do_command;dispatch_command;mysql_parse;"
    "mysql_execute_command;mysql_update;QUICK_RANGE_SELECT::get_next();"
    "handler::read_range_first(bool);"
    "handler::ha_index_read_map(char*)"
)
WAIT = "pthread_cond_timedwait;__pthread_cond_wait_common;__futex_abstimed_wait_common64"

IDLE = [
    f"start_thread;pool::worker_main;pool::wait_for_tasks(std::unique_lock<std::mutex>&);{WAIT}",
    f"start_thread;lock_wait_timeout_thread;os_event_wait;{WAIT}",
    f"{QUERY};next_event;epoll_wait",
    "handle_one_connection;my_net_read;vio_read;read",
    "start_thread;aio::thread_routine;__io_uring_get_cqe;syscall",
    "runtime.mcall;runtime.park_m;runtime.schedule;runtime.stopm;runtime.notesleep;"
    "runtime.futexsleep;runtime.futex.abi0",
    "runtime.schedule;runtime.netpoll;runtime/internal/syscall.EpollWait;"
    "runtime/internal/syscall.Syscall6",
    "main.a;main.b;main.c;main.d;main.e;main.f;runtime.chanrecv;runtime.gopark",
    "a::a;a::b;a::c;a::d;a::e;a::f;std::sync::mpsc::Receiver<T>::recv;std::thread::park;"
    "std::sys::futex::futex_wait;syscall",
    "app.Loop.run;sun.nio.ch.SelectorImpl.lockAndDoSelect;sun.nio.ch.EPoll.wait",
    "prvIdleTask;prvCheckTasksWaitingTermination",
    "z_thread_entry;idle;k_cpu_idle;arch_cpu_idle",
]
BUSY = [
    f"{QUERY};{WAIT}",
    f"start_thread;update_row;lock_wait;{WAIT}",
    "start_thread;worker;pthread_mutex_lock;__lll_lock_wait;futex_wait",
    "start_thread;worker;pthread_rwlock_wrlock;__futex_abstimed_wait_common64",
    f"start_thread;writer;wait_for_flush;{WAIT}",
    "main;load;fread;read",
    "main;save;fsync",
    "main.work;sync.(*Mutex).lockSlow;sync.runtime_SemacquireMutex;runtime.semacquire1;"
    "runtime.gopark",
    "runtime.mallocgc;runtime.lock2;runtime.futexsleep;runtime.futex.abi0",
    "app::work;std::sys::sync::mutex::futex::Mutex::lock_contended;"
    "std::sys::futex::futex_wait;syscall",
    "prvIdleTask;<signal handler called>;uart_handler",
    "main;poll;compute",
]


def sample_line(stack, words=""):
    frames = " ".join(f"frame function={name}" for name in reversed(stack.split(";")))
    return f"sample {words} {frames}\n"


class Overview(Case):
    def report(self, text, *options):
        return self.text("report", self.write("a", text), *options)

    def test_the_blocked_query_comes_first(self):
        stacks = [f"{QUERY};{WAIT}"] * 8 + [IDLE[0]] * 30
        dump = "".join(
            f'Thread {tid} (LWP {tid} "worker-{tid}"):\n'
            + "".join(
                f"#{n}  0x1 in {name} ()\n" for n, name in enumerate(reversed(stack.split(";")))
            )
            for tid, stack in enumerate(stacks, 2)
        )
        first, idle = self.report(dump + 'Thread 1 (LWP 1 "main"):\n#0  poll ()\n').split("%  ")[
            1:3
        ]
        self.assertRegex(
            first,
            r"(?s)^8 threads: pthread_cond_timedwait < handler::ha_index_read_map.* < mysql_update",
        )
        self.assertRegex(idle, "^30 threads, idle: ")
        self.assertIn("worker*: 38 threads", self.text("report", "a"))

    def test_it_has_at_most_60_lines(self):
        rng = random.Random(1)
        names = [f"space::{'long' * rng.randint(1, 30)}{n}" for n in range(300)]
        script = "".join(
            f"sample pid={n % 7} tid={n} thread=t{chr(97 + n % 26)} count={rng.randint(1, 9)} "
            + "".join(
                f"frame function={rng.choice(names)} module=m{n % 9} file=f.c line={n + 1} "
                for _ in range(7)
            )
            + "\n"
            for n in range(500)
        )
        script += "".join(f"entry time={n} depth=0 frame function=c{n}\n" for n in range(30))
        deep = ";".join(f"f{n}" for n in range(10000))
        ladder = "".join(
            f"{';'.join(f'f{n}' for n in range(depth))} 1\n" for depth in range(1, 300)
        )
        sources = [
            self.write_trace("wide", script),
            self.write("deep", f"m 1\n{deep} 1\n"),
            self.write("ladder", ladder),
        ]
        for source in (
            *sources,
            *DATA.glob("gdb/*.txt"),
            DATA / "logs/uftrace-dump.txt",
            DATA / "pi/itt-2.01.dat",
        ):
            self.assertLessEqual(
                len(self.text("report", source, "--symbols", SDK).splitlines()), 60, source
            )

    def test_a_heavy_node_outlasts_a_long_thin_chain(self):
        chain = ";".join(f"link{n}" for n in range(200))
        others = "".join(f"main;other{n} {n}\n" for n in range(1, 9))
        tree = self.report(
            f"main;{chain} 600\nmain;heavy 400\n{others}", "--show", "tree", "--top", 3
        )
        self.assertRegex(tree, r"link0 > \.\.\. > .*link199\n.*heavy\n")

    def test_library_and_template_frames_fold(self):
        stacks = "main;std::sort<int*>(int*);std::__sort<int*>(int*);std::swap<int>(int&) 3\n"
        stacks += "main;void std::for_each<A>(A);visit(int) 1\n"
        self.assertRegex(self.report(stacks), r"75.0%  std::sort < main\n +25.0%  visit < main\n")
        self.assertIn("std::swap<int>(int&) < std::__sort", self.report(stacks, "--full-names"))
        self.assert_holds(
            self.json("report", "a", "--show", "paths")["paths"][1],
            {"self": 1, "functions": ["visit(int)", "main"]},
        )

    def test_unnamed_code_is_shown_by_offset(self):
        places = {0x1000: 5, 0x1010: 2, 0x9000: 1}
        self.write_trace(
            "a",
            "".join(
                f"sample count={n} frame module=libz.so offset={at}\n" for at, n in places.items()
            ),
        )
        self.assertRegex(
            self.text("report", "a"), r"7  libz.so\+0x1000-0x1010\n.* 1  libz.so\+0x9000\n"
        )
        report = self.json("report", "a")
        self.assert_holds(
            report,
            {"functions": [{"function": "[libz.so]"}], "offsets": [{"self": 7}, {"self": 1}]},
        )

    def test_callers_and_callees_count_a_stack_once(self):
        self.write("a", "m;a;f;f;f;x 4\nm;b;f(int);y 2\nm;b;f(int) 1\nm;x 9\n")
        report = self.json("report", "a", "--callers", "f")
        callers, callees = (
            {row["function"]: row["total"] for row in report[key]} for key in ("callers", "callees")
        )
        self.assertEqual((callers, callees), ({"a": 4, "f": 4, "b": 3}, {"f": 4, "x": 4, "y": 2}))
        self.assertRegex(
            self.text("report", "a", "--callers", "x"),
            r"Callers\n.* 9  m\n.* 4  f\n\nCallees\n  none\n$",
        )

    def test_a_snapshot_has_no_duration(self):
        self.write_trace(
            "a", sample_line("m;f", "time=5000 tid=1") + sample_line("m;g", "time=5000 tid=2")
        )
        self.assertNotIn(" over ", self.text("report", "a"))
        self.assertIn("a snapshot", self.text("info", "a"))

    def test_only_source_code_is_quoted(self):
        self.write("secret.env", "KEY=hidden\n")
        (self.folder / "link.c").symlink_to("secret.env")
        os.mkfifo(self.folder / "pipe.c")
        for name in "secret.env", "link.c", "pipe.c":
            self.write("a", f"#0  f () at {name}:1\n")
            for command in ["report"], ["report", "--json"], ["convert", "--to", "html", "-o", "-"]:
                self.assertNotIn("KEY=", self.text(*command, "a"))

    def test_direction_overrides_are_escaped(self):
        text = self.report("m;safe\u202eevil\u2066 1\n")
        self.assertIn(r"safe\u202eevil\u2066", text)
        self.assertTrue(text.isascii())


class Filters(Case):
    def kept(self, *options):
        lines = self.text("convert", "a", "--to", "folded", "-o", "-", *options).splitlines()
        return sorted(line.rsplit(" ", 1)[0] for line in lines)

    def test_idle_is_waiting_for_work(self):
        self.write("a", "".join(f"{stack} 1\n" for stack in IDLE + BUSY))
        self.assertEqual(self.kept("--no-idle"), sorted(BUSY))
        self.assertRegex(
            self.said,
            f"dropped {len(IDLE)} of {len(IDLE + BUSY)} samples, in pool::wait_for_tasks \\(1\\)",
        )

    def test_the_user_may_correct_it(self):
        self.write("a", "main;serve;poll 1\nmain;spin 1\n")
        self.assertEqual(
            self.kept("--no-idle", "--busy", "serve", "--idle", "sp*"), ["main;serve;poll"]
        )

    def test_a_samples_state_counts(self):
        script = sample_line("m;spinning;poll", "running") + sample_line(
            "m;resting;poll", "waiting"
        )
        self.write_trace(
            "a",
            script
            + sample_line("m;faulting", "waiting")
            + "sample waiting frame module=bare offset=1\n",
        )
        self.assertEqual(self.kept("--no-idle"), ["m;faulting", "m;spinning;poll"])

    def test_exclude(self):
        self.write("a", "m;f(int);x 1\nm;g1 1\nm;h 1\n")
        self.assertEqual(self.kept("--exclude", "f", "--exclude", "g*"), ["m;h"])
        calls = self.dump(self.write("b", CALLS), "--exclude", "f")
        self.assertEqual([each["function"] for each in calls], ["main", "main"])

    def test_cpu(self):
        source = DATA / "pi/two-cpus.dat"
        ones = [each for each in self.dump(source) if each.get("cpu") == 1]
        self.assertTrue(ones)
        self.assertEqual(
            [each for each in self.dump(source, "--cpu", 1) if each["type"] == "sample"],
            [each for each in ones if each["type"] == "sample"],
        )

    def test_one_that_matches_nothing_says_so(self):
        self.write_trace(
            "a", sample_line("m;f", "time=5 tid=1") + sample_line("m;g", "time=9 tid=2")
        )
        for options, warning in [
            (["--function", "nope"], "--function 'nope' matches no function"),
            (["--exclude", "f", "--exclude", "nope"], "--exclude 'nope' matches no function"),
            (["--callers", "nope"], "--callers 'nope' matches no function"),
            (["--thread", "1", "--thread", "7"], "--thread '7' matches no thread"),
            (["--cpu", "0"], "does not say which CPU"),
            (["--since", "1"], "the range of time matches no event"),
            (["--thread", "1", "--function", "g"], "no event matches all the filters"),
        ]:
            self.run_program("report", "a", *options)
            self.assertIn(warning, self.said)
            self.assertEqual(self.said.count("warning"), 1, self.said)
