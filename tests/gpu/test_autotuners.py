"""An autotuner picks the same winner with fpprobe, wherever that wins by 15% without it."""

import statistics

import pytest
from rig import machine
from rig.workspace import PROGRAMS

pytestmark = [pytest.mark.probes, pytest.mark.alone]

# On an H100 a launch takes about 20 µs, 80 µs and 400 µs.
STEPS = [2_000, 8_000, 40_000]
# In a shorter time the margin is one interrupt, and about 1% of contests are lost without fpprobe.
LONG_MS = 1
# The program is then run so often, and fpprobe may lose so many more of its 100 contests.
RUNS = 5
CHANCE_LOSSES = 3


@pytest.fixture(scope="module")
def program(workspace):
    return workspace.compile("autotuner", PROGRAMS / "autotuner.cu")


def margins(output):
    """By what factor the faster setting won each contest."""
    return [float(slow) / float(fast) for fast, slow in map(str.split, output.splitlines())]


def losses(runs):
    return sum(margin <= 1 for run in runs for margin in run)


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize("launches", [1, 3, 100])
@pytest.mark.parametrize("timer", ["clock", "events"])
def test_the_winner_stays(workspace, program, timer, launches, steps):
    command = [program, timer, str(launches), str(steps)]
    bare, recorded = [], []
    for run in range(RUNS):
        bare.append(margins(machine.run(command)))
        recording = workspace.record(f"{timer}-{launches}-{steps}-{run}", command)
        recorded.append(margins(recording.output))
        if is_long := statistics.median(map(float, recording.output.split())) > LONG_MS:
            break
    usual = statistics.median(margin for run in bare for margin in run)
    sampled = len(recording.trace.probed_kernels())
    print(
        f"wins by {usual:.3f}; of {sum(map(len, bare))} contests {losses(bare)} lost without"
        f" fpprobe and {losses(recorded)} with it; {sampled} kernels sampled"
    )
    if usual < 1.15:
        pytest.skip("the launches' fixed costs leave no margin")
    # A delay of the recorder's own would hit the same contest in most runs.
    first, *later = map(statistics.median, zip(*recorded, strict=True))
    assert min(later) > 1
    allowed = 0 if is_long else losses(bare) + CHANCE_LOSSES
    if (launches, steps) == (1, STEPS[0]) and (first <= 1 or losses(recorded) > allowed):
        pytest.xfail("the margin is 4 µs, and CUPTI alone adds that to a process's second launch")
    assert first > 1
    assert losses(recorded) <= allowed
    assert steps == STEPS[0] or sampled > 0, "with no samples at all, the test shows nothing"
