"""A replay's time and error are those of a real rebuild with the flag or the edit that it names."""

import array
import statistics

import pytest
from rig.python_workload import python_workload
from rig.replays import median_ns, outputs_of, replays
from rig.workspace import PROGRAMS

pytestmark = pytest.mark.alone

SOURCE = PROGRAMS / "rebuilt.cu"
FAST = "-prec-div=false -prec-sqrt=false"


def line_of(text):
    (number,) = (n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)
    return number


# A kernel, the edit, and the builds before and after it: nvcc's flags, or a framework's script.
CASES = [
    ("Attract", "division", "", "-prec-div=false"),
    ("Attract", "root", "", "-prec-sqrt=false"),
    ("Attract", "division+root", "", FAST),
    ("Attract", "division+root+flush", "", f"{FAST} -ftz=true"),
    ("Normalise", "division+root", "", FAST),
    ("ContinuedFraction", "division", "", "-prec-div=false"),
    ("ArcLength", "root", "", "-prec-sqrt=false"),
    ("Harmonic", "division", "", "-prec-div=false"),
    ("Softplus", "division", "", "-prec-div=false"),
    ("Softplus", "flush", "", "-ftz=true"),
    ("ThreeRoots", f"root:{line_of('+= ROOT(')}", "", "-DFAST_LINES"),
    ("TwoQuotients", f"division:{line_of('+= QUOTIENT(')}", "", "-DFAST_LINES"),
    ("Oscillate", "narrowing", "", "-DFLOAT_LITERALS"),
    ("Saturate", "narrowing", "", "-DFLOAT_LITERALS"),
    ("Threshold", "narrowing", "", "-DFLOAT_LITERALS"),
    ("Fade", "flush", "", "-ftz=true"),
    ("Polynomial", "contraction", "-fmad=false", ""),
    ("CheckedGather", "asserts", "", "-DNDEBUG"),
    ("ManyCells", "register_cap", "-maxrregcount=32", ""),
    ("ManyCells", "register_cap=32", "", "-maxrregcount=32"),
    ("triton_quotients", "division", "triton before", "triton after"),
    ("triton_polynomial", "contraction", "triton before", "triton after"),
    ("cupy_roots", "division+root", "cupy before", "cupy after"),
    ("cupy_literals", "narrowing", "cupy before", "cupy after"),
    ("numba_literals", "narrowing", "numba before", "numba after"),
    ("numba_roots", "root+flush", "numba before", "numba after"),
]


class Builds:
    """Runs each once, when it is first asked for."""

    def __init__(self, workspace):
        self._workspace = workspace
        self._traces = {}
        flags = {build for case in CASES for build in case[2:] if not build[:1].isalpha()}
        self._programs = workspace.start(
            lambda build: workspace.compile(f"build{build}", SOURCE, "-lineinfo", *build.split()),
            flags,
        )

    def _folder(self, build):
        return self._workspace.path(f"outputs{build}")

    def trace(self, build, mode):
        if (build, mode) not in self._traces:
            if build in self._programs:
                command = [self._programs[build].result()]
            else:
                command = python_workload(["rebuilt_kernels.py", *build.split()], build.split()[:1])
            self._folder(build).mkdir(exist_ok=True)
            self._traces[build, mode] = self._workspace.record(
                f"{mode}{build}", [*command, self._folder(build)], FPPROBE_MODE=mode
            ).trace
        return self._traces[build, mode]

    def output(self, build, kernel):
        return array.array("f", (self._folder(build) / kernel).read_bytes())


@pytest.fixture(scope="module")
def builds(workspace):
    return Builds(workspace)


@pytest.mark.parametrize(("kernel", "edit", "before", "after"), CASES)
def test_the_prediction_holds(builds, kernel, edit, before, after):
    all_replays = replays(builds.trace(before, "replay"), kernel)
    replay = all_replays[-1]
    variant = replay.variants[edit]
    real_ns = statistics.median(
        launch.duration_ns
        for launch in builds.trace(after, "timing").launches
        if kernel in launch.name
    )
    pairs = zip(builds.output(before, kernel), builds.output(after, kernel), strict=True)
    changes = [(old, new) for old, new in pairs if old != new]
    error = max((abs(new - old) / abs(old) for old, new in changes if old != 0), default=0)
    predicted = outputs_of(variant)
    print(
        f"{kernel} {edit}: {median_ns(replay.control):.0f} ns -> {median_ns(variant):.0f}, rebuilt "
        f"{real_ns:.0f}; {predicted['changed']:.0f} changed, rebuilt {len(changes)}; error "
        f"{predicted['max_relative_error']:.3g}, rebuilt {error:.3g}; added "
        + " ".join(f"{each.added_s:.2f}" for each in all_replays)
    )
    assert outputs_of(replay.control)["changed"] == 0
    assert predicted["changed"] == len(changes)
    assert predicted["max_relative_error"] == pytest.approx(error, rel=1e-9)
    assert median_ns(variant) == pytest.approx(real_ns, rel=0.05)
