"""An autotuner picks the same winner with fpprobe, wherever that wins by 15% without it."""

import statistics

import pytest
from rig import machine
from rig.workspace import PROGRAMS

pytestmark = [pytest.mark.probes, pytest.mark.alone]

# On an H100 a launch takes about 20 µs, 80 µs and 400 µs.
STEPS = [2_000, 8_000, 40_000]
# In a shorter time the margin is a few page faults, and some contests are lost without fpprobe too.
LONG_MS = 0.2


@pytest.fixture(scope="module")
def program(workspace):
    return workspace.compile("autotuner", PROGRAMS / "autotuner.cu")


def margins(output):
    """By what factor the faster setting won each contest."""
    return [float(slow) / float(fast) for fast, slow in map(str.split, output.splitlines())]


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize("launches", [1, 3, 100])
@pytest.mark.parametrize("timer", ["clock", "events"])
def test_the_winner_stays(workspace, program, timer, launches, steps):
    command = [program, timer, str(launches), str(steps)]
    bare = statistics.median(margins(machine.run(command)))
    recording = workspace.record(f"{timer}-{launches}-{steps}", command)
    recorded = margins(recording.output)
    sampled = len(recording.trace.probed_kernels())
    wins = sum(margin > 1 for margin in recorded)
    print(f"wins by {bare:.3f}; recorded, {wins} times, by {min(recorded):.3f}; {sampled} sampled")
    if bare < 1.15:
        pytest.skip("the launches' fixed costs leave no margin")
    if statistics.median(map(float, recording.output.split())) > LONG_MS:
        assert min(recorded) > 1
    else:
        assert statistics.quantiles(recorded, n=4)[0] > 1
    assert steps == STEPS[0] or sampled > 0, "with no samples at all, the test shows nothing"
