"""--format perfetto. read_slices checks what Perfetto's importer of JSON traces requires."""

import json
from collections import Counter, defaultdict
from decimal import Decimal
from types import SimpleNamespace

import pytest
import traces


def read_slices(text):
    assert text.startswith('{"traceEvents":[')
    names, slices = {}, []
    for event in json.loads(text, parse_float=Decimal)["traceEvents"]:
        pid, tid = event["pid"], event["tid"]
        assert 0 < pid <= tid < 2**31
        if event["ph"] == "M" and event["name"].endswith("_name"):
            assert event["args"]["name"]
            assert tid not in names
            names[tid] = event["args"]["name"]
        elif event["ph"] != "M":
            assert event["ph"] == "X"
            start, end = event["ts"] * 1000, (event["ts"] + event["dur"]) * 1000
            assert 0 <= start < end
            place = {"process": names[pid], "track": names[tid], "start": start, "end": end}
            slices.append(SimpleNamespace(**event, **place))
    open_ends = defaultdict(list)
    for one in sorted(slices, key=lambda one: one.start):
        ends = open_ends[one.tid]
        while ends and ends[-1] <= one.start:
            ends.pop()
        assert not ends or one.end <= ends[-1], f"{one} overlaps another slice of its track"
        ends.append(one.end)
    return slices


@pytest.fixture
def timeline(analyze):
    return lambda *words, **options: read_slices(analyze(*words, "--format=perfetto", **options))


def of(slices, *categories, side=""):
    return [one for one in slices if one.cat in categories and one.process.startswith(side)]


def processes(slices):
    return [one.process for one in of(slices, "process")]


def test_both_runs_line_up_at_their_first_launches(timeline, report):
    slices = timeline(*traces.pair("precise-math"))
    [kernel] = report(*traces.pair("precise-math"))["kernels"]
    for side in "ab":
        timed = of(slices, "kernel", side=side)
        assert sorted(one.end - one.start for one in timed) == kernel[side]["ranked_launch_ns"]
        assert timed[0].args["full_name"] == kernel["name"]
        probed = of(slices, "probed", side=side)
        assert len(probed) == kernel[side]["probed_launches"]
        assert {one.name for one in probed} == {f"[probed] {timed[0].name}"}
        calls = {one.args["correlation"]: one for one in of(slices, "api", side=side)}
        assert all(calls[one.args["correlation"]].start < one.start for one in timed)
        assert {one.track for one in of(slices, "transfer", side=side)} == {timed[0].track}
        assert "driver start-up" in {one.name for one in of(slices, "overhead", side=side)}
    assert of(slices, "kernel", side="a")[0].start == of(slices, "kernel", side="b")[0].start
    [verdict] = of(slices, "verdict")
    assert "slower than a" in verdict.name
    assert "IEEE division" in verdict.args["causes"][0]


def nvtx_range(name_id, start_ns, duration_ns):
    return f"ranges {{ name_id: {name_id} start_delta_ns: {start_ns} duration_ns: {duration_ns} }}"


@pytest.fixture
def tangled(tmp_path):
    """Launches that overlap on one stream, as a graph's do, and ranges that nest and that cross."""
    at = 10**9 + 10**6
    events = [f'name {{ id: {n} text: "{text}" }}' for n, text in enumerate("xyz", 1)]
    events += [nvtx_range(2, at + 10, 20), nvtx_range(1, at, 100), nvtx_range(3, at + 50, 5000)]
    events += [traces.launch(1, at + start, 1000) for start in (1000, 1500, 1600, 3000)]
    events += [traces.launch(2, at + 1000, 1000, stream=8), traces.launch(2, 0, 0)]
    return traces.write(tmp_path / "tangled.pb", traces.made_up([b"left", b"right"], events))


def test_slices_that_overlap_get_tracks_of_their_own(timeline, tangled):
    slices = timeline(tangled)
    assert Counter(one.track for one in of(slices, "kernel")) == {
        "GPU (stream 7)": 2,
        "GPU (stream 7) (overlapping)": 2,
        "GPU (stream 8)": 1,
    }
    tracks = {one.name: one.tid for one in of(slices, "nvtx")}
    assert tracks["x"] == tracks["y"] != tracks["z"]
    assert of(slices, "process")[0].args["launches_without_a_time"] == 1


def test_filters_narrow_it(timeline, tangled, suite):
    assert {one.name for one in of(timeline(tangled, "--kernel=right"), "kernel")} == {"right"}
    assert [one.name for one in of(timeline(tangled, "--range=y"), "nvtx")] == ["x", "y"]
    assert [name[:9] for name in processes(timeline(*suite, "--test=spills"))] == [
        "a: spills",
        "b: spills",
    ]


def test_ranks_keep_their_distance_and_repeats_line_up(timeline, sides):
    def process(rank, start_ns):
        launches = [traces.launch(1, start_ns + 1000 + 500 * rank, 100)]
        return traces.made_up([b"k"], launches, start_ns, header=f"rank: {rank}")

    starts = {"a": [10**9], "b": [5 * 10**9, 9 * 10**9]}
    inputs = sides(lambda side: [process(rank, at) for at in starts[side] for rank in (0, 1)])
    assert [(one.process, one.start) for one in of(timeline(*inputs), "kernel")] == [
        ("a: made-up (rank 0)", 1000),
        ("b: made-up (rank 0)", 1000),
        ("b: made-up (rank 0), run 2", 1000),
        ("a: made-up (rank 1)", 1500),
        ("b: made-up (rank 1)", 1500),
        ("b: made-up (rank 1), run 2", 1500),
    ]


def test_tests_within_a_process_are_slices(timeline, sides):
    marks = [
        'time_ns: 1000001000 name: "one"',
        "time_ns: 1000003000",
        'time_ns: 1000004000 name: "two"',
    ]
    events = [f"test_mark {{ {mark} }}" for mark in marks]
    events += [traces.launch(1, 10**9 + start, 500) for start in (2000, 5000)]
    slices = timeline(sides(lambda _: [traces.made_up([b"k"], events, length_ns=9000)])[0])
    assert [(one.name, one.start, one.end) for one in of(slices, "test")] == [
        ("one", 1000, 3000),
        ("two", 4000, 9000),
    ]


def test_a_suite_and_its_gates(timeline, suite):
    slices = timeline(*suite, "--fail-if-slower=5", status=1)
    assert len(processes(slices)) == 8
    assert [name[0] for name in processes(slices)[:4]] == list("abab")
    [gate] = of(slices, "gate")
    assert gate.name == "--fail-if-slower 5: tripped by 2 tests"


@pytest.mark.parametrize("inputs", [traces.pair("host-only"), traces.PERF_STAT])
def test_programs_without_gpu_work(timeline, report, inputs):
    walls = [(0, side["wall_ns"]) for side in report(*inputs)["sides"].values()]
    assert [(one.start, one.end) for one in of(timeline(*inputs), "process")] == walls


def test_a_count_trace_disowns_its_times(timeline, untimed):
    assert ["count mode" in name for name in processes(timeline(*untimed))] == [True, True]


def test_hostile_texts_stay_strings(timeline, hostile):
    paths, shown = hostile
    slices = timeline(*paths)
    assert processes(slices) == [f"{side}: {shown}, {shown}" for side in "ab"]
    assert of(slices, "kernel")[0].args["full_name"] == shown
    assert {one.name for one in of(slices, "api")} == {shown}
    assert of(slices, "process")[0].args["command"] == shown.split()[0]
