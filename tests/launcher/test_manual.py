"""The manual's commands run without a GPU, and print what it shows."""

import os
import shutil
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "gpu"))
from rig import manual

READERS_PROGRAMS = ["./app", "-- python "]
TUTORIAL = manual.ROOT / "docs/tutorial.md"
# Stands in for the tutorial's program. Each run hands over the next of its real recordings.
PLAYBACK = """
for trace in "recorded/${FPPROBE_OUTPUT#"$(pwd -P)"/}${FPPROBE_MODE:-auto}"*.pb; do
  mv "$trace" "$FPPROBE_OUTPUT"
  break
done
echo "The first drop falls at 6.506 m/s"
"""


def name_of(page):
    return str(page.relative_to(manual.ROOT))


def write_program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def shell(user, line, **variables):
    """The line's output and errors, in order. Programs in the user's folder come first."""
    path = f"{user.folder}:{user.launcher.parent}:{os.environ['PATH']}"
    return user.run("bash", "-c", f"exec 2>&1; {line}", PATH=path, **variables)[0]


def check(user, examples, **variables):
    for example in examples:
        output = shell(user, example.command, **variables)
        assert example.shows(output), f"$ {example.command}\n{output}"


@pytest.mark.parametrize(
    ("shown", "matches"),
    [("a\n  ...\nd\n", True), ("...\nb\n...\n", True), ("a\nb\n", False), ("...\nc\nb\n", False)],
)
def test_only_dots_stand_for_lines_that_are_left_out(shown, matches):
    assert manual.Example("", shown).shows("a\nb\nc\nd\n") == matches


def test_the_tutorial_shows_what_its_recordings_give(user):
    shutil.copytree(TUTORIAL.with_suffix(""), user.folder, dirs_exist_ok=True)
    write_program(user.folder / "playback", PLAYBACK)
    write_program(user.folder / "nvcc", 'for output; do :; done; cp playback "$output"')
    check(user, manual.examples(TUTORIAL), FPPROBE_MODE="")
    assert list(user.folder.glob("recorded/**/*.pb")) == []


@pytest.mark.parametrize(
    "page", [p for p in manual.PAGES if manual.examples(p) and p != TUTORIAL], ids=name_of
)
def test_the_output_on_shipped_traces_is_the_real_one(user, page):
    for folder in ["proto", "samples"]:
        (user.folder / folder).symlink_to(user.root / folder)
    check(user, manual.examples(page))


@pytest.mark.parametrize(
    "page", [p for p in manual.PAGES if manual.usage(p, *READERS_PROGRAMS)], ids=name_of
)
def test_the_commands_run_on_the_made_up_driver(user, page):
    for name in ["app", "app-fast", "app-slow", "python"]:
        slow = 'case "$0 $*" in *-slow*|*_new.py|*" b") export SLOW=x;; esac'
        write_program(user.folder / name, f"{slow}; exec '{user.program}' x")
    # The machine's other work decides host time, and so a gate's outcome. The doctor fails, as
    # the made-up driver computes nothing.
    endings = {"--fail": "013", "doctor": "01"}
    for line in manual.usage(page, *READERS_PROGRAMS):
        command = line.replace("/path/to", str(user.build / "lib"))
        output = shell(user, f"{command}; echo $?")
        allowed = next((statuses for word, statuses in endings.items() if word in line), "0")
        assert output.splitlines()[-1] in list(allowed), f"$ {line}\n{output}"
        assert "GPU work" in output or "-o " in line or "-analyze" not in line, output
    assert list(user.folder.rglob("*.pb")) != []
