#!/usr/bin/env python3
"""Prints what the probed launches in some traces cost, against unprobed ones in the same traces.

bench/accuracy/record.py makes such traces.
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


def costs_in(path: Path) -> Iterator[Cost]:
    for launches in like_launches(Trace(path)):
        clean = [i for i, launch in enumerate(launches) if not launch.probed]
        for i, launch in enumerate(launches):
            if not launch.probed:
                continue
            nearest = sorted((abs(j - i), launches[j].duration_ns) for j in clean)[:NEIGHBOURS]
            times = [ns for _, ns in nearest]
            usual_ns = statistics.median(times or [0])
            steady = len(times) > 1 and max(times) <= STEADY * min(times)
            ratio = launch.duration_ns / usual_ns if steady else None
            yield Cost(ratio, usual_ns, f"{path.parent.name}/{path.stem} {launch.name[:50]}")


def main() -> None:
    costs = [cost for path in sys.argv[1:] for cost in costs_in(Path(path))]
    ratios = sorted((c.ratio, c.usual_ns, c.kernel) for c in costs if c.ratio is not None)
    if not ratios:
        sys.exit("usage: probe_cost.py TRACE...  (with both probed and unprobed launches)")
    print(f"{len(ratios)} probed launches, and {len(costs) - len(ratios)} with unsteady neighbours")
    mean = statistics.geometric_mean(ratio for ratio, _, _ in ratios)
    print(f"geometric mean {mean:.3f}x; the highest:")
    for ratio, usual_ns, kernel in reversed(ratios[-ROWS:]):
        print(f"  {ratio:.3f}x of {usual_ns / 1e3:8,.1f} µs  {kernel}")


if __name__ == "__main__":
    try:
        main()
    except (OSError, machine.CommandError) as error:
        sys.exit(f"probe_cost: {error}")
