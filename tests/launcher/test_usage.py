"""--help, --version, the man pages, and what a slip on the command line gets."""

import re
import shlex

import pytest

COMMANDS = [
    "fpprobe-analyze",
    "fpprobe",
    "fpprobe record",
    "fpprobe compare",
    "fpprobe try",
    "fpprobe doctor",
]


def run(user, line, status=0):
    program, *words = shlex.split(line)
    return user.run(user.build / "bin" / program, *words, status=status)


def rendered(user, roff):
    text, warnings = user.run("groff", "-man", "-ww", "-Tutf8", "-P-cbou", stdin=roff)
    assert warnings == ""
    return " ".join(text.split())


def section(text, heading):
    return text.partition(f"\n{heading}:\n")[2].partition("\n\n")[0]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_that_the_man_page_shares_and_options_that_the_docs_list(user, command):
    text = run(user, f"{command} --help")[0]
    examples = re.findall(r"^  (\S.*)", section(text, "Examples"), re.MULTILINE)
    flags = re.findall(r"^  (?:-\w, )?(--[-\w]+)", section(text, "Options"), re.MULTILINE)
    assert any(command in example for example in examples)
    assert "--help" in flags
    page = rendered(user, run(user, f"{command.split()[0]} --help-man")[0])
    assert [item for item in examples + flags if item not in page] == []
    docs = (user.root / "docs/use.md").read_text() + "--version"
    assert [flag for flag in flags if flag not in docs] == []


def test_the_man_page_of_the_library_renders(user):
    assert "FPPROBE_OUTPUT" in rendered(user, (user.root / "man/libfpprobe.7").read_text())


def test_both_programs_have_one_version(user):
    version = re.fullmatch(r"fpprobe (\d+\.\d+\.\d+\n)", run(user, "fpprobe --version")[0])[1]
    assert run(user, "fpprobe-analyze --version")[0] == f"fpprobe-analyze {version}"


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("fpprobe-analyze a --kernal x", "no option --kernal; did you mean --kernel?"),
        ("fpprobe-analyze a b --fail_if_slower=5", "did you mean --fail-if-slower?"),
        ("fpprobe-analyze a b --fail-slower 5", "did you mean --fail-if-slower?"),
        ("fpprobe-analyze a --Format json", "did you mean --format?"),
        ("fpprobe-analyze a --exclude x", "did you mean --exclude-kernel or --exclude-test?"),
        ("fpprobe-analyze a -output x", "did you mean --output?"),
        ("fpprobe-analyze a \N{EN DASH}format json", "did you mean --format?"),
        ("fpprobe-analyze a --json", "did you mean --format json?"),
        ("fpprobe-analyze a --fail-on fp46", "did you mean fp64-promotion?"),
        ("fpprobe-analyze a --zzz", "no option --zzz (see fpprobe-analyze --help)"),
        ("fpprobe-analyze a --format jsno", "did you mean json?"),
        ("fpprobe-analyze a --format pdf", "they are text, json, "),
        ("fpprobe-analyze a --fail-on ocupancy", "did you mean occupancy?"),
        ("fpprobe-analyze a --fail-on debug-build,fp46-promotion", "mean fp64-promotion?"),
        ("fpprobe-analyze a --fail-on denormals", "did you mean denormal-handling?"),
        ("fpprobe-analyze a --fail-on zzz", "they are api-calls, atomics, "),
        ("fpprobe recrod -o x -- true", "did you mean record?"),
        ("fpprobe analyse a b", "did you mean fpprobe-analyze?"),
        ("fpprobe help", "did you mean --help?"),
        ("fpprobe ./app", "they are record, compare, try, doctor"),
        ("fpprobe record --ouput x -- true", "did you mean --output? (see fpprobe record --help)"),
        ("fpprobe compare --run 3 true true", "did you mean --runs?"),
        ("fpprobe --runs 3 compare true true", "--runs goes after fpprobe compare"),
        ("fpprobe compare ./old 10 ./new 10", "'./new' is one word too many"),
    ],
)
def test_a_slip_gets_a_suggestion(user, line, advice):
    out, err = run(user, line, status=2)
    assert advice in err
    assert (out, err.count("\n")) == ("", 1)
    assert list(user.folder.iterdir()) == []


def test_a_format_goes_by_any_case_and_by_its_extension(user):
    trace = user.root / "samples/traces/ftz/a.pb"
    reports = {user.run(user.analyzer, trace, "--format", w)[0] for w in ("markdown", "MD", "md\r")}
    assert [report[:4] for report in reports] == ["### "]
