"""Counts of subnormal, flushed and non-finite values equal those worked out on the CPU."""

import functools
import math
import random
import struct
from collections import Counter
from dataclasses import dataclass

import pytest
from rig import float_model as model
from rig.float_model import COLUMNS, FORMATS
from rig.workspace import PROGRAMS, analyze

pytestmark = pytest.mark.probes

# Not a whole number of warps or blocks.
THREADS = 2003
WARP = 32
TYPES = ["fp64", "fp32", "fp32_ftz", "fp16", "fp16x2", "fp16x2_ftz", "bf16", "bf16x2"]
ARITHMETIC = ["Add", "Multiply", "Fuse", "Predicated", "Divergent"]
# Those of programs/planted.cu. A name is an operation, its operands' type, and any other type.
KERNELS = [
    *(f"{operation}_{type_}" for operation in ARITHMETIC for type_ in TYPES),
    "FuseNegated_fp32_ftz",
    "FuseNegated_fp16x2",
    "Selected_fp32",
    "InverseRoot_fp32_ftz",
    *(f"Convert_{types}" for types in ("fp64_fp32", "fp64_fp16", "fp32_fp16", "fp32_bf16")),
    *(f"Convert_fp16x2_{target}" for target in ("e4m3", "e5m2")),
    *(f"Pack_fp32_{target}" for target in ("fp16", "bf16", "e4m3", "e5m2")),
    *(f"Widen_{source}" for source in ("fp16", "e4m3x2", "e5m2x2")),
    *(f"Matrix_{types}" for types in ("fp16x2_fp16x2", "fp16x2_fp32", "bf16x2_fp32", "fp32_fp32")),
]


@dataclass(frozen=True)
class Type:
    """A format, and how many values of it are packed together."""

    format: model.Format
    count: int

    @staticmethod
    def named(name):
        return Type(FORMATS[name.removesuffix("x2")], 2 if name.endswith("x2") else 1)

    def draw(self, generator, finite=False):
        choices = [v for v in edge_values(self.format) if math.isfinite(v) or not finite]
        return [generator.choice(choices) for _ in range(self.count)]

    def pack(self, values):
        return sum(self.format.encode(v) << i * self.format.bits for i, v in enumerate(values))

    def unpack(self, word):
        return [self.format.decode(word >> i * self.format.bits) for i in range(self.count)]


@functools.cache
def edge_values(own):
    """Those at the ends of the format's range, and of each narrower one's."""
    sizes = {0.0, 0.5, 1.0, 3.0, own.least_normal**0.5 / 2, math.inf}
    for other in FORMATS.values():
        if other is own or (other.bits < own.bits and other.least >= own.least):
            small = [other.least * factor for factor in (0.5, 0.75, 1)]
            edge = [other.least_normal * factor for factor in (0.75, 1, 1.5)]
            sizes |= {own.round(size) for size in [*small, *edge, other.largest, other.largest * 2]}
    if own is FORMATS["e4m3"]:
        sizes.remove(math.inf)
    return [math.nan, *(sign * size for size in sorted(sizes) for sign in (1, -1))]


def thread_events(name, x, y, z, repeats):
    """What one thread does with one value of each operand."""
    operation, source, *rest = name.split("_")
    own = Type.named(source).format
    if operation == "Widen":
        return Counter(subnormal_inputs=own.is_subnormal(x))
    if operation in ("Convert", "Pack"):
        values = [x, y] if operation == "Pack" else [x]
        return sum((model.convert(v, own, FORMATS[rest[0]]) for v in values), Counter())
    execute = functools.partial(model.execute, type_=own, flushes=rest == ["ftz"])
    single = {
        "Add": (model.add, [x, y]),
        "Fuse": (model.fuse, [x, y, z]),
        "FuseNegated": (model.fuse, [x, abs(y), -z]),
        "InverseRoot": (model.inverse_root, [x]),
    }
    if operation in single:
        return execute(*single[operation])[1]
    events = Counter()
    for _ in range({"Predicated": repeats >= 3, "Divergent": repeats}.get(operation, 1)):
        x, more = execute(model.multiply, [x, y])
        events += more
    return Counter() if operation == "Selected" and x >= z else events


class Elementwise:
    def __init__(self, name):
        self.name = name
        self.type = Type.named(name.split("_")[1])
        generator = random.Random(name)
        self.rows = [
            ([self.type.draw(generator) for _ in "xyz"], generator.randrange(6))
            for _ in range(THREADS)
        ]

    def operands(self):
        return b"".join(
            struct.pack("<3Q16xI4x", *map(self.type.pack, values), n) for values, n in self.rows
        )

    def events(self, _results):
        events = Counter()
        for values, repeats in self.rows:
            for x, y, z in zip(*values, strict=True):
                events.update(thread_events(self.name, x, y, z, repeats))
        return events


