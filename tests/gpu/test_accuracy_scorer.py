"""The accuracy benchmark covers the catalogue, and its scorer tells right from wrong."""

import re
import sys
import tomllib
from collections import Counter

import pytest
from rig import machine

pytestmark = pytest.mark.no_gpu

BENCHMARK = machine.ROOT / "bench/accuracy"
GROUPS = tomllib.loads((BENCHMARK / "pairs.toml").read_text())
RECORDINGS = machine.ROOT / "samples/traces"


def score(workspace, tests, files, pair="spills", times=None):
    """Scores recordings of the samples as if they were the pair's files."""
    rows = [f"{pair},{variant},{ms}" for variant, ms in (times or {}).items()]
    folder = workspace.path("-".join([tests, *files, *files.values(), *rows]))
    (folder / pair).mkdir(parents=True)
    (folder / "elapsed.csv").write_text("\n".join(rows))
    for name, recording in files.items():
        (folder / pair / f"{name}.pb").symlink_to(RECORDINGS / f"{recording}.pb")
    options = ["--analyzer", machine.ANALYZER, "--only", f"/{pair}:", "--tests", tests]
    return machine.run([sys.executable, "-B", BENCHMARK / "score.py", folder, *options])


def test_every_cause_of_a_sample_has_two_more_programs():
    causes = {
        group: Counter(pair["cause"] for pair in GROUPS[group].values())
        for group in ("samples", "development", "waiting", "held-out")
    }
    in_view = causes["development"] + causes["waiting"]
    assert causes["samples"].keys() == in_view.keys() == causes["held-out"].keys()


def test_every_pair_has_its_program():
    for pairs in GROUPS.values():
        for name, pair in pairs.items():
            if "source" in pair:
                source = (BENCHMARK / "programs" / f"{pair['source']}.cu").read_text()
                assert re.search(rf'PROGRAM\(\w+, "{pair.get("program", name)}"\)', source), name
    others = {"sqrt-same", "nonfinite-values", "flushed-values", "python-line"}
    assert {*GROUPS["samples"], *others} == {folder.name for folder in RECORDINGS.iterdir()}


@pytest.mark.parametrize(
    ("a", "b", "right", "confident_and_wrong"),
    [
        ("spills/a", "spills/b", 1, False),
        ("spills/b", "spills/a", 0, False),
        ("spills/a", "spills/a", 0, False),
        ("debug-build/a", "debug-build/b", 0, True),
    ],
)
def test_only_the_right_cause_of_a_slowdown_scores(workspace, a, b, right, confident_and_wrong):
    output = score(workspace, "auto", {"a.auto": a, "b.auto": b})
    assert f"auto: first cause: {right} of 1" in output
    assert ("no wrong cause with high confidence: 0 of 1" in output) == confident_and_wrong
    assert ("MISS spills: expected local-memory" in output) == (not right)


@pytest.mark.parametrize(("second", "quiet"), [("spills/a", 1), ("spills/b", 0)])
def test_a_difference_within_one_build_is_a_false_alarm(workspace, second, quiet):
    output = score(workspace, "no-change", {"a.timing": "spills/a", "a.auto": second})
    assert f"no false alarm: same build, timing against auto: {quiet} of 1" in output


@pytest.mark.parametrize(
    ("a", "b", "decoy_ms", "fair", "none_wrong"),
    [
        ("fp64-literal/a", "fp64-literal/b", 11, 0, 1),
        ("fp64-literal/a", "fp64-literal/b", 20, 1, 1),
        ("spills/a", "spills/b", 11, 1, 0),
        ("spills/a", "spills/a", 11, 0, 0),
    ],
)
def test_a_decoy_may_get_what_it_costs(workspace, a, b, decoy_ms, fair, none_wrong):
    """The decoy of `flame` is a double literal."""
    times = {"a": 10, "b": 20, "decoy": decoy_ms, "hidden": 20}
    output = score(workspace, "decoys", {"a.auto": a, "b.auto": b}, "flame", times)
    assert f"the decoy gets no more than it costs: {fair} of 1" in output
    assert f"no other wrong cause has a large share: {none_wrong} of 1" in output


@pytest.mark.parametrize(
    ("b", "decoy", "hidden", "sound"),
    [(20, 11, 19, 1), (20, 12, 19, 0), (20, 11, 18, 0), (10.1, 10, 10.1, 0)],
)
def test_a_costly_decoy_or_no_slowdown_makes_a_pair_unsound(workspace, b, decoy, hidden, sound):
    times = {"a": 10, "b": b, "decoy": decoy, "hidden": hidden}
    assert f"pair is sound: {sound} of 1" in score(workspace, "pairs", {}, "flame", times)


def test_a_missing_recording_is_reported(workspace):
    output = score(workspace, "pairs", {"a.auto": "spills/a"})
    assert "MISS spills: b.auto.pb a.timing.pb b.timing.pb" in output
