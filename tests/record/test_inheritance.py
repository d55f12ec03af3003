"""What we start ignores and blocks the signals that it would if the user had started it."""

import re
import signal

from tests.record.support import usual_engine
from tests.support import Case, tool

SHOW = "grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"
STANDARD_SIGNALS = (1 << 31) - 1


def unusual_signals():
    for number in signal.SIGXFSZ, signal.SIGCHLD, signal.SIGHUP, signal.SIGPIPE:
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})


def ignored(text):
    return int(re.search(r"SigIgn:\t(\w+)", text)[1], 16) & STANDARD_SIGNALS


class Inheritance(Case):
    def each_start(self):
        for prepare in None, unusual_signals:
            for engine in (), ("--gdb", "gdb"):
                yield engine, tool(*SHOW, preexec_fn=prepare), {"preexec_fn": prepare}

    def test_a_recorded_command(self):
        for engine, expected, options in self.each_start():
            engine = engine or usual_engine()
            shown = self.text("record", "-o", "run.tmill", *engine, "--", *SHOW, **options)
            self.assertEqual(shown, expected, engine)

    def test_a_command_of_a_campaign(self):
        for engine, expected, options in self.each_start():
            check = "--keep", ".", "--check", 'cat "$TRACEMILL_GOLDEN" > "$TRACEMILL_KEEP/shown"'
            arguments = "-o", "faults.csv", "--runs", 1, *check, *engine, "--", *SHOW
            self.run_program("inject", *arguments, **options)
            self.assertEqual((self.folder / "shown").read_text(), expected, engine)

    def test_gdb(self):
        gdb = self.write("gdb", '#!/bin/sh\ngrep SigIgn /proc/self/status > shown\nexec gdb "$@"')
        gdb.chmod(0o755)
        self.run_program("record", "-o", "run.tmill", "--gdb", gdb, "--", "true")
        self.assertEqual(ignored((self.folder / "shown").read_text()), ignored(tool(*SHOW)))
