"""The manual's recipes for SQL and pandas, run as they are printed."""

import csv
import os
import re
from collections import Counter

from tests.support import DATA, PROGRAM, ROOT, SDK, Case, of_type, tool

# The one for which the system's packages install pandas.
PYTHON = "/usr/bin/python3"


class Recipes(Case):
    def follow(self, heading, *source):
        """Returns what each step of that section prints, apart from the conversions."""
        self.run_program("convert", *source, "-o", "run.tmill", status=(0, 1))
        manual = (ROOT / "docs/analyzers.md").read_text()
        section = manual.split(f"\n## {heading}\n")[1].split("\n## ")[0]
        env = {**os.environ, "PATH": f"{os.path.dirname(PROGRAM)}:{os.environ['PATH']}"}
        printed = []
        for script, command in re.findall(r"(?ms)^```python\n(.*?)^```|^    ([^\n]+)", section):
            words = [PYTHON, "-c", script] if script else ["sh", "-c", command]
            output = tool(*words, cwd=self.folder, env=env)
            if not command.startswith("tracemill convert"):
                printed.append(output.strip().splitlines())
        return printed

    def rows(self, *source):
        return [[line.split("|") for line in step] for step in self.follow("SQL", *source)]

    def own_weights(self):
        weights = Counter()
        for row in self.json("report", "run.tmill")["functions"]:
            weights[row["function"]] += row["self"]
        return +weights

    def test_sql_of_samples(self):
        functions = self.rows(DATA / "pi/itt-2.01.dat", "--symbols", SDK)[0]
        self.assertEqual({name: int(weight) for name, weight, _ in functions}, self.own_weights())
        times = [sample["time_ns"] for sample in of_type(self.dump("run.tmill"), "sample")]
        self.assertNotEqual(max(times), int(max(map(str, times))), "text would pass too")
        self.assertEqual(max(int(row[2]) for row in functions), max(times))

    def test_sql_of_calls(self):
        calls = self.rows(DATA / "logs/uftrace-dump.txt")[1]
        self.assertEqual(
            {name: (int(count), int(longest)) for name, count, longest in calls},
            {
                row["function"]: (row["count"], row["longest_ns"])
                for row in self.json("report", "run.tmill")["calls"]
            },
        )

    def test_sql_of_counters(self):
        ranges = self.rows(DATA / "tmill/version-1-counters.tmill")[2]
        events = self.run_program("dump", "--json", "run.tmill", status=(0, 1)).decode()
        volts = [int(value) for value in re.findall(r'"voltage".*?"value": ?(\d+)', events)]
        self.assertIn(["voltage", str(min(volts)), str(max(volts)), "mV"], ranges)

    def test_sql_of_findings(self):
        inputs = DATA / "itt/gaps.itt", DATA / "gdb/pmp.txt"
        [[name, missing]] = self.rows(*inputs)[3]
        self.assertEqual((os.path.basename(name), missing), ("gaps.itt", "211"))

    def test_pandas(self):
        inputs = DATA / "gdb/pmp.txt", DATA / "logs/eu-stack.txt"
        of_database, of_table = (csv.reader(step[1:]) for step in self.follow("pandas", *inputs))
        self.assertEqual({name: int(weight) for name, weight in of_database}, self.own_weights())
        by_input = Counter()
        for name, _, count in of_table:
            by_input[os.path.basename(name)] += int(count)
        self.assertEqual(
            by_input, {path.name: self.json("info", path)["samples"] for path in inputs}
        )
