#!/usr/bin/env python3
"""usage: read_tmill.py FILE

A small, slow reader of .tmill files that follows formats/tmill.md, and shares no code with
tracemill. It prints what `tracemill dump --json` does, and stops at the first damage.
"""

import ctypes
import json
import re
import struct
import sys
import zlib
from pathlib import Path
from typing import Any, Iterator, NamedTuple, Optional

UNKNOWN = 2**64 - 1
TYPES = "sample load unload entry exit mark step signal counter fork exec".split()
WAIT_KINDS = "lock condition sleep poll read write disk child other".split()
TEXT_KEYS = {
    "load": "path",
    "unload": "path",
    "step": "instruction",
    "signal": "name",
    "counter": "subject",
}
EVENTS_BLOCK, FOOTER_BLOCK = 1, 6
REQUIRED, STARTS_SEGMENT = 1, 2
COLUMNS, FIRST_REQUIRED_COLUMN = 52, 128
WIDE_COLUMNS = {6, 7, 12, 16, 31, 42, 43, 44, 49}

Fields = dict[str, Any]

xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
xxh3.argtypes = [ctypes.c_char_p, ctypes.c_size_t]
xxh3.restype = ctypes.c_uint64
unzstd = ctypes.CDLL("libzstd.so.1").ZSTD_decompress
unzstd.argtypes = [ctypes.c_char_p, ctypes.c_size_t] * 2
unzstd.restype = ctypes.c_size_t


def require(holds: object, message: str) -> None:
    if not holds:
        raise ValueError(message)


def known(**fields: Any) -> Fields:
    return {key: value for key, value in fields.items() if value is not None}


def undo_codec(codec: int, stored: bytes, size: int) -> bytes:
    if codec < 2:
        return zlib.decompress(stored) if codec else stored
    payload = ctypes.create_string_buffer(size)
    require(unzstd(payload, size, stored, len(stored)) == size, "a payload does not decompress")
    return payload.raw


class Bytes:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def __bool__(self) -> bool:
        return self.at < len(self.data)

    def take(self, size: int) -> bytes:
        require(self.at + size <= len(self.data), "the data ends early")
        self.at += size
        return self.data[self.at - size : self.at]

    def sealed(self, size: int) -> bytes:
        data = self.take(size)
        require(struct.pack("<Q", xxh3(data, size)) == self.take(8), "a header's hash is wrong")
        return data

    def varint(self) -> int:
        value = shift = 0
        while (byte := self.take(1)[0]) & 0x80:
            value |= (byte & 0x7F) << shift
            shift += 7
        return value | byte << shift

    def difference(self) -> int:
        value = self.varint()
        return -(value + 1) // 2 if value % 2 else value // 2

    def centesimal(self) -> int:
        value, scale = 0, 1
        while (byte := self.take(1)[0]) & 0x80:
            value += ((byte & 0x7F) - 50) * scale
            scale *= 100
        return value + (byte - 50) * scale


def join_planes(column: Bytes) -> Bytes:
    varints = unfinished = [bytearray() for _ in range(column.varint())]
    while unfinished:
        for varint in unfinished:
            varint += column.take(1)
        unfinished = [varint for varint in unfinished if varint[-1] & 0x80]
    require(not column, "bytes follow a column's planes")
    return Bytes(b"".join(varints))


class Detail(NamedTuple):
    event: Optional[Fields]  # None for a type that this reader does not know
    period: int
    clock: int
    value_names: list[str]


def pairs(items: list[str]) -> Fields:
    return dict(zip(items[::2], items[1::2]))


def base_name(path: Optional[str]) -> Optional[str]:
    return path and re.sub(r"^.*[/\\]|^.:(?=.)", "", path, count=1, flags=re.S) or None


