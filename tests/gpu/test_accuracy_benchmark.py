"""The analyzer's causes on the recordings in bench/accuracy/traces."""

import re
import subprocess
import sys
import tomllib

import pytest
from rig import machine

pytestmark = pytest.mark.no_gpu

BENCHMARK = machine.ROOT / "bench/accuracy"
GROUPS = tomllib.loads((BENCHMARK / "pairs.toml").read_text())
# These hold machine code of PyTorch, cuBLAS or cuFFT.
NOT_SHIPPED = {*GROUPS["pytorch"], "dense-layer", "covariances", "projection", "prime-frames"}
ONE_CAUSE = ["samples", "development", "waiting", "special-cases", "held-out", "rewrites"]
# docs/accuracy.md says why.
KNOWN_MISSES = {"kepler", "shared-gpu", "sparse", "bloom", "seismic", "skinning", "walks"}


@pytest.fixture(scope="module")
def scores():
    """For each test of the scorer, how many cases it has, and the line of each miss."""
    command = [sys.executable, "-B", BENCHMARK / "score.py", "--analyzer", machine.ANALYZER]
    tests = re.findall(r"^(\S.*): \d+ of (\d+) .*\n((?: .*\n)*)", machine.run(command), re.M)
    return {title: (int(count), misses.splitlines()) for title, count, misses in tests}


def shipped(*groups):
    return len({name for group in groups for name in GROUPS[group]} - NOT_SHIPPED)


def test_every_pair_without_a_library_is_shipped(scores):
    assert scores["pair is recorded"] == (shipped(*GROUPS), [])
    assert not NOT_SHIPPED & {path.name for path in (BENCHMARK / "traces").iterdir()}


def test_by_its_own_clock_every_pair_is_what_it_claims(scores):
    assert scores["pair is sound"] == (shipped(*GROUPS), [])


def pair_of(miss):
    return miss.split()[1].rstrip(":")


def unknown_misses(scores, title):
    count, misses = scores[title]
    return count, [miss for miss in misses if pair_of(miss) not in KNOWN_MISSES]


@pytest.mark.parametrize("group", ONE_CAUSE)
def test_the_first_cause_is_right(scores, group):
    assert unknown_misses(scores, f"auto: first cause, {group}") == (shipped(group), [])


def test_no_wrong_cause_has_high_confidence(scores):
    pairs = shipped(*ONE_CAUSE)
    assert scores["auto: no wrong cause with high confidence"] == (pairs, [])


def test_without_twins_only_causes_that_take_clocks_are_missed(scores):
    count, _ = scores["ptx: first cause"]
    misses = [miss for group in ONE_CAUSE for miss in scores[f"ptx: first cause, {group}"][1]]
    assert len(misses) <= 6 < 0.1 * count
    assert all(re.search("expected (cache-misses|load-imbalance)", miss) for miss in misses), misses


@pytest.mark.parametrize(
    "title",
    [
        "no wrong cause with high confidence",
        "shares in a mixture",
        "decoys: the decoy gets no more than it costs",
        "decoys: no other wrong cause has a large share",
    ],
)
def test_without_twins_no_estimate_misleads(scores, title):
    assert scores[f"ptx: {title}"][1] == []


def test_a_decoy_gets_no_more_than_it_costs(scores):
    assert scores["decoys: the decoy gets no more than it costs"] == (shipped("decoys"), [])


def test_with_replays_a_decoy_gets_its_cost(scores):
    count, misses = scores["replay: decoys: its share is within 5 points of its cost"]
    assert count == len(list((BENCHMARK / "traces").glob("*/b.replay.pb")))
    # Its replay was refused.
    assert [pair_of(miss) for miss in misses] == ["pitch"]


def test_a_hidden_slowdown_is_named(scores):
    assert unknown_misses(scores, "decoys: the hidden slowdown is named") == (shipped("decoys"), [])


def test_no_other_cause_takes_a_hidden_slowdown(scores):
    assert scores["decoys: no other wrong cause has a large share"] == (shipped("decoys"), [])


def test_a_decoy_alone_is_not_taken_for_something_else(scores):
    assert scores["a decoy alone: no wrong cause has a large share"] == (shipped("decoys"), [])


def test_without_twins_half_the_hidden_slowdowns_are_named(scores):
    count, misses = scores["ptx: decoys: the hidden slowdown is named"]
    assert count - len(misses) >= 14


def test_with_replays_a_hidden_slowdown_is_still_named(scores):
    assert unknown_misses(scores, "replay: decoys: the hidden slowdown is named")[1] == []


def test_one_trace_shows_the_waste_and_spares_what_is_deliberate(scores):
    _, misses = scores["one trace: the waste is found"]
    assert [pair_of(miss) for miss in misses] == ["occupancy"]
    assert scores["one trace: double on purpose is spared"][1] == []


def test_shares_in_a_mixture_are_near_what_the_edits_cost(scores):
    assert scores["shares in a mixture"] == (shipped("mixtures"), [])


def test_no_change_raises_no_alarm(scores):
    tests = [test for title, test in scores.items() if title.startswith("no false alarm")]
    assert [miss for _, misses in tests for miss in misses] == []
    assert sum(count for count, _ in tests) == 4 * shipped("controls")
    assert scores["no change: not inconclusive"] == (4 * shipped("controls"), [])


def test_no_trace_names_the_machine_that_made_it():
    traces = b"".join(path.read_bytes() for path in (BENCHMARK / "traces").glob("*/*.pb"))
    command = ["protoc", "-Iproto", "--decode=fpprobe.Trace", "proto/fpprobe.proto"]
    text = subprocess.check_output(command, cwd=machine.ROOT, input=traces).decode()
    assert "executable:" in text
    assert re.findall(r'^ *(?:host_name|uuid): .*|^ *\w+: "/\w+/.*', text, re.M) == []
