"""NaN, infinities and flushes are findings where they are the program's own and not deliberate."""

import pytest
from rig import machine
from rig.python_workload import python_workload
from rig.workspace import PROGRAMS, analyze

pytestmark = pytest.mark.probes

FINDINGS = ("nonfinite-values", "flushed-values")
MODES = ("auto", "count")


def value_findings(*traces):
    """Each with its kernel's name."""
    report = analyze(*traces)
    return [
        finding | {"kernel": report["kernels"][finding["kernel"]]["mangled_name"]}
        for finding in report["findings"]
        if finding["id"] in FINDINGS
    ]


@pytest.fixture(scope="module")
def formulas(workspace):
    program = workspace.compile("formulas", PROGRAMS / "special_values.cu", "-lineinfo")
    return workspace.run_in_all_modes("formulas", [program])


@pytest.fixture(scope="module")
def healthy(workspace):
    return workspace.run_in_all_modes("healthy", python_workload(["torch_healthy.py"], ["torch"]))


@pytest.mark.parametrize("mode", [*MODES, "replay"])
def test_formulas_have_a_finding_if_their_names_say_so(formulas, mode):
    formulas.assert_same_output()
    recording = getattr(formulas, mode)
    bad = {name for name in recording.trace.function_names.values() if name.startswith("Bad")}
    assert {finding["kernel"] for finding in value_findings(recording.path)} == bad


@pytest.mark.parametrize("mode", MODES)
def test_pytorch_on_normal_data_has_neither_finding(healthy, mode):
    healthy.assert_same_output()
    recording = getattr(healthy, mode)
    assert len(recording.trace.probed_kernels()) > 50
    assert value_findings(recording.path) == []


@pytest.mark.parametrize("name", FINDINGS)
def test_only_build_b_of_the_sample_has_it(workspace, name):
    commands = {side: [machine.sample_program(f"{name}/{side}")] for side in "ab"}
    traces = [workspace.record(f"{name}.{side}", commands[side]).path for side in "ab"]
    assert [(found["id"], found["side"]) for found in value_findings(*traces)] == [(name, "b")]
