"""Executed counts equal Nsight Compute's and CUPTI's, instruction by instruction.

Both references need the GPU's performance counters, one process at a time.
"""

import pytest
from rig import machine, nsight_compute
from rig.trace import executions
from rig.workspace import GENEROUS_BUDGET, analyze

pytestmark = pytest.mark.probes


@pytest.fixture(scope="module")
def recordings(workspace):
    def record(build):
        return workspace.record(build, [machine.sample_program(build)], **GENEROUS_BUDGET)

    return workspace.start(record, machine.SAMPLE_BUILDS)


def counts_by_launch(trace, kernel):
    return {
        counts["first_launch_number"][0]: executions(counts)
        for counts in trace.counts(kernel)
        if counts["launches"] == [1]
    }


@pytest.mark.parametrize("build", machine.SAMPLE_BUILDS)
def test_counts_equal_nsight_computes(workspace, ncu, recordings, build):
    trace = recordings[build].result().trace
    assert trace.unprobed_kernels() == {}
    probes = {kernel: counts_by_launch(trace, kernel) for kernel in trace.probed_kernels()}
    # The latest, by which the ftz sample has reached its slow paths.
    number = max(set.intersection(*(set(launches) for launches in probes.values())))
    raw_output = workspace.path(f"{build}.csv")
    listings = nsight_compute.profile(ncu, machine.sample_program(build), number, raw_output)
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
@pytest.mark.parametrize("build", ["branchless/a", "sqrt-same/a"])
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
    (expected,), (found,) = (analyze(recording.path)["kernels"] for recording in (twin, metrics))
    assert found["a"]["instructions"]["basis"] == "executed"
    assert found["a"]["instructions"] == expected["a"]["instructions"]
    assert found["a"]["denormals"]["inputs"] is None
