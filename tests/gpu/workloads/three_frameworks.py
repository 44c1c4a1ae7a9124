"""Products that are all subnormal, in kernels from Triton, CuPy and PyTorch itself."""

import cupy
import torch
import triton
import triton.language as tl
from checksum import print_checksum

THREADS = 256
BLOCKS = 256


@triton.jit
def triton_shrink(source, target, threads: tl.constexpr):
    offsets = tl.program_id(0) * threads + tl.arange(0, threads)
    x = tl.load(source + offsets)
    tl.store(target + offsets, x * x)


# CuPy compiles with -ftz=true, which an instruction in PTX is not subject to.
cupy_shrink = cupy.RawKernel(
    """extern "C" __global__ void cupy_shrink(const float* source, float* target) {
      const int index = blockIdx.x * blockDim.x + threadIdx.x;
      float square;
      asm("mul.rn.f32 %0, %1, %1;" : "=f"(square) : "f"(source[index]));
      target[index] = square;
    }""",
    "cupy_shrink",
    ("-lineinfo",),
)

torch.set_num_threads(1)
torch.manual_seed(0)
values = 1e-20 * (1 + torch.rand(BLOCKS * THREADS))

source = values.cuda()
target = torch.empty_like(source)
triton_shrink[(BLOCKS,)](source, target, threads=THREADS, num_warps=THREADS // 32)
print_checksum("triton", target.cpu().numpy())
print_checksum("torch", (source * source).cpu().numpy())

array = cupy.asarray(values.numpy())
squares = cupy.empty_like(array)
cupy_shrink((BLOCKS,), (THREADS,), (array, squares))
print_checksum("cupy", squares.get())
