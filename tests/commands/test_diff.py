"""The verdicts of `diff`. These traces are synthetic; tests/record has real ones."""

import random
from collections import Counter

from tests.commands.test_analysis import CALLS
from tests.support import DATA, Case


class Diff(Case):
    def profile(self, name, seed, hot_weight):
        draws = Counter(random.Random(seed).choices(range(200), [hot_weight] + [1] * 199, k=5000))
        return self.write(
            name, "".join(f"main;f{index} {count}\n" for index, count in draws.items())
        )

    def test_noise_is_no_difference(self):
        for seed in range(1, 20):
            self.run_program(
                "diff", self.profile("a", seed, 20), self.profile("b", -100 - seed, 20)
            )

    def test_a_regression_fails_at_its_threshold(self):
        before, after = self.profile("a", 1, 20), self.profile("b", 2, 40)
        result = self.json("diff", before, after, status=1)
        self.assertEqual([row["function"] for row in result["functions"] if row["fails"]], ["f0"])
        self.assertIn(
            "1 function grew", self.text("diff", before, after, "--threshold", "5", status=1)
        )
        self.run_program("diff", before, after, "--threshold", "10")
        self.run_program("diff", after, before, "--threshold", "5")

    def test_steps_part_at_a_flipped_bit(self):
        reference = DATA / "logs/arm-steps.txt"
        self.assertIn("the same events", self.text("diff", reference, reference))
        faulty = self.write(
            "b",
            reference.read_text().replace("0x90ff ", "0x90f7 ")
            + "Program terminated with signal SIGSEGV, x\n",
        )
        result = self.json("diff", reference, faulty, status=1)
        self.assert_holds(
            result,
            {
                "after": {"ended": "signal SIGSEGV"},
                "divergence": {
                    "index": 4,
                    "cause": "values",
                    "registers": [{"name": "r5", "bits": [3]}],
                },
            },
        )
        self.assertIn(
            "r5: 0x90ff before, 0x90f7 after; xor 0x8, bit 3",
            self.text("diff", reference, faulty, status=1),
        )

    def test_calls_part_where_the_flow_does(self):
        other = self.write("b", CALLS.replace(" 7:", " 9:").replace("g(30)", "h(40)"))
        result = self.json("diff", self.write("a", CALLS), other, status=1)
        self.assert_holds(
            result["divergence"],
            {"index": 4, "before": {"function": "g"}, "after": {"function": "h"}},
        )
        self.refused("diff", "a", DATA / "gdb/pmp.txt", saying="has no samples")


