"""Remote targets: gdbserver, a user-mode QEMU, and Cortex-M firmware on an emulated board."""

import socket
from collections import Counter
from pathlib import Path

from tests.record.support import RecorderCase, functions, wait_until
from tests.support import DATA, extended, of_type, tool


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(path):
    rows = [line.split() for line in Path("/proc/net/unix").read_text().splitlines()]
    return any(row[-1] == str(path) and row[3] == "00010000" for row in rows)


@extended
class Programs(RecorderCase):
    def test_gdbserver_through_a_pipe(self):
        self.record(
            "--remote", f"| gdbserver - {self.program} alternate 1 1", "--exe", self.program
        )
        self.assert_valid()
        self.assertGreater(self.totals()["sleeper"], 0)

    def test_a_stripped_arm_program_under_qemu_is_named_from_its_map(self):
        flags = "-static", "-ffunction-sections", "-Wl,-Map=arm.map"
        program = self.build("workload.c", *flags, compiler="arm-linux-gnueabihf-gcc", name="arm")
        tool("arm-linux-gnueabihf-strip", program)
        port = free_port()
        qemu = self.start("qemu-arm", "-g", port, program)
        remote = "--remote", f"127.0.0.1:{port}", "--exe", program
        self.record_enough("--gdb", "gdb-multiarch", *remote)
        self.assertEqual(self.totals()["compute"], 0)
        self.assertGreater(self.totals("--symbols", "arm.map")["compute"], 5)
        self.assertIsNone(qemu.poll())

    def test_breakpoints_under_qemu_end_at_a_second_thread_and_do_no_harm(self):
        program = self.build("workload.c", "-static", compiler="arm-linux-gnueabihf-gcc")
        remote = "--remote", self.folder / "stub", "--exe", program, "--gdb", "gdb-multiarch"
        qemu = self.start("qemu-arm", "-g", self.folder / "stub", program, "calls")
        wait_until(lambda: is_listening(self.folder / "stub"))
        self.record(*remote, "--break", "make_calls", "--break", "fibonacci", status=1)
        self.assertIn("the program starts a second thread", self.said)
        self.assertEqual(self.calls(), [("entry", "make_calls", 0)])
        self.assertEqual(qemu.wait(60), 0)

    def test_a_risc_v_stack_ends_at_its_first_function(self):
        target = "--target=riscv64-linux-gnu", "-fuse-ld=lld", "-mno-relax", "-nostdlib", "-static"
        program = self.build("no_caller.c", *target, "-O1", compiler="clang")
        port = free_port()
        self.start("qemu-riscv64", "-g", port, program)
        remote = "--remote", f"127.0.0.1:{port}", "--exe", program
        self.record_enough("--gdb", "gdb-multiarch", *remote, samples=10, within="spin")
        stacks = {tuple(functions(each)) for each in self.samples()}
        self.assertEqual(stacks - {("start",), ("_start",)}, {("spin", "start")})


@extended
class DiscardedFunctions(RecorderCase):
    engine = "--gdb", "gdb-multiarch"

    def remote(self, has_own_section, compression="none"):
        """Starts a board. The vector table is at address 0, in its own section or in the code's."""
        if has_own_section:
            code = ".vectors 0 : { KEEP(*(.vectors)) } .text : { *(.text*) }"
        else:
            code = ".text 0 : { KEEP(*(.vectors)) *(.text*) }"
        self.write(
            "link.ld", f"ENTRY(reset) SECTIONS {{ {code} .bss 0x20000000 : {{ *(.bss*) }} }}"
        )
        flags = "-mcpu=cortex-m3", "-mthumb", "-g", "-O1", "-ffunction-sections", "-nostdlib"
        linking = "-Tlink.ld", "-Wl,--gc-sections", "-o", "a.elf"
        tool("arm-none-eabi-gcc", *flags, DATA / "programs/discarded.c", *linking, cwd=self.folder)
        packing = f"--compress-debug-sections={compression}"
        tool("arm-none-eabi-objcopy", packing, "a.elf", cwd=self.folder)
        stub = self.folder / f"stub{has_own_section:d}{compression}"
        quiet = "-display", "none", "-serial", "none", "-monitor", "none"
        board = "-M", "mps2-an385", "-kernel", "a.elf"
        self.start(
            "qemu-system-arm", *board, *quiet, "-S", "-gdb", f"unix:{stub},server=on,wait=off"
        )
        wait_until(lambda: is_listening(stub))
        return "--remote", stub, "--exe", "a.elf"

    def test_no_frame_is_of_a_discarded_function(self):
        for layout in [True], [False], [True, "zlib"], [False, "zlib-gnu"], [False, "zstd"]:
            self.record_enough(*self.remote(*layout), samples=10, within="count_down")
            stacks = {tuple(functions(each)) for each in self.samples()}
            self.assertIn(("count_down", "reset"), stacks)
            self.assertLessEqual(stacks, {("count_down", "reset"), ("filter", "reset"), ("reset",)})

    def test_calls_and_steps_have_their_own_names(self):
        self.record(*self.remote(has_own_section=False), "--break", "filter", "--count", 1)
        entry, end = [each for each in self.dump("run.tmill") if "depth" in each]
        self.assert_holds(entry, {"function": "filter", "args": ["3000"]})
        self.assert_holds(end, {"function": "filter", "retval": "3001"})
        remote = self.remote(has_own_section=True)
        self.record(*remote, "--break", "filter", "--steps", 20, "--until", "count_down")
        steps = of_type(self.dump("run.tmill"), "step")
        self.assertEqual([each["function"] for each in steps], ["filter"] * 20)
        self.assertNotIn("never", str(steps))


