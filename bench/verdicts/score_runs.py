#!/usr/bin/env python3
"""Scores the verdict and the gate on the traces that record_runs.py saved. Needs no GPU.

Each run of a program is compared with its next, and each slowed run with the one just before it.
With --runs, consecutive runs go to the two sides in turn.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kinds import COMMANDS, HERE, ROOT, SLOWDOWNS, trace_path

GATE_PERCENT = 5


@dataclass(frozen=True)
class Outcome:
    verdict: str
    gate: str
    resolution: float | None
    first_cause: str


def compare(analyzer: Path, a: Sequence[Path], b: Sequence[Path]) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        sides = [Path(folder, "a.pb"), Path(folder, "b.pb")]
        for side, runs in zip(sides, (a, b), strict=True):
            side.write_bytes(b"".join(run.read_bytes() for run in runs))
        options = ["--format=json", f"--fail-if-slower={GATE_PERCENT}"]
        result = subprocess.run([analyzer, *sides, *options], capture_output=True)
    if not result.stdout:
        raise OSError(f"{analyzer} on {a[0]} and {b[0]}: {result.stderr.decode()}")
    report = json.loads(result.stdout)
    cause = report["causes"][0]["id"] if report["causes"] else "unexplained"
    return Outcome(report["verdict"], report["gates"][0]["status"], report["resolution"], cause)


def runs_of(traces: Path, program: str, work: str = "") -> list[Path]:
    paths = (trace_path(traces, program, number, work) for number in itertools.count(1))
    return list(itertools.takewhile(Path.exists, paths))


def windows(paths: list[Path], size: int) -> list[list[Path]]:
    return [paths[first : first + size] for first in range(len(paths) - size + 1)]


def against_itself(analyzer: Path, traces: Path, runs: int) -> dict[str, list[Outcome]]:
    return {
        program: [compare(analyzer, both[::2], both[1::2]) for both in tries]
        for program in COMMANDS
        if (tries := windows(runs_of(traces, program), 2 * runs))
    }


def against_slowed(analyzer: Path, traces: Path, runs: int) -> dict[str, list[Outcome]]:
    return {
        f"{program}, {work} work": [
            compare(analyzer, a, b)
            for a, b in zip(windows(runs_of(traces, program), runs), slowed, strict=False)
        ]
        for program, work in SLOWDOWNS
        if (slowed := windows(runs_of(traces, program, work), runs))
    }


def tally(words: Iterator[str]) -> str:
    return ", ".join(f"{count} {word}" for word, count in Counter(words).most_common())


def print_table(title: str, table: dict[str, list[Outcome]]) -> None:
    print(title)
    for name, outcomes in {**table, "all": list(itertools.chain(*table.values()))}.items():
        seen = [o.resolution for o in outcomes if o.verdict == "same" and o.resolution]
        causes = tally(o.first_cause for o in outcomes if o.verdict == "slower")
        cells = [
            tally(o.verdict for o in outcomes),
            "gate: " + tally(o.gate for o in outcomes),
            f"would have seen {statistics.median(seen):.0%}" if seen else "",
            causes,
        ]
        print(f"  {name:24} ", "; ".join(filter(None, cells)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path, nargs="?", default=HERE / "traces")
    parser.add_argument("--analyzer", type=Path, default=ROOT / "build/bin/fpprobe-analyze")
    parser.add_argument("--runs", type=int, choices=range(1, 9), default=1, help="a side")
    arguments = parser.parse_args()
    itself = against_itself(arguments.analyzer, arguments.traces, arguments.runs)
    if not itself:
        raise OSError(f"{arguments.traces} has no program with {2 * arguments.runs} runs")
    print_table("Against itself", itself)
    if slowed := against_slowed(arguments.analyzer, arguments.traces, arguments.runs):
        print_table("Against a step 10% slower", slowed)


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"score_runs.py: {error}")