class Matrices:
    """How tensor cores round is not documented, so this classifies the GPU's own results."""

    def __init__(self, name):
        self.factor, self.sum = map(Type.named, name.split("_")[1:])
        generator = random.Random(name)

        def factor(warp):
            # Most are zero, or every sum would overflow. One warp in four has a NaN or infinity.
            rate = [0.01, 0.05, 0.3, 0.05][warp % 4]
            drawn = self.factor.draw(generator, finite=warp % 4 != 3)
            return [value if generator.random() < rate else 0.0 for value in drawn]

        self.warps = [
            [
                ([factor(warp) for _ in range(6)], [self.sum.draw(generator) for _ in range(4)])
                for _ in range(WARP)
            ]
            for warp in range(THREADS // WARP)
        ]

    def operands(self):
        return b"".join(
            struct.pack("<10I8x", *map(self.factor.pack, factors), *map(self.sum.pack, addends))
            for warp in self.warps
            for factors, addends in warp
        )

    def events(self, results):
        events = Counter()
        rows = struct.iter_unpack("<4I", results)
        # TF32 leaves out the last 13 bits of a float.
        least = self.factor.format.least * (2**13 if self.factor.count == 1 else 1)
        for warp in self.warps:
            lanes = [[value for word in factors for value in word] for factors, _ in warp]
            finite = all(math.isfinite(value) for lane in lanes for value in lane)
            for lane, (_, addends) in zip(lanes, warp, strict=True):
                events["subnormal_inputs"] += any(
                    least <= abs(value) < self.factor.format.least_normal for value in lane
                )
                before = [value for word in addends for value in word][:4]
                after = [value for word in next(rows) for value in self.sum.unpack(word)][:4]
                for addend, result in zip(before, after, strict=True):
                    events["subnormal_inputs"] += self.sum.format.is_subnormal(addend)
                    events["subnormal_results"] += self.sum.format.is_subnormal(result)
                    if finite:
                        events.update(model.nonfinite_events([addend], result))
        return events


@pytest.fixture(scope="module")
def cases():
    return {name: (Matrices if "Matrix" in name else Elementwise)(name) for name in KERNELS}


@pytest.fixture(scope="module")
def runs(workspace, cases):
    for name, case in cases.items():
        workspace.path(f"{name}.in").write_bytes(case.operands())
    program = workspace.compile("planted", PROGRAMS / "planted.cu", "-lineinfo")
    return workspace.run_in_all_modes("planted", [program, workspace.folder, *KERNELS])


@pytest.fixture(scope="module")
def report(runs):
    kernels = analyze(runs.count.path)["kernels"]
    return {kernel["mangled_name"]: kernel["a"]["denormals"] for kernel in kernels}


def totals(trace, packets, name):
    """The sum of each column in the kernel's packets."""
    own = [packet for packet in packets if trace.function_names[packet["function_id"][0]] == name]
    return {column: sum(sum(packet[column]) for packet in own) for column in COLUMNS}


def test_output_is_unchanged(runs):
    runs.assert_same_output()


@pytest.mark.parametrize("column", COLUMNS)
def test_snapshots_find_about_as_many(runs, column):
    # In a loop of a few trips, snapshots favour the first.
    names = [name for name in KERNELS if not name.startswith("Divergent")]
    sampled, exact = (
        sum(totals(trace, packets, name)[column] for name in names)
        for trace, packets in (
            (runs.auto.trace, runs.auto.trace.estimates()),
            (runs.count.trace, runs.count.trace.counts()),
        )
    )
    print(column, sampled, exact)
    assert exact > 0
    assert sampled == pytest.approx(exact, rel=0.2)


@pytest.mark.parametrize("name", KERNELS)
def test_counts_equal_the_models(workspace, cases, runs, report, name):
    events = cases[name].events(workspace.path(f"{name}.out").read_bytes())
    expected = {column: int(events[column]) for column in COLUMNS}
    assert expected["subnormal_inputs"] > 0
    assert totals(runs.count.trace, runs.count.trace.counts(), name) == expected

    assert totals(runs.replay.trace, runs.replay.trace.packets("ptx_counts"), name) == expected

    reported = report[name]
    assert reported["unchecked_types"] == []
    assert reported["inputs"] == expected["subnormal_inputs"]
    assert reported["flushed_inputs"] == (reported["inputs"] if name.endswith("ftz") else 0)
    assert reported["results"] == expected["subnormal_results"]
    for column in ("new_nonfinite_results", "flushed_results", "underflows", "saturations"):
        assert reported[column] == expected[column], column
