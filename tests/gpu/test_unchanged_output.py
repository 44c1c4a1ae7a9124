"""Probes and replays leave results bit for bit the same: samples, libraries, kernels that wait."""

import pytest
from rig import machine
from rig.replays import refusals, replays
from rig.workspace import PROGRAMS, analyze, kernel_named

pytestmark = pytest.mark.probes

# A name, then the source, nvcc's flags and the program's arguments.
WAITING = {
    name: (PROGRAMS / "waiting.cu", ("-lineinfo",), [name])
    for name in ("host-flag", "grid-barrier")
}
LIBRARIES = {
    "cub": (PROGRAMS / "cub_algorithms.cu", ("-lineinfo",), []),
    "cublas": (PROGRAMS / "cublas_products.cu", ("-lcublas",), []),
    "cufft": (PROGRAMS / "cufft_transforms.cu", ("-lcufft",), []),
}
REBUILDS = {"G": ("-G", "-O2"), "rdc": ("-rdc=true", "-O2", "-lineinfo")}
REBUILT_SAMPLES = {
    f"{name}/{label}": (machine.sample_source(name), flags, [])
    for name in machine.GPU_SAMPLES
    for label, flags in REBUILDS.items()
}
REBUILT_CATALOGUE = {
    f"{name}/{label}{edits}": (
        source,
        (*flags, f"-DEDITS={edits}", str(source.with_name("program.cu"))),
        [name],
    )
    for name, source in machine.CATALOGUE.items()
    for label, flags in REBUILDS.items()
    # No edit changes a kernel in these two files.
    for edits in ([0] if source.stem in ("flags", "host") else [0, 1])
}
BUILDS = LIBRARIES | WAITING | REBUILT_SAMPLES | REBUILT_CATALOGUE
SAMPLES = [*REBUILT_SAMPLES, *REBUILT_CATALOGUE, *machine.SAMPLE_BUILDS, *machine.CATALOGUE_BUILDS]
# With -G every atomic returns a value, so a loop of them might be waiting for another block.
# So might a loop with a fence, which -G keeps even where it never runs.
SEEM_TO_POLL = ["atomics/G0", "atomics/G1"]
SEEM_TO_POLL += [f"memory-fences/{build}" for build in ("b", "G0", "G1", "rdc1")]


@pytest.fixture(scope="module")
def runs(workspace):
    names = {(source, flags): name for name, (source, flags, _) in BUILDS.items()}
    programs = workspace.start(lambda key: workspace.compile(names[key], key[0], *key[1]), names)

    def run(name):
        if name in BUILDS:
            source, flags, arguments = BUILDS[name]
            command = [programs[source, flags].result(), *arguments]
        else:
            command = [machine.sample_program(name)]
        return workspace.run_in_all_modes(name, command, SAMPLE_CHECK_ALL="1")

    return workspace.start(run, [*LIBRARIES, *WAITING, *SAMPLES])


@pytest.mark.parametrize("name", [name for name in SAMPLES if name not in SEEM_TO_POLL])
def test_samples(runs, name):
    result = runs[name].result()
    result.assert_same_output()
    assert result.count.trace.probed_kernels()
    # Sampling twins don't follow calls between separately linked functions.
    assert result.auto.trace.probed_kernels() or name in BUILDS
    assert result.count.trace.unprobed_kernels() == {}
    is_debug = "/G" in name or name == "debug-build/b"
    assert bool(replays(result.replay.trace)) != is_debug, refusals(result.replay.trace)


@pytest.mark.parametrize("name", SEEM_TO_POLL)
def test_samples_that_seem_to_poll_run_untouched(runs, name):
    result = runs[name].result()
    result.assert_same_output()
    (reasons,) = result.count.trace.unprobed_kernels().values()
    assert set(reasons) == {"it may wait for another kernel, which might not fit beside its twin"}


@pytest.mark.parametrize("name", [*LIBRARIES, *WAITING])
def test_libraries_and_kernels_that_wait(runs, name):
    result = runs[name].result()
    result.assert_same_output()
    for recording in (result.auto, result.count):
        trace = recording.trace
        print(recording.path.name, len(trace.probed_kernels()), "probed;", trace.unprobed_kernels())
        assert bool(trace.probed_kernels()) == (name in LIBRARIES or recording is result.auto)
    assert all(result.count.trace.unprobed_kernels().values()), "a kernel lacks its reason"


def test_calls_through_pointers_are_counted_in_count_mode(workspace):
    program = workspace.compile("virtual_calls", PROGRAMS / "virtual_calls.cu")
    result = workspace.run_in_all_modes("virtual_calls", [program])
    result.assert_same_output()
    assert result.auto.trace.unprobed_kernels()["Trace"] == [
        "it calls a function through a pointer"
    ]
    # The program tallies its calls of the one function that takes a root.
    calls = int(result.bare_output.split("roots ")[1])
    side = kernel_named(analyze(result.count.path), "Trace")["a"]
    (root,) = (site for site in side["math"] if "root" in site["operation"])
    assert root["executed"] * side["launches"] == calls > 0
