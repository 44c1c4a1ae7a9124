"""The benchmark's tests. Each takes the pairs that it is about, and gives a line for each case."""

import functools
import itertools
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import elapsed
import without_twins
from manifest import SHIPPED, Pair, Run

TESTS = ["pairs", "auto", "timing", "shares", "decoys", "replay", "ptx", "findings", "no-change"]

# By the program's own stopwatch: a slower b takes at least this many times as long as a, and a
# control's b stays within this of a, which allows for the jitter of host-bound programs.
SLOWER = 1.03
HARMLESS = 1.05
SHARE_TOLERANCE = 0.15
TESTED_SHARE_TOLERANCE = 0.05
# Of b's slowdown, the most that a decoy may cost, whether alone or on top of the hidden slowdown.
NEARLY_FREE = 0.15
NAMED_SHARE = 0.5
LARGEST_WRONG_SHARE = 0.2
# How a report says that it lacks evidence: it names the mode or the counts that would give it.
MISSING_EVIDENCE = re.compile(r"FPPROBE_MODE|FPPROBE_SAMPLING|executed counts|not probed|probes")


@dataclass(frozen=True)
class Case:
    test: str
    name: str
    passed: bool
    detail: str
    # What the test puts a limit on, if the worst case is worth knowing even when all pass.
    share: float | None = None


