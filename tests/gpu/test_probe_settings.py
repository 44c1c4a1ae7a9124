"""FPPROBE_KERNELS and FPPROBE_PROBE_BUDGET limit the probes."""

import pytest
from rig import machine

pytestmark = pytest.mark.probes


def test_only_matching_kernels_are_probed_and_all_are_timed(workspace):
    program = machine.sample_program("sqrt-variants/a")
    trace = workspace.record("filtered", [program], FPPROBE_KERNELS="(Float|Rounded)Root").trace
    assert len({launch.name for launch in trace.launches}) == 4
    assert trace.probed_kernels() == {"_Z9FloatRootPKfiPf", "_Z11RoundedRootPKfiPf"}


def test_a_spent_budget_stops_the_probes_and_the_trace_says_so(workspace):
    program = machine.sample_program("sqrt-variants/a")
    trace = workspace.record("budget", [program], FPPROBE_PROBE_BUDGET="0").trace
    assert not any(launch.probed for launch in trace.launches)
    reasons = [refusal["reason"][0] for refusal in trace.packets("probe_refusal")]
    assert any("budget" in reason.lower() for reason in reasons), reasons
