"""What a dump says besides its frames: threads, crashes and waits. All are synthetic."""

from tests.dumps import BT, OTHER, TOP, DumpCase
from tests.support import DATA, of_type

LISTING = (DATA / "dumps/info-threads.txt").read_text()
JAVA = (DATA / "dumps/java.txt").read_text()
FORTRAN = (DATA / "dumps/gfortran.txt").read_text()
GAVE_UP = "Error termination. Backtrace"
RAW = "Backtrace: 0x400d10a2:0x3ffb5e10 0x400d1121:0x3ffb5e30\n"


def header(number, lwp):
    return f"Thread {number} (Thread 0x7f (LWP {lwp})):\n"


class Threads(DumpCase):
    def test_a_listed_thread_is_a_sample_unless_it_has_a_backtrace(self):
        others = ["wind_bobbin ..."] * 2
        for text, stacks in (
            (f"{LISTING}(gdb) bt\n{BT}", others + ["beat main"]),
            (f"{BT}{LISTING}", ["beat main"] + others),
            (f"{LISTING}{header(1, 610)}{BT}", others + ["beat main"]),
        ):
            self.check(text, stacks)
            threads = dict(zip(self.column("tid"), self.column("thread")))
            self.assertEqual(threads, {610: "loom", 611: "spinner", 612: "spinner"})

    def test_a_listing_of_another_stop_stands_for_itself(self):
        self.check(
            f"{LISTING}(gdb) c\nContinuing.\n(gdb) bt\n{BT}",
            ["weft_beat ...", "wind_bobbin ...", "wind_bobbin ...", "beat main"],
        )

    def test_rows_of_other_targets_and_wrapped_rows(self):
        self.check(
            '  2  Thread 536871200 "" (Name: idle, State: Ready) (anonymous namespace)::rest ()\n'
            "    at a.c:1\n"
            "  3  Thread 4.0x1a8 0x10 in ntdll!Wait () from C:\\ntdll.dll\n"
            "* 1  process 9 main () at a.c:2\n",
            ["(anonymous namespace)::rest ...", "ntdll!Wait ...", "main ..."],
        )
        self.assert_holds(self.samples, [{"thread": "idle"}, {"tid": 0x1A8}, {"tid": 9}])
        self.assertEqual(self.samples[0]["frames"][0]["line"], 1)

    def test_a_backtrace_is_of_the_selected_thread(self):
        text = (
            '[Switching to Thread 0x7f (LWP 8)]\n\nThread 2 "spin" hit Breakpoint 1, f ()\n'
            f"(gdb) bt\n{BT}(gdb) thread 1\n[Switching to thread 1 (Thread 0x7e (LWP 7))]\n{OTHER}"
            f"(gdb) bt\n{OTHER}(gdb) thread 2\n(gdb) bt\n{BT}"
        )
        self.check(text, ["beat main", "rest", "beat main"])
        self.assertEqual(self.column("tid"), [8, 7, 8])
        self.assertEqual(self.column("thread"), ["spin", None, "spin"])

    def test_an_id_that_comes_later_is_the_threads_too(self):
        stop = 'Thread 1 "loom" hit Breakpoint 1, f ()\n'
        self.check(f"{stop}{BT}Continuing.\n{header(1, 7)}{OTHER}", ["beat main", "rest"])
        self.assert_holds(self.samples, [{"tid": 7, "thread": "loom"}] * 2)

    def test_the_next_session_has_its_own_threads(self):
        self.check(
            f"{LISTING}[Inferior 1 (process 610) detached]\n{BT}",
            ["weft_beat ...", "wind_bobbin ...", "wind_bobbin ...", "beat main"],
        )
        self.assertNotIn("tid", self.samples[-1])

    def test_lldb_lists_threads_as_older_versions_introduce_them(self):
        rows = [f"thread #{n}: tid = 9{n}, 0x10 a`f{n} + 4, name = 't{n}'\n" for n in (1, 2)]
        frames = "frame #0: 0x10 a`f1 + 4\nframe #1: 0x20 a`main + 4\n"
        self.check(f"{rows[0]}{frames}", ["f1 main"])
        self.check(f"{''.join(rows)}(lldb) bt\n* thread #1\n{frames}", ["f2 ...", "f1 main"])
        self.assert_holds(self.samples, [{"tid": 92}, {"tid": 91, "thread": "t1"}])

    def test_a_sanitizer_tells_of_a_thread_after_its_stack(self):
        frame = "    #0 f a.c:1 (a+0x10)\n\n"
        report = (
            f"WARNING: ThreadSanitizer: data race\n  Write of size 8 at 0x7b by thread T1:\n{frame}"
            f"  Thread T1 'spin' (tid=TID, running) created by main thread at:\n{frame}"
        )
        self.check(report.replace("TID", "70") + report.replace("TID", "80"), ["f"] * 4)
        self.assertEqual(self.column("tid"), [70, 0, 80, 0])
        self.assertEqual(self.column("thread"), ["spin", None] * 2)

    def test_androids_threads_with_no_stack_are_gaps_and_all_have_the_process(self):
        self.check(
            '----- pid 6 at 2026-03-09 -----\n"a" sysTid=7 nice=0 sched=0/0\n\n'
            '"b" prio=5 tid=1 NATIVE\n| sysTid=8 nice=0\nat a.B.c(B.java:1)\n',
            ["a.B.c"],
            ("gap", 2),
        )
        self.assert_holds(self.samples, [{"pid": 6, "tid": 8}])
        cut = '"b" prio=5 tid=1 NATIVE\nat a.B.c(B.java:1)\n\n"c" prio=5 tid=2 NATIVE\n| gro'
        self.check(cut, ["a.B.c"], ("gap", 4))

    def test_a_java_threads_id_of_zero_is_none(self):
        thread = '"{}" prio=0 tid=0x0 nid=0x0 runnable\n\tat a.B.c(B.java:1)\n\n'
        self.check(thread.format("a") + thread.format("b"), ["a.B.c"] * 2)
        self.assertEqual((self.column("tid"), self.column("thread")), ([None] * 2, ["a", "b"]))
        self.check('"c@54" daemon prio=5 waiting\n\tat a.B.c(B.java:1)\n', ["a.B.c"])
        self.assertEqual(self.column("thread"), ["c@54"])

    def test_older_macos_has_one_colon_before_a_threads_name(self):
        self.check("Thread 3:  spinner\n0   Loom  0x100a12345 f + 5\n", ["f"])
        self.assert_holds(self.samples, [{"tid": 3, "thread": "spinner"}])

    def test_ios_names_a_thread_before_its_header(self):
        frame = "0   Loom  0x0000000100002051 main + 650\n"
        self.check(
            f"Thread 3 name:  spinner\nThread 3 Crashed:\n{frame}Thread 4:\n", ["main"], ("gap", 4)
        )
        self.assert_holds(self.samples, [{"tid": 3, "thread": "spinner", "crashed": True}])