class Segment:
    def __init__(self, version: int) -> None:
        self.version = version
        self.strings: list[str] = []
        self.lists: list[list[str]] = []
        self.threads: list[Fields] = []
        self.modules: list[Fields] = []
        self.mappings: list[Fields] = []
        self.frames: list[Fields] = []
        self.stacks: list[list[Fields]] = []
        self.details: list[Detail] = []
        self.columns: list[Bytes] = []
        self.highest = [0] * COLUMNS
        self.last_address = [0] * COLUMNS
        self.last_values: dict[str, int] = {}
        self.in_function: dict[Optional[str], int] = {}
        self.in_mapping: dict[int, int] = {}  # by the id() of the entry
        self.regions = [0] * 8
        self.usual_callers: dict[str | int, Fields] = {}  # by a name, or the id() of a frame
        self.stacks_of: dict[int, list[list[Fields]]] = {}  # by the id() of their innermost frame
        self.first_uses = 0
        self.clocks = [0] * (4 if version == 1 else 64)

    def number(self, column: int) -> int:
        return self.columns[column].varint()

    def address(self, column: int) -> str:
        self.last_address[column] += self.columns[column].difference()
        return hex(self.last_address[column] % 2**64)

    def link(self, column: int, table: list[Any]) -> Any:
        value = self.number(column)
        entry = self.highest[column] + (value + 1) // 2 if value % 2 else value // 2
        self.highest[column] = max(self.highest[column], entry)
        return table[entry - 1] if entry else None

    def read_thread(self) -> Fields:
        pid, tid = self.number(4), self.number(4)
        process, thread = self.link(4, self.strings), self.link(4, self.strings)
        return known(
            pid=pid - 1 if pid else None,
            tid=tid - 1 if tid else None,
            process=process,
            thread=thread,
        )

    def read_mapping(self) -> Fields:
        flags = self.number(33)
        return known(
            **(self.link(34, self.modules) or {}),
            address=self.address(35) if flags & 1 else None,
            size=self.number(35) if flags & 2 else None,
            offset=self.number(35) if flags & 4 else None,
        )

    def read_place_in_region(self) -> int:
        region = self.number(45)
        if region == 8:
            return int.from_bytes(self.columns[46].take(8), "little")
        difference = self.columns[6].difference()
        place = (self.regions[region] + difference) % 2**64
        del self.regions[region if -(2**24) <= difference < 2**24 else -1]
        self.regions.insert(0, place)
        return place

    def read_place(
        self, is_address: bool, function: Optional[str], mapping: Optional[Fields]
    ) -> str:
        if self.version == 1:
            return self.address(6)
        origin = int(mapping.get("address", "0"), 16) if mapping and is_address else 0
        if function is not None and self.in_function.get(function):
            place = origin + self.in_function[function] + self.columns[43].difference()
        elif mapping is not None:
            place = origin + self.in_mapping.get(id(mapping), 0) + self.columns[44].difference()
        else:
            place = self.read_place_in_region()
        self.in_function[function] = self.in_mapping[id(mapping)] = (place - origin) % 2**64
        return hex(place % 2**64)

    def read_frame(self, flags_column: int) -> Fields:
        flags = self.number(flags_column) | (64 + 256 if self.version == 1 else 0)
        function = self.link(7, self.strings) if flags & 64 else None
        mapping = self.link(36, self.mappings) if flags & 128 else None
        place = self.read_place(bool(flags & 1), function, mapping) if flags & (1 + 32) else None
        mapping = mapping or {}
        path = self.link(8, self.strings) if self.version == 1 else mapping.get("path")
        file, line = (self.link(9, self.strings), self.number(10)) if flags & 256 else (None, 0)
        if flags & 512:
            self.number(37)
        return known(
            **({"offset": place, "build_id": mapping.get("build_id")} if flags & 32 else {}),
            address=place if flags & 1 else None,
            function=function,
            module=base_name(path),
            file=file,
            line=line or None,
            inlined=bool(flags & 4) or None,
            guessed=bool(flags & 8) or None,
        )

    def bring_to_front(self, stack: list[Fields]) -> None:
        others = [each for each in self.stacks_of.get(id(stack[0]), []) if each is not stack]
        self.stacks_of[id(stack[0])] = [stack, *others]

    def read_step(self, callee: Optional[Fields]) -> tuple[Optional[Fields], list[Fields]]:
        """The frame that the steps go on from, or else the known stack that they end in."""
        step_column, frame_column, flags_column = (11, 12, 5) if callee is None else (48, 49, 47)
        key = 0 if callee is None else callee.get("function", id(callee))
        step = self.number(step_column)
        rank, source = divmod(step - 2, 3)
        if step == 0:
            return None, []
        if step == 1:
            stack = self.stacks[self.number(16) - 1]
            self.usual_callers[key] = stack[0]
            return None, stack
        if source == 0:
            self.frames.append(frame := self.read_frame(flags_column))
        elif source == 1:
            frame = self.frames[self.number(frame_column) - 1]
        else:
            frame = self.usual_callers[key]
        self.usual_callers[key] = frame
        return (None, self.stacks_of[id(frame)][rank - 1]) if rank else (frame, [])

    def read_stack(self) -> Any:
        if self.version == 1:
            return self.link(16, self.stacks)
        new_frames = []
        frame, stack = self.read_step(None)
        while frame is not None:
            new_frames.append(frame)
            frame, stack = self.read_step(frame)
        if stack:
            self.bring_to_front(stack)
        for frame in reversed(new_frames):
            self.stacks.append(stack := [frame, *stack])
            self.bring_to_front(stack)
        return stack

    def read_typed_fields(self, kind: Optional[str], fields: int) -> Fields:
        event: Fields = {}
        if fields & 2**8:
            event[TEXT_KEYS.get(kind or "", "retval")] = self.link(17, self.strings)
        if fields & 2**9:
            items = self.link(18, self.lists)
            event.update({"changed": pairs(items)} if kind == "step" else {"args": items})
        if fields & 2**11:
            event.update(self.link(38, self.mappings))
        if fields & 2**2:
            event["link" if kind == "sample" else "address"] = self.address(21)
        for bit, key, column in (3, "size", 22), (4, "depth", 23):
            if fields & 2**bit:
                event[key] = self.number(column)
        if fields & 2**17 and (parent := self.number(41)):
            event["parent"] = parent - 1
        if fields & 2**1:
            code, checksum = struct.unpack("<16sI", self.columns[24].take(20))
            event.update(code=code.hex(), checksum=hex(checksum))
        for bit, key in (5, "doubtful"), (14, "partial"), (18, "crashed"), (19, "queued"):
            if fields & 2**bit:
                event[key] = True
        if fields & (2**15 + 2**16) and kind == "sample":
            event["state"] = "running" if fields & 2**15 else "waiting"
        if fields & 2**20:
            number, holder = self.number(50), self.number(50)
            event["wait"] = known(
                kind=WAIT_KINDS[min(number, len(WAIT_KINDS)) - 1],
                object=self.link(51, self.strings),
                holder=holder - 1 if holder else None,
            )
        return event

    def read_detail(self) -> Detail:
        number, fields = self.number(13), self.number(14)
        kind = TYPES[number] if number < len(TYPES) else None
        event: Fields = {"type": kind, **(self.link(15, self.threads) if fields & 2**6 else {})}
        frames = self.read_stack() if fields & 2**7 else []
        event.update({"frames": frames} if kind == "sample" else frames[0] if frames else {})
        event.update(self.read_typed_fields(kind, fields))
        quantities = self.link(39, self.lists) if fields & 2**12 else []
        if kind == "counter":
            event.update(known(name=quantities[0], unit=quantities[1] or None))
        if fields & 2**13:
            event["labels"] = pairs(self.link(40, self.lists))
        if fields & 2**0:
            event["cpu"] = self.number(20)
        period = self.number(19) if fields & 2**10 else 0
        is_counted = kind == "sample" and fields & 2**12 and fields & 2**6 and not period
        clock = event.get("cpu", event.get("tid", UNKNOWN) if is_counted else 0)
        return Detail(event if kind else None, period, clock % len(self.clocks), quantities[::2])

    def read_tables(self) -> None:
        while self.columns[0]:
            self.strings.append(self.columns[1].take(self.number(0)).decode())
        while self.columns[2]:
            self.lists.append([self.link(3, self.strings) for _ in range(self.number(2))])
        while self.columns[4]:
            self.threads.append(self.read_thread())
        while self.columns[32]:
            path, build_id = self.link(32, self.strings), self.link(32, self.strings)
            self.modules.append(known(path=path, build_id=build_id))
        while self.columns[33]:
            self.mappings.append(self.read_mapping())
        while self.version == 1 and self.columns[5]:
            self.frames.append(self.read_frame(5))
        while self.version == 1 and self.columns[11]:
            distance = self.number(11)
            self.stacks.append(
                [self.link(12, self.frames)] + (self.stacks[-distance] if distance else [])
            )
        while self.columns[13]:
            self.details.append(self.read_detail())

    def read_reference(self) -> int:
        low = self.columns[25].take(1)[0]
        middle = self.columns[26].take(1)[0] if low & 0x80 else 0
        high = self.columns[27].take(1)[0] if middle & 0x80 else 0
        reference = low & 0x7F | (middle & 0x7F) << 7 | high << 14
        self.first_uses += reference == 0
        return reference or self.first_uses

    def sparse_rows(self, column: int) -> set[int]:
        rows, row = set(), -1
        while self.columns[column]:
            row += self.number(column) + 1
            rows.add(row)
        return rows

    def split_columns(self, payload: Bytes) -> None:
        self.columns = [Bytes(b"") for _ in range(COLUMNS)]
        if self.version == 1:
            self.columns[:32] = [Bytes(payload.take(payload.varint())) for _ in range(32)]
            return
        payload.varint()  # the input's number
        while payload:
            number, column = payload.varint(), Bytes(payload.take(payload.varint()))
            require(number < FIRST_REQUIRED_COLUMN, "a required column is unknown")
            if number < COLUMNS:
                self.columns[number] = join_planes(column) if number in WIDE_COLUMNS else column

    def read_values(self, detail: Detail) -> Fields:
        values = {}
        for name in detail.value_names:
            value = self.last_values.get(name, 0) + self.columns[42].difference()
            values[name] = self.last_values[name] = (value + 2**63) % 2**64 - 2**63
        if detail.event and detail.event["type"] == "counter":
            return {"value": values[detail.value_names[0]]}
        return {"values": values} if values else {}

    def read_block(self, payload: Bytes) -> Iterator[Fields]:
        self.split_columns(payload)
        self.read_tables()
        counted, timed = self.sparse_rows(28), self.sparse_rows(30)
        times = self.columns[31]
        read_lateness = times.difference if self.version == 1 else times.centesimal
        for row in range(len(self.columns[25].data)):
            detail = self.details[self.read_reference() - 1]
            count = self.number(29) if row in counted else 1
            lateness = read_lateness() if row in timed else 0
            time = (self.clocks[detail.clock] + lateness) % 2**64
            event = {**(detail.event or {}), **self.read_values(detail)}
            for repeat in range(count if detail.event else 0):
                yield event if time == UNKNOWN else {
                    **event,
                    "time_ns": time + repeat * detail.period,
                }
            self.clocks[detail.clock] = time if time == UNKNOWN else time + count * detail.period
        require(not any(self.columns), "a column is not used up")


