"""A framework's user is told the line and the fix, and callers change no output."""

import functools
import linecache
from pathlib import Path

import pytest
from rig import machine
from rig.python_workload import python_workload
from rig.workspace import explain

# The mistake, and what the advice must say.
TORCH_MISTAKES = {
    "attention": "scaled_dot_product_attention",
    "vocabulary": "multiple of 8",
    "float32": "autocast",
    "compile": "torch.compile",
    "graph": "torch.cuda.graph",
    "item": ".item()",
    "adamw": "fused=True",
    "channels_last": "channels_last",
}
OTHER_MISTAKES = {
    "cupy": "cupy.fuse",
    "numba": "np.float32",
    "triton": "num_stages",
    "jax": "jax.jit",
}
SAME_WITHOUT_MISTAKE = {"vocabulary": "attention", "float32": "attention"}
# A first run fills the compiler's cache.
COMPILED = {"compile a", "triton a", "triton b", "cupy a", "cupy b"}
# Idle time is too noisy for one run to settle.
REPEATS = {"item": 3}


@pytest.fixture(scope="module")
def record(workspace):
    @functools.cache
    def run(mistake, side):
        in_torch = mistake in TORCH_MISTAKES
        script = "torch_mistakes.py" if in_torch else "array_mistakes.py"
        command = python_workload([script, mistake, side], ["torch" if in_torch else mistake])
        if f"{mistake} {side}" in COMPILED:
            machine.run(command)
        ranges = {"NVTX_INJECTION64_PATH": str(machine.LIBRARY)}
        for _ in range(REPEATS.get(mistake, 1)):
            visit = workspace.visit(f"{mistake}.{side}", command, **ranges)
            assert visit.outcome.status == 0, visit.outcome.stderr
        return visit.folder

    return run


def own_lines(callers):
    """The text of those that are in this project."""
    return [
        linecache.getline(caller["file"], caller["line"] or 0)
        for caller in callers
        if Path(caller["file"]).is_relative_to(machine.ROOT)
    ]


@pytest.mark.alone
@pytest.mark.parametrize(("mistake", "fix"), (TORCH_MISTAKES | OTHER_MISTAKES).items())
def test_the_first_cause_has_the_line_and_the_fix(record, mistake, fix):
    right = record(SAME_WITHOUT_MISTAKE.get(mistake, mistake), "a")
    cause = explain(right, record(mistake, "b"))["causes"][0]
    assert fix in cause["advice"]
    line = own_lines(cause["callers"])[0]
    # Triton's launch is in the benchmark's program, which has no such comments.
    assert fix in line if mistake == "triton" else mistake in line.partition("# ")[2].split()


def test_threads_a_fork_and_shutdown_change_no_output(workspace):
    command = python_workload(["torch_threads.py"], ["torch", "cupy"])
    recordings = workspace.start(lambda run: workspace.record(f"threads{run}", command), range(4))
    bare = machine.run(command)
    assert "checksum " in bare
    for recording in (job.result() for job in recordings.values()):
        assert recording.output == bare
        trace = recording.trace
        assert trace.ended
        forward = {
            trace.names[frame["function_name_id"][0]]
            for site in trace.packets("call_site")
            for frame in site["forward_frame"][:1]
        }
        assert "train" in forward


def test_a_launch_in_cuda_cpp_has_its_call_site(workspace):
    recording = workspace.record("cpp", [machine.sample_program("occupancy/a")])
    for kernel in explain(recording.path)["kernels"]:
        assert kernel["callers"], kernel["name"]
        for caller in kernel["callers"]:
            assert not caller["function"].startswith(("cuda", "__")), caller
