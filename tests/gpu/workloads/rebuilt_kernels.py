"""Kernels in Triton, CuPy and Numba, before and after an edit. Each one's output goes to a file.

usage: rebuilt_kernels.py FRAMEWORK before|after FOLDER
"""

import math
import sys
from pathlib import Path

import numpy as np

VALUES = 1 << 19
THREADS = 256
BLOCKS = VALUES // THREADS
TURNS = 400
LAUNCHES = 8

framework, edited, folder = sys.argv[1], sys.argv[2] == "after", Path(sys.argv[3])
inputs = 1 + np.random.default_rng(0).random(VALUES, dtype=np.float32)

if framework == "triton":
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def triton_quotients(source, target, turns, edited: tl.constexpr):
        offsets = tl.program_id(0) * 256 + tl.arange(0, 256)
        x = tl.load(source + offsets)
        tail = x
        for _ in range(turns):
            tail = 1.5 + (x / tail if edited else tl.div_rn(x, tail))
        tl.store(target + offsets, tail)

    @triton.jit
    def triton_polynomial(source, target, turns):
        offsets = tl.program_id(0) * 256 + tl.arange(0, 256)
        x = 0.4 * tl.load(source + offsets)
        total = x
        for _ in range(turns):
            for _term in tl.static_range(8):
                total = total * x + 0.37
        tl.store(target + offsets, total)

    source = torch.from_numpy(inputs).cuda()
    target = torch.empty_like(source)
    for _ in range(LAUNCHES):
        triton_quotients[(BLOCKS,)](source, target, TURNS, edited)
    target.cpu().numpy().tofile(folder / "triton_quotients")
    for _ in range(LAUNCHES):
        triton_polynomial[(BLOCKS,)](source, target, TURNS, enable_fp_fusion=edited)
    target.cpu().numpy().tofile(folder / "triton_polynomial")

if framework == "cupy":
    import cupy

    literal = "f" if edited else ""
    bodies = {
        "cupy_roots": ("x = sqrtf(x + i) / (x + 2.0f)", ("--prec-div=false", "--prec-sqrt=false")),
        "cupy_literals": (f"x = 0.99{literal} * x + 0.02{literal} / (x + 2.0f)", ()),
    }
    source = cupy.asarray(inputs)
    target = cupy.empty_like(source)
    for name, (body, options) in bodies.items():
        code = f"""extern "C" __global__ void {name}(const float* in, float* out, int turns) {{
          const int index = blockIdx.x * blockDim.x + threadIdx.x;
          float x = in[index];
          for (int i = 0; i < turns; ++i) {body};
          out[index] = x;
        }}"""
        kernel = cupy.RawKernel(code, name, ("-lineinfo", *(options if edited else ())))
        for _ in range(LAUNCHES):
            kernel((BLOCKS,), (THREADS,), (source, target, np.int32(TURNS)))
        target.get().tofile(folder / name)

if framework == "numba":
    # numba-cuda 0.30 needs an alias that NumPy 2.5 has dropped.
    np.row_stack = np.vstack
    from numba import cuda

    number = np.float32 if edited else float
    RATE, FLOOR = number(0.99), number(0.02)

    @cuda.jit(lineinfo=True)
    def numba_literals(source, target, turns):
        x = source[cuda.grid(1)]
        for _ in range(turns):
            x = np.float32(RATE * x + FLOOR)
        target[cuda.grid(1)] = x

    @cuda.jit(lineinfo=True, fastmath=edited)
    def numba_roots(source, target, turns):
        x = source[cuda.grid(1)]
        total = np.float32(0)
        for _ in range(turns):
            total += math.sqrt(x + total)
        target[cuda.grid(1)] = total

    source = cuda.to_device(inputs)
    target = cuda.device_array_like(source)
    for kernel in (numba_literals, numba_roots):
        for _ in range(LAUNCHES):
            kernel[BLOCKS, THREADS](source, target, TURNS)
        target.copy_to_host().tofile(folder / kernel.__name__)
