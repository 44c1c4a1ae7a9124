"""Executed counts from Nsight Compute, the reference for fpprobe's own."""

import csv
import re
from pathlib import Path

from rig import machine
from rig.trace import Executions

# A column is headed by its metric or by its label, depending on the version and the sections.
COLUMNS = {
    "inst_executed": "Instructions Executed",
    "thread_inst_executed": "Thread Instructions Executed",
    "thread_inst_executed_true": "Predicated-On Thread Instructions Executed",
}

# Executed instructions by their offset in the kernel, each with its disassembly.
Listing = dict[int, tuple[str, Executions]]


def parse_source_page(text: str) -> dict[str, Listing]:
    """Returns the first listing of each kernel, by mangled name. Other lines are passed over."""
    listings: dict[str, Listing] = {}
    listing: Listing = {}
    header: list[str] = []
    base = None
    for row in csv.reader(text.splitlines()):
        if len(row) > 1 and row[0] in ("Kernel Name", "Function Name"):
            listing, header, base = {}, [], None
            listings.setdefault(row[1], listing)
        elif "Address" in row:
            header = [COLUMNS.get(title, title) for title in row]
        elif header and len(row) >= len(COLUMNS) + 2:
            cells = dict(zip(header, row, strict=False))
            address = int(cells["Address"], 16)
            base = address if base is None else base
            counts = [int(re.sub(r"\D", "", cells[label]) or 0) for label in COLUMNS.values()]
            if counts[0] > 0:
                listing[address - base] = (cells["Source"].strip(), Executions(*counts))
    return listings


def profile(ncu: str, program: Path, launch_number: int, raw_output: Path) -> dict[str, Listing]:
    """Counts one launch of each of the program's kernels, numbered from 1."""
    options = [
        *("--clock-control", "none"),
        *("--kernel-id", f":::{launch_number}"),
        *("--metrics", ",".join(COLUMNS)),
        *("--page", "source"),
        *("--print-source", "sass"),
        *("--print-kernel-base", "mangled"),
        "--csv",
    ]
    text = machine.run([ncu, *options, program], {"LC_ALL": "C"})
    raw_output.write_text(text)
    return parse_source_page(text)
