"""`fpprobe compare`, and the CMake helper that is built on it."""

import json
import os
import signal

import pytest

# Host time is left out: the machine's other work would decide it.
QUIET = ["--kernel=.", "--format=json"]


def logging(user, side, slow=""):
    note = f"echo {side} $FPPROBE_MODE $FPPROBE_SAMPLING >> order"
    return f"{note}; echo chatter; SLOW={slow} '{user.program}' x"


def test_runs_take_turns_until_settled_and_counts_come_last(user):
    commands = [logging(user, "a"), logging(user, "b", slow="x")]
    out, err = user.fpprobe("compare", *QUIET, "--fail-if-slower=10", *commands, status=1)
    report = json.loads(out)
    assert (report["verdict"], report["delta_ns"]) == ("slower", 4_000_000)
    order = (user.folder / "order").read_text().splitlines()
    later = ["a auto 1", "b auto 1", "a count", "b count"]
    assert order == [f"{side} timing" for side in "abbaab"] + later
    assert err.startswith(
        "fpprobe: 3 timed runs a side; the traces and logs are in fpprobe-compare-1\n"
    )
    assert (user.folder / "fpprobe-compare-1/b-2.log").read_text() == "chatter\n"
    again = user.report("fpprobe-compare-1/a", "fpprobe-compare-1/b", "--kernel=.")
    assert again["kernels"] == report["kernels"]


def sampled_comparison(user, *options, prefix="", **variables):
    """The report, the runs that took samples, and the names of b's traces."""
    commands = [prefix + logging(user, side) for side in "ab"]
    words = ["--format=json", "--runs=1", "--no-counts", "--traces=t", *options, *commands]
    out, _ = user.fpprobe("compare", *words, LD_LIBRARY_PATH=user.driver, **variables)
    order = (user.folder / "order").read_text().splitlines()
    sampled = [line[0] for line in order if line.endswith(" 1")]
    return json.loads(out), sampled, [trace.suffixes[-2:] for trace in user.traces("t/b")]


def test_samples_come_from_runs_whose_times_do_not_count(user):
    report, sampled, traces = sampled_comparison(user, FPPROBE_SAMPLING=1)
    assert (sampled, traces.count([".samples", ".pb"])) == (["a", "b"], 1)
    for side in "ab":
        assert report["sides"][side]["runs"] == 1
        assert sum(report["kernels"][0][side]["stall_samples"].values()) > 0
    assert user.report("t/a", "t/b", "--kernel=.")["sides"]["b"]["runs"] == 1


@pytest.mark.parametrize(
    ("options", "variables"),
    [(["--no-samples"], {}), ([], {"FAKE_CUPTI_FAILS": "cuptiPCSamplingEnable"})],
)
def test_no_pc_samples_are_taken_that_are_unwanted_or_refused(user, options, variables):
    report, sampled, traces = sampled_comparison(user, *options, **variables)
    assert (sampled, len(traces), report["kernels"][0]["a"]["stall_samples"]) == ([], 1, None)


def test_a_run_that_brought_no_samples_is_dropped(user):
    refusing = "export FAKE_CUPTI_FAILS=cuptiPCSamplingEnable; "
    report, sampled, _ = sampled_comparison(user, prefix=refusing)
    assert (sampled, len(user.traces("t/a")), report["sides"]["a"]["runs"]) == (["a"], 1, 1)


def test_verbose_reaches_the_report(user):
    words = ["--runs=1", "--no-counts", f"'{user.program}' x", f"'{user.program}' x"]
    assert user.fpprobe("compare", *words)[0].endswith("--verbose shows more.\n")
    assert "Denormal mode" in user.fpprobe("compare", "--verbose", *words)[0]


def test_unsettled_times_get_every_run_and_an_unjudged_gate(user):
    # Of every three runs, two are slow.
    erratic = f"echo >> runs; [ $(($(wc -l < runs) % 3)) = 0 ] || export SLOW=x; '{user.program}' x"
    options = [*QUIET, "--runs=4", "--no-counts", "--fail-if-slower=10"]
    out, _ = user.fpprobe("compare", *options, erratic, erratic.replace("runs", "b"), status=3)
    assert json.loads(out)["sides"]["b"]["runs"] == 4


