"""Diffuses heat over a plate with CuPy's own kernels and one built from a string."""

import cupy
import numpy
from checksum import print_checksum

radiate = cupy.ElementwiseKernel(
    "float32 heat", "float32 cooled", "cooled = heat / sqrtf(1.0f + 0.01f * heat * heat)", "radiate"
)

plate = cupy.asarray(numpy.random.default_rng(0).random((512, 512), dtype=numpy.float32))
totals = []
for _ in range(10):
    plate[1:-1] = 0.5 * plate[1:-1] + 0.25 * (plate[2:] + plate[:-2])
    plate = radiate(plate)
    totals.append(plate.sum(axis=0).get())
print_checksum("plate", plate.get())
print_checksum("totals", numpy.stack(totals))
