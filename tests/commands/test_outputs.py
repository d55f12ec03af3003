"""What becomes of the file that -o names, however it is named and however the command ends."""

import os
import re
import resource
import signal
import socket
import stat
import struct
import subprocess
import time

from tests.support import DATA, PROGRAM, SANITIZED, Case, extended

STACKS = "main;work 3\n"
NOBODY = 65534
# LeakSanitizer cannot work under strace.
TRACED = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}


class Outputs(Case):
    def setUp(self):
        super().setUp()
        self.write("stacks", STACKS)

    def command(self, output):
        return [PROGRAM, "convert", "stacks", "--to", "folded", "-o", output]

    def convert(self, output, **options):
        subprocess.run(self.command(output), cwd=self.folder, check=True, **options)

    def shell(self, script):
        words = ["bash", "-ec", script, *self.command("")[:-1]]
        subprocess.run(words, cwd=self.folder, check=True, capture_output=True)

    def temporaries(self):
        return list(self.folder.rglob(".tracemill-*"))


class Names(Outputs):
    def test_a_name_for_an_open_file_writes_where_that_stands(self):
        os.symlink("/dev/stdout", self.folder / "link")
        os.symlink("/dev/fd", self.folder / "open")
        for name in (
            "/dev/stdout",
            "/dev/stderr",
            "/dev/fd/5",
            "/proc/self/fd/5",
            "/proc/thread-self/fd/1",
            "link",
            "open/5",
        ):
            for arrow, kept in (">>", "old\n"), (">", ""):
                with self.subTest(name=name, arrow=arrow):
                    log = self.write("log", "old\n")
                    self.shell(f'{{ echo a; "$0" "$@" {name}; echo b; }} {arrow} log 2>&1 5>&1')
                    self.assertEqual(log.read_text(), f"{kept}a\n{STACKS}b\n")

    def test_another_process_s_open_file_is_added_to(self):
        with open(self.write("log", "old\n"), "a") as log:
            self.convert(f"/proc/{os.getpid()}/fd/{log.fileno()}")
        self.assertEqual((self.folder / "log").read_text(), "old\n" + STACKS)

    def test_standard_output_may_be_a_socket(self):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self.convert("/dev/stdout", stdout=theirs)
            self.assertEqual(ours.recv(100).decode(), STACKS)

    def test_a_file_that_is_open_for_reading_is_left_alone(self):
        with open(self.write("other", "old")) as other:
            name = f"/dev/fd/{other.fileno()}"
            self.refused(*self.command(name)[1:], saying="cannot write", pass_fds=[other.fileno()])
        self.assertEqual((self.folder / "other").read_text(), "old")

    def test_messages_for_a_closed_stream_stay_out_of_the_file(self):
        self.write("stacks", STACKS.replace("3", "3.2"))
        self.shell('"$0" "$@" out 2>&-')
        self.assertEqual((self.folder / "out").read_text(), STACKS)

    def test_links_stay_and_their_target_is_created_or_replaced(self):
        (self.folder / "a/b").mkdir(parents=True)
        os.symlink("a/next", self.folder / "link")
        os.symlink("b/target", self.folder / "a/next")
        for text in STACKS, "main;rest 1\n":
            self.write("stacks", text)
            self.convert("link")
            self.assertEqual((self.folder / "a/b/target").read_text(), text)
            self.assertEqual(os.readlink(self.folder / "link"), "a/next")
            self.assertEqual(os.readlink(self.folder / "a/next"), "b/target")

    def test_a_link_that_leads_nowhere_is_refused(self):
        for name, target, cause in ("loop", "loop", "symbolic links"), ("a", "no/b", "No such"):
            os.symlink(target, self.folder / name)
            self.refused(*self.command(name)[1:], saying=cause)
            self.assertEqual(os.readlink(self.folder / name), target)


