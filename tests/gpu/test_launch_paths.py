"""Every way of launching a kernel is recorded and probed, and leaves the results unchanged."""

from collections import Counter

import pytest
from rig import machine
from rig.trace import executions
from rig.workspace import PROGRAMS, analyze

# As in programs/launch_paths.cu.
LAUNCHES = 6
THREADS_PER_LAUNCH = 8 * 128
WORKERS = 4

# The program's arguments, and how many launches each distinct kernel gets.
PATHS = {
    "runtime": (["runtime"], [LAUNCHES]),
    "extended": (["extended"], [LAUNCHES]),
    "clusters": (["clusters"], [LAUNCHES]),
    "cooperative": (["cooperative"], [LAUNCHES]),
    "large-shared": (["large-shared"], [LAUNCHES]),
    "streams": (["streams"], [LAUNCHES * WORKERS]),
    "threads": (["threads"], [LAUNCHES * WORKERS]),
    "crowd": (["crowd"], [LAUNCHES] * WORKERS),
    "captured-graph": (["captured-graph"], [LAUNCHES]),
    "explicit-graph": (["explicit-graph"], [LAUNCHES]),
    "changed-nodes": (["changed-nodes"], [LAUNCHES]),
    "child-graph": (["child-graph"], [LAUNCHES]),
    "device-graph": (["device-graph"], [LAUNCHES]),
    "updated-graph": (["updated-graph"], [LAUNCHES]),
    "two-modules": (["modules", "short.cubin", "renamed.cubin"], [LAUNCHES] * 2),
    "driver": (["modules", "short.cubin"], [LAUNCHES]),
    "library": (["library", "short.cubin"], [LAUNCHES]),
    "ptx": (["modules", "short.ptx"], [LAUNCHES]),
    "nvrtc": (["nvrtc", "source"], [LAUNCHES]),
    "one-name-twice": (["modules", "short.cubin", "long.cubin"], [LAUNCHES] * 2),
    "reload": (["reload", "short.cubin", "long.cubin"], [LAUNCHES] * 2),
    "contexts": (["contexts", "short.cubin", "long.cubin"], [LAUNCHES] * 2),
}
CLOSED_GRAPHS = ["child-graph", "device-graph", "updated-graph"]
GRAPHS = ["captured-graph", "explicit-graph", "changed-nodes", *CLOSED_GRAPHS]
PROBED = [path for path in PATHS if path not in ["cooperative", "changed-nodes", *CLOSED_GRAPHS]]


@pytest.fixture(scope="module")
def command(workspace):
    """Gives the command line of one of PATHS."""
    kernel = PROGRAMS / "module_kernel.cu"
    program = workspace.compile("launch_paths", PROGRAMS / "launch_paths.cu", "-lcuda", "-lnvrtc")
    files = {
        "source": kernel,
        "short.cubin": workspace.compile("short.cubin", kernel, "-cubin", "-DROUNDS=4"),
        "long.cubin": workspace.compile("long.cubin", kernel, "-cubin", "-DROUNDS=9"),
        "renamed.cubin": workspace.compile(
            "renamed.cubin", kernel, "-cubin", "-DModuleKernel=Other"
        ),
        "short.ptx": workspace.compile("short.ptx", kernel, "-ptx", code="compute"),
    }
    return lambda path: [program, *(files.get(word, word) for word in PATHS[path][0])]


@pytest.fixture(scope="module")
def runs(workspace, command):
    return workspace.start(lambda path: workspace.run_in_all_modes(path, command(path)), PATHS)


@pytest.mark.parametrize("path", PATHS)
def test_output_is_unchanged(runs, path):
    runs[path].result().assert_same_output()


@pytest.mark.parametrize("path", PATHS)
def test_every_launch_is_recorded_with_its_time_and_code(runs, path):
    recording = runs[path].result().auto
    launches = recording.trace.launches
    assert list(Counter(launch.function_id for launch in launches).values()) == PATHS[path][1]
    assert all(launch.duration_ns > 0 for launch in launches)
    assert all(launch.in_graph == (path in GRAPHS) for launch in launches)
    assert all(function["code"] for function in recording.trace.packets("function"))
    assert len(recording.trace.packets("end")) == 1

    sides = [kernel["a"] for kernel in analyze(recording.path)["kernels"]]
    assert sum(side["launches"] for side in sides) == len(launches)
    assert all(side["instructions"]["fp32"] > 0 for side in sides)


def test_streams_are_told_apart(runs):
    launches = runs["streams"].result().auto.trace.launches
    assert list(Counter(launch.stream for launch in launches).values()) == [LAUNCHES] * WORKERS


