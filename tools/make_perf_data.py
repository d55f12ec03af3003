"""Writes synthetic perf.data files, for tests and as seeds for fuzzing."""

import struct
from typing import Iterable, Mapping, Optional, Sequence

IP, TID, TIME, READ, CHAIN, ID, CPU, PERIOD = 1, 2, 4, 16, 32, 64, 128, 256
RAW, BRANCHES, REGISTERS, STACK, IDENTIFIER = 1 << 10, 1 << 11, 1 << 12, 1 << 13, 1 << 16
USUAL = IDENTIFIER | IP | TID | TIME | PERIOD
KERNEL, USER = 1, 2
IN_KERNEL, IN_USER, DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
BUILD_IDS, HOST, MACHINE, EVENTS = 2, 3, 6, 12


def padded(data: bytes) -> bytes:
    return data + bytes(8 - len(data) % 8)


class Recording:
    """Events get the ids 1, 2 and so on. All have the fields of USUAL, and perhaps later ones."""

    def __init__(self, order: str = "<", attribute_bytes: int = 128) -> None:
        self.order = order
        self.attribute_bytes = attribute_bytes
        self.events: list[tuple[str, bytes]] = []
        self.records: list[bytes] = []
        self.features: dict[int, bytes] = {}

    def pack(self, layout: str, *values: int) -> bytes:
        return struct.pack(self.order + layout, *values)

    def words(self, values: Sequence[int]) -> bytes:
        return self.pack(f"{len(values)}Q", *values)

    def string(self, text: str) -> bytes:
        data = padded(text.encode())
        return self.pack("I", len(data)) + data

    def event(
        self,
        name: str,
        fields: int = 0,
        kind: tuple[int, int] = (0, 0),
        read_format: int = 0,
        branch_type: int = 0,
        register_mask: int = 0,
        deepest: int = 0,
    ) -> None:
        sample_id_all = 1 << (18 if self.order == "<" else 63 - 18)
        attribute = self.pack("II", kind[0], self.attribute_bytes)
        attribute += self.words([kind[1], 0, USUAL | fields, read_format, sample_id_all, 0, 0, 0])
        attribute += self.words([branch_type, register_mask, 0, 0]) + self.pack("IH", 0, deepest)
        self.events.append((name, attribute.ljust(1024, b"\0")[: self.attribute_bytes]))

    def framed(self, kind: int, body: bytes, misc: int = 0) -> bytes:
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind: int, body: bytes = b"", misc: int = 0) -> None:
        self.records.append(self.framed(kind, body, misc))

    def add_timed(self, kind: int, body: bytes, time: int, misc: int = 0, tid: int = 7) -> None:
        self.add(kind, body + self.pack("iiQQ", tid, tid, time, 1 if time else 0), misc)

    def name(self, time: int, name: str, tid: int = 7, is_exec: bool = False) -> None:
        body = self.pack("II", tid, tid) + padded(name.encode())
        self.add_timed(3, body, time, 1 << 13 if is_exec else 0)

    def fork(self, time: int, child: int, parent: int = 7) -> None:
        self.add_timed(7, self.pack("IIIIQ", child, parent, child, parent, time), time)

    def mapping(
        self,
        time: int,
        path: str,
        place: tuple[int, int, int],
        pid: int = 7,
        inode: int = 0,
        build_id: str = "",
    ) -> None:
        """The place is an address, a size and an offset."""
        build = bytes.fromhex(build_id)
        identity = bytes([len(build), 0, 0, 0]) + build if build else self.words([0, inode])
        body = self.pack("ii", pid, pid) + self.words(place) + identity.ljust(24, b"\0")
        misc = (KERNEL if pid < 0 else USER) | (1 << 14 if build else 0)
        self.add_timed(10, body + self.pack("II", 5, 2) + padded(path.encode()), time, misc)

    def sample(
        self,
        time: int,
        ip: int,
        rest: bytes = b"",
        tid: int = 7,
        event: int = 1,
        period: int = 1,
        mode: int = USER,
    ) -> None:
        self.add(9, self.pack("QQIIQQ", event, ip, tid, tid, time, period) + rest, mode)

    def chain(self, addresses: Sequence[int]) -> bytes:
        return self.words([len(addresses), *addresses])

    def list_builds(self, builds: Mapping[str, str]) -> None:
        """As perf did before it stated their sizes."""
        self.features[BUILD_IDS] = b"".join(
            self.framed(
                0,
                self.pack("i", -1) + bytes.fromhex(build).ljust(24, b"\0") + padded(path.encode()),
                KERNEL if path.startswith("[kernel") else USER,
            )
            for path, build in builds.items()
        )

    def all_features(self) -> list[tuple[int, bytes]]:
        described = self.pack("II", len(self.events), self.attribute_bytes)
        for number, (name, attribute) in enumerate(self.events, 1):
            described += attribute + self.pack("I", 1) + self.string(name) + self.words([number])
        return sorted({**self.features, EVENTS: described}.items())

    def start(self, header_bytes: int) -> bytes:
        return self.words([int.from_bytes(b"PERFILE2", "little"), header_bytes])

    def piped(self) -> bytes:
        events = [
            self.framed(64, attribute + self.words([number]))
            for number, (_, attribute) in enumerate(self.events, 1)
        ]
        features = [self.framed(80, self.words([key]) + data) for key, data in self.all_features()]
        return b"".join([self.start(16), *events, *features, *self.records])

    def file(self, is_finished: bool = True, records: Optional[Iterable[bytes]] = None) -> bytes:
        ids = self.words(range(1, len(self.events) + 1))
        entries = b"".join(
            attribute + self.words([104 + 8 * index, 8])
            for index, (_, attribute) in enumerate(self.events)
        )
        data = b"".join(self.records if records is None else records)
        data_at = 104 + len(ids) + len(entries)
        features = self.all_features()
        places, at = b"", data_at + len(data) + 16 * len(features)
        for _, feature in features:
            places += self.words([at, len(feature)])
            at += len(feature)
        header = self.start(104) + self.words([self.attribute_bytes + 16, 104 + len(ids)])
        header += self.words([len(entries), data_at, len(data) * is_finished, 0, 0])
        header += self.words([sum(1 << key for key, _ in features), 0, 0, 0])
        ending = places + b"".join(feature for _, feature in features)
        return header + ids + entries + data + ending * is_finished


