"""Dumps that the real programs print, here and now."""

import subprocess

from tests.support import ROOT, Case, extended, of_type, tool


def names(sample):
    return [frame.get("function") for frame in sample["frames"]]


@extended
class RealPrograms(Case):
    def output(self, *command):
        """Both streams in one, as a user saves them, whatever the status."""
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=120,
        )
        return done.stdout

    def samples(self, text, form):
        self.assertEqual(self.json("info", "-", stdin=text)["format"], form, text)
        self.assertEqual(self.json("validate", "-", stdin=text)["findings"], [])
        return of_type(self.dump("-", stdin=text), "sample")

    def with_snag(self, samples):
        return [each for each in samples if "snag" in names(each)]

    def core(self):
        program = self.build("snag.c")
        self.output("gdb", "-batch", "-nx", "-ex", "run", "-ex", "gcore core", program)
        return program

    def test_gdb_on_a_core_gives_one_sample_for_each_thread(self):
        gdb = ["gdb", "-batch", "-nx", self.core(), "core"]
        for commands in (
            ["thread apply all bt"],
            ["thread apply all bt full"],
            ["up", "up", "thread 2", "frame 1", "thread apply all bt", "thread 1"],
            ["set width 40", "info sharedlibrary", "thread apply all bt"],
        ):
            text = self.output(*gdb, *(word for each in commands for word in ("-ex", each)))
            samples = self.samples(text, "gdb")
            self.assertEqual(len({each["tid"] for each in samples}), 2, text)
            self.assertEqual([each.get("partial") for each in samples], [None, None], text)
            self.assertEqual(names(self.with_snag(samples)[0])[-2:], ["snag", "main"])
        limited = self.samples(self.output("gdb", *gdb[2:], "-ex", "bt 2"), "gdb")
        self.assertEqual([(len(each["frames"]), each["partial"]) for each in limited], [(2, True)])
        listed = self.samples(self.output(*gdb, "-ex", "info threads"), "gdb")
        self.assertEqual({each["tid"] for each in listed}, {each["tid"] for each in samples})
        self.assertEqual(len(listed), 2)
        direct = of_type(self.dump("core"), "sample")
        self.assertEqual({each["tid"] for each in direct}, {each["tid"] for each in samples})

    def test_eu_stack_in_each_of_its_layouts(self):
        command = ["eu-stack", "--core=core", "-e", self.core()]
        for flags in [], ["-m"], ["-s"], ["-m", "-b", "-s"], ["-v"], ["-i", "-a"]:
            samples = self.samples(self.output(*command, *flags), "eu-stack")
            self.assertEqual(len(samples), 2)
            self.assertEqual(len(self.with_snag(samples)), 1)
        limited = self.samples(self.output(*command, "-n", "2"), "eu-stack")
        self.assertEqual([each.get("partial") for each in limited], [True, True])

    def test_lldb(self):
        commands = ["-o", "up", "-o", "thread list", "-o", "bt all"]
        text = self.output("lldb", "-b", "-x", self.core(), "-c", "core", *commands)
        samples = self.samples(text, "lldb")
        self.assertEqual(len(samples), 2, text)
        frame = next(f for f in self.with_snag(samples)[0]["frames"] if f["function"] == "snag")
        self.assert_holds(frame, {"module": "program", "file": "snag.c", "line": 23})

    def test_address_sanitizer_with_names_and_without(self):
        program = self.build("snag.c", "-fsanitize=address")
        samples = self.samples(self.output(program, "freed"), "sanitizer")
        self.assertEqual(len(self.with_snag(samples)), 3)
        self.assert_holds(samples[0]["frames"][0], {"function": "snag", "line": 21})
        bare = self.output("env", "ASAN_OPTIONS=symbolize=0", program, "freed")
        self.assertEqual(self.with_snag(self.samples(bare, "sanitizer")), [])
        self.assertEqual(names(self.dump("-", "-s", program, stdin=bare)[-1]).count("snag"), 1)

    def test_thread_sanitizer(self):
        program = self.build("snag.c", "-fsanitize=thread", compiler="clang")
        samples = self.samples(self.output("setarch", "-R", program, "race"), "sanitizer")
        self.assertEqual({each["frames"][0]["module"] for each in samples}, {"program"})
        self.assertIn("offset", samples[0]["frames"][0])

    def test_backtrace_symbols(self):
        source = (
            "#include <execinfo.h>\n"
            "void snag(void) { void *a[9]; backtrace_symbols_fd(a, backtrace(a, 9), 1); }\n"
            "int main(void) { snag(); }\n"
        )
        tool("cc", "-rdynamic", self.write("loom.c", source), "-o", "loom", cwd=self.folder)
        (sample,) = self.samples(self.output("./loom"), "backtrace-symbols")
        self.assertEqual(names(sample)[:2], ["snag", "main"])

    def test_go(self):
        source = (
            'package main\nimport "sync"\nvar lock sync.Mutex\n'
            "func snag(p *int) int { return *p }\n"
            "func main() { lock.Lock(); go snag(nil); lock.Lock() }\n"
        )
        cache = f"GOCACHE={ROOT}/build/go-cache"
        tool(
            "env",
            cache,
            "go",
            "build",
            "-gcflags=-N -l",
            self.write("loom.go", source),
            cwd=self.folder,
        )
        samples = self.samples(self.output("env", "GOTRACEBACK=system", "./loom"), "goroutines")
        (crashed,) = (each for each in samples if "crashed" in each)
        self.assertIn("main.snag", names(crashed))
        self.assertEqual([each["tid"] for each in samples if "main.main" in names(each)], [1])

    def test_gfortran(self):
        source = "subroutine fray()\n  error stop 3\nend\nprogram loom\n  call fray()\nend\n"
        tool("gfortran", "-g", self.write("loom.f90", source), "-o", "loom", cwd=self.folder)
        (sample,) = self.samples(self.output("./loom"), "gdb")
        self.assertEqual([name for name in names(sample) if name][:2], ["fray_", "loom"])
        self.assertIn(2, [frame.get("line") for frame in sample["frames"]])
