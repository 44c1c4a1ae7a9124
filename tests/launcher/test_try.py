"""`fpprobe try`, and the experiments of `fpprobe compare`.

The command is a script that hands over made-up traces, one for each run in each mode.
"""

import itertools
import json
import re
import subprocess

import pytest

SCRIPT = """#!/bin/sh
cd "$(dirname "$0")"
echo "$FPPROBE_MODE $*" >> order
run=$FPPROBE_MODE-$(grep -c "^$FPPROBE_MODE" order)
[ -e $run.pb ] || run=$FPPROBE_MODE
[ -e $run.pb ] && cp $run.pb "$FPPROBE_OUTPUT/$$.pb"
exit $(cat $run.status 2>/dev/null || echo 0)
"""
MAGIC = r'magic: "\211fpprobe trace\r\n\032\n"'
SHAPE = "grid: 1 block: 32"


def protoc(user, option, data):
    schema = [] if option == "--decode_raw" else ["proto/fpprobe.proto"]
    return subprocess.check_output(["protoc", option, *schema], cwd=user.root, input=data)


class Program:
    def __init__(self, user, name="app"):
        self.user = user
        self.home = user.folder / name
        self.home.mkdir()
        self.path = self.home / "run"
        self.path.write_text(SCRIPT)
        self.path.chmod(0o755)

    def write(self, run, text, status=0):
        trace = protoc(self.user, "--encode=fpprobe.Trace", text.encode())
        (self.home / f"{run}.pb").write_bytes(trace)
        (self.home / f"{run}.status").write_text(str(status))

    def gives(self, run, packets, status=0):
        mode = run.partition("-")[0].upper()
        header = f"header {{ format_version: 2 mode: MODE_{mode} attach_ns: 1 }}"
        packets = [MAGIC, header, *packets, "end { time_ns: 1 }"]
        self.write(run, "".join(f"packet {{ {packet} }}\n" for packet in packets), status)

    def modes(self):
        return [line.split()[0] for line in (self.home / "order").read_text().splitlines()]


def function(number=1, name="hot"):
    return f'function {{ id: {number} name: "{name}" }}'


def timed(launches, configs=(f"function_id: 1 {SHAPE}",), functions=("hot",)):
    """`launches` are pairs of a configuration's number and microseconds."""
    packets = [function(number, name) for number, name in enumerate(functions, 1)]
    packets += [f"launch_config {{ id: {n} {fields} }}" for n, fields in enumerate(configs, 1)]
    starts = itertools.accumulate((us for _, us in launches), initial=1000)
    return packets + [
        f"launches {{ config_id: {config} start_delta_ns: {start}000 duration_ns: {us}000 }}"
        for (config, us), start in zip(launches, starts, strict=False)
    ]


def variant(us, *kinds):
    edits = "".join(f"edit {{ kind: EDIT_KIND_{kind} }} " for kind in kinds)
    outcome = f"duration_ns: {us}000" if us else "failure: VARIANT_FAILURE_FAULTED fatal: true"
    return f"variant {{ {edits} {outcome} }}"


def replay(*variants, us=100, shape=SHAPE):
    times = f"original {{ duration_ns: {us}000 }} control {{ duration_ns: {us}000 }}"
    return f"replay {{ function_id: 1 launch_number: 2 {shape} {times} {' '.join(variants)} }}"


def plan_in(user, path):
    """For each kernel, the values of each field by its number."""
    plan = {}
    for line in protoc(user, "--decode_raw", (user.folder / path).read_bytes()).splitlines():
        field, value = line.decode().split(": ")
        if field == "1":
            kernel = plan[value.strip('"')] = {}
        else:
            kernel.setdefault(int(field), []).append(int(value))
    return plan


LAUNCHES, CAPS, BARRED, BY_LINE, PROBED = 2, 3, 5, 6, 7


@pytest.fixture
def app(user):
    program = Program(user)
    program.gives("timing", timed([(1, 100)] * 20))
    program.gives("replay", [function(), replay(variant(60, "DIVISION"))])
    return program


def test_it_times_then_replays_and_reports_the_table_alone(user, app):
    out, err = user.fpprobe("try", "--kernel", "h.t", app.path, "--verbose", "[a,b]")
    assert out.startswith("Best edit: fast division saves 40% of a step\n")
    assert "-prec-div=false" in out
    assert "Probed:" not in out
    assert err == "fpprobe: the traces and logs are in fpprobe-try-1\n"
    order = (app.home / "order").read_text().splitlines()
    assert order == ["timing --verbose [a,b]", "replay --verbose [a,b]"]
    assert user.report("fpprobe-try-1")["experiments"][0]["edited_ns"] == 60_000


