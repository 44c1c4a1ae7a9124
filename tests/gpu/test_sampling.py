"""What sampling twins estimate, against exact counts and planted values."""

import itertools

import pytest
from rig import machine
from rig.python_workload import python_workload
from rig.workspace import PROGRAMS, analyze, kernel_named

# Another program on the GPU would change which launches seem long enough.
pytestmark = [pytest.mark.probes, pytest.mark.alone]

RARE = ["LateInLoop", "InFewBlocks", "InOneCorner"]
MIX = ["fp16", "fp32", "fp64", "conversion", "special_function", "tensor", "integer", "memory"]
# Those whose work depends on the data, and a few whose doesn't.
BUILDS = [
    f"{name}/b"
    for name in (
        "branchless",
        "divergence",
        "fp64-literal",
        "math-slow-path",
        "precise-math",
        "spills",
    )
]


@pytest.fixture(scope="module")
def program(workspace):
    return workspace.compile("rare_subnormals", PROGRAMS / "rare_subnormals.cu")


@pytest.fixture(scope="module")
def plain(workspace, program):
    return workspace.record("plain", [program])


@pytest.mark.parametrize("kernel", RARE)
def test_subnormals_in_one_operation_in_a_hundred_are_seen(plain, kernel):
    side = kernel_named(analyze(plain.path), kernel)["a"]
    share = side["denormals"]["inputs"] / side["instructions"]["fp32"]
    print(kernel, share, side["denormals"])
    assert 0.002 < share < 0.03


def test_none_comes_with_the_size_of_the_sample(plain):
    seen = kernel_named(analyze(plain.path), "Never")["a"]["denormals"]
    assert (seen["inputs"], seen["results"]) == (0, 0)
    assert seen["sampled_operations"] > 10_000


def test_a_graph_is_sampled_and_its_launches_still_never_overlap(workspace, program):
    recording = workspace.record("graph", [program, "graph"])
    assert recording.output == machine.run([program, "graph"])
    assert recording.trace.probed_kernels() == {"Never", *RARE}
    spans = sorted(recording.trace.rows("launches", "start_delta_ns", "duration_ns"))
    # A kernel may begin a moment before the record of the one before it ends.
    assert all(a + length < b + 5_000 for (a, length), (b, _) in itertools.pairwise(spans))


@pytest.mark.parametrize("build", BUILDS)
def test_the_mix_is_within_three_points_of_count_modes(workspace, build):
    command = [machine.sample_program(build)]
    sampled, exact = (
        analyze(workspace.record(f"{build}.{mode}", command, FPPROBE_MODE=mode).path)["kernels"]
        for mode in ("auto", "count")
    )
    hot = max(sampled, key=lambda kernel: kernel["a"]["total_ns"])
    ours = hot["a"]["instructions"]
    theirs = kernel_named({"kernels": exact}, hot["mangled_name"])["a"]["instructions"]
    assert ours["basis"] == "executed"
    assert ours["total"] == pytest.approx(theirs["total"], rel=0.03 + 4 * ours["relative_error"])
    for kind in MIX:
        assert abs(ours[kind] / ours["total"] - theirs[kind] / theirs["total"]) < 0.03, kind


def test_most_of_a_language_models_time_has_counts(workspace):
    command = python_workload(["torch_llama.py"], ["torch", "transformers"])
    sides = [kernel["a"] for kernel in analyze(workspace.record("llama", command).path)["kernels"]]
    counted_ns = sum(side["total_ns"] for side in sides if side["probed_launches"] > 0)
    share = counted_ns / sum(side["total_ns"] for side in sides)
    print(f"{share:.1%} of the GPU's time is in kernels with counts")
    # The rest is in launches too short, and an optimizer's loop too long, for the bound on probes.
    assert share > 0.8
