"""Host counters, call sites, clocks, NVTX ranges, migrations and PC samples, on known programs."""

import shutil
from collections import Counter, defaultdict

import pytest
from rig import machine
from rig.trace import executions
from rig.workspace import PROGRAMS

# As in programs/evidence.cu.
MANAGED_BYTES = 1024 * 256 * 4


@pytest.fixture(scope="module")
def program(workspace):
    return workspace.compile("evidence", PROGRAMS / "evidence.cu", "-lineinfo")


@pytest.fixture(scope="module")
def traces(workspace, program):
    stripped = shutil.copy(program, workspace.path("stripped"))
    machine.run(["strip", stripped])
    runs = {
        "phases": ([program, "phases"], {}),
        "stripped": ([stripped, "phases"], {}),
        "managed": ([program, "managed"], {}),
        "ranges": ([program, "ranges"], {}),
        "early-ranges": ([program, "early-ranges"], {"LD_PRELOAD": str(machine.LIBRARY)}),
        "missed-ranges": ([program, "early-ranges"], {}),
    }

    def record(name):
        return workspace.record(name, runs[name][0], FPPROBE_MODE="timing", **runs[name][1]).trace

    futures = workspace.start(record, runs)
    return lambda name: futures[name].result()


@pytest.mark.alone
def test_cpu_time_is_split_around_the_gpu_work(traces):
    readings = defaultdict(list)
    for reading in sorted(traces("phases").packets("host_counters"), key=lambda r: r["time_ns"]):
        cpu_ns = reading["user_cpu_ns"][0] + reading["system_cpu_ns"][0] - reading["tool_cpu_ns"][0]
        readings[reading["moment"][0].removeprefix("MOMENT_")].append(cpu_ns / 1e9)
    print(dict(readings))
    before = readings["FIRST_WORK"][0] - readings["STARTUP_ENDED"][-1]
    after = readings["EXIT"][-1] - readings["WORK_AWAITED"][-1]
    assert (before, after) == pytest.approx((0.2, 0.3), abs=0.05)


def first_frames(trace):
    """The first frame of the site that has the most time, for each API function."""
    sites = {site["id"][0]: site for site in trace.packets("call_site")}
    weights = Counter()
    for site, weight in trace.rows("call_samples", "site_id", "weight_ns"):
        weights[site] += weight
    return {
        trace.names[sites[site]["name_id"][0]]: sites[site]["frame"][0]
        for site, _ in reversed(weights.most_common())
    }


def test_call_sites_name_the_programs_own_functions(traces):
    trace = traces("phases")
    frames = first_frames(trace)
    symbols = {call: trace.names[frame["symbol_name_id"][0]] for call, frame in frames.items()}
    assert symbols["cudaDeviceSynchronize"] == "WaitForTheLongKernel"
    assert symbols["cudaMalloc"] == "AllocateEachTime"
    stripped = first_frames(traces("stripped"))
    for call in ("cudaDeviceSynchronize", "cudaMalloc"):
        assert stripped[call]["offset"] == frames[call]["offset"]


def test_clocks_are_sampled(traces):
    trace = traces("phases")
    clocks = [sample["sm_clock_mhz"][0] for sample in trace.packets("clock_sample")]
    print("SM clocks:", clocks)
    assert len(clocks) >= 4
    assert (
        100
        <= min(clocks)
        <= max(clocks)
        <= 1.2 * trace.packets("device")[0]["sm_clock_khz"][0] / 1000
    )
    assert all(sample["throttle_reasons"] for sample in trace.packets("clock_sample"))


@pytest.mark.parametrize("name", ["ranges", "early-ranges"])
def test_ranges_hold_their_launches(traces, name):
    trace = traces(name)
    columns = ("name_id", "start_delta_ns", "duration_ns", "thread")
    calls = [
        (start, thread)
        for call, start, _, thread in trace.rows("api_calls", *columns)
        if "Launch" in trace.names[call]
    ]
    held = [
        (trace.names[text], sum(t == thread and start <= s <= start + ns for s, t in calls))
        for text, start, ns, thread in trace.rows("ranges", *columns)
    ]
    assert held == [("inner", 1)] * 3 + [("outer", 3)]


def test_the_header_tells_when_ranges_may_be_missing(traces):
    assert traces("missed-ranges").packets("header")[0]["nvtx_from_start"] == ["false"]
    assert traces("early-ranges").packets("header")[0]["nvtx_from_start"] == ["true"]


def test_managed_memory_migrates_both_ways(traces):
    trace = traces("managed")
    if any("UM_PROFILING_NOT_SUPPORTED" in notice for notice in trace.notices):
        pytest.skip("this system can't trace migrations")
    moved = Counter()
    for kind, size in trace.rows("transfers", "kind", "bytes"):
        moved[kind.removeprefix("TRANSFER_KIND_MIGRATION_")] += size
    assert moved == {"TO_DEVICE": 3 * MANAGED_BYTES, "TO_HOST": 3 * MANAGED_BYTES}


@pytest.fixture(scope="module")
def sampled(workspace, program):
    """One after the other, since a GPU samples for one process at a time."""
    runs = {
        "auto": ([], {}),
        "timing": (["reset"], {"FPPROBE_MODE": "timing"}),
    }
    traces = {}
    for name, (words, settings) in runs.items():
        command = [program, "stalls", *words]
        traces[name] = workspace.record(name, command, FPPROBE_SAMPLING="1", **settings).trace
        assert len(traces[name].launches) == 20
        if any("NVreg_RestrictProfilingToAdminUsers" in text for text in traces[name].notices):
            pytest.skip("no permission to read the GPU's performance counters")
        assert traces[name].notices == []
    return traces


def samples_of(trace, kernel):
    """By address and reason."""
    samples = Counter()
    for packet in trace.packets("pc_samples"):
        if trace.function_names[packet["function_id"][0]] == kernel:
            columns = (packet[column] for column in ("address", "reason_name_id", "samples"))
            for address, reason, count in zip(*columns, strict=True):
                samples[address, trace.names[reason]] += count
    return samples


def issued(trace, kernel):
    return {at: n for (at, reason), n in samples_of(trace, kernel).items() if reason == "selected"}


@pytest.mark.parametrize("mode", ["auto", "timing"])
def test_a_kernel_that_chases_pointers_stalls_on_memory(sampled, mode):
    reasons = Counter()
    for (_, reason), count in samples_of(sampled[mode], "Chase").items():
        reasons[reason] += count
    print(reasons.most_common(5))
    assert reasons["long_scoreboard"] > 0.5 * reasons.total()


@pytest.mark.probes
def test_samples_agree_with_counts_and_leave_twins_out(sampled):
    trace = sampled["auto"]
    counts = trace.estimates("Divide")[0]
    warps = {at: e.warps / counts["launches"][0] for at, e in executions(counts).items()}
    period = trace.packets("pc_samples")[0]["period_cycles"][0]
    per_launch = {}
    for mode, each in sampled.items():
        samples = issued(each, "Divide")
        assert sum(n for at, n in samples.items() if at not in warps) < 0.01 * sum(samples.values())
        unprobed = sum(launch.name == "Divide" and not launch.probed for launch in each.launches)
        per_launch[mode] = sum(samples.values()) / unprobed
    print(f"period {period}, samples a launch {per_launch}, instructions {sum(warps.values())}")
    assert per_launch["auto"] == pytest.approx(per_launch["timing"], rel=0.1)
    samples = issued(trace, "Divide")
    total, executed = sum(samples.values()), sum(warps.values())
    assert sum(abs(samples.get(at, 0) / total - n / executed) for at, n in warps.items()) < 0.1