class Crashes(DumpCase):
    def check_crash(self, text, crashed, signal):
        events = self.dump(self.write("dump", text))
        samples = of_type(events, "sample")
        self.assertEqual([int("crashed" in each) for each in samples], crashed)
        signals = of_type(events, "signal")
        self.assertEqual([each["name"] for each in signals], [signal] if signal else [])
        if signal and 1 in crashed:
            self.assertEqual(signals[0].get("tid"), samples[crashed.index(1)].get("tid"))

    def test_each_program_that_tells(self):
        for name, crashed, signal in (
            ("core", [0, 1], "SIGABRT"),
            ("coredump", [1, 0], None),
            ("lldb", [0, 0], None),
            ("sanitizer", [1, 0], "heap-use-after-free"),
            ("gfortran", [0], None),
            ("esp-idf", [1, 0], "abort"),
            ("cortex-m", [1], "HardFault"),
            ("apple", [0, 1], "SIGSEGV"),
            ("chromium", [1], "SIGABRT"),
            ("backtrace-symbols", [1], "SIGSEGV"),
            ("glog", [1], "SIGSEGV"),
            ("forrtl", [1], "SIGSEGV"),
            ("goroutines", [1, 0], "panic"),
            ("java", [0, 0], None),
        ):
            with self.subTest(name):
                self.check_crash((DATA / f"dumps/{name}.txt").read_text(), crashed, signal)

    def test_gdb(self):
        both = header(2, 8) + OTHER + header(1, 7) + BT
        segv, switch = "received signal SIGSEGV, Segmentation fault.\n", "[Switching to LWP 8]\n"
        earlier = f"[Switching to LWP 7]\nBreakpoint 1, f ()\n{BT}Continuing.\n\n"
        for text, crashed in (
            (f"Program {segv}{BT}", [1]),
            (f"Program received signal SIGSEGV: Segmentation fault.\n\n{FORTRAN}", [1]),
            (f"Program {segv}{both}", [0, 1]),
            (f"Program {segv}{switch}{both}", [1, 0]),
            (f"{earlier}Program {segv}{switch}{both}", [0, 1, 0]),
            (f'Thread 2 "a" {segv}{both}', [1, 0]),
            (f'Thread 2 "a" {segv}{switch}{BT}(gdb) thread 1\n(gdb) bt\n{OTHER}', [1, 0]),
            (f"Program {segv}{BT}Continuing.\n{BT}", [1, 0]),
            (f"Program {segv}{BT}Continuing.\nProgram terminated with signal SIGSEGV, S.\n", [1]),
            (f"Program terminated with signal 11, Segmentation fault.\n{TOP}{both}", [0, 1]),
            (
                "Application: a, signal: Segmentation fault\n"
                f"{both[:-len(BT)]}[KCrash Handler]\n{BT}",
                [0, 1],
            ),
        ):
            with self.subTest(text):
                self.check_crash(text, crashed, "SIGSEGV")
        self.check_crash(f"Program received signal SIGPIPE, Broken pipe.\n{BT}", [0], "SIGPIPE")

    def test_lldb_marks_one_thread_of_a_core(self):
        thread = (
            "thread #{}, stop reason = signal SIGSEGV: invalid address\nframe #0: 0x10 a`f + 4\n"
        )
        self.check_crash(f"* {thread.format(1)}  {thread.format(2)}", [1, 0], "SIGSEGV")

    def test_android_and_java(self):
        thread = "pid: 6, tid: {}, name: a  >>> a <<<\n{}#00 pc 0000902c  /a.so (f+1)\n"
        for signal, crashed, name in ("11 (SIGSEGV)", 1, "SIGSEGV"), ("35 (SIGRTMIN)", 0, None):
            text = thread.format(7, f"signal {signal}, code 1\n") + thread.format(6, "")
            self.check_crash(text, [crashed, 0], name)
        stacks = "\tat a.B.c(B.java:1)\nCaused by: a.Error\n\tat a.B.d(B.java:2)\n\t... 1 more\n"
        for start in 'Exception in thread "main" ', "FATAL EXCEPTION: main\nProcess: a, PID: 6\n":
            self.check_crash(f"{start}a.BadException: no\n{stacks}", [1, 0], "a.BadException")
        self.check(f"a.BadException: no\n{stacks}", ["a.B.c", "a.B.d ..."])
        self.assertEqual(self.column("crashed"), [None, None])

    def test_each_way_that_a_sanitizer_names_its_process(self):
        stack = "READ of size 1 at 0x60 thread T1\n    #0 0x10 in f /a.c:1\n"
        for start, pid in ("==7==", 7), ("==7== ", 7), ("==mill==7==", 7), ("==PID==", None):
            text = f"{start}ERROR: AddressSanitizer: heap-use-after-free on address 0x60\n{stack}"
            self.check_crash(text, [1], "heap-use-after-free")
            self.check(text, ["f"])
            self.assertEqual(self.column("pid"), [pid])
        freed = "==7==ERROR: AddressSanitizer: attempting double-free on 0x60 in thread T2:\n"
        self.check(f"{freed}    #0 0x10 in f /a.c:1\n", ["f"])
        self.assert_holds(self.samples, [{"pid": 7, "tid": 2, "crashed": True}])
        self.check(f"WARNING: ThreadSanitizer: data race (pid=8)\n{stack}", ["f"])
        self.assertEqual(self.column("pid"), [8])

    def test_redis_shows_one_frame_first_and_stars_the_thread(self):
        frame = "./redis-server *:6379({}+0x28)[0x401010]\n"
        start = f"# Redis crashed by signal: 11\nEIP:\n{frame.format('f')}\n"
        own, other = frame.format("f") + frame.format("main"), frame.format("rest")
        self.check_crash(f"{start}Backtrace:\n{own}", [1], "SIGSEGV")
        text = f"{start}6 redis-server\n{other}\n7 io_thd_1 *\n{own}"
        self.check_crash(text, [0, 1], "SIGSEGV")
        self.check(text, ["rest", "f main"])
        self.assert_holds(self.samples, [{"tid": 6}, {"tid": 7, "thread": "io_thd_1"}])

    def test_a_handlers_own_words_before_a_stack_of_macos(self):
        self.check_crash("Error: signal 6:\n0   Loom  0x100a12345 f + 5\n", [1], "SIGABRT")

    def test_the_cause_of_a_fault_that_printed_no_registers_is_not_the_nexts(self):
        again = "** BUS FAULT **\nFaulting instruction address (r15/pc): 0x00001010\n"
        prose = "when i run it on the board, there is a usage fault at the end of it\n"
        self.check_crash(again.replace("(r15/pc):", "="), [1], "BusFault")
        self.check_crash(prose + again, [1], "BusFault")
        self.check_crash("** USAGE FAULT **\n" + "booting\n" * 8 + again, [1], "BusFault")

    def test_fortran(self):
        self.check_crash(FORTRAN.replace("Backtrace for this error", GAVE_UP), [1], None)
        intel = (DATA / "dumps/forrtl.txt").read_text()
        self.check(intel, ["? cloth_mp_weave_ MAIN__ __libc_start_main"])
        frame = {"address": "0x401240", "module": "loom", "file": "cloth.f90", "line": 14}
        self.assert_holds(self.samples[0]["frames"][1:2], [frame])
        killed = "forrtl: error (78): process killed (SIGTERM)\n" + intel.split("\n", 1)[1]
        self.check_crash(killed, [0], None)

    def test_go_gives_a_signal_by_name_or_by_number(self):
        goroutine = "goroutine 1 [running]:\nmain.main()\n\t/a.go:1 +0x1\n"
        for signal in "SIGSEGV: segmentation violation", "0xb":
            text = f"panic: nil\n[signal {signal} code=0x1 addr=0x1]\n\n{goroutine}"
            self.check_crash(text, [1], "SIGSEGV")

    def test_what_is_no_crash(self):
        frames = "    #0 0x10 in f /a.c:1\n"
        self.check_crash(f"==1==ERROR: LeakSanitizer: detected memory leaks\n{frames}", [0], None)
        self.check_crash(f"WARNING: ThreadSanitizer: data race (pid=1)\n{frames}", [0], None)
        self.check_crash(f"panic: said the log\n{BT}", [0], None)
        goroutine = "goroutine 1 [running]:\nmain.main()\n\t/a.go:1 +0x1\n"
        self.check_crash(f"SIGQUIT: quit\n{goroutine}", [0], None)
        self.check_crash("R14(LR) = 0800060F\nR15(PC) = 08005276\nXPSR = 01000000\n", [0], None)


