"""Executed counts equal Nsight Compute's and CUPTI's, instruction by instruction.

Both references need the GPU's performance counters, one process at a time.
"""

from collections import Counter

import pytest
from rig import machine, nsight_compute
from rig.trace import executions
from rig.workspace import PROGRAMS, analyze

pytestmark = pytest.mark.probes

# How often atomics/b retries its compare-and-swap differs from run to run.
BUILDS = [b for b in machine.SAMPLE_BUILDS + machine.CATALOGUE_BUILDS if b != "atomics/b"]


@pytest.fixture(scope="module")
def recordings(workspace):
    def record(build):
        return workspace.record(build, [machine.sample_program(build)], FPPROBE_MODE="count")

    return workspace.start(record, BUILDS)


def counts_by_launch(trace, kernel):
    return {
        counts["first_launch_number"][0]: executions(counts)
        for counts in trace.counts(kernel)
        if counts["launches"] == [1]
    }


@pytest.mark.parametrize("build", BUILDS)
def test_counts_equal_nsight_computes(workspace, ncu, recordings, build):
    trace = recordings[build].result().trace
    launched = Counter(launch.name for launch in trace.launches)
    assert trace.unprobed_kernels() == {}
    # A kernel that is launched once or twice only makes the input.
    probes = {kernel: counts_by_launch(trace, kernel) for kernel, n in launched.items() if n > 2}
    number = max(set.intersection(*(set(launches) for launches in probes.values())))
    raw_output = workspace.path(f"{build}.csv")
    listings = nsight_compute.profile(ncu, machine.sample_program(build), number, raw_output)
    # Nsight Compute follows the environment sample's second process, which is not recorded.
    listings = {name: listing for name, listing in listings.items() if "OccupyGpu" not in name}
    assert len(listings) == len(probes), f"see {raw_output}"

    for name, listing in listings.items():
        (kernel,) = (kernel for kernel in probes if name.partition("(")[0] in kernel)
        ours = probes[kernel][number]
        theirs = {address: counts for address, (_, counts) in listing.items()}
        differences = [
            f"{address:#x} {listing.get(address, '?')[0]}: {ours.get(address)}, "
            f"ncu {theirs.get(address)}"
            for address in sorted(ours.keys() | theirs.keys())
            if ours.get(address) != theirs.get(address)
        ]
        print(f"{build} {name}, launch {number}: {len(theirs)} instructions compared")
        assert theirs
        assert not differences, "\n".join(differences[:8])


@pytest.mark.usefixtures("ncu")
@pytest.mark.parametrize("build", ["branchless/a", "sqrt-variants/b"])
def test_sass_metrics_give_the_twins_counts(workspace, recordings, build):
    twin = recordings[build].result()
    metrics = workspace.record(
        f"{build}.metrics",
        [machine.sample_program(build)],
        FPPROBE_MODE="count",
        FPPROBE_COUNTER="sass-metrics",
    )
    assert metrics.output == twin.output
    assert {counts["source"][0] for counts in metrics.trace.counts()} == {
        "COUNT_SOURCE_SASS_METRICS"
    }
    # Every launch of these samples executes the same instructions.
    expected, found = (
        {kernel["mangled_name"]: kernel["a"] for kernel in analyze(recording.path)["kernels"]}
        for recording in (twin, metrics)
    )
    assert found.keys() == expected.keys()
    for name, side in found.items():
        assert side["instructions"]["basis"] == "executed"
        assert side["instructions"] == expected[name]["instructions"]
        assert side["denormals"]["inputs"] is None


@pytest.mark.usefixtures("ncu")
@pytest.mark.parametrize("waits_for", ["host-flag", "warm-host-flag", "grid-barrier"])
def test_sass_metrics_leave_waiting_kernels_alone(workspace, waits_for):
    command = [workspace.compile("waiting", PROGRAMS / "waiting.cu"), waits_for]
    metrics = workspace.record(
        waits_for, command, FPPROBE_MODE="count", FPPROBE_COUNTER="sass-metrics"
    )
    assert metrics.output == machine.run(command)
    reasons = metrics.trace.unprobed_kernels()
    print(reasons, metrics.trace.probed_kernels())
    assert any("it polls memory" in reason for each in reasons.values() for reason in each)
