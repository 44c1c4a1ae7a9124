#!/usr/bin/env python3
"""Records each program again and again, and now and then with a step that is 10% slower.

It needs the GPU to itself, and nvcc. TRACES/elapsed.csv gets what the programs' own clocks said.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from kinds import COMMANDS, HERE, ROOT, SLOWDOWN, SLOWDOWNS, trace_path

# Reaching it means a hang.
TIMEOUT_S = 60


def elapsed_ms(program: str, variables: dict[str, str], folder: Path) -> float:
    result = subprocess.run(
        COMMANDS[program],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_S,
    )
    found = re.search(r"^elapsed (\S+) ms$", result.stderr, re.MULTILINE)
    if result.returncode != 0 or not found:
        raise OSError(f"{program} exited with {result.returncode}: {result.stderr}")
    return float(found[1])


def slowing_variables(program: str, work: str, folder: Path) -> dict[str, str]:
    """Finds the scale by the program's own clock, without fpprobe."""
    variable = f"{work.upper()}_SCALE"
    usual, doubled = (
        min(elapsed_ms(program, {variable: scale}, folder) for _ in range(2)) for scale in "12"
    )
    return {variable: str(1 + SLOWDOWN * usual / (doubled - usual))}


def record_all(arguments: argparse.Namespace, folder: Path) -> None:
    traces = arguments.traces.resolve()
    recorder = {"CUDA_INJECTION64_PATH": str(arguments.build.resolve() / "lib/libfpprobe.so")}
    programs = [name for name in COMMANDS if re.search(arguments.only, name)]
    slowdowns = {
        (program, work): slowing_variables(program, work, folder)
        for program, work in SLOWDOWNS
        if program in programs and arguments.tries > 0
    }
    # One program after another, so that two recordings of one are some time apart.
    for number in range(1, arguments.runs + 1):
        for program in programs:
            variants: dict[str, dict[str, str]] = {"": {}}
            if number <= arguments.tries:
                variants |= {work: v for (name, work), v in slowdowns.items() if name == program}
            for work, variables in variants.items():
                path = trace_path(traces, program, number, work)
                if path.exists():
                    raise OSError(f"{path} exists: give another folder")
                settings = recorder | variables | {"FPPROBE_OUTPUT": str(path)}
                elapsed = elapsed_ms(program, settings, folder)
                with (traces / "elapsed.csv").open("a") as table:
                    print(path.relative_to(traces), elapsed, sep=",", file=table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--runs", type=int, default=17, help="of each program as it is")
    parser.add_argument("--tries", type=int, default=10, help="of each slowdown")
    parser.add_argument("--only", metavar="REGEX", default="", help="the programs to record")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sources = [HERE / "programs.cu", ROOT / "samples/catalogue/program.cu"]
        flags = ["-std=c++17", "-O2", "-arch=native", f"-I{ROOT}", "-o", f"{folder}/programs"]
        subprocess.run(["nvcc", *flags, *map(str, sources)], check=True)
        shutil.copy(HERE / "training.py", folder)
        record_all(arguments, Path(folder))


if __name__ == "__main__":
    try:
        main()
    except (OSError, re.error, subprocess.SubprocessError) as error:
        sys.exit(f"record_runs.py: {error}")
