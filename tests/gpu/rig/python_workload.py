"""Command lines for the scripts in workloads/."""

import importlib.util
import sys
from collections.abc import Sequence

import pytest

from rig import machine


def python_workload(words: Sequence[str], packages: Sequence[str]) -> machine.Command:
    """`words` are a script and its arguments. Skips the test if one of `packages` is missing."""
    for package in packages:
        if importlib.util.find_spec(package) is None:
            pytest.skip(f"{package} is not installed")
    return [sys.executable, "-B", machine.ROOT / "tests/gpu/workloads" / words[0], *words[1:]]
