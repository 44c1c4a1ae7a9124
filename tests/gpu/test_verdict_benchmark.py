"""The verdict and the gate on the recordings in bench/verdicts/traces."""

import re
import sys
from collections import Counter

import pytest
from rig import machine

pytestmark = pytest.mark.no_gpu

BENCHMARK = machine.ROOT / "bench/verdicts"
# By their own clocks, these differ from run to run by over a tenth.
UNSTEADY = {"pageable", "managed", "launches", "allocations"}


def score(*arguments):
    """For each of the two tables and each row, how often each verdict and gate status came."""
    command = [sys.executable, "-B", BENCHMARK / "score_runs.py", "--analyzer", machine.ANALYZER]
    tables = machine.run([*command, *arguments]).split("Against ")[1:]
    return [
        {
            name: Counter({word: int(count) for count, word in re.findall(r"(\d+) (\w+)", cells)})
            for name, cells in re.findall(r"^  (\S.*?)  +(.*)", table, re.MULTILINE)
        }
        for table in tables
    ]


@pytest.fixture(scope="module")
def scores():
    return score()


def assert_no_alarm(outcomes):
    assert (outcomes["slower"], outcomes["faster"], outcomes["tripped"]) == (0, 0, 0)


def test_no_program_is_slower_or_faster_than_itself(scores):
    outcomes = scores[0]["all"]
    assert_no_alarm(outcomes)
    assert outcomes["same"] + outcomes["inconclusive"] >= 200


@pytest.mark.parametrize("runs", ["3", "5"])
def test_nor_with_repeats(runs):
    outcomes = score("--runs", runs)[0]["all"]
    assert_no_alarm(outcomes)
    assert outcomes["same"] > 2 * outcomes["inconclusive"]


def test_a_steady_program_is_the_same_as_itself(scores):
    steady = {name: row for name, row in scores[0].items() if name not in {*UNSTEADY, "all"}}
    assert len(steady) == 9
    assert [name for name, row in steady.items() if row["inconclusive"]] == []


@pytest.mark.parametrize("work", ["kernel", "copy", "host"])
def test_a_step_a_tenth_slower_is_found_and_never_passes(scores, work):
    outcomes = sum((row for name, row in scores[1].items() if f"{work} work" in name), Counter())
    assert (outcomes["same"], outcomes["faster"], outcomes["passed"]) == (0, 0, 0)
    assert outcomes["tripped"] == outcomes["slower"] >= max(18, 9 * outcomes["inconclusive"])
