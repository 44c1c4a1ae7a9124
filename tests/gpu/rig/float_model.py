"""Floating-point formats and operations in exact arithmetic, with the events in a trace."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

COLUMNS = (
    "subnormal_inputs",
    "subnormal_results",
    "new_nonfinite_results",
    "new_nans",
    "new_negative_infinities",
    "flushed_results",
    "underflows",
    "saturations",
)

Exact = float | Fraction


@dataclass(frozen=True)
class Format:
    exponent_bits: int
    fraction_bits: int
    largest: float
    # Conversions into it clamp.
    saturates: bool = False

    @property
    def bits(self) -> int:
        return 1 + self.exponent_bits + self.fraction_bits

    @property
    def least_normal(self) -> float:
        return math.ldexp(1, 2 - (1 << self.exponent_bits - 1))

    @property
    def least(self) -> float:
        return self.least_normal * 2.0**-self.fraction_bits

    def is_subnormal(self, value: Exact) -> bool:
        return value != 0 and -self.least_normal < value < self.least_normal

    def decode(self, word: int) -> float:
        """The value in the lowest bits."""
        exponent, fraction = divmod(word % 2 ** (self.bits - 1), 2**self.fraction_bits)
        leading = 2**self.fraction_bits if exponent else 0
        size = (leading + fraction) * Fraction(self.least) * 2 ** max(exponent - 1, 0)
        value = float(size) if size <= self.largest else math.nan if fraction else math.inf
        return -value if word >> (self.bits - 1) & 1 else value

    def round(self, value: Exact) -> float:
        if value == 0 or (isinstance(value, float) and not math.isfinite(value)):
            return float(value)
        size = abs(Fraction(value))
        # Denominators are powers of two.
        exponent = size.numerator.bit_length() - size.denominator.bit_length()
        unit = max(Fraction(2) ** (exponent - self.fraction_bits), Fraction(self.least))
        size = round(size / unit) * unit
        rounded = float(size) if size <= self.largest else math.inf
        return -rounded if value < 0 else rounded

    def encode(self, value: float) -> int:
        """For a value of this format."""
        sign = int(math.copysign(1, value) < 0) << (self.bits - 1)
        if math.isnan(value):
            return (1 << self.bits - 1) - 1
        if math.isinf(value):
            return sign | ((1 << self.exponent_bits) - 1) << self.fraction_bits
        units = int(Fraction(abs(value)) / Fraction(self.least))
        steps = max(units.bit_length() - 1 - self.fraction_bits, 0)
        return sign | (units >> steps) + (steps << self.fraction_bits)


FORMATS = {
    "fp64": Format(11, 52, (2 - 2.0**-52) * 2.0**1023),
    "fp32": Format(8, 23, (2 - 2.0**-23) * 2.0**127),
    "bf16": Format(8, 7, (2 - 2.0**-7) * 2.0**127),
    "fp16": Format(5, 10, 65504),
    "e5m2": Format(5, 2, 57344, saturates=True),
    "e4m3": Format(4, 3, 448, saturates=True),
}


def fuse(x: float, y: float, z: float) -> Exact:
    if not (math.isfinite(x) and math.isfinite(y)):
        return x * y + z
    return Fraction(x) * Fraction(y) + Fraction(z) if math.isfinite(z) else z


def add(x: float, y: float) -> Exact:
    return fuse(x, 1.0, y)


def multiply(x: float, y: float) -> Exact:
    return fuse(x, y, 0.0)


def inverse_root(x: float) -> Exact:
    if x == 0:
        return math.copysign(math.inf, x)
    return x**-0.5 if x > 0 else math.nan


def nonfinite_events(inputs: Sequence[float], result: float) -> Counter[str]:
    nan = math.isnan(result) and not any(map(math.isnan, inputs))
    infinity = math.isinf(result) and all(map(math.isfinite, inputs))
    return Counter(
        new_nonfinite_results=nan + infinity,
        new_nans=nan,
        new_negative_infinities=infinity and result < 0,
    )


def execute(
    operation: Callable[..., Exact], inputs: Sequence[float], type_: Format, flushes: bool
) -> tuple[float, Counter[str]]:
    """The result of one operation, and its events."""

    def flush(value: Exact) -> Exact:
        return math.copysign(0, value) if flushes and type_.is_subnormal(value) else value

    has_subnormal = any(map(type_.is_subnormal, inputs))
    exact = operation(*map(flush, inputs))
    # The GPU flushes even what would have rounded up to the least normal value.
    unflushed, result = type_.round(exact), type_.round(flush(exact))
    return result, nonfinite_events(inputs, result) + Counter(
        subnormal_inputs=has_subnormal,
        subnormal_results=type_.is_subnormal(result),
        flushed_results=flushes and type_.is_subnormal(unflushed) and not has_subnormal,
    )


@functools.cache
def convert(value: float, source: Format, target: Format) -> Counter[str]:
    saturates = target.saturates and abs(value) > target.largest
    result = target.largest if saturates else target.round(value)
    return nonfinite_events([value], result) + Counter(
        subnormal_inputs=source.is_subnormal(value),
        subnormal_results=target.is_subnormal(result),
        underflows=value != 0 and result == 0,
        saturations=saturates,
    )
