"""Builders of synthetic PI Profiler streams."""

import base64
import struct

GPP, GFC, ITT, POWER = 1, 2, 3, 11


def string(text):
    return bytes([len(text)]) + text.encode("latin-1")


def varint(value, signed=False):
    out = []
    while not (-64 <= value < 64 if signed else value < 128):
        out.append(value & 0x7F)
        value >>= 7
    return bytes([*out, value & 0x7F | 0x80])


def itt_sample(tick, pc=0x8000):
    return bytes(range(16)) + struct.pack("<III", tick % 2**32, 0, pc)


def itt_repeat(count):
    return struct.pack("<IHH", 0xBABBEAAA, count, 0xFFFF - count)


def itt(*records):
    return string("Bappea_ITT_V1.10") + b"".join(records)


def segments(*records):
    """Each record is a path, an address, a size and a tick."""
    bodies = [path.encode("latin-1") + struct.pack("<III", *rest) for path, *rest in records]
    return string("Bappea_ITT_V2.01") + b"".join(bytes([len(body)]) + body for body in bodies)


def gpp(pcs, version="2.00", after_header=b""):
    out, last = [string(f"Bappea_GPP_V{version}#Prof#2.00.0#Samp#2.00.0"), after_header], 0
    for pc in pcs:
        out.append(varint(pc - last, signed=True) if pc != last else gpp_repeat(1))
        last = pc
    return b"".join(out)


def gpp_repeat(count):
    return varint(0) + varint(count)


def gfc(pcs, link=0x9001):
    out, last_pc, last_link = [string("Bappea_V1.10_GFC")], 0, 0
    for pc in pcs:
        out.append(b"\x84\x84\x01" + struct.pack("<II", (pc - last_pc) % 2**32, link - last_link))
        last_pc, last_link = pc, link
    return b"".join(out)


def chunk(stream, payload):
    return len(payload).to_bytes(3, "little") + bytes([stream]) + payload


def chunks(stream, data, size):
    return [chunk(stream, data[at : at + size]) for at in range(0, len(data), size)]


def log_lines(*blocks):
    lines = []
    for block in blocks:
        full = len(block) // 54
        parts = [base64.b64encode(block[54 * i : 54 * i + 54]).decode() for i in range(full + 1)]
        lines += [
            "=" * 65,
            *(f"{part}{i % 10}" for i, part in enumerate(parts[:-1])),
            parts[-1],
            "=" * 65,
        ]
    return [f"12:00 <PIPROF>{line}\n" for line in lines]
