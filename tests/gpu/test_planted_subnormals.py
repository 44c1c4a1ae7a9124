"""Counts of subnormal and non-finite values equal those worked out on the CPU."""

import ctypes
import math
import random
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

import pytest
from rig.workspace import PROGRAMS, analyze, kernel_named

pytestmark = pytest.mark.probes

# Not a whole number of warps or blocks.
THREADS = 5003
BUILDS = {"preserving": [], "flushing": ["-ftz=true", "-DFLUSHING"]}
COLUMNS = ("subnormal_inputs", "subnormal_results", "new_nonfinite_results")


@dataclass(frozen=True)
class Format:
    mangled: str
    min_exponent: int
    fraction_bits: int

    def is_subnormal(self, value):
        return 0 < abs(value) < 2.0**self.min_exponent

    def round(self, value):
        return ctypes.c_float(value).value if self is FP32 else value

    def draw(self, generator):
        """An operand. Its factors are short enough that rounding twice can't change its class."""
        least_normal = 2.0**self.min_exponent
        least = least_normal * 2.0**-self.fraction_bits
        subnormal = [least, 5 * least, least * 2**20, least_normal / 2, least_normal * 0.75]
        small = [least_normal, least_normal * 1.5, least_normal * 2**10, 2.0**-130, 2.0**-12]
        others = [0.0, 0.5, 1.0, 3.0, 2.0**15, 1 / least_normal, math.inf, math.nan]
        return generator.choice([1, -1]) * generator.choice(subnormal + small + others)


FP32 = Format("f", -126, 23)
FP64 = Format("d", -1022, 52)


def fuse(x, y, z):
    """x * y + z, rounded once."""
    if not (math.isfinite(x) and math.isfinite(y)):
        return x * y + z
    if not math.isfinite(z):
        return z
    try:
        return float(Fraction(x) * Fraction(y) + Fraction(z))
    except OverflowError:
        return math.inf


def inverse_root(x):
    if x == 0:
        return math.inf
    return x**-0.5 if x > 0 else math.nan


class Model:
    """Executes instructions as the GPU does, and counts as the trace's schema says."""

    def __init__(self, number_format, flushes):
        self.format = number_format
        self.flushes = flushes
        self.counts = Counter()

    def execute(self, operation, *inputs, result_format=None):
        result_format = result_format or self.format
        self.counts["subnormal_inputs"] += any(map(self.format.is_subnormal, inputs))
        result = self._flush(result_format.round(operation(*map(self._flush, inputs))))
        self.counts["subnormal_results"] += result_format.is_subnormal(result)
        if all(map(math.isfinite, inputs)):
            self.counts["new_nonfinite_results"] += not math.isfinite(result)
        return result

    def multiply(self, x, y, times=1):
        for _ in range(times):
            x = self.execute(float.__mul__, x, y)

    def _flush(self, value):
        return 0.0 if self.flushes and self.format.is_subnormal(value) else value


# What one thread of each kernel in programs/planted.cu does.
KERNELS = {
    "Add": lambda model, row: model.execute(float.__add__, row.x, row.y),
    "Multiply": lambda model, row: model.multiply(row.x, row.y),
    "Fuse": lambda model, row: model.execute(fuse, row.x, row.y, row.z),
    "Predicated": lambda model, row: model.multiply(row.x, row.y, row.repeats % 2),
    "Divergent": lambda model, row: model.multiply(row.x, row.y, row.repeats),
    "InverseRoot": lambda model, row: model.execute(inverse_root, row.x),
    "Narrow": lambda model, row: model.execute(float, row.x, result_format=FP32),
}
CASES = [
    pytest.param(name, number_format, id=f"{name}-{number_format.mangled}")
    for name in KERNELS
    for number_format in {"InverseRoot": [FP32], "Narrow": [FP64]}.get(name, [FP32, FP64])
]


@dataclass(frozen=True)
class Row:
    repeats: int
    x: float
    y: float
    z: float


@pytest.fixture(scope="module")
def rows():
    generator = random.Random(1)
    repeats = [generator.randrange(6) for _ in range(THREADS)]
    return {
        number_format: [Row(n, *(number_format.draw(generator) for _ in "xyz")) for n in repeats]
        for number_format in (FP32, FP64)
    }


@pytest.fixture(scope="module")
def runs(workspace, rows):
    operands = workspace.path("operands.txt")
    operands.write_text(
        "".join(
            f"{f.repeats} {' '.join(value.hex() for value in (f.x, f.y, f.z, d.x, d.y, d.z))}\n"
            for f, d in zip(rows[FP32], rows[FP64], strict=True)
        )
    )

    def run(build):
        program = workspace.compile(build, PROGRAMS / "planted.cu", *BUILDS[build])
        return workspace.run_in_all_modes(build, [program, operands])

    return workspace.start(run, BUILDS)


@pytest.mark.parametrize("build", BUILDS)
def test_output_is_unchanged(runs, build):
    runs[build].result().assert_same_output()


@pytest.mark.parametrize("build", BUILDS)
def test_snapshots_find_about_as_many(runs, build):
    result = runs[build].result()
    sampled = result.auto.trace.estimates()
    exact = result.count.trace.counts()
    for column in COLUMNS:
        ours, theirs = (sum(sum(c[column]) for c in packets) for packets in (sampled, exact))
        print(column, ours, theirs)
        assert ours == pytest.approx(theirs, rel=0.3)


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize(("name", "number_format"), CASES)
def test_counts_equal_the_models(rows, runs, build, name, number_format):
    flushes = name == "InverseRoot" or (build == "flushing" and number_format is FP32)
    model = Model(number_format, flushes)
    for row in rows[number_format]:
        KERNELS[name](model, row)
    expected = {column: model.counts[column] for column in COLUMNS}
    print(name, expected)
    assert expected["subnormal_inputs"] > 0

    recording = runs[build].result().count
    kernel = f"{len(name)}{name}{number_format.mangled}E"
    (counts,) = recording.trace.counts(kernel)
    assert counts["values_checked"] == ["true"]
    assert {column: sum(counts[column]) for column in COLUMNS} == expected

    reported = kernel_named(analyze(recording.path), kernel)["a"]["denormals"]
    assert reported["flushed_inputs" if flushes else "inputs"] == expected["subnormal_inputs"]
    assert reported["results"] == expected["subnormal_results"]
