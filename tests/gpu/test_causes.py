"""Pairs of runs with one known difference get the right answer, from figures that are right."""

import functools
import re

import pytest
from rig import machine
from rig.known_pairs import KNOWN_PAIRS, WITHOUT_PROBES
from rig.workspace import PROGRAMS, analyze, explain, kernel_named

pytestmark = pytest.mark.alone


def with_probes(*values):
    return pytest.param(*values, marks=pytest.mark.probes)


@pytest.fixture(scope="module")
def recording(workspace):
    """Records a sample's build, once."""

    @functools.cache
    def record(build):
        return workspace.record(build, [machine.sample_program(build)], CUDA_CACHE_DISABLE="1")

    return record


def assert_first_cause(report, verdict, cause):
    assert report["verdict"] == verdict
    assert [found["id"] for found in report["causes"][:1]] == [cause]
    explained = sum(found["delta_ns"] for found in report["causes"])
    assert explained + report["unexplained_ns"] == report["delta_ns"]


@pytest.mark.parametrize(
    ("fast", "slow", "cause"),
    [
        (pytest.param if name in WITHOUT_PROBES else with_probes)(f"{name}/a", f"{name}/b", cause)
        for name, cause in KNOWN_PAIRS.items()
    ],
)
def test_first_cause_is_right_in_both_directions(recording, fast, slow, cause):
    paths = recording(fast).path, recording(slow).path
    assert_first_cause(explain(*paths), "slower", cause)
    assert_first_cause(analyze(*reversed(paths)), "faster", cause)


@pytest.mark.parametrize("name", machine.CATALOGUE)
def test_recording_leaves_the_catalogues_output_unchanged(recording, name):
    build = f"{name}/b"
    assert recording(build).output == machine.run([machine.sample_program(build)]) != ""


def test_promotion_points_at_the_line_with_the_literals(recording):
    source = machine.sample_source("fp64-literal")
    line = source.read_text().splitlines().index("#ifdef DOUBLE_LITERALS") + 2
    report = analyze(recording("fp64-literal/a").path, recording("fp64-literal/b").path)
    first = report["causes"][0]["source"][0]
    assert (first["file"].rpartition("/")[2], first["line"]) == (source.name, line)


def test_only_the_float_root_is_blamed_on_precise_math(recording):
    report = analyze(recording("sqrt-variants/a").path, recording("sqrt-variants/b").path)
    blamed = {cause["kernel"] for cause in report["causes"] if cause["id"] == "precise-math"}
    assert blamed == {kernel_named(report, "FloatRoot")["id"]}


def test_sqrt_and_sqrtf_are_the_same(recording):
    report = explain(recording("sqrt-same/a").path, recording("sqrt-same/b").path)
    assert (report["verdict"], report["causes"]) == ("same", [])


@pytest.mark.parametrize("name", machine.GPU_SAMPLES)
def test_a_build_is_the_same_as_another_run_of_itself(workspace, recording, name):
    build = f"{name}/b"
    again = workspace.record(
        f"{build}.again", [machine.sample_program(build)], CUDA_CACHE_DISABLE="1"
    )
    report = analyze(recording(build).path, again.path)
    assert (report["verdict"], report["causes"]) == ("same", []), report["parts"]


@pytest.mark.parametrize("build", machine.SAMPLE_BUILDS)
def test_figures_agree_with_the_cuda_api(recording, build):
    output = machine.run([machine.sample_program(build), "--measure"])
    rows = re.findall(
        r"^kernel (\w+) median_ns=(\d+) registers=(\d+) occupancy=(\S+)", output, re.M
    )
    report = analyze(recording(build).path)
    assert len(rows) == len(report["kernels"]) > 0
    for name, event_ns, registers, occupancy in rows:
        side = kernel_named(report, name)["a"]
        error = side["median_ns"] / int(event_ns) - 1
        print(f"{build} {name}: {side['median_ns']} ns, events {event_ns} ns ({error:+.2%})")
        assert side["registers"] == int(registers)
        assert side["occupancy"] == pytest.approx(float(occupancy), abs=1e-4)
        if int(event_ns) > 500_000:
            assert abs(error) <= 0.02


@pytest.mark.probes
def test_a_single_launch_is_timed_cleanly_and_counted_by_a_second_trace(workspace):
    program = workspace.compile("sum_sines", PROGRAMS / "sum_sines.cu", "-O2")
    once, often = (workspace.record(f"launches-{n}", [program, n]) for n in ("1", "10"))
    alone = kernel_named(explain(once.path), "SumSines")["a"]
    repeated = kernel_named(analyze(often.path), "SumSines")["a"]
    assert (alone["launches"], alone["probed_launches"]) == (1, 0)
    assert alone["instructions"]["basis"] == "static"
    assert alone["median_ns"] == pytest.approx(repeated["median_ns"], rel=0.1)

    side = workspace.path("one-launch-side")
    side.mkdir()
    (side / "timed.pb").write_bytes(once.path.read_bytes())
    counted = workspace.record("counted", [program, "1"], FPPROBE_MODE="count")
    counted.path.rename(side / "counted.pb")
    both = kernel_named(explain(side), "SumSines")["a"]
    assert both["median_ns"] == alone["median_ns"]
    assert both["instructions"]["basis"] == "executed"
    assert both["instructions"]["total"] == pytest.approx(
        repeated["instructions"]["total"], rel=0.03
    )
