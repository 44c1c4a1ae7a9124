"""A folder in which programs are compiled and recorded, and which keeps all that they leave."""

import functools
import json
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from rig import machine
from rig.trace import Trace

Key = TypeVar("Key")
Value = TypeVar("Value")

PROGRAMS = machine.ROOT / "tests/gpu/programs"

# A job may hold four CUDA contexts, each of which takes up to half a gigabyte on the GPU.
CONCURRENT_JOBS = 4
# For tests of what sampling twins do, not of when they run.
STRESS = {"FPPROBE_TEST_STRESS": "1"}


@dataclass(frozen=True)
class Recording:
    path: Path
    output: str

    @functools.cached_property
    def trace(self) -> Trace:
        return Trace(self.path)


@dataclass(frozen=True)
class Visit:
    """How a command ended with fpprobe in it, and the folder that has a trace for each process."""

    outcome: machine.Outcome
    folder: Path

    @functools.cached_property
    def traces(self) -> list[Trace]:
        return [Trace(path) for path in sorted(self.folder.glob("*.pb"))]

    @property
    def trace(self) -> Trace:
        assert len(self.traces) == 1, self.outcome
        return self.traces[0]


@dataclass(frozen=True)
class Runs:
    """One command's output without fpprobe, and its recordings: under stress, counted, replayed."""

    command: machine.Command
    variables: dict[str, str]
    bare_output: str
    auto: Recording
    count: Recording
    replay: Recording

    def assert_same_output(self) -> None:
        assert "checksum " in self.bare_output, self.bare_output
        recordings = (self.auto, self.count, self.replay)
        outputs = {recording.path.name: recording.output for recording in recordings}
        if set(outputs.values()) == {self.bare_output}:
            return
        # Shows whether the program differs from itself, without fpprobe.
        outputs |= {f"bare run {n}": machine.run(self.command, self.variables) for n in range(2, 6)}
        bare = set(self.bare_output.splitlines())
        raise AssertionError(
            "\n".join(
                f"{name}: new lines {sorted(set(output.splitlines()) - bare)}"
                if output != self.bare_output
                else f"{name}: same as the first bare run"
                for name, output in outputs.items()
            )
        )


def analyze(*sides: Path) -> Any:
    """The JSON report."""
    return json.loads(machine.run([machine.ANALYZER, *sides, "--format", "json"]))


def explain(*sides: Path) -> Any:
    """Prints the text report and returns the JSON one."""
    print(machine.run([machine.ANALYZER, *sides]))
    return analyze(*sides)


def kernel_named(report: Any, name: str) -> Any:
    """The report's one kernel whose mangled name contains `name`."""
    found = [kernel for kernel in report["kernels"] if name in kernel["mangled_name"]]
    assert len(found) == 1, f"{name} among {[k['mangled_name'] for k in report['kernels']]}"
    return found[0]


def target_architecture() -> int:
    return machine.gpu_architecture() or machine.PROBED_ARCHITECTURE


class Workspace:
    def __init__(self, name: str) -> None:
        self.folder = machine.OUTPUT / name
        if self.folder.exists():
            shutil.rmtree(self.folder)
        self.folder.mkdir(parents=True)
        self._pool = ThreadPoolExecutor(CONCURRENT_JOBS)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def start(self, job: Callable[[Key], Value], keys: Iterable[Key]) -> dict[Key, Future[Value]]:
        """Runs the jobs concurrently. A job's failure reaches only those who ask for its result."""
        return {key: self._pool.submit(job, key) for key in keys}

    def path(self, name: str) -> Path:
        return self.folder / name.replace("/", "-")

    def compile(
        self, name: str, source: Path, *flags: str, code: str = "sm", features: str = ""
    ) -> Path:
        """Builds machine code for this GPU, or with code="compute" only PTX.

        With features="a" it may use what only this architecture has.
        """
        architecture = f"{target_architecture()}{features}"
        toolkit = Path(machine.find_cuda_tool("nvcc") or "nvcc").resolve().parents[1]
        output = self.path(name)
        options = [
            "-std=c++17",
            "-Werror=all-warnings",
            f"-gencode=arch=compute_{architecture},code={code}_{architecture}",
            f"-I{machine.ROOT}",
            f"-L{toolkit}/lib64/stubs",
            f"-Xlinker=-rpath={toolkit}/lib64",
        ]
        machine.run([toolkit / "bin/nvcc", *options, source, *flags, "-o", output])
        return output

    def record(
        self, name: str, command: machine.Command, loader: str = "CUDA_INJECTION64_PATH", **env: str
    ) -> Recording:
        path = self.path(f"{name}.pb")
        variables = {loader: str(machine.LIBRARY), "FPPROBE_OUTPUT": str(path), **env}
        return Recording(path, machine.run(command, variables))

    def visit(self, name: str, command: machine.Command, **env: str) -> Visit:
        """Records a command that may fail, or start other processes."""
        folder = self.path(f"{name}.traces")
        variables = {
            "CUDA_INJECTION64_PATH": str(machine.LIBRARY),
            "FPPROBE_OUTPUT": f"{folder}/",
            **env,
        }
        return Visit(machine.attempt(command, variables), folder)

    def run_in_all_modes(self, name: str, command: machine.Command, **env: str) -> Runs:
        with ThreadPoolExecutor() as pool:
            bare = pool.submit(machine.run, command, env)
            auto = pool.submit(lambda: self.record(f"{name}.auto", command, **STRESS, **env))
            count, replay = (
                pool.submit(self.record, f"{name}.{mode}", command, FPPROBE_MODE=mode, **more | env)
                for mode, more in (("count", {}), ("replay", {"FPPROBE_COUNTER": "ptx"}))
            )
            return Runs(command, env, bare.result(), auto.result(), count.result(), replay.result())