class Waits(DumpCase):
    def waits(self, text):
        return [each.get("wait") for each in of_type(self.dump(self.write("a", text)), "sample")]

    def test_a_monitor_names_its_holder_within_one_dump(self):
        lock = {"kind": "lock", "object": "loom.Bobbin 0x000000069ec19320"}
        released = JAVA.replace("- locked", "- eliminated")
        self.assertEqual(
            self.waits(JAVA + released),
            [{**lock, "holder": 102}, {"kind": "sleep"}, lock, {"kind": "sleep"}],
        )

    def test_a_thread_in_wait_has_given_its_monitor_up(self):
        sleep = "Native Method)\n"
        text = JAVA.replace(sleep, sleep + "\t- waiting on <0x000000069ec19320> (a loom.Bobbin)\n")
        self.assert_holds(self.waits(text), [{"holder": None}, {"kind": "condition"}])

    def test_the_holder_of_a_reentrant_lock_is_listed_after_its_stack(self):
        lock = "<0x10> (a java.util.concurrent.locks.ReentrantLock$NonfairSync)\n"
        text = (
            f'"a" #1 prio=5 nid=7\n\tat a.B.c(B.java:1)\n\t- parking to wait for  {lock}\n'
            '"b" #2 prio=5 nid=8\n\tat a.B.d(B.java:2)\n\n'
            f"   Locked ownable synchronizers:\n\t- {lock}"
        )
        self.assert_holds(self.waits(text)[0], {"kind": "lock", "holder": 8})

    def test_a_report_of_a_deadlock_repeats_its_threads(self):
        again = '"weaver":\n  waiting to lock monitor 0x1\n\n'
        again += '"weaver":\n\tat loom.Shuttle.pass(A.java:8)\n'
        self.assertEqual(len(self.waits(JAVA + again)), 2)
        self.check(again, ["loom.Shuttle.pass"])

    def test_other_tools_that_print_javas_threads(self):
        self.check(
            '"a" Id=7 BLOCKED on a.Lock@1b owned by "b" Id=9\n\tat a.B.c(B.java:1)\n'
            "\t-  blocked on a.Lock@1b\n\n"
            "Thread 8: (state = IN_JAVA)\n - a.B.d(int, long) @bci=4, line=2 (Compiled frame)\n",
            ["a.B.c", "a.B.d"],
        )
        wait = {"kind": "lock", "object": "a.Lock@1b", "holder": 9}
        self.assert_holds(self.samples, [{"tid": 7, "wait": wait}, {"tid": 8}])

    def test_a_state_in_a_java_threads_header(self):
        thread = '"a" prio=5 Id={} {}\n\tat a.B.c(B.java:1)\n\n'
        states = "BLOCKED", "TIMED_WAITING", "RUNNABLE"
        self.check("".join(thread.format(*each) for each in enumerate(states, 1)), ["a.B.c"] * 3)
        self.assertEqual(self.column("state"), ["waiting", "waiting", None])
        self.assertEqual(self.column("wait"), [{"kind": "lock"}, None, None])

    def test_androids_runtime_has_native_frames_above_javas(self):
        self.check(
            '----- pid 60 at 2026-03-09 -----\n"main" prio=5 tid=1 Native\n  | sysTid=61 nice=0\n'
            "  native: #00 pc 0000902c  /a.so (poll+8)\n  at a.Queue.next(Queue.java:3)\n",
            ["poll a.Queue.next"],
        )
        self.assert_holds(self.samples, [{"pid": 60, "tid": 61, "thread": "main"}])

    def test_go_says_what_a_goroutine_does(self):
        stack = "goroutine 1 [{}]:\nmain.main()\n\t/a.go:1 +0x1\n\n"
        states = "runnable", "syscall", "sync.Mutex.Lock", "IO wait, 2 minutes", "GC worker (idle)"
        self.check("".join(map(stack.format, states)), ["main.main"] * 5)
        self.assertEqual(self.column("state"), ["running", None] + ["waiting"] * 3)
        self.assertEqual(
            self.column("wait"), [None, None, {"kind": "lock"}, {"kind": "poll"}, None]
        )


