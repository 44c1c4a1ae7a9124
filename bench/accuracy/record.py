#!/usr/bin/env python3
"""Records the benchmark's pairs as TRACES/PAIR/VARIANT.MODE.pb, each with its output in a .log.

It needs the GPU to itself. A run that is already there is kept, so a second call carries on.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import elapsed
import manifest
import without_twins
from manifest import HERE, ROOT, Pair, Run

# Reaching it means a hang: a run takes about a second.
TIMEOUT_S = 60


class TorchServer:
    """See programs/torch_programs.py."""

    def __init__(self) -> None:
        command = [sys.executable, str(HERE / "programs/torch_programs.py")]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
        self._ready = False

    def _answer(self) -> str:
        assert self._process.stdout
        if answer := self._process.stdout.readline():
            return str(answer)
        raise OSError(f"{sys.executable} could not run the PyTorch programs")

    def run(self, run: Run, variables: dict[str, str], log: Path) -> int:
        assert self._process.stdin
        self._ready = self._ready or bool(self._answer())
        request = {
            "program": run.pair.name,
            "edited": run.variant == "b",
            "variables": variables,
            "log": str(log),
            "timeout_s": TIMEOUT_S,
        }
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return int(self._answer())


def run_native(run: Run, variables: dict[str, str], log: Path, build: Path) -> int:
    pair = run.pair
    command = [f"{pair.name}/{run.variant}", *filter(None, [pair.program])]
    if pair.launcher:
        output = variables["FPPROBE_OUTPUT"]
        command = [str(build / "bin/fpprobe"), "record", "-o", output, "--", *command]
    with log.open("w") as file:
        return subprocess.run(
            command,
            cwd=build / ("samples" if pair.group == "samples" else "accuracy"),
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            timeout=TIMEOUT_S,
        ).returncode


def record(run: Run, traces: Path, build: Path, torch: TorchServer | None) -> str:
    """Returns what went wrong, if anything. Only a good run leaves a trace."""
    trace, log = run.trace(traces), run.log(traces)
    scratch = trace.with_suffix(f".{os.getpid()}")
    scratch.mkdir(parents=True)
    variables = {
        "CUDA_INJECTION64_PATH": str(build / "lib/libfpprobe.so"),
        "FPPROBE_MODE": run.mode,
        "FPPROBE_OUTPUT": f"{scratch}/",
        **(run.pair.b_variables if run.variant == "b" else {}),
    }
    try:
        if run.mode == "ptx":
            timed = replace(run, mode="auto").trace(traces)
            plan = scratch / "plan"
            plan.write_bytes(without_twins.plan_of_probes(build / "bin/fpprobe-analyze", timed))
            variables |= {"FPPROBE_MODE": "replay", "FPPROBE_REPLAY_PLAN": str(plan)}
        if torch and run.pair.group == "pytorch":
            status = torch.run(run, variables, log)
        else:
            status = run_native(run, variables, log, build)
        streams = b"".join(path.read_bytes() for path in sorted(scratch.glob("*.pb")))
        if status != 0 or not streams:
            return f"exit status {status}, {len(streams)} bytes of trace; see {log}"
        if run.mode == "timing":
            elapsed.note(traces, run)
        trace.write_bytes(streams)
        return ""
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        return str(error)
    finally:
        for path in scratch.iterdir():
            path.unlink()
        scratch.rmdir()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument(
        "--mode",
        choices=["auto", "timing", "replay", "ptx"],
        help="only the runs in this mode; the last two are made only so, after the auto runs",
    )
    manifest.add_selection(parser)
    arguments = parser.parse_args()
    traces, build = arguments.traces.resolve(), arguments.build.resolve()

    on_request = {"replay": Pair.replay_runs, "ptx": Pair.ptx_runs}
    runs = [
        run
        for pair in manifest.load(arguments.only)
        for run in on_request.get(arguments.mode, Pair.runs)(pair)
        if arguments.mode in (None, run.mode) and not run.trace(traces).exists()
    ]
    # PyTorch is imported on another core while the other programs run.
    runs.sort(key=lambda run: run.pair.group == "pytorch")
    torch = TorchServer() if runs and runs[-1].pair.group == "pytorch" else None
    failures = 0
    for run in runs:
        start = time.monotonic()
        problem = record(run, traces, build, torch)
        failures += bool(problem)
        outcome = f"FAILED: {problem}" if problem else f"{time.monotonic() - start:.2f} s"
        print(run.trace(Path()), outcome, flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, ValueError, re.error) as error:
        sys.exit(f"record.py: {error}")
