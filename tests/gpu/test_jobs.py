"""Runners that start processes side by side, and the doctor."""

import importlib.util
import re
import shutil
import socket
import sys

import pytest
from rig import machine
from rig.suite import LAUNCHER, Project, gate, workload_of


@pytest.fixture(scope="module")
def project(workspace):
    return Project(workspace)


@pytest.mark.parametrize(("runner", "option"), [("ctest", "-j8"), ("pytest", "-n4")])
def test_parallel_tests_are_told_apart(project, runner, option):
    if runner == "pytest":
        pytest.importorskip("xdist")
    sides = [project.record(f"{runner}-{s}", [*project.command(runner, s), option]) for s in "ab"]
    print(machine.run([machine.ANALYZER, *sides]))
    status, report = gate(*sides, "--fail-on", "fp64-promotion")
    assert status == 1
    assert [workload_of(r["test"]) for r in report["gates"][0]["reasons"]] == ["damp_async"]
    names = set(machine.run([project.folder("b") / "run_workload"]).split()) - {"zoom_added"}
    assert names <= {workload_of(test["name"]) for test in report["tests"] if not test["only_in"]}
    warned = any("shared the GPU" in warning for warning in report["warnings"])
    assert warned == any(test["shared_gpu"] for test in report["tests"])


def test_tests_that_share_the_gpu_get_a_warning(project, workspace):
    folder = workspace.path("crowd")
    folder.mkdir()
    # The last word makes the commands differ.
    tests = [f'add_test(t{i} "{project.folder("a")}/run_workload" long {i})\n' for i in range(3)]
    (folder / "CTestTestfile.cmake").write_text("".join(tests))
    _, report = gate(project.record("crowd-traces", ["ctest", "--test-dir", folder, "-j3"]))
    assert sum(test["shared_gpu"] for test in report["tests"]) >= 2
    assert any("shared the GPU" in warning for warning in report["warnings"])


def mpirun():
    if shutil.which("mpirun") is None:
        pytest.skip("no mpirun")
    is_open_mpi = re.search("Open MPI|OpenRTE", machine.run(["mpirun", "--version"]))
    options = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"] if is_open_mpi else []
    return ["mpirun", *options, "-n", "3"]


def torchrun():
    if importlib.util.find_spec("torch") is None:
        pytest.skip("no PyTorch")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = ["--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
    return [
        sys.executable,
        "-m",
        "torch.distributed.run",
        *address,
        "--nproc-per-node=3",
        "--no-python",
    ]


@pytest.mark.alone
@pytest.mark.parametrize("starter", [mpirun, torchrun])
def test_ranks_are_matched_and_the_straggler_is_named(project, starter):
    jobs = {side: [*starter(), project.folder(side) / "run_workload", "ranked"] for side in "ab"}
    sides = [project.record(f"{starter.__name__}-{side}", job) for side, job in jobs.items()]
    print(machine.run([machine.ANALYZER, *sides]))
    _, report = gate(*sides)
    matched = [
        k["test"] for k in report["kernels"] if "Logistic" in k["name"] and k["a"] and k["b"]
    ]
    assert matched
    assert report["verdict"] == "slower"
    assert any("rank 1" in warning for warning in report["warnings"])


def test_doctor_finds_everything_in_order():
    text = machine.run([LAUNCHER, "doctor"])
    print(text)
    health = {line[11:28].strip(): line[:11].strip() for line in text.splitlines()[2:]}
    probes = "ok" if machine.gpu_architecture() == machine.PROBED_ARCHITECTURE else "limited"
    expected = {"Library": "ok", "Driver": "ok", "GPU": "ok", "CUPTI": "ok", "Probes": probes}
    assert {subject: health[subject] for subject in expected} == expected
    assert "GPU counters" in health
