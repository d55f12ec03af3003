"""Frames as programs lay them out, and as pastes leave them. All are synthetic."""

from tests.dumps import BT, DumpCase
from tests.support import DATA, of_type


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
        for words in "Received signal 6", "[6:7:FATAL:a.cc(1)] No such process (3)":
            text = f"Received signal 6\n#0 0x10 f()\n#1 0x20 {words}\n#2 0x30 g()\n"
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

    def test_a_position_with_no_line_or_after_several_blanks(self):
        self.check("#0 0x10 in f(int) fuzz.cpp\n#1 0x20 in main /a.c:2:1\n", ["f(int) main"])
        self.assertEqual(self.samples[0]["frames"][0]["file"], "fuzz.cpp")
        self.check(BT.replace(") at", ")     at", 1), ["beat main"])
        self.assertEqual(self.samples[0]["frames"][0]["line"], 3)

    def test_signatures_of_a_heap_dump_and_names_after_an_address(self):
        frame = "at a.B.c(Ljava/lang/String;)Ljava/lang/Object; (B.java:1)\n"
        self.check(f'"a" Id=7\n{frame}', ["a.B.c"])
        self.check("/bin/loom(+0x4ef1) [0x5619ead89157] loom::wind()\n", ["loom::wind()"])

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
