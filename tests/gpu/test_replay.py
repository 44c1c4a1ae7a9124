"""A replay is undone in every kind of memory, or refused; and a variant that fails is reported."""

import json

import pytest
from rig import machine
from rig.python_workload import python_workload
from rig.replays import REPLAY, outputs_of, refusals, replays
from rig.workspace import PROGRAMS

VALUES = 1 << 16
LAUNCHER = machine.BUILD / "bin/fpprobe"


@pytest.fixture(scope="module")
def program(workspace):
    return workspace.compile("replayed", PROGRAMS / "replayed.cu", "-lineinfo", "-lcuda")


def replay_unharmed(workspace, name, command, **env):
    recording = workspace.record(name, command, **REPLAY, **env)
    assert "checksum " in recording.output
    assert recording.output == machine.run(command, env)
    assert recording.trace.notices == []
    return recording.trace


@pytest.mark.parametrize(
    "case",
    [
        *("malloc", "pool", "mappings", "variables", "pointer-table", "neighbour", "attributes"),
        pytest.param("full-gpu", marks=pytest.mark.alone),
    ],
)
def test_launches_are_replayed_and_undone(workspace, program, case):
    trace = replay_unharmed(workspace, case, [program, case])
    assert refusals(trace) == set()
    assert [replay.number for replay in replays(trace)] == [1, 2, 4] + [8] * (case == "full-gpu")
    for replay in replays(trace):
        for unedited in (replay.original, replay.control):
            assert (outputs_of(unedited)["values"], outputs_of(unedited)["changed"]) == (VALUES, 0)
        edited = outputs_of(replay.variants["division+root"])
        assert edited["changed"] > 0
        assert 0 < edited["max_relative_error"] < 1e-6


def test_outputs_are_compared_in_the_types_that_were_stored(workspace, program):
    replay = replays(replay_unharmed(workspace, "types", [program, "types"]))[0]
    outputs = outputs_of(replay.variants["flush"])
    counts = ("values", "changed", "changed_integers", "new_nonfinite", "new_zeros")
    assert [outputs[name] / VALUES for name in counts] == [5, 5, 1, 2, 1]
    assert outputs["max_relative_error"] == 1
    assert outputs["max_magnitude"] == outputs["max_absolute_error"] == 2


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ("mapped-host", "it writes mapped host memory"),
        ("managed", "it writes managed memory, which the host can see meanwhile"),
        ("shared", "the program shares GPU memory with another process, device or API"),
        ("printf", "it calls printf"),
        ("capture", "a graph was being captured"),
    ],
)
def test_what_cannot_be_undone_is_refused(workspace, program, case, reason):
    trace = replay_unharmed(workspace, case, [program, case])
    assert (replays(trace), refusals(trace)) == ([], {reason})


@pytest.mark.parametrize(
    ("case", "failure"), [("endless", "ENDLESS"), ("assert", "TRAPPED"), ("stray", "STRAYED")]
)
def test_a_variant_that_goes_wrong_is_stopped_and_reported(workspace, program, case, failure):
    replay = replays(replay_unharmed(workspace, case, [program, case]))[0]
    assert replay.variants["flush"]["failure"] == [f"VARIANT_FAILURE_{failure}"]


def test_a_fault_is_not_taken_for_the_programs_own(workspace, program):
    visit = workspace.visit("fault", [program, "fault"], **REPLAY)
    assert (visit.outcome.status, visit.outcome.stdout) == (70, "")
    assert "The failure is the experiment's, not the program's" in visit.outcome.stderr
    tried = machine.attempt(
        [LAUNCHER, "try", "--traces", workspace.path("fault-try"), "--", program, "fault"]
    )
    assert tried.status == 0, tried
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in tried.stdout


@pytest.mark.parametrize("code", ["sm", "compute"])
def test_without_line_information_only_a_fat_binary_has_the_ptx(workspace, code):
    plain = workspace.compile(f"plain-{code}", PROGRAMS / "replayed.cu", "-lcuda", code=code)
    trace = replay_unharmed(workspace, f"plain-{code}", [plain, "variables"])
    assert refusals(trace) == ({"it has no PTX for this GPU"} if code == "sm" else set())
    assert len(replays(trace)) == (0 if code == "sm" else 3)


@pytest.mark.parametrize("segments", [False, True])
def test_pytorchs_allocator(workspace, segments):
    command = python_workload(["triton_training.py"], ["torch", "triton"])
    trace = replay_unharmed(
        workspace,
        f"torch-{segments}",
        command,
        PYTORCH_ALLOC_CONF=f"expandable_segments:{segments}",
        TORCHINDUCTOR_COMPILE_THREADS="1",
        TORCHINDUCTOR_DETERMINISTIC="1",
    )
    assert len({replay.kernel for replay in replays(trace, "triton")}) >= 2
    assert refusals(trace) == {"it has no PTX for this GPU"}


@pytest.mark.alone
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("precise-math", "precise-math"),
        ("fp64-literal", "fp64-promotion"),
        ("ftz", "subnormal-slow-path"),
        ("spills", "local-memory"),
    ],
)
def test_compare_tests_its_answer(workspace, name, cause):
    sides = [machine.sample_program(f"{name}/{side}") for side in "ab"]
    options = ["--traces", workspace.path(name), "--format", "json", "--no-samples"]
    report = json.loads(machine.run([LAUNCHER, "compare", *options, *sides]))
    first = report["causes"][0]
    assert (first["id"], first["tested"]) == (cause, True)
    assert first["delta_ns"] > 0.8 * report["delta_ns"]


@pytest.mark.alone
def test_compare_tests_a_carve_out_by_giving_it_up(workspace):
    source = machine.ROOT / "bench/accuracy/programs/held_out/waiting.cu"
    flags = ["-O2", "-lineinfo", str(machine.ROOT / "samples/catalogue/program.cu")]
    builds = workspace.start(
        lambda edits: workspace.compile(f"waiting-{edits}", source, *flags, f"-DEDITS={edits}"),
        [0, 1],
    )
    sides = [f"{build.result()} nuclides" for build in builds.values()]
    options = ["--traces", workspace.path("carve-out"), "--format=json", "--no-samples", "--runs=1"]
    report = json.loads(machine.run([LAUNCHER, "compare", *options, *sides]))
    first = report["causes"][0]
    assert (first["id"], first["tested"]) == ("cache-misses", True)
    assert (first["experiment"]["edit"], first["experiment"]["amount"]) == ("carve-out", None)
    assert first["delta_ns"] > 0.8 * report["delta_ns"]
    (experiment,) = (each for each in report["experiments"] if each["edit"] == "carve-out")
    assert (experiment["side"], experiment["values_changed"]) == ("b", 0)
