"""The programs of generated kernels, and the flags that each is built with."""

import os

from rig.kernel_generator import generate

SEED = int(os.environ.get("FPPROBE_TEST_SEED", "0"))
KERNELS_PER_PROGRAM = 30
# Without this, nvcc compiles a switch into comparisons.
JUMP_TABLES = "--jump-table-density=0"
BUILDS = {
    "plain": [],
    "jump-tables": ["-lineinfo", JUMP_TABLES],
    "managed": [],
    "fast-math": ["--use_fast_math"],
    "flushing": ["-ftz=true", "-fmad=false"],
    "capped": ["-maxrregcount=32", JUMP_TABLES],
    "tightly-capped": ["-maxrregcount=24"],
    "unoptimised": ["-Xptxas=-O1"],
    "debug": ["-G"],
    "debug-rdc": ["-G", "-rdc=true"],
    "rdc": ["-rdc=true"],
    "rdc-fast-math": ["-rdc=true", "--use_fast_math", JUMP_TABLES],
}
# Recursion leaves the stack's size unknown, and the default is enough.
QUIET = ["-Xptxas=-suppress-stack-size-warning", "-Xnvlink=-suppress-stack-size-warning"]


def source_of_build(name: str) -> str:
    seed = SEED * len(BUILDS) + list(BUILDS).index(name)
    return generate(seed, KERNELS_PER_PROGRAM, managed=name == "managed")
