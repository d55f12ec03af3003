"""resolve --annotate. The listing and the logs are synthetic."""

import random
import re
import subprocess

from tests.support import PROGRAM, Case, address_of

LISTING = """\
00000040 00000020 T early
00000200 00000020 T low
08000100 00000040 T reset
080001a0 00000040 T _ZN4Uart4sendEi
08000300 00000004 T bad\x07name
20000000 00000100 B buffer
"""


class Annotate(Case):
    def setUp(self):
        super().setUp()
        self.command = "resolve", "--annotate", "-s", self.write("fw.nm", LISTING)

    def check(self, *lines):
        """Each line is given without its names, and must come back with them."""
        expected = "".join(f"{line}\r\n" for line in lines)
        given = re.sub(r" <[a-zA-Z][^>]*>", "", expected)
        self.assertEqual(self.text(*self.command, stdin=given.encode()), expected)

    def test_addresses_get_their_names(self):
        self.check(
            "PC=0x08000110 <reset+0x10>, at 0X80001A0 <Uart::send(int)>.",
            "Backtrace: 0x08000104 <reset+0x4>:0x20000010 <buffer+0x10> 0x09000000:0x20000100",
            "\x1b[0;31m0x08000100 <reset>\x1b[0m",
            "pc : [<080001a4 <Uart::send(int)+0x4>>] lr : [<08000102 <reset+0x2>>]",
            "R3 = 20000010 <buffer+0x10>",
            "20000020 <buffer+0x20>: 08000104 <reset+0x4> deadbeef",
            "0x08000300 <bad\\x07name>",
        )

    def test_decimal_numbers_and_small_values_are_no_addresses(self):
        self.check(
            "134217984 bytes, tick 20000010, [08000104] and 20000010 20000020",
            "length 0x44, flags 0x00000044, size 0x204, r1=0x00000204",
            "a0x08000100 0x08000100h id_080001a4 0x0800010000000000000",
            "pc 0x00000044 <early+0x4> lr 0x45 <early+0x5> #1 0x00000204 <low+0x4>",
        )

    def test_any_bytes_go_through_unchanged(self):
        noise = random.Random(1).randbytes(300_000)
        for text in b"", b"\xef\xbb\xbf a \t\r\r\n\0\x1a", b"\x1f\x8b\x08" + noise, b"7" * 200_000:
            self.assertEqual(self.run_program(*self.command, stdin=text), text)
        endless = self.write("log", b"0x08000100 " * 20_000 + b"0x20000001")
        self.assertEqual(
            self.run_program(*self.command, endless),
            b"0x08000100 <reset> " * 20_000 + b"0x20000001 <buffer+0x1>",
        )

    def test_each_line_comes_out_before_the_next_arrives(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen(["timeout", "120", PROGRAM, *self.command], **pipes) as process:
            for given, answer in (b"a\n0x0800", b"a\n"), (b"0100\n", b"0x08000100 <reset>\n"):
                process.stdin.write(given)
                self.assertEqual(process.stdout.readline(), answer)
        self.assertEqual(process.returncode, 0)

    def test_an_elf_file_adds_the_line(self):
        program = self.build("twins.c", "-no-pie")
        busy, sink = (address_of(program, name) for name in ("busy", "sink"))
        text = self.text(
            "resolve", "--annotate", "-s", program, stdin=b"%#x %#x" % (busy + 1, sink + 3)
        )
        self.assertRegex(text, r"^0x\w+ <busy\+0x1 at /.*/twins.c:11> 0x\w+ <sink\+0x3>$")

    def test_a_variable_names_no_sample(self):
        trace = self.write("a.folded", "0x20000010 1\n0x8000104 1\n")
        self.assertEqual(set(self.self_weights(trace, "-s", "fw.nm")), {"reset", "0x20000010"})

    def test_variables_in_ram_stay_where_they_are_when_an_image_moves(self):
        text = b"0x08040100 0x20000000 0x20040000"
        for place, named in ("base=0x8040100", b" <buffer>"), ("0x8040100", b""):
            self.write("b.nm", "08000100 00000040 T reset\n20000000 00000100 B buffer\n")
            result = self.run_program("resolve", "--annotate", "-s", f"b.nm@{place}", stdin=text)
            self.assertEqual(result, b"0x08040100 <reset> 0x20000000%s 0x20040000" % named)
