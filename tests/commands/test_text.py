"""Forms of text dump that the recorded fixtures lack. All are synthetic."""

import re

from tests.support import Case, leaves, of_type

ROUND = "Thread 2 (LWP 8):\n#0  0x10 in a () at a.c:1\nThread 1 (LWP 7):\n#0  0x20 in b ()\n"


class Text(Case):
    def events(self, text, **options):
        return self.dump(self.write("dump", text), **options)

    def stacks(self, text, **options):
        samples = of_type(self.events(text, **options), "sample")
        return [[frame.get("function") for frame in sample["frames"]] for sample in samples]

    def test_a_time_stamp_follows_its_round(self):
        text = "".join(f"{ROUND * 7}TS 000000005.{second} 2024-01-18\n" for second in range(1, 400))
        times = [event["time_ns"] for event in self.events(text)]
        self.assertEqual(
            times, [second * 10**9 + 5 for second in range(1, 400) for _ in range(14)]
        )

    def test_prompts_pagers_and_the_programs_output_are_passed_over(self):
        text = (
            "(gdb) #0  0x10 in a (x=1,\n"
            "--Type <RET> for more, q to quit, c to continue without paging--\n"
            "    y=2)\n    at a.c:1\n"
            "#1 in the charts\n"
            "---Type <return> to continue, or q <return> to quit---"
            "#1  0x20 in _Z1bi\n    (z=3) at b.c:2\n"
            "(gdb) up\n#1  0x20 in b (z=3) at b.c:2\n"
        )
        self.assertEqual(self.stacks(text), [["a", "b(int)"]])

    def test_a_header_serves_one_sample(self):
        events = self.events('Thread 3 (Thread 12.34 "a (b) \\"c"):\n#0  a ()\n#0  b ()\n')
        self.assert_holds(events, [{"pid": 12, "tid": 34, "thread": 'a (b) \\"c'}, {"tid": None}])

    def test_lost_and_cut_frames_are_reported(self):
        self.assertEqual(
            self.faults(self.write("a", "#0  a ()\n#2  0x1 in c ()\n")), [("corrupt", 2)]
        )
        self.assertEqual(
            self.faults(self.write("a", "#0  a ()\n#1  0x1 in b (x=1, y")), [("truncated", 2)]
        )
        self.assertEqual(self.stacks("#0  a ()\n#1  0x1 in half_a_na", status=1), [["a", None]])

    def test_cuda_focus_launches_and_failed_samples(self):
        text = (
            "[Switching focus to CUDA kernel 0, grid 1, block (2,0,0), thread (5,0,0), device 0]\n"
            "#0  0x10 in scale<float>\n   <<<(30,1,1),(256,1,1)>>> (data=0x7) at s.cu:13\n"
            'Thread 1 "s" received signal CUDA_EXCEPTION_14, Warp Illegal Address.\n'
            "Focus not set on any active CUDA kernel.\n"
            "Program received signal SIGINT, Interrupt.\n"
        )
        thread = "block (2,0,0) thread (5,0,0)"
        self.assert_holds(
            self.events(text),
            [
                {"thread": thread, "frames": [{"function": "scale<float>", "line": 13}]},
                {"name": "CUDA_EXCEPTION_14"},
            ],
        )
        self.assert_holds(self.json("validate", "dump", status=1), {"samples": 1, "missing": 1})

    def test_steps_compare_only_registers_in_both_listings(self):
        def listing(**values):
            return "".join(
                f"{name:15}{value:19} 0\n" if value[0] == "0" else f"{name:15}{value}\n"
                for name, value in values.items()
            )

        first = listing(r0="0x1", r1="0x1", r2="<unavailable>", v0="{u8 = {0x0, 0x1}}")
        second = listing(r0="0x00A", r2="0x5", v0="{u8 = {0x0, 0x2}}")
        changed = {"r0": "0xa", "v0": "{u8 = {0x0, 0x2}}"}
        one, two = "=> 0x10:\tmov r0\n", "=> 0x14 <f+4>:\tnop\n"
        for text in one + first + two + second, first + one + second + two:
            self.assert_holds(
                self.events(text), [{"changed": changed}, {"function": "f", "changed": None}]
            )

    def test_mi_learns_threads_modules_and_the_ending(self):
        text = (
            '=library-loaded,id="/l/a.so",ranges=[{from="0x100",to="0x200"}]\n'
            '=thread-created,id="2"\n~"[New Thread 0x7f (LWP 42)]\\n"\n'
            '*stopped,reason="signal-received",signal-name="SIGUSR1",thread-id="1"\n'
            "7-stack-list-frames --thread 2\n"
            '7^done,stack=[frame={addr="0x110",func="??"}]\n'
            '=library-unloaded,id="/l/a.so"\n'
            'no newline from the program^done,stack=[{addr="0x110"}]\n'
            '*stopped,reason="exited",exit-code="012"\n'
        )
        self.assert_holds(
            self.events(text),
            [
                {"type": "load", "size": 256},
                {"type": "signal", "name": "SIGUSR1", "tid": 1},
                {"tid": 42, "frames": [{"function": None, "module": "a.so"}]},
                {"type": "unload", "address": "0x100"},
                {"tid": 1, "frames": [{"module": None}]},
            ],
        )
        self.assertEqual(self.json("info", "dump")["ended"], "exit 10")

    def test_the_older_wallclock_layout_has_only_percentages(self):
        text = (
            "313 stack samples taken\n\n"
            "81.789% =====\n  1: a   (at :-1)\n\n"
            "18.211% =====\n  1: b   (at b.c:2)\n"
        )
        self.assertEqual(leaves(self.events(text)), ["a"] * 256 + ["b"] * 57)
        one_more = text.replace(
            "313 stack samples taken", "314 stack samples taken\n2 unique stacks sampled"
        )
        self.run_program(
            "validate",
            self.write("a", one_more.replace("81.789", "81.529").replace("18.211", "18.153")),
        )
        self.refused("dump", self.write("a", text.split("\n", 1)[1]), saying="stack samples taken")
        self.assertEqual(
            self.json("validate", self.write("a", text.split("18.2")[0]), status=1)["missing"], 57
        )

    def test_eu_stack_with_positions_on_the_line_and_no_names(self):
        text = (
            "TID 7:\n#0  0x10 f(int, char) - /a b/x.so x.c:3:9\n"
            "#1  0x20 - 1 - /a b/x.so\n#2  0x30\n"
        )
        frames = [
            {"function": "f(int, char)", "module": "x.so", "line": 3},
            {"function": None, "module": "x.so"},
            {"address": "0x30"},
        ]
        self.assert_holds(self.events(text), [{"tid": 7, "frames": frames}])

    def test_uftrace_values_stay_with_their_calls_across_batches(self):
        call = (
            "1.{0:09} 7: [entry] f(int)(10) depth: 0\n  args[0] number: {0}\n"
            "1.{0:09} 7: [exit ] f(int)(10) depth: 0\n  retval string: r: {0}\n"
        )
        events = self.events("".join(call.format(i) for i in range(3000)))
        self.assertEqual([event["args"] for event in events[::2]], [[str(i)] for i in range(3000)])
        self.assertEqual(
            [event["retval"] for event in events[1::2]], [f"r: {i}" for i in range(3000)]
        )

    def test_the_arguments_of_a_broken_uftrace_record_go_to_no_other_call(self):
        text = "1.0 7: [entry] f(10) depth: 0\n  args[0] d: 1\n1.1 7: [ent\n  args[0] d: 2\n"
        self.assertEqual([event["args"] for event in self.events(text, status=1)], [["1"]])

    def test_an_mi_page_past_the_end_of_a_stack_is_no_loss(self):
        text = (
            "1-stack-list-frames 0 1\n"
            '1^done,stack=[frame={level="0",func="a"},frame={level="1",func="b"}]\n'
            "2-stack-list-frames FROM 9\n"
            '2^error,msg="-stack-list-frames: Not enough frames in stack."\n'
        )
        for first, doubts in ("2", {}), ("5", {"partial": 1}):
            verdict = self.json("validate", self.write("a", text.replace("FROM", first)))
            self.assertEqual(verdict, {"samples": 1, "missing": 0, "findings": [], **doubts})

    def test_folded_stacks_read_back(self):
        text = "0x10 1\nmain;f(int, char);g 2\nmain;operator new 40000000000\n"
        self.assertEqual(
            self.text("convert", self.write("a", text), "--to", "folded", "-o", "-"), text
        )
        self.assertEqual(
            self.faults(self.write("a", text + "main;cut\nmain 1\n")), [("corrupt", 4)]
        )

    def test_folded_escapes_are_undone_only_where_the_export_needs_them(self):
        text = r"""# samples 12
            \x23 c 1
            \x23 c;worker\x201.5 1
            \x20a;b\x20 1
            \x3e x\x20y;\x23 1
            \x41;\x0a 1
        """
        self.assertEqual(
            [stack[::-1] for stack in self.stacks(text)],
            [
                ["# c"],
                ["# c", "worker 1.5"],
                [" a", "b "],
                [r"> x\x20y", r"\x23"],
                [r"\x41", r"\x0a"],
            ],
        )
        self.assertNotIn("comment", self.said)

    def test_names_that_look_like_comments_padding_or_counts_come_back(self):
        for names in ["# c"], ["# c", "main"], ["#"], [" a ", " b "], ["> a"], ["main", "worker 1"]:
            with self.subTest(names):
                frames = ",".join(f'frame={{func="{name}"}}' for name in reversed(names))
                self.write("log", f"^done,stack=[{frames}]\n")
                folded = self.text("convert", "log", "--to", "folded", "-o", "-")
                self.assertEqual(self.stacks(folded), [names[::-1]])

    def test_a_folded_comment_that_looks_like_a_stack_gets_a_note(self):
        text = "# make; sleep 10\nmain;a 1\n# c;main 5\n# c;old 6\n"
        self.assertEqual(self.stacks(text), [["a", "main"]])
        self.assertRegex(self.said, r"\A.*note: line 3 looks like a stack.*\n\Z")

    def test_folded_lines_may_be_longer_than_what_is_looked_at(self):
        for size in 600_000, 2**20 - 8, 2**20 - 7, 2**20 - 6, 3_000_000:
            for counts, ending in ("2", "\n"), ("7 2", "\r\n"):
                with self.subTest(size=size, counts=counts):
                    names = [letter * size for letter in "abc"]
                    text = "".join(f"main;{name} {counts}{ending}" for name in names)
                    weights = self.self_weights(self.write("a", text))
                    self.assertTrue(weights == dict.fromkeys(names, 2))

    def test_bytes_that_are_not_utf8_and_escapes_stay_harmless(self):
        path = self.write("a", b'^done,stack=[frame={func="caf\xe9\\033[2J\\n;x"}]\n')
        self.assertEqual(leaves(self.dump(path)), ["caf\ufffd\x1b[2J\n;x"])
        for command in ["dump"], ["report"], ["convert", "--to", "callgrind", "-o", "-"]:
            self.assertIn("caf\ufffd\\x1b[2J\\x0a;x", self.text(*command, path))
        self.assertEqual(
            self.text("convert", path, "--to", "folded", "-o", "-"), "caf\ufffd\\x1b[2J\\x0a:x 1\n"
        )


