"""Traces of calls: the folder that uftrace records."""

import random

from .harness import MEMORY_LIMIT_MIB, Bench

LAYERS, FUNCTIONS_IN_A_LAYER, THREADS = 40, 75, 3
CALLS = 2_700_000
# Each takes its own way through the functions. This many give a distinct stack for every 40 calls
# or so; GCC's cc1 has one for every 100.
KINDS_OF_WORK = 50

PROLOGUE = f"""\
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
static __thread unsigned long state, calls;
static char text[] = "a string for the C library";
#define DRAW() (state = state * 6364136223846793005UL + 1442695040888963407UL, state >> 33)
#define CALL(function, percent) \\
    if (DRAW() % 100 < percent && calls < {CALLS // THREADS}) calls++, function()
#define LIBRARY(call) if (DRAW() % 4 == 0) calls++, state += (unsigned long)call & 1
"""

EPILOGUE = f"""\
static void *run(void *seed) {{
    for (unsigned choice = (unsigned long)seed; calls < {CALLS // THREADS};) {{
        state = rand_r(&choice) % {KINDS_OF_WORK};
        ROOTS
    }}
    return 0;
}}
int main(void) {{
    pthread_t threads[{THREADS}];
    for (long i = 0; i < {THREADS}; i++) pthread_create(&threads[i], 0, run, (void *)i);
    for (long i = 0; i < {THREADS}; i++) pthread_join(threads[i], 0);
}}
"""


def synthetic_program() -> str:
    """Layers of functions, each of which calls some in deeper layers, often or seldom."""
    rng = random.Random(1)
    lines = [PROLOGUE]
    for layer in reversed(range(LAYERS)):
        for index in range(FUNCTIONS_IN_A_LAYER):
            body = [rng.choice(["", "", "LIBRARY(strlen(text));", "LIBRARY(strchr(text, 'C'));"])]
            for percent in (85, 25, 8, 2) if layer + 1 < LAYERS else ():
                deeper = min(layer + rng.choice([1, 1, 1, 2, 5]), LAYERS - 1)
                body.append(f"CALL(f{deeper}_{rng.randrange(FUNCTIONS_IN_A_LAYER)}, {percent});")
            lines.append(f"void f{layer}_{index}(void) {{ {' '.join(body)} }}")
    roots = (f"CALL(f0_{index}, {100 // (index + 1)});" for index in range(FUNCTIONS_IN_A_LAYER))
    return "\n".join([*lines, EPILOGUE.replace("ROOTS", " ".join(roots))])


def calls(bench: Bench) -> None:
    if not (bench.folder / "calls.data").exists():
        (bench.folder / "calls.c").write_text(synthetic_program())
        bench.run("cc -pg -fno-builtin -pthread calls.c -o calls")
        bench.run("uftrace record -d calls.partial ./calls && mv calls.partial calls.data")
    folder = "calls.data"
    bench.race(
        f"`report` of 2.7 million calls of {LAYERS * FUNCTIONS_IN_A_LAYER:,} functions",
        f"tracemill report {folder}",
        "`uftrace report`",
        "uftrace report -d calls.data",
        2,
        5,
    )
    bench.memory("Memory of `validate` on that folder", f"validate {folder}", MEMORY_LIMIT_MIB)
    bench.memory(
        "Memory of `convert` of it to `.tmill`",
        f"convert {folder} -o calls.tmill",
        MEMORY_LIMIT_MIB,
    )
