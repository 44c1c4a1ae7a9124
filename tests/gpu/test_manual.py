"""The manual's commands, on a GPU. Times differ from those shown, so the answers are checked."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

import pytest
from rig import machine, manual

pytestmark = [pytest.mark.alone, pytest.mark.probes]


@pytest.fixture
def folder(workspace, request, monkeypatch):
    """The current folder: a copy of the tutorial's."""
    copy = shutil.copytree(machine.ROOT / "docs/tutorial", workspace.path(request.node.name))
    monkeypatch.chdir(copy)
    return copy


def run_all(commands):
    """What each printed. The manual's gates trip, and its other commands succeed."""
    folders = [machine.ANALYZER.parent, Path(sys.executable).parent, machine.CUDA_BIN]
    path = {"PATH": ":".join([*map(str, folders), os.environ["PATH"]])}
    said = {}
    for command in commands:
        outcome = machine.attempt(["bash", "-c", f"exec 2>&1; {command}"], path)
        print(f"$ {command}\n{outcome.stdout}")
        assert outcome.status == ("--fail" in command.rpartition(";")[2]), command
        said[command] = outcome.stdout
    return said


def output_of(said, words):
    [output] = [text for command, text in said.items() if words in command]
    return output


@pytest.mark.usefixtures("folder")
def test_the_tutorial():
    said = run_all(each.command for each in manual.examples(machine.ROOT / "docs/tutorial.md"))
    assert "The first drop falls at 6.506 m/s" in output_of(said, "fpprobe record")
    assert "Worth a look: double arithmetic" in output_of(said, "fpprobe-analyze first")
    assert output_of(said, "fpprobe try").startswith("Best edit: floats for doubles")
    comparison = output_of(said, "fpprobe compare")
    assert "faster than a per step" in comparison
    assert "less double arithmetic on float data in Fall(float2*, float) (tested)" in comparison
    assert output_of(said, "--fail-if-slower").endswith("fp64-promotion\nstatus 1\n")


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="torch is not installed")
def test_the_pytorch_example(folder):
    (folder / "tests").symlink_to(machine.ROOT / "tests")
    said = run_all(manual.usage(machine.ROOT / "docs/python.md", "torch_mistakes.py"))
    report = output_of(said, "fpprobe-analyze")
    assert "slower than a per step" in report
    assert "eager attention in place of a fused kernel in Attention.forward" in report
    assert "torch_mistakes.py:29" in report


def test_the_readme(folder):
    for name, side in [("app-fast", "a"), ("app-slow", "b")]:
        (folder / name).symlink_to(machine.sample_program(f"precise-math/{side}"))
    said = run_all(manual.usage(machine.ROOT / "README.md", "./app"))
    report = said["fpprobe compare ./app-fast ./app-slow"]
    assert "slower than a" in report
    assert "IEEE division and square root in Gravity" in report
    assert "precise_math.cu:" in report
    assert said["fpprobe doctor"].startswith("fpprobe works here")
    assert "Gravity" in (folder / "report.html").read_text()
