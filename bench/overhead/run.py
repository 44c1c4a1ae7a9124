#!/usr/bin/env python3
"""Measures what fpprobe and other tools cost a program, side by side, and prints a Markdown table.

It needs the GPU to itself, and the build in FPPROBE_BUILD_DIR. Each run is printed on stderr as it
ends, and an interrupted benchmark still prints its table. Traces and logs stay in the build's
gpu-output/overhead.
"""

import argparse
import importlib.util
import signal
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/gpu"))

from rig import machine
from rig.workspace import Workspace
from table import Results, print_table
from trials import TOOLS, TRAININGS, USUAL_TOOLS, WRAPPERS, Trial, build

USUAL_REPEATS = 3


def parse_series(text: str) -> list[tuple[str, str]]:
    """Tools take turns, so that a drift in the machine's speed reaches all of them."""
    workload, names, repeats = [*text.split(":", 2), "", ""][:3]
    if workload not in USUAL_TOOLS:
        raise argparse.ArgumentTypeError(f"{text}: the workloads are {', '.join(USUAL_TOOLS)}")
    usual = USUAL_TOOLS[workload]
    tools = names.split(",") if names else usual
    if not set(tools) <= set(usual):
        raise argparse.ArgumentTypeError(f"{text}: the tools for {workload} are {', '.join(usual)}")
    if repeats and not (repeats.isdecimal() and int(repeats) > 0):
        raise argparse.ArgumentTypeError(f"{text}: repeats must be a whole number above 0")
    return [(workload, tool) for tool in tools] * int(repeats or USUAL_REPEATS)


def installed(plan: list[tuple[str, str]]) -> list[tuple[str, str]]:
    missing = {tool for tool in WRAPPERS if not machine.find_cuda_tool(tool)}
    if not importlib.util.find_spec("torchvision"):
        missing.update(TRAININGS)
    for name in sorted(missing & {name for pair in plan for name in pair}):
        print(f"{name} is left out: it is not installed", file=sys.stderr)
    return [pair for pair in plan if missing.isdisjoint(pair)]


def measure(workspace: Workspace, plan: list[tuple[str, str]], results: Results) -> None:
    turns: Counter[tuple[str, str]] = Counter()
    trials = []
    for workload, tool in plan:
        turns[workload, tool] += 1
        trials.append(
            Trial(workspace, workload, tool, f"{workload}.{tool}.{turns[workload, tool]}")
        )
    # These read the libraries from the disk, so that the first tool doesn't pay for it.
    workloads = {"startup", *(trial.workload for trial in trials if trial.workload in TRAININGS)}
    warm_ups = [Trial(workspace, name, "auto", f"{name}.warm-up") for name in sorted(workloads)]
    try:
        for trial in warm_ups + trials:
            trial.prepare()
        build(workspace)
        for trial in trials:
            trial.await_preparation()
        for trial in warm_ups + trials:
            try:
                result = trial.run()
            except machine.CommandError as error:
                print(f"{trial.name} failed: {error}", file=sys.stderr)
                continue
            figures = [f"{k}={v:g}" for k, v in asdict(result).items() if v is not None]
            print(trial.name, *figures, file=sys.stderr)
            if trial not in warm_ups:
                results.setdefault((trial.workload, trial.tool), []).append(result)
    finally:
        for trial in warm_ups + trials:
            trial.stop()


def main() -> int:
    tools = f"Tools: {', '.join(TOOLS)}. A series has {USUAL_REPEATS} repeats unless it says."
    parser = argparse.ArgumentParser(description=__doc__, epilog=tools)
    parser.add_argument(
        "series",
        nargs="*",
        type=parse_series,
        metavar="WORKLOAD[:TOOL,...[:REPEATS]]",
        help=f"what to run, in this order (default: {' '.join(USUAL_TOOLS)})",
    )
    series = parser.parse_args().series or map(parse_series, USUAL_TOOLS)
    plan = installed([pair for pairs in series for pair in pairs])
    if not machine.LIBRARY.is_file():
        sys.exit(f"overhead: {machine.LIBRARY} does not exist; build it, or set FPPROBE_BUILD_DIR")
    if machine.gpu_architecture() is None:
        sys.exit("overhead: nvidia-smi finds no GPU")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    results: Results = {}
    try:
        measure(Workspace("overhead"), plan, results)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
    print_table(results)
    return 0 if sum(map(len, results.values())) == len(plan) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, machine.CommandError) as error:
        sys.exit(f"overhead: {error}")