class Decoders(DumpCase):
    def test_a_decoded_copy_names_the_raw_backtrace_wherever_it_stands(self):
        for lines in (
            "0x400d10a2: f at /a.c:1\n0x400d1121: g at /a.c:2 (discriminator 1)\n",
            "Decoding stack results\n0x400d10a2: f at /a.c line 1\n0x400d1121: g at /a.c line 2\n",
            "0x400d10a2 - f\n    at /a.c:1\n0x3ffb5e10 - pail\n    at ??:??\n0x400d1121 - g\n",
        ):
            for text in RAW + lines, f"{RAW}\nRebooting...\n\nIt decodes to:\n{lines}":
                self.check(text, ["f g"])
                self.assertEqual(self.samples[0]["frames"][0]["line"], 1)
        self.check(f"0x400d10a2: f at /a.c:1\n0x400d1121: g at /a.c:2\n\nfrom\n{RAW}", ["f g"])
        self.check(f"{RAW}  #0  0x400d10a2:0x3ffb5e10 in f at a.c:1\n", ["f ?"])

    def test_a_decoded_backtrace_of_another_crash_is_its_own(self):
        other = "Before:\n0x400d10a2: f at /a.c:1\n0x400d3000: h at /a.c:9\n"
        self.check(RAW + other, ["? ?", "f h"])

    def test_a_monitor_breaks_the_line_and_names_the_registers(self):
        self.check(
            "Guru Meditation Error: Core  0 panic'ed (LoadProhibited). Exception was unhandled.\n"
            "PC      : 0x400d10a2  PS      : 0x00060330  A0      : 0x800d1121\n"
            "0x400d10a2: f at /a.c:1\n\n"
            "EXCVADDR: 0x00000000  LBEG    : 0x4000c46c\n0x4000c46c: memset in ROM\n\n"
            "Backtrace:0x400d10a2:0x3ffb5e10\n"
            "0x400d10a2: f at /a.c:1\n (inlined by) e at /a.c:5\n\n"
            " 0x400d1121:0x3ffb5e30\n0x400d1121: g at /a.c:2\n",
            ["f e g"],
        )
        self.assert_holds(self.events, [{"name": "LoadProhibited"}, {"crashed": True}])
        self.assertTrue(self.samples[0]["frames"][0]["inlined"])

    def test_arduino_names_the_program_counter_first_and_some_frames_oddly(self):
        self.check(
            "PC: 0x400d10a2: f at /a.c line 1\nEXCVADDR: 0x00000000\n\nDecoding stack results\n"
            "0x400d10a2: f at /a.c line 1\n0x400d1121:  is in g() (/a.ino:2).\n"
            "0x400d1200: h(void at *)) (/a\n0x400d1300: loop() at /a.ino line 9\n",
            ["f g() ? loop()"],
        )

    def test_what_esphome_logs(self):
        self.check(f"02:40:18.696abort() was called at PC 0x4\n02:40:18.711{RAW}", ["? ?"])
        self.assertEqual(self.column("crashed"), [True])
        self.check(
            "[E][crash:3]:   BT0: 0x400D10A2  (backtrace)\n"
            "WARNING Decoded 0x400d10a2: f at /a.c:1\n"
            "[E][crash:3]:   BT1: 0x400D1121  (backtrace)\n"
            "WARNING Decoded 0x400d1121: g at /a.c:2\n",
            ["f g"],
        )

    def test_registers_with_no_backtrace_are_a_partial_sample(self):
        self.check(
            "MEPC    : 0x42001a10  RA      : 0x42001c44\n0x42001a10: f at /a.c:1\n", ["f ..."]
        )
        self.check(
            "[00:00:02.6] <err> os: ***** USAGE FAULT *****\n"
            "[00:00:02.6] <err> os: r3/a4:  0x00000001 r12/ip:  0x00000000 r14/lr:  0x000001b9\n"
            "[00:00:02.6] <err> os:  xpsr:  0x01000000\n"
            "[00:00:02.6] <err> os: Faulting instruction address (r15/pc): 0x000004a0\n"
            "[00:00:02.6] <err> os: Current thread: 0x20001898 (spin)\n",
            ["? ..."],
        )
        sample = {"thread": "spin", "frames": [{"address": "0x4a0"}]}
        self.assert_holds(self.events, [{"name": "UsageFault"}, sample])
        self.check(
            "***** MPU FAULT *****\n  Faulting instruction address:  0x57a\n" * 2, ["? ..."] * 2
        )


