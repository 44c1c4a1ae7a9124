"""`fpprobe record` stands between a command and its caller unseen."""

import json
import shutil
import signal
import subprocess
import sys

import pytest

RECORD = ["record", "-o", "out", "--"]


def test_streams_and_status_pass_through(user):
    out, err = user.record("out", "sh", "-c", "cat; echo oops >&2; exit 7", stdin="in\n", status=7)
    assert (out, err.splitlines()[0]) == ("in\n", "oops")


@pytest.mark.parametrize("separator", [["--"], []])
def test_arguments_arrive_as_typed(user, separator):
    words = ["", "a b", "[1,2]", "--", "-o", "--help", "--append", "record", "é", "++", "%p"]
    show = [sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]
    out, _ = user.fpprobe("record", "-o", "out", *separator, *show, *words)
    assert json.loads(out) == words


def test_the_command_inherits_only_what_it_would_have(user):
    look = ["sh", "-c", "ls /proc/$$/fd; exec grep -E 'SigBlk|SigIgn' /proc/self/status"]
    ignoring = ["env", "--ignore-signal=CHLD,HUP", "--block-signal=USR1"]
    assert user.run(*ignoring, user.launcher, *RECORD, *look)[0] == user.run(*ignoring, *look)[0]


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGTERM, signal.SIGKILL])
def test_death_by_a_signal_is_passed_on(user, number):
    user.record("out", "sh", "-c", f"ulimit -c 0; kill -{number} $$", status=-number)
    assert any("incomplete" in warning for warning in user.report("out")["warnings"])


@pytest.mark.parametrize(("command", "status"), [("no-such-program", 127), ("/dev/null", 126)])
def test_a_command_that_cannot_run_is_named(user, command, status):
    _, err = user.record("out", command, status=status)
    assert err.startswith(f"fpprobe: {command} can't be run: ")
    assert user.traces("out") == []


def test_a_folder_with_traces_needs_append(user):
    (user.folder / "out").mkdir()
    (user.folder / "out/notes.pb").write_text("not a trace")
    user.record("out", user.program, "x")
    _, err = user.record("out", "touch", "ran", status=2)
    assert "out holds traces already" in err
    assert "--append" in err
    assert not (user.folder / "ran").exists()
    user.fpprobe("record", "--append", "-o", "out", user.program, "x")
    assert user.report("out")["sides"]["a"]["runs"] == 2


@pytest.mark.parametrize("folder", ["deep/er/", "with space/é", "100%p", "./run.pb"])
def test_any_folder_name_serves_after_a_change_of_directory(user, folder):
    _, err = user.record(folder, "sh", "-c", f"cd / && '{user.program}' x && '{user.program}' y")
    assert err == f"fpprobe: wrote 2 traces in {folder}\n"
    assert len(user.traces(folder)) == 2


@pytest.mark.parametrize("mode", ["auto", "count"])
def test_only_count_mode_warns_of_the_programs_timers(user, mode):
    _, err = user.record("out", user.program, "x", FPPROBE_MODE=mode)
    last = err.splitlines()[-1]
    assert last.startswith("fpprobe: wrote 1 trace in out")
    assert ("own timers" in last) == (mode == "count")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give record, compare, try or doctor"),
        (["recrod"], "recrod"),
        (["record", "--", "true"], "--output is required"),
        (["record", "-o", "out"], "give a command"),
        (["record", "-o", "", "true"], "-o needs the name of a folder"),
        (["record", "-o", "/dev/null", "true"], "/dev/null is a file"),
        (["record", "-o", "/dev/null/out", "true"], "can't write traces to /dev/null/out"),
        (["record", "-o", "out", "--apend", "true"], "--apend"),
    ],
)
def test_bad_usage_gets_one_line(user, arguments, message):
    _, err = user.fpprobe(*arguments, status=2)
    assert message in err
    assert err.count("\n") == 1


def test_a_program_without_cuda_gets_host_counters(user):
    touch_pages = "import sys; b'x' * (100 << 20); sys.exit(0)"
    _, err = user.record("out", sys.executable, "-c", touch_pages)
    assert "no kernel was seen" in err
    with user.traces("out")[0].open("rb") as trace:
        decode = ["protoc", f"-I{user.root}", "--decode=fpprobe.Trace", "proto/fpprobe.proto"]
        lines = subprocess.check_output(decode, stdin=trace, text=True).splitlines()
    fields = dict(line.strip().split(": ", 1) for line in lines if ": " in line)
    assert int(fields["minor_page_faults"]) >= 50
    assert int(fields["user_cpu_ns"]) + int(fields["system_cpu_ns"]) > 0
    assert fields["executable"] == f'"{sys.executable}"'
    assert user.report("out")["sides"]["a"]["wall_ns"] > 0


def test_says_when_cuda_started_and_no_kernel_was_seen(user):
    _, err = user.record("out", user.program, "x", FPPROBE_CUPTI="/no/libcupti.so")
    assert "can't load libcupti" in err
    assert "no kernel was seen, although CUDA was started" in err
    user.report("out", "--fail-on=debug-build", status=3)


def test_a_copied_tree_finds_its_own_library(user):
    tree = user.folder / "a tree"
    (tree / "bin").mkdir(parents=True)
    shutil.copy(user.launcher, tree / "bin")
    (user.folder / "link").symlink_to(tree / "bin/fpprobe")
    show = [*RECORD, "sh", "-c", f"'{user.program}' x; echo $CUDA_INJECTION64_PATH"]
    assert f"no libfpprobe.so in {tree}/lib" in user.run("./link", *show, status=2)[1]
    (tree / "lib").mkdir()
    shutil.copy(user.build / "lib/libfpprobe.so", tree / "lib")
    assert user.run("./link", *show)[0] == f"{tree}/lib/libfpprobe.so\n"
    assert user.report("out")["kernels"][0]["a"]["launches"] == 2
