"""Hundreds of random kernels compute the same bits with probes as without.

FPPROBE_TEST_SEED picks another set.
"""

from collections import Counter

import pytest
from rig.generated_builds import BUILDS, KERNELS_PER_PROGRAM, QUIET, source_of_build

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


@pytest.mark.parametrize("mode", ["auto", "count"])
def test_300_kernels_were_probed_and_the_rest_have_reasons(runs, mode):
    traces = {name: getattr(job.result(), mode).trace for name, job in runs.items()}
    for name, trace in traces.items():
        reasons = Counter("; ".join(found) for found in trace.unprobed_kernels().values())
        print(f"{name}: {len(trace.probed_kernels())} probed; {dict(reasons)}")
    assert sum(len(trace.probed_kernels()) for trace in traces.values()) >= 300
    assert all(all(trace.unprobed_kernels().values()) for trace in traces.values())
    assert all(trace.probed_kernels() for trace in traces.values())
