"""Tells libfpprobe.so which test pytest is running.

`fpprobe record` puts this folder on PYTHONPATH, where pytest finds the plugin by its entry point.
Unless the wheel has installed it, a command that replaces PYTHONPATH loses the names of its tests.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
from collections.abc import Iterator
from typing import Any

import pytest


class Marks:
    def __init__(self, library: ctypes.CDLL) -> None:
        self._mark_test = library.fpprobe_mark_test
        self._mark_test.argtypes = [ctypes.c_char_p]
        self._mark_test.restype = None
        self._inherited = os.environ.get("FPPROBE_TEST", "")
        self._current = ""
        self._mark("")

    def _mark(self, name: str) -> None:
        self._current = name
        text = name.replace("\0", "").encode(errors="replace")
        self._mark_test(text)
        # For the processes that the test starts. One too long would make starting them fail.
        parts = [os.fsencode(self._inherited), text[:2000]]
        os.environb[b"FPPROBE_TEST"] = b": ".join(part for part in parts if part)

    @contextlib.contextmanager
    def _running(self, name: str) -> Iterator[None]:
        outer = self._current
        self._mark(name)
        try:
            yield
        finally:
            self._mark(outer)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        with self._running(item.nodeid):
            yield

    # A shared fixture is set up for whichever test comes first, which varies from run to run.
    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Iterator[None]:
        if fixturedef.scope == "function":
            yield
            return
        name = f"fixture {fixturedef.argname}"
        if hasattr(request, "param"):
            name += f"[{request.param_index}]"
        owner = request.node.nodeid
        with self._running(f"{name} of {owner}" if owner else name):
            yield


def pytest_configure(config: Any) -> None:
    path = os.environ.get("CUDA_INJECTION64_PATH")
    if not path or os.environ.get("FPPROBE_TESTS") != "1":
        return
    # Without the library there is no trace to put names in, and the suite must run all the same.
    with contextlib.suppress(OSError, AttributeError):
        config.pluginmanager.register(Marks(ctypes.CDLL(path)), "fpprobe-marks")
