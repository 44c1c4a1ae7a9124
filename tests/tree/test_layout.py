"""Folders depend one way, and each keeps to its job, as docs/internals.md says."""

import graphlib
import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = (".h", ".cc")
MAY_USE = {
    "base": (),
    "proto": (),
    "sass": (),
    "ptx": ("base", "sass/elf", "sass/isa"),
    "inject": ("base", "proto", "sass", "ptx"),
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
            if path.suffix in SOURCES:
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
    names = "model load match compare causes attribute verdict suite gate report"
    stages = [f"analyzer/{name}" for name in names.split()]
    assert sorted(stages, key=order.index) == stages
    assert uses["sass/isa"] == set()
    assert uses["sass/elf"] == uses["sass/analysis"] == {"sass/isa"}
    assert uses["sass/idioms"] == {"sass/isa", "sass/analysis"}
    assert uses["sass/rewrite"] == {"sass/isa", "sass/elf", "sass/analysis"}
    assert "sass/rewrite" in uses["sass/probes"]


def test_only_the_list_of_passes_names_a_pass():
    declared = lines_matching(r"extern const ProbePass\b", ["sass"])
    passes = {Path(line.partition(":")[0]) for line in declared}
    assert len(passes) >= 3
    assert {
        (source, header)
        for source, header in includes()
        if header in passes and source.with_suffix(".h") != header
    } == {(Path("sass/probes/passes.cc"), header) for header in passes}


def lines_matching(pattern, tops):
    paths = [path for top in tops for path in (ROOT / top).rglob("*") if path.suffix in SOURCES]
    assert paths
    return [
        f"{path.relative_to(ROOT)}: {line.strip()}"
        for path in sorted(paths)
        for line in path.read_text().splitlines()
        if re.search(pattern, line.partition("//")[0])
    ]


def test_only_sass_reads_the_bits_of_an_instruction():
    raw = r"\b(bits|form)::|\bBitField\b|(\.|->)word\b|\.(low|high)\(\)|sass/isa/modifiers\.h"
    assert lines_matching(raw, ["sass"])
    assert lines_matching(raw, set(MAY_USE) - {"sass"}) == []


def test_opcodes_are_told_apart_by_their_enum():
    listed = re.findall(r'X\(k\w+, "([A-Z]\w+)"\)', (ROOT / "sass/isa/opcode.h").read_text())
    spelt = lines_matching(f'"({"|".join(listed)})"', MAY_USE)
    assert len(listed) > 200
    assert [line for line in spelt if not line.startswith("sass/isa/opcode.h")] == []
    inspected = r"NameOf\([^()]*opcode\)\s*([=!]=|\.(starts_with|ends_with|find|substr)\b)"
    assert lines_matching(inspected, MAY_USE) == []


def test_the_probe_policy_has_no_driver_clock_or_lock():
    def impure(name):
        assert (ROOT / f"inject/probe/{name}.cc").exists()
        found = lines_matching(r"\bcu[A-Z]|\bDriverApi\b|NowNs|chrono|mutex", ["inject/probe"])
        return [line for line in found if line.startswith(f"inject/probe/{name}.")]

    assert impure("twin_cache")
    for name in ["probe_policy", "sample_policy", "schedule", "twin_cost"]:
        assert impure(name) == []


def test_a_detector_names_no_cause():
    assert lines_matching(r"\bCauseId::", ["analyzer/attribute"])
    assert lines_matching(r"\bCauseId\b", ["analyzer/causes/kernel", "analyzer/causes/run"]) == []


def test_only_reports_put_causes_into_words():
    wording = r'base/figures\.h|"[^"]* [^"]* [^"]*"[,;)]'
    assert lines_matching(wording, ["analyzer/report/wording"])
    assert lines_matching(wording, ["analyzer/cost", "analyzer/causes", "analyzer/attribute"]) == []


def test_what_goes_into_the_library_uses_only_the_standard_library():
    listed = re.search(r"fpprobe_base STATIC (.*?)\)", (ROOT / "base/CMakeLists.txt").read_text())
    assert listed
    sources = {Path("base", name) for name in listed[1].split()}
    headers = {header for source, header in includes() if source in sources}
    used = {h for source, h in includes() if source.parts[0] == "inject" and h.parts[0] == "base"}
    assert used
    assert used <= headers
    for path in [*sources, *headers, *(ROOT / "sass").rglob("*.[ch]*")]:
        assert not re.search(r"#include <\w+/", (ROOT / path).read_text()), path


def test_two_products_use_each_header_of_base():
    pairs = [(source, header) for source, header in includes() if header.parts[0] == "base"]

    def products(header):
        """A header is also used by whoever uses the part of base/ that includes it."""
        found = set()
        for source in (source for source, each in pairs if each == header):
            if source.parts[0] != "base":
                found.add(source.parts[0])
            elif source.with_suffix(".h") != header:
                found |= products(source.with_suffix(".h"))
        return found

    headers = [path.relative_to(ROOT) for path in (ROOT / "base").rglob("*.h")]
    assert headers
    assert [header for header in headers if len(products(header)) < 2] == []
