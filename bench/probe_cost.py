#!/usr/bin/env python3
"""Prints, as a Markdown table, what a probed launch costs for each kernel of each sample.

Both times come from one trace. Needs a GPU to itself, and the build in FPPROBE_BUILD_DIR.
"""

import re
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/gpu"))

from rig import machine
from rig.trace import Launch
from rig.workspace import GENEROUS_BUDGET, Workspace

INPUTS = {"normal": [], "subnormal": ["--subnormal"]}


def plain_name(mangled: str) -> str:
    """The name of a function in the global namespace."""
    match = re.match(r"_Z(\d+)", mangled)
    return mangled[match.end() :][: int(match[1])] if match else mangled


def probe_costs(launches: list[Launch]) -> list[float]:
    """Each probed launch's time over that of the nearest unprobed one, which had like data."""
    launches = sorted(launches, key=lambda launch: launch.correlation)
    clean = [i for i, launch in enumerate(launches) if not launch.probed]
    return [
        launch.duration_ns / launches[min(clean, key=lambda j: (abs(j - i), -j))].duration_ns
        for i, launch in enumerate(launches)
        if launch.probed
    ]


def main() -> None:
    workspace = Workspace("probe_cost")
    print("| Build | Kernel | Inputs | Unprobed, µs | Probes | Median cost | Highest cost |")
    print("|---|---|---|--:|--:|--:|--:|")
    for build in machine.SAMPLE_BUILDS:
        for inputs, arguments in INPUTS.items():
            command: machine.Command = [machine.sample_program(build), *arguments]
            trace = workspace.record(f"{build}.{inputs}", command, **GENEROUS_BUDGET).trace
            for name in trace.function_names.values():
                launches = [launch for launch in trace.launches if launch.name == name]
                clean_ns = statistics.median(x.duration_ns for x in launches if not x.probed)
                costs = probe_costs(launches)
                cells = [build, plain_name(name), inputs, f"{clean_ns / 1e3:,.0f}", str(len(costs))]
                summary = [statistics.median(costs), max(costs)] if costs else []
                cells += [f"{cost:.1f}x" for cost in summary] or ["unknown", "unknown"]
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    try:
        main()
    except (OSError, machine.CommandError) as error:
        sys.exit(f"probe_cost: {error}")
