"""PTX probes count what exact twins count, and leave the program's output alone."""

import json

import pytest
from rig import machine
from rig.python_workload import python_workload
from rig.replays import REPLAY
from rig.workspace import PROGRAMS, analyze, kernel_named

PTX = {"FPPROBE_MODE": "count", "FPPROBE_COUNTER": "ptx"}
# Each has values or slow paths on several lines, or loops that ptxas unrolls further.
SAMPLES = ["ftz/a", "ftz/b", "nonfinite-values/b", "flushed-values/b", "fp64-literal/b", "spills/b"]
VALUES = ["inputs", "results", "flushed_inputs", "flushed_results", "new_nonfinite_results"]


def kernels_of(recording):
    return {kernel["mangled_name"]: kernel["a"] for kernel in analyze(recording.path)["kernels"]}


def by_line(lines, *columns):
    return {
        (line["line"], column): line[column] for line in lines for column in columns if line[column]
    }


@pytest.fixture(scope="module")
def counted(workspace):
    """For each program, its kernels by exact twins and by PTX probes."""

    def count(name):
        if name in SAMPLES:
            program = machine.sample_program(name)
        else:
            program = workspace.compile(name, PROGRAMS / f"{name}.cu", "-lineinfo")
        twins = workspace.record(f"{name}.twins", [program], FPPROBE_MODE="count")
        probes = workspace.record(f"{name}.ptx", [program], **PTX)
        assert "checksum " in probes.output
        assert probes.output == twins.output
        return kernels_of(twins), kernels_of(probes)

    return workspace.start(count, ["slow_operands", *SAMPLES])


@pytest.mark.probes
@pytest.mark.parametrize("name", SAMPLES)
def test_values_and_arithmetic_agree_with_twins_line_by_line(counted, name):
    twins, probes = counted[name].result()
    assert twins.keys() == probes.keys()
    for kernel, exact in twins.items():
        probed = probes[kernel]
        assert probed["instructions"]["level"] == probed["denormals"]["level"] == "ptx"
        assert probed["probed_launches"] == exact["probed_launches"]
        lines = [by_line(side["denormals"]["lines"], *VALUES) for side in (probed, exact)]
        assert lines[0] == pytest.approx(lines[1]), kernel
        # A division or a root is one operation in PTX, and a sequence in the machine code.
        expanded = {site["line"] for site in exact["math"]}
        plain = [
            [line for line in side["instructions"]["lines"] if line["line"] not in expanded]
            for side in (probed, exact)
        ]
        mixes = [by_line(lines, "fp32", "fp64") for lines in plain]
        assert mixes[0] == pytest.approx(mixes[1]), kernel
        sites = [by_line(side["math"], "executed", "slow_path") for side in (probed, exact)]
        assert sites[0] == pytest.approx(sites[1]), kernel


@pytest.mark.probes
def test_slow_operands_are_those_for_which_the_machine_code_leaves_its_fast_path(counted):
    exact, probed = (
        {name: side["math"][0]["slow_path"] for name, side in kernels.items() if "Slow" in name}
        for kernels in counted["slow_operands"].result()
    )
    assert len(exact) == 7
    assert min(exact.values()) > 0
    assert probed == pytest.approx(exact)


@pytest.mark.probes
@pytest.mark.parametrize("figure", ["sectors_per_request", "wavefronts_per_request"])
def test_access_patterns_agree_with_twins(counted, figure):
    exact, probed = (
        {name: side[figure] for name, side in kernels.items() if "Spread" in name and side[figure]}
        for kernels in counted["slow_operands"].result()
    )
    assert len(set(exact.values())) >= 3
    assert probed == pytest.approx(exact, rel=0.02)


def test_frameworks_kernels_get_counts_or_a_reason(workspace):
    command = python_workload(["three_frameworks.py"], ["torch", "triton", "cupy"])
    bare = workspace.start(lambda _: machine.run(command), [0])[0]
    recording = workspace.record("frameworks", command, **REPLAY, FPPROBE_COUNTER="ptx")
    assert recording.output.count("checksum ") == 3
    assert recording.output == bare.result()
    trace = recording.trace
    assert trace.notices == []

    def kernels_with(packet):
        return {trace.function_names[each["function_id"][0]] for each in trace.packets(packet)}

    names = set(trace.function_names.values())
    assert names == kernels_with("ptx_counts") | kernels_with("probe_refusal")
    assert all(refusal["reason"][0] for refusal in trace.packets("probe_refusal"))
    assert any("elementwise_kernel" in name for name in names), names
    report = analyze(recording.path)
    for name in ("triton_shrink", "cupy_shrink"):
        side = kernel_named(report, name)["a"]
        assert side["instructions"]["level"] == side["denormals"]["level"] == "ptx"
        # The workload plants one in each of 65,536 products.
        assert side["denormals"]["results"] == 1 << 16, name


def test_the_doctor_proves_them():
    outcome = machine.attempt([machine.BUILD / "bin/fpprobe", "doctor"])
    assert "PTX probes" in outcome.stdout
    assert "counted the known" in outcome.stdout.partition("PTX probes")[2].splitlines()[0]


def test_compare_finds_a_cause_in_the_values_without_twins(workspace):
    builds = [machine.sample_program(f"ftz/{side}") for side in "ab"]
    options = ["--runs=2", "--no-samples", "--format=json", "--traces", workspace.path("both")]
    command = [machine.BUILD / "bin/fpprobe", "compare", *options, *builds]
    report = json.loads(machine.run(command, {"FPPROBE_COUNTER": "ptx"}))
    cause = report["causes"][0]
    assert cause["id"] == "subnormal-slow-path"
    assert {report["kernels"][cause["kernel"]][s]["instructions"]["level"] for s in "ab"} == {"ptx"}
