// Everyday formulas on inputs from -100 to 100, zero among them. A kernel's name says whether it
// makes a NaN or an infinity that its author would want to hear of.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cfloat>
#include <vector>

#include "samples/checksum.h"
#include "samples/device_array.h"

constexpr int kThreads = 256;
constexpr int kValues = 1 << 16;

std::vector<void (*)(const float*, float*)> kernels;

#define FORMULA(name, ...)                                       \
  extern "C" __global__ void name(const float* in, float* out) { \
    const int index = blockIdx.x * kThreads + threadIdx.x;       \
    const float x = in[index];                                   \
    out[index] = __VA_ARGS__;                                    \
  }                                                              \
  const auto has_##name = kernels.emplace_back(name);

FORMULA(BadQuotient, (x + 1.0f) / x)
FORMULA(BadZeroByZero, x / fabsf(x))
FORMULA(BadReciprocal, 1.0f / x)
FORMULA(BadDoubleQuotient, (x + 0.1) / x)
FORMULA(BadRoot, sqrtf(x))
FORMULA(BadDoubleRoot, sqrt(x + 0.1))
FORMULA(BadInverseRoot, rsqrtf(fabsf(x)))
FORMULA(BadLogarithm, logf(x))
FORMULA(BadLogarithmOfZero, logf(fabsf(x)))
FORMULA(BadExponential, expf(x))
FORMULA(BadFastExponential, __expf(x))
FORMULA(BadHalf, __half2float(__float2half(x * 1000.0f)))
FORMULA(BadSelected, index % 3 == 0 ? x * FLT_MAX : x)

FORMULA(GoodRoot, sqrtf(fabsf(x)))
FORMULA(GoodGuardedQuotient, x != 0.0f ? (x + 1.0f) / x : 0.0f)
FORMULA(GoodGuardedFastQuotient, x != 0.0f ? __fdividef(x + 1.0f, x) : 0.0f)
FORMULA(GoodGuardedInverseRoot, x > 0.0f ? rsqrtf(x) : 0.0f)
FORMULA(GoodGuardedLogarithm, x > 0.0f ? x * logf(x) : 0.0f)
FORMULA(GoodClampedLogarithm, fmaxf(logf(fabsf(x)), -100.0f))
FORMULA(GoodSigmoid, 1.0f / (1.0f + expf(-x)))
FORMULA(GoodFastSwish, __fdividef(x, 1.0f + __expf(-x)))
FORMULA(GoodSoftplus, x > 20.0f ? x : log1pf(expf(x)))
FORMULA(GoodTanh, tanhf(x) + erff(x) + atanf(x))
FORMULA(GoodDoubleExponential, exp(-1e6 * x * x))
FORMULA(GoodMask, expf(x > 0.0f ? -x : -INFINITY))
FORMULA(GoodHalfMask, __half2float(__float2half(x > 0.0f ? x : -1e9f)))
FORMULA(GoodBfloatMask, __bfloat162float(__float2bfloat16(x > 0.0f ? x : -FLT_MAX)))

int main() {
  std::vector<float> inputs(kValues);
  for (int i = 0; i < kValues; ++i) inputs[i] = 12.5f * (i % 17 - 8);
  const sample::DeviceArray<float> in(inputs);
  const sample::DeviceArray<float> out(kValues);
  for (const auto kernel : kernels) {
    kernel<<<kValues / kThreads, kThreads>>>(in.data(), out.data());
    CHECK_CUDA(cudaGetLastError());
    sample::PrintChecksum("output", out.Download());
  }
}
