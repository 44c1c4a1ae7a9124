"""Planted regressions are found in suites, and nothing else is."""

import functools
import itertools
import json
import shlex
from collections import Counter

import pytest
from rig import machine
from rig.suite import (
    LAUNCHER,
    PLANTED,
    Project,
    causes_of_slower_tests,
    gate,
    have_gtest,
    workload_of,
)

pytestmark = pytest.mark.alone

RUNNERS = [
    "ctest",
    "pytest",
    pytest.param("gtest", marks=pytest.mark.skipif(not have_gtest(), reason="no GoogleTest")),
]
GATES = ["--fail-if-slower", "5", "--fail-on", "fp64-promotion,debug-build"]
# Its time is all in launch calls, which differ by up to half between two runs.
UNSTEADY = "launch_bound"


@pytest.fixture(scope="module")
def project(workspace):
    return Project(workspace)


@pytest.fixture(scope="module")
def traces(project):
    @functools.cache
    def record(runner, side, run=0, mode="timing"):
        return project.record(f"{runner}-{side}{run}-{mode}", project.command(runner, side), mode)

    return record


def assert_finds_the_planted(sides):
    print(machine.run([machine.ANALYZER, *sides]))
    status, report = gate(*sides, *GATES)
    assert causes_of_slower_tests(report) == PLANTED
    assert status == 1
    verdicts = Counter(test["verdict"] for test in report["tests"] if not test["only_in"])
    assert verdicts["faster"] == 0
    assert verdicts["same"] >= 25
    lone = {
        workload_of(test["name"]): test["only_in"] for test in report["tests"] if test["only_in"]
    }
    assert lone == {"zoom_removed": "a", "zoom_added": "b"}
    assert not any(test["shared_gpu"] for test in report["tests"])
    objections = {
        found["flag"]: sorted(
            workload_of(reason["test"])
            for reason in found["reasons"]
            if reason["status"] == "tripped"
        )
        for found in report["gates"]
    }
    assert objections == {
        "--fail-if-slower 5": sorted(PLANTED),
        "--fail-on debug-build": [],
        "--fail-on fp64-promotion": ["damp_async"],
    }
    # Most of its launches run during the tests that follow it.
    damping = [kernel for kernel in report["kernels"] if "Damp" in kernel["name"]]
    assert [(workload_of(k["test"]), k["b"]["launches"]) for k in damping] == [("damp_async", 10)]


@pytest.mark.parametrize("runner", RUNNERS)
def test_exactly_the_planted_regressions_are_reported(traces, runner):
    assert_finds_the_planted([traces(runner, side, 0) for side in "ab"])


@pytest.mark.probes
def test_auto_mode_finds_them_too(traces):
    assert_finds_the_planted([traces("pytest", side, mode="auto") for side in "ab"])


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_suite_passes_against_itself(traces, runner):
    runs = [traces(runner, "a", run) for run in range(11)]
    for a, b in itertools.pairwise(runs):
        status, report = gate(a, b, *GATES, "--exclude-test", UNSTEADY)
        assert (status, report["verdict"]) == (0, "same"), report["gates"]
        status, report = gate(a, b, *GATES)
        assert status in (0, 3)
        assert report["verdict"] in ("same", "inconclusive")


def test_compare_records_and_explains(project, workspace):
    commands = [
        shlex.join([str(project.folder(side) / "run_workload"), "converge"]) for side in "ab"
    ]
    folder = workspace.path("compare")
    options = ["--traces", folder, "--format", "json", "--runs", "4"]
    report = json.loads(machine.run([LAUNCHER, "compare", *options, *commands]))
    assert (report["verdict"], report["causes"][0]["id"]) == ("slower", "precise-math")
    assert report["sides"]["b"]["runs"] == 3
    assert len(list((folder / "b").glob("*.pb"))) == 4
    if machine.gpu_architecture() == machine.PROBED_ARCHITECTURE:
        kernel = report["kernels"][report["causes"][0]["kernel"]]
        assert kernel["b"]["instructions"]["basis"] == "executed"
