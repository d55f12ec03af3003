"""What the tests of text dumps share."""

from tests.support import Case, of_type

BT = "#0  0x00001010 in beat () at weft.c:3\n#1  0x00001200 in main () at loom.c:9\n"
TOP, CALLER = BT.splitlines(True)
OTHER = "#0  0x00003010 in rest () at weft.c:30\n"


class DumpCase(Case):
    def check(self, text, stacks, *faults):
        """A stack is its names from the innermost, then "..." if it is partial."""
        path = self.write("dump", text)
        is_damaged = any(kind in ("corrupt", "truncated") for kind, _ in faults)
        self.events = self.dump(path, status=int(is_damaged))
        self.samples = of_type(self.events, "sample")
        found = [
            " ".join([f.get("function", "?") for f in s["frames"]] + ["..."] * ("partial" in s))
            for s in self.samples
        ]
        self.assertEqual(found, stacks)
        self.verdict = self.json("validate", path, status=int(bool(faults)))
        self.assertEqual([(f["kind"], f["line"]) for f in self.verdict["findings"]], list(faults))

    def column(self, key):
        return [each.get(key) for each in self.samples]
