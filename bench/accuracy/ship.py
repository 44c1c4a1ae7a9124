#!/usr/bin/env python3
"""Copies recordings to traces/, without what names the machine that made them. Needs protoc."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

import elapsed
import manifest
from manifest import ROOT, SHIPPED

MACHINE_FIELD = re.compile(r"^ *(host_name|uuid): .*\n", re.MULTILINE)
ABSOLUTE_PATH = re.compile(
    r'^( *(?:command_line|executable|file|path|text): ")(/.*)"$', re.MULTILINE
)
# From here on, a path is the same on any machine.
COMMON_TAIL = re.compile(r"(?<=/)(build|bench|samples|targets)/.*")


def protoc(direction: str, data: bytes) -> bytes:
    command = ["protoc", "-Iproto", f"--{direction}=fpprobe.Trace", "proto/fpprobe.proto"]
    return subprocess.run(command, cwd=ROOT, input=data, stdout=subprocess.PIPE, check=True).stdout


def without_folders(field: re.Match[str]) -> str:
    tail = COMMON_TAIL.search(field[2])
    return f'{field[1]}{tail[0] if tail else Path(field[2]).name}"'


def scrubbed(trace: bytes) -> bytes:
    text = MACHINE_FIELD.sub("", protoc("decode", trace).decode())
    return protoc("encode", ABSOLUTE_PATH.sub(without_folders, text).encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path, help="the folder that record.py filled")
    manifest.add_selection(parser)
    arguments = parser.parse_args()
    pairs = [pair for pair in manifest.load(arguments.only) if pair.shipped_runs()]
    recorded = elapsed.read(arguments.traces)
    builds = [(pair.name, variant) for pair in pairs for variant in pair.variants()]
    if untimed := [build for build in builds if build not in recorded]:
        raise ValueError(f"{arguments.traces / elapsed.FILE} lacks {','.join(untimed[0])}")
    traces = {
        run.trace(SHIPPED): scrubbed(run.trace(arguments.traces).read_bytes())
        for pair in pairs
        for run in pair.shipped_runs()
        + [r for r in pair.replay_runs() + pair.ptx_runs() if r.trace(arguments.traces).exists()]
    }
    for path, trace in traces.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(trace)
    elapsed.write(SHIPPED, elapsed.read(SHIPPED) | {build: recorded[build] for build in builds})


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, re.error, subprocess.CalledProcessError) as error:
        sys.exit(f"ship.py: {error}")
