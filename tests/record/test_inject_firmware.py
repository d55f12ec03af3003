"""Fault injection into synthetic firmware, which needs QEMU and a cross compiler."""

import re

from tests.record.campaigns import InjectCase, OnEveryTarget, can_confine
from tests.support import DATA, address_of, extended, tool

BOARD = (
    "| qemu-system-arm -M mps2-an386 -display none -serial none -monitor none -semihosting"
    " -kernel {} -S -gdb stdio"
)


@extended
class OnCortexM(OnEveryTarget, InjectCase):
    engine = "--gdb", "gdb-multiarch"
    value, pointer, spare, vector, top_bit = "r0", "r1", "r2", "s0", 31
    crash, crash_status = "fault HardFault", 0

    def build(self, *_, rounds=10):
        chip = "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -nostdlib".split()
        layout = "-Wl,--section-start=.vectors=0,-Ttext=0x100,-Tdata=0x20000000,-e,reset_handler"
        image = self.folder / "solver.elf"
        source = DATA / "programs/solver.c"
        tool(
            "arm-none-eabi-gcc",
            "-O2",
            "-g",
            f"-DROUNDS={rounds}",
            *chip,
            layout,
            source,
            "-o",
            image,
        )
        return image

    @property
    def target(self):
        return "--remote", BOARD.format(self.program), "--exe", self.program, "--until", "finish"

    def test_what_it_prints_and_what_it_ends_with_are_its_output(self):
        row = self.exactly("scale", "r0", 0, "--keep", "kept")
        thumb_bit = 1  # which the symbol has, and the program counter has not
        self.assertEqual(int(row["address"], 16), address_of(self.program, "scale") & ~thumb_bit)
        self.assertRegex((self.folder / "kept/1.out").read_text(), r"\A(odd|even)\n\Z")
        self.assertRegex((self.folder / "kept/1.err").read_text(), r"\Aresult = \d+\n\Z")

    def test_a_server_may_be_slow_to_start(self):
        slow = BOARD.format(self.program).replace("|", "| sleep 3; exec")
        target = "--remote", slow, *self.target[2:]
        self.assertEqual(self.exactly("scale", "r2", 1, target=target)["outcome"], "masked")

    def test_a_seed_fixes_the_instructions_of_a_short_run(self):
        self.assertEqual(*([row["address"] for row in self.campaign(4)] for _ in range(2)))

    def test_a_long_run_is_stopped_by_the_clock(self):
        self.build(rounds=2000000)
        self.assertIn("mix", {row["function"] for row in self.campaign(6)})


@extended
class KnownRate(InjectCase):
    engine = "--gdb", "gdb-multiarch"
    target = OnCortexM.target

    def build(self, *_, rounds=3000000):
        layout = "-Wl,--section-start=.vectors=0,-Ttext=0x100,-e,reset"
        flags = "-mcpu=cortex-m3", "-mthumb", "-nostdlib", layout, f"-DROUNDS={rounds}"
        source = DATA / "programs/known_rate.S"
        tool("arm-none-eabi-gcc", *flags, source, "-o", "known.elf", cwd=self.folder)
        return self.folder / "known.elf"

    def test_the_rate_is_met_and_a_fault_deep_in_the_loop_is_replayed(self):
        rows = self.campaign(40, "--model", "low8", "--timeout", 20)
        self.assert_corruption(rows, (8 * 32 / 42 + 1) / 15)
        self.assertGreater(len({row["address"] for row in rows}), 12)
        self.assert_replays(rows[:2])

    def test_a_result_counts_though_its_value_stays_the_same(self):
        self.build(rounds=2)  # which is counted, so the seed fixes the instructions
        rows = self.campaign(4, "--site", "result", "--model", "low8")
        self.assertTrue(any(re.match("mov|orr", row["instruction"]) for row in rows), rows)

    def test_a_server_that_was_not_started_here_is_refused(self):
        target = "--remote", self.folder / "socket", *self.target[2:]
        self.refused("inject", "-o", "faults.csv", *target, saying="--unconfined")

    def test_a_piped_server_is_confined(self):
        if not can_confine():
            self.skipTest("no user namespaces")
        notes = self.write("notes", "kept")
        target = "--remote", self.target[1].replace("|", "| rm notes; exec"), *self.target[2:]
        self.assertEqual(self.exactly("work", "r3", 0, target=target)["outcome"], "sdc")
        self.assertEqual(notes.read_text(), "kept")
