import os
import re

from tests.support import DATA, PROGRAM, ROOT, Case, extended, tool

# The make that runs these tests must not steer the ones that they run.
CLEAN = {key: value for key, value in os.environ.items() if not key.startswith(("MAKE", "MFLAGS"))}
COMMANDS = "convert validate info dump resolve report diff record inject extract".split()


def make(folder, *arguments):
    tool("make", "-C", folder, f"-j{os.cpu_count()}", "CFLAGS=-O0", *arguments, env=CLEAN)


@extended
class Installing(Case):
    def unpack(self):
        make(ROOT, "dist", f"BUILD={self.folder}")
        tool("tar", "xf", next(self.folder.glob("*.tar.gz")), cwd=self.folder)
        return next(self.folder.glob("tracemill-*/"))

    def use(self, prefix):
        tool(
            prefix / "bin/tracemill", "convert", DATA / "gdb/pmp.txt", "-o", self.folder / "a.tmill"
        )
        env = {
            **CLEAN,
            "PKG_CONFIG_PATH": prefix / "lib/pkgconfig",
            "LD_LIBRARY_PATH": prefix / "lib",
        }
        shared = tool("pkg-config", "--cflags", "--libs", "tracemill", env=env).split()
        static = (
            tool("pkg-config", "--static", "--cflags", "--libs", "tracemill", env=env)
            .replace("-ltracemill", "-l:libtracemill.a")
            .split()
        )
        for compiler, language, flags in (
            ("cc", "c", shared),
            ("c++", "c++", shared),
            ("cc", "c", static),
        ):
            tool(
                compiler,
                "-Wall",
                "-Wextra",
                "-Werror",
                "-x",
                language,
                ROOT / "docs/example.c",
                *flags,
                cwd=self.folder,
            )
            self.assertEqual(
                tool("./a.out", "a.tmill", "main", cwd=self.folder, env=env), "24 of 48 samples\n"
            )

        writer = ROOT / "docs/example-writer.c"
        tool("cc", "-Wall", "-Wextra", "-Werror", writer, *shared, cwd=self.folder)
        tool("./a.out", "own.folded", cwd=self.folder, env=env)
        self.assertEqual(
            (self.folder / "own.folded").read_text(), "main;grind 4800\nmain;refill 102400\n"
        )

    def test_from_the_archive(self):
        source, prefix, stage = self.unpack(), self.folder / "prefix", self.folder / "a stage"
        make(source, "install", f"PREFIX={prefix}")
        self.use(prefix)

        declared = set(
            re.findall(r"(tracemill_\w+)\(", (prefix / "include/tracemill/tracemill.h").read_text())
        )
        declared.remove("tracemill_warning_handler")  # a type
        for library, scope in ("libtracemill.so.1", "-D"), ("libtracemill.a", "-g"):
            listing = tool("nm", scope, "--defined-only", prefix / "lib" / library)
            self.assertEqual(set(re.findall(r" [A-Z] (\w+)$", listing, re.M)), declared)

        make(source, "install", "PREFIX=/usr", f"DESTDIR={stage}")
        self.assertIn("prefix=/usr\n", (stage / "usr/lib/pkgconfig/tracemill.pc").read_text())
        make(source, "uninstall", "PREFIX=/usr", f"DESTDIR={stage}")
        self.assertEqual([path for path in stage.rglob("*") if not path.is_dir()], [])

    def test_from_a_clone(self):
        # A repository of the working tree, so this holds before a commit and in an archive too.
        origin = self.unpack()
        git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for step in ["init"], ["add", "."], ["commit", "-m", "All"]:
            tool(*git, *step)
        tool("git", "clone", origin.as_uri(), self.folder / "clone")
        make(self.folder / "clone", "install", f"PREFIX={self.folder / 'prefix'}")
        self.use(self.folder / "prefix")


class Manual(Case):
    @extended
    def test_the_man_page_has_every_command_and_option(self):
        page = tool(
            "man",
            "--warnings",
            "-l",
            ROOT / "docs/tracemill.1",
            env={**CLEAN, "LC_ALL": "C", "MANWIDTH": "200"},
        )
        for command in COMMANDS:
            usage = self.text(command, "--help")
            self.assertIn(f"Example:\n  tracemill {command} ", usage)
            for word in [command, *re.findall(r"--[a-z-]+", usage.split("Example:")[0])]:
                self.assertIn(word, page)

    def test_completion(self):
        def complete(*words):
            script = (
                'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
                '_tracemill; echo "${COMPREPLY[@]}"'
            )
            return tool(
                "bash", "-c", script, ROOT / "tools/tracemill.bash", PROGRAM, *words
            ).split()

        self.assertEqual(complete("")[:-2], COMMANDS)
        self.assertEqual(complete("report", "--th"), ["--thread", "--threads"])
        self.assertEqual(complete("convert", "--to", "p"), ["pprof", "perfetto"])
        self.assertEqual(complete("inject", "--ru"), ["--runs"])
        self.assertEqual(complete("inject", "--", "./solver", "--ru"), [])
