"""A kernel that a resident one waits for ends as it does without fpprobe, however it is launched."""

import pytest
from rig.workspace import PROGRAMS

pytestmark = pytest.mark.probes

CASES = [
    "consumer-first",
    "producers-first",
    "behind-host-function",
    "handshake",
    "destroyed-stream",
    "threads",
    "producers-in-graph",
    "graph-first",
    "consumer-in-graph",
    "both-in-one-graph",
]


@pytest.fixture(scope="module")
def runs(workspace):
    program = workspace.compile("resident_consumer", PROGRAMS / "resident_consumer.cu")
    return workspace.start(lambda case: workspace.run_in_all_modes(case, [program, case]), CASES)


@pytest.mark.parametrize("case", CASES)
def test_it_ends_with_the_same_output_and_is_probed_when_nothing_waits(runs, case):
    result = runs[case].result()
    result.assert_same_output()
    for recording in (result.auto, result.count):
        assert recording.trace.notices == []
        probed = recording.trace.probed_kernels()
        assert any("Produce" in name for name in probed)
        assert not any("Consume" in name for name in probed)


def test_the_trace_says_why_launches_went_unprobed(runs):
    refusals = runs["consumer-first"].result().count.trace.packets("probe_refusal")
    assert {refusal["reason"][0] for refusal in refusals} == {
        "it may wait for another kernel, which might not fit beside its twin",
        "unfinished work may be waiting for it, and its twin might not fit beside that",
    }
