"""The results as two Markdown tables: fpprobe against its targets, and every tool side by side."""

import math
import statistics
from collections.abc import Iterator

from trials import TOOLS, TRAININGS, USUAL_TOOLS, Result

Results = dict[tuple[str, str], list[Result]]


def median(results: Results, workload: str, tool: str, field: str) -> float:
    """NaN where nothing was measured, so that what is computed from it is unknown too."""
    values = [getattr(result, field) for result in results.get((workload, tool), [])]
    return statistics.median(values) if values and None not in values else math.nan


def cell(value: float, form: str) -> str:
    return "" if math.isnan(value) else form.format(value)


def target_rows(results: Results) -> Iterator[list[str]]:
    def ratio(workload: str, other: str) -> float:
        auto, base = (median(results, workload, tool, "timed_ms") for tool in ("auto", other))
        return auto / base

    def extra(workload: str, field: str, tool: str = "auto", over: str = "none") -> float:
        return median(results, workload, tool, field) - median(results, workload, over, field)

    added_ms = extra("arithmetic", "timed_ms")
    saving = extra("arithmetic", "timed_ms", "ncu") / added_ms if added_ms else math.nan
    startup_ms = extra("startup", "process_ms", over="floor")
    size = median(results, "empty", "auto", "bytes_a_launch")
    times = "{:,.2f}\N{MULTIPLICATION SIGN}"
    for title, value, form, bound, limit in [
        ("Empty launches, against no tool", ratio("empty", "none"), times, "at most", 1.15),
        ("Empty launches, against Nsight Systems", ratio("empty", "nsys"), times, "at most", 1),
        *(
            (f"`{name}`, {title}", value, form, "at most", limit)
            for name in TRAININGS
            for title, value, form, limit in [
                ("a steady step", ratio(name, "none"), times, 1.05),
                ("against torch.profiler", ratio(name, "torch"), times, 1),
                ("extra time", extra(name, "process_ms"), "{:,.0f} ms", 1000),
                ("extra memory", extra(name, "peak_mb"), "{:,.0f} MB", 150),
            ]
        ),
        ("Arithmetic, against no tool", ratio("arithmetic", "none"), times, "at most", 1.05),
        ("Arithmetic, Nsight Compute's added time over fpprobe's", saving, times, "at least", 100),
        ("Start-up and exit, over the floor", startup_ms, "{:,.0f} ms", "at most", 50),
        ("Trace size, an empty launch and its API call", size, "{:.1f} bytes", "at most", 16),
    ]:
        met = value <= limit if bound == "at most" else value >= limit
        verdict = "Not measured" if math.isnan(value) else "Yes" if met else "**No**"
        yield [title, cell(value, form), f"{bound} {form.format(limit)}", verdict]


def tool_rows(results: Results) -> Iterator[list[str]]:
    for workload in USUAL_TOOLS:
        bare_ms = median(results, workload, "none", "timed_ms")
        for tool in TOOLS:
            if runs := results.get((workload, tool)):
                timed = [run.timed_ms for run in runs]
                yield [
                    *(workload, tool, str(len(runs))),
                    f"{statistics.median(timed):,.2f}",
                    f"{min(timed):,.2f} to {max(timed):,.2f}" if len(runs) > 1 else "",
                    cell(statistics.median(timed) / bare_ms, "{:,.2f}"),
                    *(
                        cell(median(results, workload, tool, field), "{:,.0f}")
                        for field in ("process_ms", "peak_mb", "untraced", "probed")
                    ),
                ]


def print_tables(results: Results) -> None:
    print("\n| `auto` mode | Measured | Target | Met |\n|---|--:|---|---|")
    for row in target_rows(results):
        print("|", " | ".join(row), "|")
    print(
        "\n| Workload | Tool | Runs | Timed, ms | Range | Ratio | Process, ms | Peak, MB ", end=""
    )
    print("| Untraced | Probed |\n|---|---|" + "--:|" * 8)
    for row in tool_rows(results):
        print("|", " | ".join(row), "|")