# As the library does, and then it waits until that has been seen.
NAMES_ITS_KERNEL = """
if [ $FPPROBE_MODE = replay ] && [ -e $FPPROBE_REPLAY_PLAN.progress ]; then
  echo _Z3hotPf > $FPPROBE_REPLAY_PLAN.progress
  timeout 60 sh -c 'until [ -e seen ]; do sleep 0.02; done'
fi
exit"""


def test_a_terminal_is_told_which_kernel_is_being_tried(user, app):
    app.gives("timing", timed([(1, 100)] * 20, functions=["_Z3hotPf"]))
    app.path.write_text(SCRIPT.replace("\nexit", NAMES_ITS_KERNEL))

    def watch(shown):
        if b": hot" in shown:
            (app.home / "seen").touch()

    command = [user.launcher, "try", "--traces=t", app.path]
    shown = user.on_terminal(*command, stream="stderr", watch=watch)
    assert re.search(r"\rtrying edits on 2 launches of 1 kernel \(\d+ s\): hot *\r", shown)
    assert list(user.folder.glob("t/*.progress")) == []


def test_the_plan_has_an_early_and_a_late_launch_and_one_of_each_heavy_shape(user, app):
    configs = [
        f"function_id: 1 {SHAPE}",
        "function_id: 1 grid: 50 block: 32",
        f"function_id: 1 {SHAPE} in_graph: true",
        f"function_id: 2 {SHAPE}",
    ]
    direct = [(1, 100)] * 18 + [(2, 2000)] + [(1, 100)] * 21
    app.gives("timing", timed([(3, 100)] * 50 + direct + [(4, 5)], configs, ["hot", "cold"]))
    user.fpprobe("try", "--traces=t", "--", app.path)
    plan = plan_in(user, "t/replay.plan")
    early, heavy, late = plan["hot"][LAUNCHES]
    assert (1 < early <= 11, heavy, 30 < late <= 40) == (True, 19, True)
    assert (list(plan), plan["hot"][BY_LINE]) == (["hot"], [1])


def test_the_early_launch_is_one_from_before_the_values_decayed(user, app):
    app.gives("timing", timed([(1, 100)] * 3 + [(1, 400)] * 13))
    user.fpprobe("try", "--traces=t", app.path)
    early, late = plan_in(user, "t/replay.plan")["hot"][LAUNCHES]
    assert (early in (2, 3), late > 12) == (True, True)


def test_a_kernel_in_a_graph_takes_no_second_run(user, app):
    app.gives("timing", timed([(1, 100)] * 20, [f"function_id: 1 {SHAPE} in_graph: true"]))
    out, _ = user.fpprobe("try", app.path)
    assert "Not replayed: hot: it is launched only from graphs" in out
    assert app.modes() == ["timing"]


# A wrapper may hide the recorder's status.
@pytest.mark.parametrize("status", [70, 0])
def test_an_experiment_that_ends_the_process_is_barred_and_reported(user, app, status):
    app.gives("replay-1", [function(), replay(variant(None, "FLUSH"))], status)
    out, err = user.fpprobe("try", "--traces=t", app.path)
    for text in (out, err):
        assert "the experiment 'flush to zero' failed, not the program" in text
    assert "fast division" in out
    assert "exit status" not in out
    assert plan_in(user, "t/replay-2.plan")["hot"][BARRED] == [3]
    assert app.modes() == ["timing", "replay", "replay"]


def test_a_kernel_whose_control_crashes_is_dropped(user, app):
    control = "control { failure: VARIANT_FAILURE_FAULTED fatal: true }"
    app.gives("replay", [function(), f"replay {{ function_id: 1 {control} }}"], 70)
    assert "'no edit' failed, not the program" in user.fpprobe("try", app.path)[0]
    assert app.modes() == ["timing", "replay"]


def test_crashing_experiments_get_a_bounded_number_of_runs(user, app):
    app.gives("replay", [function(), replay(variant(None, "FLUSH"))], 70)
    _, err = user.fpprobe("try", app.path)
    assert app.modes().count("replay") == 4
    assert "the rest are left untried" in err


