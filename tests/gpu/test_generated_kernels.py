"""Hundreds of random kernels compute the same bits with probes as without.

FPPROBE_TEST_SEED picks another set.
"""

import statistics
from collections import Counter

import pytest
from rig.generated_builds import BUILDS, KERNELS_PER_PROGRAM, QUIET, source_of_build
from rig.trace import executions

pytestmark = pytest.mark.probes


def build(workspace, name):
    source = workspace.path(f"{name}.cu")
    source.write_text(source_of_build(name))
    return workspace.compile(name, source, *QUIET, *BUILDS[name])


@pytest.fixture(scope="module")
def runs(workspace):
    return workspace.start(
        lambda name: workspace.run_in_all_modes(name, [build(workspace, name)]), BUILDS
    )


@pytest.mark.parametrize("name", BUILDS)
def test_every_kernels_output_is_unchanged(runs, name):
    result = runs[name].result()
    assert len(result.bare_output.splitlines()) == KERNELS_PER_PROGRAM
    result.assert_same_output()


# Sampling twins leave out most of those built with -G or -rdc.
@pytest.mark.parametrize(("mode", "least"), [("auto", 220), ("count", 300)])
def test_most_kernels_were_probed_and_the_rest_have_reasons(runs, mode, least):
    traces = {name: getattr(job.result(), mode).trace for name, job in runs.items()}
    for name, trace in traces.items():
        reasons = Counter("; ".join(found) for found in trace.unprobed_kernels().values())
        print(f"{name}: {len(trace.probed_kernels())} probed; {dict(reasons)}")
    assert sum(len(trace.probed_kernels()) for trace in traces.values()) >= least
    assert all(all(trace.unprobed_kernels().values()) for trace in traces.values())


def issues_of_first_launches(trace, packets):
    return {
        trace.function_names[counts["function_id"][0]]: sum(
            ran.warps for ran in executions(counts).values()
        )
        for counts in packets
        if counts["first_launch_number"] == counts["launches"] == [1]
    }


def test_estimates_are_as_near_the_exact_counts_as_they_claim(runs):
    errors, beyond_claim = [], []
    for job in runs.values():
        sampled, counted = job.result().auto.trace, job.result().count.trace
        exact = issues_of_first_launches(counted, counted.counts())
        for packet in sampled.packets("sampled_counts"):
            for name, issues in issues_of_first_launches(sampled, packet["estimate"]).items():
                if name not in exact:
                    continue
                error = abs(issues - exact[name])
                errors.append(error / issues)
                if error > 3 * packet["issues_error"][0] + 0.03 * issues:
                    beyond_claim.append((name, issues, exact[name], packet["issues_error"][0]))
    print(len(errors), "kernels; deciles", statistics.quantiles(errors, n=10), beyond_claim)
    assert statistics.median(errors) < 0.02
    assert len(beyond_claim) < 0.05 * len(errors)