def test_kernels_with_one_name_keep_their_own_code(runs):
    first, second = runs["one-name-twice"].result().auto.trace.packets("function")
    assert first["name"] == second["name"]
    assert first["code"][0]["compressed_text"] != second["code"][0]["compressed_text"]


@pytest.mark.probes
@pytest.mark.parametrize("path", PROBED)
def test_auto_mode_counts_the_warps_of_each_kernel(runs, path):
    trace = runs[path].result().auto.trace
    assert trace.unprobed_kernels() == {}
    assert {executions(counts)[0].warps for counts in trace.estimates()} == {
        THREADS_PER_LAUNCH / 32
    }


@pytest.mark.parametrize("path", ["runtime", "driver", "threads"])
def test_the_api_calls_are_the_programs_own(runs, path):
    calls = [name for _, name in runs[path].result().auto.trace.api_calls()]
    assert calls.count("cuLaunchKernel") == sum(PATHS[path][1])
    assert calls.count("cuModuleLoadData") == (path == "driver")
    assert {"cuMemHostRegister", "cuStreamWriteValue32"}.isdisjoint(calls)


@pytest.mark.probes
@pytest.mark.parametrize("path", PROBED)
def test_count_mode_counts_every_thread(runs, path):
    trace = runs[path].result().count.trace
    assert trace.unprobed_kernels() == {}
    launches = sum(PATHS[path][1])
    assert sum(counts["launches"][0] for counts in trace.counts()) == launches
    entries = sum(executions(counts)[0].threads for counts in trace.counts())
    assert entries == launches * THREADS_PER_LAUNCH


@pytest.mark.probes
def test_a_graph_is_probed_until_the_program_changes_a_node(runs):
    trace = runs["changed-nodes"].result().count.trace
    assert [launch.probed for launch in trace.launches] == [True] * 3 + [False] * 3
    assert sum(counts["launches"][0] for counts in trace.counts()) == 3


@pytest.mark.probes
@pytest.mark.parametrize("path", CLOSED_GRAPHS)
def test_a_graphs_kernel_without_counts_has_a_reason(runs, path):
    recordings = runs[path].result()
    for recording in (recordings.auto, recordings.count):
        ((reason,),) = recording.trace.unprobed_kernels().values()
        assert "graph" in reason


# One process at a time can read the performance counters. A race between threads takes a few tries.
@pytest.mark.alone
@pytest.mark.usefixtures("ncu")
@pytest.mark.parametrize(
    "path", ["one-name-twice", "two-modules", "reload", "contexts", *["threads", "crowd"] * 3]
)
def test_sass_metrics_count_every_thread(workspace, command, path):
    metrics = workspace.record(
        f"{path}.metrics", command(path), FPPROBE_MODE="count", FPPROBE_COUNTER="sass-metrics"
    )
    assert metrics.output == machine.run(command(path))
    assert metrics.trace.packets("probe_refusal") == []
    counted = metrics.trace.counts()
    launches = sum(counts["launches"][0] for counts in counted)
    assert launches == sum(PATHS[path][1])
    assert sum(executions(counts)[0].threads for counts in counted) == launches * THREADS_PER_LAUNCH


@pytest.mark.alone
@pytest.mark.usefixtures("ncu")
def test_sass_metrics_pause_for_a_graph(workspace, command):
    graph = [command("runtime")[0], "around-graph"]
    metrics = workspace.record(
        "graph.metrics", graph, FPPROBE_MODE="count", FPPROBE_COUNTER="sass-metrics"
    )
    assert metrics.output == machine.run(graph)
    assert [counts["launches"][0] for counts in metrics.trace.counts()] == [LAUNCHES, LAUNCHES]


@pytest.mark.probes
def test_a_cooperative_launch_runs_untouched_and_the_report_says_why(runs):
    (kernel,) = analyze(runs["cooperative"].result().auto.path)["kernels"]
    assert kernel["a"]["probed_launches"] == 0
    assert any("cooperative" in reason for reason in kernel["a"]["not_probed"])


def test_preloading_alone_records(workspace, command):
    recording = workspace.record("preload", command("runtime"), loader="LD_PRELOAD")
    assert recording.output == machine.run(command("runtime"))
    assert len(recording.trace.launches) == LAUNCHES


def test_timing_mode_probes_nothing(workspace, command):
    trace = workspace.record("timing", command("runtime"), FPPROBE_MODE="timing").trace
    assert [launch.probed for launch in trace.launches] == [False] * LAUNCHES
    assert trace.counts() == []
