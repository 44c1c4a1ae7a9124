"""However a signal is sent, the command gets it once, and keeps its job control."""

import contextlib
import os
import pty
import shlex
import signal
import sys
import time
from pathlib import Path

import pytest

# Writes the number of each signal to the pipe `heard`, and exits with 7 on the last real-time one.
# The launcher passes signals on in order, so a copy of an earlier one would come before that.
LISTENER = """
import os, signal, sys
awaited = signal.valid_signals() - {signal.SIGCHLD, signal.SIGCONT, signal.SIGTSTP}
signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
if "leave" in sys.argv:
    os.setpgid(0, 0)
with open("heard", "w", buffering=1) as heard:
    print(os.getpid(), file=heard)
    while (number := signal.sigwait(awaited)) != signal.SIGRTMAX:
        print(int(number), file=heard)
sys.exit(7)
"""
LISTEN = [sys.executable, "listener.py"]
RECORD = ["record", "-o", "out", "--", *LISTEN]


def stat(process):
    return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2].split()


def family(launcher):
    """It and its children, as a scheduler finds the processes of a job."""
    members = [launcher]
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if int(stat(entry.name)[1]) == launcher:
                members.append(int(entry.name))
    return members


def each(processes, number):
    for process in processes:
        os.kill(process, number)


def having(text, launcher):
    """What `pkill -f` and `pidof` would pick of the job."""
    return [
        process
        for process in family(launcher)
        if text in Path(f"/proc/{process}/cmdline").read_text()
        or Path(f"/proc/{process}/exe").resolve().name == text
    ]


SENDERS = {
    "launcher": os.kill,
    "group": os.killpg,
    "one by one": lambda launcher, number: each(family(launcher), number),
    "launcher last": lambda launcher, number: each(family(launcher)[::-1], number),
    "by the command's words": lambda launcher, number: each(having("listener", launcher), number),
    "by the launcher's name": lambda launcher, number: each(having("fpprobe", launcher), number),
    "as timeout": lambda launcher, number: (os.kill(launcher, number), os.killpg(launcher, number)),
}


class Job:
    def __init__(self, process, heard):
        self.process = process
        self.heard = heard
        self.command = int(heard.readline())

    def hears_once(self, number):
        assert int(self.heard.readline()) == number
        self.process.send_signal(signal.SIGRTMAX)
        assert self.heard.read() == ""
        return self.process.wait()


@pytest.fixture
def start(user):
    (user.folder / "listener.py").write_text(LISTENER)
    os.mkfifo(user.folder / "heard")
    with contextlib.ExitStack() as stack:

        def start_job(*command, **options):
            process = stack.enter_context(user.start(*command, **options))
            stack.callback(process.kill)
            return Job(process, stack.enter_context((user.folder / "heard").open()))

        yield start_job


def await_state(processes, stopped):
    for _ in range(6000):
        if all((stat(process)[0] == "T") == stopped for process in processes):
            return
        time.sleep(0.01)
    pytest.fail(f"not all of {processes} are {'stopped' if stopped else 'running'}")


@pytest.mark.parametrize(
    ("sender", "where"),
    [(sender, "stay") for sender in SENDERS]
    + [(sender, "leave") for sender in ("launcher", "group", "one by one")],
)
def test_each_way_of_sending_reaches_the_command_once(user, start, sender, where):
    job = start(user.launcher, *RECORD, where, process_group=0)
    SENDERS[sender](job.process.pid, signal.SIGINT)
    assert job.hears_once(signal.SIGINT) == 7
    assert user.report("out")["sides"]["a"]["exit"] == {"status": 7, "signal": None}


@pytest.mark.parametrize("sender", ["launcher", "group"])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGRTMIN])
def test_so_does_any_signal(user, start, sender, number):
    job = start("env", "--ignore-signal=HUP", user.launcher, *RECORD, process_group=0)
    SENDERS[sender](job.process.pid, number)
    assert job.hears_once(number) == 7


@pytest.mark.parametrize("sender", ["launcher", "group", "one by one"])
def test_compare_waits_for_its_command_and_then_stops(user, start, sender):
    job = start(user.launcher, "compare", shlex.join(LISTEN), "touch ran", process_group=0)
    SENDERS[sender](job.process.pid, signal.SIGTERM)
    assert job.hears_once(signal.SIGTERM) == -signal.SIGTERM
    assert not (user.folder / "ran").exists()


@pytest.mark.parametrize("arguments", [[], ["leave"]])
def test_ctrl_c_on_a_terminal_arrives_once(user, start, arguments):
    keyboard, terminal = pty.openpty()
    job = start("setsid", "--ctty", user.launcher, *RECORD, *arguments, stdin=terminal)
    os.write(keyboard, b"\x03")
    assert job.hears_once(signal.SIGINT) == 7
    os.close(keyboard)
    os.close(terminal)


def test_a_terminal_that_closes_hangs_the_command_up(user, start):
    keyboard, terminal = pty.openpty()
    job = start("setsid", "--ctty", user.launcher, *RECORD, stdin=terminal)
    os.close(terminal)
    os.close(keyboard)
    assert job.hears_once(signal.SIGHUP) == 7


@pytest.mark.parametrize("sender", ["launcher", "group"])
def test_both_stop_and_go_on_together(user, start, sender):
    job = start(user.launcher, *RECORD, process_group=0)
    for number in (signal.SIGTSTP, signal.SIGCONT):
        SENDERS[sender](job.process.pid, number)
        await_state([job.process.pid, job.command], stopped=number == signal.SIGTSTP)
    os.killpg(job.process.pid, signal.SIGINT)
    assert job.hears_once(signal.SIGINT) == 7


def test_a_signal_that_the_command_sends_its_group_leaves_its_status(user):
    script = "trap 'exit 5' TERM; kill 0; sleep 100"
    with user.start(
        user.launcher, "record", "-o", "out", "sh", "-c", script, process_group=0
    ) as job:
        job.communicate()
    assert job.returncode == 5


def test_nothing_outlives_a_killed_launcher(user, start):
    job = start(user.launcher, *RECORD)
    members = family(job.process.pid)
    assert job.command in members
    assert len(members) > 2
    job.process.kill()
    for _ in range(6000):
        with contextlib.suppress(OSError):
            if stat(members[-1])[0] != "Z":
                time.sleep(0.01)
                continue
        members.pop()
        if not members:
            break
    assert members == []
