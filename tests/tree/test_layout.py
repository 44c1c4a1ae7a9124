"""Folders depend one way, as docs/internals.md says."""

import graphlib
import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MAY_USE = {
    "base": (),
    "proto": (),
    "sass": (),
    "inject": ("base", "proto", "sass"),
    "analyzer": ("base", "proto", "sass"),
    "launcher": (
        "base",
        "proto",
        "sass",
        "analyzer",
        "inject/host",
        "inject/trace",
        "inject/cuda/cupti_version.h",
    ),
}


def includes():
    """Each file of the product with each that it includes."""
    for top in MAY_USE:
        for path in sorted((ROOT / top).rglob("*")):
            if path.suffix in (".h", ".cc"):
                for header in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE):
                    yield path.relative_to(ROOT), Path(header)


def test_a_folder_includes_only_what_it_may_use():
    pairs = list(includes())
    assert {source.parts[0] for source, _ in pairs} >= set(MAY_USE) - {"proto"}
    assert [
        f"{source} includes {header}"
        for source, header in pairs
        if not any(map(header.is_relative_to, (source.parts[0], *MAY_USE[source.parts[0]])))
    ] == []


def test_stages_form_no_cycle():
    uses = defaultdict(set)
    for source, header in includes():
        # A folder's own files both tie its stages together and hold the types that those share.
        if min(len(source.parts), len(header.parts)) > 2 and source.parts[:2] != header.parts[:2]:
            uses["/".join(source.parts[:2])].add("/".join(header.parts[:2]))
    order = list(graphlib.TopologicalSorter(uses).static_order())
    names = ("input", "symbols", "model", "load", "match", "compare", "explain", "report")
    stages = [f"analyzer/{name}" for name in names]
    assert sorted(stages, key=order.index) == stages
