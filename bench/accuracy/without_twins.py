"""What `fpprobe compare` has on a GPU without twins: timed runs, and a run of PTX probes."""

import json
import subprocess
from pathlib import Path

# The packets of twins in proto/fpprobe.proto: ProbeCounts, ProbeRefusal and SampledCounts.
TWIN_FIELDS = {12, 13, 42}
# As in launcher/probe_planner.cc.
PROBED_NS, FEWEST, MOST, GOLDEN_RATIO, MOST_KERNELS = 8e6, 3, 8, 0.618034, 32
# The tags of a kernel's name and of a probed launch in inject/host/replay_plan.cc.
NAME_TAG, PROBED_LAUNCH_TAG = b"\x0a", b"\x38"


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    end = next(i for i in range(at, len(data)) if data[i] < 0x80) + 1
    return sum((byte & 0x7F) << 7 * i for i, byte in enumerate(data[at:end])), end


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def times_of(trace: bytes) -> bytes:
    """The trace less all that twins counted. Launches of twins stay marked as such."""
    kept, start = [], 0
    while start < len(trace):
        size, body = read_varint(trace, start + 1)
        if read_varint(trace, body)[0] >> 3 not in TWIN_FIELDS:
            kept.append(trace[start : body + size])
        start = body + size
    return b"".join(kept)


def plan_of_probes(analyzer: Path, timed: Path) -> bytes:
    report = json.loads(subprocess.check_output([analyzer, timed, "--format", "json"]))
    kernels = sorted((k["a"] for k in report["kernels"]), key=lambda k: -(k["total_ns"] or 0))
    plan = b""
    for kernel in kernels[:MOST_KERNELS]:
        name, launches = kernel["mangled_name"].encode(), kernel["launches"]
        wanted = PROBED_NS / max((kernel["total_ns"] or 0) / launches, 1)
        stretches = int(min(max(wanted, FEWEST), MOST, launches))
        plan += NAME_TAG + varint(len(name)) + name
        for i in range(stretches):
            place = i + (0.5 + i * GOLDEN_RATIO) % 1
            plan += PROBED_LAUNCH_TAG + varint(int(place * launches / stretches) + 1)
    return plan
