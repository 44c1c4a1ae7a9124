"""The README's commands, on the program that its report is about."""

import os

import pytest
from rig import machine, readme

pytestmark = [pytest.mark.alone, pytest.mark.probes]


def test_the_commands_explain_the_slowdown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, side in [("app-fast", "a"), ("app-slow", "b")]:
        (tmp_path / name).symlink_to(machine.sample_program(f"precise-math/{side}"))
    path = {"PATH": f"{machine.ANALYZER.parent}:{os.environ['PATH']}"}
    said = {}
    for line in readme.usage_commands():
        outcome = machine.attempt(["sh", "-c", line], path)
        assert outcome.status == (1 if "--fail" in line else 0), outcome
        said[line] = outcome.stdout
    for line in ["fpprobe-analyze a b", "fpprobe compare ./app-fast ./app-slow"]:
        print(said[line])
        assert "slower than a" in said[line].splitlines()[0]
        assert "IEEE division and square root in Gravity" in said[line]
        assert "precise_math.cu:" in said[line]
    assert said["fpprobe doctor"].startswith("fpprobe works here")
    assert "Gravity" in (tmp_path / "report.html").read_text()
