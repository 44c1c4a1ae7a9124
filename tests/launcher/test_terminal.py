"""Text fits the terminal that it goes to, and only a terminal gets colour."""

import re
import unicodedata

import pytest

COLOUR = re.compile(r"\x1b\[[\d;]*m")
HOSTILE = "\x1b]0;title\x07\x9b2J\u202eevil\u200f\r\n"


def width(line):
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in line)
    return len(line) + wide - sum(map(bool, map(unicodedata.combining, line)))


@pytest.fixture
def analyze(user):
    return [user.analyzer, *(user.root / f"samples/traces/precise-math/{s}.pb" for s in "ab")]


@pytest.mark.parametrize("columns", [20, 40, 60, 80, 200])
def test_the_report_fits_and_loses_no_figure(user, analyze, columns):
    shown = COLOUR.sub("", user.on_terminal(*analyze, "--kernel=.", columns=columns))
    assert min(columns, 100) - 2 <= max(map(width, shown.splitlines())) <= columns
    figures = re.findall(r"\d[\d.,]*\d", user.run(*analyze, "--kernel=.")[0])
    assert [figure for figure in figures if figure not in "".join(shown.split())] == []


def test_help_and_the_doctor_fit(user):
    for words, status in [(["--help"], 0), (["compare", "--help"], 0), (["doctor"], 1)]:
        shown = COLOUR.sub("", user.on_terminal(user.launcher, *words, status=status, columns=60))
        assert 50 < max(map(width, shown.splitlines())) <= 60


def test_wide_characters_take_two_columns_and_accents_none(user):
    names = ["行列の積" * 12 + "1", "行列の積" * 12 + "2", "e\u0301te\u0301", "🙂", "plain"]
    for name in names:
        user.fpprobe("record", "--append", "-o", "out", user.program, "x", FPPROBE_TEST=name)
    shown = user.run(user.analyzer, "out", COLUMNS=60)[0]
    assert max(map(width, shown.splitlines())) <= 60
    assert [name for name in names if name not in "".join(shown.split())] == []
    rows = [line for line in shown.splitlines() if re.search(r"  [\d.]+ ms$", line)]
    assert [width(row) for row in rows] == [60] * len(names)


def test_colour_is_only_for_a_terminal_that_wants_it(user, analyze):
    plain = user.run(*analyze, TERM="xterm")[0]
    coloured = user.on_terminal(*analyze)
    assert coloured.startswith("\x1b[1;31mb is ")
    assert COLOUR.sub("", coloured) == plain
    assert user.on_terminal(*analyze, NO_COLOR="") == coloured
    assert user.on_terminal(*analyze, NO_COLOR="1") == plain
    assert user.on_terminal(*analyze, TERM="dumb") == plain
    assert "\x1b" not in user.on_terminal(*analyze, "--format=markdown")
    user.on_terminal(*analyze, "-o", "report", columns=40)
    assert (user.folder / "report").read_text() == plain


def test_lines_about_hostile_paths_and_commands_stay_text(user):
    (user.folder / f"taken{HOSTILE}").write_text("")
    said = [
        user.record(HOSTILE, "true")[1],
        user.record("out", f"./no{HOSTILE}", status=127)[1],
        user.record(f"taken{HOSTILE}", "true", status=2)[1],
        user.record("other", "true", CUDA_INJECTION64_PATH=HOSTILE)[1],
        user.fpprobe("compare", f"echo '{HOSTILE}'; false", "true", status=2)[1],
        user.fpprobe("compare", "--runs=1", "--traces", f"t{HOSTILE}", "true", "true")[1],
        user.fpprobe("doctor", status=1, FPPROBE_LIBRARY=HOSTILE)[0],
        user.fpprobe(HOSTILE, status=2)[1],
        user.run(user.analyzer, f"taken{HOSTILE}", status=2)[1],
        user.run(user.analyzer, HOSTILE, "--fail-on", HOSTILE, status=2)[1],
    ]
    for text in said:
        assert "title" in text or "evil" in text or "]0" in text
        assert {c for c in text if unicodedata.category(c).startswith("C")} == {"\n"}, text
