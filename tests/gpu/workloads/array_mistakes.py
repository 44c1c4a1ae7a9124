"""The same as torch_mistakes.py, for other frameworks: array_mistakes.py FRAMEWORK a|b."""

import os
import sys
from pathlib import Path

import numpy

SLOW = sys.argv[2] == "b"
STEPS = 40


def with_cupy():
    import cupy

    def relax(field):
        return cupy.tanh(field * 0.9 + 0.1) * field + 0.05  # cupy

    step = relax if SLOW else cupy.fuse(relax)
    field = cupy.ones(1 << 26, dtype=numpy.float32)
    for _ in range(STEPS):
        field = step(field)  # cupy
    cupy.cuda.Device().synchronize()


def with_numba():
    # numba-cuda 0.30 needs an alias that NumPy 2.5 has dropped.
    numpy.row_stack = numpy.vstack
    from numba import cuda

    rate = 3.7 if SLOW else numpy.float32(3.7)

    @cuda.jit(lineinfo=True)
    def iterate(values):
        x = values[cuda.grid(1)]
        for _ in range(256):
            x = numpy.float32(rate * x * (numpy.float32(1) - x))  # numba
        values[cuda.grid(1)] = x

    values = cuda.to_device(numpy.full(1 << 23, 0.3, numpy.float32))
    for _ in range(STEPS):
        iterate[values.size // 256, 256](values)  # numba
    cuda.synchronize()


def with_triton():
    sys.path.append(str(Path(__file__).parents[3] / "bench/accuracy/programs"))
    import torch
    import triton_product

    multiply = triton_product.prepare(8192, 4096, stages=1 if SLOW else 3)
    for _ in range(STEPS):
        multiply()  # triton
    torch.cuda.synchronize()


def with_jax():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    def relax(field):
        return jax.numpy.tanh(field * 0.9 + 0.1) * field + 0.05  # jax

    step = relax if SLOW else jax.jit(relax)
    field = jax.numpy.ones(1 << 26)
    for _ in range(STEPS):
        field = step(field)  # jax
    field.block_until_ready()


globals()[f"with_{sys.argv[1]}"]()
