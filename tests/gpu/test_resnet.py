"""A hundred steps of ResNet-18, recorded with the default settings."""

import pytest
from rig import machine
from rig.python_workload import python_workload
from rig.workspace import analyze

STEPS = 100


@pytest.fixture(scope="module")
def command():
    return python_workload(["torch_resnet.py", str(STEPS)], ["torch", "torchvision"])


@pytest.fixture(scope="module")
def bare_output(workspace, command):
    return workspace.start(lambda _: machine.run(command), ["bare"])["bare"]


@pytest.fixture(scope="module")
def recording(workspace, command):
    return workspace.record("resnet", command)


@pytest.fixture(scope="module")
def kernels(recording):
    return analyze(recording.path)["kernels"]


def test_output_is_unchanged(bare_output, recording):
    assert "checksum" in recording.output
    assert recording.output == bare_output.result()


@pytest.mark.probes
def test_output_is_unchanged_with_every_launch_probed(workspace, command, bare_output):
    counted = workspace.record("resnet.count", command, FPPROBE_MODE="count")
    assert counted.output == bare_output.result()
    launches = counted.trace.launches
    probed = sum(counts["launches"][0] for counts in counted.trace.counts())
    print(f"{probed:,} of {len(launches):,} launches probed")
    assert probed > len(launches) / 2


def test_the_trace_is_at_most_5_mb(recording, kernels):
    size = recording.path.stat().st_size
    launches = sum(kernel["a"]["launches"] for kernel in kernels)
    print(f"{size:,} bytes for {launches:,} launches")
    assert launches > 100 * STEPS
    assert not recording.trace.losses
    assert size <= 5_000_000


def test_every_kernel_has_its_instruction_mix(kernels):
    assert len(kernels) > 20
    assert [k["name"] for k in kernels if not (k["a"]["instructions"] or {}).get("total")] == []


@pytest.mark.probes
def test_a_kernel_without_counts_has_a_reason(kernels):
    in_each_step = [kernel for kernel in kernels if kernel["a"]["launches"] >= STEPS - 1]
    others = [kernel for kernel in in_each_step if kernel["a"]["probed_launches"] == 0]
    print(f"{len(in_each_step) - len(others)} of {len(in_each_step)} kernels probed")
    assert len(others) < len(in_each_step)
    assert all(kernel["a"]["not_probed"] for kernel in others)
