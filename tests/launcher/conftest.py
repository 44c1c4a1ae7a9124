"""Runs the built programs as a user would, in an empty folder and on the made-up driver."""

import contextlib
import json
import os
import pty
import subprocess
import termios
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FPPROBE_BUILD_DIR", ROOT / "build")).resolve()
# Reaching it means a hang.
TIMEOUT_S = 120


class User:
    root = ROOT
    build = BUILD
    launcher = BUILD / "bin/fpprobe"
    analyzer = BUILD / "bin/fpprobe-analyze"
    driver = BUILD / "tests/inject/fake"
    suites = BUILD / "tests/launcher/suites"
    program = suites / "made_up_program"

    def __init__(self, folder):
        self.folder = folder
        self.variables = {
            "PATH": os.environ["PATH"],
            "HOME": os.environ.get("HOME", "/"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "FPPROBE_CUPTI": str(self.driver / "libcuda.so.1"),
            "FPPROBE_MODE": "timing",
            "MADE_UP_SUITES": str(self.suites),
        }

    def start(self, *command, variables=None, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        environment = self.variables | {k: str(v) for k, v in (variables or {}).items()}
        return subprocess.Popen(
            command, cwd=self.folder, env=environment, text=True, **(pipes | options)
        )

    def run(self, *command, status=0, stdin="", **variables):
        """Its standard output and error. Fails the test unless it exits with `status`."""
        with self.start(*command, variables=variables) as process:
            try:
                out, err = process.communicate(stdin, TIMEOUT_S)
            finally:
                process.kill()
        assert process.returncode == status, out + err
        return out, err

    def on_terminal(self, *command, status=0, columns=100, stream="stdout", watch=None, **settings):
        """What `stream` showed. `watch` gets all of that so far, whenever there is more."""
        screen, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (24, columns))
        variables = {"TERM": "xterm"} | settings
        with self.start(*command, variables=variables, **{stream: terminal}) as process:
            os.close(terminal)
            shown = b""
            # Linux ends a terminal's output with an error.
            with contextlib.suppress(OSError):
                while chunk := os.read(screen, 1 << 16):
                    shown += chunk
                    if watch:
                        watch(shown)
        os.close(screen)
        assert process.returncode == status, shown
        return shown.decode().replace("\r\n", "\n")

    def fpprobe(self, *arguments, **options):
        return self.run(self.launcher, *arguments, **options)

    def record(self, folder, *command, **options):
        return self.fpprobe("record", "-o", folder, "--", *command, **options)

    def report(self, *arguments, status=0):
        return json.loads(self.run(self.analyzer, *arguments, "--format=json", status=status)[0])

    def verdicts(self, *arguments):
        """Of each test. Host time is left out: the machine's other work would decide it."""
        tests = self.report(*arguments, "--kernel=.")["tests"]
        return {test["name"]: test["only_in"] or test["verdict"] for test in tests}

    def traces(self, folder):
        return sorted((self.folder / folder).glob("*.pb"))


@pytest.fixture
def user(tmp_path):
    return User(tmp_path)