class Replacing(Outputs):
    def identity(self, path):
        status = path.stat()
        return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)

    def test_owner_group_and_mode_are_kept(self):
        old = self.write("out", "old")
        group = max([os.getegid(), *os.getgroups()])
        os.chown(old, *((-1, group) if os.geteuid() else (NOBODY, NOBODY - 1)))
        old.chmod(0o664)
        before = self.identity(old)
        self.convert("out", umask=0o077)
        self.assertEqual((self.identity(old), old.read_text()), (before, STACKS))
        self.convert("new", umask=0o027)
        self.assertEqual(self.identity(self.folder / "new")[2], 0o640)

    def test_an_access_list_is_kept_and_none_is_gained(self):
        anyone = 2**32 - 1
        entries = (1, 6, anyone), (2, 6, NOBODY), (4, 0, anyone), (16, 6, anyone), (32, 0, anyone)
        acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *each) for each in entries)
        listed, plain = self.write("listed", "old"), self.write("below/plain", "old")
        os.setxattr(listed, "system.posix_acl_access", acl)
        os.setxattr(plain.parent, "system.posix_acl_default", acl)
        self.convert(listed)
        self.convert(plain)
        self.assertEqual(os.getxattr(listed, "system.posix_acl_access"), acl)
        self.assertNotIn("system.posix_acl_access", os.listxattr(plain))

    def with_failing(self, call, output):
        """Converts, with a system call that fails. Returns the status and the messages."""
        strace = ["strace", "-f", "-o", "/dev/null", "-e", f"inject={call}"]
        done = subprocess.run(
            strace + self.command(output), cwd=self.folder, capture_output=True, env=TRACED
        )
        return done.returncode, done.stderr.decode()

    @extended
    def test_a_group_that_cannot_be_kept_passes_on_no_rights(self):
        old = self.write("out", "old")
        old.chmod(0o664)
        status, said = self.with_failing("fchown:error=EPERM", "out")
        self.assertEqual((status, old.read_text(), self.identity(old)[2]), (0, STACKS, 0o644))
        self.assertIn("warning: out: its owner or group cannot be kept", said)

    @extended
    def test_an_owner_that_cannot_be_kept_leaves_the_group_its_rights(self):
        old = self.write("out", "old")
        old.chmod(0o660)
        status, said = self.with_failing("fchown:error=EPERM:when=2", "out")
        self.assertEqual((status, old.read_text(), self.identity(old)[2]), (0, STACKS, 0o660))
        self.assertIn("cannot be kept", said)

    def syncs_and_renames(self, *command):
        strace = ["strace", "-o", "calls", "-e", "trace=/sync|rename"]
        subprocess.run(
            strace + list(command), cwd=self.folder, check=True, capture_output=True, env=TRACED
        )
        return re.findall(r"^(fsync|rename)", (self.folder / "calls").read_text(), re.M)

    @extended
    def test_only_a_file_that_replaces_another_is_synced(self):
        for command in self.command("out"), [PROGRAM, "record", "-o", "a.tmill", "sleep", "0.1"]:
            self.assertEqual(self.syncs_and_renames(*command), ["rename"])
            self.assertEqual(self.syncs_and_renames(*command), ["fsync", "rename"])

    @extended
    def test_a_failed_sync_leaves_the_old_file(self):
        old = self.write("out", "old")
        status, said = self.with_failing("fsync:error=EIO", "out")
        self.assertEqual((status, old.read_text(), self.temporaries()), (2, "old", []))
        self.assertIn("out: cannot write", said)

    def test_leftovers_of_the_same_process_number_are_passed_over(self):
        self.shell('touch .tracemill-$$-{0..150}; exec "$0" "$@" out')
        self.assertEqual(
            ((self.folder / "out").read_text(), len(self.temporaries())), (STACKS, 151)
        )


def limit(kind, size):
    return lambda: resource.setrlimit(kind, (size, size))