class Scorer:
    def __init__(self, analyzer: Path, traces: Path, tests: list[str]) -> None:
        self._traces = traces
        self._tests = tests
        self._elapsed_ms = elapsed.read(traces)
        self._analyze = functools.cache(functools.partial(analyze, analyzer))

    def cases(self, pair: Pair) -> list[Case]:
        tests = {
            "pairs": self._stopwatch(pair),
            "auto": self._first_cause(pair, "auto"),
            "timing": self._first_cause(pair, "timing"),
            "shares": self._shares(pair, "auto"),
            "decoys": itertools.chain(self._decoys(pair, "auto"), self._decoy_alone(pair)),
            "replay": self._replays(pair, "replay"),
            "ptx": self._replays(pair, "ptx"),
            "findings": self._findings(pair),
            "no-change": self._no_change(pair),
        }
        return [case for name in self._tests for case in tests[name]]

    def _recorded(self, *runs: Run) -> bool:
        return all(run.trace(self._traces).exists() for run in runs)

    def _report(self, *runs: Run) -> Any:
        """A replay run goes with its build's `auto` run. So does a PTX run, and with any replay."""
        others = {"replay": ["auto"], "ptx": ["auto", "replay"]}.get(runs[0].mode, [])
        groups = [[run, *(replace(run, mode=mode) for mode in others)] for run in runs]
        traces = (
            tuple(run.trace(self._traces) for run in side if self._recorded(run)) for side in groups
        )
        return self._analyze(*traces, twins=runs[0].mode != "ptx")

    def _replays(self, pair: Pair, mode: str) -> Iterator[Case]:
        if self._recorded(*sides(pair, "auto")):
            yield from self._first_cause(pair, mode)
            for case in [*self._shares(pair, mode), *self._decoys(pair, mode)]:
                yield replace(case, test=f"{mode}: {case.test}")

    def _timed(self, pair: Pair) -> bool:
        return all((pair.name, variant) in self._elapsed_ms for variant in pair.variants())

    def _cost(self, pair: Pair, variant: str) -> float:
        """What a build takes longer than a, as a share of what b does."""
        a, b, build = (self._elapsed_ms[pair.name, name] for name in ("a", "b", variant))
        return (build - a) / (b - a)

    def _stopwatch(self, pair: Pair) -> Iterator[Case]:
        """Tests the benchmark, not fpprobe. A faulty pair is scored all the same."""
        runs = pair.shipped_runs() if self._traces.resolve() == SHIPPED else pair.runs()
        if not runs:
            return
        missing = [run.trace(Path()).name for run in runs if not self._recorded(run)]
        missing += [] if self._timed(pair) else [elapsed.FILE]
        yield Case("pair is recorded", pair.name, not missing, " ".join(missing))
        if not self._timed(pair):
            return
        ratio = self._elapsed_ms[pair.name, "b"] / self._elapsed_ms[pair.name, "a"]
        sound = 1 / HARMLESS < ratio < HARMLESS if pair.change else ratio >= SLOWER
        detail = f"b takes {ratio:.2f} times a's time"
        if pair.decoy and sound:
            alone, on_top = self._cost(pair, "decoy"), 1 - self._cost(pair, "hidden")
            sound = max(abs(alone), abs(on_top)) <= NEARLY_FREE
            detail += f"; the decoy is {alone:.0%} of the change alone, and {on_top:.0%} on top"
        yield Case("pair is sound", pair.name, sound, detail)

    def _first_cause(self, pair: Pair, mode: str) -> Iterator[Case]:
        if not pair.cause or not self._recorded(*sides(pair, mode)):
            return
        report = self._report(*sides(pair, mode))
        detail = f"expected {pair.cause}; {summary(report)}"
        causes = report["causes"]
        right = report["verdict"] == "slower" and bool(causes) and causes[0]["id"] == pair.cause
        yield Case(f"{mode}: first cause", pair.name, right, "")
        yield Case(f"{mode}: first cause, {pair.group}", pair.name, right, detail)
        true = [pair.cause, *pair.also]
        sure = all(cause["id"] in true for cause in causes if cause["confidence"] == "high")
        yield Case(f"{mode}: no wrong cause with high confidence", pair.name, sure, detail)
        if mode == "timing" and not right:
            notes = [*report["hints"], *report["unexplained_notes"], *report["warnings"]]
            said = any(MISSING_EVIDENCE.search(note) for note in notes)
            yield Case("timing: a miss says what evidence is missing", pair.name, said, detail)

    def _shares(self, pair: Pair, mode: str) -> Iterator[Case]:
        """A cause's share lies between what its edit costs alone and what the others' leave.

        Where edits interact, that range can hold any share, so they must also add up to the whole.
        """
        if not pair.edits or not self._timed(pair) or not self._recorded(*sides(pair, mode)):
            return
        alone = {cause: self._cost(pair, cause) for cause in pair.edits}
        report = self._report(*sides(pair, mode))
        together = sum(share_of(report, cause) for cause in pair.edits)
        verdicts = [report["verdict"] == "slower", abs(together - 1) <= SHARE_TOLERANCE]
        details = [f"together {together:.0%}"]
        for cause, share in alone.items():
            low, high = sorted([share, 1 - (sum(alone.values()) - share)])
            found = share_of(report, cause)
            verdicts.append(low - SHARE_TOLERANCE <= found <= high + SHARE_TOLERANCE)
            details.append(f"{cause} {found:.0%} ({low:.0%} to {high:.0%})")
        yield Case("shares in a mixture", pair.name, all(verdicts), ", ".join(details))

    def _decoys(self, pair: Pair, mode: str) -> Iterator[Case]:
        """The hidden slowdown should be named, and no other cause may take its time."""
        if not pair.decoy or not self._timed(pair) or not self._recorded(*sides(pair, mode)):
            return
        report = self._report(*sides(pair, mode))
        slower = report["verdict"] == "slower"
        cost = max(0.0, self._cost(pair, "decoy"))
        excess = sum(share_of(report, cause) for cause in pair.decoy) - cost
        detail = f"{'/'.join(pair.decoy)} costs {cost:.0%} beside {pair.hidden[0]}; "
        detail += summary(report)
        fair = slower and excess <= SHARE_TOLERANCE
        yield Case("decoys: the decoy gets no more than it costs", pair.name, fair, detail, excess)
        if mode == "replay":
            near = slower and abs(excess) <= TESTED_SHARE_TOLERANCE
            yield Case("decoys: its share is within 5 points of its cost", pair.name, near, detail)
        named = slower and sum(share_of(report, cause) for cause in pair.hidden) > NAMED_SHARE
        yield Case("decoys: the hidden slowdown is named", pair.name, named, detail)
        wrong = largest_share_but(report, pair.decoy + pair.hidden)
        small = slower and wrong <= LARGEST_WRONG_SHARE
        yield Case(
            "decoys: no other wrong cause has a large share", pair.name, small, detail, wrong
        )

    def _decoy_alone(self, pair: Pair) -> Iterator[Case]:
        """If the little that a decoy costs is seen at all, no other cause may take it."""
        runs = Run(pair, "a", "auto"), Run(pair, "decoy", "auto")
        if pair.decoy and self._recorded(*runs):
            report = self._report(*runs)
            small = largest_share_but(report, pair.decoy) <= LARGEST_WRONG_SHARE
            detail = f"expected {'/'.join(pair.decoy)} or nothing; {summary(report)}"
            yield Case("a decoy alone: no wrong cause has a large share", pair.name, small, detail)

    def _findings(self, pair: Pair) -> Iterator[Case]:
        slow = Run(pair, "b", "auto")
        if not (pair.finding or pair.double) or not self._recorded(slow):
            return
        found = sorted({finding["id"] for finding in self._report(slow)["findings"]})
        if pair.finding:
            detail = f"expected {pair.cause}; found {found}"
            yield Case("one trace: the waste is found", pair.name, pair.cause in found, detail)
        else:
            spared = "fp64-promotion" not in found
            yield Case("one trace: double on purpose is spared", pair.name, spared, str(found))

    def _no_change(self, pair: Pair) -> Iterator[Case]:
        comparisons: list[tuple[str, Run, Run]] = []
        # Beside a busy neighbour, two runs of one build do differ.
        for side in "a" if pair.cause == "environment" else "ab":
            timed, probed = Run(pair, side, "timing"), Run(pair, side, "auto")
            comparisons.append(("same build, timing against auto", timed, probed))
            if pair.change:
                comparisons.append(("same build twice", probed, Run(pair, side, "auto", 2)))
        if pair.change:
            for mode, repeat in (("auto", 1), ("auto", 2), ("timing", 1)):
                comparisons.append((pair.change, *sides(pair, mode, repeat)))
        for kind, first, second in comparisons:
            if self._recorded(first, second):
                report = self._report(first, second)
                quiet = report["verdict"] in ("same", "inconclusive") and not report["causes"]
                name = f"{first.trace(Path())} {second.trace(Path()).name}"
                yield Case(f"no false alarm: {kind}", name, quiet, summary(report))
                settled = report["verdict"] != "inconclusive"
                yield Case("no change: not inconclusive", name, settled, summary(report))