def stored_frame(data: bytes) -> bytes:
    """A Zstandard frame of one block that is not compressed."""
    return b"\x28\xb5\x2f\xfd\x00\x38" + (len(data) << 3 | 1).to_bytes(3, "little") + data


def varied(order: str = "<") -> Recording:
    """One record or more of each kind that is read."""
    made = Recording(order)
    made.event("cycles:u", CHAIN, read_format=16)
    made.event("faults", READ | RAW | BRANCHES | REGISTERS | STACK, (1, 2), 12, 1 << 11, 0xFF0FFF)
    made.features = {HOST: made.string("mill"), MACHINE: made.string("x86_64")}
    made.list_builds({"/opt/mill": "ab" * 20})
    made.mapping(0, "[kernel.kallsyms]_text", (2**63, 0x1000, 2**63), pid=-1)
    made.name(10, "mill", is_exec=True)
    made.mapping(11, "/opt/mill", (0x1000, 0x3000, 0))
    made.mapping(12, "//anon", (0x2000, 0x1000, 0))
    made.add_timed(17, made.pack("QIHH", 2**63 + 0x2000, 64, 1, 0) + padded(b"bpf_prog"), 12)
    made.fork(13, 8)
    made.sample(15, 0x1010, made.chain([IN_USER, 0x1010, 0x2010, 0x3010]), tid=8)
    made.sample(14, 2**63, made.chain([IN_KERNEL, 2**63, DEFERRED, 5]), mode=KERNEL)
    made.add_timed(22, made.words([5]) + made.chain([0x1020]), 16)
    made.add(68)
    rest = made.words([2, 9, 2, 4, 1]) + made.pack("II", 4, 0) + made.words([1, 0x1040, 0x1010, 0])
    made.sample(17, 0x1010, rest + made.words([2, *[0x1010] * 20, 16, 0, 0, 16]), event=2)
    made.add_timed(2, made.words([1, 3]), 18)
    made.add_timed(5, made.words([19, 1, 1]), 19)
    made.add_timed(6, made.words([20, 1, 1]), 20)
    made.add_timed(13, made.words([5]), 0)
    return made


def seeds() -> list[bytes]:
    made = varied()
    packed = [made.framed(81, stored_frame(b"".join(made.records)))]
    return [
        made.file(),
        made.piped(),
        made.file(False),
        varied(">").file(),
        made.file(True, packed),
    ]