@pytest.mark.parametrize(
    ("slow_runs", "most", "runs"),
    [
        (0, 22, 3),
        (1, 22, 7),
        (2, 22, 10),
        (3, 22, 14),
        (4, 22, 20),
        (3, 12, 12),
        (0, 2, 2),
        (0, 1, 1),
    ],
)
def test_it_stops_only_at_a_look_or_at_the_most_runs(user, slow_runs, most, runs):
    # Every other one of b's first runs is slow. The more there are, the later they are outvoted.
    slow = "|".join(str(2 * i + 1) for i in range(slow_runs)) or "none"
    steady = f"'{user.program}' x"
    settling = f"echo >> runs; case $(wc -l < runs) in {slow}) export SLOW=x;; esac; {steady}"
    options = [*QUIET, f"--runs={most}", "--no-counts", "--fail-if-slower=10"]
    out, _ = user.fpprobe("compare", *options, steady, settling)
    assert [json.loads(out)["sides"][side]["runs"] for side in "ab"] == [runs, runs]


def test_earlier_traces_are_kept(user):
    for _ in range(2):
        _, err = user.fpprobe("compare", "--runs=1", "-o", "report.txt", "true", "/bin/true x")
    assert "no kernel was seen in b" in err
    assert [len(user.traces(f"fpprobe-compare-{number}/a")) for number in (1, 2)] == [1, 1]
    _, err = user.fpprobe("compare", "--traces=fpprobe-compare-1", "true", "true", status=2)
    assert "holds traces already" in err


def test_a_failing_command_stops_it_with_the_end_of_its_output(user):
    _, err = user.fpprobe("compare", "true", "echo broken; exit 5", status=2)
    assert err.startswith("broken\nfpprobe: b's command exited with status 5; see ")
    user.fpprobe("compare", "--runs=1", "--ignore-failure", "true", "exit 5")


@pytest.mark.parametrize(
    "slip",
    [["--runs=0"], ["--fail-on=fp46"], ["--kernel=("], ["-o", "no/such/report"], ["third"]],
)
def test_slips_are_found_before_anything_runs(user, slip):
    user.fpprobe("compare", "touch ran", "touch ran", *slip, status=2)
    assert not (user.folder / "ran").exists()


def test_progress_shows_only_on_a_terminal(user):
    progress = "\rtiming b, run 1 of at most 2"
    waiting = "timeout 60 sh -c 'until [ -e seen ]; do sleep 0.1; done'"

    def watch(shown):
        if progress.encode() in shown:
            (user.folder / "seen").touch()

    command = [user.launcher, "compare", "--runs=2", "true", waiting]
    assert progress in user.on_terminal(*command, stream="stderr", watch=watch)
    assert "timing b" not in user.fpprobe("compare", "--runs=1", "true", "sleep 0.2")[1]


def test_an_interrupt_ends_the_whole_comparison(user):
    os.mkfifo(user.folder / "started")
    waiting = "echo > started; exec sleep 100"
    with user.start(user.launcher, "compare", "--ignore-failure", waiting, "touch ran") as process:
        (user.folder / "started").read_text()
        process.terminate()
        _, err = process.communicate(timeout=60)
    assert (process.returncode, (user.folder / "ran").exists()) == (-signal.SIGTERM, False)
    assert "the traces so far are in" in err


def test_the_cmake_helper_adds_gates_as_tests(user):
    (user.folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(gated NONE)
        enable_testing()
        include({user.root}/cmake/FpprobeTests.cmake)
        add_executable(app IMPORTED)
        set_target_properties(app PROPERTIES IMPORTED_LOCATION {user.program})
        set(few OPTIONS --kernel=. --runs=1 --no-counts)
        fpprobe_add_comparison(same BASELINE app x CANDIDATE app y FAIL_IF_SLOWER 5 ${{few}})
        fpprobe_add_comparison(slower BASELINE app x CANDIDATE app "it's" FAIL_IF_SLOWER 5 ${{few}})
        fpprobe_add_check(clean COMMAND app x FAIL_ON debug-build fp64-promotion)
        fpprobe_add_check(blind COMMAND true FAIL_ON debug-build)
    """)
    user.run("cmake", "-GNinja", "-B", "a build", f"-DFPPROBE_EXECUTABLE={user.launcher}")
    for _ in range(2):
        out, _ = user.run("ctest", "--test-dir", "a build", "-V", SLOW="it's", status=8)
        failed = [line.split()[2] for line in out.splitlines() if line.endswith("(Failed)")]
        assert failed == ["slower", "blind"]
        assert "--fail-if-slower 5: tripped" in out