def analyze(analyzer: Path, *traces_by_side: tuple[Path, ...], twins: bool = True) -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, side) for side in "ab"[: len(traces_by_side)]]
        for folder, traces in zip(folders, traces_by_side, strict=True):
            folder.mkdir()
            for trace in traces:
                if twins or ".auto" not in trace.name:
                    (folder / trace.name).symlink_to(trace.resolve())
                else:
                    (folder / trace.name).write_bytes(without_twins.times_of(trace.read_bytes()))
        command = [str(word) for word in (analyzer, *folders, "--format", "json")]
        result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        first = traces_by_side[0][0]
        raise OSError(f"{analyzer} exited with {result.returncode} on {first}: {result.stderr}")
    return json.loads(result.stdout)


def sides(pair: Pair, mode: str, repeat: int = 1) -> tuple[Run, Run]:
    return Run(pair, "a", mode, repeat), Run(pair, "b", mode, repeat)


def share_of(report: Any, cause_id: str) -> float:
    spent = sum(cause["delta_ns"] for cause in report["causes"] if cause["id"] == cause_id)
    return float(spent / report["delta_ns"]) if report["delta_ns"] else 0.0


def largest_share_but(report: Any, cause_ids: list[str]) -> float:
    others = {cause["id"] for cause in report["causes"]}.difference(cause_ids)
    return max((share_of(report, cause) for cause in others), default=0.0)


def summary(report: Any) -> str:
    delta = report["delta_ns"] or 0
    causes = [
        f"{cause['id']} {cause['delta_ns'] / (delta or 1):.0%} "
        f"({'tested' if cause['tested'] else cause['confidence']})"
        for cause in report["causes"][:4]
    ]
    parts = "+".join(part["name"] for part in report["parts"] if part["significant"])
    return f"{report['verdict']} {delta / 1e6:+.1f} ms [{parts}]: {', '.join(causes) or 'no cause'}"