@extended
class Firmware(RecorderCase):
    engine = "--gdb", "gdb-multiarch"

    def setUp(self):
        super().setUp()
        self.firmware = self.build_firmware("firmware")
        port = free_port()
        self.remote = "--remote", f"127.0.0.1:{port}"
        quiet = "-display", "none", "-serial", "none", "-monitor", "none"
        stub = "-S", "-gdb", f"tcp:127.0.0.1:{port}"
        # Time goes by instructions, so that the timer does not race ahead at each breakpoint.
        board = "-M", "mps2-an385", "-icount", "shift=4", "-kernel", self.firmware
        self.board = self.start("qemu-system-arm", *board, *quiet, *stub)

    def build_firmware(self, name, *flags):
        layout = "--section-start=.vectors=0,-Ttext=0x100,-Tdata=0x20000000,-e,reset_handler"
        flags += (
            "-mcpu=cortex-m3",
            "-mthumb",
            "-g",
            "-O2",
            "-nostdlib",
            f"-Wl,{layout},-Map={name}.map",
        )
        tool(
            "arm-none-eabi-gcc",
            *flags,
            DATA / "programs/firmware.c",
            "-o",
            f"{name}.elf",
            cwd=self.folder,
        )
        return self.folder / f"{name}.elf"

    def record_board(self, *options, exe="firmware.elf", **more):
        self.record(*self.remote, "--exe", exe, *options, **more)

    def test_samples(self):
        self.record_enough(*self.remote, "--exe", self.firmware)
        self.assertGreater(self.share("crunch"), 0.8)
        self.assertIn(
            ["crunch", "take_turn", "run_task"], [functions(each)[:3] for each in self.samples()]
        )
        self.assertIsNone(self.board.poll())

    def test_an_interrupt_handler_returns(self):
        self.record_board("--break", "systick_handler", "--break", "count_tick", "--count", 6)
        handler, tick = "systick_handler", "count_tick"
        once = [("entry", handler, 0), ("entry", tick, 1), ("exit", tick, 1), ("exit", handler, 0)]
        self.assertEqual(self.calls(), once * 3)
        self.run_program("validate", "run.tmill")

    def test_two_tasks_are_no_recursion(self):
        self.record_board("--break", "take_turn", "--count", 8)
        events = self.dump("run.tmill")
        self.assertEqual({each["depth"] for each in events if "depth" in each}, {0})
        self.assertEqual(
            sorted(
                Counter((each["tid"], *each["args"]) for each in of_type(events, "entry")).values()
            ),
            [4, 4],
        )
        self.assertEqual({each["retval"] for each in of_type(events, "exit")}, {"10", "11"})

    def test_a_stripped_image_is_recorded_with_its_map(self):
        tool("arm-none-eabi-strip", self.firmware, "-o", "bare.elf", cwd=self.folder)
        self.record_board(
            "--symbols", "firmware.map", "--break", "crunch", "--count", 3, exe="bare.elf"
        )
        self.assertEqual(self.calls(), [("entry", "crunch", 0), ("exit", "crunch", 0)] * 3)
        self.record_enough(*self.remote, "--exe", "bare.elf", "-s", "firmware.map", "--pc-only")
        self.assertGreater(self.share("crunch"), 0.8)

    def test_another_build_gives_a_warning_and_no_names(self):
        self.record_board("--duration", 0.5, exe=self.build_firmware("next", "-DNEXT_BUILD"))
        self.assertIn("next.elf is not what the target runs", self.said)
        self.assertEqual({functions(each)[0] for each in self.samples()}, {None})

    def test_gdb_commands_run_first(self):
        self.record_board("--duration", 0.3)
        self.record_board(
            "--gdb-command", "monitor system_reset", "--break", "switch_task", "--count", 1
        )
        [entry] = of_type(self.dump("run.tmill"), "entry")
        self.assertIn("<stacks+", entry["args"][0])
        self.record_board("--gdb-command", "nonsense", status=2)
        self.assertIn("--gdb-command 'nonsense' failed", self.said)

    def test_a_killed_target_ends_the_recording(self):
        recorder = self.start_recording(*self.remote, "--exe", self.firmware, "--duration", 50)
        self.board.kill()
        self.finish(recorder, 1)
        self.assertIn("the connection to the target was lost", self.said)
        self.assert_the_wait_for_gdb_is_no_gap()
