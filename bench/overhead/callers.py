#!/usr/bin/env python3
"""Prints what callers add to a launch-bound PyTorch step: callers.py [PROCESSES].

That is less than run.py's runs differ by. So here several processes of each kind stay alive and
take short turns, and the machine's drift reaches all alike. It needs the GPU to itself.
"""

import contextlib
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/gpu"))

from rig import machine
from rig.workspace import Workspace
from trials import MODES, workload_command

KINDS = ["no-callers", "auto"]
TURN_STEPS = 4
# Of the workload's hundred steps, as in run.py, the second half is timed.
WARM_TURNS = TIMED_TURNS = 10
USUAL_PROCESSES = 8


def start(workspace: Workspace, kind: str, number: int) -> subprocess.Popen[str]:
    variables = MODES[kind] | {
        "CUDA_INJECTION64_PATH": str(machine.LIBRARY),
        "FPPROBE_OUTPUT": str(workspace.path(f"{kind}.{number}.pb")),
        "FPPROBE_QUIET": "1",
        "TURN_STEPS": str(TURN_STEPS),
    }
    return subprocess.Popen(
        workload_command(workspace, "resnet-small"),
        env=machine.environment(variables),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def await_line(process: subprocess.Popen[str], first_word: str) -> list[str]:
    while process.stdout and (line := process.stdout.readline()):
        if line.startswith(first_word):
            return str(line).split()
    raise machine.CommandError(f"the workload ended before it printed {first_word!r}")


def step_ms(process: subprocess.Popen[str]) -> float:
    """Gives it a turn."""
    print(file=process.stdin, flush=True)
    return float(await_line(process, "turn")[1])


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else USUAL_PROCESSES
    workspace = Workspace("callers-overhead")
    with contextlib.ExitStack() as stack:
        processes = [
            stack.enter_context(start(workspace, kind, number))
            for number in range(count)
            for kind in KINDS
        ]
        for process in processes:
            await_line(process, "ready")
        with ThreadPoolExecutor(len(processes)) as pool:
            rounds = [list(pool.map(step_ms, processes))]
        while len(rounds) < WARM_TURNS + TIMED_TURNS:
            rounds.append([step_ms(process) for process in processes])
        for process in processes:
            process.communicate()
    means = [statistics.mean(turns) for turns in zip(*rounds[WARM_TURNS:], strict=True)]
    ratios = [ours / base for base, ours in zip(means[::2], means[1::2], strict=True)]
    error = statistics.stdev(ratios) / count**0.5
    print(f"a step without callers takes {statistics.mean(means[::2]):.2f} ms")
    print(f"callers add {statistics.mean(ratios) - 1:.1%}, with a standard error of {error:.1%}")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, machine.CommandError) as error:
        sys.exit(f"callers: {error}")
