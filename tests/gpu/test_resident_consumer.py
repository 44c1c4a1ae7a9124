"""A kernel that a resident one waits for ends as without fpprobe, however it is launched."""

import pytest
from rig import machine
from rig.replays import REPLAY, replays
from rig.workspace import PROGRAMS, STRESS

# Another program on the GPU could outlast the bounded waits.
pytestmark = [pytest.mark.probes, pytest.mark.alone]

CASES = [
    "consumer-first",
    "producers-first",
    "behind-copy",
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
def program(workspace):
    return workspace.compile("resident_consumer", PROGRAMS / "resident_consumer.cu", "-lineinfo")


@pytest.mark.parametrize("case", CASES)
def test_it_ends_with_the_same_output_and_is_probed_when_nothing_waits(workspace, program, case):
    bare_output = machine.run([program, case])
    for mode in ("auto", "count"):
        recording = workspace.record(f"{case}.{mode}", [program, case], FPPROBE_MODE=mode, **STRESS)
        assert recording.output == bare_output
        assert recording.trace.notices == []
        probed = recording.trace.probed_kernels()
        assert any("Produce" in name for name in probed)
        assert mode == "auto" or not any("Consume" in name for name in probed)


@pytest.mark.parametrize("case", CASES)
def test_no_replay_holds_up_what_another_kernel_waits_for(workspace, program, case):
    recording = workspace.record(f"{case}.replay", [program, case], **REPLAY)
    assert recording.output == machine.run([program, case])
    assert recording.trace.notices == []
    assert replays(recording.trace, "Consume") == []


def test_the_trace_says_why_launches_went_unprobed(workspace, program):
    trace = workspace.record("reasons", [program, "consumer-first"], FPPROBE_MODE="count").trace
    assert {refusal["reason"][0] for refusal in trace.packets("probe_refusal")} == {
        "it may wait for another kernel, which might not fit beside its twin",
        "unfinished work may be waiting for it, and its twin might not fit beside that",
    }
