// IEEE divisions, reciprocals and roots of operands with every exponent, and then loads and stores
// with several patterns.

#include <cstdint>
#include <vector>

#include "samples/checksum.h"
#include "samples/device_array.h"

constexpr int kThreads = 256;
constexpr int kBlocks = 2048;

std::vector<void (*)(double*)> kernels;

// A block's index is the exponent of x. Of y's, doubles get every eighth, and both ends.
template <typename T>
__device__ void Draw(T& x, T& y) {
  const uint32_t fraction = (blockIdx.x * kThreads + threadIdx.x) * 2654435761U;
  if constexpr (sizeof(T) == 4) {
    x = __uint_as_float(blockIdx.x << 23 | fraction >> 9);
    y = __uint_as_float(threadIdx.x << 23 | (fraction & 0x7fffff));
  } else {
    x = __hiloint2double(blockIdx.x << 20 | fraction >> 12, fraction);
    y = __hiloint2double((threadIdx.x * 2047 / 255) << 20 | (fraction & 0xfffff), fraction);
  }
}

#define KERNEL(name, T, ...)                           \
  extern "C" __global__ void name(double* out) {       \
    const int i = blockIdx.x * kThreads + threadIdx.x; \
    T x;                                               \
    T y;                                               \
    Draw(x, y);                                        \
    reinterpret_cast<T*>(out)[i] = __VA_ARGS__;        \
  }                                                    \
  const auto has_##name = kernels.emplace_back(name);

KERNEL(SlowDivision, float, x / y)
KERNEL(SlowReciprocal, float, 1 / x)
KERNEL(SlowRoot, float, sqrtf(x))
KERNEL(SlowDoubleDivision, double, x / y)
KERNEL(SlowDoubleReciprocal, double, 1 / x)
KERNEL(SlowDoubleRoot, double, sqrt(x))
KERNEL(SlowDoubleInverseRoot, double, rsqrt(x))

template <typename T>
__device__ T Exchange(T value, int stride) {
  __shared__ T tile[kThreads];
  tile[threadIdx.x] = value;
  __syncthreads();
  return tile[threadIdx.x * stride % kThreads];
}

KERNEL(SpreadNone, float, Exchange(x, 1))
KERNEL(SpreadFourWays, float, Exchange(x, 4))
KERNEL(SpreadDoubles, double, Exchange(x, 2))
KERNEL(SpreadSectors, float, static_cast<float>(out[kBlocks * kThreads / 2 + i * 3 % 4096]))

int main() {
  const sample::DeviceArray<double> out(kBlocks * kThreads);
  for (const auto kernel : kernels) {
    kernel<<<kBlocks, kThreads>>>(out.data());
    CHECK_CUDA(cudaGetLastError());
    sample::PrintChecksum("output", out.Download());
  }
}
