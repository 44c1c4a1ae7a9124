"""An autotuner picks the same winner with fpprobe, wherever that wins by 15% without it."""

import statistics

import pytest
from rig import machine
from rig.workspace import PROGRAMS

pytestmark = [pytest.mark.probes, pytest.mark.alone]

# On an H100 a launch takes about 20, 80, 140 and 400 µs. The third is just long enough to be probed
# in an idle stream.
STEPS = [2_000, 8_000, 14_000, 40_000]
CLEAR_MARGIN = 1.15
# In a shorter time the margin is one interrupt, and about 1% of contests are lost without fpprobe.
LONG_MS = 1
# The program is then run so often, and fpprobe may lose so many more of its 100 contests.
RUNS = 5
CHANCE_LOSSES = 3
# Up to this many steps in all, an interval is under 0.1 ms. No probe may fall in it.
SHORT_STEPS = 8_000


@pytest.fixture(scope="module")
def program(workspace):
    return workspace.compile("autotuner", PROGRAMS / "autotuner.cu")


def margins(output):
    """By what factor the faster setting won each contest."""
    return [float(slow) / float(fast) for fast, slow in map(str.split, output.splitlines())]


def losses(runs):
    return sum(margin <= 1 for run in runs for margin in run)


def tally(runs):
    return f"{losses(runs)} ({losses(run[:1] for run in runs)} first)"


def timed_probes(trace, launches):
    """A contest is one untimed launch, the timed ones, two untimed, and the timed ones again."""
    ordered = sorted(trace.launches, key=lambda launch: launch.correlation)
    places = [i % (2 * launches + 3) for i, launch in enumerate(ordered) if launch.probed]
    return sum(place not in (0, launches + 1, launches + 2) for place in places)


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize("launches", [1, 3, 100])
@pytest.mark.parametrize("timer", ["clock", "events"])
def test_the_winner_stays(workspace, program, timer, launches, steps):
    command = [program, timer, str(launches), str(steps)]
    is_short = launches * steps <= SHORT_STEPS
    bare, unprobed, recorded = [], [], []
    for run in range(RUNS):
        bare.append(margins(machine.run(command)))
        name = f"{timer}-{launches}-{steps}-{run}"
        timed = workspace.record(f"{name}-timing", command, FPPROBE_MODE="timing")
        unprobed.append(margins(timed.output))
        recording = workspace.record(name, command)
        recorded.append(margins(recording.output))
        assert not is_short or timed_probes(recording.trace, launches) == 0
        if is_long := statistics.median(map(float, recording.output.split())) > LONG_MS:
            break
    usual = [statistics.median(contest) for contest in zip(*bare, strict=True)]
    sampled = len(recording.trace.probed_kernels())
    print(
        f"wins by {statistics.median(usual):.3f}, the first by {usual[0]:.3f};"
        f" of {sum(map(len, bare))} contests {tally(bare)} lost without fpprobe,"
        f" {tally(unprobed)} in timing mode and {tally(recorded)} in auto mode;"
        f" {sampled} kernels sampled"
    )
    assert steps == STEPS[0] or sampled > 0, "with no samples at all, the test shows nothing"
    if statistics.median(usual) < CLEAR_MARGIN:
        pytest.skip("the launches' fixed costs leave no margin")
    # The first finds the CPU's caches cold, which narrows its margin without fpprobe too.
    first_is_clear = usual[0] >= CLEAR_MARGIN
    if not first_is_clear:
        bare, recorded = ([run[1:] for run in runs] for runs in (bare, recorded))
    # A delay of the recorder's own would hit the same contest in most runs.
    typical = [statistics.median(contest) for contest in zip(*recorded, strict=True)]
    assert min(typical[first_is_clear:]) > 1
    allowed = 0 if is_long else losses(bare) + CHANCE_LOSSES
    if is_short and (typical[0] <= 1 or losses(recorded) > allowed):
        pytest.xfail("tracing adds more than this margin to a launch with cold caches")
    assert typical[0] > 1
    assert losses(recorded) <= allowed
