"""Power, memory, priorities and keys in a Symbian capture. All these are synthetic."""

import json
import struct

from tests.support import DATA, Case, expected_events, of_type

FOLDER = DATA / "counters"


def stream_of(capture, wanted):
    data, joined = capture.read_bytes(), b""
    while data:
        size = int.from_bytes(data[:3], "little")
        joined += data[4 : 4 + size] if data[3] == wanted else b""
        data = data[4 + size :]
    return joined


def container(streams):
    return b"".join(
        struct.pack("<I", len(data) | key << 24) + data for key, data in streams.items()
    )


def power(version, *records):
    layout = "<HHIBI" if len(records[0]) == 4 else "<HHII"
    return (
        b"\x10Bappea_PWR_V"
        + version
        + b"".join(struct.pack(layout, 1200, *each) for each in records)
    )


class Counters(Case):
    def decoded(self, *arguments, **options):
        return [
            each for each in self.dump(*arguments, **options) if each["type"] in ("counter", "mark")
        ]

    def with_samples(self, key, data):
        return self.write("a", container({1: stream_of(FOLDER / "keys.dat", 1), key: data}))

    def test_each_fixture_gives_its_events(self):
        for capture in FOLDER.glob("*.dat"):
            with self.subTest(capture.name):
                expected = expected_events(FOLDER / f"expected/{capture.stem}.jsonl.gz")
                names = {each.get("name") for each in expected}
                self.assert_holds(
                    [each for each in self.decoded(capture) if each.get("name") in names], expected
                )
                self.run_program("validate", capture)

    def test_the_attachment_stays_and_reads_by_itself(self):
        capture = FOLDER / "power-1.58.dat"
        self.run_program("convert", capture, "-o", "a.tmill")
        self.run_program("extract", "a.tmill", "power", "-o", "power.dat")
        self.assertEqual((self.folder / "power.dat").read_bytes(), stream_of(capture, 11))
        self.write("gpp.dat", stream_of(capture, 1))
        for source in ["a.tmill"], ["power.dat"], ["power.dat", "gpp.dat"]:
            self.assertEqual(self.decoded(*source), self.decoded(capture))

    def test_a_version_1_file_is_decoded_once_with_its_glued_streams(self):
        stored = DATA / "tmill/version-1-counters.tmill"
        parts = [FOLDER / f"{name}.dat" for name in ("memory", "power-1.58", "power-1.57")]
        expected = [each for part in parts for each in self.decoded(part)]
        self.assertEqual(self.decoded(stored), expected)
        self.run_program("convert", stored, "-o", "a.tmill")
        self.assertEqual(self.decoded("a.tmill"), expected)
        late = [each for each in expected if each["time_ns"] >= 900e6]
        self.assertEqual(self.decoded(stored, "--since", "900ms"), late)

    def test_the_long_record_under_the_older_header(self):
        self.with_samples(11, power(b"1.57", *[(3700, 150, 1, 250 * n) for n in range(1, 13)]))
        self.assertEqual([each["value"] for each in self.decoded("a")], [3700, 150, 1] * 12)

    def test_report_sums_them_up(self):
        self.with_samples(
            11, power(b"1.57", (4000, 100, 250), (4000, 65536 - 300, 500), (3000, 500, 1000))
        )
        report = self.json("report", "a")
        self.assert_holds(
            report["counters"][1], {"name": "current", "least": -300, "mean": 100, "greatest": 500}
        )
        self.assertEqual(report["energy_mj"], 400 / 4 + 1200 / 4 + 1500 / 2)
        self.assertIn("Energy: 1.15 J", self.text("report", "a"))
        self.assertEqual(self.json("report", "a", "--until", 0.6)["energy_mj"], 400)
        self.assertRegex(
            self.text("report", FOLDER / "memory.dat"),
            r"196,608  chunk app.exe::\$HEAP, bytes\n.*Tiles",
        )

    def test_exports_have_them(self):
        def export(form):
            return self.text(
                "convert", FOLDER / "priorities.dat", FOLDER / "keys.dat", "--to", form, "-o", "-"
            )

        events = json.loads(export("chrome"))["traceEvents"]
        self.assertEqual(
            [each["args"] for each in events if each["ph"] == "C"], [{"value": 17}, {"value": 28}]
        )
        self.assertIn("key down", [each["name"] for each in events])
        self.assertRegex(export("csv"), r"\ncounter,300000000,.*248.*priority=17")
        self.assertIn('"name":"priority: ', export("html"))

    def test_damage_is_a_finding_and_costs_no_samples(self):
        memory = stream_of(FOLDER / "memory.dat", 4)
        for key, data, kind in [
            (11, stream_of(FOLDER / "power-1.58.dat", 11)[:-1], "truncated"),
            (11, power(b"1.58", (3700, 1, 9, 250)), "corrupt"),
            (7, b"\x10Bappea_BUP_V1.20" + struct.pack("<II", 69000, 5), "corrupt"),
            (4, memory[:-3], "truncated"),
            (4, memory.replace(b"\x01\xdd", b"", 1), "corrupt"),
            (4, memory.replace(b"\x01\xdb", b"\x01\x77", 1), "corrupt"),
        ]:
            verdict = self.json("validate", self.with_samples(key, data), status=1)
            self.assert_holds(
                verdict, {"samples": 1000, "missing": 0, "findings": [{"kind": kind}]}
            )
            self.assertGreater(verdict["findings"][0]["offset"], 2000)

    def test_an_unpublished_version_is_only_an_attachment(self):
        self.with_samples(4, b"\x10Bappea_V1.56_MEM" + bytes(range(99)))
        self.run_program("validate", "a")
        self.assertEqual(of_type(self.dump("a"), "counter"), [])