class Layouts(DumpCase):
    def test_frames_with_no_numbers_end_at_what_stands_between(self):
        frames = ["./a(f+0x1)[0x401010]\n", "./a(main+0x1)[0x401200]\n"]
        whole = "".join(frames)
        self.check(f"{whole}\n{whole}and again:\n{whole}", ["f main"] * 3)
        self.check("\n".join(frames * 2), ["f main f main"])
        for numbering in "#{} ", "{}: ", "[bt] ({}) ":
            numbered = "".join(numbering.format(n) + each for n, each in enumerate(frames * 2))
            self.check(f"{numbered}then\n{numbered}", ["f main f main"] * 2)
            self.assertEqual(self.column("process"), [None, None])

    def test_a_program_that_changed_its_name_and_a_null_address(self):
        self.check(
            "mill *:6379(f+0x28)[0x401010]\n/a.so(+0x10)[0x7f10]\n"
            "mill *:6379(main+0x4)[0x401200]\n",
            ["f ? main"],
        )
        self.assertEqual(self.samples[0]["frames"][0]["module"], "mill")
        self.check("postgres: a b [local] SELECT(f+0x28)[0x401010]\n", ["f"])
        self.assertEqual(self.samples[0]["frames"][0]["module"], "postgres")
        self.check(
            "0   ???   000000000000000000 0 + 0\n1   Loom  0x100a12345 main + 5\n", ["? main"]
        )

    def test_a_stack_keeps_the_dialect_that_introduces_it(self):
        self.check("Received signal 6\n#0 0x10 f() [a.cc:1:2]\n#1 0x20 g (int)\n", ["f() g (int)"])
        self.check("Stack trace of thread 7:\n#0 0x10 f (mill)\n", ["f"])

    def test_what_markdown_and_lldb_do_to_names(self):
        self.check("+ frame \\#0: 0x10 a\\`\\_\\_f(n=\\<none\\>) at a.c:1  \n", ["__f"])
        self.check(
            "frame #0: 0x10 a`A::operator(this=0x1)() at a.cc:1\n"
            "frame #3: 0x20 a`decltype(f=0x1)(fp)) call<void (*)(int)>(void (*)(int)) at a.h:2\n",
            ["A::operator() call<void (*)(int)>"],
        )

    def test_what_is_left_of_a_cut_part_is_not_taken_for_it(self):
        lldb = "frame #0: 0x10 libloom.so.10`f + 1 at a.c:1\nframe #1: 0x20 "
        android = "#00 pc 0000902c  /data/app/a.so (f+1)\n#01 pc 00009040  /data/ap"
        apple = "0   Loom  0x100a12345 f + 5\n1   Loom  0x100a1"
        for text, stack, part in (
            (f"{lldb}a.so`g + 2 at Loom.cp", "f g ...", "file"),
            (f"{lldb}a.so`spi", "f ? ...", "function"),
            (f"{lldb}libloom.so.1", "f ? ...", "module"),
            (android, "f ? ...", "module"),
            (android[: -len("40  /data/ap")], "f ...", None),
            ("#0 0x10 in f /src/a.c:1\n#1 0x20 in g /sr", "f g ...", "file"),
            (apple, "f ...", None),
        ):
            with self.subTest(text):
                self.check(text, [stack], ("truncated", 2))
                self.assertNotIn(part, self.samples[0]["frames"][-1])
        self.check(android.replace("40  /data/ap", "40  /bin/loom"), ["f ?"])
        self.check("#0  0x1010 in ???\n#1  0x1020 in ?", ["? ? ..."], ("truncated", 2))
        self.assertNotIn("function", self.samples[0]["frames"][1])

    def test_a_text_that_ends_early_in_a_frame_with_no_number(self):
        for stack, start in (
            ('"a" Id=7\n\tat a.f(B.java:1)\n', "\ta"),
            ("goroutine 1 [running]:\na.f()\n\t/a.go:1 +0x1\n", "example.org/lo"),
            ("/bin/loom(a.f+0x2a)[0x55d0c0a01240]\n", "/lib/x86_64-"),
            ("0   Loom  0x100a12345 a.f + 5\n", "1   Lo"),
            ("    @     0x55d0c0a01290 a.f\n", "    @  "),
        ):
            with self.subTest(stack):
                self.check(stack + start, ["a.f ..."], ("truncated", stack.count("\n") + 1))
                self.check(stack + "```", ["a.f"])

    def test_abseil_has_sizes_and_starts_with_the_program_counter(self):
        self.check(
            "*** SIGABRT received at time=1773046800 on cpu 1 ***\n"
            "PC: @     0x7f10aa28aeec  (unknown)  raise\n"
            "    @     0x7f10aa23c050       3312  (unknown)\n"
            "    @     0x55d0c0a01240         48  (anonymous namespace)::wind()\n"
            "    @ ... and at least 5 more frames\n",
            ["raise ? (anonymous namespace)::wind() ..."],
        )
        self.assertEqual(self.column("crashed"), [True])

    def test_glog_with_no_names_and_with_no_stack_for_a_failed_check(self):
        failed = "*** Check failure stack trace: ***\n"
        self.check(f"{failed}    @     0x55d0c0a01240\n    @     0x7f10aa23c050\n", ["? ?"])
        self.check(failed + (DATA / "dumps/glog.txt").read_text(), ["? Bobbin::wind() main ?"])

    def test_glibc_aborted_and_the_paste_ends_inside_a_path(self):
        text = "======= Backtrace: =========\n/lib/libc.so.6(cfree+0x6c)[0x7f10aa22724a]\n"
        self.check(text, ["cfree"])
        self.assertEqual([each["name"] for each in of_type(self.events, "signal")], ["SIGABRT"])
        self.check(f"{text}/lib/li\n```\n", ["cfree ..."], ("corrupt", 3))
        self.check(f"{text}/bin/loom\n", ["cfree"])

    def test_remarks_after_a_frame(self):
        self.check("#0  0x00001010 in f () from /lib/liba.so.6 <-- it crashes here\n", ["f"])
        self.assertEqual(self.samples[0]["frames"][0]["module"], "liba.so.6")
        self.check("0   Loom  0x100a12345 0x100a00000 + 0x12345\t// wind + 0x8\n", ["wind"])

    def test_a_line_about_a_lock_that_markdown_made_a_bullet(self):
        stack = "at a.B.c(B.java:1)\n\n*   waiting to lock <0x69> (a a.L)\n    at a.B.d(B.java:2)\n"
        self.check(f'"a" Id=7\n{stack}', ["a.B.c a.B.d"])
        self.assertEqual(self.column("wait"), [{"kind": "lock", "object": "a.L 0x69"}])

    def test_another_processes_words_inside_a_frame_are_no_name(self):
        text = "Received signal 6\n#0 0x10 f()\n#1 0x20 Received signal 6\n#2 0x30 g()\n"
        self.check(text, ["f() ? g()"], ("corrupt", 3))

    def test_what_else_markdown_does_to_a_frame(self):
        self.check("# 0  0x00001010 in f () at a.c:1\n# 1  g () at a.c:2\n# 2 notes\n", ["f g"])
        self.check("\\#0  0x00001010 in f \\(a=1\\,\nb=2\\) at my\\_a\\.c&#8203;:4\n", ["f"])
        self.assert_holds(self.samples[0]["frames"], [{"file": "my_a.c", "line": 4}])
        self.check("#00 pc 0000902c  /lib/[liba.so](http://liba.so/) (f+1)\n", ["f"])
        self.assertEqual(self.samples[0]["frames"][0]["module"], "liba.so")

    def test_frames_that_lost_their_hash_in_a_commit_message(self):
        self.check(BT.replace("#", ""), ["beat main"])

    def test_androids_paths_and_tags_are_no_arguments(self):
        start = "==6==ERROR: AddressSanitizer: SEGV on 0x0\nREAD of size 4 thread T9\nanother log\n"
        self.check(f"{start}    #0 0x76d10a7  (/data/app/a==/liba.so+0x10a7)\n", ["?"])
        self.assert_holds(self.samples, [{"tid": 9, "crashed": True}])
        self.check("#00 pc 0000902c /a.so (f+1) [armeabi-v7a::05a6ab57]\n", ["f"])

    def test_google_play_numbers_every_frame_zero(self):
        stack = "".join(f"  #00  pc 0000902c  /a.so ({name}+1)\n" for name in "fgh")
        self.check(f"{stack}\n{stack}", ["f g h"] * 2)

    def test_the_x_servers_frames_have_numbers_and_may_wrap(self):
        self.check(
            "[ 7.720] (EE) 0: /bin/X (f+0x56) [0x593a46]\n"
            "[ 7.720] (EE) 1: /bin/X (0x400000+0x197b99) \n[0x597b99]\n"
            "[ 7.721] (EE) 2: /lib/libc.so.6 (?+0x0) [0x7f2a43e189f0]\n",
            ["f ? ?"],
        )
        self.assert_holds(self.samples[0]["frames"][1:2], [{"address": "0x597b99", "module": "X"}])

    def test_checks_that_fail_together_may_mix_their_frames(self):
        text = "*** Check failure stack trace: ***\n" * 2 + "    @     0x55d0c0a01240 f\n" * 2
        self.check(text, ["f f"], ("corrupt", 2))

    def test_a_stack_in_an_unknown_layout_gets_a_note(self):
        self.check(BT + " do_sync+0x1c/0x40\n" * 3, ["beat main"])
        self.assertIn("from line 3 on", str(self.verdict["notes"]))
        self.check(BT + "   0x1010 <f+4>:\tmov eax,[rbp+0x10]\n" * 3, ["beat main"])
        self.assertNotIn("notes", self.verdict)

    def test_a_frame_in_a_layout_that_its_user_gave_lldb_is_a_finding(self):
        text = "frame #0: 0x10 a`f + 4\n\nframe #0    f     0x0000000010 a at a.c:1\n"
        self.check(text, ["f"], ("corrupt", 3))

    def test_an_unknown_position_is_no_part_of_a_name(self):
        self.check("#0 0x10 in f ??:?\n#1 0x20 in g ??:0\n#2 0x30 in h :? (a+0x1)\n", ["f g h"])

    def test_a_tombstones_memory_has_numbers_and_is_no_stack(self):
        self.check("#00 pc 0000902c  /a.so (f+1)\nstack:\n    #00  e8ab1334  00000000\n", ["f"])


