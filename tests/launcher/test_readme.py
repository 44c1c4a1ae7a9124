"""The README's commands run, on the made-up driver, and its report is the real one."""

import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "gpu"))
from rig import readme


def test_the_commands_run(user):
    for name, slow in [("app-fast", ""), ("app-slow", "x")]:
        (user.folder / name).write_text(f"#!/bin/sh\nSLOW={slow} exec '{user.program}' x\n")
        (user.folder / name).chmod(0o755)
    path = f"{user.launcher.parent}:{os.environ['PATH']}"
    # This machine's other work decides host time, and so a verdict's and a gate's outcome. The
    # doctor fails, as the made-up driver computes nothing.
    endings = {"--fail": "013", "doctor": "01"}
    said = {}
    for line in readme.usage_commands():
        allowed = next((statuses for word, statuses in endings.items() if word in line), "0")
        said[line] = user.run("sh", "-c", f"{line}; echo $?", PATH=path)[0]
        assert said[line].splitlines()[-1] in list(allowed), line
    assert "GPU work" in said["fpprobe-analyze a b"]
    assert user.report("a", "b", "--kernel=.")["verdict"] == "slower"
    assert (user.folder / "report.html").read_text().lower().startswith("<!doctype html>")


def test_the_report_is_the_real_one(user):
    recordings = user.root / "samples/traces/precise-math"
    traces = [user.folder / f"{side}.pb" for side in "ab"]
    for trace in traces:
        trace.write_bytes(b"".join(map(Path.read_bytes, recordings.glob(f"{trace.stem}*.pb"))))
    [shown] = readme.blocks("text").values()
    assert "fix:" in shown
    assert user.run(user.analyzer, *traces)[0][: len(shown)] == shown
