"""The results as a Markdown table, with every tool side by side."""

import math
import statistics
from collections.abc import Iterator

from trials import TOOLS, USUAL_TOOLS, Result

Results = dict[tuple[str, str], list[Result]]
FIELDS = ("process_ms", "peak_mb", "untraced", "probed", "bytes_a_launch")


def median(results: Results, workload: str, tool: str, field: str) -> float:
    """NaN where nothing was measured, so that what is computed from it is unknown too."""
    values = [getattr(result, field) for result in results.get((workload, tool), [])]
    return statistics.median(values) if values and None not in values else math.nan


def cell(value: float, form: str) -> str:
    return "" if math.isnan(value) else form.format(value)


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
                    *(cell(median(results, workload, tool, field), "{:,.0f}") for field in FIELDS),
                ]


def print_table(results: Results) -> None:
    figures = ["Runs", "Timed, ms", "Range", "Ratio", "Process, ms", "Peak, MB"]
    figures += ["Untraced", "Probed", "Bytes a launch"]
    print("\n| Workload | Tool |", " | ".join(figures), "|\n|---|---|" + "--:|" * len(figures))
    for row in tool_rows(results):
        print("|", " | ".join(row), "|")
