"""The benchmark's programs and slowdowns, and where their recordings are."""

import re
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

CUDA_PROGRAMS = re.findall(r'^PROGRAM\(\w+, "(.+)"\)', (HERE / "programs.cu").read_text(), re.M)
COMMANDS = {
    **{name: ["./programs", name] for name in CUDA_PROGRAMS},
    "pytorch-large": [sys.executable, "training.py", "8192"],
    "pytorch-small": [sys.executable, "training.py", "64"],
}

# A program, and the kind of work that is scaled until its step takes this much longer.
SLOWDOWN = 0.10
SLOWDOWNS = [
    ("kernels", "kernel"),
    ("graph", "kernel"),
    ("streams", "kernel"),
    ("copies", "copy"),
    ("host", "host"),
    ("pipeline", "kernel"),
    ("pipeline", "copy"),
    ("pipeline", "host"),
]


def trace_path(folder: Path, program: str, number: int, slower_in: str = "") -> Path:
    return folder / program / (f"{number:02}-{slower_in}.pb" if slower_in else f"{number:02}.pb")
