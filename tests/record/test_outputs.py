"""The output of `record` and `inject` never replaces a file of the program's."""

import os
import subprocess

from tests.record.support import usual_engine
from tests.support import PROGRAM, Case

COMMANDS = ("record",), ("inject", "--runs", "1")
DATA = "1,2,3\n"


class Outputs(Case):
    def test_a_file_that_the_command_names_is_refused(self):
        data = self.write("in.csv", DATA)
        os.link(data, self.folder / "hard link")
        os.symlink("in.csv", self.folder / "soft")
        for output, *program in [
            ("in.csv", "gzip", "-c", "in.csv"),
            ("in.csv", "gzip", "-c", data),
            ("in.csv", "gzip", "-c", "soft"),
            ("soft", "gzip", "-c", "in.csv"),
            ("in.csv", "gzip", "-c", "hard link"),
            ("in.csv", "dd", "if=in.csv"),
            ("in.csv", "sort", "--random-source=hard link"),
            ("in.csv", "sh", "-c", "sort <in.csv|uniq"),
            ("in.csv", "true", "-iin.csv"),
            ("in.csv", "true", "-ci./in.csv"),
            ("in.csv", "true", "--in=in.csv"),
            ("in.csv", "true", "@in.csv"),
            ("in.csv", "sh", "-c", "true -iin.csv; true"),
            ("in.csv", "sh", "-c", "true --in='hard link'"),
            ("new.csv", "sort", "-o", "./new.csv", "in.csv"),
        ]:
            for command in COMMANDS:
                with self.subTest(command=command, output=output, program=program):
                    self.refused(*command, "-o", output, "--", *program, saying="command names")
                    self.assertEqual(data.read_text(), DATA)

    def test_a_file_that_a_piped_server_names_is_refused(self):
        data = self.write("in.csv", DATA)
        for command in COMMANDS:
            self.refused(*command, "-o", data, "--remote", "| cat in.csv", saying="command names")
        self.assertEqual(data.read_text(), DATA)

    def test_the_standard_input_is_refused(self):
        data = self.write("in.csv", DATA)
        for command in COMMANDS:
            with open(data) as source:
                words = PROGRAM, *command, "-o", data, "--", "cat"
                done = subprocess.run(words, stdin=source, capture_output=True, text=True)
            self.assertEqual(done.returncode, 2)
            self.assertIn("the command's standard input", done.stderr)
            self.assertEqual(data.read_text(), DATA)

    def test_a_file_that_the_command_inherits_is_refused(self):
        data = self.write("in.csv", DATA)
        for command in COMMANDS:
            with open(data) as source:
                arguments = *command, "-o", data, "--", "true"
                self.refused(*arguments, saying="has open", pass_fds=[source.fileno()])
        self.assertEqual(data.read_text(), DATA)

    def test_any_other_file_is_replaced(self):
        self.write("in.csv", DATA)
        older = self.write("in.csv.tmill", DATA)
        self.run_program("record", "-o", older, *usual_engine(), "--", "cat", "in.csv")
        self.assertEqual(self.json("info", older)["format"], "tmill")
