"""Reads a trace through `protoc --decode`, and so shares no code with the analyzer."""

import ast
import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rig import machine

INSTRUCTION_BYTES = 16

# Every field is a list of its values, whether or not it is repeated.
Message = defaultdict[str, list[Any]]


@dataclass(frozen=True)
class Launch:
    function_id: int
    name: str
    shape: tuple[int, ...]
    duration_ns: int
    stream: int
    correlation: int
    probed: bool
    in_graph: bool


@dataclass(frozen=True)
class Executions:
    """How often one instruction was issued, for how many threads, and with its guard true."""

    warps: int
    threads: int
    guarded_threads: int


def parse_text_format(text: str) -> Message:
    """Parses protoc's output, in which each line is a field, an opening brace or a closing one."""
    stack: list[Message] = [defaultdict(list)]
    for line in text.splitlines():
        name, _, value = line.strip().partition(" ")
        if name == "}":
            stack.pop()
        elif value == "{":
            child: Message = defaultdict(list)
            stack[-1][name].append(child)
            stack.append(child)
        elif value.startswith('"'):
            stack[-1][name[:-1]].append(ast.literal_eval("b" + value).decode(errors="replace"))
        else:
            stack[-1][name[:-1]].append(int(value) if value.lstrip("-").isdigit() else value)
    return stack[0]


def executions(counts: Message) -> dict[int, Executions]:
    """Expands a ProbeCounts packet into its executed instructions, by address."""
    guards = dict(zip(counts["guard_address"], counts["guard_threads"], strict=True))
    runs = [counts[f"run_{column}"] for column in ("address", "instructions", "warps", "threads")]
    return {
        address: Executions(warps, threads, guards.get(address, threads))
        for start, length, warps, threads in zip(*runs, strict=True)
        for address in range(start, start + length * INSTRUCTION_BYTES, INSTRUCTION_BYTES)
        if warps > 0
    }


class Trace:
    """The trace of one process."""

    def __init__(self, path: Path) -> None:
        schema = machine.ROOT / "proto/fpprobe.proto"
        decode = ["protoc", "--decode=fpprobe.Trace", f"-I{schema.parent}", str(schema)]
        self._packets = parse_text_format(machine.run(decode, stdin=path))["packet"]
        self.function_names: dict[int, str] = {
            function["id"][0]: function["name"][0] for function in self.packets("function")
        }
        self.names: dict[int, str] = {
            name["id"][0]: "".join(name["text"]) for name in self.packets("name")
        }
        self.ended = bool(self.packets("end"))
        self.notices: list[str] = [notice["text"][0] for notice in self.packets("notice")]
        self.losses: Counter[str] = Counter()
        for loss in self.packets("loss"):
            self.losses[loss["name"][0]] += loss["count"][0]

    def packets(self, kind: str) -> list[Message]:
        return [body for packet in self._packets for body in packet.get(kind, [])]

    @functools.cached_property
    def launches(self) -> list[Launch]:
        configs = {config["id"][0]: config for config in self.packets("launch_config")}
        return [
            Launch(
                function_id=configs[config]["function_id"][0],
                name=self.function_names[configs[config]["function_id"][0]],
                shape=(*configs[config]["grid"], *configs[config]["block"]),
                duration_ns=duration,
                stream=stream,
                correlation=correlation,
                probed=configs[config]["probed"] == ["true"],
                in_graph=configs[config]["in_graph"] == ["true"],
            )
            for correlation, config, duration, stream in self.rows(
                "launches", "correlation_delta", "config_id", "duration_ns", "stream"
            )
        ]

    def api_calls(self) -> list[tuple[int, str]]:
        """Correlation ids and names, in the order of the calls."""
        calls = self.rows("api_calls", "correlation_delta", "name_id")
        return sorted((number, self.names[name]) for number, name in calls)

    def counts(self, name: str = "") -> list[Message]:
        """The ProbeCounts packets of the kernels whose mangled name contains `name`."""
        return [
            counts
            for counts in self.packets("probe_counts")
            if name in self.function_names[counts["function_id"][0]]
        ]

    def estimates(self, name: str = "") -> list[Message]:
        """The same for the ProbeCounts in the SampledCounts packets."""
        return [
            counts
            for sampled in self.packets("sampled_counts")
            for counts in sampled["estimate"]
            if name in self.function_names[counts["function_id"][0]]
        ]

    def probed_kernels(self) -> set[str]:
        """The kernels with counts or estimates that show executed instructions."""
        return {
            self.function_names[counts["function_id"][0]]
            for counts in self.counts() + self.estimates()
            if any(counts["run_warps"])
        }

    def unprobed_kernels(self) -> dict[str, list[str]]:
        """The other kernels, each with the reasons that the trace gives."""
        probed = self.probed_kernels()
        reasons: dict[str, list[str]] = {
            name: [] for name in self.function_names.values() if name not in probed
        }
        for refusal in self.packets("probe_refusal"):
            name = self.function_names[refusal["function_id"][0]]
            if name in reasons:
                reasons[name] += refusal["reason"]
        return reasons

    def rows(self, kind: str, *columns: str) -> Iterator[tuple[Any, ...]]:
        """The rows of every batch of one kind, with deltas summed up."""
        for batch in self.packets(kind):
            yield from zip(
                *(itertools.accumulate(batch[c]) if "_delta" in c else batch[c] for c in columns),
                strict=True,
            )