def test_a_failure_of_the_command_is_never_taken_for_an_experiments(user, app):
    app.gives("replay", [function(), replay(variant(60, "DIVISION"))], 70)
    out, err = user.fpprobe("try", app.path, status=2)
    assert "fast division" in out
    assert "while replayed, the command exited with status 70" in err
    app.gives("timing", timed([(1, 100)]), 3)
    out, err = user.fpprobe("try", app.path, status=2)
    assert (out, app.modes()) == ("", ["timing", "replay", "timing"])
    assert "the command exited with status 3" in err
    assert "Best edit" in user.fpprobe("try", "--ignore-failure", app.path)[0]


def test_a_replay_run_that_replays_nothing_is_no_timed_run(user, app):
    (app.home / "replay.pb").unlink()
    assert user.fpprobe("try", "--traces=t", app.path)[0].startswith("No kernel could be replayed")
    assert len(user.traces("t")) == 1


@pytest.mark.parametrize(
    ("words", "error"),
    [
        ([], "give a command"),
        (["./missing"], "./missing "),
        (["true"], "no kernel was seen"),
        (["--kernel=(", "app/run"], "not a regular expression"),
        (["--kernel=other", "app/run"], "no kernel that the command launched was selected"),
        (["-o", "no/where.txt", "app/run"], "can't write the report"),
    ],
)
def test_what_leaves_nothing_to_try_is_an_error(user, app, words, error):
    out, err = user.fpprobe("try", *words, status=2)
    assert (out, error in err) == ("", True), err


def recorded_pair(user, sample):
    """Programs whose timed runs are a sample's recordings, and b's text."""
    programs = [Program(user, side) for side in "ab"]
    for program in programs:
        trace = user.root / "samples/traces" / sample / f"{program.home.name}.pb"
        text = protoc(user, "--decode=fpprobe.Trace", trace.read_bytes()).decode()
        program.write("timing", text)
    return programs, text


def compare(user, programs, *options):
    words = ["--runs=1", "--no-counts", "--no-samples", "--traces=t", "--format=json", *options]
    return json.loads(user.fpprobe("compare", *words, *(program.path for program in programs))[0])


@pytest.mark.parametrize("order", [1, -1])
def test_compare_undoes_the_cause_in_the_slower_build_alone(user, order):
    (fast, slow), text = recorded_pair(user, "spills")
    kernel = re.search(r"(?ms)^  function \{.*?^  \}", text)[0]
    shape = " ".join(
        re.findall(r"(?:grid|block): \d+", re.search(r"launch_config \{[^}]*", text)[0])
    )
    uncapped = (
        "variant { edit { kind: EDIT_KIND_REGISTER_CAP amount: 48 } duration_ns: 550000"
        " registers: 48 local_bytes: 0 }"
    )
    slow.gives("replay", [kernel, replay(uncapped, us=5000, shape=shape)])
    [cause] = compare(user, [fast, slow][::order])["causes"]
    assert (cause["id"], cause["tested"]) == ("local-memory", True)
    assert (fast.modes(), slow.modes()) == (["timing"], ["timing", "replay"])
    [planned] = plan_in(user, f"t/{'ab'[::order][1]}-replay.plan").values()
    assert (planned[CAPS], planned[BY_LINE]) == ([48], [0])


@pytest.mark.parametrize(
    ("sample", "options"), [("spills", ["--no-experiments"]), ("bank-conflicts", [])]
)
def test_compare_replays_nothing_unless_a_cause_is_to_be_undone(user, sample, options):
    programs, _ = recorded_pair(user, sample)
    assert compare(user, programs, *options)["causes"][0]["tested"] is False
    assert [program.modes() for program in programs] == [["timing"]] * 2


def test_compare_plans_ptx_probes_in_the_place_of_twins_when_they_are_forced(user):
    programs, _ = recorded_pair(user, "bank-conflicts")
    words = ["--runs=1", "--no-samples", "--traces=t", *(program.path for program in programs)]
    user.fpprobe("compare", *words, FPPROBE_COUNTER="ptx")
    assert [program.modes() for program in programs] == [["timing", "replay"]] * 2
    for side in "ab":
        planned = plan_in(user, f"t/{side}-ptx.plan").values()
        assert 3 <= max(len(kernel[PROBED]) for kernel in planned) <= 8
        assert not any(LAUNCHES in kernel for kernel in planned)
