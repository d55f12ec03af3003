"""SWO. Every capture here is synthetic."""

import json
import random
import struct

from tests.support import DATA, PROGRAM, Case, leaves, of_type

SYNC = bytes(5) + b"\x80"
OVERFLOW = b"\x70"
SLEEP = b"\x15\x00"
FRAME_SYNC = b"\xff\xff\xff\x7f"
ENTER, EXIT, RETURN = 1, 2, 3


def sample(address):
    return struct.pack("<BI", 0x17, address)


def samples(addresses):
    return b"".join(map(sample, addresses))


def exception(number, action):
    return struct.pack("<BH", 0x0E, number | action << 12)


def output(port, payload):
    return bytes([port << 3 | {1: 1, 2: 2, 4: 3}[len(payload)]]) + payload


def printed(text):
    return b"".join(output(0, bytes([byte])) for byte in text)


def stamp(ticks):
    if 0 < ticks < 7:
        return bytes([ticks << 4])
    groups = [ticks >> shift & 0x7F for shift in range(0, max(ticks.bit_length(), 1), 7)]
    return bytes([0xC0, *(group | 0x80 for group in groups[:-1]), groups[-1]])


def frames(runs):
    """The TPIU's frames for runs of a source and its bytes. Each frame states its first source."""
    left = [(source, byte) for source, data in runs for byte in data][::-1]
    result = []
    while left:
        frame, bits, current = [], 0, None
        for slot in range(8):
            source, byte = left[-1] if left else (0, 0)
            following = left[-2][0] if len(left) > 1 else 0
            if source != current:
                current = source
                frame.append(source << 1 | 1)
            elif following != current and slot < 7:
                current = following
                frame.append(following << 1 | 1)
                bits |= 1 << slot
            else:
                frame.append(byte & 0xFE)
                bits |= (byte & 1) << slot
                del left[-1:]
            if slot < 7:
                frame.append(left.pop()[1] if left else 0)
        result.append(bytes([*frame, bits]))
    return result


def code_addresses(count):
    """Their bytes include the headers of samples and of overflows."""
    choose = random.Random(count).choice
    return [
        0x08000000 | choose([0, 0x17, 0x70, 3]) << 8 | choose([2, 0x70, 0x86]) for _ in range(count)
    ]


def every_packet():
    rounds = [
        sample(address)
        + stamp(7200)
        + (exception(15, ENTER) + printed(b"tick\n") + exception(15, EXIT) + stamp(3)) * (i == 9)
        + (SLEEP + output(3, b"\1\2\3\4") + b"\x05\x20\x47\x40\0\0\x08\x94\x97\x70") * (i == 20)
        + OVERFLOW * (i == 30)
        for i, address in enumerate(code_addresses(40))
    ]
    return SYNC + b"".join(rounds)


class Swo(Case):
    def addresses(self, capture, **options):
        events = self.dump(self.write("a", capture), **options)
        return [int(address, 16) for address in leaves(events, "address")]

    def marks(self, capture):
        events = self.dump("--from", "swo", self.write("a", capture))
        return [mark["function"] for mark in of_type(events, "mark")]


