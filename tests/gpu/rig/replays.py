"""The experiments in a trace of `replay` mode."""

import statistics
from dataclasses import dataclass

from rig.trace import Message, Trace

REPLAY = {"FPPROBE_MODE": "replay"}


def label_of(variant: Message) -> str:
    """Such as "division+root", "root:12" for one line, or "register_cap=32"."""
    return "+".join(
        edit["kind"][0].removeprefix("EDIT_KIND_").lower()
        + "".join(f":{line}" for line in edit["line"])
        + "".join(f"={amount}" for amount in edit["amount"])
        for edit in variant["edit"]
    )


def median_ns(variant: Message) -> float:
    return float(statistics.median(variant["duration_ns"]))


def outputs_of(variant: Message) -> dict[str, float]:
    return {name: float(value) for name, (value,) in variant["outputs"][0].items()}


@dataclass(frozen=True)
class Replay:
    kernel: str
    number: int
    original: Message
    control: Message
    variants: dict[str, Message]
    added_s: float


def replays(trace: Trace, kernel: str = "") -> list[Replay]:
    """Those of the kernels whose mangled name contains `kernel`."""
    return [
        Replay(
            name,
            packet["launch_number"][0],
            packet["original"][0],
            packet["control"][0],
            {label_of(variant): variant for variant in packet["variant"]},
            (packet["held_ns"][0] - packet["replaying_ns"][0]) / 1e9,
        )
        for packet in trace.packets("replay")
        if kernel in (name := trace.function_names[packet["function_id"][0]])
    ]


def refusals(trace: Trace) -> set[str]:
    return {refusal["reason"][0] for refusal in trace.packets("replay_refusal")}
