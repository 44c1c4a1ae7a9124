"""No launch that cuDNN or Triton times, to choose between kernels, is a probed one."""

import pytest
from rig.python_workload import python_workload
from rig.workspace import GENEROUS_BUDGET

pytestmark = pytest.mark.probes

# The script with its arguments, the packages that it needs, and what its candidates are called.
TUNERS = {
    "cudnn": (["torch_autotune.py"], ["torch"], ""),
    "triton": (["triton_softmax.py", "--autotune"], ["torch", "triton"], "row_softmax"),
}


def timed_windows(api_calls):
    """Yields ranges of correlation ids: events recorded, waited for, and asked for their time."""
    records, awaited = [], []
    for correlation, name in api_calls:
        if "EventRecord" in name:
            records.append(correlation)
        elif "Synchronize" in name and records:
            records, awaited = [], records
        elif "EventElapsedTime" in name and awaited:
            yield range(awaited[0], awaited[-1])
            awaited = []


@pytest.fixture(scope="module")
def recordings(workspace):
    def record(name):
        return workspace.record(name, python_workload(*TUNERS[name][:2]), **GENEROUS_BUDGET)

    return workspace.start(record, TUNERS)


@pytest.mark.parametrize("name", TUNERS)
def test_no_timed_launch_is_probed(recordings, name):
    trace = recordings[name].result().trace
    windows = list(timed_windows(trace.api_calls()))
    timed = [
        launch
        for launch in trace.launches
        if TUNERS[name][2] in launch.name and any(launch.correlation in w for w in windows)
    ]
    probed = sum(launch.probed for launch in trace.launches)
    print(f"{len(timed)} launches timed in {len(windows)} windows; {probed} probed in the run")
    assert len(timed) >= 3
    assert [launch for launch in timed if launch.probed] == []
    assert probed > 0, "with no probes at all, the test shows nothing"