def read_events(data: bytes) -> Iterator[Fields]:
    file = Bytes(data)
    magic, version = struct.unpack("<8sI", file.sealed(12))
    require(magic == b"\x89TMILL\r\n" and version in (1, 2), "not a .tmill file of version 1 or 2")
    segment, number, link, samples, kind = Segment(version), 0, 0, 0, 0
    while kind != FOOTER_BLOCK:
        header = struct.unpack("<4sBBBxIIIIQQ", file.sealed(40))
        magic, kind, flags, codec, own_number, stored_size, size, own_link, before, digest = header
        require(
            (magic, own_number, before) == (b"\xb1TMB", number, samples), "a block is out of place"
        )
        number += 1
        stored = file.take(stored_size)
        require(xxh3(stored, stored_size) == digest, "a payload's hash is wrong")
        if not EVENTS_BLOCK <= kind <= FOOTER_BLOCK or codec > 2:
            require(not flags & REQUIRED, "a required block is of an unknown kind")
        elif kind == EVENTS_BLOCK:
            if flags & STARTS_SEGMENT:
                segment, link = Segment(version), 0
            payload = undo_codec(codec, stored, size)
            require((own_link, len(payload)) == (link, size), "an events block does not follow")
            link = digest % 2**32
            for event in segment.read_block(Bytes(payload)):
                samples += event["type"] == "sample"
                yield event
    require(not file, "bytes follow the footer")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        for event in read_events(Path(sys.argv[1]).read_bytes()):
            print(json.dumps(event))
    except (OSError, ValueError, IndexError, zlib.error) as problem:
        sys.exit(f"{sys.argv[1]}: {problem}")


if __name__ == "__main__":
    main()
