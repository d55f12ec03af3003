"""The CI job of the manual, run as it is printed, in a repository of two commits."""

import os
import re
import subprocess

from tests.support import PROGRAM, ROOT, tool

MAKEFILE = "benchmark: benchmark.sh\n\tinstall benchmark.sh benchmark\n"


def run_job(folder, main, branch, programs=os.path.dirname(PROGRAM)):
    """The benchmarks are shell commands, and `programs` is the folder that has tracemill."""
    repository = folder / "repository"
    repository.mkdir()
    env = {key: value for key, value in os.environ.items() if not key.startswith(("GIT_", "MAKE"))}
    env |= {"PATH": f"{programs}:{env['PATH']}", "BASE": "HEAD~", "HOME": str(folder)}

    def git(*words):
        identity = "-c", "user.name=test", "-c", "user.email=test@example.com"
        tool("git", *identity, *words, cwd=repository, env=env)

    git("init")
    (repository / "Makefile").write_text(MAKEFILE)
    for script in main, branch:
        (repository / "benchmark.sh").write_text(f"#!/bin/sh\n{script}\n")
        git("add", ".")
        git("commit", "-m", "Change the benchmark")
    [job] = re.findall(r"(?ms)^```sh\n(.*?)^```", (ROOT / "docs/comparing.md").read_text())
    done = subprocess.run(
        ["sh", "-c", job], cwd=repository, env=env, capture_output=True, text=True, timeout=300
    )
    assert (repository / "changes.html").exists(), done.stderr
    return done