class Signals(Outputs):
    def start_waiting(self, *arguments, ignoring=()):
        """Starts a command that has begun its output, and waits for its input."""

        def prepare():
            limit(resource.RLIMIT_CORE, 0)()
            for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
                signal.signal(number, signal.SIG_IGN if number in ignoring else signal.SIG_DFL)

        reading, writing = os.pipe()
        self.addCleanup(os.close, writing)
        run = subprocess.Popen(
            [PROGRAM, *arguments],
            cwd=self.folder,
            stdin=reading,
            stdout=subprocess.PIPE,
            preexec_fn=prepare,
        )
        os.close(reading)
        while not self.temporaries():
            self.assertIsNone(run.poll())
            time.sleep(0.005)
        return run

    def assert_dies_cleanly(self, number, *arguments):
        run = self.start_waiting(*arguments)
        run.send_signal(number)
        run.communicate(timeout=60)  # the pipe ends only when the workers of --each have too
        left = self.temporaries()
        for path in left:
            path.unlink()
        self.assertEqual((run.returncode, left), (-number, []))

    def test_no_fatal_signal_leaves_a_temporary_file(self):
        names = "HUP INT QUIT TERM PIPE XCPU ALRM USR1 USR2 ABRT TRAP SYS PROF PWR RTMIN RTMAX"
        old = self.write("out.tmill", "old")
        for name in names.split() + ([] if SANITIZED else ["SEGV", "BUS"]):
            with self.subTest(name):
                self.assert_dies_cleanly(getattr(signal, f"SIG{name}"), "convert", "-", "-o", old)
                self.assertEqual(old.read_text(), "old")

    def test_nor_in_any_other_command(self):
        for arguments in (
            ["convert", "--each", "-", "-o", "folder"],
            ["extract", "-", "power", "-o", "out"],
            ["diff", "-", "stacks", "-o", "out.html"],
            ["inject", "-o", "out.csv", "cat"],
        ):
            for number in signal.SIGQUIT, signal.SIGXCPU:
                with self.subTest(arguments=arguments, number=number):
                    self.assert_dies_cleanly(number, *arguments)

    def test_a_closed_pipe_for_messages_leaves_no_temporary_file(self):
        self.write("stacks", "main;work 0.1\n")
        reading, writing = os.pipe()
        os.close(reading)
        done = subprocess.run(self.command("out"), cwd=self.folder, stderr=writing)
        os.close(writing)
        self.assertEqual((done.returncode, self.temporaries()), (-signal.SIGPIPE, []))

    def test_an_ignored_signal_stays_ignored(self):
        run = self.start_waiting("convert", "-", "-o", "out.tmill", ignoring=[signal.SIGQUIT])
        run.send_signal(signal.SIGQUIT)
        run.send_signal(signal.SIGTERM)
        run.communicate(timeout=60)
        self.assertEqual(run.returncode, -signal.SIGTERM)

    def test_a_recorded_program_ignores_only_what_it_would_have(self):
        show = ["grep", "SigIgn", "/proc/self/status"]
        for action in signal.SIG_DFL, signal.SIG_IGN:
            options = {"preexec_fn": lambda: signal.signal(signal.SIGXFSZ, action)}
            alone = subprocess.run(show, capture_output=True, **options).stdout
            self.assertEqual(self.run_program("record", "-o", "a.tmill", *show, **options), alone)

    def test_a_limit_on_file_size_is_an_error(self):
        capture = DATA / "counters/power-1.58.dat"
        for arguments in (
            ["convert", capture, "-o", "out.csv"],
            ["extract", capture, "power", "-o", "out"],
            ["diff", capture, capture, "-o", "out.html"],
            ["record", "-o", "out.tmill", "sleep", "0.1"],
            ["record", "-o", "out.html", "sleep", "0.1"],
            ["record", "--engine", "gdb", "-o", "out.tmill", "sleep", "0.1"],
            ["inject", "-o", "out.csv", "--runs", "1", "true"],
        ):
            with self.subTest(arguments):
                small = limit(resource.RLIMIT_FSIZE, 10)
                self.refused(*arguments, saying="too large", preexec_fn=small)
                self.assertEqual(os.listdir(self.folder), ["stacks"])
        table = self.text("convert", "--each", capture, "-o", "all", status=2, preexec_fn=small)
        self.assertIn("too large", table)
        self.assertEqual(os.listdir(self.folder / "all"), [])
        with open(self.folder / "help", "w") as out:
            done = subprocess.run(
                [PROGRAM, "record", "--help"], stdout=out, stderr=subprocess.PIPE, preexec_fn=small
            )
        self.assertEqual((done.returncode, b"too large" in done.stderr), (2, True))
