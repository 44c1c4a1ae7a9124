"""A launch-bound program is traced in stretches. Its counts are held to the GPU's own, and its
estimates to a trace of every launch."""

import pytest
from rig.workspace import PROGRAMS, analyze, kernel_named

pytestmark = pytest.mark.alone

ROUNDS = 100


@pytest.fixture(scope="module")
def record(workspace):
    program = workspace.compile("launch_bound", PROGRAMS / "launch_bound.cu")

    def run(name, threads=1, *twist, **variables):
        command = [program, str(threads), str(ROUNDS // threads), *twist]
        recording = workspace.record(name, command, **variables)
        report = analyze(recording.path)
        kernels = {}
        for line in recording.output.splitlines():
            kernel, launches = line.split()
            kernels[kernel] = kernel_named(report, kernel)["a"]
            assert kernels[kernel]["launches"] == int(launches), kernel
        assert not [warning for warning in report["warnings"] if "the recorder" in warning]
        print(name, {k: (v["launches"], v["untraced_launches"]) for k, v in kernels.items()})
        return recording, report, kernels

    return run


def part(report, name):
    return next(part for part in report["parts"] if part["name"] == name)


@pytest.mark.parametrize("mode", ["auto", "timing"])
def test_only_quick_and_frequent_launches_go_untraced(record, mode):
    recording, report, kernels = record(mode, FPPROBE_MODE=mode)
    assert kernels["Quick"]["untraced_launches"] > kernels["Quick"]["launches"] / 2
    assert kernels["Slow"]["untraced_launches"] == kernels["Rare"]["untraced_launches"] == 0
    assert report["step"]["a_steps"] == ROUNDS
    assert not part(report, "gpu-idle")["may_hold_unreported_work"]
    transfers = list(recording.trace.rows("transfers", "kind", "duration_ns"))
    assert sum(kind == "TRANSFER_KIND_MEMSET" and ns > 0 for kind, ns in transfers) == ROUNDS


def test_the_estimates_agree_with_a_trace_of_every_launch(record):
    whole, _, truth = record("all", FPPROBE_MODE="timing", FPPROBE_TRACING="all")
    part_of_it, _, kernels = record("stretches", FPPROBE_MODE="timing")
    assert truth["Quick"]["untraced_launches"] == 0
    print("Quick's total:", kernels["Quick"]["total_ns"], "against", truth["Quick"]["total_ns"])
    assert kernels["Quick"]["total_ns"] == pytest.approx(truth["Quick"]["total_ns"], rel=0.05)
    assert analyze(part_of_it.path, whole.path)["verdict"] in ("same", "inconclusive")


def test_threads_lose_no_launch_at_the_switches(record):
    _, _, kernels = record("threads", 2)
    assert kernels["Quick"]["untraced_launches"] > 0


def test_new_threads_and_contexts_lose_none_either(record):
    _, _, kernels = record("relay", 1, "relay")
    assert kernels["Quick"]["untraced_launches"] > 0


def test_a_graph_ends_the_stretches(record):
    _, _, kernels = record("graph", 1, "graph")
    assert 0 < kernels["Quick"]["untraced_launches"] < kernels["Quick"]["launches"] / 2


def test_a_launch_that_is_slow_for_once_is_not_idle_time(record):
    _, report, kernels = record("surprise", 1, "surprise")
    was_traced = kernels["Quick"]["total_ns"] - kernels["Quick"]["estimated_ns"] > 150e6
    assert was_traced or part(report, "gpu-idle")["may_hold_unreported_work"]
