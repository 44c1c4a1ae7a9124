"""Reads pairs.toml, and says where each run's files are."""

import argparse
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SHIPPED = HERE / "traces"


@dataclass(frozen=True)
class Run:
    """One recording: a variant of a pair ("a", "b", or an edit alone) in a mode."""

    pair: "Pair"
    variant: str
    mode: str
    repeat: int = 1

    def trace(self, folder: Path) -> Path:
        suffix = "" if self.repeat == 1 else f"-{self.repeat}"
        return folder / self.pair.name / f"{self.variant}.{self.mode}{suffix}.pb"

    def log(self, folder: Path) -> Path:
        return self.trace(folder).with_suffix(".log")


@dataclass(frozen=True)
class Pair:
    name: str
    group: str
    # The file in programs/, and the program in it if that has another name than the pair.
    source: str = ""
    program: str = ""
    # nvcc's flags. Every build has -lineinfo unless it has -G or "no-lineinfo".
    a: list[str] = field(default_factory=list)
    b: list[str] = field(default_factory=lambda: ["-DEDITS=1"])
    b_variables: dict[str, str] = field(default_factory=dict)
    # Whether it takes `fpprobe record`, since it never starts CUDA.
    launcher: bool = False
    # The right first cause.
    cause: str = ""
    # Other causes that the change really brings, in other kernels.
    also: list[str] = field(default_factory=list)
    # Whether b's trace alone should give that cause as a finding.
    finding: bool = False
    # For a mixture, the cause that each bit of EDITS brings in.
    edits: list[str] = field(default_factory=list)
    # For a control, what changed harmlessly, and whether its data is double on purpose.
    change: str = ""
    double: bool = False
    # For a decoy pair, the causes that describe the decoy, and those that describe the hidden
    # slowdown. `a` and `b` are then the flags without and with the decoy.
    decoy: list[str] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)
    hidden_flags: list[str] = field(default_factory=lambda: ["-DHIDDEN"])

    def variants(self) -> dict[str, list[str]]:
        """Each build's name and flags."""
        if self.decoy:
            both, hidden = self.b + self.hidden_flags, self.a + self.hidden_flags
            return {"a": self.a, "b": both, "decoy": self.b, "hidden": hidden}
        if not self.edits:
            return {"a": self.a, "b": self.b}
        alone = {cause: [f"-DEDITS={1 << bit}"] for bit, cause in enumerate(self.edits)}
        return {"a": [], "b": ["-DEDITS=7"], **alone}

    def runs(self) -> list[Run]:
        runs = [Run(self, side, "auto") for side in "ab"]
        runs += [Run(self, variant, "timing") for variant in self.variants()]
        if self.group == "controls":
            runs += [Run(self, side, "auto", repeat=2) for side in "ab"]
        if self.decoy:
            runs.append(Run(self, "decoy", "auto"))
        return runs

    def replay_runs(self) -> list[Run]:
        """Recorded only on request, and scored together with the `auto` runs."""
        return [] if self.launcher else [Run(self, side, "replay") for side in "ab"]

    def ptx_runs(self) -> list[Run]:
        """PTX probes alone, which are scored together with the times of the `auto` runs."""
        return [] if self.launcher else [Run(self, side, "ptx") for side in "ab"]

    def shipped_runs(self) -> list[Run]:
        """None of a pair whose traces hold a library's machine code."""
        if self.group == "pytorch" or self.source.endswith("libraries"):
            return []
        return [run for run in self.runs() if run.mode == "auto"]


def add_selection(parser: argparse.ArgumentParser) -> None:
    meaning = "only the pairs whose GROUP/NAME:CAUSE, such as samples/spills:local-memory, matches"
    parser.add_argument("--only", metavar="REGEX", default="", help=meaning)


def load(only: str) -> list[Pair]:
    groups = tomllib.loads((HERE / "pairs.toml").read_text())
    pairs = [
        Pair(name, group, **fields)
        for group, entries in groups.items()
        for name, fields in entries.items()
    ]
    chosen = [pair for pair in pairs if re.search(only, f"{pair.group}/{pair.name}:{pair.cause}")]
    if not chosen:
        raise ValueError(f"no pair matches {only!r}")
    return chosen
