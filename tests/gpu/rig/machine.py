"""Where the product is, which GPU there is, and how a command is run."""

import functools
import os
import shlex
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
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
# Reaching it means a hang: no command takes a quarter of this.
TIMEOUT_S = float(os.environ.get("FPPROBE_TEST_TIMEOUT", "240"))

GPU_SAMPLES = sorted(source.stem.replace("_", "-") for source in ROOT.glob("samples/*.cu"))
SAMPLE_BUILDS = [f"{name}/{side}" for name in GPU_SAMPLES for side in "ab"]


class CommandError(Exception):
    """A command failed or hung. The message holds its output."""


def sample_program(build: str) -> Path:
    """The program of a build such as "ftz/a"."""
    return BUILD / "samples" / build


def sample_source(name: str) -> Path:
    return ROOT / "samples" / f"{name.replace('-', '_')}.cu"


def find_cuda_tool(name: str) -> str | None:
    return shutil.which(name, path=CUDA_BIN) or shutil.which(name)


def run(
    command: Command, variables: Mapping[str, str] | None = None, stdin: Path = Path(os.devnull)
) -> str:
    """Returns the command's standard output. The caller's own fpprobe settings don't reach it."""
    words = [str(word) for word in command]
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("FPPROBE_", "CUDA_INJECTION"))
    }
    with (
        stdin.open("rb") as source,
        subprocess.Popen(
            words,
            stdin=source,
            env={**environment, **(variables or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            process_group=0,
        ) as process,
    ):
        try:
            stdout, stderr = process.communicate(timeout=TIMEOUT_S)
            outcome = f"exited with {process.returncode}"
        except subprocess.TimeoutExpired:
            # The whole group, or a child would keep the pipes and the GPU.
            os.killpg(process.pid, signal.SIGKILL)
            stdout, stderr = process.communicate()
            outcome = f"was still running after {TIMEOUT_S:.0f} s"
    if process.returncode != 0:
        settings = [f"{name}={value}" for name, value in (variables or {}).items()]
        raise CommandError(
            f"{shlex.join(settings + words)} {outcome}\n{stdout[-1500:]}\n{stderr[-3000:]}"
        )
    return stdout


@functools.cache
def gpu_architecture() -> int | None:
    """The first GPU's compute capability, such as 90, or None without a GPU."""
    try:
        text = run(["nvidia-smi", "--id=0", "--query-gpu=compute_cap", "--format=csv,noheader"])
        return int(text.replace(".", ""))
    except (OSError, CommandError, ValueError):
        return None
