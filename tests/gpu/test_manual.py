"""The manual's commands, on a GPU. Times differ from those shown, so the answers are checked."""

import os

import pytest
from rig import machine, manual

pytestmark = [pytest.mark.alone, pytest.mark.probes]


def run_all(commands):
    """What each printed. Every gate that the manual shows is one that trips."""
    path = {"PATH": f"{machine.ANALYZER.parent}:{machine.CUDA_BIN}:{os.environ['PATH']}"}
    said = {}
    for command in commands:
        outcome = machine.attempt(["bash", "-c", f"exec 2>&1; {command}"], path)
        print(f"$ {command}\n{outcome.stdout}")
        assert outcome.status == (1 if "--fail" in command else 0), command
        said[command] = outcome.stdout
    return said


def test_the_readme(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, side in [("app-fast", "a"), ("app-slow", "b")]:
        (tmp_path / name).symlink_to(machine.sample_program(f"precise-math/{side}"))
    said = run_all(manual.usage(machine.ROOT / "README.md", "./app"))
    report = said["fpprobe compare ./app-fast ./app-slow"]
    assert "slower than a" in report
    assert "IEEE division and square root in Gravity" in report
    assert "precise_math.cu:" in report
    assert said["fpprobe doctor"].startswith("fpprobe works here")
    assert "Gravity" in (tmp_path / "report.html").read_text()
