"""The workloads, the tools, and one timed run of a workload under a tool."""

import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from rig import machine
from rig.workspace import Workspace

HERE = Path(__file__).resolve().parent

LOOPS = {"startup": "empty 1", "empty": "empty 200000", "arithmetic": "arithmetic 10"}
# Steps, batch size and image side. Small batches leave the GPU waiting for the host.
TRAININGS = {"resnet": "100 256 224", "resnet-small": "100 32 128"}
MODES = {
    "timing": {"FPPROBE_MODE": "timing"},
    "auto": {"FPPROBE_MODE": "auto"},
    "all": {"FPPROBE_MODE": "auto", "FPPROBE_TRACING": "all"},
    "no-callers": {"FPPROBE_MODE": "auto", "FPPROBE_CALLERS": "0"},
    "count": {"FPPROBE_MODE": "count"},
}
FLOORS = {"floor-off": {"FLOOR_OFF": "1"}, "floor": {}, "floor-api": {"FLOOR_API_CALLS": "1"}}
TOOLS = ["none", *FLOORS, *MODES, "nsys", "ncu", "torch"]
# Nsight Compute takes tenths of a second a launch, and torch.profiler needs PyTorch.
USUAL_TOOLS = {
    "startup": [tool for tool in TOOLS if tool not in ("floor-off", "torch")],
    "empty": [tool for tool in TOOLS if tool not in ("ncu", "torch")],
    "arithmetic": [tool for tool in TOOLS if tool != "torch"],
    **{name: [tool for tool in TOOLS if tool != "ncu"] for name in TRAININGS},
}
# Tools that start the program themselves, with their options up to the name of the output.
WRAPPERS = {
    "nsys": ["profile", "--trace=cuda", "--sample=none", "--cpuctxsw=none", "-o"],
    "ncu": ["--clock-control=none", "-o"],
}


@dataclass(frozen=True)
class Result:
    """What one run measured. None is unknown."""

    timed_ms: float
    process_ms: float
    peak_mb: float | None
    launches: int | None
    untraced: int | None
    probed: int | None
    bytes_a_launch: float | None


def build(workspace: Workspace) -> None:
    library = ["-x=c++", "-O2", "-shared", "-Xcompiler=-fPIC", "-cudart=none", "-lcupti"]
    flags = {"floor": library, "loops": ["-O2"]}
    jobs = workspace.start(lambda n: workspace.compile(n, HERE / f"{n}.cu", *flags[n]), flags)
    for job in jobs.values():
        job.result()


def workload_command(workspace: Workspace, workload: str) -> machine.Command:
    if workload in LOOPS:
        return [workspace.path("loops"), *LOOPS[workload].split()]
    script = machine.ROOT / "tests/gpu/workloads/torch_resnet.py"
    return [sys.executable, "-B", HERE / "timed_training.py", script, *TRAININGS[workload].split()]


class Trial:
    """Leaves the program's output, and the tool's, in the workspace under `name`."""

    def __init__(self, workspace: Workspace, workload: str, tool: str, name: str) -> None:
        self.workload, self.tool, self.name = workload, tool, name
        self._log = workspace.path(f"{name}.log")
        self._trace = workspace.path(f"{name}.pb")
        self._command = workload_command(workspace, workload)
        self._variables: dict[str, str] = {}
        self._process: subprocess.Popen[bytes] | None = None
        if tool in WRAPPERS:
            wrapper = [machine.find_cuda_tool(tool) or tool, *WRAPPERS[tool]]
            self._command = [*wrapper, workspace.path(f"{name}.report"), *self._command]
        elif tool in MODES:
            self._variables["CUDA_INJECTION64_PATH"] = str(machine.LIBRARY)
            self._variables |= MODES[tool] | {"FPPROBE_OUTPUT": str(self._trace)}
        elif tool in FLOORS:
            self._variables["CUDA_INJECTION64_PATH"] = str(workspace.path("floor"))
            self._variables |= FLOORS[tool]
        elif tool == "torch":
            self._variables["TORCH_PROFILE"] = str(workspace.path(f"{name}.json"))

    def _start(self) -> subprocess.Popen[bytes]:
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                self._command,
                env=machine.environment(self._variables),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        return self._process

    def _find(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, self._log.read_text(errors="replace"), re.MULTILINE)

    def _expect(self, pattern: str) -> re.Match[str]:
        if match := self._find(pattern):
            return match
        raise machine.CommandError(f"{self._log} has no line like {pattern!r}")

    def prepare(self) -> None:
        """Lets a PyTorch workload do its imports, side by side with those of other trials."""
        if self.workload not in LOOPS and self.tool not in WRAPPERS:
            self._start()

    def await_preparation(self) -> None:
        while self._process and self._process.poll() is None and not self._find("^ready$"):
            time.sleep(0.1)

    def stop(self) -> None:
        if self._process and self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def run(self) -> Result:
        start_s = time.monotonic()
        process = self._process or self._start()
        if process.returncode is not None or process.stdin is None:
            raise machine.CommandError(f"it ended before its turn; see {self._log}")
        process.stdin.close()
        _, status, usage = os.wait4(process.pid, 0)
        end_s = time.monotonic()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            raise machine.CommandError(f"it exited with {process.returncode}; see {self._log}")

        peak_mb = launches = untraced = probed = bytes_a_launch = None
        if self.workload not in LOOPS:
            start_s = float(self._expect(r"^began (\S+) s")[1])
            # A wrapper's memory is spread over several processes.
            peak_mb = None if self.tool in WRAPPERS else usage.ru_maxrss * 1024 / 1e6
        # A tool that recorded nothing would look cheap.
        if self.tool in FLOORS:
            self._expect(r"^floor: discarded [1-9]")
        if self.tool in MODES:
            line = self._expect(
                r"^fpprobe: wrote .*: ([1-9]\d*) launch(?:es)?"
                r"(?:, (\d+) counted but not traced)?(?:, (\d+) probed)?"
            )
            launches, untraced, probed = (int(figure or 0) for figure in line.groups())
            bytes_a_launch = self._trace.stat().st_size / launches
        timed_ms = float(self._expect(r"elapsed (\S+) ms")[1])
        process_ms = (end_s - start_s) * 1e3
        return Result(timed_ms, process_ms, peak_mb, launches, untraced, probed, bytes_a_launch)
