"""Probes leave results bit for bit the same: samples, CUDA's libraries, and kernels that wait."""

import pytest
from rig import machine
from rig.workspace import PROGRAMS

pytestmark = pytest.mark.probes

# A name, then the source, nvcc's flags and the program's arguments.
WAITING = {name: (PROGRAMS / "waiting.cu", [], [name]) for name in ("host-flag", "grid-barrier")}
LIBRARIES = {
    "cub": (PROGRAMS / "cub_algorithms.cu", [], []),
    "cublas": (PROGRAMS / "cublas_products.cu", ["-lcublas"], []),
    "cufft": (PROGRAMS / "cufft_transforms.cu", ["-lcufft"], []),
}
REBUILT_SAMPLES = {
    f"{name}/{label}": (machine.sample_source(name), [flag, "-O2"], [])
    for name in machine.GPU_SAMPLES
    for label, flag in (("G", "-G"), ("rdc", "-rdc=true"))
}
BUILDS = LIBRARIES | WAITING | REBUILT_SAMPLES


@pytest.fixture(scope="module")
def runs(workspace):
    def run(name):
        if name not in BUILDS:
            return workspace.run_in_all_modes(name, [machine.sample_program(name)])
        source, flags, arguments = BUILDS[name]
        program = workspace.compile(name, source, *flags)
        return workspace.run_in_all_modes(name, [program, *arguments])

    return workspace.start(run, [*BUILDS, *machine.SAMPLE_BUILDS])


@pytest.mark.parametrize("name", [*REBUILT_SAMPLES, *machine.SAMPLE_BUILDS])
def test_samples(runs, name):
    result = runs[name].result()
    result.assert_same_output()
    for recording in (result.auto, result.count):
        assert recording.trace.probed_kernels()
    assert result.count.trace.unprobed_kernels() == {}


@pytest.mark.parametrize("name", [*LIBRARIES, *WAITING])
def test_libraries_and_kernels_that_wait(runs, name):
    result = runs[name].result()
    result.assert_same_output()
    for recording in (result.auto, result.count):
        trace = recording.trace
        print(recording.path.name, len(trace.probed_kernels()), "probed;", trace.unprobed_kernels())
        assert trace.probed_kernels()
    assert all(result.count.trace.unprobed_kernels().values()), "a kernel lacks its reason"
