"""Synthetic core files of a few hundred bytes, for the tests of bad input and as fuzzing seeds."""

import struct
from dataclasses import dataclass, field
from typing import Iterator, Sequence

PT_LOAD, PT_NOTE, PN_XNUM = 1, 4, 0xFFFF
ET_DYN, ET_CORE = 3, 4
EXECUTABLE, WRITABLE, READABLE = 1, 2, 4
NT_PRSTATUS, NT_PRPSINFO, NT_AUXV, NT_FILE, NT_GNU_BUILD_ID = 1, 3, 6, 0x46494C45, 3
AT_PHDR, AT_BASE, AT_EXECFN, AT_SYSINFO_EHDR = 3, 7, 31, 33

PID, SIGSEGV, PAGE = 700, 11, 0x1000
PROGRAM, LIBRARY, LOADER, VDSO, STACK = 0x10000, 0x20000, 0x30000, 0x40000, 0x50000
BUILD_ID = bytes(range(20))


@dataclass
class Segment:
    address: int
    flags: int
    data: bytes = b""
    size: int = PAGE
    kind: int = PT_LOAD


@dataclass
class Machine:
    """An architecture, with the places of three registers among a thread's."""

    number: int
    word: int
    register_count: int
    pc: int
    sp: int
    fp: int
    order: str = "<"

    def pack(self, form: str, *values: int) -> bytes:
        """As struct.pack, where W is a word."""
        return struct.pack(self.order + form.replace("W", "Q" if self.word == 8 else "I"), *values)

    def words(self, *values: int) -> bytes:
        return self.pack("W" * len(values), *values)

    def note(self, kind: int, data: bytes, owner: bytes = b"CORE\0") -> bytes:
        parts = (part + bytes(-len(part) % 4) for part in (owner, data))
        return self.pack("III", len(owner), len(data), kind) + b"".join(parts)

    def segment_header(self, segment: Segment, offset: int) -> bytes:
        places = offset, segment.address, 0, len(segment.data), segment.size
        if self.word == 8:
            return self.pack("II6W", segment.kind, segment.flags, *places, 4)
        return self.pack("8W", segment.kind, *places, segment.flags, 4)

    def elf(self, kind: int, segments: Sequence[Segment]) -> bytes:
        """The addresses of an image's segments are their offsets."""
        header_size, entry_size, section_size = (64, 56, 64) if self.word == 8 else (52, 32, 40)
        offset = header_size + entry_size * len(segments)
        table = []
        for segment in segments:
            table.append(self.segment_header(segment, offset if kind == ET_CORE else 0))
            offset += len(segment.data)
        is_long = len(segments) >= PN_XNUM
        identity = b"\x7fELF" + bytes([self.word // 4, 1 if self.order == "<" else 2, 1]) + bytes(9)
        header = self.pack("HHI3WI", kind, self.number, 1, 0, header_size, offset * is_long, 0)
        counts = min(len(segments), PN_XNUM), section_size, is_long, 0
        header += self.pack("6H", header_size, entry_size, *counts)
        section = self.pack("II4WII2W", *[0] * 7, len(segments), 0, 0) if is_long else b""
        return b"".join([identity, header, *table, *(each.data for each in segments), section])

    def image(self) -> bytes:
        """The start of a module that has one page of code, and a build ID."""
        note = self.note(NT_GNU_BUILD_ID, BUILD_ID, b"GNU\0")
        code = Segment(0, READABLE | EXECUTABLE)
        place = len(self.elf(ET_DYN, [code, code]))
        return self.elf(ET_DYN, [code, Segment(place, READABLE, note, len(note), PT_NOTE)])


X86_64 = Machine(62, 8, 27, pc=16, sp=19, fp=4)
AARCH64 = Machine(183, 8, 34, pc=32, sp=31, fp=29)
ARM = Machine(40, 4, 18, pc=15, sp=13, fp=11)
POWERPC = Machine(20, 4, 48, pc=32, sp=1, fp=31, order=">")
MIPS = Machine(8, 4, 45, pc=40, sp=35, fp=36, order=">")


@dataclass
class Core:
    """A process whose threads are three frame records deep, in a program and a library."""

    machine: Machine = field(default_factory=lambda: X86_64)
    signal: int = SIGSEGV
    thread_count: int = 2
    lists_files: bool = True
    has_cyclic_link_map: bool = False
    more_segments: Sequence[Segment] = ()

    def thread(self, tid: int) -> bytes:
        machine = self.machine
        registers = [0] * machine.register_count
        registers[machine.pc] = LIBRARY + 0x100
        registers[machine.sp] = registers[machine.fp] = STACK
        status = machine.pack("3IH2x2W4I8W", 0, 0, 0, self.signal, 0, 0, tid, *[0] * 11)
        return machine.note(NT_PRSTATUS, status + machine.words(*registers, 0))

    def notes(self) -> bytes:
        machine = self.machine
        names = b"synthetic".ljust(16, b"\0") + b"synthetic --secret".ljust(80, b"\0")
        process = machine.pack("2W2I4I", 0, 0, 0, 0, PID, 0, 0, 0) + names
        vector = AT_PHDR, PROGRAM + 64, AT_BASE, LOADER, AT_EXECFN, STACK + 64
        files = machine.words(2, PAGE, PROGRAM, PROGRAM + PAGE, 0, LIBRARY, LIBRARY + PAGE, 0)
        files += b"/synthetic/program\0/synthetic/library.so (deleted)\0"
        threads = [self.thread(PID + number) for number in range(self.thread_count)]
        return b"".join(
            [
                *threads[:1],
                machine.note(NT_PRPSINFO, process),
                machine.note(NT_AUXV, machine.words(*vector, AT_SYSINFO_EHDR, VDSO, 0, 0)),
                machine.note(NT_FILE, files) if self.lists_files else b"",
                *threads[1:],
            ]
        )

    def loader_variables(self) -> bytes:
        """An r_debug, two link_maps and a path."""
        words = self.machine.words
        first, second, path = (LOADER + PAGE + 5 * self.machine.word * n for n in (1, 2, 3))
        last = first if self.has_cyclic_link_map else 0
        links = words(PROGRAM, 0, 0, second, 0) + words(LIBRARY, path, 0, last, first)
        return words(1, first, LOADER + 16, 0, LOADER) + links + b"/synthetic/library.so\0"

    def build(self) -> bytes:
        machine, code, data = self.machine, READABLE | EXECUTABLE, READABLE | WRITABLE
        records = machine.words(STACK + 2 * machine.word, PROGRAM + 0x200, 0, PROGRAM + 0x300)
        return machine.elf(
            ET_CORE,
            [
                Segment(0, 0, self.notes(), 0, PT_NOTE),
                *(Segment(start, code, machine.image()) for start in (PROGRAM, LIBRARY)),
                Segment(LOADER + PAGE, data, self.loader_variables()),
                Segment(VDSO, code, machine.image(), len(machine.image())),
                *self.more_segments,
                Segment(STACK, data, records.ljust(64, b"\0") + b"/synthetic/program\0"),
            ],
        )


def seeds() -> Iterator[bytes]:
    for machine in X86_64, AARCH64, ARM, POWERPC:
        for lists_files in True, False:
            yield Core(machine, lists_files=lists_files).build()
