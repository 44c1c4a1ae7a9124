"""The JSON report's figures for the charts, its texts, and which format an output file gets."""

import pytest
import traces


def test_ranked_launches_span_the_timed_ones(report, sides):
    durations = [1000 + 7 * n % 401 for n in range(401)]
    events = [traces.launch(1, 10**9 + 10**4 * n, ns) for n, ns in enumerate(durations, 1)]
    [kernel] = report(sides(lambda _: [traces.made_up([b"k"], events)])[0])["kernels"]
    assert kernel["a"]["ranked_launch_ns"] == list(range(1000, 1401, 10))


def test_probed_launches_are_not_ranked(report, untimed):
    side = report(traces.pair("ftz")[1])["kernels"][0]["a"]
    assert len(side["ranked_launch_ns"]) == side["launches"] - side["probed_launches"]
    assert report(untimed[1])["kernels"][0]["a"]["ranked_launch_ns"] == []


def test_denormals_over_the_run_add_up_to_their_mean(report):
    denormals = report(traces.pair("ftz")[1])["kernels"][0]["a"]["denormals"]
    run = denormals["over_run"]
    assert [stretch["first_launch"] for stretch in run] == [2, 8]
    assert [stretch["inputs"] > 0 for stretch in run] == [False, True]
    for field in ("inputs", "results"):
        assert sum(stretch[field] for stretch in run) / 2 == pytest.approx(denormals[field])


def test_hostile_texts_stay_strings(report, hostile):
    paths, shown = hostile
    result = report(*paths)
    [kernel] = result["kernels"]
    assert kernel["name"] == kernel["test"] == kernel["process"] == kernel["b"]["gpu"] == shown
    assert result["causes"][0]["source"][0]["file"] == shown
    assert any(warning.endswith(shown) for warning in result["warnings"])


@pytest.mark.parametrize(
    ("name", "options", "start"),
    [
        ("report.html", [], "<!DOCTYPE html>"),
        ("REPORT.HTML", [], "<!DOCTYPE html>"),
        ("report.csv", [], "record,"),
        ("report.json", [], '{\n  "schema_version"'),
        ("report.perfetto.json", [], '{"traceEvents"'),
        ("report.md", [], "### "),
        ("report.log", [], "b is "),
        ("report.html", ["--format", "text"], "b is "),
        ("report.json", ["--format", "perfetto"], '{"traceEvents"'),
    ],
)
def test_the_extension_picks_the_format_unless_one_is_named(
    analyze, tmp_path, name, options, start
):
    assert analyze(*traces.pair("host-only"), "-o", tmp_path / name, *options) == ""
    assert (tmp_path / name).read_text().startswith(start)