class Times(Case):
    def run_of(self, name, stacks, threads=1, state="running", ended=True):
        """A sample of each thread for each of `stacks`, a millisecond apart."""
        lines = [
            f"sample time={tick * 10**6} period=1000000 pid=1 tid={tid + 1} {state} "
            + " ".join(f"frame function={function}" for function in reversed(stack.split(";")))
            for tick, stack in enumerate(stacks)
            for tid in range(threads)
        ]
        (self.folder / name).parent.mkdir(exist_ok=True)
        return self.write_trace(name, "\n".join(lines + ["signal text=SIGABRT"] * ended) + "\n")

    def mixed(self, name, ended=True, **amounts):
        stacks = [f"main;{function}" for function, count in amounts.items() for _ in range(count)]
        random.Random(name).shuffle(stacks)
        return self.run_of(name, stacks, ended=ended)

    def test_twice_the_work_shows_in_time(self):
        runs = self.mixed("a", hot=1000), self.mixed("b", hot=2000)
        self.assertRegex(self.text("diff", *runs), r"1\.000 s +2\.000 s\* +hot")
        result = self.json("diff", *runs, "--slower", 50, status=1)
        self.assert_holds(
            result,
            {"slower": True, "before": {"time_ns": 10**9}, "after": {"time_ns": 2 * 10**9}},
        )
        self.run_program("diff", *runs, "--slower", 150)
        self.run_program("diff", *reversed(runs), "--slower", 1)

    def test_one_function_may_be_slower_while_the_whole_is_not(self):
        runs = self.mixed("a", f=500, g=1500), self.mixed("b", f=1000, g=1000)
        result = self.json("diff", *runs, "--slower", 20, status=1)
        self.assertEqual([row["function"] for row in result["functions"] if row["fails"]], ["f"])
        self.run_program("diff", *runs, "--slower", 30)

    def test_lost_samples_are_no_speed_up(self):
        sample = "sample period=1000000 frame function=f"
        self.write_trace(
            "a", f"{sample} time=0 count=500\ngap time=500000000 period=500000000 count=500\n"
        )
        self.write_trace("b", f"{sample} time=0 count=1000\n")
        self.run_program("diff", "a", "b", "--slower", 5)

    def test_a_cheaper_function_does_not_make_the_others_grow(self):
        self.run_program(
            "diff", self.mixed("a", f=2000, g=500), self.mixed("b", f=20, g=510), "--threshold", 5
        )
        cut = self.mixed("c", False, f=2000, g=500), self.mixed("d", False, f=20, g=510)
        self.run_program("diff", *cut, "--threshold", 5, status=1)

    def test_times_must_be_known_on_both_sides_or_neither(self):
        folded = self.write("a.folded", "main;hot 100\n"), self.write("b.folded", "main;hot 200\n")
        self.run_program("diff", *folded, "--slower", 20, status=1)
        self.assertIn("have no times", self.said)
        self.refused(
            "diff",
            self.mixed("a", hot=100),
            folded[0],
            "--slower",
            20,
            saying="does not say how long",
        )

    def in_step(self, name, first=10):
        rng = random.Random(name)
        lengths = [
            (phase, rng.randint(1, most))
            for _ in range(40)
            for phase, most in (("f", first), ("g", 10))
        ]
        return self.run_of(
            name, [f"main;{phase}" for phase, ticks in lengths for _ in range(ticks)], 16
        )

    def test_threads_in_step_are_one_observation(self):
        for pair in range(15):
            self.run_program("diff", self.in_step(f"a{pair}"), self.in_step(f"b{pair}"))
        self.run_program("diff", "a0", self.in_step("slow", 40), status=1)

    def test_a_long_wait_is_one_observation(self):
        for name, ticks in ("a", 1000), ("b", 1600):
            self.run_of(name, ["main;fetch"] * ticks + ["main;store"] * 1000, state="waiting")
        self.run_program("diff", "a", "b")
        self.run_program("diff", "a", "b", "--slower", 20, status=1)

    def test_the_spread_of_a_folder_is_its_noise(self):
        def runs(name, shares):
            for index, share in enumerate(shares):
                self.write(
                    f"{name}/{index}", f"main;f {share * 100}\nmain;g {10000 - share * 100}\n"
                )
            return name

        wide, narrow = runs("wide", [30, 50, 35, 45, 40]), runs("narrow", [40, 40, 41, 39, 40])
        self.run_program("diff", wide, runs("also-wide", [55, 38, 49, 44, 52]))
        self.run_program("diff", wide, "also-wide/0")
        self.run_program("diff", "wide/0", "also-wide/0", status=1)
        result = self.json("diff", narrow, runs("shifted", [48, 47, 48, 49, 48]), status=1)
        self.assert_holds(result["after"], {"runs": 5, "samples": 50000})


class Names(Case):
    def test_one_function_under_two_names(self):
        for before, after in [
            ("f", "f.constprop.0"),
            ("f.isra.0", "f.part.3.cold"),
            ("ns::f(int) [clone .constprop.0]", "ns::f(int)"),
            ("ns::Table::find", "ns::Table::find(char const*) const"),
            ("sum<long>", "long sum<long>(std::vector<long, std::allocator<long> > const&)"),
            ("Table::operator()", "Table::operator()(int)"),
            ("__GI___poll", "poll"),
            ("app::run::h0123456789abcdef", "app::run::hfedcba9876543210"),
            ("app[1a2b3c4d5e6f7a8b]::run", "app[8b7a6f5e4d3c2b1a]::run"),
            ("app::run.llvm.123", "app::run.llvm.456"),
            ("app::{impl#0}::next", "<app::Walk as core::iter::Iterator>::next"),
            ("app::run::{closure#0}", "app::run::{{closure}}"),
        ]:
            with self.subTest(after):
                self.run_program(
                    "diff",
                    self.write("a", f"m;{before} 900\n"),
                    self.write("b", f"m;{after} 900\n"),
                )

    def test_overloads_stay_apart_where_both_sides_tell_them_apart(self):
        self.write("a", "f(int) 900\nf(long) 100\n")
        self.run_program("diff", "a", self.write("b", "f(int) 100\nf(long) 900\n"), status=1)
        self.run_program(
            "diff", self.write("c", "main.f 900\n"), self.write("d", "main.g 900\n"), status=1
        )

    def test_callers_of_main_that_only_one_side_has_do_not_count(self):
        self.run_program(
            "diff",
            self.write("a", "main;f 900\n"),
            self.write("b", "_start;__libc_start_main;main;f 900\n"),
        )

    def test_a_page_is_written_beside_the_verdict(self):
        runs = self.write("a", "m;f 900\n"), self.write("b", "m;g 900\n")
        self.assertIn("2 functions changed", self.text("diff", *runs, "-o", "a.html", status=1))
        self.assertTrue('"verdict":"fail"' in (self.folder / "a.html").read_text())
        self.refused("diff", *runs, "-o", "a.txt", saying="must end in .html")