class LooseFormats(DumpCase):
    def folded(self, text):
        return self.text("convert", self.write("a", text), "--to", "folded", "-o", "-")

    def test_counts_under_any_usual_heading_and_with_commas(self):
        for text in (
            "pc,sample_count\n0x8000124,1200\n",
            'PC,Num hits\n0x8000124,"1,200"\n',
            "0x8000124 1,200\n",
            "PC;Samples\n08000124;1 200\n",
            "08000124\t1,200\n",
        ):
            self.assertEqual(self.folded(text), "0x8000124 1200\n")
        self.assertEqual(self.folded("a;b 1,200\n"), "a;b 1200\n")
        self.assertEqual(
            self.faults(self.write("a", "pc,count\n0x8d40,1,200\n0x8d44,2\n0x8d48,2\n")),
            [("corrupt", 2)],
        )

    def test_a_column_that_may_hold_counts_gets_a_note(self):
        self.assertEqual(self.folded("pc,tally\n0x8d40,7\n"), "0x8d40 1\n")
        self.assertIn("column", self.said)

    def test_folded_stacks_that_read_as_they_stand_have_no_prefix(self):
        for root in "[1] worker", "(2) worker", "3: worker", "io | net":
            self.assertEqual(self.folded(f"{root};f 3\n"), f"{root};f 3\n")

    def test_what_only_looks_like_one_is_refused(self):
        for text, cause in (
            ("events: Ir\nfn=main\n" + "10 100\n" * 99, "callgrind"),
            ("08000124 20000200\n080001a8 20000300\n", "second column"),
            ("0x8000124,0x80002a0\n0x80001a8,0x80003b0\n", "second column"),
            ("Process Name, Stack, Address, Count\na.exe, a!f, 0x401a10, 1\n", "xperf"),
            (
                "Module, Function, Address, Thread ID, Flags, Count\na, f, 0x401a10, 9, r, 1\n",
                "no record",
            ),
            ('{"bug_type":"309","os_version":"macOS"}\n', "Console"),
            ("a 1\nb 2\nc 3\nwhat now?\nnothing.\n", "no record"),
            ("seen in Thread 7 (weaver):\n    0x401a10 f\n", "no record"),
        ):
            with self.subTest(text[:30]):
                self.refused("dump", self.write("a", text), saying=cause)
