"""Runs inside GDB, for src/unwind/backtrace_test.c.

It steps through ./program under $QEMU unless that is empty, and at each instruction writes these
lines to ./steps:

    registers HEX        those named in $REGISTERS, as a core file has them; "-" is a word of zeros
    memory ADDRESS HEX   the stack, and then the code that each signal handler so far returns to
    backtrace ADDRESS... as GDB has it
"""

import os
import subprocess
import time

import gdb

RED_ZONE_BYTES = 128
TRAMPOLINE_BYTES = 16


def frames():
    frame = gdb.newest_frame()
    while frame:
        yield frame
        frame = frame.older()


def register(name):
    width = gdb.lookup_type("long").sizeof
    value = 0 if name == "-" else int(gdb.newest_frame().read_register(name))
    return (value % 256**width).to_bytes(width, "little")


def stack_pointer():
    return int.from_bytes(register("sp"), "little")


def memory(address, size):
    return f"memory {address:x} {bytes(gdb.selected_inferior().read_memory(address, size)).hex()}"


def address_of(function):
    return int(gdb.parse_and_eval(f"(unsigned long)&{function}")) & ~1


def describe(top, trampolines):
    yield "registers " + b"".join(map(register, os.environ["REGISTERS"].split())).hex()
    bottom = stack_pointer() - RED_ZONE_BYTES
    yield memory(bottom, top - bottom)
    for address in trampolines:
        yield memory(address, TRAMPOLINE_BYTES)
    yield "backtrace " + " ".join(f"{frame.pc():x}" for frame in frames())


def step_through():
    gdb.execute("set backtrace past-entry on")
    gdb.execute("set backtrace limit 100")
    gdb.execute("handle SIGUSR1 SIGUSR2 nostop noprint pass")
    handlers = address_of("outer_handler"), address_of("inner_handler")
    for handler in handlers:
        gdb.execute(f"break *{handler}")
    top = stack_pointer()
    trampolines = []
    with open("unfinished", "w") as steps:
        while gdb.selected_inferior().pid:
            frame = gdb.newest_frame()
            # GDB knows the layout of this frame by a mark that Linux sets, and QEMU does not.
            if frame.pc() == handlers[0] and frame.architecture().name().startswith("arm"):
                gdb.execute("set *(unsigned *)$sp = 0x5ac3c35a")
            if gdb.newest_frame().pc() in handlers:
                trampolines.append(gdb.newest_frame().older().pc())
            print(*describe(top, trampolines), sep="\n", file=steps)
            gdb.execute("stepi")
    os.rename("unfinished", "steps")


def connect():
    try:
        if os.path.exists("socket"):
            gdb.execute("target remote ./socket")
    except gdb.error:  # it listens a moment after it makes the socket
        pass
    return gdb.selected_inferior().pid


def step_under(emulator):
    with subprocess.Popen([*emulator, "-g", "./socket", "./program"]) as qemu:
        try:
            while not connect():
                assert qemu.poll() is None, "QEMU has ended"
                time.sleep(0.01)
            step_through()
        finally:
            qemu.kill()


if os.environ["QEMU"]:
    step_under(os.environ["QEMU"].split())
else:
    gdb.execute("starti")
    step_through()
