"""Skips what this machine cannot run, and gives each test module a folder of its own."""

import os

import pytest
from rig import machine
from rig.workspace import Workspace


def pytest_runtest_setup(item):
    if item.get_closest_marker("no_gpu"):
        return
    architecture = machine.gpu_architecture()
    if architecture is None:
        pytest.skip("no NVIDIA GPU")
    if item.get_closest_marker("probes") and architecture != machine.PROBED_ARCHITECTURE:
        pytest.skip(f"probes do not run on sm_{architecture}")
    if item.get_closest_marker("alone") and "PYTEST_XDIST_WORKER" in os.environ:
        pytest.skip("measures time: run it without -n")


@pytest.fixture(scope="module")
def workspace(request):
    folder = Workspace(request.module.__name__.removeprefix("test_"))
    yield folder
    folder.close()


@pytest.fixture(scope="session")
def ncu():
    """Nsight Compute, on a machine that lets it read the counters."""
    tool = machine.find_cuda_tool("ncu")
    if tool is None:
        pytest.skip("Nsight Compute is not installed")
    try:
        options = ["--clock-control", "none", "--launch-count", "1", "--metrics", "inst_executed"]
        machine.run([tool, *options, machine.sample_program("occupancy/a")])
    except machine.CommandError as error:
        if "ERR_NVGPUCTRPERM" not in str(error):
            raise
        pytest.skip("no permission to read the GPU's performance counters")
    return tool
