"""What the launcher puts in traces and keeps out of them, and that no report replaces one."""

import gzip
import os
import shlex

import pytest

SECRETS = ["--token=s3cret", "--password", "s3cret 2", "API_KEY=a/s3cret", "ftp://me:s3cret@host"]


def exit_of(user, *sides):
    return user.report(*sides)["sides"]["a"]["exit"]


def assert_no_secret(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    assert [path for path in files if b"s3cret" in os.fsencode(path) + path.read_bytes()] == []


@pytest.mark.parametrize(
    ("ending", "status", "recorded"),
    [
        ("true", 0, {"status": 0, "signal": None}),
        ("exit 3", 3, {"status": 3, "signal": None}),
        ("kill $$", -15, {"status": None, "signal": 15}),
    ],
)
@pytest.mark.parametrize("cuda", [True, False])
def test_the_commands_ending_is_in_each_trace(user, ending, status, recorded, cuda):
    work = f"'{user.program}' x; '{user.program}' y; " if cuda else ""
    user.record("out", "sh", "-c", work + ending, status=status)
    assert [exit_of(user, trace) for trace in user.traces("out")] == [recorded] * (1 + cuda)


def test_a_wrapper_that_fails_in_one_repeat_fails_the_gates(user):
    wrapper = ["sh", "-c", f"'{user.program}' x; exit $STATUS"]
    for folder, status in [("a", 0), ("b", 0), ("b", 4), ("b", 0)]:
        user.fpprobe("record", "--append", "-o", folder, *wrapper, STATUS=status, status=status)
    statuses = sorted(exit_of(user, trace)["status"] for trace in user.traces("b"))
    assert statuses == [0, 0, 4]
    _, err = user.run(user.analyzer, "a", "b", "--kernel=.", "--fail-if-slower=5", status=3)
    assert "the recorded command failed in b with exit status 4, and not in a" in err


def test_compare_records_a_failure_that_it_ignores(user):
    work = f"'{user.program}' x"
    options = ["--runs=1", "--no-counts", "--ignore-failure", "--kernel=.", "--fail-if-slower=5"]
    _, err = user.fpprobe("compare", *options, work, f"{work}; false", status=3)
    assert "failed in b with exit status 1" in err


def test_launchers_side_by_side_mark_only_their_own_traces(user):
    record = [user.launcher, "record", "--append", "-o", "out", "sh", "-c"]
    with user.start(*record, "echo ready; read line; exit 6") as first:
        assert first.stdout.readline() == "ready\n"
        user.run(*record, f"'{user.program}' x")
        first.communicate("\n")
    statuses = {trace.name.split("-")[1]: exit_of(user, trace) for trace in user.traces("out")}
    assert {name: ending["status"] for name, ending in statuses.items()} == {
        "made_up_program": 0,
        "sh": 6,
    }


def test_a_trace_that_is_cut_or_still_open_is_not_added_to(user):
    work = f"'{user.program}' x; truncate -s -1 cut/*.pb; cp cut/*.pb before"
    user.record("cut", "sh", "-c", work)
    assert user.traces("cut")[0].read_bytes() == (user.folder / "before").read_bytes()
    os.mkfifo(user.folder / "gate")
    # The lock stands for a process that outlives the command.
    work = f"'{user.program}' x; exec 9< $(ls open/*); flock 9; cat gate > log 2>&1 & exit 3"
    user.record("open", "sh", "-c", work, status=3)
    (user.folder / "gate").write_text("")
    assert exit_of(user, "open")["status"] == 0


@pytest.mark.parametrize("cuda", [True, False])
@pytest.mark.parametrize("shell", [True, False])
def test_secrets_stay_out_and_other_arguments_in(user, cuda, shell):
    command = [str(user.program) if cuda else "true", *SECRETS, "--tokens=512"]
    user.record("out", *(["sh", "-c", shlex.join(command)] if shell else command))
    assert_no_secret(user.folder)
    assert b"--tokens=512" in user.traces("out")[0].read_bytes()


def test_errors_quote_no_secret(user):
    out, err = user.fpprobe("compare", "true", shlex.join(["false", *SECRETS]), status=2)
    assert "b's command exited with status 1; see fpprobe-compare-1/b-1.log" in err
    assert "s3cret" not in out + err
    assert_no_secret(user.folder / "fpprobe-compare-1")


@pytest.mark.parametrize("listed", [True, False])
def test_ctest_names_hold_no_secret(user, listed):
    words = " ".join(f'"{word}"' for word in [user.program, "--site=zurich", *SECRETS])
    (user.folder / "CTestTestfile.cmake").write_text(f"""
        add_test(one {words} 1)
        add_test(two {words} 2)
        set_tests_properties(two PROPERTIES ENVIRONMENT HF_TOKEN=s3cret)
        add_test(copy sh -c "cp out/.ctest-list-* out/list || true")
    """)
    user.record("out", *(["ctest"] if listed else ["sh", "-c", "ctest -Q"]))
    assert_no_secret(user.folder / "out")
    assert (user.folder / "out/list").exists() == listed
    names = {test["name"] for test in user.report("out")["tests"]}
    assert names == ({"one", "two"} if listed else {"made_up_program 1", "made_up_program 2"})


def test_no_report_replaces_a_trace(user):
    user.record("new", user.program, "x")
    [trace] = user.traces("new")
    (user.folder / "packed").write_bytes(gzip.compress(trace.read_bytes()))
    (user.folder / "cut").write_bytes(trace.read_bytes()[:30])
    (user.folder / "-").write_bytes(trace.read_bytes())
    (user.folder / "link.html").symlink_to(trace)
    (user.folder / "hard.json").hardlink_to(trace)
    for name in [trace, "packed", "cut", "-", "link.html", "hard.json"]:
        before = (user.folder / name).read_bytes()
        for command in (
            [user.analyzer, "new", "new"],
            [user.launcher, "compare", "touch ran", "touch ran"],
        ):
            _, err = user.run(*command, f"--output={name}", status=2)
            assert f"{name}: the report would overwrite this trace" in err
        assert (user.folder / name).read_bytes() == before
    assert not (user.folder / "ran").exists()


def test_nor_a_printout_that_it_reads(user):
    (user.folder / "side").mkdir()
    printout = user.folder / "side/a.txt"
    printout.write_text("5,ns,duration_time,5,100.00,,\n")
    user.run(user.analyzer, "side", "-o", printout, status=2)
    assert printout.read_text().startswith("5,ns")


def test_a_report_may_replace_a_report_or_go_to_a_pipe(user):
    user.record("new", user.program, "x")
    expected = user.run(user.analyzer, "new")[0]
    (user.folder / "report").write_text("\n")
    for _ in range(2):
        user.run(user.analyzer, "new", "-o", "report")
    assert (user.folder / "report").read_text() == expected
    assert user.run(user.analyzer, "new", "-o", "/dev/stdout")[0] == expected
    os.mkfifo(user.folder / "pipe")
    with user.start(user.analyzer, "new", "-o", "pipe"):
        assert (user.folder / "pipe").read_text() == expected
