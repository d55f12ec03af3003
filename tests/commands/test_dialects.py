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

    def test_zephyr_names_the_thread_whole(self):
        fault = "Faulting instruction address (r15/pc): 0x00001010\n"
        self.check(f"{fault}Current thread: 0x20000128 (bobbin_winder_left)\n", ["? ..."])
        self.assertEqual(self.column("thread"), ["bobbin_winder_left"])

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
        llvm = "Stack dump without symbol names (ensure you have llvm-symbolizer):\n"
        self.check_crash(f"{llvm}0   Loom  0x100a12345 f + 5\n", [1], None)
        self.check_crash("Error: signal 6:\n0   Loom  0x100a12345 f + 5\n", [1], "SIGABRT")

    def test_the_cause_of_a_fault_that_printed_no_registers_is_not_the_nexts(self):
        again = "** BUS FAULT **\nFaulting instruction address (r15/pc): 0x00001010\n"
        prose = "when i run it on the board, there is a usage fault at the end of it\n"
        self.check_crash(again.replace("(r15/pc):", "="), [1], "BusFault")
        self.check_crash(prose + again, [1], "BusFault")
        self.check_crash("** USAGE FAULT **\n" + "booting\n" * 8 + again, [1], "BusFault")

    def test_all_general_registers_may_stand_between_those_that_matter(self):
        general = "".join(f"r{number:02}: 0x00000000\n" for number in range(13))
        text = f"psr: 0x01000000\n{general}lr: 0x00008b95\npc: 0x000098c1\nhard fault\n"
        self.check_crash(text, [1], "HardFault")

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
