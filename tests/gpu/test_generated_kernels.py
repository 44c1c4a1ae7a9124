"""Hundreds of random kernels compute the same bits with probes as without.

FPPROBE_TEST_SEED picks another set.
"""

import os
from collections import Counter

import pytest
from rig.kernel_generator import generate

pytestmark = pytest.mark.probes

SEED = int(os.environ.get("FPPROBE_TEST_SEED", "0"))
KERNELS_PER_PROGRAM = 30
# Without this, nvcc compiles a switch into comparisons.
JUMP_TABLES = "--jump-table-density=0"
PROGRAMS = {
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


def build(workspace, name):
    seed = SEED * len(PROGRAMS) + list(PROGRAMS).index(name)
    source = workspace.path(f"{name}.cu")
    source.write_text(generate(seed, KERNELS_PER_PROGRAM, managed=name == "managed"))
    # Recursion leaves the stack's size unknown, and the default is enough.
    quiet = ["-Xptxas=-suppress-stack-size-warning", "-Xnvlink=-suppress-stack-size-warning"]
    return workspace.compile(name, source, *quiet, *PROGRAMS[name])


@pytest.fixture(scope="module")
def runs(workspace):
    return workspace.start(
        lambda name: workspace.run_in_all_modes(name, [build(workspace, name)]), PROGRAMS
    )


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_kernels_output_is_unchanged(runs, name):
    result = runs[name].result()
    assert len(result.bare_output.splitlines()) == KERNELS_PER_PROGRAM
    result.assert_same_output()


@pytest.mark.parametrize("mode", ["auto", "count"])
def test_300_kernels_were_probed_and_the_rest_have_reasons(runs, mode):
    traces = {name: getattr(job.result(), mode).trace for name, job in runs.items()}
    for name, trace in traces.items():
        reasons = Counter("; ".join(found) for found in trace.unprobed_kernels().values())
        print(f"{name}: {len(trace.probed_kernels())} probed; {dict(reasons)}")
    assert sum(len(trace.probed_kernels()) for trace in traces.values()) >= 300
    assert all(all(trace.unprobed_kernels().values()) for trace in traces.values())
    assert all(trace.probed_kernels() for trace in traces.values())
