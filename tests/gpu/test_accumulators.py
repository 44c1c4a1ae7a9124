"""Exact twins count the unusual values that wgmma leaves, once the kernel has waited for them."""

import pytest
from rig.workspace import PROGRAMS, analyze

pytestmark = pytest.mark.probes

KERNELS = ["Fp16IntoFp16", "Bf16IntoFp32", "Tf32IntoFp32", "Fp8IntoFp16"]
COLUMNS = ["subnormal_results", "new_nans", "new_nonfinite_results", "new_negative_infinities"]


@pytest.fixture(scope="module")
def runs(workspace):
    source = PROGRAMS / "accumulators.cu"
    program = workspace.compile("accumulators", source, "-lineinfo", features="a")
    return workspace.run_in_all_modes("accumulators", [program])


def test_output_is_unchanged(runs):
    runs.assert_same_output()


@pytest.mark.parametrize("name", KERNELS)
def test_counts_equal_those_in_the_output(runs, name):
    (line,) = [line for line in runs.bare_output.splitlines() if line.startswith(f"planted {name}")]
    subnormals, nans, infinities, negative = map(int, line.split()[2:])
    assert min(subnormals, nans, negative, infinities - negative) > 0
    (counts,) = runs.count.trace.counts(name)
    assert [sum(counts[c]) for c in COLUMNS] == [subnormals, nans, nans + infinities, negative]


def test_report_tells_of_them_and_blames_no_line(runs):
    report = analyze(runs.count.path)
    assert "nonfinite-values" not in [finding["id"] for finding in report["findings"]]
    for name in KERNELS:
        assert any(name in line and "NaN or infinite" in line for line in report["warnings"])
