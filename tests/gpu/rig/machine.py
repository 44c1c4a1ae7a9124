"""Where the product is, which GPU there is, and how a command is run."""

import functools
import os
import re
import shlex
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("FPPROBE_BUILD_DIR", ROOT / "build")).resolve()
OUTPUT = Path(os.environ.get("FPPROBE_TEST_OUTPUT", BUILD / "gpu-output")).resolve()
LIBRARY = BUILD / "lib/libfpprobe.so"
ANALYZER = BUILD / "bin/fpprobe-analyze"
CUDA_BIN = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "bin"

# The only architecture on which fpprobe runs its own probes.
PROBED_ARCHITECTURE = 90
# Reaching it means a hang.
TIMEOUT_S = float(os.environ.get("FPPROBE_TEST_TIMEOUT", "240"))

GPU_SAMPLES = sorted(source.stem.replace("_", "-") for source in ROOT.glob("samples/*.cu"))
SAMPLE_BUILDS = [f"{name}/{side}" for name in GPU_SAMPLES for side in "ab"]
# The other samples, which are named after their causes, and the source file that holds each.
CATALOGUE = {
    name: source
    for source in sorted(ROOT.glob("samples/catalogue/*.cu"))
    for name in re.findall(r'^PROGRAM\(\w+, "(.+)"\)', source.read_text(), re.M)
}
CATALOGUE_BUILDS = [f"{name}/{side}" for name in CATALOGUE for side in "ab"]


class CommandError(Exception):
    """A command failed or hung. The message holds its output."""


@dataclass(frozen=True)
class Outcome:
    """How a command ended. A negative status is the signal that killed it."""

    status: int
    stdout: str
    stderr: str

    @property
    def fpprobe_lines(self) -> list[str]:
        return [line for line in self.stderr.splitlines() if line.startswith("fpprobe: ")]


def sample_program(build: str) -> Path:
    """The program of a build such as "ftz/a"."""
    return BUILD / "samples" / build


def sample_source(name: str) -> Path:
    return ROOT / "samples" / f"{name.replace('-', '_')}.cu"


def find_cuda_tool(name: str) -> str | None:
    return shutil.which(name, path=CUDA_BIN) or shutil.which(name)


def failure(
    command: Command, variables: Mapping[str, str] | None, how: str, outcome: Outcome
) -> CommandError:
    settings = [f"{name}={value}" for name, value in (variables or {}).items()]
    line = shlex.join(settings + [str(word) for word in command])
    return CommandError(f"{line} {how}\n{outcome.stdout[-1500:]}\n{outcome.stderr[-3000:]}")


def environment(variables: Mapping[str, str] | None) -> dict[str, str]:
    """The caller's environment without its own fpprobe settings, and with `variables`."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("FPPROBE_", "CUDA_INJECTION", "NVTX_INJECTION"))
    }
    return {**inherited, **(variables or {})}


def attempt(
    command: Command, variables: Mapping[str, str] | None = None, stdin: Path = Path(os.devnull)
) -> Outcome:
    """Raises only if the command hangs."""
    words = [str(word) for word in command]
    with (
        stdin.open("rb") as source,
        subprocess.Popen(
            words,
            stdin=source,
            env=environment(variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            process_group=0,
        ) as process,
    ):
        try:
            stdout, stderr = process.communicate(timeout=TIMEOUT_S)
        except subprocess.TimeoutExpired:
            # The whole group, or a child would keep the pipes and the GPU.
            os.killpg(process.pid, signal.SIGKILL)
            hung = Outcome(-signal.SIGKILL, *process.communicate())
            how = f"was still running after {TIMEOUT_S:.0f} s"
            raise failure(command, variables, how, hung) from None
    return Outcome(process.returncode, stdout, stderr)


def run(
    command: Command, variables: Mapping[str, str] | None = None, stdin: Path = Path(os.devnull)
) -> str:
    """Returns the standard output of a command that must succeed."""
    outcome = attempt(command, variables, stdin)
    if outcome.status != 0:
        raise failure(command, variables, f"exited with {outcome.status}", outcome)
    return outcome.stdout


@functools.cache
def gpu_architecture() -> int | None:
    """The first GPU's compute capability, such as 90, or None without a GPU."""
    try:
        text = run(["nvidia-smi", "--id=0", "--query-gpu=compute_cap", "--format=csv,noheader"])
        return int(text.replace(".", ""))
    except (OSError, CommandError, ValueError):
        return None
