import struct

from tests import captures as c
from tests.support import DATA, Case, leaves, of_type

PCS = [0x8000 + 2 * (i * 37 % 500) for i in range(600)]
ADDRESSES = [hex(pc) for pc in PCS]


class Streams(Case):
    def test_separate_streams_join_as_a_container_does(self):
        streams = {
            c.GFC: c.gfc(PCS),
            c.GPP: c.gpp(PCS),
            c.ITT: c.segments(("Z:\\a.dll", 0x8000, 0x1000, 9)),
        }
        whole = self.write(
            "whole", b"".join(b"".join(c.chunks(key, data, 7)) for key, data in streams.items())
        )
        events = self.dump(*(self.write(f"stream{key}", data) for key, data in streams.items()))
        self.assertEqual(events, self.dump(whole))
        self.assertEqual(leaves(events, "address"), ADDRESSES)
        self.assert_holds(events[1], {"link": "0x9001", "frames": [{"module": "a.dll"}]})

    def test_gfc_alone_has_samples_and_an_absolute_tick_is_absolute(self):
        jump = b"\x81\x81\xff\x02\x00" + struct.pack("<I", 1000) + b"\xff\x00\x02"
        path = self.write("gfc", c.gfc(PCS[:3]) + jump)
        self.assertEqual(
            [event["time_ns"] // 10**6 for event in self.dump(path)], [1, 2, 3, 1000, 1001, 1002]
        )
        self.assertEqual(self.json("validate", path, status=1)["missing"], 996)

    def test_a_gap_in_gfc_loses_only_links(self):
        verdict = self.json("validate", DATA / "pi/gfc-gap.dat", status=1)
        self.assert_holds(
            verdict, {"missing": 0, "findings": [{"missing": 300, "links_only": True}]}
        )

    def test_every_gpp_header_gives_its_period(self):
        period = struct.pack(">I", 4)
        oldest = c.string("profile") + c.varint(1) + c.varint(0x8000, True) + c.varint(2, True)
        for data, tick in (
            (c.gpp(PCS[:2], "2.01", period), 8),
            (c.gpp(PCS[:2], "2.00", period), 8),
            (c.gpp(PCS[:2], "1.64"), 2),
            (oldest, 2),
        ):
            self.assertEqual(self.dump(self.write("gpp", data))[1]["time_ns"], tick * 10**6)
        self.refused("dump", self.write("gpp", c.gpp(PCS, "9.99")), saying="GPP version 9.99")

    def test_itt_samples_beside_gpp_are_not_counted_twice(self):
        itt = c.itt(*(c.itt_sample(i + 1, pc) for i, pc in enumerate(PCS)))
        events = self.dump(self.write("both", c.chunk(c.ITT, itt) + c.chunk(c.GPP, c.gpp(PCS))))
        self.assertEqual(leaves(events, "address"), ADDRESSES)
        self.assertTrue(all("code" in event for event in events))

    def test_a_run_is_split_where_its_module_changes(self):
        loads = c.segments(
            ("a.dll", 0x8000, 16, 1), ("a.dll", 0x8000, 16, 3), ("b.dll", 0x8000, 16, 5)
        )
        path = self.write(
            "run", c.chunk(c.GPP, c.gpp([0x8000]) + c.gpp_repeat(5)) + c.chunk(c.ITT, loads)
        )
        self.assertEqual(leaves(self.dump(path), "module"), ["a.dll"] * 4 + ["b.dll"] * 2)

    def test_ticks_may_pass_32_bits(self):
        path = self.write("wrap", c.itt(*(c.itt_sample(2**32 - 2 + i) for i in range(5))))
        self.assertEqual(self.json("validate", path)["samples"], 5)

    def test_attachments_are_listed_kept_and_extracted(self):
        power = bytes(range(256)) * 5000
        path = self.write(
            "a.dat",
            c.chunk(c.GPP, c.gpp(PCS))
            + b"".join(c.chunks(c.POWER, power, 70001))
            + c.chunk(99, b"new"),
        )
        self.run_program("convert", path, "-o", "a.tmill")
        self.assertEqual(
            self.json("info", "a.tmill")["attachments"],
            [{"name": "power", "bytes": len(power)}, {"name": "stream-99", "bytes": 3}],
        )
        self.assertEqual(self.run_program("extract", "a.tmill", "power", "-o", "-"), power)
        self.refused(
            "extract", "a.tmill", "keys", "-o", "keys", saying="no attachment called 'keys'"
        )


class Losses(Case):
    def test_samples_after_a_hidden_loss_are_doubtful_and_unnamed(self):
        path = self.write(
            "a.dat", c.chunk(c.GPP, c.gpp(PCS[:100] + PCS[103:])) + c.chunk(c.GFC, c.gfc(PCS))
        )
        self.assertEqual([kind for kind, _ in self.faults(path)], ["mismatch"])
        events = self.dump(path, "--symbols", self.write("a.nm", "00008000 00001000 T all\n"))
        self.assertEqual(leaves(events), ["all"] * 100 + [None] * 497)
        self.assertTrue(all(event["doubtful"] and "link" not in event for event in events[100:]))

    def test_findings_of_all_streams_come_in_file_order(self):
        gfc = c.chunk(c.GFC, c.gfc(PCS[:2]) + b"\x81\x81\x05\x00\x00")
        overlap = c.chunk(c.ITT, c.segments(("a", 0, 9, 1), ("b", 8, 9, 1)))
        path = self.write("a.dat", gfc + overlap + c.chunk(c.GPP, c.gpp(PCS[:2]) + b"\x01"))
        self.assertEqual(
            self.faults(path),
            [("gap", 43), ("overlap", len(gfc) + 35), ("truncated", path.stat().st_size - 1)],
        )

    def test_a_broken_chunk_header_keeps_what_came_before_and_after(self):
        first, second, *rest = c.chunks(c.GPP, c.gpp(PCS), 200)
        path = self.write("a.dat", first + second + b"\xff\xff\xff\xee" + b"".join(rest))
        self.assertEqual(self.faults(path), [("corrupt", 408)])
        addresses = leaves(self.dump(path, status=1), "address")
        self.assertGreater(len(addresses), 150)
        self.assertEqual(addresses, ADDRESSES[: len(addresses)])
        kept = self.run_program("extract", path, "stream-0-after-loss", "-o", "-", status=1)
        self.assertTrue(kept.endswith(b"".join(rest)))

    def test_no_lost_log_line_gives_a_wrong_sample(self):
        gpp, gfc = c.chunks(c.GPP, c.gpp(PCS), 300), c.chunks(c.GFC, c.gfc(PCS[:90]), 260)
        lines = c.log_lines(*(one + other for one, other in zip(gpp, gfc)), *gpp[len(gfc) :])
        self.assertEqual(leaves(self.dump(self.write("log", "".join(lines))), "address"), ADDRESSES)
        kept_whole = 0
        for lost in range(13, len(lines)):
            with self.subTest(line=lost + 1):
                path = self.write("log", "".join(lines[:lost] + lines[lost + 1 :]))
                samples = of_type(self.dump(path, status=int("=====" not in lines[lost])), "sample")
                self.assertEqual(leaves(samples, "address"), ADDRESSES[: len(samples)])
                self.assertEqual({sample.get("link", "0x9001") for sample in samples}, {"0x9001"})
                kept_whole += len(samples) == len(PCS)
        self.assertGreater(kept_whole, 15, "a loss in GFC must leave GPP whole")

    def test_thousands_of_faults_are_summarised(self):
        path = self.write(
            "ragged", c.itt(*(c.itt_sample(2 * i) for i in range(5000)), c.itt_sample(1))
        )
        text = self.text("validate", path, status=1)
        self.assertLess(len(text.splitlines()), 50)
        for part in (
            "4,999 of 10,000 samples missing",
            "Not shown: 4,989 gaps",
            "backwards: ITT tick 1",
            "before: tick 0",
        ):
            self.assertIn(part, text)
        self.assertRegex(self.text("validate", "-v", path, status=1), ">00 01 02")


class Device(Case):
    """What the device's own source does."""

    def test_a_segment_has_a_record_for_each_process_that_maps_it(self):
        for ticks in (1, 3, 4), (1, 2, 3, 4):
            records = [("a.dll", 0x8000, 16, tick) for tick in ticks] + [("b.dll", 0x8000, 16, 6)]
            samples = c.chunk(c.GPP, c.gpp([0x8000]) + c.gpp_repeat(6))
            events = self.dump(self.write("run", samples + c.chunk(c.ITT, c.segments(*records))))
            self.assertEqual(leaves(events, "module"), ["a.dll"] * 5 + ["b.dll"] * 2)
            changes = [(e["type"], e["time_ns"] // 10**6) for e in events if "path" in e]
            self.assertEqual(changes, [("load", 1), ("unload", 4), ("load", 6)])
            self.assertEqual(self.json("validate", "run")["findings"], [])

    def test_gpp_gives_the_true_count_of_a_gfc_repeat_that_wrapped(self):
        for count in 65535, 65536, 65543, 3 * 65536 + 9:
            gpp = c.gpp([0x8000]) + c.gpp_repeat(count) + c.varint(4, True)
            wrapped = b"\xff" + struct.pack(">H", count % 65536)
            gfc = c.gfc([0x8000]) + wrapped + b"\x81\x81\x01\x04\x02"
            path = self.write("idle", c.chunk(c.GPP, gpp) + c.chunk(c.GFC, gfc))
            self.assertEqual(self.json("validate", path)["samples"], count + 2)
            last = self.dump(path, "--since", f"{count + 1}ms")
            self.assertEqual([each["link"] for each in last], ["0x9001", "0x9003"])

    def test_a_blocks_last_full_line_may_be_padded(self):
        for size in range(100, 110):
            lines = c.log_lines(*c.chunks(c.GPP, c.gpp(PCS), size))
            padded = "".join(lines)
            for line in (each for each in lines if len(each.split(">")[1]) == 73):
                padded = padded.replace(line, line[:-1] + "1\n12:00 <PIPROF>\n")
            self.assertEqual(padded != "".join(lines), size in (102, 103))
            self.assertEqual(leaves(self.dump(self.write("log", padded)), "address"), ADDRESSES)