class Packets(Swo):
    def test_an_overflow_is_a_gap_of_unknown_size(self):
        self.write("a", samples([0x100, 0x102]) + OVERFLOW + sample(0x104))
        self.assert_holds(
            self.json("validate", "a", status=1),
            {"samples": 3, "findings": [{"kind": "gap", "offset": 10}]},
        )
        kinds = [event["type"] for event in self.dump("a", "--findings")]
        self.assertEqual(kinds, ["sample", "sample", "finding", "sample"])

    def test_sleep_is_idle(self):
        self.write("a", samples([0x100] * 3) + SLEEP * 5)
        self.assertEqual(self.self_weights("a"), {"0x100": 3, "[sleep]": 5})
        self.assertEqual(self.self_weights("a", "--no-idle"), {"0x100": 3})

    def test_exceptions_have_their_architectural_names(self):
        capture = exception(3, ENTER) + exception(16, ENTER) + exception(511, EXIT)
        capture += exception(0, RETURN) + exception(13, ENTER)
        self.assertEqual(
            self.marks(capture),
            [
                "enter HardFault",
                "enter IRQ 0",
                "exit IRQ 495",
                "return to Thread mode",
                "enter exception 13",
            ],
        )

    def test_output_is_lines_or_numbers_and_is_kept_whole(self):
        text = "25 °C\r\n\x1b[2J<b>\n".encode()
        capture = printed(text) + output(1, b"Sort") + output(1, b"\xea\0") + b"\x18"
        self.assertEqual(
            self.marks(capture + output(2, b"\x07")),
            [
                "port 0: 25 °C",
                "port 0: \x1b[2J<b>",
                "port 1: Sort",
                "port 1: 0x00ea",
                "port 34: 0x07",
            ],
        )
        self.assertEqual(self.run_program("extract", "--from=swo", "a", "port0", "-o", "-"), text)
        self.assertNotIn("\x1b", self.text("dump", "--from=swo", "a"))

    def test_text_without_a_line_feed_ends_at_a_pause_or_a_limit(self):
        capture = printed(b"On") + sample(0x100) + printed(b"ce") + samples([0x100] * 16)
        self.assertEqual(
            self.marks(capture + printed(b"x" * 300)),
            ["port 0: Once", "port 0: " + "x" * 256, "port 0: " + "x" * 44],
        )

    def test_marks_are_on_timelines_and_in_no_total(self):
        busy = (exception(44, ENTER) + printed(b"hi\n") + exception(44, EXIT) + stamp(90)) * 50
        self.write("a", busy + samples([0x100] * 3) + stamp(5))
        self.assertEqual(self.self_weights("a", "--clock", "1MHz"), {"0x100": 3})
        self.assertNotIn("warning", self.said)
        chrome = json.loads(self.text("convert", "a", "--clock=1MHz", "--to=chrome", "-o", "-"))
        names = [(each.get("name"), each.get("ts")) for each in chrome["traceEvents"]]
        self.assertIn(("enter IRQ 28", 90), names)
        self.assertIn(("port 0: hi", 4500), names)
        self.assertIn(b"exit IRQ 28", self.run_program("convert", "a", "--to=perfetto", "-o", "-"))

    def test_a_cut_at_any_byte_keeps_the_whole_packets(self):
        addresses = code_addresses(12)
        for size in range(40, 60):
            status = int(size % 5 > 0)
            found = self.addresses(samples(addresses)[:size], status=status)
            self.assertEqual(found, addresses[: size // 5])
            if status:
                self.assertEqual(self.faults("a"), [("truncated", size - size % 5)])

    def test_a_start_inside_a_packet_makes_nothing_up(self):
        addresses = code_addresses(40)
        for start in range(1, 60):
            self.assertEqual(
                self.addresses(samples(addresses)[start:]), addresses[(start + 4) // 5 :], start
            )
            self.assertEqual("inside a packet" in self.said, start % 5 > 0)

    def test_scraps_that_look_like_a_sample_or_damage_are_passed_over(self):
        capture = (sample(0x08001700) + stamp(1024)) * 30
        self.assertEqual(self.addresses(capture[2:]), [0x08001700] * 29)
        self.assertEqual(self.addresses(SYNC[1:] + capture), [0x08001700] * 30)

    def test_damage_is_one_finding_and_reading_goes_on(self):
        addresses = code_addresses(400)
        noise = b"\x04" + random.Random(1).randbytes(30) + b"\xf4"
        capture = samples(addresses[:200]) + noise + samples(addresses[200:])
        self.assertEqual(self.addresses(capture, status=1), addresses)
        self.assertEqual(self.faults("a"), [("corrupt", 1000)])


class Times(Swo):
    CAPTURE = sample(0x100) + stamp(6) + samples([0x102, 0x104]) + stamp(71994) + sample(0x106)

    def times(self, *options):
        return [event.get("time_ns") for event in self.dump("a", *options)]

    def test_a_stamp_is_for_the_packets_before_it(self):
        self.write("a", self.CAPTURE)
        for rate in "72000000", "72e6", "7.2E+7", "72MHz", "72 mhz", "72000kHz", "0.072GHz":
            self.assertEqual(self.times("--clock", rate), [83, 10**6, 10**6, 10**6], rate)
        self.assertEqual(self.times("--clock", "32.768kHz")[1], 2197265625)

    def test_no_time_is_made_up(self):
        self.write("a", self.CAPTURE)
        self.assertEqual(self.times(), [None] * 4)
        self.assertIn("--clock 72MHz", self.said)
        self.write("a", samples([0x100] * 3))
        self.assertEqual(self.times("--clock", "72MHz"), [None] * 3)
        self.assertIn("no time stamps", self.said)

    def test_what_is_no_rate_is_refused(self):
        self.write("a", self.CAPTURE)
        for rate in "0", "-1", "fast", "MHz", "72M", "1e", "1e99", "nan", "72,5MHz", "":
            self.refused("dump", "a", "--clock", rate, saying="clock needs a rate")


class Frames(Swo):
    def mixed(self, addresses, source=1):
        noise = random.Random(2)
        runs = [
            run
            for address in addresses
            for run in ((source, sample(address)), (2, noise.randbytes(noise.randrange(9))))
        ]
        return frames(runs)

    def test_frames_read_as_the_bare_bytes_do(self):
        bare = self.dump(self.write("bare", every_packet()), "--clock", "72MHz")
        for between in b"", FRAME_SYNC, FRAME_SYNC * 2 + b"\xff\x7f":
            self.write("framed", between.join(frames([(1, every_packet())])))
            self.assertEqual(self.dump("framed", "--clock", "72MHz"), bare)

    def test_the_source_is_found_among_others(self):
        addresses = code_addresses(60)
        for source in 1, 5:
            self.assertEqual(self.addresses(b"".join(self.mixed(addresses, source))), addresses)

    def test_a_start_or_an_end_inside_a_frame(self):
        addresses = code_addresses(60)
        for between in b"", FRAME_SYNC:
            capture = between.join(self.mixed(addresses))
            for cut in range(1, 16):
                found = self.addresses(capture[cut:])
                self.assertEqual(found, addresses[-max(len(found), 57) :], cut)
                found = self.addresses(capture[:-cut], status=1)
                self.assertEqual(found, addresses[: max(len(found), 57)], cut)
                self.assertEqual([kind for kind, _ in self.faults("a")], ["truncated"])

    def test_frames_are_found_again_after_a_lost_byte(self):
        addresses = code_addresses(6000)
        whole = frames([(1, samples(addresses))])
        for between in b"", FRAME_SYNC:
            capture = between.join([*whole[:1500], whole[1500][:-1], *whole[1501:]])
            found = self.addresses(capture, status=1)
            self.assertEqual(found[:4190], addresses[:4190])
            self.assertEqual(found[-1780:], addresses[-1780:])
            self.assertEqual({kind for kind, _ in self.faults("a")}, {"corrupt"})

    def test_frames_before_an_early_lost_byte_are_read(self):
        addresses = code_addresses(600)
        capture = b"".join(frames([(1, samples(addresses))]))
        found = self.addresses(capture[:200] + capture[201:], status=1)
        self.assertEqual((found[:30], found[-500:]), (addresses[:30], addresses[-500:]))


class Recognition(Swo):
    def is_claimed(self, data):
        return "swo" in self.text("info", "--json", "-", stdin=data, status=(0, 1, 2)).split('"')

    def test_small_captures_are_recognised(self):
        for capture in (
            samples([0x8000100, 0x8000200, 0x8000100]),
            b"".join(frames([(1, samples([0x100] * 3))])),
            printed(b"boot\n"),
            (exception(15, ENTER) + exception(15, EXIT) + exception(0, RETURN)) * 2,
            SYNC + SLEEP * 4,
        ):
            self.assertTrue(self.is_claimed(capture), capture.hex())

    def test_the_fuzzer_s_seeds_hold_every_packet(self):
        self.assertEqual((DATA / "swo/bare.swo").read_bytes(), every_packet())
        framed = FRAME_SYNC.join(frames([(1, every_packet()), (2, b"other")]))
        self.assertEqual((DATA / "swo/framed.swo").read_bytes(), framed)

    def test_other_bytes_are_never_claimed(self):
        noise = random.Random(3)
        with open(PROGRAM, "rb") as file:
            program = file.read()
        others = [noise.randbytes(noise.choice([5, 16, 50, 300, 20000])) for _ in range(300)]
        others += [program[at : at + 4096] for at in range(64, len(program), len(program) // 200)]
        others += [bytes([byte]) * 500 for byte in (0, 0x01, 0x0E, 0x15, 0x17, 0x70)]
        others += [struct.pack("<I", 0x17) * 99, SLEEP * 99, b"\x0e\x10\x10" * 99, SYNC * 99]
        others += [struct.pack("<I", 0x1700D072) * 99]
        crowd = [(1, sample(0x100)), *((source, b"ab") for source in range(2, 9))]
        others += [b"".join(frames(crowd * 99))]  # as machine code that repeats may be
        others += [b"\ta\tb\n" * 99, "text\n".encode("utf-32-be") * 99]
        self.assertEqual([other[:32].hex() for other in others if self.is_claimed(other)], [])

    def test_the_format_can_be_forced(self):
        self.write("a", sample(0x100))
        self.run_program("dump", "a", status=2)
        self.assertEqual(leaves(self.dump("a", "--from", "swo"), "address"), ["0x100"])