class Inlining(Case):
    def inlined(self, text):
        return [
            frame["function"]
            for frame in self.dump(self.write("a", text))[0]["frames"]
            if frame.get("inlined")
        ]

    def test_gdb_leaves_out_the_address_of_an_inlined_calls_caller(self):
        stack = "#0  0x10 in a () at a.h:1\n#1  b () at b.h:2\n"
        stack += "#2  c () at c.c:3\n#3  0x20 in d () at c.c:9\n"
        self.assertEqual(self.inlined(stack), ["a", "b"])
        self.assertEqual(self.inlined(re.sub("0x\\d+ in ", "", stack)), [])

    def test_others_repeat_it_and_so_does_recursion(self):
        stack = "    #0 0x10 in a a.h:1\n    #1 0x10 in b b.c:2\n"
        stack += "    #2 0x20 in c c.c:3\n    #3 0x20 in c c.c:3\n"
        self.assertEqual(self.inlined(stack), ["a"])

    def test_such_a_frames_line_does_not_make_it_another_function(self):
        stacks = (
            f"#0  0x10 in get () at {name}:1\n#1  main () at m.c:2\n" for name in ("a.h", "b.h")
        )
        self.run_program("convert", self.write("a", "".join(stacks)), "-o", "a.tmill")
        for source in "a", "a.tmill":
            self.assertEqual(
                [row["function"] for row in self.json("report", source)["functions"]],
                ["get", "main"],
            )
