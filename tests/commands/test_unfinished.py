"""A .tmill file without its footer: still being written, or left so."""

import subprocess

from tests.support import DATA, PROGRAM, Case


class Unfinished(Case):
    def message(self, path):
        [finding] = self.json("validate", path, status=1)["findings"]
        return finding["message"]

    def test_a_file_that_is_being_written_has_lost_nothing(self):
        command = [PROGRAM, "convert", "-", "--to", "tmill", "-o", "-"]
        with open(self.folder / "live.tmill", "wb") as out:
            writer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out)
        with writer:
            # Once the pipe has taken all this, the writer has put out several blocks.
            writer.stdin.write(b"main;one 1\nmain;other 1\n" * 400_000)
            writer.stdin.flush()
            self.assertRegex(self.message("live.tmill"), "^.* still being written")
            verdict = self.text("validate", "live.tmill", status=1)
            self.assertIn("unfinished", verdict)
            self.assertNotRegex(verdict, "lost|truncated")
            writer.kill()
        self.assertNotIn("still being written", self.message("live.tmill"))

    def test_a_file_whose_writer_is_gone(self):
        self.run_program("convert", DATA / "pi/itt-2.01.dat", "-o", "whole.tmill")
        whole = (self.folder / "whole.tmill").read_bytes()
        self.assertIn("unfinished", self.message(self.write("a.tmill", whole[:-56])))
        self.assertIn("cut short", self.message(self.write("a.tmill", whole[:-60])))
