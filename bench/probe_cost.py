#!/usr/bin/env python3
"""Prints what the probed launches in some traces cost, against unprobed ones in the same traces.

bench/accuracy/record.py makes such traces. The unprobed launch after each is measured in the same
way, to show how much is noise.
"""

import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/gpu"))

from rig import machine
from rig.trace import Launch, Trace

NEIGHBOURS = 4
# Where the neighbours differ by more than this, they can't tell what the launch would have taken.
STEADY = 1.05
BOUND = 1.15
ROWS = 10


@dataclass(frozen=True)
class Cost:
    ratio: float | None  # None if its neighbours are unsteady.
    usual_ns: float
    kernel: str


def like_launches(trace: Trace) -> Iterator[list[Launch]]:
    """One kernel and shape may serve for work of several sizes, so what ran before counts too."""
    launches = sorted(trace.launches, key=lambda launch: launch.correlation)
    kinds = [(launch.function_id, launch.shape) for launch in launches]
    groups = defaultdict(list)
    for i, launch in enumerate(launches):
        groups[kinds[i], kinds[i - 1]].append(launch)
    yield from groups.values()


def cost_of(index: int, launches: list[Launch], path: Path) -> Cost:
    launch = launches[index]
    nearest = sorted(
        (abs(i - index), other.duration_ns)
        for i, other in enumerate(launches)
        if not other.probed and i != index
    )[:NEIGHBOURS]
    times = [ns for _, ns in nearest]
    usual_ns = statistics.median(times or [0])
    steady = len(times) > 1 and max(times) <= STEADY * min(times)
    ratio = launch.duration_ns / usual_ns if steady else None
    place = "in a graph, " if launch.in_graph else ""
    return Cost(ratio, usual_ns, f"{place}{path.parent.name}/{path.stem} {launch.name[:50]}")


def print_costs(what: str, costs: list[Cost], rows: int) -> None:
    ratios = sorted((c.ratio, c.usual_ns, c.kernel) for c in costs if c.ratio is not None)
    print(f"{len(ratios)} {what}, and {len(costs) - len(ratios)} with unsteady neighbours")
    if not ratios:
        return
    mean = statistics.geometric_mean(ratio for ratio, _, _ in ratios)
    over = sum(ratio > BOUND for ratio, _, _ in ratios)
    print(f"geometric mean {mean:.3f}x; {over} over {BOUND}x; the highest:")
    for ratio, usual_ns, kernel in reversed(ratios[-rows:]):
        print(f"  {ratio:.3f}x of {usual_ns / 1e3:8,.1f} µs  {kernel}")


def main() -> None:
    probed, controls = [], []
    for path in map(Path, sys.argv[1:]):
        for launches in like_launches(Trace(path)):
            for i in (i for i, launch in enumerate(launches) if launch.probed):
                probed.append(cost_of(i, launches, path))
                if i + 1 < len(launches) and not launches[i + 1].probed:
                    controls.append(cost_of(i + 1, launches, path))
    if not controls:
        sys.exit("usage: probe_cost.py TRACE...  (with both probed and unprobed launches)")
    print_costs("probed launches", probed, ROWS)
    print_costs("unprobed launches that came next", controls, rows=1)


if __name__ == "__main__":
    try:
        main()
    except (OSError, machine.CommandError) as error:
        sys.exit(f"probe_cost: {error}")
